package harden

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
)

// narrowed turns the allows that need it into asks. Each new line matches only what the allow did, so it loosens nothing.
func (all lines) narrowed(remedyFor func(string) remedy) lines {
	free := all.firstFree()
	var afterFixed, rest lines
	for i, l := range all {
		if l.effect != rulespool.Allow || all[i+1:].cover(l.pattern) || !remedyFor(l.pattern).narrow {
			if i >= free {
				rest = append(rest, l)
			}
			continue
		}
		ask := line{pattern: l.pattern, effect: rulespool.Ask}
		others := slices.Concat(all[:i], all[i+1:max(i+1, free)]) // the ask would hide these
		spared := fewest(slices.Concat(remedyFor(l.pattern).spared, others.safeWithin(l.pattern, remedyFor)))
		spared = slices.DeleteFunc(spared, func(s line) bool { return all[max(i+1, free):].cover(s.pattern) })
		switch {
		case i < free:
			afterFixed = slices.Concat(afterFixed, lines{ask}, all[i:free].repeat(l.pattern, spared))
		case isWild(l.was.Action): // it also serves other actions
			rest = slices.Concat(rest, lines{l, ask}, spared)
		default:
			l.effect = rulespool.Ask
			rest = slices.Concat(rest, lines{l}, spared)
		}
	}
	return slices.Concat(all[:free], afterFixed, rest)
}

// safeWithin returns copies of the allows within a pattern that can stay. One user's paths are not for a team's file.
func (all lines) safeWithin(pattern string, remedyFor func(string) remedy) (copies lines) {
	for i, l := range all {
		isPrivate := l.personal && strings.ContainsAny(l.pattern, `/\~`)
		isWithin := l.effect == rulespool.Allow && !isPrivate && program.Covers(pattern, l.pattern)
		if isWithin && !all[i+1:].cover(l.pattern) && !remedyFor(l.pattern).narrow {
			copies = append(copies, line{pattern: l.pattern, effect: l.effect, comment: repeated})
		}
	}
	return copies
}

// repeat returns what must follow a new ask that comes after these lines, so that nothing is
// looser: their denies, those of some allows that they allow, and the asks that restrict those.
func (all lines) repeat(ask string, allows lines) (again lines) {
	for i, l := range all {
		later := all[i+1:]
		isLifted := slices.ContainsFunc(again, func(a line) bool { return a.effect < l.effect && program.Overlap(a.pattern, l.pattern) })
		switch {
		case l.effect == rulespool.Allow:
			for _, allow := range allows {
				isDecided := func(by line) bool { return program.Covers(by.pattern, allow.pattern) }
				if isDecided(l) && !slices.ContainsFunc(later, isDecided) {
					again = append(again, allow)
				}
			}
		case !later.cover(l.pattern) && (isLifted || l.effect == rulespool.Deny && program.Overlap(ask, l.pattern)):
			again = append(again, line{pattern: l.pattern, effect: l.effect, comment: repeated})
		}
	}
	return again
}

const repeated = "Repeated from earlier rules, since the last rule that matches wins."
