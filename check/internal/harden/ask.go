package harden

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
)

// withAsks adds the asks that the allows lack, after the last allow that lacks one.
//
// An ask serves many allows, and so it may match what an earlier rule denies. Such a deny is repeated.
// Where later rules make exceptions to it, as they do to a deny of everything, the ask is a deny instead.
func (all lines) withAsks(remedyFor func(string) remedy) lines {
	var asks lines
	at, lastRestricting := all.firstFree(), map[string]int{}
	for i, l := range all {
		if l.effect != rulespool.Allow || all[i+1:].cover(l.pattern) {
			continue
		}
		lacked := false
		for _, ask := range remedyFor(l.pattern).asks {
			if _, seen := lastRestricting[ask.pattern]; !seen {
				lastRestricting[ask.pattern] = all.lastRestricting(ask.pattern)
			}
			if ask.effect != rulespool.Allow {
				lacked = lastRestricting[ask.pattern] < i
			}
			if lacked {
				asks, at = list.AppendNew(asks, ask), max(at, i+1)
			}
		}
	}
	before := all[:at]
	asks = slices.DeleteFunc(fewest(asks), func(l line) bool { return l.effect == rulespool.Allow && !before.allowAll(l.pattern, false) })

	var again lines
	for i, deny := range before {
		meets := func(l line) bool { return l.effect != rulespool.Deny && program.Overlap(l.pattern, deny.pattern) }
		switch later := before[i+1:]; {
		case deny.effect != rulespool.Deny || later.cover(deny.pattern) || !slices.ContainsFunc(asks, meets):
		case slices.ContainsFunc(later, meets):
			for j, ask := range asks {
				if ask.effect == rulespool.Ask && meets(ask) {
					asks[j].effect = rulespool.Deny
				}
			}
		default:
			again = append(again, line{pattern: deny.pattern, effect: rulespool.Deny, comment: repeated})
		}
	}
	for _, l := range before { // the agent plan may still write its plans
		isLost := slices.ContainsFunc(asks, func(ask line) bool { return ask.effect == rulespool.Deny && program.Covers(ask.pattern, l.pattern) })
		if l.was.Origin.BuiltIn && l.effect == rulespool.Allow && isLost && l.was.Agent == "plan" {
			again = append(again, before.repeat("", lines{{pattern: l.pattern, effect: l.effect, comment: repeated}})...)
		}
	}
	return slices.Concat(before, asks, again, all[at:])
}

// lastRestricting returns the index of the last line that asks for, or denies, all that a pattern matches. It is -1 if none does.
func (all lines) lastRestricting(pattern string) int {
	for i, l := range slices.Backward(all) {
		if l.effect != rulespool.Allow && all[i:i+1].cover(pattern) {
			return i
		}
	}
	return -1
}
