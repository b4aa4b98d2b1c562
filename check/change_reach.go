package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
)

// This file finds the subagents through which an agent can do more than it could.
// A subagent that was already within its reach is not one: if that has become
// looser, its own rules have, and the edit is reported as such.

// A gain is what some agents can newly do through one subagent.
type gain struct {
	example search.Difference
	proven  bool // the example is beyond all that the agent could reach before
	parents []string
}

func (c *comparison) compareReach(ctx context.Context) error {
	if c.before.shared == c.after.shared && c.before.fingerprintSubagents() == c.after.fingerprintSubagents() && !c.anyOwnRulesDiffer() {
		return nil
	}
	if err := c.spend(c.before.subagentSizes() + c.after.subagentSizes()); err != nil {
		return err
	}
	all := map[string]*gain{}
	known := map[[2]profile]map[string]gain{}
	for _, agent := range c.after.acting {
		b, ok := c.baselines[agent.ID]
		if !ok || c.looserAgents[agent.ID] || c.after.startsNone(agent.ID) {
			continue
		}
		key := [2]profile{c.before.profile(b.agent), c.after.profile(agent.ID)}
		if known[key] == nil {
			gains, err := c.gainsByReach(ctx, b.agent, agent.ID)
			if err != nil {
				return err
			}
			known[key] = gains
		}
		for subagent, g := range known[key] {
			if all[subagent] == nil {
				all[subagent] = &g
			} else if g.proven && !all[subagent].proven {
				all[subagent].example, all[subagent].proven = g.example, true
			}
			all[subagent].parents = append(all[subagent].parents, agent.ID)
		}
	}
	for _, subagent := range slices.Sorted(maps.Keys(all)) {
		c.reportGain(subagent, all[subagent])
	}
	return nil
}

// anyOwnRulesDiffer reports whether some agent's own rules are not those of its baseline.
func (c *comparison) anyOwnRulesDiffer() bool {
	for agent, b := range c.baselines {
		if c.before.fingerprintOwn(b.agent) != c.after.fingerprintOwn(agent) {
			return true
		}
	}
	return false
}

// reachOf returns an agent at the top level and all that it can start, and counts the work.
func (c *comparison) reachOf(v *version, agent string) ([]search.Actor, error) {
	a, err := v.Actor(agent)
	if err != nil {
		return nil, err
	}
	all := v.Reach(a)
	starters := 1
	if v.Project.SubagentDepth() > 1 {
		starters = len(all)
	}
	return all, c.spend(v.size(agent) + starters*len(v.acting)/4 + 2*len(all))
}

// gainsByReach returns, for each subagent, what the agent now gains by it over the agent was.
func (c *comparison) gainsByReach(ctx context.Context, was, now string) (map[string]gain, error) {
	could, err := c.reachOf(c.before, was)
	if err != nil {
		return nil, err
	}
	can, err := c.reachOf(c.after, now)
	if err != nil {
		return nil, err
	}
	reached := map[string]search.Actor{}
	for _, a := range could {
		reached[a.Session.Agent()] = a
	}
	gains := map[string]gain{}
	for _, a := range can[1:] {
		subagent := a.Session.Agent()
		b := c.baselines[subagent]
		old, wasReached := reached[b.agent]
		isOld := b.same && wasReached && old.Start <= a.Start
		if isOld || c.looserAgents[subagent] || c.startLoosened(could[0], can[0], a.Via[0]) {
			continue
		}
		g, found, err := c.gainBy(ctx, could, a)
		if err != nil {
			return nil, err
		}
		if found {
			gains[subagent] = g
		}
	}
	return gains, nil
}

// startLoosened reports whether a rule that has changed lets an agent start a subagent more freely.
// That is a finding of its own.
func (c *comparison) startLoosened(was, now search.Actor, subagent string) bool {
	call := search.PlainCall("subagent", subagent)
	before, errBefore := was.Session.Evaluate(call)
	after, errAfter := now.Session.Evaluate(call)
	return errBefore == nil && errAfter == nil && after.Effect < before.Effect
}

// gainBy looks for a call that the subagent a can make, and none of could could.
// There is none of an action if one of them alone could do all of it that a can.
func (c *comparison) gainBy(ctx context.Context, could []search.Actor, a search.Actor) (g gain, found bool, err error) {
	var open map[string]search.Difference // by action
	var candidates []search.Difference
	for _, old := range could {
		if old.Start > a.Start {
			continue
		}
		more, err := c.differences(ctx, old.Session.Agent(), a.Session.Agent())
		if err != nil {
			return gain{}, false, err
		}
		still := map[string]search.Difference{}
		for _, d := range more {
			_, wasOpen := open[d.Request.Action]
			isGain := max(d.After, a.Start) < d.Before && !givesNothing(d.Request.Action)
			if isGain && (open == nil || wasOpen) && c.covered[shiftOf(d)] == nil {
				still[d.Request.Action] = d
				candidates = append(candidates, d)
			}
		}
		open = still
		if len(open) == 0 {
			return gain{}, false, nil
		}
	}
	for _, d := range candidates {
		if _, ok := open[d.Request.Action]; !ok {
			continue
		}
		d.Witness.Agent, d.Witness.Via, d.After = a.Agent, a.Via, max(d.After, a.Start)
		if err := c.spend(len(could)); err != nil {
			return gain{}, false, err
		}
		couldToo := func(old search.Actor) bool { return old.Effect(d.Witness.Call) <= d.After }
		beyond := !d.Unproven && !slices.ContainsFunc(could, couldToo)
		if !found || beyond && !g.proven || beyond && weight(d) > weight(g.example) {
			g, found = gain{example: d, proven: beyond}, true
		}
	}
	return g, found, nil
}

// givesNothing reports whether an agent gains nothing when a subagent may use an action.
// What starting another subagent gives is counted for that one.
func givesNothing(action string) bool {
	return action == "subagent" || action == "question" || action == "todowrite"
}

// weight says how much a call matters to a reviewer, to choose an example.
func weight(d search.Difference) int {
	return actionWeights[d.Request.Action]
}

var actionWeights = map[string]int{"webfetch": 1, "read": 2, "edit": 3, "shell": 4}

func (c *comparison) reportGain(subagent string, g *gain) {
	d := g.example
	slices.Sort(g.parents)
	f := Finding{
		ID:   codeWiderReach.id(subagent, strings.Join(g.parents, "\x00"), c.after.fingerprintOwn(subagent)),
		Code: codeWiderReach, Severity: Error, Agents: g.parents, Witness: c.after.witness(d.Witness),
		Position: c.after.place(c.depthOrigin(), c.after.byID[subagent].Origin),
	}
	parent := text.Word(d.Witness.Agent)
	f.Message = fmt.Sprintf("%s can now start %s, through which %s gets %v", parent, text.Word(subagent), callText(d), d.After)
	if !g.proven {
		f.Severity, f.Witness = Warning, nil
		const form = "%s can now start %s, whose %s rules are looser than those of any one agent that it could use; compare them"
		f.Message = fmt.Sprintf(form, parent, text.Word(subagent), text.Word(d.Request.Action))
	}
	if d.Now.Origin.File != "" {
		f.Related = []Related{{c.after.position(d.Now.Origin), ruleText(d.Now) + " decides for " + text.Word(subagent)}}
	}
	c.report(f, "deny subagent "+text.Quote(subagent)+" to the stricter agents")
}
