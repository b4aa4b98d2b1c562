package toolcall

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// A Request is a permission request that a tool call raises.
type Request struct {
	rulespool.Request
	// Save holds the patterns that are saved if the user answers "always".
	Save []string `json:"save"`
}

// UnmarshalJSON reads {"action", "resources", "save"}. All three are required.
func (r *Request) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, r) }

// Requests returns the requests that a call raises, in order, if each one is
// granted. A call that raises none gives none, and no error.
//
// The tool is one of OpenCode's own, or "server_tool" for an MCP server's. The
// input is the call's JSON arguments. A key that is repeated, missing or in the
// wrong case is a [*rulespool.JSONError]; one that the tool does not have is passed over.
//
// Every error is an [*Error].
func Requests(w Workspace, tool string, input []byte) ([]Request, error) {
	p, err := planCall(w, tool, input, withReasons)
	if err != nil {
		return nil, err
	}
	return p.requests, nil
}

// Shell is [Requests] for a call of the shell tool that has only a command.
func Shell(w Workspace, command string) ([]Request, error) {
	p, err := planCommand(w, command, withReasons)
	if err != nil {
		return nil, err
	}
	return p.requests, nil
}

// The causes of an [Error], for [errors.Is]. It can also wrap
// [rulespool.ErrLimit], a [*rulespool.JSONError], or an error of [Workspace].FS.
var (
	// ErrRefused means that OpenCode fails the call, whatever the rules say.
	ErrRefused = cause.ErrRefused
	// ErrSyntax means a command that does not parse. OpenCode refuses most such text, but not all.
	ErrSyntax = cause.ErrSyntax
	// ErrUnsupported means a tool, shell, platform or construct for which the requests are not known.
	ErrUnsupported = cause.ErrUnsupported
	// ErrWorkspace means that the requests depend on something that the [Workspace] does not say.
	ErrWorkspace = cause.ErrWorkspace
)

// An Error reports a call for which there is no exact answer. It never means that the call is allowed.
type Error struct {
	Tool         string
	Line, Column int   // the place in a shell command, in characters from 1; otherwise 0
	Err          error // the cause, for [errors.Is]
}

// Error returns the tool and the place, then the cause.
func (e *Error) Error() string {
	place := text.Word(fmt.Sprintf("%.64s", e.Tool))
	if e.Line > 0 {
		place += fmt.Sprintf(": line %d, column %d", e.Line, e.Column)
	}
	return text.Defuse(fmt.Sprintf("toolcall: %s: %v", place, e.Err))
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }
