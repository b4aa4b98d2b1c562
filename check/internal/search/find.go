package search

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Query describes calls by one of their requests, and by the effect of the whole call.
type Query struct {
	Action      string   // a pattern
	Match, Miss []string // patterns for the resource: all of match, at most four, and none of miss
	Effects     rulespool.EffectSet
}

// A Result is a call that answers a query.
type Result struct {
	// Witness is nil if the rules let such a request through as text, and a
	// call which raises it was neither found nor ruled out.
	Witness *report.Witness
	Request rulespool.Request // the one that the query describes, with one resource
	// Rule is the rule or policy that decides that request, and is zero if none does.
	// Another request, as for an outside folder, may make the call stricter.
	Rule opencode.Rule
}

// Find returns calls that an agent can really make and that answer q: one for
// each action and deciding rule. If there are none, no call does. A tool that is
// switched off or removed has no calls. The effect of starting the agent is not counted.
func Find(a *project.Agent, q Query) []Result {
	type key struct {
		family   *family
		side     sideKey
		question string
	}
	var results []Result
	for _, f := range families(a) {
		actions := f.actionsWithin(q.Action, a.Project.Host.Platform)
		if len(actions) == 0 || f.absent {
			continue
		}
		s := newSide(a, f)
		if s.absent {
			continue
		}
		k := key{f, s.sideKey, fmt.Sprintf("%q %q %q %d", actions, q.Match, q.Miss, q.Effects)}
		for _, e := range project.Memo(a.Project, k, func() []example { return s.find(actions, q) }) {
			results = append(results, Result{s.witness(e, e.effects[0]), e.request, s.rule(e, false)})
		}
	}
	return results
}

func (s side) find(actions []string, query Query) []example {
	within := analysis.Scope{Action: query.Action, Within: query.Match, Outside: query.Miss}
	q := question{sides: []side{s}, family: s.family, within: within}
	q.wanted = func(_ region, effects [2]rulespool.Effect) bool { return query.Effects.Has(effects[0]) }
	q.regions = func(in analysis.Scope, gated bool, _ []region) []region {
		effects := query.Effects
		if gated && effects.Has(rulespool.Ask) {
			effects |= rulespool.NewEffectSet(rulespool.Allow)
		}
		var regions []region
		for _, seen := range s.own.FindAll(in, effects) {
			regions = append(regions, region{deciders: [2]decider{{seen.Rule.Rule, seen.ByPolicy}}, witness: seen.Witness})
		}
		return regions
	}
	examples := q.answer(actions)
	seen := map[decider]bool{}
	for _, l := range slices.Concat(s.family.listed, s.silentCommands(query.Match)) {
		if l.absent || !s.inScope(within, s.request(l)) {
			continue
		}
		effect, by, proven := s.judge(l)
		if query.Effects.Has(effect) && !seen[by] {
			seen[by] = true
			e := example{call: l.call, request: s.request(l), silent: l.silent, unproven: !proven}
			e.effects[0] = effect
			examples = append(examples, e)
		}
	}
	return examples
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
		requests, err := s.agent.Requests(call)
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
