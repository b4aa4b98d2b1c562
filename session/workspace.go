package session

import (
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A workspace is a project as package toolcall needs it. The catalogs that only
// one tool needs are made when it is first called.
type workspace struct {
	toolcall.Workspace
	skills    func() (*toolcall.Catalog, error)
	subagents func() *toolcall.Catalog
}

func newWorkspace(p *opencode.Project) *workspace {
	host := p.Host()
	w := &workspace{Workspace: toolcall.Workspace{
		FS: host.FS, Home: host.Home, Directory: host.Directory, Platform: host.Platform, Env: host.Env,
		Catalog: &toolcall.Catalog{Absent: p.AbsentTools(), Partial: p.HasPlugins()},
	}}
	if host.Checkout {
		w.Root = path.Join(host.Home, "project")
		w.Directory = path.Join(w.Root, host.Directory)
		w.FS = mount{w.Root[1:], host.FS}
	}
	if len(p.PolicyRules()) > 0 {
		w.Catalog.Policies = p.Policies()
	}
	for _, s := range p.Servers() {
		w.Catalog.Servers = append(w.Catalog.Servers, toolcall.Server{Name: s.Name, Direct: s.Direct, Absent: s.Absent, Disabled: s.Disabled})
	}
	w.skills = sync.OnceValues(func() (*toolcall.Catalog, error) { return withSkills(*w.Catalog, p) })
	w.subagents = sync.OnceValue(func() *toolcall.Catalog { return withSubagents(*w.Catalog, p) })
	return w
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
	w.Past = s.past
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

// A mount is a disk that holds one checkout, and nothing else.
type mount struct {
	at       string
	checkout fs.FS
}

func (m mount) Open(name string) (fs.File, error) {
	if name == m.at {
		return m.checkout.Open(".")
	}
	if rest, ok := strings.CutPrefix(name, m.at+"/"); ok {
		return m.checkout.Open(rest)
	}
	return fstest.MapFS{m.at: {Mode: fs.ModeDir}}.Open(name)
}
