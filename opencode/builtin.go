package opencode

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
)

func builtIn(effect rulespool.Effect, resource string, actions ...string) []Rule {
	rules := make([]Rule, len(actions))
	for i, action := range actions {
		rules[i] = Rule{Rule: rulespool.Rule{Action: action, Resource: resource, Effect: effect}, Origin: Origin{BuiltIn: true}}
	}
	return rules
}

func allow(actions ...string) []Rule { return builtIn(rulespool.Allow, "*", actions...) }
func deny(actions ...string) []Rule  { return builtIn(rulespool.Deny, "*", actions...) }

var (
	envFileRules = slices.Concat(
		builtIn(rulespool.Ask, "*.env", "read"),
		builtIn(rulespool.Ask, "*.env.*", "read"),
		builtIn(rulespool.Allow, "*.env.example", "read"),
	)
	baseRules    = slices.Concat(allow("*"), envFileRules)
	browserRules = slices.Concat(deny("browser"), builtIn(rulespool.Deny, "browser", "skill"))
	exploreRules = slices.Concat(
		deny("*"),
		allow("shell", "grep", "glob", "webfetch", "websearch", "read"),
		envFileRules,
		deny("subagent"),
		allow("external_directory"),
	)
)

// The built-in plugins that bear on rules.
const (
	agentPlugin   = "opencode.agent"
	planPlugin    = "opencode.plan"
	browserPlugin = "opencode.browser"
	configPlugin  = "opencode.config.agent"
)

// builtInAgents returns the agents that exist before any configuration, in order.
func (l *loader) builtInAgents() (agents []*agent) {
	add := func(id, mode string, hidden bool, rules ...[]Rule) {
		a := Agent{ID: id, Mode: mode, Hidden: hidden, Internal: hidden, Origin: Origin{BuiltIn: true}}
		agents = append(agents, &agent{Agent: a, builtIn: ownedBy(id, slices.Concat(rules...))})
	}
	if l.files.SwitchedOff(agentPlugin) == nil {
		add("build", "primary", false, allow("question"))
		add("general", "subagent", false, deny("question", "subagent"))
		add("explore", "subagent", false, exploreRules)
		add("compaction", "primary", true)
		add("title", "primary", true, deny("*"))
		add("summary", "primary", true, deny("*"))
	}
	if l.files.SwitchedOff(planPlugin) == nil {
		editPlans := builtIn(rulespool.Allow, hostfs.UnderHome(l.host.Home, ".opencode/plan/*"), "edit")
		add("plan", "primary", false, allow("question"), deny("edit"), editPlans)
	}
	return agents
}

// ownedBy marks rules as the named agent's, and returns them.
func ownedBy(id string, rules []Rule) []Rule {
	for i := range rules {
		rules[i].Agent = id
	}
	return rules
}
