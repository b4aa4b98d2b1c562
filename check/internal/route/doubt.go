package route

import (
	"slices"
	"strings"
)

// Doubts reports whether the pattern's commands might reach a goal in a way that
// the table cannot write down, or cannot rule out.
func (p *Permit) Doubts(g *Goal) bool {
	if p.Powers&Anything != 0 {
		return true
	}
	if !strings.ContainsAny(p.pattern, "*?") {
		// Its files are written out, and Routes has seen them.
		return slices.ContainsFunc(p.openings[0].acts, func(a Act) bool { return a.Power == Runs && a.in.entry.does&g.Power != 0 })
	}
	if p.Powers&(g.Power|Replaces) != 0 || p.Redirects && g.Power&Writes != 0 {
		return true
	}
	if g.Power&Runs != 0 && len(g.Samples) == 0 {
		// The goal's arguments cannot be read, so neither can their other spellings.
		program, _, _ := strings.Cut(g.pattern, " ")
		return slices.Contains(p.Programs(), strings.TrimRight(program, "*")) || p.respells(strings.Trim(g.pattern, "* "))
	}
	return slices.ContainsFunc(p.openings, func(o opening) bool {
		if !o.spells(g) || o.in.inert {
			return false
		}
		// Another subcommand rules the goal out.
		n := min(len(o.in.operands), len(g.command.wanted.operands), max(o.in.depth, g.command.plain.depth))
		return slices.Equal(o.in.operands[:n], g.command.plain.operands[:n])
	})
}

// respells reports whether a program of the pattern has another name for a flag, as for a goal such as "*--force*".
func (p *Permit) respells(word string) bool {
	if !isOption(word) {
		return false
	}
	hasSynonym := func(e *entry) bool { return e.respells(word) }
	return slices.ContainsFunc(p.openings, func(o opening) bool {
		return o.in != nil && !o.in.inert && (hasSynonym(o.in.entry) || slices.ContainsFunc(o.in.entry.children, hasSynonym))
	})
}
