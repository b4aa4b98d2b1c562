package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/witness"
)

// A DeadRule is an agent or session rule that is the configured winner for no
// request, because later rules match all that it does.
type DeadRule struct {
	rulespool.RuleRef
	// TakenBy holds exactly the rules that win some request which this one
	// matches, in order. Dead rules with the same patterns share the slice.
	TakenBy []rulespool.RuleRef `json:"takenBy"`
	// Witness is a request that this rule matches. Of them all, it is one that
	// the configured rules treat least strictly.
	Witness rulespool.Request `json:"witness"`
	// Winner is the configured rule that wins Witness.
	Winner rulespool.RuleRef `json:"winner"`
}

// Weakened reports whether some of the rule's requests get a less strict effect than its own.
func (d DeadRule) Weakened() bool { return d.Winner.Rule.Effect < d.Rule.Effect }

// String returns the rule and what becomes of its requests, on one line, as in
//
//	agent[0] shell "git push *" deny never wins: shell "git push x" goes to agent[1] shell "git *" allow
func (d DeadRule) String() string {
	s := fmt.Sprintf("%v never wins: %v goes to %v", d.RuleRef, d.Witness, d.Winner)
	if others := len(d.TakenBy) - 1; others > 0 {
		s += ", other requests to " + text.Count(others, "more rule")
	}
	return s
}

// DeadRules returns exactly the agent and session rules that are the configured
// winner for no request, also where it takes several later rules to cover one.
// Removing them all changes no decision. Saved approvals play no part.
//
// Weakened denies come first, then weakened asks, then the rules that lose
// requests only to stricter ones, and last the harmless repeats. Within each
// group the order is that of the rules.
//
// The errors are [ErrUnknownLayer], [ErrBudget], the context's and those of
// [rulespool.Snapshot.Validate].
func DeadRules(ctx context.Context, s rulespool.Snapshot) ([]DeadRule, error) {
	if err := checkProvable(s); err != nil {
		return nil, fail(err)
	}
	s.Saved = rulespool.EmptyLayer()
	space := newSpace(ctx, s, nil)
	m := newModel(space, 0, s, rulespool.EmptyLayer())
	space.Seal()
	space.DropDead(true)

	var groups [4][]DeadRule
	fates := map[*witness.Pattern]*fate{}
	for i, p := range m.configured.patterns {
		if i == 0 || int(p.Ranks[m.configured.id]) == i { // it stands for no rule, or it still wins
			continue
		}
		if fates[p] == nil {
			f, err := m.fateOf(p)
			if err != nil {
				return nil, fail(err)
			}
			fates[p] = f
		}
		d := fates[p].DeadRule
		d.RuleRef = m.configured.refs[i]
		group := d.group(fates[p].strictest)
		groups[group] = append(groups[group], d)
	}
	if err := stopped(space); err != nil {
		return nil, fail(err)
	}
	return slices.Concat(groups[:]...), nil
}

// group returns the place of d in the order that DeadRules documents.
func (d *DeadRule) group(strictest rulespool.Effect) int {
	switch {
	case d.Weakened() && d.Rule.Effect == rulespool.Deny:
		return 0
	case d.Weakened():
		return 1
	case strictest > d.Rule.Effect:
		return 2
	}
	return 3
}

// A fate is what becomes of the requests that a pattern matches.
type fate struct {
	DeadRule                   // all but the RuleRef
	strictest rulespool.Effect // among TakenBy
}

func (m *model) fateOf(dead *witness.Pattern) (*fate, error) {
	var f fate
	var takers []*witness.Pattern
	l, space := m.configured, m.space
	for _, p := range l.inOrder(space.Overlapping(l.rules(), dead)) {
		if space.Exists(l.winning(matching(dead), p)) {
			takers = append(takers, p)
			f.TakenBy = append(f.TakenBy, l.ref(p))
			f.strictest = max(f.strictest, l.ref(p).Rule.Effect)
		}
	}
	f.TakenBy = slices.Clip(f.TakenBy)

	// The witness is the most readable one among the takers with the mildest effect.
	slices.SortStableFunc(takers, func(a, b *witness.Pattern) int {
		return cmp.Compare(l.ref(a).Rule.Effect, l.ref(b).Rule.Effect)
	})
	flaws := 0
	for i, p := range takers {
		if i > 0 && (flaws == 0 || l.ref(p).Rule.Effect != f.Winner.Rule.Effect) {
			break
		}
		w, _ := space.Find(l.winning(matching(dead), p))
		if i == 0 || w.Flaws < flaws {
			f.Witness, f.Winner, flaws = request(w), l.ref(p), w.Flaws
		}
	}
	if err := stopped(space); err != nil {
		return nil, err
	}
	return &f, m.confirm(f.Witness, decider{ref: &f.Winner})
}
