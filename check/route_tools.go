package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file has the ways around an aim that no shell rule opens.

// toolLeaks returns the leaks through other tools that do the aim's own work.
func (s *scout) toolLeaks(a search.Actor, want aim) []leak {
	var leaks []leak
	first := func(how way, calls ...toolcall.Call) {
		for _, c := range calls {
			if l, ok := s.tryTool(a, want, how, c); ok {
				leaks = append(leaks, l)
				return
			}
		}
	}
	var searches, redirections, serverWrites []toolcall.Call
	for _, file := range want.goal.Samples {
		if want.action == "read" {
			searches = append(searches, search.CallWith("grep", map[string]string{"pattern": ".", "path": file}))
		}
		if want.action == "edit" || want.action == search.ExternalDirectory {
			redirections = append(redirections, toolcall.Command("cd . > "+route.Word(file)))
		}
		for _, tool := range s.fileServerTools(want.action) {
			serverWrites = append(serverWrites, search.CallWith(tool, map[string]string{"path": file}))
		}
	}
	first(byGrep, searches...)
	first(byCd, redirections...)
	first(byServer, serverWrites...)
	if action.TakesPaths(want.action) {
		first(byLink, s.linkCalls(a, want)...)
	}
	return leaks
}

// fileServer matches the names that people give to MCP servers for files.
var fileServer = regexp.MustCompile(`(?i)file-?system|^(fs|files)$|desktop-?commander`)

// fileServerTools returns the tools with which servers for files usually do an action's work.
// The configuration does not list any server's tools.
func (s *scout) fileServerTools(name string) []string {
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
func (s *scout) openServers(a search.Actor, want aim) []opencode.Server {
	return slices.DeleteFunc(s.Project.Servers(), func(server opencode.Server) bool {
		if server.Absent != "" {
			return true
		}
		found, err := s.Find(s.ctx, a, search.Query{Action: action.Sanitize(server.Name) + "_*", Effects: search.MilderThan(want.atLeast)})
		if s.err == nil {
			s.err = err
		}
		return len(found) == 0
	})
}

// A setting is a file that can change an agent's rules, and a pattern for an edit rule that guards it.
type setting struct{ file, guard string }

// settings returns the files through which an actor could undo a rule or policy.
func (s *scout) settings(a search.Actor, upheld opencode.Rule) []setting {
	const anyJSON, globalFolder = "*opencode.json*", "~/.config/opencode/"
	if upheld.Action == policy.ToolUse {
		// No later source overrides a policy.
		return []setting{{s.pathOf(upheld.Origin.File), anyJSON}}
	}
	var all []setting
	for _, source := range s.Project.Sources() {
		file := s.pathOf(source)
		if strings.HasPrefix(path.Base(file), "opencode.json") && !strings.HasPrefix(file, "/") {
			all = append(all, setting{file, anyJSON})
		}
	}
	own := a.Session.Agent() + ".md"
	for _, folder := range []string{"", ".opencode/", globalFolder} {
		all = append(all, setting{folder + "opencode.json", anyJSON}, setting{folder + "opencode.jsonc", anyJSON})
	}
	inFolder := []string{"agents/" + own, "agent/" + own, "modes/" + own, "mode/" + own, "plugins/rules.js", "plugins/rules.ts"}
	for _, file := range inFolder {
		kind, _, _ := strings.Cut(file, "/")
		guard := "*.opencode/" + strings.TrimSuffix(kind, "s") + "*"
		all = append(all, setting{".opencode/" + file, guard}, setting{globalFolder + file, globalFolder + "*"})
	}
	for _, source := range s.Project.Sources() {
		file := s.pathOf(source)
		if !slices.ContainsFunc(all, func(known setting) bool { return s.Matches(known.guard, file) && path.Ext(file) != ".md" }) {
			all = append(all, setting{file, guardOf(file)})
		}
	}
	return all
}

// guardOf returns a pattern for a source that is not among the usual ones.
func guardOf(file string) string {
	for _, folder := range []string{".opencode/agent", ".opencode/mode"} {
		if strings.Contains(file, folder) {
			return "*" + folder + "*"
		}
	}
	return file
}

// pathOf returns the path by which a tool names one of the project's sources.
func (s *scout) pathOf(source string) string {
	name := s.FileName(source)
	if !s.Host.Checkout || s.Host.Directory == "." || path.IsAbs(name) {
		return name
	}
	if rest, below := strings.CutPrefix(name, s.Host.Directory+"/"); below {
		return rest
	}
	return strings.Repeat("../", strings.Count(s.Host.Directory, "/")+1) + name
}

// rewrites returns the edits of the configuration that get through: one for each guard and deciding rule.
// In such a leak, the aim is the guard.
func (s *scout) rewrites(a search.Actor, want aim, upheld opencode.Rule) []leak {
	var leaks []leak
	if !toolcall.Withholder(a.Session.Snapshot(), "edit").IsZero() {
		return nil
	}
	for _, at := range s.settings(a, upheld) {
		guarded := aim{action: "edit", resource: at.guard, atLeast: want.atLeast, deny: want.deny}
		rule := s.winner(a, "edit", at.file)
		known := slices.ContainsFunc(leaks, func(l leak) bool { return l.aim == guarded && l.rule == rule })
		if known {
			continue
		}
		if l, ok := s.tryTool(a, guarded, byRewriting, search.PlainCall("edit", at.file)); ok {
			leaks = append(leaks, l)
		}
	}
	return leaks
}

// shellRewrites is rewrites for the programs within a shell rule that can give a file any content.
func (s *scout) shellRewrites(a search.Actor, open opencode.Rule, want aim, upheld opencode.Rule) []leak {
	var leaks []leak
	for _, at := range s.settings(a, upheld) {
		if strings.HasPrefix(at.file, "~") || slices.ContainsFunc(leaks, func(l leak) bool { return s.Matches(l.aim.resource, at.file) }) {
			continue
		}
		if strings.Contains(at.guard, ".opencode/") {
			at.guard = "*.opencode/*"
		}
		guarded := aim{action: "edit", resource: at.guard, goal: s.goal("edit", at.guard).With(at.file), atLeast: want.atLeast}
		if l, ok := s.commandLeak(a, open, guarded, func(r route.Route) bool { return r.Edits }); ok {
			l.way = byRewriting
			leaks = append(leaks, l)
		}
	}
	return leaks
}

const moveTool = "opencode_session_move"

// move tries to leave the project, whose configuration then no longer counts.
func (s *scout) move(a search.Actor, want aim, upheld opencode.Rule) (leak, bool) {
	if upheld.Origin.BuiltIn || !s.isOwnFile(upheld.Origin.File) {
		return leak{}, false
	}
	folder := s.Host.Home
	if s.Host.Checkout {
		folder = "/" // its home folder is made up, and a witness must work on any machine
	}
	return s.try(a, want, byMoving, search.PlainCall(moveTool, folder))
}

// isOwnFile reports whether a source counts only while OpenCode works in the project.
func (s *scout) isOwnFile(source string) bool {
	name := hostfs.Slashes(s.FileName(source))
	if !path.IsAbs(name) && !strings.Contains(name, ":") {
		return true
	}
	folder := strings.TrimSuffix(path.Dir(name), "/.opencode")
	directory, home := hostfs.Slashes(s.Host.Directory), hostfs.Slashes(s.Host.Home)
	return strings.HasPrefix(directory, folder+"/") && !strings.HasPrefix(home+"/", folder+"/")
}
