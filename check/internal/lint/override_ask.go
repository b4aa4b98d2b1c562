package lint

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/trait"
	"github.com/rulespool/rulespool/opencode"
)

// overriddenAsks finds a broad allow of an agent that cancels top-level asks. One for the ask's own
// pattern is deliberate, unless it is a "true" under "tools", which reads as no more than switching a tool on.
var overriddenAsks = Check{Codes: []report.Code{report.OverriddenAsk}, Run: findOverriddenAsks}

func findOverriddenAsks(p *Pass) {
	asks := list.Filter(p.Top, func(r opencode.Rule) bool { return r.Effect == rulespool.Ask && p.isWorking(r) })
	for _, a := range p.Agents {
		for by, lost := range p.overridden(a, asks) {
			if p.explained[by] { // it overrides a deny too
				continue
			}
			p.explained[by] = true
			f := p.overrideFinding(report.OverriddenAsk, a, by, lost)
			f.Proposals[0][0].Rules = p.withExceptions(lost)
			if p.isSwitch(by) {
				remedy := `ask under its "permission"`
				if !p.isTakenBack(a, by) {
					remedy, f.Proposals = "remove it, and the tool stays on", [][]opencode.Amendment{{{Op: opencode.Remove, At: by.Origin}}}
				}
				f.Message = fmt.Sprintf(`true under "tools" in agent %s means %v, so it overrides %v; %s`,
					text.Brief(a.ID), by.Rule, p.AsWritten(lost[0].Rule), remedy)
			}
			p.Report(f, fmt.Sprint(p.isSwitch(by), by.Rule))
		}
	}
}

// isSwitch reports whether an agent's rule is a "true" under "tools".
func (p *Pass) isSwitch(r opencode.Rule) bool { return trait.IsSwitch(p.Config, r.Origin.String()) }

// isTakenBack reports whether, without r, one of the agent's own rules would restrict the same tool.
func (p *Pass) isTakenBack(a *project.Agent, r opencode.Rule) bool {
	return slices.ContainsFunc(a.Own[:slices.Index(a.Own, r)], func(earlier opencode.Rule) bool {
		return earlier.Effect != rulespool.Allow && p.Matches(earlier.Action, search.AnyOf(r.Action))
	})
}

// withExceptions returns some top-level rules, and the later ones that take part of their requests.
func (p *Pass) withExceptions(rules []opencode.Rule) []rulespool.Rule {
	return project.Bare(list.Filter(p.Top, func(r opencode.Rule) bool {
		return slices.ContainsFunc(rules, func(broad opencode.Rule) bool {
			return p.rank[r] >= p.rank[broad] && p.covers(broad.Rule, r.Rule)
		})
	}))
}
