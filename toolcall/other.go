package toolcall

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// This file has the tools that name no command, file or URL.

type questionInput struct {
	Questions []struct {
		Question string            `json:"question"`
		Header   string            `json:"header"`
		Options  []json.RawMessage `json:"options"`
	} `json:"questions"`
}

func (in questionInput) requests(Workspace) ([]Request, error) {
	if len(in.Questions) == 0 {
		return nil, cause.Refused("there are no questions")
	}
	return []Request{newRequest("question", []string{"*"}, []string{}...)}, nil
}

type todoInput struct {
	Todos []json.RawMessage `json:"todos"`
}

func (todoInput) requests(Workspace) ([]Request, error) {
	return []Request{newRequest("todowrite", []string{"*"}, "*")}, nil
}

type listResourcesInput struct {
	Server *string `json:"server,omitempty"`
}

func (in listResourcesInput) requests(w Workspace) ([]Request, error) {
	var servers []string
	switch {
	case in.Server != nil:
		servers = []string{*in.Server}
	case w.Catalog == nil:
		return nil, cause.Workspace("Catalog is needed to list the MCP servers")
	default:
		for _, s := range w.Catalog.Servers {
			if s.Absent == "" || s.Disabled {
				servers = append(servers, s.Name)
			}
		}
		slices.Sort(servers)
	}
	if len(servers) == 0 {
		return nil, nil
	}
	return []Request{newRequest("opencode_list_mcp_resources", servers, servers...)}, nil
}

type readResourceInput struct {
	Server string `json:"server"`
	URI    string `json:"uri"`
}

func (in readResourceInput) requests(Workspace) ([]Request, error) {
	return []Request{newRequest("opencode_read_mcp_resource", []string{in.Server + ":" + in.URI}, in.Server+":*")}, nil
}

type removeWorktreeInput struct {
	Directory string `json:"directory"`
	Force     *flag  `json:"force,omitempty"`
}

func (in removeWorktreeInput) requests(w Workspace) ([]Request, error) {
	if in.Directory == "" {
		return nil, cause.Refused("the directory is empty")
	}
	t, err := w.locate(w.Directory, in.Directory)
	return []Request{newRequest("edit", []string{t.resource}, "*")}, err
}

type moveInput struct {
	Directory string `json:"directory"`
}

func (in moveInput) requests(w Workspace) ([]Request, error) {
	if in.Directory == "" {
		return nil, cause.Refused("the directory is empty")
	}
	if why := w.workdirFlaw(in.Directory); why != "" {
		return nil, cause.Refused("%s", why)
	}
	return nil, nil
}

type createWorktreeInput struct {
	Name string `json:"name"`
}

func (createWorktreeInput) requests(Workspace) ([]Request, error) { return nil, nil }

type renameInput struct {
	Title string `json:"title"`
}

func (in renameInput) requests(Workspace) ([]Request, error) {
	if strings.TrimSpace(in.Title) == "" {
		return nil, cause.Refused("the title is empty")
	}
	return nil, nil
}

// A silentInput is that of a tool which never asks.
type silentInput struct{}

func (silentInput) requests(Workspace) ([]Request, error) { return nil, nil }

// An unknowableInput says what a tool's requests depend on that the call does not show.
type unknowableInput string

func (in unknowableInput) requests(Workspace) ([]Request, error) {
	return nil, cause.Unsupported("its requests depend on %s", string(in))
}
