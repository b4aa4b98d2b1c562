package check

import (
	"context"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/policy"
)

// comparePolicies compares the policies of every kind by themselves. One that is
// gone matters even while rules deny the same calls, as a session can lift those.
func (c *comparison) comparePolicies(ctx context.Context) error {
	if fingerprint(c.before.policies) == fingerprint(c.after.policies) {
		return nil
	}
	if err := c.spend(len(c.before.policies) + len(c.after.policies)); err != nil {
		return err
	}
	was, now := c.before.PolicyList(), c.after.PolicyList()
	changes, err := analysis.Diff(ctx, c.before.SnapshotOf(search.Bare(was)...), c.after.SnapshotOf(search.Bare(now)...))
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
		d := search.Difference{
			Before: change.Before, After: change.After, Request: change.Witness,
			Was: was[change.BeforeRule.Index], Now: now[change.AfterRule.Index],
		}
		denier, holder := d.Now, c.after
		if d.Looser() {
			denier, holder = d.Was, c.before
		}
		if shown[ownedRule{rule: denier.Rule}] || c.followsRename(denier.Rule) {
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

// canMatch reports whether a policy can match anything that happens. A tool that
// is not known may come from a server or a plugin elsewhere, so it can.
func (v *version) canMatch(ctx context.Context, p rulespool.Rule) (bool, error) {
	name, resource, hasResource := strings.Cut(p.Resource, ":")
	switch {
	case p.Action != policy.ToolUse || strings.HasPrefix(name, "*"):
		return true, nil
	case !hasResource:
		start, _, wild := strings.Cut(name, "*")
		return wild && !strings.Contains(start, " ") && action.Meant(start) == "", nil
	case !action.IsKnown(name):
		return action.Meant(name) == "" && !action.IsKnown(strings.ToLower(name)) && !strings.HasPrefix(name, "mcp__"), nil
	case name == "skill" || name == "subagent" || len(v.acting) == 0:
		return true, nil
	}
	a, err := v.Actor(v.acting[0].ID)
	if err != nil {
		return false, err
	}
	anyEffect := rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask, rulespool.Deny)
	calls, err := v.Find(ctx, a, search.Query{Action: name, Match: []string{resource}, Effects: anyEffect})
	return len(calls) > 0, err
}
