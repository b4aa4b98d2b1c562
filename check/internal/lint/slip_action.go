package lint

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
)

var otherMCPName = regexp.MustCompile(`^mcp__([^_].*?)(?:__(.+))?$`)

// mcpName finds a rule for an MCP tool that is not named "server_tool".
func (p *Pass) mcpName(r rulespool.Rule) (miss, bool) {
	if action.IsKnown(r.Action) || strings.Trim(r.Action, "*") == "" {
		return miss{}, false
	}
	names := p.serverActionsMeant(r.Action)
	if parts := otherMCPName.FindStringSubmatch(r.Action); names == nil && parts != nil && !p.IsUsed(r.Action) && parts[1] != "*" {
		names = []string{serverAction(parts[1], parts[2])} // the server may be a global one
	}
	how := miss{cause: `names no tool: an MCP tool asks under "server_tool"`}
	for _, name := range names {
		how.mended = append(how.mended, rulespool.Rule{Action: name, Resource: r.Resource, Effect: r.Effect})
	}
	return how, names != nil
}

// serverActionsMeant returns the actions of configured servers that written gets wrong.
func (p *Pass) serverActionsMeant(written string) []string {
	used := p.IsUsed(written)
	rest, prefixed := strings.CutPrefix(written, "mcp")
	rest = strings.TrimLeft(rest, "_.:/")
	var names []string
	for _, server := range p.Config.Servers() {
		if prefixed && !used && strings.Trim(rest, "*_") == "" {
			names = append(names, serverAction(server.Name, ""))
			continue
		}
		for _, spelling := range []string{written, rest} {
			tool, ok := afterServer(spelling, server.Name)
			name := serverAction(server.Name, tool)
			if ok && name != written && (!used || strings.HasPrefix(written, action.Sanitize(server.Name)+"__")) {
				names = []string{name}
			}
		}
	}
	return names
}

// afterServer returns what follows a server's name, in any case, and a separator.
func afterServer(written, server string) (tool string, ok bool) {
	if len(written) < len(server) {
		return "", false
	}
	same := func(a, b string) bool {
		return strings.EqualFold(strings.ReplaceAll(a, "-", "_"), strings.ReplaceAll(b, "-", "_"))
	}
	head, rest := written[:len(server)], written[len(server):]
	tool = strings.TrimLeft(rest, "_.:/")
	return tool, same(action.Sanitize(head), action.Sanitize(server)) && (tool != rest || rest == "" || rest == "*")
}

func serverAction(server, tool string) string {
	if tool == "" {
		tool = "*"
	}
	if !strings.ContainsAny(server, "*?") {
		server = action.Sanitize(server)
	}
	return server + "_" + tool
}

// misspeltAction finds a list of actions in one rule, and a name that is all but a built-in one.
func (p *Pass) misspeltAction(r rulespool.Rule) (miss, bool) {
	if r.Action == "" || action.IsKnown(r.Action) || p.IsUsed(r.Action) {
		return miss{}, false
	}
	how := miss{cause: "names an action that no tool uses"}
	for _, name := range strings.FieldsFunc(r.Action, func(c rune) bool { return strings.ContainsRune("{},|", c) }) {
		meant := nearestAction(name)
		if meant == "" {
			return miss{}, false
		}
		how.mended = append(how.mended, rulespool.Rule{Action: meant, Resource: r.Resource, Effect: r.Effect})
	}
	return how, how.mended != nil
}

// nearestAction returns the built-in action that name stands for or misspells, or "".
func nearestAction(name string) string {
	squeeze := strings.NewReplacer("_", "", "-", "").Replace
	name = squeeze(strings.ToLower(name))
	if meant := action.Meant(name); meant != "" {
		return meant
	}
	for _, known := range strings.Fields("shell read edit glob grep webfetch websearch skill subagent external_directory") {
		// A short name with one other letter is as likely a plugin's tool.
		if name == squeeze(known) || len(known) > len("read") && action.WithinTypos(name, squeeze(known), 1+len(known)/12) {
			return known
		}
	}
	return ""
}

// misspeltSubagent finds a rule for a subagent whose name is all but that of one which exists.
// Any other name may be that of a global agent.
func (p *Pass) misspeltSubagent(r rulespool.Rule) (miss, bool) {
	const shortest = 5
	if r.Action != "subagent" || len(r.Resource) < shortest || strings.ContainsAny(r.Resource, "*?0123456789") {
		return miss{}, false
	}
	if p.Agent(r.Resource) != nil {
		return miss{}, false
	}
	for _, agent := range p.Config.Agents() {
		written := strings.ToLower(strings.TrimPrefix(r.Resource, "@"))
		if agent.Mode != "primary" && action.WithinTypos(written, strings.ToLower(agent.ID), 1) {
			return miss{cause: "names no agent of this project", mended: withResources(r, agent.ID)}, true
		}
	}
	return miss{}, false
}
