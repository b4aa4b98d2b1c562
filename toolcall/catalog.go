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
	Servers           []Server
	// Partial means that plugins may add to the tools, skills and subagents.
	Partial bool
}

// A Server is an MCP server. It is taken to have any tool that a call names.
type Server struct {
	Name   string
	Direct bool   // its tools are not inside execute
	Absent string // the reason, if its tools do not exist
	// Disabled means that it is absent only by its own setting, and so is still listed.
	Disabled bool
}

// server returns the server that has the named tool, preferring one that exists.
func (c *Catalog) server(tool string) (Server, bool) {
	var found Server
	var ok bool
	for _, s := range c.Servers {
		rest, named := strings.CutPrefix(tool, action.Sanitize(s.Name)+"_")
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

// named returns the request for the skill or subagent called name, which must be in known.
func (w Workspace) named(kind, name string, known map[string]string) ([]Request, error) {
	why, exists := known[name]
	switch {
	case w.Past && !exists: // it may have come from a plugin, or be gone
	case known == nil:
		return nil, cause.Workspace("Catalog is needed to find the %s %.80q, and package session supplies it", kind, name)
	case !exists:
		return nil, w.catalog().unknown(kind, name)
	case why != "":
		return nil, cause.Refused("the %s %.80q cannot be used: %s", kind, name, why)
	}
	return []Request{newRequest(kind, []string{name}, name)}, nil
}

func (c *Catalog) unknown(kind, name string) error {
	if c.Partial {
		return cause.Unsupported("the configuration has no %s %.80q, but a plugin could add it", kind, name)
	}
	return cause.Refused("there is no %s %.80q", kind, name)
}

type skillInput struct {
	ID string `json:"id"`
}

func (in skillInput) requests(w Workspace) ([]Request, error) {
	return w.named("skill", in.ID, w.catalog().Skills)
}

type subagentInput struct {
	Agent       string  `json:"agent"`
	Description string  `json:"description"`
	Prompt      string  `json:"prompt"`
	Model       *string `json:"model,omitempty"`
	SessionID   *string `json:"sessionID,omitempty"`
	Background  *flag   `json:"background,omitempty"`
}

func (in subagentInput) requests(w Workspace) ([]Request, error) {
	if id := orEmpty(in.SessionID); id != "" && !strings.HasPrefix(id, "ses") {
		return nil, cause.Refused("%.80q is not the ID of a session", id)
	}
	return w.named("subagent", in.Agent, w.catalog().Subagents)
}

// noCatalog stands in where the workspace has none. It rules nothing out.
var noCatalog = Catalog{Partial: true}

func (w *Workspace) catalog() *Catalog {
	if w.Catalog == nil {
		return &noCatalog
	}
	return w.Catalog
}
