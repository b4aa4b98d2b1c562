package lint

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// overriddenDenies finds a broad rule of an agent that overrides narrower top-level
// denies. One for the deny's own pattern, or for less, is deliberate.
var overriddenDenies = Check{Codes: []report.Code{report.OverriddenDeny}, Run: findOverriddenDenies}

func findOverriddenDenies(p *Pass) {
	denies := list.Filter(p.Top, p.isWorkingDeny)
	for _, a := range p.Agents {
		overridden := map[opencode.Rule][]opencode.Rule{}
		for _, deny := range denies {
			if by, ok := p.overrider(a, deny.Rule); ok {
				overridden[by] = append(overridden[by], deny)
			}
		}
		for _, by := range a.Own {
			if lost := overridden[by]; lost != nil {
				p.explained[by] = true
				p.Report(p.overrideFinding(a, by, lost), by.Action+" "+by.Resource)
			}
		}
	}
}

// isWorkingDeny reports whether a top-level rule is a deny that wins there, and that some request can meet.
func (p *Pass) isWorkingDeny(r opencode.Rule) bool {
	if r.Effect != rulespool.Deny || p.unused[r.Origin] || p.top.Winner(search.AnyOf(r.Action), search.AnyOf(r.Resource)) != r {
		return false
	}
	for code := range slip.Find(r.Rule, p.facts) {
		if report.Code(code) == report.SplitCommand {
			return false
		}
	}
	return true
}

// overrider returns the agent's own rule that takes all the requests of a deny without being aimed at it.
func (p *Pass) overrider(a *project.Agent, deny rulespool.Rule) (opencode.Rule, bool) {
	if len(a.Own) == 0 {
		return opencode.Rule{}, false
	}
	action := search.AnyOf(deny.Action)
	by := a.Winner(action, search.AnyOf(deny.Resource))
	if by.Agent == "" || by.Effect == rulespool.Deny || !strings.ContainsAny(by.Resource, "*?") || p.isAimedAt(by.Rule, deny) {
		return by, false
	}
	// The agent may deny the usual call again, in words of its own.
	return by, a.Winner(action, search.SampleOf(deny)).Effect != rulespool.Deny
}

func (p *Pass) overrideFinding(a *project.Agent, by opencode.Rule, denies []opencode.Rule) report.Finding {
	const mostShown = 3
	lost, remedy := p.AsWritten(denies[0].Rule).String(), "repeat the deny after it"
	if more := len(denies) - 1; more > 0 {
		lost, remedy = fmt.Sprintf("%s and %d more", lost, more), "repeat the denies after it"
	}
	f := p.Finding(report.OverriddenDeny, by)
	f.Message = fmt.Sprintf("%v in agent %s comes after the top-level rules, so it overrides %s; %s, or narrow it",
		p.AsWritten(by.Rule), text.Brief(by.Agent), lost, remedy)
	for _, deny := range denies[:min(len(denies), mostShown)] {
		f.Related = append(f.Related, p.About(deny, "does not hold for that agent"))
	}
	p.Show(&f, []*project.Agent{a}, search.SampleCall(denies[0].Rule), rulespool.Deny)
	f.Proposals = [][]opencode.Amendment{{{Op: opencode.InsertAfter, At: by.Origin, Agent: a.ID, Rules: project.Bare(denies)}}}
	return f
}

// isAimedAt reports whether a rule names what a deny does, in however many stars, or some of it.
func (p *Pass) isAimedAt(r, deny rulespool.Rule) bool {
	if r.Action == "*" && deny.Action != "*" {
		return false
	}
	const open = "* _/"
	sameWords := strings.Trim(r.Resource, open) == strings.Trim(deny.Resource, open)
	return sameWords || p.Matches(deny.Resource, search.AnyOf(r.Resource))
}
