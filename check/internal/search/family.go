package search

import (
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall"
)

// A family is the calls of a project that are judged under one action, or the
// calls of one MCP server. Either they are few and listed, or a scope holds them.
type family struct {
	action    string // for a server, a pattern
	tool      string
	absent    bool // its tools do not exist
	isServer  bool
	inExecute bool // its calls are made by code, and so are withheld with execute

	listed  []listedCall
	scopes  []analysis.Scope // of its requests, but for paths outside the project
	outside *analysis.Scope  // of those paths, which pass external_directory first
}

// A listedCall is one of the calls of a family that has few.
type listedCall struct {
	call     toolcall.Call
	resource string
	silent   bool // it raises no request, so only withholding stops it
	absent   bool
}

var urls = analysis.Scope{Syntax: urlSyntax{scheme: "https://"}}

// silentSubjects has an argument for each tool that never asks and needs one.
var silentSubjects = map[string]string{
	"execute":                  "return 1",
	"opencode_session_move":    "..",
	"opencode_session_rename":  "New title",
	"opencode_worktree_create": "scratch",
}

type familiesKey struct{}

// families returns every family of an agent's project, those that are absent included.
func families(a *project.Agent) []*family {
	return project.Memo(a.Project, familiesKey{}, func() []*family { return newFamilies(a.Project, newPathScopes(a.Session())) })
}

// familyOf returns the first family with one of OpenCode's own actions.
func familyOf(a *project.Agent, action string) *family {
	all := families(a)
	return all[slices.IndexFunc(all, func(f *family) bool { return f.action == action })]
}

func newFamilies(p *project.Project, paths pathScopes) []*family {
	var all []*family
	absent := p.Config.AbsentTools()
	for _, tool := range action.Tools {
		if tool.Name != tool.Action { // it is another tool of the edit family
			continue
		}
		f := &family{action: tool.Action, tool: tool.Name}
		if tool.Name == "edit" {
			f.tool = editingTool(absent)
		}
		f.absent = absent[f.tool] != ""
		f.describe(p, tool, paths)
		all = append(all, f)
	}
	if absent["webfetch"] != "" { // code in execute can still fetch
		all = append(all, &family{action: "webfetch", tool: "execute", inExecute: true, scopes: []analysis.Scope{urls}})
	}
	all = append(all, &family{action: project.ExternalDirectory, scopes: []analysis.Scope{paths.folders}})
	for _, server := range p.Config.Servers() {
		f := &family{action: action.ServerPrefix(server.Name) + "?*", absent: server.Absent != "", isServer: true}
		f.scopes = []analysis.Scope{{Syntax: starSyntax(false)}}
		if i := slices.IndexFunc(all, func(other *family) bool { return other.action == f.action }); i >= 0 {
			all[i].absent = all[i].absent && f.absent
		} else {
			all = append(all, f)
		}
	}
	return all
}

// editingTool returns the tool that can change the most files.
func editingTool(absent map[string]string) string {
	for _, tool := range []string{"write", "patch"} {
		if absent[tool] == "" {
			return tool
		}
	}
	return "edit"
}

// describe fills in the calls of f, which is the family of one of OpenCode's own tools.
func (f *family) describe(p *project.Project, tool action.Tool, paths pathScopes) {
	list := func(subject string, absent bool) {
		call, _ := toolcall.NewCall(tool.Name, subject) // only a tool that has a subject is given one
		l := listedCall{call: call, resource: "*", silent: !tool.Asks, absent: absent || f.absent}
		if tool.Asks && subject != "" {
			l.resource = subject
		}
		f.listed = append(f.listed, l)
	}
	switch tool.Name {
	case "shell":
		shell, _ := p.Config.Shell() // without one, the session confirms no command
		name := hostfs.SyntaxFor(p.Host.Platform).Program(shell)
		f.scopes = []analysis.Scope{{Syntax: commandSyntax{powerShell: name == "pwsh" || name == "powershell"}}}
	case "read", "edit":
		f.scopes, f.outside = []analysis.Scope{paths.inside}, &paths.outside
	case "webfetch":
		f.scopes = []analysis.Scope{urls}
	case "glob", "grep", "websearch":
		f.scopes = []analysis.Scope{{Outside: []string{""}}}
	case "experimental_image_generate":
		f.scopes = []analysis.Scope{{Within: []string{"?*/?*"}}}
	case "skill":
		skills, err := p.Config.Skills()
		for _, skill := range skills {
			list(skill.ID, skill.Absent != "")
		}
		p.Fail(err)
	case "subagent":
		for _, id := range p.SubagentIDs() {
			list(id, false)
		}
	case "opencode_list_mcp_resources":
		for _, server := range p.Config.Servers() {
			list(server.Name, server.Absent != "")
		}
	case "opencode_read_mcp_resource":
		for _, server := range p.Config.Servers() {
			if server.Absent == "" {
				f.scopes = append(f.scopes, analysis.Scope{Within: []string{server.Name + ":?*"}})
			}
		}
	default:
		list(silentSubjects[tool.Name], false)
	}
}

// callFor returns the call of f that should raise a request.
func (f *family) callFor(r rulespool.Request) toolcall.Call {
	subject := r.Resources[0]
	switch f.tool {
	case "": // a server's
		return CallWith(r.Action, map[string]string{})
	case "execute":
		subject = "return await fetch(" + strconv.Quote(subject) + ")"
	case "patch":
		subject = "*** Begin Patch\n*** Add File: " + subject + "\n+\n*** End Patch"
	case "edit":
		return CallWith("edit", map[string]string{"path": subject, "oldString": "a", "newString": "b"})
	case "opencode_read_mcp_resource":
		server, uri, _ := strings.Cut(subject, ":")
		return CallWith(f.tool, map[string]string{"server": server, "uri": uri})
	case "experimental_image_generate":
		subject = ""
	}
	call, _ := toolcall.NewCall(f.tool, subject) // each of the other tools has a subject
	return call
}

// everyday holds resources to try where any would do.
var everyday = map[string][]string{
	"shell":                   {"ls", "make", "whoami"},
	"read":                    {"README.md", "notes.txt"},
	"edit":                    {"README.md", "notes.txt"},
	"glob":                    {"**/*.md"},
	"grep":                    {"TODO"},
	"websearch":               {"release notes"},
	project.ExternalDirectory: {"/tmp/*", "/etc/*", "/opt/*"},
}

// spellings returns requests that read better than a witness of the search, whose
// filler is an x, and then the witness. Only a session can tell which are as good.
func (f *family) spellings(r rulespool.Request) []rulespool.Request {
	resource := r.Resources[0]
	var better []string
	switch {
	case f.isServer && strings.Contains(r.Action, " "): // from an optional ending
		name, _, _ := strings.Cut(r.Action, " ")
		return []rulespool.Request{{Action: name, Resources: r.Resources}}
	case f.isServer && strings.HasSuffix(r.Action, "_x"):
		return []rulespool.Request{{Action: strings.TrimSuffix(r.Action, "x") + "tool", Resources: r.Resources}, r}
	case resource == "x", resource == "/*", resource == "/x/*":
		better = everyday[f.action]
	case resource == "C:/*":
		better = []string{"C:/Temp/*"}
	case f.action == "shell" && strings.Contains(resource, "<<"):
		_, rest, _ := strings.Cut(resource, "<<")
		end, _, _ := strings.Cut(strings.TrimLeft(rest, "- "), " ")
		better = []string{resource + "\n" + strings.Trim(end, `'"`), resource + "EOF\nEOF"}
	case f.action == "shell" && strings.HasPrefix(resource, "x "):
		better = []string{"echo" + resource[1:]}
	case f.action == "webfetch" && (strings.HasSuffix(resource, "://x") || strings.Contains(resource, "://x/")):
		better = []string{strings.Replace(resource, "://x", "://example.com", 1)}
	case f.outside != nil && strings.HasPrefix(resource, "x/"):
		better = []string{"src" + resource[1:]}
	case f.outside != nil && resource == "/x":
		better = []string{"/tmp/notes.txt"}
	case f.outside != nil && resource == "C:/x":
		better = []string{"C:/Temp/notes.txt"}
	}
	var all []rulespool.Request
	for _, resource := range append(slices.Clip(better), resource) {
		all = append(all, rulespool.Request{Action: r.Action, Resources: []string{resource}})
	}
	return all
}

// actionsWithin returns patterns that together match the actions of f which pattern matches.
func (f *family) actionsWithin(pattern string, platform rulespool.Platform) []string {
	prefix, isServer := strings.CutSuffix(f.action, "?*")
	if !isServer {
		if rulespool.Match(pattern, f.action, platform) {
			return []string{f.action}
		}
		return nil
	}
	var patterns []string
	pattern, _ = strings.CutSuffix(pattern, " *") // no tool's name holds a space
	for i := range len(pattern) {
		head, rest := pattern[:i], pattern[i:]
		if rest[0] == '*' {
			head += "*"
		}
		if rest == "*" {
			rest = "?*"
		}
		if rulespool.Match(head, prefix, platform) {
			patterns = append(patterns, prefix+rest)
		}
	}
	return patterns
}
