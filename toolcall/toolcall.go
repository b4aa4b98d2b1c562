package toolcall

import (
	"fmt"
	"io/fs"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// A Workspace is where a call is made. Its paths are absolute.
//
// A field that is left out is never guessed: a call whose requests depend on it
// fails with [ErrWorkspace]. The zero Workspace is enough for any shell command
// that stays within its directory.
type Workspace struct {
	// FS is the whole disk: "home/user/x" in it is /home/user/x, as with os.DirFS("/").
	// On Windows, "C:/x" is C:\x, with the drive in capitals, and "UNC/server/share/x"
	// is \\server\share\x. Files are then found in any case, even if FS tells cases
	// apart. The FS of opencode.LocalHost is such a disk on every system.
	FS fs.FS
	// Home is what "~" stands for.
	Home string
	// Root is the top of the project. If it is empty, it is looked for in FS, for each
	// call that needs it: the nearest repository that holds the real path of Directory,
	// or else that path itself. A worktree whose repository is gone is none.
	Root string
	// Directory is the session's directory, which relative paths start from.
	Directory string

	// Shell is the name or path of the shell that OpenCode runs: its "shell"
	// setting, or else $SHELL. Empty means bash, or on Windows pwsh.
	Shell string
	// Platform is the system that OpenCode runs on. On Windows, the paths above start
	// with a drive or a network share, and may have either kind of slash.
	Platform rulespool.Platform
	// Env is OpenCode's environment, from which PowerShell's directories are filled in.
	Env map[string]string

	// Catalog is what the project knows. Without one there are no policies, and a
	// call of a skill, a subagent or an MCP tool has no answer.
	Catalog *Catalog
	// Past means that the call once succeeded, so that it is judged on its requests
	// alone, though its files may since have moved.
	Past bool

	decisionOnly bool // no reasons are wanted, nor saved patterns, so the disk is not searched for those
}

// A Request is a permission request that a tool call raises.
type Request struct {
	rulespool.Request
	// Save holds the patterns that are saved if the user answers "always".
	Save []string `json:"save"`
}

// UnmarshalJSON reads {"action", "resources", "save"}. All three are required.
func (r *Request) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, r) }

func newRequest(action string, resources []string, save ...string) Request {
	return Request{rulespool.Request{Action: action, Resources: resources}, save}
}

// Requests returns the requests that a call raises, in order, if each one is
// granted. A call that raises none gives none, and no error.
//
// The tool is one of OpenCode's own, or "server_tool" for an MCP server's. The
// input is the call's JSON arguments. A key that is repeated, missing or in the
// wrong case is a [*rulespool.JSONError]; one that the tool does not have is passed over.
//
// Every error is an [*Error].
func Requests(w Workspace, tool string, input []byte) ([]Request, error) {
	p, err := planOf(w, tool, input)
	return p.requests, err
}

// Shell is [Requests] for a call of the shell tool that has only a command.
func Shell(w Workspace, command string) ([]Request, error) {
	p, err := planCommand(w, command)
	return p.requests, err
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
