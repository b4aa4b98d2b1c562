package analysis

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/witness"
)

// Find looks, among the requests that the two patterns match, for one that gets
// effect. The patterns are those of [rulespool.Match]. If found is false and err
// is nil, no such request exists.
//
// The errors are [ErrUnknownLayer], [ErrBudget], the context's,
// [rulespool.ErrInvalidEffect] and those of [rulespool.Snapshot.Validate].
func Find(ctx context.Context, s rulespool.Snapshot, action, resource string, effect rulespool.Effect) (witness rulespool.Request, found bool, err error) {
	_, err = effect.MarshalText()
	if err = cmp.Or(check(s), err); err == nil {
		witness, err = find(newSpace(ctx, s), s, action, resource, effect)
	}
	if err != nil {
		return rulespool.Request{}, false, fail(err)
	}
	return witness, witness.Resources != nil, nil
}

// find returns the first witness that reads well, or else the best, or else the zero Request.
func find(space *witness.Space, s rulespool.Snapshot, action, resource string, effect rulespool.Effect) (rulespool.Request, error) {
	m := newModel(space, 0, s)
	space.Seal()
	var best witness.Witness
	found := false
	for q := range m.ways(space.Pattern(action, resource), effect) {
		if w, ok := space.Find(q); ok && (!found || w.Flaws < best.Flaws) {
			if best, found = w, true; w.Flaws == 0 {
				break
			}
		}
	}
	if !found {
		return rulespool.Request{}, stopped(space)
	}
	d, err := rulespool.Evaluate(s, request(best))
	if err == nil && d.Effect != effect {
		err = fmt.Errorf("internal error: %v gets %v, not %v", request(best), d.Effect, effect)
	}
	return request(best), err
}

// ways yields queries that together describe the requests within a pattern that get effect.
func (m *model) ways(within *witness.Pattern, effect rulespool.Effect) iter.Seq[witness.Query] {
	return func(yield func(witness.Query) bool) {
		for _, p := range m.configured.inOrder(m.space.Overlapping(m.configured.all(), within)) {
			q, own := m.configured.winning(matching(within), p), m.configured.ref(p).Result()
			switch {
			case own == effect:
				if effect != rulespool.Allow { // an approval would agree with an allow
					q = m.standing(q, own)
				}
				if !yield(q) {
					return
				}
			case effect == rulespool.Allow && yieldsToSaved[own]:
				for _, approval := range m.space.Overlapping(m.saved.rules(), within, p) {
					if !yield(witness.Query{Match: append(slices.Clip(q.Match), approval), Limit: q.Limit}) {
						return
					}
				}
			}
		}
	}
}
