package change

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A cause is one reason why the versions disagree, with the agents that have it.
type cause struct {
	search.Difference                // the one that speaks for it
	old               rulespool.Rule // the rule that decided that in version 1; zero if none did
	ignored           string         // why the rule that decides now did nothing in version 1, if that is so
	key               causeKey
	folded            []causeKey // of the other causes that it stands for
	pairs             []agentPair
	resources         []string // of the rules that decide now
	agent             string   // whose difference speaks for it
}

// A causeKey is the same for all the differences of a cause.
type causeKey struct {
	action   string
	old, now rulespool.Rule
	looser   bool
}

// clarity ranks the differences of one cause: a proven one, then one on a file, then the larger step.
func clarity(d search.Difference) int {
	if d.Unproven {
		return 0
	}
	rank := max(d.Step(), -d.Step())
	if d.Witness.Tool == "read" || d.Witness.Tool == "write" {
		rank += 2
	}
	return rank
}

// causesIn returns why some agents of a project decide otherwise than in version 1.
func (u *Upgrade) causesIn(after *project.Project, pairs []agentPair) []*cause {
	var all []*cause
	byKey := map[causeKey]*cause{}
	for _, p := range pairs {
		now := after.Agent(p.now.ID)
		if now == nil { // an edit has disabled it
			continue
		}
		for _, d := range search.Differences(u.before.Agent(p.old.Name), now, search.AllStricter) {
			one := newCause(after, p, d)
			if isPlumbing(p.old, one.old) || !isCompared(p, d) {
				continue
			}
			c := byKey[one.key]
			if c == nil {
				c = one
				byKey[c.key], all = c, append(all, c)
			}
			if clarity(d) > clarity(c.Difference) {
				c.Difference, c.old, c.agent = d, one.old, one.agent
			}
			if len(c.pairs) == 0 || c.pairs[len(c.pairs)-1].now.ID != p.now.ID {
				c.pairs = append(c.pairs, p)
			}
			if !slices.Contains(c.resources, d.Now.Resource) {
				c.resources = append(c.resources, d.Now.Resource)
			}
		}
	}
	return all
}

// fold makes one cause of many where one written rule is stricter than each of a crowd of old ones.
// What is looser is never folded: each lost rule is worth its own example and fix.
func fold(causes []*cause) []*cause {
	const crowd = 6
	groups := map[opencode.Rule][]*cause{}
	for _, c := range causes {
		if !c.key.looser && c.Now.Origin.File != "" {
			groups[c.Now] = append(groups[c.Now], c)
		}
	}
	return slices.DeleteFunc(causes, func(c *cause) bool {
		group := groups[c.Now]
		if c.key.looser || len(group) < crowd || c == group[0] {
			return false
		}
		first := group[0]
		first.folded = append(first.folded, c.key)
		for _, p := range c.pairs {
			if !slices.ContainsFunc(first.pairs, func(other agentPair) bool { return other.now.ID == p.now.ID }) {
				first.pairs = append(first.pairs, p)
			}
		}
		return true
	})
}

func newCause(after *project.Project, p agentPair, d search.Difference) *cause {
	c := &cause{Difference: d, agent: p.now.ID, ignored: whyIgnored(after, p.old, d)}
	if number := d.Was.Origin.Line; number > 0 {
		c.old = p.old.Rules[number-1]
	}
	c.key = causeKey{action: d.Request.Action, old: c.old, now: d.Now.Rule, looser: d.Looser()}
	if c.ignored != "" && d.Now.Resource != "*" || d.Now.Effect == 0 { // whichever rule decided before
		c.key.old = rulespool.Rule{}
	}
	if d.Now.Origin.File != "" && c.old.Resource == "*" { // agents spell their catch-all in several ways
		c.key.old = rulespool.Rule{}
	}
	if d.Now.Origin.BuiltIn { // one default takes several rules, and agents spell it in several ways
		c.key.now = rulespool.Rule{}
	}
	return c
}

const homeIsExpanded = "version 1 expands ~ and $HOME in every rule, and 2.2.5 only in rules for paths"

// whyIgnored says why the rule that now decides a call did nothing in version 1, or returns "".
func whyIgnored(after *project.Project, old opencode.V1Agent, d search.Difference) string {
	now := d.Now.Rule
	if d.Now.Origin.File == "" {
		return ""
	}
	if slices.Contains(after.Policies, d.Now) {
		return "version 1 ignores policies"
	}
	for _, r := range slices.Backward(old.Rules) {
		if action.FromV1(r.Action) != now.Action || r.Resource != now.Resource || r.Effect != now.Effect {
			continue
		}
		if name := v1Actions[now.Action]; name != "" && r.Action != name {
			return "version 1 ignores the key " + text.Brief(r.Action) + ", which 2.2.5 reads as " + now.String()
		}
		break
	}
	if !action.TakesPaths(d.Request.Action) && (strings.HasPrefix(now.Resource, "~/") || strings.HasPrefix(now.Resource, "$HOME")) {
		return homeIsExpanded
	}
	isAbsolute := strings.HasPrefix(now.Resource, "/") || strings.HasPrefix(now.Resource, after.Host.Home)
	if isAbsolute && (d.Request.Action == "read" || d.Request.Action == "edit") {
		return "version 1 names every file by a relative path, so " + now.String() + " matched nothing"
	}
	return ""
}

// isCompared reports whether version 1 had the call of a difference, and went by the agent's rules for it.
func isCompared(p agentPair, d search.Difference) bool {
	switch name := d.Request.Action; name {
	case "question": // version 1 offers that tool or withholds it, and never asks
		return d.Before == rulespool.Deny || d.After == rulespool.Deny
	case "subagent": // a subagent starts no other unless it has a rule for that
		isForTasks := func(r rulespool.Rule) bool { return r.Action == "task" }
		return p.old.Mode != "subagent" || slices.ContainsFunc(p.old.Rules, isForTasks)
	default:
		return v1Actions[name] != "" || !action.IsKnown(name)
	}
}

// isPlumbing reports whether a rule of an agent opens one of version 1's own folders.
func isPlumbing(a opencode.V1Agent, r rulespool.Rule) bool {
	if r.Effect != rulespool.Allow {
		return false
	}
	resource := hostfs.Slashes(r.Resource)
	for _, own := range []string{"/opencode/tool-output/*", "/opencode/plans/*", "/opencode/plans/*.md"} {
		if strings.HasSuffix(resource, own) {
			return true
		}
	}
	// The others are built in ahead of the first deny.
	end := slices.IndexFunc(a.Rules, func(other rulespool.Rule) bool { return other.Effect == rulespool.Deny })
	return r.Action == project.ExternalDirectory && end > 0 && a.Rules[end].Action == "question" && slices.Contains(a.Rules[:end], r)
}
