// Package schema names the parts of OpenCode's configuration that both reading and editing must know.
package schema

// These lists must not be changed by their users.
var (
	// Files are the names of the JSON files, in the order in which they load.
	Files = []string{"opencode.json", "opencode.jsonc"}
	// AgentFields are the fields of a JSON file that hold agents.
	AgentFields = []string{"agent", "mode", "agents"}
	// Modes are the values of an agent's "mode".
	Modes = []string{"primary", "subagent", "all"}
	// RuleFields are the fields of a V2 rule or a policy.
	RuleFields = []string{"action", "resource", "effect"}
	// WithoutPatterns are the keys of a V1 agent's "permission" that take only an effect.
	WithoutPatterns = []string{"question", "websearch", "doom_loop"}
	// PolicyActions are all the actions that a policy can have.
	PolicyActions = []string{"tool.use", "mcp.use", "skill.use", "plugin.use", "integration.use", "provider.use", "integration.connect"}
)

// IsV1Markdown tells the generation of a markdown agent from its keys. It is V2 if
// it has a key of V2 alone, or none but those that both generations have.
func IsV1Markdown(keys []string) bool {
	v1 := false
	for _, key := range keys {
		switch key {
		case "permissions", "request", "system", "disabled":
			return false
		case "model", "variant", "description", "mode", "hidden", "color", "steps":
		default:
			v1 = true
		}
	}
	return v1
}
