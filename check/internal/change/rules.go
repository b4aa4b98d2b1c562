package change

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/opencode"
)

// This file tells whether two states have the same rules, wherever those are written.

// An ownedRule is a rule, and the agent that has it or "" for all. It is printed into IDs, so its form must stay.
type ownedRule struct {
	agent string
	rule  rulespool.Rule
}

type writtenKey struct{}

// written returns the rules and policies in a project's files.
func written(p *project.Project) map[ownedRule]bool {
	return project.Memo(p, writtenKey{}, func() map[ownedRule]bool {
		set := map[ownedRule]bool{}
		for _, r := range slices.Concat(p.Config.Written(), p.Policies) {
			set[ownedRule{r.Agent, r.Rule}] = true
		}
		return set
	})
}

// count returns how many rules a file gives to one agent, or in all for "".
func count(p *project.Project, file, agent string) int {
	type key struct{ file, agent string }
	return project.Memo(p, key{file, agent}, func() int {
		isCounted := func(r opencode.Rule) bool { return r.Origin.File == file && (agent == "" || r.Agent == agent) }
		return len(list.Filter(slices.Concat(p.Config.Written(), p.Policies), isCounted))
	})
}

// fingerprint returns a text that is the same for equal lists of rules.
func fingerprint(rules []opencode.Rule) string {
	var b strings.Builder
	for _, r := range rules {
		fmt.Fprintf(&b, "%d:%s%d:%s%d", len(r.Action), r.Action, len(r.Resource), r.Resource, r.Effect)
	}
	return b.String() + ";"
}

// sharedText is the same for two projects if all that decides a call is, but for the agents' own rules.
func sharedText(p *project.Project) string {
	return fingerprint(p.Top) + fingerprint(p.Policies) + strings.Join(slices.Sorted(maps.Keys(p.Config.AbsentTools())), " ")
}

// ownText is the same for agents, on either side, whose own rules are equal.
func ownText(a *project.Agent) string {
	if a.Origin.BuiltIn {
		return "built in " + a.ID + fingerprint(a.Own)
	}
	return fingerprint(a.Own)
}

// kindOf is the same for two agents of one project if they have the same rules from the same places.
func kindOf(a *project.Agent) string {
	if a.IsPlain() {
		return ""
	}
	return "agent " + a.ID
}

// acting returns the agent with an ID if it can act, and otherwise nil.
func acting(p *project.Project, id string) *project.Agent {
	if a := p.Agent(id); a != nil && !a.Internal {
		return a
	}
	return nil
}

// startsNone reports whether an agent is only ever a subagent, at a depth where it can start no other.
func startsNone(a *project.Agent) bool {
	return a.Mode == "subagent" && a.Project.Config.SubagentDepth() <= 1
}
