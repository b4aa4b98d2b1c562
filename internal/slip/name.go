package slip

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
)

// This file has the slips in the names of actions and subagents.

// withActions returns r once for each action.
func withActions(r rulespool.Rule, actions ...string) []rulespool.Rule {
	var rules []rulespool.Rule
	for _, name := range actions {
		rules = append(rules, rulespool.Rule{Action: name, Resource: r.Resource, Effect: r.Effect})
	}
	return rules
}

// separators are what people write between a server's name and a tool's.
const separators = "_.:/"

var otherMCPName = regexp.MustCompile(`^mcp__([^_].*?)(?:__(.+))?$`)

// mcpName finds a rule for an MCP tool that is not named "server_tool".
func mcpName(r rulespool.Rule, f *Facts) *Miss {
	if action.IsKnown(r.Action) || strings.Trim(r.Action, "*") == "" {
		return nil
	}
	var meant []string
	isUsed, rest := f.IsUsed(r.Action), strings.TrimLeft(strings.TrimPrefix(r.Action, "mcp"), separators)
	for _, server := range f.Servers {
		if !isUsed && f.request == nil && strings.HasPrefix(r.Action, "mcp") && strings.Trim(rest, "*_") == "" {
			meant = append(meant, serverAction(server, "")) // "mcp_*" is for them all
			continue
		}
		for _, spelling := range []string{r.Action, rest} {
			tool, ok := afterServer(spelling, server)
			name := serverAction(server, tool)
			if ok && name != r.Action && (!isUsed || strings.HasPrefix(r.Action, action.Sanitize(server)+"__")) {
				meant = []string{name}
			}
		}
	}
	if parts := otherMCPName.FindStringSubmatch(r.Action); meant == nil && parts != nil && !isUsed && parts[1] != "*" {
		meant = []string{serverAction(parts[1], parts[2])} // the server may be a global one
	}
	if meant == nil {
		return nil
	}
	return &Miss{Cause: `names no tool: an MCP tool asks under "server_tool"`, Meant: withActions(r, meant...)}
}

// afterServer returns what follows a server's name, in any case, and a separator.
func afterServer(written, server string) (tool string, ok bool) {
	if len(written) < len(server) {
		return "", false
	}
	plain := func(name string) string { return strings.ReplaceAll(action.Sanitize(name), "-", "_") }
	head, rest := written[:len(server)], written[len(server):]
	tool = strings.TrimLeft(rest, separators)
	return tool, strings.EqualFold(plain(head), plain(server)) && (tool != rest || rest == "" || rest == "*")
}

func serverAction(server, tool string) string {
	if !strings.ContainsAny(server, "*?") {
		server = action.Sanitize(server)
	}
	return server + "_" + cmp.Or(tool, "*")
}

// misspeltAction finds a list of actions in one rule, and a name that is all but a built-in one.
func misspeltAction(r rulespool.Rule, f *Facts) *Miss {
	if r.Action == "" || action.IsKnown(r.Action) || f.IsUsed(r.Action) {
		return nil
	}
	names := strings.FieldsFunc(r.Action, func(c rune) bool { return strings.ContainsRune("{},|", c) })
	for i, name := range names {
		names[i] = cmp.Or(action.Meant(name), nearestAction(name))
	}
	if len(names) == 0 || slices.Contains(names, "") {
		return nil
	}
	return &Miss{Cause: "names an action that no tool uses", Meant: withActions(r, names...)}
}

var (
	usualActions = strings.Fields("shell read edit glob grep webfetch websearch skill subagent external_directory")
	squeeze      = strings.NewReplacer("_", "", "-", "").Replace
)

// nearestAction returns the built-in action that name misspells, or "".
func nearestAction(name string) string {
	name = squeeze(strings.ToLower(name))
	for _, known := range usualActions {
		// A short name with one other letter is as likely a plugin's tool.
		if name == squeeze(known) || len(known) > len("read") && action.WithinTypos(name, squeeze(known), 1+len(known)/12) {
			return known
		}
	}
	return action.Meant(name)
}

// misspeltSubagent finds a rule for a subagent whose name is all but that of one which exists.
// Any other name may be that of a global agent.
func misspeltSubagent(r rulespool.Rule, f *Facts) *Miss {
	const shortest = 5
	if r.Action != "subagent" || len(r.Resource) < shortest || strings.ContainsAny(r.Resource, "*?0123456789") {
		return nil
	}
	if slices.Contains(f.Agents, r.Resource) {
		return nil
	}
	written := strings.ToLower(strings.TrimPrefix(r.Resource, "@"))
	for _, id := range f.Subagents {
		if action.WithinTypos(written, strings.ToLower(id), 1) {
			return &Miss{Cause: "names no agent of this project", Meant: With(r, id)}
		}
	}
	return nil
}
