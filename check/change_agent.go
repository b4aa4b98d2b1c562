package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// compareNewAgents measures each new agent by the default one, unless it is an old one under a new name.
func (c *comparison) compareNewAgents(ctx context.Context) error {
	var gone []string
	goneByRules := map[string][]string{}
	for _, agent := range c.before.acting {
		if _, stays := c.after.byID[agent.ID]; !stays {
			rules := c.before.fingerprintOwn(agent.ID)
			gone = append(gone, agent.ID)
			goneByRules[rules] = append(goneByRules[rules], agent.ID)
		}
	}
	var fresh []opencode.Agent
	for _, agent := range c.after.acting {
		if _, existed := c.baselines[agent.ID]; existed {
			continue
		}
		rules := c.after.fingerprintOwn(agent.ID)
		if len(goneByRules[rules]) == 0 {
			fresh = append(fresh, agent)
			continue
		}
		old := goneByRules[rules][0]
		goneByRules[rules] = goneByRules[rules][1:]
		gone = slices.DeleteFunc(gone, func(id string) bool { return id == old })
		c.baselines[agent.ID] = baseline{old, true}
		if err := c.attribute(ctx, old, agent.ID); err != nil {
			return err
		}
	}
	goneByTrait := map[string][]string{}
	for _, old := range gone {
		for _, trait := range c.before.Project.Traits(old) {
			goneByTrait[trait] = append(goneByTrait[trait], old)
		}
	}
	for _, agent := range fresh {
		var selves []string
		for _, trait := range c.after.Project.Traits(agent.ID) {
			selves = append(selves, goneByTrait[trait]...)
		}
		if err := c.compareNewAgent(ctx, agent, selves, &gone); err != nil {
			return err
		}
	}
	return nil
}

// compareNewAgent reports an agent that can do more than the default one, and than each that is gone.
// If some of those had its description or its prompt, they are its old selves, and it is measured by them alone.
func (c *comparison) compareNewAgent(ctx context.Context, agent opencode.Agent, selves []string, gone *[]string) error {
	if len(c.before.acting) == 0 {
		f := Finding{ID: codeLooserAgent.id(agent.ID, c.after.fingerprintOwn(agent.ID)), Code: codeLooserAgent, Severity: Error}
		f.Position, f.Agents = c.after.place(agent.Origin), []string{agent.ID}
		f.Message = "the agent " + text.Word(agent.ID) + " is new, and there was none to measure it by"
		c.report(f, "review its rules")
		return nil
	}
	first, others := baseline{c.before.acting[0].ID, false}, *gone // the default one, if any can be
	form := "the new agent %s can do more than %s could: %s"
	if len(selves) > 0 {
		first, others = baseline{selves[0], true}, selves[1:]
		form = "the agent %s can do more than it could as %s: %s"
	}
	c.baselines[agent.ID] = first
	more, err := c.gains(ctx, first.agent, agent.ID)
	if err != nil || len(more) == 0 {
		return err
	}
	for _, old := range others {
		overOld, err := c.gains(ctx, old, agent.ID)
		if err != nil {
			return err
		}
		if len(overOld) == 0 {
			c.baselines[agent.ID] = baseline{old, true}
			*gone = slices.DeleteFunc(*gone, func(id string) bool { return id == old })
			return nil
		}
	}
	f := c.differenceFinding(codeLooserAgent, more, agent.ID)
	f.Position, f.Agents = c.after.place(ownOrigin(more[0], agent), agent.Origin), []string{agent.ID}
	f.Message = fmt.Sprintf(form, text.Word(agent.ID), text.Word(first.agent), f.Message)
	c.report(f, "narrow its rules")
	c.looserAgents[agent.ID] = true
	return nil
}

// ownOrigin returns the origin of the rule that decides a difference, if it is the agent's own.
func ownOrigin(d search.Difference, agent opencode.Agent) opencode.Origin {
	if d.Now.Agent != agent.ID {
		return opencode.Origin{}
	}
	return d.Now.Origin
}

// gains returns what the agent now can do and the agent was could not, beyond what an edit to other agents explains.
func (c *comparison) gains(ctx context.Context, was, now string) ([]search.Difference, error) {
	found, err := c.differences(ctx, was, now)
	return slices.DeleteFunc(found, func(d search.Difference) bool {
		if d.Looser() && c.covered[shiftOf(d)] != nil {
			c.record(d, now)
			return true
		}
		return !d.Looser() || c.reported[shiftOf(d)] || givesNothing(d.Request.Action) && c.after.startsNone(now)
	}), err
}

// compareDefaults compares what a session that names no agent can do.
func (c *comparison) compareDefaults(ctx context.Context) error {
	was, now := c.before.defaultAgent(), c.after.defaultAgent()
	if was == "" || now == "" || c.baselines[now] == (baseline{was, true}) {
		return nil
	}
	more, err := c.gains(ctx, was, now)
	if err != nil {
		return err
	}
	at := c.after.place(c.after.Project.Setting("default_agent"))
	message := fmt.Sprintf("sessions now start in %s and not in %s", text.Word(now), text.Word(was))
	if len(more) == 0 || c.looserAgents[now] {
		c.note(codeChanged, at, message, now)
		return nil
	}
	f := c.differenceFinding(codeLooserDefault, more, was, now)
	f.Position, f.Agents, f.Message = at, []string{now}, message+", so "+f.Message
	c.report(f, "set default_agent as it was")
	return nil
}

// describeAgents notes how the agents differ, other than in their rules.
func (c *comparison) describeAgents() {
	stays := map[string]bool{}
	for _, agent := range c.after.acting {
		b, name, at := c.baselines[agent.ID], text.Word(agent.ID), c.after.place(agent.Origin)
		old := c.before.byID[b.agent]
		if !b.same {
			if b.agent != "" && !c.looserAgents[agent.ID] {
				c.note(codeChanged, at, "the new agent "+name+" can do no more than the default one", agent.ID)
			}
			continue
		}
		stays[old.ID] = true
		if old.ID != agent.ID {
			c.note(codeChanged, at, "the agent "+name+" takes the place of "+text.Word(old.ID), agent.ID)
		}
		if old.Mode != agent.Mode {
			c.note(codeChanged, at, fmt.Sprintf("the mode of %s goes from %s to %s", name, old.Mode, agent.Mode), agent.ID)
		}
		if agent.Hidden && !old.Hidden {
			c.note(codeChanged, at, "the agent "+name+" is now hidden, and can act all the same", agent.ID)
		} else if old.Hidden && !agent.Hidden {
			c.note(codeChanged, at, "the agent "+name+" is no longer hidden", agent.ID)
		}
	}
	for _, old := range c.before.acting {
		if !stays[old.ID] {
			at := Position{File: c.before.place(old.Origin).File}
			c.note(codeTightened, at, "the agent "+text.Word(old.ID)+" is gone", old.ID)
		}
	}
	if was, now := c.before.Project.SubagentDepth(), c.after.Project.SubagentDepth(); was != now {
		c.note(codeChanged, c.after.place(c.depthOrigin()), fmt.Sprintf("the depth of subagents goes from %d to %d", was, now))
	}
}

// depthOrigin returns where the depth of subagents is set, if it has changed.
func (c *comparison) depthOrigin() opencode.Origin {
	if c.before.Project.SubagentDepth() == c.after.Project.SubagentDepth() {
		return opencode.Origin{}
	}
	return c.after.Project.Setting("experimental", "subagent_depth")
}
