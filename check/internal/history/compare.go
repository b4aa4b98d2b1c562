package history

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/report"
)

// compare groups the calls that a base or a fix decides otherwise.
func (h history) compare(today *replay, o Options, r *report.History) {
	before, after := today, today
	var sides []string
	if o.Before != nil {
		before, sides = h.replay(o.Before, func(outcome) {}), append(sides, "since the base")
	}
	if o.After != nil {
		after, sides = h.replay(o.After, func(outcome) {}), append(sides, "with the fixes")
	}
	if today.project.Stopped() {
		return
	}
	r.Compared = strings.Join(sides, " and ")
	both := make([]effects, len(today.calls))
	for i := range both {
		both[i] = effects{before.calls[i].effect, after.calls[i].effect}
		if both[i].before != both[i].effect {
			r.Changed++
		}
	}
	// The stricter side says which part of a call matters.
	r.Changes = slices.Concat(
		after.groups(func(i int) (effects, bool) { return both[i], isStricter(both[i].effect, both[i].before) }),
		before.groups(func(i int) (effects, bool) { return both[i], isStricter(both[i].before, both[i].effect) }),
	)
}

// isStricter reports whether a is stricter than b. No answer counts as the strictest.
func isStricter(a, b rulespool.Effect) bool { return b != 0 && (a == 0 || a > b) }
