package lint

import (
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
)

// A Check looks for one kind of mistake, and gives each that it finds to [Pass.Report].
type Check struct {
	Codes []report.Code
	Run   func(*Pass)
}

// checks run in this order, since some leave alone the rules that an earlier one has put in Pass.explained or Pass.unused.
var checks = []Check{
	diagnostics, deadRules, overriddenDenies, overriddenAsks, undoneDenies, envPrompt, slipped, openLists, openHosts, tooDeep,
}

// Run returns what is wrong with a project, whatever anyone expects of it. A finding speaks
// first of the parts whose IDs are not in old, which may be nil.
func Run(p *project.Project, old map[string]bool) []report.Finding {
	pass := newPass(p)
	for _, check := range checks {
		pass.codes = check.Codes
		check.Run(pass)
	}
	return report.Merge(pass.findings(old))
}
