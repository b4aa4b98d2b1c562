package toolcall

import (
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// A Catalog is what a project knows that bears on calls. Package session fills
// one in from the configuration.
//
// Each reason in it is text for people, and says why a call of that tool, skill,
// subagent or server fails whatever the rules say.
type Catalog struct {
	// Policies holds the tool.use policies, of which the last that matches wins.
	Policies rulespool.Layer
	// Absent has a reason for each of OpenCode's own tools that does not exist.
	Absent map[string]string
	// Skills and Subagents have every known name, with a reason or else "".
	// If one is nil, a call of its tool is [ErrWorkspace].
	Skills, Subagents map[string]string
	Servers           []MCPServer
	// Partial means that plugins may add to the tools, skills and subagents.
	Partial bool
}

// An MCPServer is a server of the Model Context Protocol. It is taken to have any tool that a call names.
type MCPServer struct {
	Name   string
	Direct bool   // its tools are not inside execute
	Absent string // the reason, if its tools do not exist
	// Disabled means that it is absent only by its own setting, and so is still listed.
	Disabled bool
}

// server returns the server that has the named tool, preferring one that exists.
func (c *Catalog) server(tool string) (MCPServer, bool) {
	var found MCPServer
	var ok bool
	for _, s := range c.Servers {
		rest, named := strings.CutPrefix(tool, action.ServerPrefix(s.Name))
		if named && rest != "" && (!ok || found.Absent != "") {
			found, ok = s, true
		}
	}
	return found, ok && action.Sanitize(tool) == tool
}

func (c *Catalog) checkTool(name string) error {
	if why := c.Absent[name]; why != "" {
		return cause.Refused("the tool cannot be used: %s", why)
	}
	return nil
}

// repairsInputs reports whether OpenCode mends small faults in a call's arguments.
// The plugin that does so also supplies "bash" as a name for the shell tool.
func (c *Catalog) repairsInputs() bool { return c.Absent["bash"] == "" }

func (c *Catalog) unknown(kind, name string) error {
	if c.Partial {
		return cause.Unsupported("the configuration has no %s %.80q, but a plugin could add it", kind, name)
	}
	return cause.Refused("there is no %s %.80q", kind, name)
}

// noCatalog stands in where the workspace has none. It rules nothing out.
var noCatalog = Catalog{Partial: true}

func (w *Workspace) catalog() *Catalog {
	if w.Catalog == nil {
		return &noCatalog
	}
	return w.Catalog
}
