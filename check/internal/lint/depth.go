package lint

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
)

// tooDeep finds a subagent's allow for starting others, where the depth lets it start none.
var tooDeep = Check{Codes: []report.Code{report.TooDeep}, Run: findTooDeep}

func findTooDeep(p *Pass) {
	if p.Config.SubagentDepth() != 1 { // a depth of 0 is set on purpose
		return
	}
	for _, a := range p.Agents {
		for _, r := range a.Own {
			isAllow := r.Action == "subagent" && r.Effect == rulespool.Allow
			if a.Mode != "subagent" || !isAllow || a.Winner(r.Action, search.AnyOf(r.Resource)) != r {
				continue
			}
			f := p.FindingAt(report.TooDeep, r.Origin, a.ID)
			f.Agents = []string{a.ID}
			f.Message = fmt.Sprintf("%v never applies, since agent %s is a subagent and those can start no others; "+
				`set "subagent_depth" under "experimental" to 2, or remove the rule`, r.Rule, text.Brief(a.ID))
			p.Report(f, "")
			break
		}
	}
}
