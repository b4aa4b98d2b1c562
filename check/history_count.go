package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/past"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// This file counts and groups past calls.

// A census is what a replay on today's rules leaves for the later steps.
type census struct {
	effects []rulespool.Effect    // of each call; zero for no answer
	asks    [][]rulespool.Request // of each call that prompts, the requests that do
	demand  *past.Demand
}

// count replays the calls on today's rules, and fills in the counts, the groups and the unused allows.
func (h history) count(ctx context.Context, t *target, r *Replay) (census, error) {
	calls, err := h.calls(t)
	if err != nil {
		return census{}, err
	}
	c := census{demand: past.NewDemand()}
	groups := newGrouping()
	used := map[opencode.Origin]bool{}
	err = past.Judge(ctx, calls, past.OutcomeOf, func(call session.Replayed, o past.Outcome) {
		c.effects, c.asks = append(c.effects, o.Effect), append(c.asks, o.Asks)
		for _, origin := range o.Used {
			used[origin] = true
		}
		groups.addCall(call, o, o.Effect, 0)
		switch o.Effect {
		case rulespool.Allow:
			r.Allowed++
		case rulespool.Deny:
			r.Denied++
		case rulespool.Ask:
			r.Prompts++
			c.demand.Add(o.Obstacles)
		default:
			r.Unanswered++
		}
	})
	r.Calls, r.Groups = len(c.effects), groups.ranked(t)
	for _, rule := range t.Project.Written() {
		if rule.Effect == rulespool.Allow && !used[rule.Origin] && r.Calls > 0 {
			r.Unused = append(r.Unused, t.cite(rule, FromAgent))
		}
	}
	return c, err
}

type groupKey struct {
	action, name   string
	effect, before rulespool.Effect
	by             opencode.Rule
	source         Source
}

// A grouping collects calls by key, in the order that the keys come.
type grouping struct {
	index   map[groupKey]int
	tallies []groupTally
}

type groupTally struct {
	groupKey
	count int
	calls []CallID
	last  *session.PastCall
}

// maxCallIDs bounds the IDs that a group lists, unless its calls have no answer.
const maxCallIDs = 1000

func newGrouping() *grouping { return &grouping{index: map[groupKey]int{}} }

// addCall adds a call to the group of each of its obstacles, or to that of the reason why it has no answer.
func (g *grouping) addCall(call session.Replayed, o past.Outcome, effect, before rulespool.Effect) {
	if o.Effect == 0 {
		g.add(groupKey{action: past.Masked(call.Call.Tool), name: o.Reason, effect: effect, before: before}, call)
	}
	for _, obstacle := range o.Obstacles {
		g.add(groupKey{obstacle.Action, obstacle.Pattern, effect, before, obstacle.By, sourceOf(obstacle)}, call)
	}
}

func sourceOf(o past.Obstacle) Source {
	if o.ByPolicy {
		return FromPolicy
	}
	return layerSources[o.Layer]
}

func (g *grouping) add(key groupKey, call session.Replayed) {
	i, seen := g.index[key]
	if !seen {
		i = len(g.tallies)
		g.index[key], g.tallies = i, append(g.tallies, groupTally{groupKey: key})
	}
	t := &g.tallies[i]
	if t.last == call.Call {
		return
	}
	t.count, t.last = t.count+1, call.Call
	if len(t.calls) < maxCallIDs || key.effect == 0 {
		t.calls = append(t.calls, CallID{call.Export.ID, call.Call.ID})
	}
}

// ranked returns the groups that ask, then those that are denied, then the rest, the largest of each first.
func (g *grouping) ranked(t *target) []Group {
	groups := make([]Group, len(g.tallies))
	cited := map[opencode.Rule]Cited{}
	for i, key := range g.tallies {
		if _, known := cited[key.by]; !known {
			cited[key.by] = t.cite(key.by, key.source)
		}
		groups[i] = Group{key.action, key.name, key.effect, key.before, cited[key.by], key.count, key.calls}
	}
	order := []rulespool.Effect{rulespool.Ask, rulespool.Deny, rulespool.Allow, 0}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Effect), slices.Index(order, b.Effect)), cmp.Compare(b.Count, a.Count))
	})
	return groups
}
