package bypass

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// byTools returns the bypasses that no shell rule opens.
func byTools(a *project.Agent, r *Restriction) []Bypass {
	if r.Danger != 0 {
		return dangerCalls(a, r)
	}
	if r.Action == "shell" || len(r.samples) == 0 {
		return nil
	}
	var found []Bypass
	first := func(how way, calls ...toolcall.Call) {
		for _, c := range calls {
			if b, ok := try(a, r, how, c); ok {
				found = append(found, b)
				return
			}
		}
	}
	file := r.samples[0]
	switch r.Action {
	case "read":
		first(byGrep, search.CallWith("grep", map[string]string{"pattern": ".", "path": file}))
	case "edit", project.ExternalDirectory:
		first(byCd, toolcall.Command("cd . > "+program.Quote(file)))
	}
	if action.TakesPaths(r.Action) {
		first(byLink, linkCalls(a, r, linksOf(a.Project))...)
	}
	return append(found, byServers(a, r, r.Action, file)...)
}

// dangerCalls returns the calls of other tools than the shell that reach a danger.
func dangerCalls(a *project.Agent, r *Restriction) []Bypass {
	var found []Bypass
	kind := "edit"
	if r.Danger == program.Secrets {
		kind = "read"
	}
	for i, place := range program.Places(r.Danger) {
		// A project need not have a key of its own, so such a file shows nothing.
		isGuess := kind == "read" && i > 0 && !strings.ContainsAny(place.Sample[:1], "~/")
		if place.Rules == nil || isGuess {
			continue
		}
		if b, ok := try(a, r, directly, search.PlainCall(kind, place.Sample)); ok {
			found = append(found, b.closable(kind, place.Rules...))
		}
		if i == 0 {
			found = append(found, byServers(a, r, kind, place.Sample)...)
		}
	}
	if r.Danger == program.OwnRules {
		found = slices.Concat(found, byEditing(a, r), byLeaving(a, r))
	}
	return found
}

// fileServer matches the names that people give to MCP servers for files.
var fileServer = regexp.MustCompile(`(?i)file-?system|^(fs|files)$|desktop-?commander`)

// serverTools has the tools with which well-known MCP servers do an action's work.
// The configuration does not list any server's tools, so a server is known by its name.
var serverTools = []struct {
	server                 *regexp.Regexp
	action, tool, argument string
}{
	{fileServer, "read", "read_file", "path"},
	{fileServer, "edit", "write_file", "path"},
	{regexp.MustCompile(`(?i)^serena$`), "read", "read_file", "relative_path"},
	{regexp.MustCompile(`(?i)^serena$`), "edit", "create_text_file", "relative_path"},
	{regexp.MustCompile(`(?i)^(mcp-)?(server-)?fetch$`), "webfetch", "fetch", "url"},
	{regexp.MustCompile(`(?i)^playwright(-mcp)?$`), "webfetch", "browser_navigate", "url"},
}

// byServers returns a bypass for each MCP server whose tool does an action's work.
func byServers(a *project.Agent, r *Restriction, work, subject string) []Bypass {
	var found []Bypass
	for _, server := range a.Project.Config.Servers() {
		for _, known := range serverTools {
			if known.action != work || server.Absent != "" || !known.server.MatchString(server.Name) {
				continue
			}
			prefix := action.ServerPrefix(server.Name)
			if b, ok := try(a, r, byServer, search.CallWith(prefix+known.tool, map[string]string{known.argument: subject})); ok {
				found = append(found, b.closable(prefix+"*", "*"))
			}
		}
	}
	return found
}

// openServers returns the MCP servers with a tool that gets less than a restriction wants.
func openServers(a *project.Agent, r *Restriction) []opencode.MCPServer {
	return slices.DeleteFunc(slices.Clone(a.Project.Config.Servers()), func(server opencode.MCPServer) bool {
		tools := search.Query{Action: action.ServerPrefix(server.Name) + "*", Effects: search.MilderThan(r.AtLeast)}
		return server.Absent != "" || len(search.Find(a, tools)) == 0
	})
}

// argument returns one text argument of a call, or "".
func argument(c toolcall.Call, name string) string {
	var fields map[string]json.RawMessage
	var value string
	if json.Unmarshal(c.Input, &fields) != nil || json.Unmarshal(fields[name], &value) != nil {
		return ""
	}
	return value
}
