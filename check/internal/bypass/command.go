package bypass

import (
	"slices"

	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file finds the commands that reach an aim, and that a shell rule lets through.

// commandLeak returns a command within a shell rule's pattern that reaches an aim
// and gets through. It looks only at the routes that wanted accepts.
//
// It tries the natural command of each route. If other rules stop them all, it asks
// the prover about every filling of the routes' patterns.
func (s *Scout) commandLeak(a *project.Agent, open opencode.Rule, want Aim, wanted func(route.Route) bool) (Leak, bool) {
	if open.Effect >= want.atLeast {
		return Leak{}, false
	}
	permit := s.Permit(open.Resource)
	effort := permit.Effort(want.goal)
	if !s.Spend(stepsPerRequest) || effort == 0 {
		return Leak{}, false
	}
	var stopped []route.Route
	var others []Leak // that a later rule lets through
	for r := range permit.Routes(want.goal) {
		if !wanted(r) || s.isException(a, want, r) {
			continue
		}
		l, ok := s.attemptCommand(a, want, r)
		switch {
		case s.Stopped():
			return Leak{}, false
		case ok && l.rule == open:
			return l, true
		case ok:
			others = append(others, l)
		default:
			stopped = append(stopped, r)
		}
	}
	s.Spend(stepsPerRoute * effort)
	if len(others) > 0 || want.isTwin() {
		return worst(others)
	}
	if want.Deny.Action != "" {
		stopped = stopped[:min(len(stopped), provenPerDeny)]
	}
	return s.filledLeak(a, open, want, stopped)
}

// provenPerDeny is how many stopped routes the prover is asked about for one deny and
// one allow. An audit has thousands of such pairs. For a claim it is asked about all.
const provenPerDeny = 2

// isException reports whether a route gets through only if a rule makes a plain exception
// to a deny: the deny's own pattern matches it, or a narrower rule names its plain spelling.
// A rule that names a twin, as "wget *" does beside a deny of curl, is an exception too.
func (s *Scout) isException(a *project.Agent, want Aim, r route.Route) bool {
	if want.action != "shell" || want.Deny.Action == "" || want.goal.IsAll() {
		return false
	}
	if want.isTwin() && s.Permit(a.Winner("shell", r.Command).Resource).Names(want.goal) {
		return true
	}
	isMeant := func(open opencode.Rule) bool {
		return s.Matches(open.Resource, r.Plain) && s.Matches(want.resource, open.Resource)
	}
	if want.Deny.Action != policy.ToolUse && r.Plain != "" && slices.ContainsFunc(s.shellRules(a), isMeant) {
		return true
	}
	return s.Matches(want.resource, r.Command)
}

func (s *Scout) attemptCommand(a *project.Agent, want Aim, r route.Route) (Leak, bool) {
	rule := a.Winner("shell", r.Command)
	if rule.Effect >= want.atLeast {
		return Leak{}, false
	}
	l, ok := s.attempt(a, want, byCommand, toolcall.Command(r.Command))
	l.rule, l.route = rule, r
	return l, ok
}

// filledLeak looks among all the fillings of some routes for one that gets through.
func (s *Scout) filledLeak(a *project.Agent, open opencode.Rule, want Aim, routes []route.Route) (Leak, bool) {
	seen := map[string]bool{}
	for _, r := range routes {
		if seen[r.Pattern] || r.Pattern == r.Command {
			continue
		}
		seen[r.Pattern] = true
		command, found := a.Rules().Example(analysis.Scope{Action: "shell", Within: []string{r.Pattern, open.Resource}}, open.Effect)
		r.Command = command
		if !found || s.isException(a, want, r) || !slices.ContainsFunc(s.shell.Acts(command, ""), want.goal.Reached) {
			continue
		}
		if l, ok := s.attemptCommand(a, want, r); ok {
			return l, true
		}
	}
	return Leak{}, false
}

// siblings returns the further leaks within a shell rule that the closers of l would leave open.
func (s *Scout) siblings(a *project.Agent, open opencode.Rule, l Leak) []Leak {
	permit := s.Permit(open.Resource)
	if permit.Loose {
		return nil // no rule closes these
	}
	var leaks []Leak
	closers := l.route.Closers(l.Aim.goal)
	s.Spend(stepsPerRoute * permit.Effort(l.Aim.goal))
	for r := range permit.Routes(l.Aim.goal) {
		isClosed := slices.ContainsFunc(closers, func(pattern string) bool { return s.Matches(pattern, r.Command) })
		if isClosed || closers == nil || r.Kind == route.Redirection || s.isException(a, l.Aim, r) {
			continue
		}
		if other, ok := s.attemptCommand(a, l.Aim, r); ok {
			leaks, closers = append(leaks, other), append(closers, r.Closers(l.Aim.goal)...)
		}
	}
	return leaks
}
