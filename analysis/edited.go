package analysis

import (
	"github.com/rulespool/rulespool/internal/order"
	"github.com/rulespool/rulespool/internal/witness"
)

// edited returns, as a list and as a set, the fewest patterns without which two
// lists would be the same. If neither list's winner for a request is among them,
// the two winners are the same rule.
func edited(before, after *list) ([]*witness.Pattern, map[*witness.Pattern]bool) {
	var same []order.Pair
	for i, p := range before.patterns {
		if int(p.Ranks[before.id]) == i && after.holds(p) && before.ref(p).Rule == after.ref(p).Rule {
			same = append(same, order.Pair{First: i, Second: int(p.Ranks[after.id])})
		}
	}
	kept := make([]bool, len(before.refs))
	for _, pair := range order.Kept(same) {
		kept[pair.First] = true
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
