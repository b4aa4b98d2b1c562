package change

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
)

// This file finds the subagents through which an agent can do more than it could.
// A subagent that was already within its reach is not one: if that has become
// looser, its own rules have, and the edit is reported as such.

// A gain is what some agents can newly do through one subagent.
type gain struct {
	example search.Difference
	proven  bool   // the example is beyond all that the agent could reach before
	by      string // that agent
	parents []string
}

// An excuse says which differences are no gain. It may be nil.
type excuse func(pair, search.Difference) bool

func (c *comparison) compareReach() {
	if c.sameReach() {
		return
	}
	all := map[string]*gain{}
	known := map[[2]string]map[string]gain{}
	for _, a := range c.after.Agents {
		b, ok := c.baselines[a]
		if !ok || c.looserAgents[a.ID] || startsNone(a) {
			continue
		}
		key := [2]string{kindOf(b.agent), kindOf(a)}
		if known[key] == nil {
			known[key] = c.gainsByReach(b.agent, a, nil)
		}
		for subagent, g := range known[key] {
			if all[subagent] == nil {
				all[subagent] = &g
			} else if g.proven && !all[subagent].proven {
				g.parents = all[subagent].parents
				all[subagent] = &g
			}
			all[subagent].parents = append(all[subagent].parents, a.ID)
		}
	}
	for _, subagent := range slices.Sorted(maps.Keys(all)) {
		c.reportGain(c.after.Agent(subagent), all[subagent])
	}
}

// sameReach reports whether nothing has changed that bears on who can start whom.
func (c *comparison) sameReach() bool {
	for a, b := range c.baselines {
		if ownText(b.agent) != ownText(a) {
			return false
		}
	}
	return c.sameShared && c.before.Config.SubagentDepth() == c.after.Config.SubagentDepth() &&
		slices.Equal(list.SortedOnce(c.before.SubagentIDs()), list.SortedOnce(c.after.SubagentIDs()))
}

// gainsByReach returns, for each subagent, what the agent now gains by it over the agent was.
func (c *comparison) gainsByReach(was, now *project.Agent, excused excuse) map[string]gain {
	could := was.Reach()
	starts := map[string]rulespool.Effect{}
	for _, a := range could {
		starts[a.ID] = a.Start
	}
	gains := map[string]gain{}
	for _, a := range now.Reach()[1:] {
		if b := c.baselines[c.after.Agent(a.ID)]; b.same && starts[b.agent.ID] != 0 && starts[b.agent.ID] <= a.Start {
			continue // it was as easy to start
		}
		if c.looserAgents[a.ID] || startLoosened(was, now, a.Via[0]) {
			continue // that is a finding of its own
		}
		if g, found := c.gainBy(could, a, excused); found {
			gains[a.ID] = g
		}
	}
	return gains
}

// startLoosened reports whether a rule that has changed lets an agent start a subagent more freely.
func startLoosened(was, now *project.Agent, subagent string) bool {
	call := search.PlainCall("subagent", subagent)
	before, errBefore := was.Evaluate(call)
	after, errAfter := now.Evaluate(call)
	return errBefore == nil && errAfter == nil && after < before
}

// gainBy looks for a call that the subagent a can make, and none of could could.
// There is none of an action if one of them alone could do all of it that a can.
func (c *comparison) gainBy(could []*project.Agent, a *project.Agent, excused excuse) (g gain, found bool) {
	var open map[string]bool // the actions of which none so far could do all
	var candidates []search.Difference
	for _, old := range could {
		if old.Start > a.Start {
			continue
		}
		still := map[string]bool{}
		for _, d := range c.differences(old, a) {
			isGain := max(d.After, a.Start) < d.Before && d.Was.Effect != 0 && !givesNothing(d.Request.Action)
			switch p := c.pair(c.before.Agent(old.ID), c.after.Agent(a.ID)); {
			case !isGain, open != nil && !open[d.Request.Action]:
			case c.covered[shiftOf(d)] != nil: // its edit is the finding
				c.judge(d, p)
			case excused == nil || !excused(p, d):
				still[d.Request.Action] = true
				candidates = append(candidates, d)
			}
		}
		if open = still; len(open) == 0 {
			return gain{}, false
		}
	}
	for _, d := range candidates {
		if !open[d.Request.Action] {
			continue
		}
		d.After = max(d.After, a.Start)
		couldToo := func(old *project.Agent) bool { return old.Effect(d.Witness.Call()) <= d.After }
		beyond := d.Witness != nil && !slices.ContainsFunc(could, couldToo)
		if !found || beyond && (!g.proven || weight(d) > weight(g.example)) {
			g, found = gain{example: d, proven: beyond, by: a.Top}, true
		}
	}
	return g, found
}

// givesNothing reports whether an agent gains nothing when a subagent may use an action.
// What starting another subagent gives is counted for that one.
func givesNothing(action string) bool {
	return action == "subagent" || action == "question" || action == "todowrite"
}

// weight says how much a call matters to a reviewer, to choose an example.
func weight(d search.Difference) int { return actionWeights[d.Request.Action] }

var actionWeights = map[string]int{"webfetch": 1, "read": 2, "edit": 3, "shell": 4}

func (c *comparison) reportGain(subagent *project.Agent, g *gain) {
	d, parent, child := g.example, text.Word(g.by), text.Word(subagent.ID)
	slices.Sort(g.parents)
	f := report.Finding{
		ID:   project.ID(report.WiderReach, subagent.ID, strings.Join(g.parents, "\x00"), ownText(subagent)),
		Code: report.WiderReach, Severity: report.Error, Agents: g.parents, Witness: d.Witness,
		Position: c.after.Place(c.depthOrigin(), subagent.Origin),
		Message:  fmt.Sprintf("%s can now start %s, through which %s gets %v", parent, child, d.Call(), d.After),
	}
	if !g.proven {
		const form = "%s can now start %s, whose %s rules are looser than those of any one agent that it could use; compare them"
		f.Severity, f.Witness, f.Message = report.Warning, nil, fmt.Sprintf(form, parent, child, text.Word(d.Request.Action))
	}
	if d.Now.Origin.File != "" {
		f.Related = []report.Related{{Position: c.after.Position(d.Now.Origin), Message: ruleText(d.Now) + " decides for " + child}}
	}
	c.report(f, "deny subagent "+text.Quote(subagent.ID)+" to the stricter agents")
}
