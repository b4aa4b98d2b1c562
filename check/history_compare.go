package check

import (
	"context"
	"iter"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/past"
	"github.com/rulespool/rulespool/session"
)

// compare groups the calls that a base or a fix decides otherwise.
func (h history) compare(ctx context.Context, t *target, today census, o HistoryOptions, r *Replay) error {
	before, after := side{t, today.effects}, side{t, today.effects}
	var compared []string
	if o.Base != nil {
		base, err := load(*o.Base)
		if err != nil {
			return inBase(err)
		}
		before, err = h.side(ctx, base)
		if err != nil {
			return err
		}
		compared = append(compared, "since the base")
	}
	if o.Fix != nil && o.Fix.after != nil {
		var err error
		after, err = h.side(ctx, o.Fix.after.scenes[0].target)
		if err != nil {
			return err
		}
		compared = append(compared, "with the fixes")
	}
	r.compared = strings.Join(compared, " and ")

	// The stricter side says which part of a call matters.
	if err := h.groupChanges(ctx, after, before, false, r); err != nil {
		return err
	}
	return h.groupChanges(ctx, before, after, true, r)
}

// groupChanges adds to r the calls that one side treats more strictly than the other. No answer counts as the strictest.
func (h history) groupChanges(ctx context.Context, strict, mild side, strictIsBefore bool, r *Replay) error {
	isStricter := func(i int) bool {
		return mild.effects[i] != 0 && (strict.effects[i] == 0 || strict.effects[i] > mild.effects[i])
	}
	var milder []rulespool.Effect // of each such call
	for i, effect := range mild.effects {
		if isStricter(i) {
			milder = append(milder, effect)
		}
	}
	if len(milder) == 0 {
		return nil
	}
	r.Changed += len(milder)
	calls, err := h.calls(strict.target)
	if err != nil {
		return err
	}
	groups := newGrouping()
	err = past.Judge(ctx, where(calls, isStricter), past.OutcomeOf, func(call session.Replayed, o past.Outcome) {
		was, now := milder[0], o.Effect
		if strictIsBefore {
			was, now = now, was
		}
		milder = milder[1:]
		groups.addCall(call, o, now, was)
	})
	r.Changes = append(r.Changes, groups.ranked(strict.target)...)
	return err
}

// A side is a project, and the effect that it gives each past call. That is zero for no answer.
type side struct {
	target  *target
	effects []rulespool.Effect
}

func (h history) side(ctx context.Context, t *target) (side, error) {
	calls, err := h.calls(t)
	if err != nil {
		return side{}, err
	}
	s := side{target: t}
	effectOf := func(call session.Replayed) rulespool.Effect {
		d, _ := call.Evaluate() // an error comes with the zero Decision
		return d.Effect
	}
	err = past.Judge(ctx, calls, effectOf, func(_ session.Replayed, e rulespool.Effect) { s.effects = append(s.effects, e) })
	return s, err
}

// where returns the calls whose index, among them all, is wanted.
func where(calls iter.Seq[session.Replayed], wanted func(i int) bool) iter.Seq[session.Replayed] {
	return func(yield func(session.Replayed) bool) {
		i := 0
		for call := range calls {
			if wanted(i) && !yield(call) {
				return
			}
			i++
		}
	}
}
