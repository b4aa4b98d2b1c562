package analysis

import (
	"cmp"
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/witness"
)

// A list is the rules of one stage, of which the last that matches wins.
// Index 0 stands for no rule: it matches everything, and all others override it.
type list struct {
	id       int // in the space
	refs     []rulespool.RuleRef
	patterns []*witness.Pattern
}

func newList(space *witness.Space, id int, s rulespool.Snapshot, layers ...rulespool.LayerName) *list {
	l := &list{id: id, refs: []rulespool.RuleRef{{}}, patterns: []*witness.Pattern{space.Add(id, 0, "*", "*")}}
	for _, name := range layers {
		l.refs = append(l.refs, s.Refs(name)...)
	}
	for i, ref := range l.refs[1:] {
		l.patterns = append(l.patterns, space.Add(id, i+1, ref.Rule.Action, ref.Rule.Resource))
	}
	return l
}

// holds reports whether a rule of l that may win has the pattern p.
func (l *list) holds(p *witness.Pattern) bool { return p.Ranks[l.id] != witness.Absent }

// ref returns the last rule of l with the pattern p.
func (l *list) ref(p *witness.Pattern) rulespool.RuleRef { return l.refs[p.Ranks[l.id]] }

// winning returns q, narrowed to the requests for which the rule with p wins in l.
func (l *list) winning(q witness.Query, p *witness.Pattern) witness.Query {
	q.Limit[l.id] = p.Ranks[l.id]
	return and(q, p)
}

// rules returns the limit that exactly the rules of l exceed.
func (l *list) rules() witness.Ranks { return witness.Unlimited().With(l.id, 0) }

// all is like rules, but "no rule" exceeds it too.
func (l *list) all() witness.Ranks { return witness.Unlimited().With(l.id, witness.Absent) }

// from is like all, but leaves out the rules that p's overrides.
func (l *list) from(p *witness.Pattern) witness.Ranks {
	return witness.Unlimited().With(l.id, max(p.Ranks[l.id]-1, witness.Absent))
}

// inOrder sorts patterns by their place in l.
func (l *list) inOrder(patterns []*witness.Pattern) []*witness.Pattern {
	slices.SortFunc(patterns, func(a, b *witness.Pattern) int { return cmp.Compare(a.Ranks[l.id], b.Ranks[l.id]) })
	return patterns
}

// and returns q, narrowed to the requests that match p.
func and(q witness.Query, p *witness.Pattern) witness.Query {
	q.Match = append(slices.Clip(q.Match), p)
	return q
}

// matching returns the query for all requests that match the patterns.
func matching(patterns ...*witness.Pattern) witness.Query {
	return witness.Query{Match: patterns, Limit: witness.Unlimited()}
}

// A model is a snapshot as the search sees it.
type model struct {
	snapshot          rulespool.Snapshot
	space             *witness.Space
	configured, saved *list
	policies          *policyList
	tried             int // the most rules that confirm can have tried so far
}

// newModel adds s to space, as the first or the second of its snapshots.
func newModel(space *witness.Space, side int, s rulespool.Snapshot, policies rulespool.Layer) *model {
	const listsPerModel = 3
	first := side * listsPerModel
	return &model{
		snapshot:   s,
		space:      space,
		configured: newList(space, first, s, rulespool.Agent, rulespool.Session),
		saved:      newList(space, first+1, s, rulespool.Saved),
		policies:   newPolicyList(space, first+2, s.Platform, policies),
	}
}

func newSpace(ctx context.Context, s rulespool.Snapshot, b *Budget) *witness.Space {
	var shared *int
	if b != nil {
		shared = &b.left
	}
	return witness.NewSpace(ctx, s.Platform == rulespool.Windows, shared)
}

// yieldsToSaved reports whether a saved approval that matches takes over from a
// configured winner with each effect. Evaluate has the say, so it is asked.
var yieldsToSaved = func() (yields [rulespool.Deny + 1]bool) {
	for e := rulespool.Allow; e <= rulespool.Deny; e++ {
		winners, _ := rulespool.Winners(rulespool.Snapshot{
			Agent: rulespool.NewLayer(rulespool.Rule{Effect: e}),
			Saved: rulespool.NewLayer(rulespool.Rule{Effect: rulespool.Allow}),
		}, rulespool.Request{Resources: []string{""}})
		yields[e] = winners[0].Layer == rulespool.Saved
	}
	return yields
}()

// standing returns q, narrowed to the requests on which no saved approval takes
// over from a configured winner with the given effect.
func (m *model) standing(q witness.Query, effect rulespool.Effect) witness.Query {
	if yieldsToSaved[effect] {
		q.Limit[m.saved.id] = 0
	}
	return q
}

// A decider is a rule or a policy, as the reason for an effect.
type decider struct {
	ref      *rulespool.RuleRef
	byPolicy bool
}

// decider returns the rule of l with the pattern p.
func (l *list) decider(p *witness.Pattern) decider { return decider{ref: &l.refs[p.Ranks[l.id]]} }

func (d decider) String() string {
	if d.byPolicy {
		return "the policy " + d.ref.Rule.String()
	}
	return d.ref.String()
}

// compareDeciders orders rules as they apply, with no rule first and policies last.
func compareDeciders(a, b decider) int {
	switch {
	case a.byPolicy == b.byPolicy:
		return cmp.Or(cmp.Compare(a.ref.Layer, b.ref.Layer), cmp.Compare(a.ref.Index, b.ref.Index))
	case a.byPolicy:
		return 1
	}
	return -1
}
