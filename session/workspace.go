package session

import (
	"fmt"
	"sync"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A workspace is a project as package toolcall needs it. The catalogs that only
// one tool needs are made when it is first called.
type workspace struct {
	toolcall.Workspace
	root      func() string
	skills    func() (*toolcall.Catalog, error)
	subagents func() *toolcall.Catalog
}

func newWorkspace(p *opencode.Project) *workspace {
	w := &workspace{Workspace: placeOf(p.Host())}
	w.Catalog = &toolcall.Catalog{Absent: p.AbsentTools(), Partial: p.HasPlugins()}
	w.root = sync.OnceValue(func() string { return rootOf(w.Workspace) })
	if len(p.PolicyRules()) > 0 {
		w.Catalog.Policies = p.Policies()
	}
	for _, s := range p.Servers() {
		server := toolcall.MCPServer{Name: s.Name, Direct: s.Direct, Absent: s.Absent, Disabled: s.Disabled}
		w.Catalog.Servers = append(w.Catalog.Servers, server)
	}
	w.skills = sync.OnceValues(func() (*toolcall.Catalog, error) { return withSkills(*w.Catalog, p) })
	w.subagents = sync.OnceValue(func() *toolcall.Catalog { return withSubagents(*w.Catalog, p) })
	return w
}

// placeOf returns the disk and the folders among which a host's calls are made.
func placeOf(host opencode.Host) toolcall.Workspace {
	w := toolcall.Workspace{FS: host.FS, Home: host.Home, Directory: host.Directory, Platform: host.Platform, Env: host.Env}
	syntax := hostfs.SyntaxFor(host.Platform)
	switch {
	case host.Checkout: // it lies in the home folder of an otherwise empty disk
		w.Root = syntax.Join(host.Home, "project")
		w.Directory = syntax.Join(w.Root, host.Directory)
		w.FS = hostfs.Mount{At: syntax.Name(w.Root), FS: host.FS}
	case syntax == hostfs.Windows && hostfs.SyntaxOf(host.Directory) == hostfs.POSIX:
		w.Directory = "C:" + host.Directory
		if host.FS != nil { // a server's disk may be unknown
			w.FS = hostfs.Mount{At: "C:", FS: host.FS}
		}
	}
	return w
}

// rootOf returns the top of the project. If the search fails it returns "", so
// that only the calls which need a root fail, each with the cause.
func rootOf(w toolcall.Workspace) string {
	if w.Root != "" || w.FS == nil { // a server's disk may be unknown
		return w.Root
	}
	syntax := hostfs.SyntaxFor(w.Platform)
	root, err := hostfs.Root(w.FS, syntax, syntax.Resolve("", w.Directory))
	if err != nil {
		return ""
	}
	return root
}

func withSkills(c toolcall.Catalog, p *opencode.Project) (*toolcall.Catalog, error) {
	skills, err := p.Skills()
	c.Skills = map[string]string{}
	for _, skill := range skills {
		c.Skills[skill.ID] = skill.Absent
	}
	return &c, err
}

func withSubagents(c toolcall.Catalog, p *opencode.Project) *toolcall.Catalog {
	c.Subagents = map[string]string{}
	for _, agent := range p.Agents() {
		c.Subagents[agent.ID] = ""
		if agent.Mode == "primary" {
			c.Subagents[agent.ID] = "it is a primary agent"
		}
	}
	return &c
}

// workspaceFor returns all that a call of the named tool needs.
func (s Session) workspaceFor(tool string) (w toolcall.Workspace, err error) {
	if s.project == nil {
		return w, errZero
	}
	w = s.workspace.Workspace
	w.Root, w.Past = s.workspace.root(), s.past
	switch tool {
	case "shell", "bash":
		w.Shell, err = s.project.Shell()
	case "skill":
		w.Catalog, err = s.workspace.skills()
	case "subagent":
		w.Catalog = s.workspace.subagents()
		if limit := s.project.SubagentDepth(); s.depth >= limit {
			why := fmt.Sprintf("experimental.subagent_depth lets subagents nest only %d deep", limit)
			w.Catalog = &toolcall.Catalog{Absent: map[string]string{"subagent": why}}
		}
	}
	return w, err
}
