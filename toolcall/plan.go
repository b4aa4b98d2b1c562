package toolcall

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// An input is the arguments of one tool.
type input interface {
	requests(Workspace) ([]Request, error)
}

// A plan is what a call needs from the rules.
type plan struct {
	// needs holds the action of each tool that the call uses. A final deny of one
	// on "*" takes that tool away.
	needs    []string
	requests []Request
	fails    string // why the call fails even after its requests are granted, if it does
}

// decodeInput reads the arguments of one of OpenCode's own tools.
func decodeInput(tool string, data []byte) (input, error) {
	switch tool {
	case "shell":
		return decode[shellInput](data)
	case "read":
		return decode[readInput](data)
	case "edit":
		return decode[editInput](data)
	case "write":
		return decode[writeInput](data)
	case "patch":
		return decode[patchInput](data)
	case "glob":
		return decode[globInput](data)
	case "grep":
		return decode[grepInput](data)
	case "webfetch":
		return decode[fetchInput](data)
	case "websearch":
		return decode[searchInput](data)
	case "skill":
		return decode[skillInput](data)
	case "subagent":
		return decode[subagentInput](data)
	case "question":
		return decode[questionInput](data)
	case "todowrite":
		return decode[todoInput](data)
	case "execute":
		return decode[executeInput](data)
	case "opencode_list_mcp_resources":
		return decode[listResourcesInput](data)
	case "opencode_read_mcp_resource":
		return decode[readResourceInput](data)
	case "opencode_worktree_remove":
		return decode[removeWorktreeInput](data)
	case "opencode_worktree_create":
		return decode[createWorktreeInput](data)
	case "opencode_session_move":
		return decode[moveInput](data)
	case "opencode_session_rename":
		return decode[renameInput](data)
	case "opencode_schedule_create":
		return unknowableInput("the check that the schedule runs"), nil
	case "experimental_image_generate":
		return unknowableInput("the image model"), nil
	}
	return silentInput{}, checkObject(data)
}

func decode[In input](data []byte) (input, error) {
	var in In
	if err := strictjson.UnmarshalKnown(data, &in); err != nil {
		return nil, fmt.Errorf("input: %w", err)
	}
	return in, nil
}

// checkObject returns an error unless data is a JSON object, or is left out.
func checkObject(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if !json.Valid(data) || !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return &rulespool.JSONError{Path: "input", Err: errors.New("want a JSON object")}
	}
	return nil
}

// planOf plans a whole call. Its error is an [*Error].
func planOf(w Workspace, tool string, data []byte) (plan, error) {
	if err := w.validate(); err != nil {
		return failure(tool, err)
	}
	p, err := planCall(w, tool, data)
	if err != nil {
		return failure(tool, err)
	}
	return p, nil
}

// planCommand is planOf for a call of the shell tool that has only a command.
func planCommand(w Workspace, command string) (plan, error) {
	if err := cmp.Or(w.validate(), w.catalog().checkTool("shell")); err != nil {
		return failure("shell", err)
	}
	requests, err := shellInput{Command: command}.requests(w)
	if err != nil {
		return failure("shell", err)
	}
	return plan{needs: []string{"shell"}, requests: requests}, nil
}

func failure(tool string, err error) (plan, error) {
	if e, ok := errors.AsType[*shell.Error](err); ok {
		return plan{}, &Error{tool, e.Line, e.Column, e.Err}
	}
	return plan{}, &Error{Tool: tool, Err: err}
}

func planCall(w Workspace, name string, data []byte) (plan, error) {
	c := w.catalog()
	t, own := action.Named(name)
	if server, ok := c.server(name); ok && (!own || t.Name == "browser") {
		if server.Absent != "" {
			return plan{}, cause.Refused("the MCP server %.80q has no tools: %s", server.Name, server.Absent)
		}
		requests := []Request{newRequest(name, []string{"*"}, "*")}
		return plan{needs: []string{name}, requests: requests}, checkObject(data)
	}
	switch {
	case !own && w.Catalog == nil:
		return plan{}, cause.Unsupported("unknown tool: an MCP server's needs a Catalog, and a plugin's cannot be known")
	case !own:
		return plan{}, c.unknown("tool", name)
	}
	if err := cmp.Or(c.checkTool(t.Name), c.checkTool(name)); err != nil {
		return plan{}, err
	}

	in, err := decodeInput(t.Name, data)
	if err == nil && c.Absent["bash"] != "" { // one plugin supplies that name and the repair
		err = checkUnrepaired(data)
	}
	if err != nil {
		return plan{}, err
	}
	var p plan
	if code, ok := in.(executeInput); ok {
		p, err = code.plan(w)
	} else {
		p.requests, err = in.requests(w)
	}
	if err != nil {
		return plan{}, err
	}
	p.needs = slices.Insert(p.needs, 0, t.Action)
	if command, ok := in.(shellInput); ok && command.Workdir != nil {
		p.fails = w.workdirFlaw(*command.Workdir)
	}
	return p, nil
}

// workdirFlaw says why no command can run in workdir, or returns "" if one can or
// the disk does not say. OpenCode looks only after the requests are granted.
func (w Workspace) workdirFlaw(workdir string) string {
	dir, err := w.locate(w.Directory, workdir)
	if err != nil || w.Past {
		return ""
	}
	if k, err := w.kind(dir.path); err != nil || k == folder {
		return ""
	}
	return fmt.Sprintf("the directory %.200q is not a folder that exists", dir.resource)
}
