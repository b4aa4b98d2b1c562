package toolcall

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// A plan is what one call needs from the rules, and the state of working that out.
type plan struct {
	Workspace
	tool   string
	detail detail

	// needs holds the action of each tool that the call uses. A final deny of one
	// on "*" takes that tool away.
	needs    []string
	requests []Request
	fails    string // why the call fails even after its requests are granted, if it does

	disk      disk
	homes     map[string]string // by user, once they have been read
	pathBytes int               // of the directories that the command changes to
}

// A detail says how much a caller wants to know.
type detail uint8

const (
	withReasons  detail = iota
	decisionOnly        // so what "always" would save may be left out
)

// planCall plans a whole call. Its error is an [*Error].
func planCall(w Workspace, tool string, data []byte, d detail) (*plan, error) {
	tooLarge := checkSize("the input", int64(len(tool)+len(data)))
	if tool == "shell" && tooLarge == nil {
		if command, ok := loneCommand(data); ok {
			return planCommand(w, command, d)
		}
	}
	p := newPlan(w, tool, d)
	err := cmp.Or(p.validate(), tooLarge)
	if err == nil {
		err = p.addCall(tool, data)
	}
	return p, p.failure(err)
}

var onlyShell = []string{"shell"}

// planCommand is planCall for a call of the shell tool that has only a command.
func planCommand(w Workspace, command string, d detail) (*plan, error) {
	p := newPlan(w, "shell", d)
	p.needs = onlyShell
	err := cmp.Or(p.validate(), p.catalog().checkTool("shell"))
	if err == nil {
		err = shellInput{Command: command}.addTo(p)
	}
	return p, p.failure(err)
}

func newPlan(w Workspace, tool string, d detail) *plan {
	return &plan{Workspace: w, tool: tool, detail: d, disk: newDisk(&w)}
}

// checkSize returns an error if a call, or what it stands for, is too large.
func checkSize(what string, size int64) error {
	if size > limit.CallBytes {
		return fmt.Errorf("the size of %s is %w of %d MiB", what, rulespool.ErrLimit, limit.CallBytes>>20)
	}
	return nil
}

// failure returns err as an [*Error], unless it is nil.
func (p *plan) failure(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[*shell.Error](err); ok {
		return &Error{p.tool, e.Line, e.Column, e.Err}
	}
	return &Error{Tool: p.tool, Err: err}
}

// addCall adds all that a call of the named tool needs.
func (p *plan) addCall(name string, data []byte) error {
	c := p.catalog()
	tool, own := action.Named(name)
	if !own || tool.Name == "browser" { // an MCP server can have that name too
		if server, ok := c.server(name); ok {
			return p.addServerCall(server, name, data)
		}
	}
	switch {
	case !own && p.Catalog == nil:
		return cause.Unsupported("unknown tool: an MCP server's needs a Catalog, and a plugin's cannot be known")
	case !own:
		return c.unknown("tool", name)
	}
	if err := cmp.Or(c.checkTool(tool.Name), c.checkTool(name)); err != nil {
		return err
	}

	in, err := decodeInput(tool.Name, data)
	if err == nil && !c.repairsInputs() {
		err = checkUnrepaired(in, data)
	}
	if err != nil {
		return err
	}
	p.needs = append(p.needs, tool.Action)
	return in.addTo(p)
}

// addServerCall is addCall for a tool of an MCP server.
func (p *plan) addServerCall(server MCPServer, name string, data []byte) error {
	if server.Absent != "" {
		return cause.Refused("the MCP server %.80q has no tools: %s", server.Name, server.Absent)
	}
	p.needs = append(p.needs, name)
	p.askAbout(name, "*")
	return checkObject(data)
}

// ask adds a request.
func (p *plan) ask(action string, resources []string, save ...string) {
	p.requests = append(p.requests, Request{rulespool.Request{Action: action, Resources: resources}, save})
}

// askAbout adds a request for one resource, after which "always" allows the whole action.
func (p *plan) askAbout(action, resource string) { p.ask(action, []string{resource}, "*") }
