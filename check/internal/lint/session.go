package lint

import (
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// SessionRules returns the slips in the rules of an agent's session.
func SessionRules(a *project.Agent) []report.Finding {
	pass := newPass(a.Project)
	pass.distinct, pass.codes = []*project.Agent{a}, slipped.Codes
	for _, r := range pass.written { // what the files give is for Run to report
		if r.Origin != (opencode.Origin{}) {
			pass.unused[r.Origin] = true
		}
	}
	slipped.Run(pass)
	return pass.findings(nil)
}
