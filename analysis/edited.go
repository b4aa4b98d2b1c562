package analysis

import (
	"sort"

	"github.com/rulespool/rulespool/internal/witness"
)

// edited returns, as a list and as a set, the fewest patterns without which two
// lists would be the same. If neither list's winner for a request is among them,
// the two winners are the same rule.
func edited(before, after *list) ([]*witness.Pattern, map[*witness.Pattern]bool) {
	// Find the longest chain of rules that keep their effect and their order.
	var tails []*witness.Pattern // the best last rule for a chain of each length
	previous := make([]*witness.Pattern, len(before.refs))
	for i, p := range before.patterns {
		if int(p.Ranks[before.id]) != i || !after.holds(p) || before.ref(p).Rule != after.ref(p).Rule {
			continue
		}
		n := sort.Search(len(tails), func(n int) bool { return tails[n].Ranks[after.id] > p.Ranks[after.id] })
		if n > 0 {
			previous[i] = tails[n-1]
		}
		if n == len(tails) {
			tails = append(tails, nil)
		}
		tails[n] = p
	}
	kept := make([]bool, len(before.refs))
	if len(tails) > 0 {
		for p := tails[len(tails)-1]; p != nil; p = previous[p.Ranks[before.id]] {
			kept[p.Ranks[before.id]] = true
		}
	}

	var patterns []*witness.Pattern
	set := map[*witness.Pattern]bool{}
	for _, l := range [...]*list{before, after} {
		for _, p := range l.patterns {
			if (!before.holds(p) || !kept[p.Ranks[before.id]]) && !set[p] {
				patterns, set[p] = append(patterns, p), true
			}
		}
	}
	return patterns, set
}
