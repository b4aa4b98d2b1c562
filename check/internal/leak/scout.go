package leak

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// routedActions are the actions whose work a command can do too.
var routedActions = []string{"shell", "read", "edit", "webfetch", search.ExternalDirectory}

// A Scout looks for leaks in one project. Its first error stays in Err, and makes
// every later search come back empty.
type Scout struct {
	*search.Target
	// PathsOnly keeps a trial to the routes that depend on where the project lies: it tries no
	// command and seeks no doubt. That is enough if the same rules were tried in another place.
	PathsOnly bool

	ctx     context.Context
	shell   route.Shell
	permits map[string]*route.Permit
	goals   map[[2]string]*route.Goal
	sheets  map[string]*sheet // by agent
	tools   map[toolKey]string
	links   []link // nil until they are wanted
	Err     error
}

// NewScout returns a scout that draws on the budget of t.
func NewScout(ctx context.Context, t *search.Target) *Scout {
	program, err := t.Project.Shell()
	return &Scout{
		Target: t, Err: err, ctx: ctx, shell: route.NewShell(program, t.Host.Platform == rulespool.Windows),
		permits: map[string]*route.Permit{}, goals: map[[2]string]*route.Goal{},
		sheets: map[string]*sheet{}, tools: map[toolKey]string{},
	}
}

// What the scout's work costs, in the steps of an [analysis.Budget].
const (
	stepsPerGlance  = 1  // at one rule
	stepsPerRoute   = 10 // that is written out
	stepsPerRequest = 30
	stepsPerPattern = 300
	stepsPerLoose   = 20_000 // for a pattern that may be any program of the table
)

// spend counts work, and reports whether the search may go on.
func (s *Scout) spend(steps int) bool {
	if s.Err == nil {
		s.Err = s.Budget.Spend(steps)
	}
	if s.Err == nil && steps >= search.StepsPerCall {
		s.Err = s.ctx.Err()
	}
	return s.Err == nil
}

// Permit returns what the pattern of a shell rule lets through.
func (s *Scout) Permit(pattern string) *route.Permit {
	if s.permits[pattern] == nil {
		s.spend(stepsPerPattern)
		s.permits[pattern] = s.shell.Permit(pattern)
		if s.permits[pattern].Loose {
			s.spend(stepsPerLoose)
		}
	}
	return s.permits[pattern]
}

func (s *Scout) goal(action, resource string) *route.Goal {
	key := [2]string{action, resource}
	if s.goals[key] == nil {
		s.spend(stepsPerPattern)
		s.goals[key] = s.shell.Goal(action, resource, hostfs.Slashes(s.Host.Home))
	}
	return s.goals[key]
}

// A sheet is what the scout keeps of one agent's list.
type sheet struct {
	rules    []opencode.Rule
	grants   []opencode.Rule // its own allows and asks, from the files
	shell    []opencode.Rule // the allows and asks for commands, from the last rule for all commands on
	paths    []Aim           // see deniedPaths; nil until they are wanted
	hasShell bool
}

// sheet returns the sheet of the agent that an actor runs as.
func (s *Scout) sheet(a search.Actor) *sheet {
	agent := a.Session.Agent()
	if s.sheets[agent] != nil {
		return s.sheets[agent]
	}
	sh := &sheet{hasShell: toolcall.Withholder(a.Session.Snapshot(), "shell").IsZero() && s.Project.AbsentTools()["shell"] == ""}
	sh.rules, _ = s.Project.Rules(agent) // it exists
	s.sheets[agent] = sh
	s.spend(search.StepsPerKeptRule * len(sh.rules)) // for this copy, and for the index that its first request builds

	seen, done := map[string]bool{}, !sh.hasShell
	for _, r := range slices.Backward(sh.rules) {
		if r.Agent != "" && !r.Origin.BuiltIn && r.Effect != rulespool.Deny {
			sh.grants = append(sh.grants, r)
		}
		if done || !s.Matches(r.Action, "shell") || seen[r.Resource] {
			continue
		}
		seen[r.Resource], done = true, search.IsCatchAll(r.Resource)
		if r.Effect != rulespool.Deny {
			sh.shell = append(sh.shell, r)
		}
	}
	slices.Reverse(sh.grants)
	slices.Reverse(sh.shell)
	return sh
}

// shellRules returns the rules that can let an actor's commands through, in order.
func (s *Scout) shellRules(a search.Actor) []opencode.Rule { return s.sheet(a).shell }

// Winner returns the rule that decides a request for an actor, policies aside.
func (s *Scout) Winner(a search.Actor, action, resource string) opencode.Rule {
	s.spend(stepsPerRequest)
	winners, err := rulespool.Winners(a.Session.Snapshot(), rulespool.Request{Action: action, Resources: []string{resource}})
	if err != nil || winners[0].IsZero() {
		return opencode.Rule{}
	}
	if winners[0].Layer != rulespool.Agent {
		return opencode.Rule{Rule: winners[0].Rule}
	}
	return s.sheet(a).rules[winners[0].Index] // each session would make a list of its own
}

// attempt returns a call as a leak, and reports whether the actor's session gives it less than the aim wants.
// A call that OpenCode would fail, or that has no exact answer, is no leak.
func (s *Scout) attempt(a search.Actor, want Aim, how way, c toolcall.Call) (Leak, bool) {
	if !s.spend(search.StepsPerCall + len(s.sheet(a).rules)/2) {
		return Leak{}, false
	}
	w, err := a.Confirm(c)
	return Leak{way: how, Aim: want, Actor: a, Witness: w}, err == nil && w.Effect < want.atLeast
}

// attemptTool is attempt for a call of another tool than the shell. It also finds the deciding rule.
func (s *Scout) attemptTool(a search.Actor, want Aim, how way, c toolcall.Call) (Leak, bool) {
	l, ok := s.attempt(a, want, how, c)
	if !ok {
		return l, false
	}
	requests, _ := a.Session.Requests(c) // they were just decided
	if n := len(requests); n > 0 {
		l.rule = s.Winner(a, requests[n-1].Action, requests[n-1].Resources[0])
	}
	return l, true
}

// plainLeak tries the aim's own samples.
func (s *Scout) plainLeak(a search.Actor, want Aim) (Leak, bool) {
	var found []Leak
	for _, sample := range want.goal.Samples {
		if l, ok := s.attemptTool(a, want, directly, search.PlainCall(want.action, sample)); ok {
			found = append(found, l)
		}
	}
	return worst(found)
}

// Example returns a resource within a scope that gets one of some effects, if there is any.
func (s *Scout) Example(a search.Actor, in analysis.Scope, effects ...rulespool.Effect) (string, bool) {
	if s.Err != nil {
		return "", false
	}
	var prover *analysis.Prover
	prover, s.Err = s.Prover(s.ctx, a)
	if s.Err != nil {
		return "", false
	}
	seen, found, err := prover.Find(s.ctx, in, rulespool.NewEffectSet(effects...))
	s.Err = err
	if !found {
		return "", false
	}
	return seen.Witness.Resources[0], true
}

// Subagents returns the actors that a top-level actor can start.
func (s *Scout) Subagents(a search.Actor) []search.Actor {
	if s.Err != nil {
		return nil
	}
	var children []search.Actor
	children, s.Err = s.Target.Subagents(a)
	return children
}

func (s *Scout) sightings(a search.Actor, q search.Query) []search.Sighting {
	if s.Err != nil {
		return nil
	}
	var found []search.Sighting
	found, s.Err = s.Find(s.ctx, a, q)
	return found
}
