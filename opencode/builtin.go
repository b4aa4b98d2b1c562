package opencode

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
)

func builtIn(effect rulespool.Effect, resource string, actions ...string) []rule {
	rules := make([]rule, len(actions))
	for i, action := range actions {
		rules[i] = rule{rulespool.Rule{Action: action, Resource: resource, Effect: effect}, Origin{BuiltIn: true}}
	}
	return rules
}

func allow(actions ...string) []rule { return builtIn(rulespool.Allow, "*", actions...) }
func deny(actions ...string) []rule  { return builtIn(rulespool.Deny, "*", actions...) }

var (
	envFileRules = slices.Concat(builtIn(rulespool.Ask, "*.env", "read"), builtIn(rulespool.Ask, "*.env.*", "read"), builtIn(rulespool.Allow, "*.env.example", "read"))
	baseRules    = slices.Concat(allow("*"), envFileRules)
	browserRules = slices.Concat(deny("browser"), builtIn(rulespool.Deny, "browser", "skill"))
	exploreRules = slices.Concat(deny("*"), allow("shell", "grep", "glob", "webfetch", "websearch", "read"), envFileRules, deny("subagent"), allow("external_directory"))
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
	add := func(id, mode string, hidden bool, rules ...[]rule) {
		agents = append(agents, &agent{Agent: Agent{ID: id, Mode: mode, Hidden: hidden}, builtIn: slices.Concat(rules...)})
	}
	if l.switchedOff(agentPlugin) == nil {
		add("build", "primary", false, allow("question"))
		add("general", "subagent", false, deny("question", "subagent"))
		add("explore", "subagent", false, exploreRules)
		add("compaction", "primary", true)
		add("title", "primary", true, deny("*"))
		add("summary", "primary", true, deny("*"))
	}
	if l.switchedOff(planPlugin) == nil {
		add("plan", "primary", false, allow("question"), deny("edit"), builtIn(rulespool.Allow, underHome(l.Home, ".opencode/plan/*"), "edit"))
	}
	return agents
}

// switchedOff returns where the built-in plugin id was switched off, or nil if it is on.
func (l *loader) switchedOff(id string) (at *Origin) {
	for _, s := range l.sources {
		for _, w := range s.switches {
			prefix, wild := strings.CutSuffix(w.pattern, "*")
			switch {
			case w.pattern == "": // a bare "-" stops every plugin from loading
				return &w.origin
			case w.pattern == id || wild && (prefix == "" || strings.HasSuffix(prefix, ".") && strings.HasPrefix(id, prefix)):
				if at = nil; !w.on {
					at = &w.origin
				}
			}
		}
	}
	return at
}
