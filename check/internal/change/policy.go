package change

import (
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/policy"
)

// comparePolicies compares the policies of every kind by themselves. One that is
// gone matters even while rules deny the same calls, as a session can lift those.
func (c *comparison) comparePolicies() {
	if fingerprint(c.before.Policies) == fingerprint(c.after.Policies) {
		return
	}
	was, now := c.before.PolicyList(), c.after.PolicyList()
	changes, err := analysis.Diff(c.after.Context(), was.Snapshot, now.Snapshot)
	if c.after.Fail(err) {
		return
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
			Was: was.Rule(change.BeforeRule), Now: now.Rule(change.AfterRule),
		}
		denier, holder := d.Now, c.after
		if d.Looser() {
			denier, holder = d.Was, c.before
		}
		if !shown[ownedRule{rule: denier.Rule}] && !c.followsRename(denier.Rule) && canMatch(holder, denier.Rule) {
			c.record(d, pair{})
		}
	}
}

// canMatch reports whether a policy can match anything that happens. A tool that
// is not known may come from a server or a plugin elsewhere, so it can.
func canMatch(in *project.Project, p rulespool.Rule) bool {
	name, resource, hasResource := strings.Cut(p.Resource, ":")
	switch {
	case p.Action != policy.ToolUse || strings.HasPrefix(name, "*"):
		return true
	case !hasResource:
		start, _, wild := strings.Cut(name, "*")
		return wild && !strings.Contains(start, " ") && action.Meant(start) == ""
	case !action.IsKnown(name):
		return action.Meant(name) == "" && !action.IsKnown(strings.ToLower(name)) && !strings.HasPrefix(name, "mcp__")
	case name == "skill" || name == "subagent" || len(in.Agents) == 0:
		return true
	}
	anyEffect := rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask, rulespool.Deny)
	return len(search.Find(in.Agents[0], search.Query{Action: name, Match: []string{resource}, Effects: anyEffect})) > 0
}
