package check

import (
	"iter"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/toolcall"
)

func (s *scout) runsAnything(pattern string) bool { return s.permit(pattern).Powers&route.Runs != 0 }

// waysAround yields audit's ways around one deny that an allow may have a part in. Other rules may yet stop them.
func (s *scout) waysAround(a search.Actor, allow rulespool.Rule, want aim) iter.Seq[leak] {
	return func(yield func(leak) bool) {
		if s.Matches(allow.Action, "shell") && !s.commandsAround(a, allow.Resource, want, yield) || allow.Action == "shell" {
			return
		}
		leaks := s.toolLeaks(a, want)
		if s.Matches(allow.Action, "edit") {
			leaks = append(leaks, s.rewrites(a, want, want.deny)...)
		}
		if s.Matches(allow.Action, "subagent") {
			for _, child := range s.subagents(a) {
				l, ok := s.subagentLeak(a, child, []aim{want})
				if ok && l.witness.Effect == rulespool.Allow {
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
func (s *scout) commandsAround(a search.Actor, pattern string, want aim, yield func(leak) bool) bool {
	permit := s.permit(pattern)
	effort := permit.Effort(want.goal)
	if !s.spend(stepsPerGlance+stepsPerRoute*effort) || effort == 0 {
		return true
	}
	for r := range permit.Routes(want.goal) {
		// Any allow with a star can empty a file, and so can cd with no allow at all. Only some can fill one.
		if r.Kind == route.Redirection && !r.Edits || s.isException(a, want, r) {
			continue
		}
		witness := a.Witness(toolcall.Command(r.Command), rulespool.Ask)
		if !yield(leak{way: byCommand, aim: want, actor: a, witness: witness, route: r}) {
			return false
		}
	}
	return true
}
