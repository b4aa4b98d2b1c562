package analysis

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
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
func Find(
	ctx context.Context, s rulespool.Snapshot, action, resource string, effect rulespool.Effect,
) (witness rulespool.Request, found bool, err error) {
	p, err := NewProver(s, rulespool.EmptyLayer(), nil)
	if err != nil {
		return rulespool.Request{}, false, err
	}
	if _, err := effect.MarshalText(); err != nil {
		return rulespool.Request{}, false, fail(err)
	}
	seen, err := p.find(ctx, Scope{Action: action, Within: []string{resource}}, rulespool.NewEffectSet(effect), false)
	if len(seen) == 0 {
		return rulespool.Request{}, false, err
	}
	return seen[0].Witness, true, nil
}

// A Sighting is a request that gets an effect, and the rule that decides it.
type Sighting struct {
	Effect  rulespool.Effect  `json:"effect"`
	Witness rulespool.Request `json:"witness"`
	// Rule is the deciding rule, as [rulespool.Winners] gives it. It is zero where no rule matches.
	Rule rulespool.RuleRef `json:"rule,omitzero"`
	// ByPolicy reports that a policy denies the request, whatever the rules say.
	// Rule is then that policy, and its Index is its place among the policies.
	ByPolicy bool `json:"byPolicy,omitempty"`
}

// String returns the sighting on one line, as in
//
//	shell "git push x": allow by agent[1] shell "git *" allow
func (s Sighting) String() string {
	return fmt.Sprintf("%v: %v by %v", s.Witness, s.Effect, decider{&s.Rule, s.ByPolicy})
}

// Find looks in a scope for a request that gets one of the effects. If found is
// false and err is nil, no such request exists.
//
// It is an error to give no effects, or a scope with no Action. The other errors are
// [ErrBudget], the context's, and [rulespool.ErrLimit] for a scope within too many
// patterns. The Prover can be used again after any of them.
func (p *Prover) Find(ctx context.Context, in Scope, effects rulespool.EffectSet) (s Sighting, found bool, err error) {
	if err := validateQuestion(in, effects); err != nil {
		return Sighting{}, false, fail(err)
	}
	sightings, err := p.find(ctx, in, effects, false)
	if len(sightings) == 0 {
		return Sighting{}, false, err
	}
	return sightings[0], true, nil
}

// FindAll is like [Prover.Find], but returns a Sighting for each rule that gives
// one of the effects to some request in the scope. They are in the order of the
// rules, with "no rule" first and policies last.
func (p *Prover) FindAll(ctx context.Context, in Scope, effects rulespool.EffectSet) ([]Sighting, error) {
	if err := validateQuestion(in, effects); err != nil {
		return nil, fail(err)
	}
	return p.find(ctx, in, effects, true)
}

// validateQuestion refuses a question whose empty answer would pass for a proof.
func validateQuestion(in Scope, effects rulespool.EffectSet) error {
	if effects&rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask, rulespool.Deny) == 0 {
		return errors.New("there are no effects to look for: name them with rulespool.NewEffectSet")
	}
	return in.validate()
}

func (p *Prover) find(ctx context.Context, in Scope, effects rulespool.EffectSet, all bool) ([]Sighting, error) {
	m, err := p.prepare(ctx)
	if err != nil {
		return nil, fail(err)
	}
	defer m.space.Release()
	found := m.search(in.enter(m.space, m.policies.denies), effects, all)

	var sightings []Sighting
	for _, by := range slices.SortedFunc(maps.Keys(found), compareDeciders) {
		s := Sighting{by.ref.Result(), request(found[by]), *by.ref, by.byPolicy}
		if err := m.confirm(s.Witness, by); err != nil {
			return nil, fail(err)
		}
		sightings = append(sightings, s)
	}
	if err := stopped(m.space); err != nil {
		return nil, fail(err)
	}
	return sightings, nil
}

// search returns a witness for each decider that gives one of the effects to a
// request of scope. Unless all is set, it keeps only the first witness that reads
// well, or else the best.
func (m *model) search(scope witness.Query, effects rulespool.EffectSet, all bool) map[decider]witness.Witness {
	found := map[decider]witness.Witness{}
	var best decider
	for q, by := range m.ways(scope, effects) {
		if all {
			best = by
		}
		old, known := found[best]
		if known && old.Flaws == 0 {
			continue
		}
		w, ok := m.space.Find(q)
		if !ok || known && w.Flaws >= old.Flaws {
			continue
		}
		delete(found, best)
		best, found[by] = by, w
		if !all && w.Flaws == 0 {
			break
		}
	}
	return found
}

// ways yields queries that together describe the requests of scope that get one
// of the effects, each with what decides them.
func (m *model) ways(scope witness.Query, effects rulespool.EffectSet) iter.Seq2[witness.Query, decider] {
	return func(yield func(witness.Query, decider) bool) {
		for q, by := range m.waysByRule(scope, effects) {
			for q := range m.policies.passing(q) {
				if !yield(q, by) {
					return
				}
			}
		}
		if effects.Has(rulespool.Deny) {
			m.policies.denying(scope)(yield)
		}
	}
}

// waysByRule is ways without the policies.
func (m *model) waysByRule(scope witness.Query, effects rulespool.EffectSet) iter.Seq2[witness.Query, decider] {
	approvals := effects.Has(rulespool.Allow) && len(m.saved.refs) > 1
	return func(yield func(witness.Query, decider) bool) {
		candidates := slices.DeleteFunc(m.space.Overlapping(m.configured.all(), scope.Match...), func(p *witness.Pattern) bool {
			return !approvals && !effects.Has(m.configured.decider(p).ref.Result())
		})
		for _, p := range m.configured.inOrder(candidates) {
			q, by := m.configured.winning(scope, p), m.configured.decider(p)
			own := by.ref.Result()
			if effects.Has(own) && !yield(m.standing(q, own), by) {
				return
			}
			if !approvals || !yieldsToSaved[own] {
				continue
			}
			for _, approval := range m.space.Overlapping(m.saved.rules(), q.Match...) {
				if !yield(m.saved.winning(q, approval), m.saved.decider(approval)) {
					return
				}
			}
		}
	}
}
