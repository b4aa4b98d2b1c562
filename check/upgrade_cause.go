package check

import (
	"context"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
)

// A cause is one reason why the versions disagree, with the agents that have it.
type cause struct {
	difference                // the one that speaks for it
	old        rulespool.Rule // the rule that decided that in version 1; zero if none did
	wakes      string         // why the rule that decides now did nothing in version 1, if that is so
	key        causeKey
	folded     []causeKey // of the other causes that it stands for
	pairs      []agentPair
	resources  []string // of the rules that decide now
	finding    Finding
}

// A causeKey is the same for all the differences of a cause.
type causeKey struct {
	action   string
	old, now rulespool.Rule
	looser   bool
}

// step is negative for a call that becomes looser, and largest in size between allow and deny.
func (d difference) step() int { return int(d.after) - int(d.before) }

// clarity ranks the differences of one cause: a proven one, then one on a file, then the larger step.
func (d difference) clarity() int {
	if d.unproven {
		return 0
	}
	rank := max(d.step(), -d.step())
	if d.witness.Tool == "read" || d.witness.Tool == "write" {
		rank += 2
	}
	return rank
}

// causes returns why some agents of a project decide otherwise than in version 1.
func (u *upgrade) causes(ctx context.Context, after *target, pairs []agentPair) ([]*cause, error) {
	var all []*cause
	byKey := map[causeKey]*cause{}
	for _, p := range pairs {
		found, err := u.differences(ctx, after, p)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			one := newCause(after, p, d)
			if isPlumbing(p.old, one.old) || !isCompared(p, d) {
				continue
			}
			c := byKey[one.key]
			if c == nil {
				c = one
				byKey[c.key], all = c, append(all, c)
			}
			if d.clarity() > c.clarity() {
				c.difference, c.old = d, one.old
			}
			if len(c.pairs) == 0 || c.pairs[len(c.pairs)-1].now.ID != p.now.ID {
				c.pairs = append(c.pairs, p)
			}
			if !slices.Contains(c.resources, d.now.Resource) {
				c.resources = append(c.resources, d.now.Resource)
			}
		}
	}
	return all, nil
}

// fold makes one cause of many where one written rule is stricter than each of a crowd of old ones.
// What is looser is never folded: each lost rule is worth its own example and fix.
func fold(causes []*cause) []*cause {
	const crowd = 6
	groups := map[opencode.Rule][]*cause{}
	for _, c := range causes {
		if !c.key.looser && c.now.Origin.File != "" {
			groups[c.now] = append(groups[c.now], c)
		}
	}
	return slices.DeleteFunc(causes, func(c *cause) bool {
		group := groups[c.now]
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

func newCause(after *target, p agentPair, d difference) *cause {
	c := &cause{difference: d, wakes: whyAsleep(after, p.old, d)}
	if number := d.was.Origin.Line; number > 0 {
		c.old = p.old.Rules[number-1]
	}
	c.key = causeKey{action: d.request.Action, old: c.old, now: d.now.Rule, looser: looser(d)}
	if c.wakes != "" && d.now.Resource != "*" || d.now.Effect == 0 { // whichever rule decided before
		c.key.old = rulespool.Rule{}
	}
	if d.now.Origin.File != "" && c.old.Resource == "*" { // agents spell their catch-all in several ways
		c.key.old = rulespool.Rule{}
	}
	if d.now.Origin.BuiltIn { // one default takes several rules, and agents spell it in several ways
		c.key.now = rulespool.Rule{}
	}
	return c
}

const homeIsExpanded = "version 1 expands ~ and $HOME in every rule, and 2.2.5 only in rules for paths"

// whyAsleep says why the rule that now decides a call did nothing in version 1, or returns "".
func whyAsleep(after *target, old opencode.V1Agent, d difference) string {
	now := d.now.Rule
	if d.now.Origin.File == "" {
		return ""
	}
	if slices.Contains(after.project.PolicyRules(), d.now) {
		return "version 1 ignores policies"
	}
	for _, r := range slices.Backward(old.Rules) {
		if action.FromV1(r.Action) != now.Action || r.Resource != now.Resource || r.Effect != now.Effect {
			continue
		}
		if name := v1Actions[now.Action]; name != "" && r.Action != name {
			return "version 1 ignores the key " + quoted(r.Action) + ", which 2.2.5 reads as " + now.String()
		}
		break
	}
	if !action.TakesPaths(d.request.Action) && (strings.HasPrefix(now.Resource, "~/") || strings.HasPrefix(now.Resource, "$HOME")) {
		return homeIsExpanded
	}
	isAbsolute := strings.HasPrefix(now.Resource, "/") || strings.HasPrefix(now.Resource, after.host.Home)
	if isAbsolute && (d.request.Action == "read" || d.request.Action == "edit") {
		return "version 1 names every file by a relative path, so " + now.String() + " matched nothing"
	}
	return ""
}

func (u *upgrade) differences(ctx context.Context, after *target, p agentPair) ([]difference, error) {
	a, err := u.before.actor(p.old.Name)
	if err != nil {
		return nil, err
	}
	b, err := after.actor(p.now.ID)
	if err != nil {
		return nil, err
	}
	if err := after.budget.Spend(stepsPerKeptRule * len(p.old.Rules)); err != nil {
		return nil, err
	}
	return differences(ctx, u.before, after, a, b)
}

// isCompared reports whether version 1 had the call of a difference, and went by the agent's rules for it.
func isCompared(p agentPair, d difference) bool {
	switch name := d.request.Action; name {
	case "question": // version 1 offers that tool or withholds it, and never asks
		return d.before == rulespool.Deny || d.after == rulespool.Deny
	case "subagent": // a subagent starts no other unless it has a rule for that
		return p.old.Mode != "subagent" || slices.ContainsFunc(p.old.Rules, func(r rulespool.Rule) bool { return r.Action == "task" })
	default:
		return v1Actions[name] != "" || !action.IsKnown(name)
	}
}

// isPlumbing reports whether a rule of an agent opens one of version 1's own folders.
func isPlumbing(a opencode.V1Agent, r rulespool.Rule) bool {
	if r.Effect != rulespool.Allow {
		return false
	}
	resource := strings.ReplaceAll(r.Resource, `\`, "/")
	for _, own := range []string{"/opencode/tool-output/*", "/opencode/plans/*", "/opencode/plans/*.md"} {
		if strings.HasSuffix(resource, own) {
			return true
		}
	}
	// The others are built in ahead of the first deny.
	end := slices.IndexFunc(a.Rules, func(other rulespool.Rule) bool { return other.Effect == rulespool.Deny })
	return r.Action == externalDirectory && end > 0 && a.Rules[end].Action == "question" && slices.Contains(a.Rules[:end], r)
}
