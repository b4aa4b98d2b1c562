package search

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Query describes calls by one of their requests, and by the effect of the whole call.
type Query struct {
	Action      string   // a pattern
	Match, Miss []string // patterns for the resource: all of match, at most four, and none of miss
	Effects     rulespool.EffectSet
}

// A Sighting is a call that answers a query.
type Sighting struct {
	Witness Witness
	Request rulespool.Request // the one that the query describes, with one resource
	// Rule is the rule or policy that decides that request, and is zero if none does.
	// Another request, as for an outside folder, may make the call stricter.
	Rule opencode.Rule
	// Unproven means that the rules let such a request through as text, and that a
	// call which raises it was neither found nor ruled out. The witness has no call.
	Unproven bool
}

type examplesKey struct {
	sides    [2]sideKey
	question string
}

// Find returns calls that the actor can really make and that answer q: one for
// each action and deciding rule. If there are none, no call does. A tool that is
// switched off or removed has no calls. The effect of starting the actor is not counted.
func (t *Target) Find(ctx context.Context, a Actor, q Query) ([]Sighting, error) {
	families, err := t.families(a)
	if err != nil {
		return nil, err
	}
	var sightings []Sighting
	for _, f := range families {
		actions := f.actionsWithin(q.Action, t.Host.Platform)
		if len(actions) == 0 || f.absent {
			continue
		}
		s, err := t.side(a, f)
		if err != nil {
			return nil, err
		}
		if s.absent {
			continue
		}
		key := examplesKey{[2]sideKey{s.key()}, fmt.Sprintf("%q %q %q %d", actions, q.Match, q.Miss, q.Effects)}
		examples, err := t.examples(key, func() ([]example, error) { return s.find(ctx, actions, q) })
		if err != nil {
			return nil, err
		}
		for _, e := range examples {
			sightings = append(sightings, Sighting{s.witness(e, e.effects[0]), e.request, s.rule(e, false), e.unproven})
		}
	}
	return sightings, ctx.Err()
}

// examples returns the examples that are kept under key, after a search if there are none yet.
func (t *Target) examples(key examplesKey, search func() ([]example, error)) ([]example, error) {
	const stepsPerUse = 50
	examples, known := t.cache.examples[key]
	if !known {
		var err error
		examples, err = search()
		if err != nil {
			return nil, err
		}
		if t.cache.examples == nil {
			t.cache.examples = map[examplesKey][]example{}
		}
		t.cache.examples[key] = examples
	}
	return examples, t.Budget.Spend(stepsPerUse * len(examples))
}

func (s side) find(ctx context.Context, actions []string, q Query) ([]example, error) {
	within := analysis.Scope{Action: q.Action, Within: q.Match, Outside: q.Miss}
	h := hunt{sides: []side{s}, family: s.family, within: within}
	h.wanted = func(_ region, effects [2]rulespool.Effect) bool { return q.Effects.Has(effects[0]) }
	h.regions = func(ctx context.Context, in analysis.Scope, gated bool) ([]region, error) {
		effects := q.Effects
		if gated && effects.Has(rulespool.Ask) {
			effects |= rulespool.NewEffectSet(rulespool.Allow)
		}
		sightings, err := s.own.prover.FindAll(ctx, in, effects)
		regions := make([]region, len(sightings))
		for i, seen := range sightings {
			regions[i] = region{[2]ruling{{seen.Rule.Rule, seen.ByPolicy}}, seen.Witness}
		}
		return regions, err
	}
	examples, err := h.run(ctx, actions)
	if err != nil {
		return nil, err
	}

	seen := map[ruling]bool{}
	for _, l := range slices.Concat(s.family.listed, s.silentCommands(q.Match)) {
		if l.absent || !inScope(within, s.request(l), s.Host.Platform) {
			continue
		}
		effect, by, proven := s.judge(l)
		if q.Effects.Has(effect) && !seen[by] {
			seen[by] = true
			e := example{call: l.call, request: s.request(l), silent: l.silent, unproven: !proven}
			e.effects[0] = effect
			examples = append(examples, e)
		}
	}
	return examples, nil
}

// silentCommands returns the commands that patterns name and that raise no shell request, such as "cd x".
func (s side) silentCommands(patterns []string) []listedCall {
	var silent []listedCall
	for _, pattern := range patterns {
		program, _, _ := strings.Cut(strings.ToLower(strings.TrimRight(pattern, "*")), " ")
		if s.family.action != "shell" || !IsSilent(program) {
			continue
		}
		command := strings.NewReplacer(program+"*", program+" x", "*", "x", "?", "x").Replace(pattern)
		call := toolcall.Command(command)
		requests, err := s.actor.Session.Requests(call)
		if err == nil && !slices.ContainsFunc(requests, func(r toolcall.Request) bool { return r.Action == "shell" }) {
			silent = append(silent, listedCall{call: call, resource: command, silent: true})
		}
	}
	return silent
}

// MilderThan returns the effects that are less strict than Ask or Deny.
func MilderThan(e rulespool.Effect) rulespool.EffectSet {
	if e == rulespool.Deny {
		return rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask)
	}
	return rulespool.NewEffectSet(rulespool.Allow)
}
