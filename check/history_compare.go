package check

import (
	"context"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/past"
)

// compare groups the calls that a base or a fix decides otherwise.
func (h history) compare(ctx context.Context, today *census, o HistoryOptions, r *HistoryReport) error {
	before, after := today, today
	var sides []string
	if o.Base != nil {
		base, err := load(*o.Base)
		if err != nil {
			return inBase(err)
		}
		before, err = h.census(ctx, base, func(past.Outcome) {})
		if err != nil {
			return err
		}
		sides = append(sides, "since the base")
	}
	if o.Fix != nil && o.Fix.after != nil {
		var err error
		after, err = h.census(ctx, o.Fix.after.scenes[0].target, func(past.Outcome) {})
		if err != nil {
			return err
		}
		sides = append(sides, "with the fixes")
	}
	r.compared = strings.Join(sides, " and ")

	courses := make([]course, len(today.calls))
	for i := range courses {
		courses[i] = course{before.calls[i].effect, after.calls[i].effect}
		if courses[i].before != courses[i].effect {
			r.Changed++
		}
	}
	// The stricter side says which part of a call matters.
	r.Changes = slices.Concat(
		after.groups(func(i int) (course, bool) { return courses[i], isStricter(courses[i].effect, courses[i].before) }),
		before.groups(func(i int) (course, bool) { return courses[i], isStricter(courses[i].before, courses[i].effect) }),
	)
	return nil
}

// isStricter reports whether a is stricter than b. No answer counts as the strictest.
func isStricter(a, b rulespool.Effect) bool { return b != 0 && (a == 0 || a > b) }
