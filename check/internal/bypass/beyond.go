package bypass

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
)

// Beyond returns the tool by which an actor does an action's work with no prompt, where the action's own tool
// would not. If only one of its children can, it names that subagent too. Both are "" if there is no such way.
func (s *Scout) Beyond(a *project.Agent, children []*project.Agent, action string) (tool, subagent string) {
	goal := s.goal(action, "*")
	stopped := slices.DeleteFunc(slices.Clone(goal.Samples), func(sample string) bool {
		_, ok := s.attempt(a, Aim{atLeast: rulespool.Ask}, directly, search.PlainCall(action, sample))
		return ok
	})
	want := Aim{action: action, resource: "*", goal: goal.With(stopped...), atLeast: rulespool.Ask}
	if tool := s.toolFor(a, want); tool != "" {
		return tool, ""
	}
	for _, child := range children {
		if child.Start != rulespool.Allow || !s.Spend(stepsPerRequest) {
			continue
		}
		if tool := s.toolFor(child, want); tool != "" {
			return tool, child.ID
		}
	}
	return "", ""
}

// A toolKey is all that the answer of toolFor depends on.
type toolKey struct{ agent, action, samples string }

// toolFor returns the tool with which an actor does an aim's work with no prompt, or "".
func (s *Scout) toolFor(a *project.Agent, want Aim) string {
	key := toolKey{a.ID, want.action, strings.Join(want.goal.Samples, "\n")}
	if tool, known := s.tools[key]; known {
		return tool
	}
	l, ok := s.plainLeak(a, want)
	if !ok {
		l, ok = s.otherLeak(a, want)
	}
	s.tools[key] = ""
	if ok {
		s.tools[key] = l.Witness.Tool
	}
	return s.tools[key]
}
