package search

import (
	"context"
	"hash/maphash"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/toolcall"
)

// The budget of a run, and the price of the work that analysis does not count.
const (
	stepsPerRun      = 40_000_000
	StepsPerRule     = 4   // of reading one rule of an agent
	StepsPerKeptRule = 100 // of holding it, with its origin
	StepsPerCall     = 300 // of asking a session
)

// A searchCache holds what a target's searches have in common. Its zero value is empty.
type searchCache struct {
	byAgent  map[string]*view
	byHash   map[uint64][]*view
	families []*family
	examples map[examplesKey][]example
}

// A view is a list of rules: an agent's, or the part of one that bears on a family
// of calls. A target has one view for each content, so agents that differ only
// elsewhere share their answers.
type view struct {
	rules    []rulespool.Rule
	snapshot rulespool.Snapshot
	prover   *analysis.Prover
	parts    map[*family]*view
}

var viewSeed = maphash.MakeSeed()

// Prover returns the prover of an actor's rules and the project's policies. It
// speaks of text, not of calls. Agents with equal rules share it, so take a
// rule's origin from a.session.Rule.
func (t *Target) Prover(ctx context.Context, a Actor) (*analysis.Prover, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	v, err := t.view(a)
	if err != nil {
		return nil, err
	}
	return v.prover, nil
}

// view returns the whole list of an actor.
func (t *Target) view(a Actor) (*view, error) {
	if v := t.cache.byAgent[a.Session.Agent()]; v != nil {
		return v, nil
	}
	layer := a.Session.Snapshot().Agent
	v, err := t.intern(layer, layer.Rules())
	if err != nil {
		return nil, err
	}
	t.cache.byAgent[a.Session.Agent()] = v
	return v, nil
}

// part returns the rules of whole that can match a call of a family. If it lacks
// the family, that is one rule which denies everything.
func (t *Target) part(whole *view, f *family) (*view, error) {
	if v := whole.parts[f]; v != nil {
		return v, nil
	}
	if err := t.Budget.Spend(len(whole.rules)); err != nil {
		return nil, err
	}
	var rules []rulespool.Rule
	for _, r := range whole.rules {
		if f.isServer && t.Matches(r.Resource, "*") || !f.isServer && t.Matches(r.Action, f.action) {
			rules = append(rules, r)
		}
	}
	if whole.lacks(f) {
		rules = []rulespool.Rule{{Action: "*", Resource: "*", Effect: rulespool.Deny}}
	}
	v, err := t.intern(rulespool.NewLayer(rules...), rules)
	if err != nil {
		return nil, err
	}
	whole.parts[f] = v
	return v, nil
}

// lacks reports whether an agent with these rules has no tool for the calls of a family.
func (v *view) lacks(f *family) bool {
	return f.absent || f.inExecute && !toolcall.Withholder(v.snapshot, "execute").IsZero()
}

// intern returns the one view of a layer, whose rules are given.
func (t *Target) intern(layer rulespool.Layer, rules []rulespool.Rule) (*view, error) {
	if err := t.Budget.Spend(StepsPerRule * len(rules)); err != nil {
		return nil, err
	}
	if t.cache.byHash == nil {
		t.cache.byHash, t.cache.byAgent = map[uint64][]*view{}, map[string]*view{}
	}
	var sum uint64
	for _, r := range rules {
		sum = sum*31 + maphash.Comparable(viewSeed, r)
	}
	for _, v := range t.cache.byHash[sum] {
		if v.snapshot.Agent.Equal(layer) {
			return v, nil
		}
	}
	s := t.SnapshotOf()
	s.Agent = layer // which may have its index already
	prover, err := analysis.NewProver(s, t.Project.Policies(), t.Budget)
	if err != nil {
		return nil, err
	}
	v := &view{rules, s, prover, map[*family]*view{}}
	t.cache.byHash[sum] = append(t.cache.byHash[sum], v)
	return v, nil
}
