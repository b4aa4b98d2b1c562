package leak

import (
	"regexp"
	"slices"

	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file has the ways around an aim that no shell rule opens.

// toolLeaks returns the leaks through other tools that do the aim's own work.
func (s *Scout) toolLeaks(a search.Actor, want Aim) []Leak {
	var leaks []Leak
	first := func(how way, calls ...toolcall.Call) {
		if l, ok := s.firstLeak(a, want, how, calls); ok {
			leaks = append(leaks, l)
		}
	}
	var searches, redirections, serverCalls []toolcall.Call
	for _, file := range want.goal.Samples {
		if want.action == "read" {
			searches = append(searches, search.CallWith("grep", map[string]string{"pattern": ".", "path": file}))
		}
		if want.action == "edit" || want.action == search.ExternalDirectory {
			redirections = append(redirections, toolcall.Command("cd . > "+route.Word(file)))
		}
		for _, tool := range s.fileServerTools(want.action) {
			serverCalls = append(serverCalls, search.CallWith(tool, map[string]string{"path": file}))
		}
	}
	first(byGrep, searches...)
	first(byCd, redirections...)
	first(byServer, serverCalls...)
	if action.TakesPaths(want.action) {
		first(byLink, s.linkCalls(a, want)...)
	}
	return leaks
}

// fileServer matches the names that people give to MCP servers for files.
var fileServer = regexp.MustCompile(`(?i)file-?system|^(fs|files)$|desktop-?commander`)

// fileServerTools returns the tools with which servers for files usually do an action's work.
// The configuration does not list any server's tools.
func (s *Scout) fileServerTools(name string) []string {
	suffix := map[string]string{"read": "_read_file", "edit": "_write_file"}[name]
	var tools []string
	for _, server := range s.Project.Servers() {
		if suffix != "" && server.Absent == "" && fileServer.MatchString(server.Name) {
			tools = append(tools, action.Sanitize(server.Name)+suffix)
		}
	}
	return tools
}

// openServers returns the MCP servers with a tool that gets less than an aim wants.
func (s *Scout) openServers(a search.Actor, want Aim) []opencode.MCPServer {
	return slices.DeleteFunc(s.Project.Servers(), func(server opencode.MCPServer) bool {
		if server.Absent != "" {
			return true
		}
		tools := search.Query{Action: action.Sanitize(server.Name) + "_*", Effects: search.MilderThan(want.atLeast)}
		return len(s.sightings(a, tools)) == 0
	})
}

// firstLeak returns the first of some calls that gets through.
func (s *Scout) firstLeak(a search.Actor, want Aim, how way, calls []toolcall.Call) (Leak, bool) {
	for _, c := range calls {
		if l, ok := s.attemptTool(a, want, how, c); ok {
			return l, true
		}
	}
	return Leak{}, false
}
