package toolcall

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// This file has the tools that name no command, file or URL.

type skillInput struct {
	ID string `json:"id"`
}

func (in skillInput) addTo(p *plan) error { return p.askByName("skill", in.ID, p.catalog().Skills) }

type subagentInput struct {
	Agent       string  `json:"agent"`
	Description string  `json:"description"`
	Prompt      string  `json:"prompt"`
	Model       *string `json:"model,omitempty"`
	SessionID   *string `json:"sessionID,omitempty"`
	Background  *flag   `json:"background,omitempty"`
}

func (in subagentInput) addTo(p *plan) error {
	if id := orEmpty(in.SessionID); id != "" && !strings.HasPrefix(id, "ses") {
		return cause.Refused("%.80q is not the ID of a session", id)
	}
	return p.askByName("subagent", in.Agent, p.catalog().Subagents)
}

// askByName adds the request for the skill or subagent called name, which must be in known.
func (p *plan) askByName(action, name string, known map[string]string) error {
	why, exists := known[name]
	switch {
	case p.Past && !exists: // it may have come from a plugin, or be gone
	case known == nil:
		return cause.Workspace("Catalog is needed to find the %s %.80q, and package session supplies it", action, name)
	case !exists:
		return p.catalog().unknown(action, name)
	case why != "":
		return cause.Refused("the %s %.80q cannot be used: %s", action, name, why)
	}
	p.ask(action, []string{name}, name)
	return nil
}

type questionInput struct {
	Questions []struct {
		Question string `json:"question"`
		Header   string `json:"header"`
		Multiple *flag  `json:"multiple,omitempty"`
		Options  []struct {
			Label       string `json:"label"`
			Description string `json:"description"`
		} `json:"options"`
	} `json:"questions"`
}

func (in questionInput) addTo(p *plan) error {
	if len(in.Questions) == 0 {
		return cause.Refused("there are no questions")
	}
	savesNothing := []string{} // which is not null in JSON
	p.ask("question", []string{"*"}, savesNothing...)
	return nil
}

type todoInput struct {
	Todos []struct {
		Content string     `json:"content"`
		Status  todoStatus `json:"status"`
	} `json:"todos"`
}

func (todoInput) addTo(p *plan) error {
	p.askAbout("todowrite", "*")
	return nil
}

type listResourcesInput struct {
	Server *string `json:"server,omitempty"`
}

func (in listResourcesInput) addTo(p *plan) error {
	var servers []string
	switch {
	case in.Server != nil:
		servers = []string{*in.Server}
	case p.Catalog == nil:
		return cause.Workspace("Catalog is needed to list the MCP servers")
	default:
		for _, s := range p.Catalog.Servers {
			if s.Absent == "" || s.Disabled {
				servers = append(servers, s.Name)
			}
		}
		slices.Sort(servers)
	}
	if len(servers) > 0 {
		p.ask("opencode_list_mcp_resources", servers, servers...)
	}
	return nil
}

type readResourceInput struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (in readResourceInput) addTo(p *plan) error {
	p.ask("opencode_read_mcp_resource", []string{in.Server + ":" + in.URI}, in.Server+":*")
	return nil
}

type removeWorktreeInput struct {
	Directory string `json:"directory"`
	Force     *flag  `json:"force,omitempty"`
}

func (in removeWorktreeInput) addTo(p *plan) error {
	if in.Directory == "" {
		return cause.Refused("the directory is empty")
	}
	t, err := p.locate(p.Directory, in.Directory)
	if err != nil {
		return err
	}
	p.askAbout("edit", t.resource)
	return nil
}

type moveInput struct {
	Directory string `json:"directory"`
}

func (in moveInput) addTo(p *plan) error {
	if in.Directory == "" {
		return cause.Refused("the directory is empty")
	}
	if why := p.whyNoFolder(in.Directory); why != "" {
		return cause.Refused("%s", why)
	}
	return nil
}

type createWorktreeInput struct {
	Name string `json:"name"`
}

func (createWorktreeInput) addTo(*plan) error { return nil }

type renameInput struct {
	Title string `json:"title"`
}

func (in renameInput) addTo(*plan) error {
	if strings.TrimSpace(in.Title) == "" {
		return cause.Refused("the title is empty")
	}
	return nil
}

// A silentInput is that of a tool which never asks.
type silentInput struct{}

func (silentInput) addTo(*plan) error { return nil }
