package bypass

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file asks what one more allow would do: a saved approval, or a suggestion.

// Opened says which restriction an allow that makes an exception to an ask would override or open a way around, or returns "".
// The allow leaves out what one of the patterns in except matches.
func Opened(p *project.Project, allow rulespool.Rule, ask opencode.Rule, except ...string) string {
	for _, a := range p.Distinct() {
		if ask.Agent != "" && ask.Agent != a.ID {
			continue
		}
		if earlier, found := shadowed(a, allow, ask); found {
			return "it would override " + p.Cite(earlier, rulespool.Agent).String()
		}
		if found := openedBy(a, allow, except...); len(found) > 0 {
			return found[0].how() + " despite " + restrictionName(found[0].Restriction.Rule)
		}
	}
	return ""
}

// runsAnything reports whether the commands of a pattern plainly start any other.
func runsAnything(p *project.Project, pattern string) bool {
	t := tableOf(p)
	powers := t.dangers(t.allow(pattern), program.AnyCommand)
	return len(powers) > 0 && powers[0].By == program.Plainly
}

// cancelledBy returns the asks that decide some request within an approval.
func cancelledBy(a *project.Agent, approval rulespool.Rule) []opencode.Rule {
	if approval.Action == "" {
		return nil
	}
	within := analysis.Scope{Action: approval.Action, Within: []string{approval.Resource}}
	var asks []opencode.Rule
	for _, seen := range a.Rules().FindAll(within, rulespool.NewEffectSet(rulespool.Ask)) {
		if !seen.Rule.IsZero() {
			asks = append(asks, a.Rules().Rule(seen.Rule))
		}
	}
	return asks
}

// openedBy returns, for the first few restrictions, a call that goes around each. It asks today, and would not with one more allow.
func openedBy(a *project.Agent, allow rulespool.Rule, except ...string) []Bypass {
	p := a.Project
	granted := a.Session().WithSaved(rulespool.NewLayer(allow))
	isOpened := func(c toolcall.Call) bool {
		with, _ := granted.Evaluate(c) // an error allows nothing
		isExcepted := slices.ContainsFunc(except, func(pattern string) bool { return p.Matches(pattern, c.Subject()) })
		return with.Effect == rulespool.Allow && !isExcepted && a.Effect(c) == rulespool.Ask
	}
	var found []Bypass
	for _, restriction := range restrictionsOf(a) {
		if len(found) > mostNamed || p.Stopped() {
			break
		}
		r := *restriction
		r.AtLeast = rulespool.Deny // so that what asks today is found
		var candidates []Bypass
		if p.Matches(allow.Action, "shell") {
			candidates = byRule(a, opencode.Rule{Rule: allow}, &r)
		}
		if allow.Action != "shell" {
			candidates = slices.Concat(candidates, byTools(a, &r), byEditing(a, &r), bySubagents(a, a.Subagents(), []*Restriction{restriction}))
		}
		sortTelling(candidates)
		for _, b := range candidates {
			entry := b.Witness.Call()
			if len(b.Agent.Via) > 0 {
				entry = search.PlainCall("subagent", b.Agent.Via[0])
			}
			// Any allow with a star can empty a file, and so can cd with no allow at all. Only some can fill one.
			onlyEmpties := b.way == byRedirect && !b.power.Authors
			// An ask that decides the call is cancelled, which is not to go around it.
			if !onlyEmpties && !b.isMeant() && b.Rule != restriction.Rule && isOpened(entry) {
				b.Witness.Effect = rulespool.Allow
				found = append(found, b)
				break
			}
		}
	}
	return found
}

// shadowed returns a restriction that an allow overlaps, and that the ask which it lifts
// already outranks. That rule decides nothing today, but it shows what somebody meant.
func shadowed(a *project.Agent, allow rulespool.Rule, ask opencode.Rule) (opencode.Rule, bool) {
	rules := a.Rules().Rules
	for _, r := range rules[:max(slices.Index(rules, ask), 0)] {
		isMeant := r.Effect != rulespool.Allow && !r.Origin.BuiltIn && !search.IsCatchAll(r.Resource)
		if !isMeant || !a.Project.Matches(r.Action, allow.Action) || !sameStart(r.Resource, allow.Resource) {
			continue
		}
		both := analysis.Scope{Action: allow.Action, Within: []string{r.Resource, allow.Resource}}
		if _, found := a.Rules().Example(both, rulespool.Ask); found {
			return r, true
		}
	}
	return opencode.Rule{}, false
}
