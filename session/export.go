package session

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/export"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall"
)

// ErrSanitized means an export that was made with --sanitize.
var ErrSanitized = errors.New("the export was made with --sanitize, which removes every call's input: " +
	"export the session again without that")

var errNoExport = errors.New(`want the output of "opencode session export ID", which has "info" and "messages"`)

// An Export is the tool calls of one past session. [ReadExport] makes one.
type Export struct {
	ID       string
	ParentID string // "" unless it is a subagent's
	// Rules are the session's own, as they last were. An export has no trace of earlier ones.
	Rules rulespool.Layer
	// Calls are oldest first. Those of a fork start with its copies of another session's.
	Calls []PastCall
	// Children are the IDs of its subagents' sessions, whether a call or a command started them.
	Children []string
}

// A PastCall is a call as the model made it. Its output is not kept, nor is long
// text that it writes to a file or gives to a subagent.
type PastCall struct {
	toolcall.Call
	ID    string
	Agent string
	// Directory is where the session then worked, and Root is the top of that project.
	Directory, Root string
	// Child is the ID of the session that a call of the subagent tool started.
	Child string

	made   export.Time
	copied bool            // by a fork, from the session that made it
	inner  []toolcall.Call // the calls that execute made; nil if they were not recorded
	flaw   error           // why it never came before the rules
}

// ReadExport reads the output of "opencode session export", or of the API's export
// route, as a stream. The text is UTF-8, or UTF-16 with a byte order mark.
//
// It is an error if the text is cut off, is of another kind, is [ErrSanitized] or
// passes a limit ([rulespool.ErrLimit]). No error quotes a message or a call.
func ReadExport(r io.Reader) (*Export, error) {
	e, err := readExport(r)
	if err != nil {
		return nil, fmt.Errorf("session: export: %w", err)
	}
	return e, nil
}

func readExport(r io.Reader) (*Export, error) {
	doc, err := export.ReadWithMessages(r)
	if errors.Is(err, export.ErrNotJSON) {
		return nil, errNoExport
	}
	if err != nil {
		return nil, err
	}
	s, err := doc.Session()
	_, namesPlace := errors.AsType[*rulespool.JSONError](err)
	switch {
	case namesPlace:
		return nil, err
	case err != nil, s.Messages == nil:
		return nil, errNoExport
	case strings.HasPrefix(s.Site.Directory, "/[redacted:"):
		return nil, ErrSanitized
	}

	e := &Export{ID: s.ID, ParentID: s.ParentID, Rules: rulespool.NewLayer(s.Permissions...), Children: childrenOf(s)}
	if err := (rulespool.Snapshot{Session: e.Rules}).Validate(); err != nil {
		return nil, fmt.Errorf("permissions: %w", err)
	}
	placed := 0 // an export tells where calls were made only once the session has left
	for _, m := range s.Messages {
		for _, c := range m.Calls {
			e.Calls = append(e.Calls, newPastCall(s, m, c))
		}
		if m.Left == nil {
			continue
		}
		if err := placeCalls(e.Calls[placed:], *m.Left); err != nil {
			return nil, err
		}
		placed = len(e.Calls)
	}
	return e, placeCalls(e.Calls[placed:], s.Site)
}

// childrenOf returns the sessions of a session's subagents, once each.
func childrenOf(s export.Record) (children []string) {
	seen := map[string]bool{"": true}
	add := func(id string) {
		if !seen[id] {
			seen[id] = true
			children = append(children, id)
		}
	}
	for _, m := range s.Messages {
		add(m.Child)
		for _, c := range m.Calls {
			add(c.Child)
		}
	}
	return children
}

func newPastCall(s export.Record, m export.Message, c export.Call) PastCall {
	past := PastCall{
		Call:   toolcall.Call{Tool: c.Tool, Input: c.Input},
		ID:     c.ID,
		Agent:  m.Agent,
		Child:  c.Child,
		made:   m.Created,
		copied: s.IsFork && m.Created > 0 && m.Created < s.Created,
		flaw:   flawOf(c),
	}
	if c.Inner != nil {
		past.inner = make([]toolcall.Call, len(c.Inner))
		for i, inner := range c.Inner {
			past.inner[i] = toolcall.Call{Tool: action.Sanitize(inner.Tool), Input: inner.Input}
		}
	}
	return past
}

// placeCalls gives calls the directory and the root of a site.
func placeCalls(calls []PastCall, at export.Site) error {
	syntax := hostfs.SyntaxOf(at.Directory)
	if !syntax.IsAbs(at.Directory) {
		return errors.New("the session's location.directory is missing, or is not an absolute path")
	}
	directory := syntax.Resolve("", at.Directory)
	root := directory
	top, ok := strings.CutSuffix(directory, "/"+hostfs.Slashes(at.Subpath))
	if ok && at.Subpath != "" {
		root = syntax.Resolve("", top+"/")
	}
	for i := range calls {
		calls[i].Directory, calls[i].Root = directory, root
	}
	return nil
}

var (
	errNoInput  = fmt.Errorf("%w: the model gave it no valid input", toolcall.ErrRefused)
	errNoChange = fmt.Errorf("%w: the change did not fit its file, so it never came before the rules", toolcall.ErrRefused)

	// misfits holds the starts of the errors with which a tool ends before it asks.
	misfits = map[string][]string{"edit": {"File not found", "Path is a directory"}, "patch": {"patch verification failed"}}
)

// flawOf returns the reason that no rules could have decided a call, or nil.
func flawOf(c export.Call) error {
	isMisfit := func(start string) bool { return strings.HasPrefix(c.ErrorMessage, start) }
	switch {
	case c.Input == nil || c.ErrorType == "tool.input-json":
		return errNoInput
	case c.ErrorType == "tool.execution" && slices.ContainsFunc(misfits[c.Tool], isMisfit):
		return errNoChange
	}
	return nil
}
