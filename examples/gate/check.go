package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
)

// A checker compares two projects, and writes what it finds in its report.
type checker struct {
	before, after *opencode.Project
	claims        []claim
	barred        rulespool.Layer // see barredByPolicy
	report
}

func check(ctx context.Context, before, after *opencode.Project, claims []claim) (*report, error) {
	if len(after.Sources()) == 0 {
		return nil, errors.New("found no OpenCode configuration in the second checkout")
	}
	c := &checker{before: before, after: after, claims: claims}
	c.files()
	if err := c.policies(ctx); err != nil {
		return nil, fmt.Errorf("policies: %w", err)
	}
	for _, agent := range after.Agents() {
		c.agents = append(c.agents, agent.ID)
		if err := c.agent(ctx, agent); err != nil {
			return nil, fmt.Errorf("agent %q: %w", agent.ID, err)
		}
	}
	for _, agent := range before.Agents() {
		if !slices.Contains(c.agents, agent.ID) {
			c.add(notes, "", "Agent %s is gone.", agent.ID)
		}
	}
	return &c.report, nil
}

// alone states the gate's assumption: no session rules and no saved approvals.
func alone(rules rulespool.Layer) rulespool.Snapshot {
	return rulespool.Snapshot{Agent: rules, Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer()}
}

// rulesOf returns an agent's rules, or the default agent's for "". OpenCode
// denies everything to an agent that does not exist.
func rulesOf(p *opencode.Project, agent string) rulespool.Snapshot {
	s, err := p.Snapshot(agent)
	if err != nil {
		s.Agent = rulespool.NewLayer(rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Deny}).
			WithOrigins(func(int) string { return "the agent did not exist" })
	}
	return alone(s.Agent)
}

// files reports what went wrong in reading the configuration.
func (c *checker) files() {
	if len(c.before.Sources()) == 0 {
		c.add(notes, "", "The first checkout has no configuration, so it has only the built-in rules.")
	}
	known := map[[2]string]int{}
	for _, d := range c.before.Diagnostics() {
		known[[2]string{d.Origin.File, d.Cause}]++
	}
	for _, d := range c.after.Diagnostics() {
		section, key := notes, [2]string{d.Origin.File, d.Cause}
		if known[key]--; d.Severity == opencode.Dropped {
			section = dropped
		} else if d.Severity == opencode.Unseen && known[key] < 0 {
			section = unseen
		}
		c.add(section, "", "%s", d.String())
	}
}

func (c *checker) policies(ctx context.Context) (err error) {
	if c.barred, err = barredByPolicy(ctx, c.after.Policies(), c.claims); err != nil {
		return err
	}
	before, after := alone(c.before.Policies()), alone(c.after.Policies())
	if err := c.loosened(ctx, policies, before, after); err != nil {
		return err
	}
	return c.deadDenies(ctx, policies, before, after)
}

func (c *checker) agent(ctx context.Context, agent opencode.Agent) error {
	rules := rulesOf(c.after, agent.ID)
	if err := c.loosened(ctx, agent.ID, rulesOf(c.before, agent.ID), rules); err != nil {
		return err
	}
	wasDefault := func(old opencode.Agent) bool { return old.Default && old.ID == agent.ID }
	if agent.Default && !slices.ContainsFunc(c.before.Agents(), wasDefault) {
		c.add(notes, "", "The default agent is now %s.", agent.ID)
		if err := c.loosened(ctx, defaultAgent, rulesOf(c.before, ""), rules); err != nil {
			return err
		}
	}
	if err := c.failedClaims(ctx, agent.ID, rules); err != nil {
		return err
	}
	return c.deadDenies(ctx, agent.ID, rulesOf(c.before, agent.ID), rules)
}

func (c *checker) loosened(ctx context.Context, who string, before, after rulespool.Snapshot) error {
	changes, err := analysis.Diff(ctx, before, after)
	for _, change := range changes {
		if change.Loosened() {
			c.add(loosened, who, "%s goes from "+change.Before.String()+" to "+change.After.String()+"\nwas: %s\nnow: %s",
				change.Witness.String(), describe(change.BeforeRule), describe(change.AfterRule))
		}
	}
	return err
}

func (c *checker) deadDenies(ctx context.Context, who string, before, after rulespool.Snapshot) error {
	earlier, err := analysis.DeadRules(ctx, before)
	if err != nil {
		return err
	}
	dead, err := analysis.DeadRules(ctx, after)
	for _, d := range dead {
		undone := func(old analysis.DeadRule) bool { return old.RuleRef == d.RuleRef && old.Weakened() }
		switch origin, _ := c.after.Origin(d.RuleRef); {
		case d.Rule.Effect != rulespool.Deny:
		case origin.BuiltIn && d.Weakened() && slices.ContainsFunc(earlier, undone): // nobody can delete it, so it must not fail every change
			c.add(notes, who, "%s never wins, as before: %s overrides it.", describe(d.RuleRef), describe(d.Winner))
		case d.Weakened():
			c.add(deadDenies, who, "%s never wins\n%s goes to %s", describe(d.RuleRef), d.Witness.String(), describe(d.Winner))
		case !origin.BuiltIn:
			c.add(notes, who, "%s never wins, but later rules deny all that it would.", describe(d.RuleRef))
		}
	}
	return err
}

func (c *checker) failedClaims(ctx context.Context, who string, s rulespool.Snapshot) error {
	s.Session = c.barred
	for _, claim := range c.claims {
		witness, found, err := analysis.Find(ctx, s, claim.action, claim.resource, rulespool.Allow)
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		x, err := c.after.Explain(s, witness)
		if err != nil {
			return err
		}
		format := "never %s\n%s is allowed by %s"
		if len(x.Denials) > 0 {
			format += "\na policy denies this example, but is not shown to deny the rest"
		}
		c.add(failedClaims, who, format, claim.action+" "+claim.resource, witness.String(), describe(x.Trace.Resources[0].Winner))
	}
	return nil
}

// barredByPolicy returns a deny for each claim and each policy within which the
// policies allow nothing. Put after an agent's rules, these deny nothing that
// the policies would let through.
func barredByPolicy(ctx context.Context, policies rulespool.Layer, claims []claim) (rulespool.Layer, error) {
	if len(claims) == 0 {
		return rulespool.EmptyLayer(), nil
	}
	claims = slices.Clone(claims)
	for _, policy := range policies.Rules() {
		action, resource, cut := strings.Cut(policy.Resource, ":")
		if !cut {
			resource = "*"
		}
		if policy.Effect == rulespool.Deny && !strings.Contains(action, " ") {
			claims = append(claims, claim{action, resource})
		}
	}
	var denies []rulespool.Rule
	for _, c := range claims {
		_, open, err := analysis.Find(ctx, alone(policies), "tool.use", c.action+":"+c.resource, rulespool.Allow)
		if err != nil {
			return rulespool.Layer{}, err
		}
		if !open {
			denies = append(denies, rulespool.Rule{Action: c.action, Resource: c.resource, Effect: rulespool.Deny})
		}
	}
	return rulespool.NewLayer(denies...), nil
}

// describe names a rule by its file and line. Its index is left out, so that a
// finding reads the same for every agent that shares it.
func describe(ref rulespool.RuleRef) string {
	if ref.IsZero() {
		return "no rule"
	}
	return ref.Rule.String() + " (" + ref.Origin + ")"
}
