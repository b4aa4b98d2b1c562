package change

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// This file proposes the edits that bring back the verdicts of version 1, and tells whether one has.

type agentCause struct {
	agent string
	key   causeKey
}

// IsRestored reports whether an edited project no longer has the cause of a finding, and has no new one.
func (u *Upgrade) IsRestored(f report.Finding, edited *project.Project) bool {
	type key struct{ finding, texts string } // the same edit is asked about before it is verified, and after
	k := key{f.ID, project.ID(f.Code, edited.Texts()...)}
	return project.Memo(u.After, k, func() bool { return u.isGone(u.causes[f.ID], edited) })
}

func (u *Upgrade) isGone(c *cause, edited *project.Project) bool {
	touched := u.pairs
	if sharedText(edited) == sharedText(u.After) { // then only some agents can have changed
		touched = list.Filter(u.pairs, func(p agentPair) bool {
			now := edited.Agent(p.now.ID)
			hasCause := slices.ContainsFunc(c.pairs, func(own agentPair) bool { return own.now.ID == p.now.ID })
			return hasCause || now == nil || ownText(now) != ownText(u.After.Agent(p.now.ID))
		})
	}
	for _, left := range u.causesIn(edited, touched) {
		isNew := func(p agentPair) bool { return !u.known[agentCause{p.now.ID, left.key}] }
		if left.key == c.key || slices.Contains(c.folded, left.key) || slices.ContainsFunc(left.pairs, isNew) {
			return false
		}
	}
	if c.Witness == nil {
		return true
	}
	// The witness may come only part of the way back, where another cause bears on the same call.
	effect := edited.EffectOf(c.Witness)
	return effect != c.After && min(c.Before, c.After) <= effect && effect <= max(c.Before, c.After)
}

// proposals returns the amendments that might restore a cause, the smallest first.
func (u *Upgrade) proposals(c *cause) [][]opencode.Amendment {
	if c.Now.Effect == 0 {
		return nil
	}
	// A change at the top level reaches the agents that a partial export cannot vouch for.
	mayEdit := c.Now.Origin.File != "" && (c.Now.Agent != "" || !u.export.Partial)
	old := rulespool.Rule{Action: c.Request.Action, Resource: c.Was.Resource, Effect: c.Was.Effect}
	if strings.HasPrefix(c.old.Resource, "*") { // it matches alike in both versions
		old.Resource = c.old.Resource
	}
	var narrow []rulespool.Rule
	for _, resource := range c.resources {
		narrow = append(narrow, rulespool.Rule{Action: old.Action, Resource: resource, Effect: old.Effect})
	}

	var all [][]opencode.Amendment
	remove := u.removal(c)
	removeFirst := old.Resource == "*" || c.ignored != ""
	if mayEdit && removeFirst {
		all = append(all, remove)
	}
	lists := [][]rulespool.Rule{{old}}
	if old.Resource == "*" && narrow[0] != old {
		lists = [][]rulespool.Rule{narrow, {old}}
	}
	if later := u.fromRule(c); len(later) > 1 {
		lists = append(lists, later)
	}
	for _, rules := range lists {
		if len(c.pairs) > 1 {
			all = append(all, []opencode.Amendment{{Op: opencode.Append, Rules: rules}})
		}
		var each []opencode.Amendment
		for _, p := range c.pairs {
			each = append(each, opencode.Amendment{Op: opencode.Append, Rules: rules, Agent: p.now.ID})
		}
		all = append(all, each)
		if first, ok := u.firstWritten(c); ok && len(rules) == 1 && old.Resource == "*" && !u.export.Partial {
			all = append(all, []opencode.Amendment{{Op: opencode.InsertBefore, At: first, Rules: rules}})
		}
	}
	if mayEdit && !removeFirst {
		all = append(all, remove)
	}
	return all
}

// removal takes out the rule that now decides, wherever the agents of a cause have it.
func (u *Upgrade) removal(c *cause) []opencode.Amendment {
	var amendments []opencode.Amendment
	for _, rule := range slices.Concat(u.After.Config.Written(), u.After.Config.PolicyRules()) {
		owns := func(p agentPair) bool { return p.now.ID == rule.Agent }
		if rule.Rule == c.Now.Rule && (rule.Agent == c.Now.Agent || slices.ContainsFunc(c.pairs, owns)) {
			amendments = append(amendments, opencode.Amendment{Op: opencode.Remove, At: rule.Origin, Agent: rule.Agent})
		}
	}
	return amendments
}

// firstWritten returns the first rule at the top level for the action of a cause.
func (u *Upgrade) firstWritten(c *cause) (opencode.Origin, bool) {
	for _, rule := range u.After.Config.Written() {
		if rule.Agent == "" && rule.Action == c.Request.Action {
			return rule.Origin, true
		}
	}
	return opencode.Origin{}, false
}

// fromRule returns the rule that decided in version 1, and then those for its action that outranked it.
func (u *Upgrade) fromRule(c *cause) []rulespool.Rule {
	agent := c.pairs[0].old
	var rules []rulespool.Rule
	for _, rule := range agent.Rules {
		applies := u.After.Matches(rule.Action, v1Actions[c.Request.Action]) && !isPlumbing(agent, rule)
		if rule == c.old {
			rules = rules[:0]
		} else if len(rules) == 0 || !applies {
			continue
		}
		rule.Action = c.Request.Action
		rules = append(rules, rule)
	}
	return rules
}
