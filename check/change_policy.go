package check

import (
	"context"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
)

// comparePolicies compares the policies of every kind by themselves. One that is
// gone matters even while rules deny the same calls, as a session can lift those.
func (c *comparison) comparePolicies(ctx context.Context) error {
	if spell(c.before.policies) == spell(c.after.policies) {
		return nil
	}
	if err := c.spend(len(c.before.policies) + len(c.after.policies)); err != nil {
		return err
	}
	was, before := c.before.policyList()
	now, after := c.after.policyList()
	changes, err := analysis.Diff(ctx, before, after)
	if err != nil {
		return err
	}
	shown := map[ownedRule]bool{} // by a call
	for s := range c.covered {
		shown[s.was], shown[s.now] = true, true
	}
	for s := range c.reported {
		shown[s.was], shown[s.now] = true, true
	}
	for _, change := range changes {
		d := difference{
			before: change.Before, after: change.After, request: change.Witness,
			was: was[change.BeforeRule.Index], now: now[change.AfterRule.Index],
		}
		denier, holder := d.now, c.after
		if looser(d) {
			denier, holder = d.was, c.before
		}
		if shown[ownedRule{rule: denier.Rule}] {
			continue
		}
		matches, err := holder.canMatch(ctx, denier.Rule)
		if err != nil {
			return err
		}
		if matches {
			c.record(d, "")
		}
	}
	return nil
}

// policyList returns the policies after an allow for everything, as rules and as a snapshot.
func (s *version) policyList() ([]opencode.Rule, rulespool.Snapshot) {
	everything := opencode.Rule{Rule: rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}}
	list := slices.Concat([]opencode.Rule{everything}, s.policies)
	rules := make([]rulespool.Rule, len(list))
	for i, r := range list {
		rules[i] = r.Rule
	}
	return list, rulespool.Snapshot{
		Platform: s.host.Platform, Agent: rulespool.NewLayer(rules...), Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer(),
	}
}

// canMatch reports whether a policy can match anything that happens. A tool that
// is not known may come from a server or a plugin elsewhere, so it can.
func (s *version) canMatch(ctx context.Context, p rulespool.Rule) (bool, error) {
	name, resource, hasResource := strings.Cut(p.Resource, ":")
	switch {
	case p.Action != policy.ToolUse || strings.HasPrefix(name, "*"):
		return true, nil
	case !hasResource:
		start, _, wild := strings.Cut(name, "*")
		return wild && !strings.Contains(start, " ") && action.Meant(start) == "", nil
	case !action.IsKnown(name):
		return action.Meant(name) == "" && !action.IsKnown(strings.ToLower(name)) && !strings.HasPrefix(name, "mcp__"), nil
	case name == "skill" || name == "subagent" || len(s.acting) == 0:
		return true, nil
	}
	a, err := s.actor(s.acting[0].ID)
	if err != nil {
		return false, err
	}
	anyEffect := rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask, rulespool.Deny)
	calls, err := s.find(ctx, a, query{action: name, match: []string{resource}, effects: anyEffect})
	return len(calls) > 0, err
}
