package change

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/trait"
	"github.com/rulespool/rulespool/opencode"
)

// compareNewAgents measures each new agent by the default one, unless it is an old one under a new name.
func (c *comparison) compareNewAgents() {
	gone := list.Filter(c.before.Agents, func(a *project.Agent) bool { return acting(c.after, a.ID) == nil })
	goneByRules := map[string][]*project.Agent{}
	for _, old := range gone {
		goneByRules[ownText(old)] = append(goneByRules[ownText(old)], old)
	}
	var fresh []*project.Agent
	for _, a := range c.after.Agents {
		if _, existed := c.baselines[a]; existed {
			continue
		}
		same := goneByRules[ownText(a)]
		if len(same) == 0 {
			fresh = append(fresh, a)
			continue
		}
		goneByRules[ownText(a)] = same[1:]
		gone = slices.DeleteFunc(gone, func(old *project.Agent) bool { return old == same[0] })
		c.compareAgent(same[0], a)
	}

	goneByTrait := map[string][]*project.Agent{}
	for _, old := range gone {
		for _, t := range trait.Of(c.before.Config, old.ID) {
			goneByTrait[t] = append(goneByTrait[t], old)
		}
	}
	for _, a := range fresh {
		var selves []*project.Agent
		for _, t := range trait.Of(c.after.Config, a.ID) {
			selves = append(selves, goneByTrait[t]...)
		}
		c.compareNewAgent(a, selves, gone)
		if b := c.baselines[a]; b.same {
			gone = slices.DeleteFunc(gone, func(old *project.Agent) bool { return old == b.agent })
		}
	}
}

// compareNewAgent reports an agent that can do more than the default one, and than each that is gone.
// If some of those had its description or its prompt, they are its old selves, and it is measured by them alone.
func (c *comparison) compareNewAgent(a *project.Agent, selves, gone []*project.Agent) {
	if len(c.before.Agents) == 0 {
		c.report(report.Finding{
			ID: project.ID(report.LooserAgent, a.ID, ownText(a)), Code: report.LooserAgent, Severity: report.Error,
			Message:  "the agent " + text.Word(a.ID) + " is new, and there was none to measure it by",
			Position: c.after.Place(a.Origin), Agents: []string{a.ID},
		}, "review its rules")
		return
	}
	first, others := baseline{c.before.Agents[0], false}, gone // the default one, if any can be
	form := "the new agent %s can do more than %s could: %s"
	if len(selves) > 0 {
		first, others = baseline{selves[0], true}, selves[1:]
		form = "the agent %s can do more than it could as %s: %s"
	}
	c.baselines[a] = first
	more := c.gains(first.agent, a)
	if len(more) == 0 {
		return
	}
	for _, old := range others {
		if len(c.gains(old, a)) == 0 {
			c.baselines[a] = baseline{old, true}
			return
		}
	}
	f := c.differenceFinding(report.LooserAgent, more, a.ID)
	f.Position, f.Agents = c.after.Place(a.Origin), []string{a.ID}
	if worst := more[0].Now; worst.Agent == a.ID {
		f.Position = c.after.Place(worst.Origin, a.Origin)
	}
	f.Message = fmt.Sprintf(form, text.Word(a.ID), text.Word(first.agent.ID), f.Message)
	c.looserAgents[a.ID] = true
	if slices.ContainsFunc(more, func(d search.Difference) bool { return !c.excuses(c.pair(first.agent, a), d) }) {
		c.report(f, narrowIt)
	} else {
		c.excused[a.ID] = f
	}
}

const narrowIt = "narrow its rules"

// gains returns what the agent now can do and the agent was could not, beyond what an edit to other agents explains.
func (c *comparison) gains(was, now *project.Agent) []search.Difference {
	var more []search.Difference
	for _, d := range c.differences(was, now) {
		switch {
		case !d.Looser(), d.Was.Effect == 0, d.Now.Effect == 0:
		case c.covered[shiftOf(d)] != nil, c.reported[shiftOf(d)]:
			c.record(d, c.pair(was, now))
		case givesNothing(d.Request.Action) && startsNone(now):
		default:
			more = append(more, d)
		}
	}
	return more
}

// compareDefaults compares what a session that names no agent can do.
func (c *comparison) compareDefaults() {
	was, now := acting(c.before, ""), acting(c.after, "")
	if was == nil || now == nil || c.baselines[now] == (baseline{was, true}) {
		return
	}
	more := c.gains(was, now)
	at := c.after.Place(c.after.Config.Setting("default_agent"))
	message := fmt.Sprintf("sessions now start in %s and not in %s", text.Word(now.ID), text.Word(was.ID))
	if len(more) == 0 || c.looserAgents[now.ID] {
		c.note(report.Changed, at, message, now.ID)
		return
	}
	f := c.differenceFinding(report.LooserDefault, more, was.ID, now.ID)
	f.Position, f.Agents, f.Message = at, []string{now.ID}, message+", so "+f.Message
	c.report(f, "set default_agent as it was")
}

// describeAgents notes how the agents differ, other than in their rules.
func (c *comparison) describeAgents() {
	stays := map[*project.Agent]bool{}
	for _, a := range c.after.Agents {
		b, name := c.baselines[a], text.Word(a.ID)
		note := func(message string) { c.note(report.Changed, c.after.Place(a.Origin), message, a.ID) }
		if !b.same {
			if b.agent != nil && !c.looserAgents[a.ID] {
				note("the new agent " + name + " can do no more than the default one")
			}
			continue
		}
		old := b.agent
		stays[old] = true
		if old.ID != a.ID {
			note("the agent " + name + " takes the place of " + text.Word(old.ID))
		}
		if old.Mode != a.Mode {
			note(fmt.Sprintf("the mode of %s goes from %s to %s", name, old.Mode, a.Mode))
		}
		if a.Hidden && !old.Hidden {
			note("the agent " + name + " is now hidden, and can act all the same")
		} else if old.Hidden && !a.Hidden {
			note("the agent " + name + " is no longer hidden")
		}
	}
	for _, old := range c.before.Agents {
		if !stays[old] {
			at := report.Position{File: c.before.Place(old.Origin).File}
			c.note(report.Tightened, at, "the agent "+text.Word(old.ID)+" is gone", old.ID)
		}
	}
	if was, now := c.before.Config.SubagentDepth(), c.after.Config.SubagentDepth(); was != now {
		c.note(report.Changed, c.after.Place(c.depthOrigin()), fmt.Sprintf("the depth of subagents goes from %d to %d", was, now))
	}
}

// depthOrigin returns where the depth of subagents is set, if it has changed.
func (c *comparison) depthOrigin() opencode.Origin {
	if c.before.Config.SubagentDepth() == c.after.Config.SubagentDepth() {
		return opencode.Origin{}
	}
	return c.after.Config.Setting("experimental", "subagent_depth")
}
