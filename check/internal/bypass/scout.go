package bypass

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// routedActions are the actions whose work a command can do too.
var routedActions = []string{"shell", "read", "edit", "webfetch", project.ExternalDirectory}

// A Scout looks for leaks in one project.
type Scout struct {
	*project.Project
	shell   route.Shell
	permits map[string]*route.Permit
	goals   map[[2]string]*route.Goal
	sheets  map[string]*sheet // by agent
	tools   map[toolKey]string
	links   []link // nil until they are wanted
}

type scoutKey struct{}

// scoutOf returns the scout of a project.
func scoutOf(p *project.Project) *Scout {
	return project.Memo(p, scoutKey{}, func() *Scout {
		program, err := p.Config.Shell()
		p.Fail(err)
		return &Scout{
			Project: p, shell: route.NewShell(program, p.Host.Platform == rulespool.Windows),
			permits: map[string]*route.Permit{}, goals: map[[2]string]*route.Goal{},
			sheets: map[string]*sheet{}, tools: map[toolKey]string{},
		}
	})
}

// What the scout's work costs, in the steps of an [analysis.Budget].
const (
	stepsPerGlance  = 1  // at one rule
	stepsPerRoute   = 10 // that is written out
	stepsPerRequest = 30
	stepsPerCall    = 300
	stepsPerPattern = 300
	stepsPerLoose   = 20_000 // for a pattern that may be any program of the table
)

// Permit returns what the pattern of a shell rule lets through.
func (s *Scout) Permit(pattern string) *route.Permit {
	if s.permits[pattern] == nil {
		s.Spend(stepsPerPattern)
		s.permits[pattern] = s.shell.Permit(pattern)
		if s.permits[pattern].Loose {
			s.Spend(stepsPerLoose)
		}
	}
	return s.permits[pattern]
}

func (s *Scout) goal(action, resource string) *route.Goal {
	key := [2]string{action, resource}
	if s.goals[key] == nil {
		s.Spend(stepsPerPattern)
		s.goals[key] = s.shell.Goal(action, resource, hostfs.Slashes(s.Host.Home))
	}
	return s.goals[key]
}

// A sheet is what the scout keeps of one agent's list.
type sheet struct {
	grants   []opencode.Rule // its own allows and asks, from the files
	shell    []opencode.Rule // the allows and asks for commands, from the last rule for all commands on
	paths    []Aim           // see deniedPaths; nil until they are wanted
	hasShell bool
	commands *project.List // the rules that bear on commands
}

// sheet returns the sheet of the agent that an actor runs as.
func (s *Scout) sheet(a *project.Agent) *sheet {
	agent := a.ID
	if s.sheets[agent] != nil {
		return s.sheets[agent]
	}
	sh := &sheet{hasShell: a.Has("shell") && s.Config.AbsentTools()["shell"] == ""}
	sh.commands = a.Rules().Only(func(r opencode.Rule) bool {
		return s.Matches(r.Action, "shell") || s.Matches(r.Action, project.ExternalDirectory)
	}).Shared()
	s.sheets[agent] = sh

	seen, done := map[string]bool{}, !sh.hasShell
	for _, r := range slices.Backward(a.Rules().Rules) {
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
func (s *Scout) shellRules(a *project.Agent) []opencode.Rule { return s.sheet(a).shell }

// attempt returns a call as a leak, and reports whether the actor's session gives it less than the aim wants.
// A call that OpenCode would fail, or that has no exact answer, is no
func (s *Scout) attempt(a *project.Agent, want Aim, how way, c toolcall.Call) (Leak, bool) {
	w := a.Confirm(c)
	return Leak{way: how, Aim: want, Actor: a, Witness: w}, w != nil && w.Effect < want.atLeast
}

// attemptTool is attempt for a call of another tool than the shell. It also finds the deciding rule.
func (s *Scout) attemptTool(a *project.Agent, want Aim, how way, c toolcall.Call) (Leak, bool) {
	l, ok := s.attempt(a, want, how, c)
	if !ok {
		return l, false
	}
	requests, _ := a.Requests(c) // they were just decided
	if n := len(requests); n > 0 {
		l.rule = a.Winner(requests[n-1].Action, requests[n-1].Resources[0])
	}
	return l, true
}

// plainLeak tries the aim's own samples.
func (s *Scout) plainLeak(a *project.Agent, want Aim) (Leak, bool) {
	var found []Leak
	for _, sample := range want.goal.Samples {
		if l, ok := s.attemptTool(a, want, directly, search.PlainCall(want.action, sample)); ok {
			found = append(found, l)
		}
	}
	return worst(found)
}
