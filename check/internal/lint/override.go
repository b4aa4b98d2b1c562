package lint

import (
	"fmt"
	"iter"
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
	denies := list.Filter(p.Top, func(r opencode.Rule) bool { return r.Effect == rulespool.Deny && p.isWorking(r) })
	for _, a := range p.Agents {
		for by, lost := range p.overridden(a, denies) {
			p.explained[by] = true
			p.Report(p.overrideFinding(report.OverriddenDeny, a, by, lost), by.Action+" "+by.Resource)
		}
	}
}

// overridden yields each of an agent's own rules that overrides some top-level ones, with those.
func (p *Pass) overridden(a *project.Agent, rules []opencode.Rule) iter.Seq2[opencode.Rule, []opencode.Rule] {
	lost := map[opencode.Rule][]opencode.Rule{}
	for _, r := range rules {
		if by, ok := p.overrider(a, r.Rule); ok {
			lost[by] = append(lost[by], r)
		}
	}
	return func(yield func(opencode.Rule, []opencode.Rule) bool) {
		for _, by := range a.Own {
			if lost[by] != nil && !yield(by, lost[by]) {
				return
			}
		}
	}
}

// isWorking reports whether a top-level rule wins there, and some request can meet it.
func (p *Pass) isWorking(r opencode.Rule) bool {
	if p.unused[r.Origin] || p.top.Winner(search.AnyOf(r.Action), search.AnyOf(r.Resource)) != r {
		return false
	}
	for code := range slip.Find(r.Rule, p.facts) {
		if report.Code(code) == report.SplitCommand {
			return false
		}
	}
	return true
}

// overrider returns the agent's own milder rule that takes all the requests of r without being aimed at it.
func (p *Pass) overrider(a *project.Agent, r rulespool.Rule) (opencode.Rule, bool) {
	if len(a.Own) == 0 {
		return opencode.Rule{}, false
	}
	action := search.AnyOf(r.Action)
	by := a.Winner(action, search.AnyOf(r.Resource))
	if by.Agent == "" || by.Effect >= r.Effect || !strings.ContainsAny(by.Resource, "*?") {
		return by, false
	}
	isMistaken := r.Effect == rulespool.Ask && p.isSwitch(by) // after a deny, though, it does switch the tool on
	if p.isAimedAt(by.Rule, r) && !isMistaken {
		return by, false
	}
	// The agent may restrict the usual call again, in words of its own.
	return by, a.Winner(action, search.SampleOf(r)).Effect < r.Effect
}

var plurals = map[rulespool.Effect]string{rulespool.Ask: "asks", rulespool.Deny: "denies"}

func (p *Pass) overrideFinding(code report.Code, a *project.Agent, by opencode.Rule, rules []opencode.Rule) report.Finding {
	const mostShown = 3
	effect := rules[0].Effect
	lost, again := p.AsWritten(rules[0].Rule).String(), effect.String()
	if more := len(rules) - 1; more > 0 {
		lost, again = fmt.Sprintf("%s and %d more", lost, more), plurals[effect]
	}
	f := p.Finding(code, by)
	f.Message = fmt.Sprintf("%v in agent %s comes after the top-level rules, so it overrides %s; repeat the %s after it, or narrow it",
		p.AsWritten(by.Rule), text.Brief(by.Agent), lost, again)
	for _, r := range rules[:min(len(rules), mostShown)] {
		f.Related = append(f.Related, p.About(r, "does not hold for that agent"))
	}
	p.Show(&f, []*project.Agent{a}, search.SampleCall(rules[0].Rule), effect)
	f.Proposals = [][]opencode.Amendment{{{Op: opencode.InsertAfter, At: by.Origin, Agent: a.ID, Rules: project.Bare(rules)}}}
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
