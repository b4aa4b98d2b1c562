package leak

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file finds what an agent is denied, and what its subagents are not.

// denied returns what the project's files deny to an actor, and still do after
// all later rules. Denies of something in particular come first.
func (s *Scout) denied(a search.Actor) []Aim {
	var aims []Aim
	add := func(action, resource string, deny opencode.Rule, stops func(sample string) bool) {
		goal := s.goal(action, resource)
		samples := slices.DeleteFunc(slices.Clone(goal.Samples), func(sample string) bool { return !stops(sample) })
		if len(samples) > 0 {
			aims = append(aims, Aim{action, resource, goal.With(samples...), rulespool.Deny, deny})
		}
	}
	for _, r := range s.sheet(a).rules {
		if r.Effect != rulespool.Deny || r.Origin.BuiltIn || s.Err != nil {
			continue
		}
		for _, action := range routedActions {
			if s.Matches(r.Action, action) {
				add(action, r.Resource, r, func(sample string) bool {
					if action != "shell" && strings.HasPrefix(sample, "/") && !s.isDenied(a, search.PlainCall(action, sample)) {
						return false // the tool writes that path otherwise, so the deny misses it
					}
					by := s.Winner(a, action, sample)
					bothNarrow := !search.IsCatchAll(by.Resource) && !search.IsCatchAll(r.Resource)
					return by == r || by.Effect == rulespool.Deny && bothNarrow
				})
			}
		}
	}
	for _, p := range s.Project.PolicyRules() {
		name, resource, _ := strings.Cut(p.Resource, ":")
		for _, action := range routedActions {
			if p.Action == policy.ToolUse && p.Effect == rulespool.Deny && s.Matches(name, action) {
				add(action, cmp.Or(resource, "*"), p, func(sample string) bool {
					s.spend(search.StepsPerCall)
					by, _ := a.DecidingRule(search.PlainCall(action, sample))
					return by == p
				})
			}
		}
	}
	order := []string{"shell", "read", "edit", search.ExternalDirectory, "webfetch"}
	broadOrder := []string{"webfetch", "shell", "read", "edit", search.ExternalDirectory}
	rank := func(want Aim) int {
		if want.goal.IsAll() {
			return len(order) + slices.Index(broadOrder, want.action)
		}
		return slices.Index(order, want.action)
	}
	slices.SortStableFunc(aims, func(a, b Aim) int { return cmp.Compare(rank(a), rank(b)) })
	return aims
}

func (s *Scout) isDenied(a search.Actor, c toolcall.Call) bool {
	_, getsThrough := s.attempt(a, Aim{atLeast: rulespool.Deny}, directly, c)
	return !getsThrough
}

// subagentLeak returns a call that an actor is denied, and that a subagent of it can make.
func (s *Scout) subagentLeak(a, child search.Actor, aims []Aim) (Leak, bool) {
	var found []Leak
	keep := func(l Leak, ok bool) bool {
		if ok {
			found = append(found, l)
		}
		return ok && l.Witness.Effect == rulespool.Allow
	}
	own := s.sheet(child).grants
	for _, want := range aims {
		if !s.spend(stepsPerGlance * (1 + len(own))) {
			return Leak{}, false
		}
		// The subagent has the top-level rules too, unless its own undo them.
		overrides := func(r opencode.Rule) bool { return s.Matches(r.Action, want.action) }
		if want.Deny.Action == policy.ToolUse || want.Deny.Agent == "" && !slices.ContainsFunc(own, overrides) {
			continue
		}
		samples := want.goal.Samples
		for _, r := range own {
			if !overrides(r) || search.IsCatchAll(r.Resource) || !want.goal.IsAll() && !sameStart(r.Resource, want.resource) {
				continue
			}
			for _, sample := range s.goal(want.action, r.Resource).Samples {
				if s.Winner(a, want.action, sample) == want.Deny {
					samples = append(slices.Clip(samples), sample)
				}
			}
		}
		samples = slices.DeleteFunc(slices.Clone(samples), func(sample string) bool {
			return s.Winner(child, want.action, sample).Effect == rulespool.Deny
		})
		narrowed := want
		narrowed.goal = want.goal.With(samples...)
		if keep(s.plainLeak(child, narrowed)) {
			return worst(found)
		}
	}
	// A way around a deny that the subagent has too is a gap of its own.
	for _, want := range aims {
		if want.Deny.Action == policy.ToolUse || want.Deny.Agent == "" && len(own) == 0 || s.Err != nil {
			continue
		}
		if met := s.Winner(child, want.action, want.goal.Samples[0]); met.Effect == rulespool.Deny && !met.Origin.BuiltIn {
			continue
		}
		l, ok := s.otherLeak(child, want)
		if ok {
			// Nor does the subagent add anything if the actor can make the call itself.
			own, canToo := s.attempt(a, want, l.way, l.Witness.Call)
			ok = !canToo || own.Witness.Effect > l.Witness.Effect
		}
		if keep(l, ok) {
			break
		}
	}
	return worst(found)
}

// sameStart reports whether two patterns agree up to the first wildcard of either.
func sameStart(a, b string) bool {
	n := min(strings.IndexAny(a+"*", "*?"), strings.IndexAny(b+"*", "*?"))
	return strings.EqualFold(strings.TrimRight(a[:n], " "), strings.TrimRight(b[:n], " "))
}

// otherLeak returns the worst leak of an aim through a command or another tool.
func (s *Scout) otherLeak(a search.Actor, want Aim) (Leak, bool) {
	var found []Leak
	for _, open := range s.shellRules(a) {
		l, ok := s.commandLeak(a, open, want, notRedirection)
		if ok && l.Witness.Effect == rulespool.Allow || s.Err != nil {
			return l, ok
		}
		if ok {
			found = append(found, l)
		}
	}
	return worst(append(found, s.toolLeaks(a, want)...))
}
