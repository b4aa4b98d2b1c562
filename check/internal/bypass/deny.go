package bypass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file finds what an agent is denied, and what its subagents are not.

// denied returns what the project's files deny to an actor, and still do after
// all later rules. Denies of something in particular come first, and twins last.
func (s *Scout) denied(a *project.Agent) []Aim {
	list := aimList{Scout: s, closers: map[closer]bool{}}
	for _, r := range a.Rules().Rules {
		if r.Effect != rulespool.Deny || r.Origin.BuiltIn || s.Stopped() || s.onlyRestores(a, r) {
			continue
		}
		for _, action := range routedActions {
			if s.Matches(r.Action, action) {
				list.add(action, r.Resource, r, func(sample string) bool {
					if action != "shell" && strings.HasPrefix(sample, "/") && !s.isDenied(a, search.PlainCall(action, sample)) {
						return false // the tool writes that path otherwise, so the deny misses it
					}
					by := a.Winner(action, sample)
					bothNarrow := !search.IsCatchAll(by.Resource) && !search.IsCatchAll(r.Resource)
					return by == r || by.Effect == rulespool.Deny && bothNarrow
				})
			}
		}
	}
	for _, p := range s.Config.PolicyRules() {
		name, resource, _ := strings.Cut(p.Resource, ":")
		for _, action := range routedActions {
			if p.Action == policy.ToolUse && p.Effect == rulespool.Deny && s.Matches(name, action) {
				list.add(action, cmp.Or(resource, "*"), p, func(sample string) bool {
					s.Spend(stepsPerCall)
					by := a.DecidingRule(search.PlainCall(action, sample))
					return by == p
				})
			}
		}
	}
	order := []string{"shell", "read", "edit", project.ExternalDirectory, "webfetch"}
	broadOrder := []string{"webfetch", "shell", "read", "edit", project.ExternalDirectory}
	rank := func(want Aim) int {
		if want.goal.IsAll() {
			return len(order) + slices.Index(broadOrder, want.action)
		}
		return slices.Index(order, want.action)
	}
	slices.SortStableFunc(list.aims, func(a, b Aim) int { return cmp.Compare(rank(a), rank(b)) })
	return append(list.aims, list.twinAims...)
}

// onlyRestores reports whether an agent's deny repeats a built-in one, which only narrow top-level asks would outrank.
// A mend writes such a deny. It says nothing new, so it is audited no more than the built-in one.
func (s *Scout) onlyRestores(a *project.Agent, deny opencode.Rule) bool {
	if deny.Agent == "" || deny.Action != "edit" || !search.IsCatchAll(deny.Resource) {
		return false
	}
	isBuiltIn, isOutranked := false, false
	for _, r := range a.Rules().Rules {
		switch {
		case r == deny:
			return isBuiltIn && isOutranked
		case !s.Matches(r.Action, deny.Action):
		case r.Origin.BuiltIn:
			isBuiltIn = isBuiltIn || r.Effect == rulespool.Deny && search.IsCatchAll(r.Resource)
		case r.Effect == rulespool.Ask && !search.IsCatchAll(r.Resource):
			isOutranked = true
		default:
			return false
		}
	}
	return false
}

// An aimList collects the aims of one agent's denies, in the order of its rules.
type aimList struct {
	*Scout
	aims, twinAims []Aim
	closers        map[closer]bool // of those
}

// A closer is a shell pattern that would close a route around a deny, and where that deny holds.
type closer struct{ agent, action, pattern string }

// add adds the aims of a deny, for the samples that it stops.
func (l *aimList) add(action, resource string, deny opencode.Rule, stops func(sample string) bool) {
	if action == "shell" && l.isCloser(deny, resource) {
		return // it serves an earlier deny, whose routes are sought anyway
	}
	goal := l.goal(action, resource)
	samples := slices.DeleteFunc(slices.Clone(goal.Samples), func(sample string) bool { return !stops(sample) })
	want := Aim{action: action, resource: resource, goal: goal.With(samples...), atLeast: rulespool.Deny, Deny: deny}
	twins := slices.DeleteFunc(l.twins(want), func(twin Aim) bool { return !stops(twin.twinOf) })
	if len(samples) == 0 && len(twins) == 0 {
		return
	}
	if len(samples) > 0 {
		l.aims = append(l.aims, want)
	}
	l.twinAims = append(l.twinAims, twins...)
	for _, core := range goal.Cores() {
		l.closers[closer{deny.Agent, deny.Action, core}] = true
	}
}

// isCloser reports whether a deny's pattern closes a route around an earlier deny, directly or behind a wrapper.
func (l *aimList) isCloser(deny opencode.Rule, pattern string) bool {
	isKnown := func(core string) bool { return l.closers[closer{deny.Agent, deny.Action, core}] }
	if isKnown(pattern) {
		return true
	}
	wrapper, core, _ := strings.Cut(pattern, "*")
	core = strings.TrimLeft(core, " /")
	// Within quotes, no space comes before the last star.
	isBehind := isKnown(core) || isKnown(strings.TrimSuffix(core, "*")+" *")
	return isBehind && wrapper != "" && l.Permit(wrapper+"*").Powers&route.Runs != 0
}

func (s *Scout) isDenied(a *project.Agent, c toolcall.Call) bool {
	_, getsThrough := s.attempt(a, Aim{atLeast: rulespool.Deny}, directly, c)
	return !getsThrough
}

// subagentLeak returns a call that an actor is denied, and that a subagent of it can make.
func (s *Scout) subagentLeak(a, child *project.Agent, aims []Aim) (Leak, bool) {
	var found []Leak
	keep := func(l Leak, ok bool) bool {
		if ok {
			found = append(found, l)
		}
		return ok && l.Witness.Effect == rulespool.Allow && !l.route.IfCommitted
	}
	own := s.sheet(child).grants
	for _, want := range aims {
		if !s.Spend(stepsPerGlance * (1 + len(own))) {
			return Leak{}, false
		}
		// The subagent has the top-level rules too, unless its own undo them.
		overrides := func(r opencode.Rule) bool { return s.Matches(r.Action, want.action) }
		if want.Deny.Action == policy.ToolUse || want.Deny.Agent == "" && !slices.ContainsFunc(own, overrides) {
			continue
		}
		samples := want.goal.Samples
		if want.isTwin() {
			samples = []string{want.twinOf} // a deny such as "*--force*" has no sample of its own
		}
		for _, r := range own {
			if !overrides(r) || search.IsCatchAll(r.Resource) || !want.goal.IsAll() && !sameStart(r.Resource, want.resource) {
				continue
			}
			for _, sample := range s.goal(want.action, r.Resource).Samples {
				if a.Winner(want.action, sample) == want.Deny {
					samples = append(slices.Clip(samples), sample)
				}
			}
		}
		samples = slices.DeleteFunc(slices.Clone(samples), func(sample string) bool {
			return child.Winner(want.action, sample).Effect == rulespool.Deny
		})
		narrowed := want
		narrowed.goal = want.goal.With(samples...)
		if keep(s.plainLeak(child, narrowed)) {
			return worst(found)
		}
	}
	// A way around a deny that the subagent has too is a gap of its own.
	for _, want := range aims {
		if want.Deny.Action == policy.ToolUse || want.Deny.Agent == "" && len(own) == 0 || want.isTwin() || s.Stopped() {
			continue
		}
		if met := child.Winner(want.action, want.goal.Samples[0]); met.Effect == rulespool.Deny && !met.Origin.BuiltIn {
			continue
		}
		l, ok := s.otherLeak(child, want)
		if ok {
			// Nor does the subagent add anything if the actor can make the call itself.
			own, canToo := s.attempt(a, want, l.way, l.Witness.Call())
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
func (s *Scout) otherLeak(a *project.Agent, want Aim) (Leak, bool) {
	var found []Leak
	for _, open := range s.shellRules(a) {
		l, ok := s.commandLeak(a, open, want, notRedirection)
		isWorst := ok && l.Witness.Effect == rulespool.Allow && !l.route.IfCommitted
		if isWorst || s.Stopped() {
			return l, ok
		}
		if ok {
			found = append(found, l)
		}
	}
	return worst(append(found, s.toolLeaks(a, want)...))
}
