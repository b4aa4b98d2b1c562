package check

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// This file counts and groups past calls.

// An obstacle is one part of a call that is not allowed.
type obstacle struct {
	action string
	naming
	by        opencode.Rule // zero if no rule matches
	bySession bool
}

// obstaclesOf returns the parts of a call that give it its effect, each once.
func obstaclesOf(s session.Session, v toolcall.Verdict) []obstacle {
	var found []obstacle
	seen := map[string][]int{} // the positions in found, by pattern
	add := func(o obstacle) {
		if !slices.ContainsFunc(seen[o.pattern], func(i int) bool { return found[i] == o }) {
			seen[o.pattern], found = append(seen[o.pattern], len(found)), append(found, o)
		}
	}
	if v.Outcome == toolcall.Withheld {
		by := v.WithheldBy
		return []obstacle{{v.Tool, naming{pattern: "*"}, s.Rule(by), by.Layer == rulespool.Session}}
	}
	for _, step := range v.Steps {
		policies := map[string]rulespool.RuleRef{}
		for _, d := range step.Denials {
			policies[d.Resource] = d.Policy
		}
		for i, r := range step.Trace.Resources {
			policy, byPolicy := policies[r.Resource]
			switch {
			case byPolicy:
				add(obstacle{step.Request.Action, nameOf(step.Request, i), s.Project().Policy(policy), false})
			case r.Effect == v.Decision.Effect && r.Effect != rulespool.Allow:
				add(obstacle{step.Request.Action, nameOf(step.Request, i), s.Rule(r.Winner), r.Winner.Layer == rulespool.Session})
			}
		}
	}
	return found
}

// A census is what a replay on today's rules leaves for the later steps.
type census struct {
	effects []rulespool.Effect    // of each call; zero for no answer
	asks    [][]rulespool.Request // of each call that prompts, the requests that do
	demand  *demand
}

// An outcome is what a replay keeps of one call's verdict.
type outcome struct {
	effect    rulespool.Effect
	err       error
	used      []opencode.Origin
	obstacles []obstacle
	asks      []rulespool.Request // if it prompts, the requests that do
}

func outcomeOf(call session.Replayed) outcome {
	v, err := call.Trace()
	if err != nil {
		return outcome{err: err}
	}
	o := outcome{effect: v.Decision.Effect, used: usedBy(call.Session, v)}
	if o.effect != rulespool.Allow {
		o.obstacles = obstaclesOf(call.Session, v)
	}
	for _, step := range v.Steps {
		if o.effect == rulespool.Ask && step.Trace.Decision.Effect == rulespool.Ask {
			// A copy, as the resources share their array with the patterns to save.
			o.asks = append(o.asks, rulespool.Request{Action: step.Request.Action, Resources: slices.Clone(step.Request.Resources)})
		}
	}
	return o
}

// count replays the calls on today's rules, and fills in the counts, the groups and the unused allows.
func (h history) count(ctx context.Context, t *target, r *Replay) (census, error) {
	c := census{demand: newDemand()}
	groups := newGrouping()
	used := map[opencode.Origin]bool{}
	err := judgeEach(ctx, h, t, outcomeOf, func(call session.Replayed, o outcome) {
		c.effects, c.asks = append(c.effects, o.effect), append(c.asks, o.asks)
		for _, origin := range o.used {
			used[origin] = true
		}
		for _, obstacle := range o.obstacles {
			groups.add(obstacle.key(o.effect, 0), call)
		}
		switch o.effect {
		case rulespool.Allow:
			r.Allowed++
		case rulespool.Deny:
			r.Denied++
		case rulespool.Ask:
			r.Prompts++
			c.demand.add(o.obstacles)
		default:
			r.Unanswered++
			groups.add(groupKey{action: masked(call.Call.Tool), name: reasonOf(o.err)}, call)
		}
	})
	r.Calls, r.Groups = len(c.effects), groups.ranked(t)
	for _, rule := range t.Project.Written() {
		if rule.Effect == rulespool.Allow && !used[rule.Origin] && r.Calls > 0 {
			r.Unused = append(r.Unused, t.placed(rule, false))
		}
	}
	return c, err
}

// usedBy returns the origins of the rules that decide a call's requests, approvals aside.
func usedBy(s session.Session, v toolcall.Verdict) []opencode.Origin {
	var used []opencode.Origin
	if v.Outcome == toolcall.NoRequest || v.Tool == "execute" {
		used = append(used, s.Rule(s.Snapshot().LastFor(v.Tool)).Origin) // it keeps the tool on offer
	}
	for _, step := range v.Steps {
		for _, r := range step.Trace.Resources {
			winner := r.Winner
			for i := len(r.Overridden) - 1; i >= 0 && winner.Layer == rulespool.Saved; i-- {
				winner = r.Overridden[i]
			}
			if origin := s.Rule(winner).Origin; len(used) == 0 || used[len(used)-1] != origin {
				used = append(used, origin)
			}
		}
	}
	return used
}

// reasonOf says why a call has no answer, and quotes nothing of a command.
func reasonOf(err error) string {
	e, ofCall := errors.AsType[*toolcall.Error](err)
	switch {
	case !ofCall:
		reason, _, _ := strings.Cut(err.Error(), "\n")
		return strings.TrimPrefix(strings.TrimPrefix(reason, "session: "), "opencode: ")
	case errors.Is(err, toolcall.ErrSyntax):
		return "the command does not parse"
	case e.Line > 0 && errors.Is(err, toolcall.ErrRefused):
		return "OpenCode's scanner refuses the command"
	case e.Line > 0:
		return "the command's requests cannot be told; give it to rulespool explain"
	}
	return masked(e.Err.Error())
}

// compare groups the calls that a base or a fix decides otherwise.
func (h history) compare(ctx context.Context, t *target, today census, o HistoryOptions, r *Replay) error {
	before, after := t, t
	var sides []string
	if o.Base != nil {
		var err error
		if before, err = load(*o.Base); err != nil {
			return inBase(err)
		}
		sides = append(sides, "since the base")
	}
	if o.Fix != nil && o.Fix.after != nil {
		after, sides = o.Fix.after.scenes[0].target, append(sides, "with the fixes")
	}
	r.compared = strings.Join(sides, " and ")
	if before == after {
		return nil
	}
	was, now := today.effects, today.effects
	var err error
	if before != t {
		was, err = h.effects(ctx, before)
	}
	if after != t && err == nil {
		now, err = h.effects(ctx, after)
	}
	if err != nil {
		return err
	}

	// The stricter side says which part of a call matters. One with no answer counts as the strictest.
	for _, side := range []*target{after, before} {
		groups := newGrouping()
		err := h.each(ctx, side, func(i int, call session.Replayed) {
			tightens := now[i] == 0 || was[i] != 0 && now[i] > was[i]
			if was[i] == now[i] || tightens != (side == after) {
				return
			}
			r.Changed++
			v, err := call.Trace()
			if err != nil {
				groups.add(groupKey{action: masked(call.Call.Tool), name: reasonOf(err), effect: now[i], before: was[i]}, call)
			}
			for _, o := range obstaclesOf(call.Session, v) {
				groups.add(o.key(now[i], was[i]), call)
			}
		})
		if err != nil {
			return err
		}
		r.Changes = append(r.Changes, groups.ranked(side)...)
	}
	return nil
}

// effects returns the effect of each call in a project, or zero for no answer.
func (h history) effects(ctx context.Context, t *target) ([]rulespool.Effect, error) {
	var effects []rulespool.Effect
	effectOf := func(call session.Replayed) rulespool.Effect {
		d, _ := call.Evaluate() // an error comes with the zero Decision
		return d.Effect
	}
	err := judgeEach(ctx, h, t, effectOf, func(_ session.Replayed, effect rulespool.Effect) { effects = append(effects, effect) })
	return effects, err
}

type groupKey struct {
	action, name   string
	effect, before rulespool.Effect
	by             opencode.Rule
	bySession      bool
}

func (o obstacle) key(effect, before rulespool.Effect) groupKey {
	return groupKey{o.action, o.pattern, effect, before, o.by, o.bySession}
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
	placed := map[opencode.Rule]PlacedRule{}
	for i, key := range g.tallies {
		if _, known := placed[key.by]; !known {
			placed[key.by] = t.placed(key.by, key.bySession)
		}
		groups[i] = Group{key.action, key.name, key.effect, key.before, placed[key.by], key.count, key.calls}
	}
	order := []rulespool.Effect{rulespool.Ask, rulespool.Deny, rulespool.Allow, 0}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Effect), slices.Index(order, b.Effect)), cmp.Compare(b.Count, a.Count))
	})
	return groups
}

func (t *target) placed(r opencode.Rule, bySession bool) PlacedRule {
	switch {
	case r.Effect == 0:
		return PlacedRule{}
	case bySession:
		return PlacedRule{Rule: r.Rule, Source: "session"}
	case r.Origin.BuiltIn:
		return PlacedRule{Rule: r.Rule, Source: "built-in"}
	}
	return PlacedRule{r.Rule, Position{File: t.FileName(r.Origin.File), Line: r.Origin.Line, Column: r.Origin.Column}, "file"}
}
