package bypass

import (
	"fmt"
	"iter"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Reviewer is a scout that asks what one more allow would do.
type Reviewer struct {
	*Scout
	Agents []*project.Agent // of those with no rules of their own, only the first
	aims   map[string][]Aim // by agent
}

type reviewerKey struct{}

func reviewerOf(p *project.Project) *Reviewer {
	return project.Memo(p, reviewerKey{}, func() *Reviewer {
		s := &Reviewer{Scout: scoutOf(p), Agents: p.Distinct(), aims: map[string][]Aim{}}
		for _, a := range s.Agents {
			s.aims[a.ID] = s.denied(a)
		}
		return s
	})
}

// Permit returns what the pattern of a shell rule lets through.
func Permit(p *project.Project, pattern string) *route.Permit { return scoutOf(p).Permit(pattern) }

// Opened says which restriction an allow that makes an exception to an ask would override or open a way around, or returns "".
func Opened(p *project.Project, allow rulespool.Rule, ask opencode.Rule) string {
	s := reviewerOf(p)
	for _, a := range s.Agents {
		if ask.Agent != "" && ask.Agent != a.ID {
			continue
		}
		if earlier, found := s.Shadowed(a, allow, ask); found {
			return "it would override " + p.Cite(earlier, rulespool.Agent).String()
		}
		if leaks := s.Opened(a, allow); len(leaks) > 0 {
			return fmt.Sprintf("%s despite the deny on %s", leaks[0].How(), DenyName(leaks[0].Aim.Deny))
		}
	}
	return ""
}

// Cancelled returns the asks that decide some request within an approval.
func (s *Reviewer) Cancelled(a *project.Agent, approval rulespool.Rule) []opencode.Rule {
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

// Opened returns, for the first few denies, a call that goes around each. It asks today, and would not with one more allow.
func (s *Reviewer) Opened(a *project.Agent, allow rulespool.Rule) []Leak {
	granted := a.Session().WithSaved(rulespool.NewLayer(allow))
	isOpened := func(c toolcall.Call) bool {
		if !s.Spend(stepsPerCall) {
			return false
		}
		with, _ := granted.Evaluate(c) // an error allows nothing
		if with.Effect != rulespool.Allow {
			return false
		}
		without, _ := a.Session().Evaluate(c)
		return without.Effect == rulespool.Ask
	}

	var found []Leak
	for _, want := range s.aims[a.Top] {
		if len(found) > maxDenies || s.Stopped() {
			break
		}
		if slices.ContainsFunc(found, func(l Leak) bool { return l.Aim.Deny == want.Deny && want.isTwin() }) {
			continue
		}
		for l := range s.waysAround(a, allow, want) {
			entry := l.Witness.Call()
			if len(l.Actor.Via) > 0 {
				entry = search.PlainCall("subagent", l.Actor.Via[0])
			}
			if isOpened(entry) {
				l.Witness.Effect = rulespool.Allow
				found = append(found, l)
				break
			}
		}
	}
	return found
}

// waysAround yields audit's ways around one deny that an allow may have a part in. Other rules may yet stop them.
func (s *Scout) waysAround(a *project.Agent, allow rulespool.Rule, want Aim) iter.Seq[Leak] {
	return func(yield func(Leak) bool) {
		if s.Matches(allow.Action, "shell") && !s.commandsAround(a, allow.Resource, want, yield) || allow.Action == "shell" {
			return
		}
		leaks := s.toolLeaks(a, want)
		if s.Matches(allow.Action, "edit") {
			leaks = append(leaks, s.rewrites(a, want, want.Deny)...)
		}
		if s.Matches(allow.Action, "subagent") {
			for _, child := range a.Subagents() {
				l, ok := s.subagentLeak(a, child, []Aim{want})
				if ok && l.Witness.Effect == rulespool.Allow {
					leaks = append(leaks, l)
				}
			}
		}
		for _, l := range leaks {
			if !yield(l) {
				return
			}
		}
	}
}

// commandsAround yields the commands within a pattern that reach an aim. It returns false once yield has.
func (s *Scout) commandsAround(a *project.Agent, pattern string, want Aim, yield func(Leak) bool) bool {
	permit := s.Permit(pattern)
	effort := permit.Effort(want.goal)
	if !s.Spend(stepsPerGlance+stepsPerRoute*effort) || effort == 0 {
		return true
	}
	for r := range permit.Routes(want.goal) {
		// Any allow with a star can empty a file, and so can cd with no allow at all. Only some can fill one.
		if r.Kind == route.Redirection && !r.Edits || s.isException(a, want, r) {
			continue
		}
		witness := a.Witness(toolcall.Command(r.Command), rulespool.Ask)
		if !yield(Leak{way: byCommand, Aim: want, Actor: a, Witness: witness, route: r}) {
			return false
		}
	}
	return true
}

// Shadowed returns a deny or a specific ask that an allow overlaps, and that the ask which it lifts
// already outranks. That rule decides nothing today, but it shows what somebody meant.
func (s *Reviewer) Shadowed(a *project.Agent, allow rulespool.Rule, ask opencode.Rule) (opencode.Rule, bool) {
	rules := a.Rules().Rules
	for _, r := range rules[:max(slices.Index(rules, ask), 0)] {
		isMeant := r.Effect != rulespool.Allow && !r.Origin.BuiltIn && !search.IsCatchAll(r.Resource)
		if !isMeant || !s.Matches(r.Action, allow.Action) || !sameStart(r.Resource, allow.Resource) {
			continue
		}
		both := analysis.Scope{Action: allow.Action, Within: []string{r.Resource, allow.Resource}}
		if _, found := a.Rules().Example(both, rulespool.Ask); found {
			return r, true
		}
	}
	return opencode.Rule{}, false
}

// IsProgram reports whether a name is that of a program in the table.
func IsProgram(p *project.Project, name string) bool {
	return Permit(p, name+" *").Powers&route.Unknown == 0
}
