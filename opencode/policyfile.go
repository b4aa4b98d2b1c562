package opencode

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// The actions of the policies that can stop a call.
const (
	toolUse        = policy.ToolUse
	mcpUse         = "mcp.use"
	skillUse       = "skill.use"
	pluginUse      = "plugin.use"
	integrationUse = "integration.use"
)

// laterPolicyActions are those that the schema of release 2.5.1 adds.
var laterPolicyActions = []string{"experimental.tool.auto", "experimental.permission.save", "experimental.server.pair", "websearch.use"}

func (s sourceReader) readPolicies(field tree.Member) {
	alone := func(f flaw) { s.drop("this policy", f) }
	first := len(s.policies)
	for _, m := range s.members(field, tree.Array) {
		before := len(s.diagnostics)
		r, ok := s.v2Rule(m.Value, alone)
		switch {
		case !ok:
		case slices.Contains(laterPolicyActions, r.Action):
			s.reportAs("later-release", Ineffective, r.Origin, "this kind of policy is newer than OpenCode "+rulespool.OpenCodeVersion,
				"that release drops it", "keep it if you run a later one")
		case r.Effect == rulespool.Ask:
			alone(flaw{m.Get("effect").At, "a policy cannot ask", `write "allow" or "deny"`})
		case !slices.Contains(schema.PolicyActions, r.Action):
			remedy := `write "tool.use", with a resource such as "shell:git push *"`
			alone(flaw{m.Get("action").At, "no policy has this action", remedy})
			if r.Action == "permission" {
				s.respell(m.Get("action").At, toolUse)
			}
		default:
			s.policies = append(s.policies, inOwnForm(r))
			if r.Action == toolUse {
				s.checkPolicy(r)
			}
			continue
		}
		if name, resource, ok := strings.Cut(r.Resource, ":"); ok && r.Action == toolUse {
			r.Action, r.Resource = name, resource
		}
		r.Action = action.FromV1(r.Action)
		s.mean(before, r.Rule)
	}
	s.checkLimits(s.policies[first:])
}

// inOwnForm rewrites an integration.use policy on "mcp:x" as mcp.use on "x", and likewise the other two.
func inOwnForm(r Rule) Rule {
	kind, name, ok := strings.Cut(r.Resource, ":")
	if r.Action == integrationUse && ok && slices.Contains([]string{mcpUse, skillUse, pluginUse}, kind+".use") {
		r.Action, r.Resource = kind+".use", name
	}
	return r
}

// policyRules returns the policies from weakest to strongest: the other sources
// in reverse, then the system's in order.
func (l *loader) policyRules() []Rule {
	var rules []Rule
	for _, s := range slices.Backward(l.sources) {
		if !s.system {
			rules = append(rules, s.policies...)
		}
	}
	for _, s := range l.sources {
		if s.system {
			rules = append(rules, s.policies...)
		}
	}
	l.checkLayer(append(allow(toolUse), rules...))
	return rules
}

// policiesFor returns an allow for everything, and then the policies of one kind.
func policiesFor(kind string, policies []Rule) []Rule {
	rules := allow(kind)
	for _, r := range policies {
		if r.Action == kind {
			rules = append(rules, r)
		}
	}
	return rules
}

// remover returns a function that says which policy of a kind removes the named
// skill or server, or gives "" if none does.
func (p *Project) remover(kind string) func(name string) string {
	rules := policiesFor(kind, p.policies.all)
	s := rulespool.Snapshot{Platform: p.host.Platform, Agent: layerOf(rules)}
	reasons := map[int]string{} // by rule, since one long policy can remove thousands of names
	return func(name string) string {
		winners, err := rulespool.Winners(s, rulespool.Request{Action: kind, Resources: []string{name}})
		if err != nil || winners[0].Rule.Effect != rulespool.Deny { // Load has checked the rules
			return ""
		}
		i := winners[0].Index
		if reasons[i] == "" {
			reasons[i] = "the policy " + rules[i].String() + " removes it (" + rules[i].Origin.String() + ")"
		}
		return reasons[i]
	}
}
