package bypass

import (
	"regexp"
	"slices"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file has the ways around an aim that no shell rule opens.

// toolLeaks returns the leaks through other tools that do the aim's own work.
func (s *Scout) toolLeaks(a *project.Agent, want Aim) []Leak {
	var leaks []Leak
	first := func(how way, calls ...toolcall.Call) {
		if l, ok := s.firstLeak(a, want, how, calls); ok {
			leaks = append(leaks, l)
		}
	}
	var searches, redirections []toolcall.Call
	for _, file := range want.goal.Samples {
		if want.action == "read" {
			searches = append(searches, search.CallWith("grep", map[string]string{"pattern": ".", "path": file}))
		}
		if want.action == "edit" || want.action == project.ExternalDirectory {
			redirections = append(redirections, toolcall.Command("cd . > "+route.Word(file)))
		}
	}
	first(byGrep, searches...)
	first(byCd, redirections...)
	leaks = append(leaks, s.serverLeaks(a, want)...)
	if action.TakesPaths(want.action) {
		first(byLink, s.linkCalls(a, want)...)
	}
	return leaks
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
	{regexp.MustCompile(`(?i)^(mcp-)?(server-)?fetch$`), "webfetch", "fetch", "url"},
	{regexp.MustCompile(`(?i)^playwright(-mcp)?$`), "webfetch", "browser_navigate", "url"},
}

// serverLeaks returns a leak for each MCP server whose tool does an aim's work.
func (s *Scout) serverLeaks(a *project.Agent, want Aim) []Leak {
	var leaks []Leak
	for _, known := range serverTools {
		if known.action != want.action || len(want.goal.Samples) == 0 {
			continue
		}
		for _, server := range s.Config.Servers() {
			if server.Absent != "" || !known.server.MatchString(server.Name) {
				continue
			}
			name := action.Sanitize(server.Name)
			call := search.CallWith(name+"_"+known.tool, map[string]string{known.argument: want.goal.Samples[0]})
			if l, ok := s.attemptTool(a, want, byServer, call); ok {
				l.server = name
				leaks = append(leaks, l)
			}
		}
	}
	return leaks
}

// openServers returns the MCP servers with a tool that gets less than an aim wants.
func (s *Scout) openServers(a *project.Agent, want Aim) []opencode.MCPServer {
	return slices.DeleteFunc(s.Config.Servers(), func(server opencode.MCPServer) bool {
		if server.Absent != "" {
			return true
		}
		tools := search.Query{Action: action.ServerPrefix(server.Name) + "*", Effects: search.MilderThan(want.atLeast)}
		return len(search.Find(a, tools)) == 0
	})
}

// firstLeak returns the first of some calls that gets through.
func (s *Scout) firstLeak(a *project.Agent, want Aim, how way, calls []toolcall.Call) (Leak, bool) {
	for _, c := range calls {
		if l, ok := s.attemptTool(a, want, how, c); ok {
			return l, true
		}
	}
	return Leak{}, false
}
