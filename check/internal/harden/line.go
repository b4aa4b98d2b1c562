package harden

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

// A line is one rule in the list that decides an action: as it is written, or as it is to be.
type line struct {
	pattern string
	effect  rulespool.Effect
	comment string // of the group that a new line belongs to

	was opencode.Rule // zero for a new line
	// fixed means that new lines can only follow it, as they can a built-in rule or one of another holder.
	fixed bool
	// personal means that it comes from outside the project, so that the rest of a team lacks it.
	personal bool
}

func (l line) isNew() bool     { return l.was.Effect == 0 }
func (l line) isBlanket() bool { return search.IsCatchAll(l.pattern) }

// A remedy is what one allow needs so that it reaches no danger.
type remedy struct {
	// narrow means that the allow must become an ask. Spared holds the allows within it that may then follow.
	narrow bool
	spared []line
	// asks must follow an allow that stays. An allow among them is an exception to the ask before it.
	asks []line
}

// lines are the rules for one action, of which the last that matches wins. The fixed ones come first.
type lines []line

func linesOf(effect rulespool.Effect, comment string, patterns ...string) (all lines) {
	for _, pattern := range patterns {
		all = append(all, line{pattern: pattern, effect: effect, comment: comment})
	}
	return all
}

// live returns the lines from the last one that matches everything.
//
// Where that is one user's own, it keeps before it what the rest of the team has instead.
func (all lines) live() lines {
	for i, l := range slices.Backward(all) {
		if !l.isBlanket() {
			continue
		}
		if l.personal && l.effect != rulespool.Deny {
			team := lines(list.Filter(all[:i], func(l line) bool { return !l.personal })).live()
			if len(team) > 0 && team[0].effect != l.effect {
				return append(team, all[i:]...)
			}
		}
		return slices.Clone(all[i:])
	}
	return slices.Clone(all)
}

// firstFree returns the first index at which a new line can stand.
func (all lines) firstFree() int {
	for i, l := range slices.Backward(all) {
		if l.fixed {
			return i + 1
		}
	}
	return 0
}

// cover reports whether one of the lines decides all that a pattern matches, for a whole team.
func (all lines) cover(pattern string) bool {
	return slices.ContainsFunc(all, func(l line) bool { return !l.personal && program.Covers(l.pattern, pattern) })
}

// allowAll reports whether the lines allow all that a pattern matches. With butLater, it
// disregards those that only take a part away, which the caller then repeats.
func (all lines) allowAll(pattern string, butLater bool) bool {
	for _, l := range slices.Backward(all) {
		switch {
		case program.Covers(l.pattern, pattern):
			return l.effect == rulespool.Allow
		case l.effect != rulespool.Allow && !butLater && program.Overlap(l.pattern, pattern):
			return false
		}
	}
	return false
}

// hardened returns the live lines with the remedy for each allow.
func (all lines) hardened(remedyFor func(pattern string) remedy) lines {
	return all.live().narrowed(remedyFor).withAsks(remedyFor).withoutDead()
}

// withoutDead gives a written line the effect of the edit in its file that takes all its requests. It would read as a mistake.
func (all lines) withoutDead() lines {
	for i := all.firstFree(); i < len(all); i++ {
		l := all[i]
		if l.isNew() || isWild(l.was.Action) {
			continue
		}
		for _, by := range all[i+1:] {
			if !by.isNew() && by.was.Origin.File != l.was.Origin.File {
				break
			}
			if program.Covers(by.pattern, l.pattern) {
				all[i].effect = l.effect
				if by.effect != by.was.Effect {
					all[i].effect = max(l.effect, by.effect)
				}
			}
		}
	}
	return all
}

// fewest leaves out the lines that another of the same effect covers, and puts those of one group together.
func fewest(all lines) (kept lines) {
	var groups []string
	for _, l := range all {
		isCovered := func(wide, narrow line) bool {
			return wide.effect == narrow.effect && program.Covers(wide.pattern, narrow.pattern)
		}
		if !slices.ContainsFunc(kept, func(wide line) bool { return isCovered(wide, l) }) {
			kept = append(slices.DeleteFunc(kept, func(narrow line) bool { return isCovered(l, narrow) }), l)
			groups = append(groups, l.comment)
		}
	}
	slices.SortStableFunc(kept, func(a, b line) int { return slices.Index(groups, a.comment) - slices.Index(groups, b.comment) })
	return kept
}

// amendments returns the changes that turn an agent's rules for an action, or the top level's for "", into these lines.
func (all lines) amendments(agent, action string) (changes []opencode.Amendment) {
	free := all[all.firstFree():]
	for start := 0; start < len(free); {
		// A run is a written line and the new ones after it. Only the first run may lack the written one.
		end := start + 1
		for end < len(free) && free[end].isNew() {
			end++
		}
		run, head := free[start:end], free[start]
		m := opencode.Amendment{Op: opencode.Replace, At: head.was.Origin}
		switch {
		case head.isNew() && end < len(free):
			m = opencode.Amendment{Op: opencode.InsertBefore, At: free[end].was.Origin}
		case head.isNew():
			m = opencode.Amendment{Op: opencode.Append, Agent: agent}
		case head.effect == head.was.Effect:
			m.Op, run = opencode.InsertAfter, run[1:]
		}
		for i, l := range run {
			m.Rules, m.Comments = append(m.Rules, rulespool.Rule{Action: action, Resource: l.pattern, Effect: l.effect}), append(m.Comments, "")
			if i == 0 || l.comment != run[i-1].comment {
				m.Comments[i] = l.comment
			}
		}
		if len(run) > 0 {
			changes = append(changes, m)
		}
		start = end
	}
	return changes
}
