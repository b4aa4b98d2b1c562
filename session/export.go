package session

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/toolcall"
)

// The limits on one export.
const (
	maxExportGiB  = 4
	maxValueMiB   = 64        // of a value that is kept, such as a call's input
	maxCalls      = 1_000_000 // with those that execute made
	maxInnerCalls = 100_000   // of one call of execute
	maxDepth      = 1000
	maxDirectory  = 4096 // bytes, as on Linux; each call in it works through them again

	// A real call takes well over leastCallBytes of text. Emptier ones would need
	// many times their size in memory, so only so many are read.
	leastCallBytes = 64
	maxEmptyCalls  = 200_000
)

// ErrSanitized means an export that was made with --sanitize.
var ErrSanitized = errors.New("the export was made with --sanitize, which removes every call's input: " +
	"export the session again without that")

// An Export is the tool calls of one past session. [ReadExport] makes one.
type Export struct {
	ID       string
	ParentID string // "" unless it is a subagent's
	// Rules are the session's own, as they last were. An export has no trace of earlier ones.
	Rules rulespool.Layer
	Calls []PastCall // oldest first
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

	inner []toolcall.Call // the calls that execute made; nil if they were not recorded
	flaw  error           // why it never came before the rules
}

// ReadExport reads the output of "opencode session export", or of the API's export
// route, as a stream. The text is UTF-8, or UTF-16 with a byte order mark.
//
// It is an error if the text is cut off, is of another kind, is [ErrSanitized] or
// passes a limit ([rulespool.ErrLimit]). No error quotes the text.
func ReadExport(r io.Reader) (*Export, error) {
	x := &exportReader{scanner: newScanner(r)}
	if x.peek() != '{' && x.err == nil {
		x.err = errNoExport
	}
	x.envelope()
	switch {
	case x.err != nil:
	case x.sanitized:
		x.err = ErrSanitized
	case x.ID == "" || !x.hasMessages:
		x.err = errNoExport
	case x.peek() != 0 || x.more():
		x.fail(errors.New("more follows the export: give each session a file of its own"))
	default:
		x.settle(x.last)
	}
	if x.err != nil {
		return nil, fmt.Errorf("session: export: %w", x.err)
	}
	e := x.Export // a copy, which does not keep the reader's buffers
	return &e, nil
}

var errNoExport = errors.New(`want the output of "opencode session export ID", which has "info" and "messages"`)

type exportReader struct {
	*scanner
	Export
	last        site
	settled     int // the calls whose directory is known
	counted     int // the calls so far, with those that execute made
	hasMessages bool
	sanitized   bool
}

// A site is a directory as an export gives it.
type site struct{ directory, subpath string }

func (x *exportReader) envelope() {
	x.object(func(key string) {
		switch {
		case key == "messages":
			x.hasMessages = true
			x.array(x.message)
		case x.peek() != '{':
			x.skip()
		case key == "data":
			x.envelope()
		default:
			x.info()
		}
	}, "data", "info", "messages")
}

func (x *exportReader) info() {
	x.Rules = rulespool.EmptyLayer()
	x.object(func(key string) {
		switch key {
		case "id":
			x.ID = x.text()
		case "parentID":
			x.ParentID = x.text()
		case "permissions":
			x.rules()
		default:
			x.locate(key, &x.last)
		}
	}, "id", "parentID", "permissions", "location", "subpath")
	x.sanitized = strings.HasPrefix(x.last.directory, "/[redacted:")
}

func (x *exportReader) rules() {
	var rules []rulespool.Rule
	err := strictjson.UnmarshalKnown(x.raw(), &rules)
	x.Rules = rulespool.NewLayer(rules...)
	err = cmp.Or(err, rulespool.Snapshot{Session: x.Rules}.Validate())
	if err != nil {
		x.fail(fmt.Errorf("permissions: %w", err))
	}
}

// locate reads the member "location" or "subpath".
func (x *exportReader) locate(key string, at *site) {
	if key == "subpath" {
		at.subpath = x.text()
		return
	}
	x.object(func(string) { at.directory = x.text() }, "directory")
}

// settle gives a directory to the calls that have none. An export tells it only once the session has left.
func (x *exportReader) settle(at site) {
	syntax := hostfs.SyntaxOf(at.directory)
	if !syntax.IsAbs(at.directory) {
		x.fail(errors.New("the session's location.directory is missing, or is not an absolute path"))
	}
	if len(at.directory) > maxDirectory {
		x.fail(fmt.Errorf("the session's location.directory is %w of %d bytes", rulespool.ErrLimit, maxDirectory))
	}
	directory := syntax.Resolve("", at.directory)
	root := directory
	top, ok := strings.CutSuffix(directory, "/"+hostfs.Slashes(at.subpath))
	if ok && at.subpath != "" {
		root = syntax.Resolve("", top+"/")
	}
	for ; x.settled < len(x.Calls); x.settled++ {
		x.Calls[x.settled].Directory, x.Calls[x.settled].Root = directory, root
	}
}

func (x *exportReader) message() {
	var kind, agent string
	var previous site
	first := len(x.Calls)
	x.object(func(key string) {
		switch {
		case key == "type":
			kind = x.text()
		case key == "agent" && x.peek() == '"':
			agent = x.text()
		case key == "content" && x.peek() == '[':
			x.array(x.item)
		case key == "previous" && x.peek() == '{':
			x.object(func(key string) { x.locate(key, &previous) }, "location", "subpath")
		default:
			x.skip()
		}
	}, "type", "agent", "content", "previous")

	for i := first; i < len(x.Calls); i++ {
		x.Calls[i].Agent = agent
	}
	switch {
	case kind == "":
		x.fail(errors.New(`a message has no "type": an export of OpenCode 1 cannot be replayed`))
	case kind == "location-switched" && !x.sanitized:
		x.settle(previous)
	case agent == "" && first < len(x.Calls):
		x.fail(errors.New(`a message has calls, but no "agent"`))
	}
}

// item reads one part of a message, and keeps it if it is a call.
func (x *exportReader) item() {
	var kind string
	var c PastCall
	var failure failure
	x.object(func(key string) {
		switch {
		case key == "type":
			kind = x.text()
		case kind != "tool" && kind != "":
			x.skip()
		case key == "id":
			c.ID = x.text()
		case key == "name":
			c.Tool = x.text()
		case x.peek() == '{':
			failure = x.state(&c)
		default:
			x.skip()
		}
	}, "type", "id", "name", "state")

	if kind != "tool" {
		return
	}
	x.countCall()
	c.flaw = failure.flaw(c.Call)
	if c.Tool != "subagent" {
		c.Child = ""
	}
	x.Calls = append(x.Calls, c)
}

func (x *exportReader) countCall() {
	x.counted++
	switch {
	case x.counted > maxCalls:
		x.fail(fmt.Errorf("the number of calls is %w of %d", rulespool.ErrLimit, maxCalls))
	case int64(x.counted) > maxEmptyCalls+x.offset/leastCallBytes:
		x.fail(fmt.Errorf("the number of nearly empty calls is %w of %d", rulespool.ErrLimit, maxEmptyCalls))
	}
}

func (x *exportReader) state(c *PastCall) (f failure) {
	x.object(func(key string) {
		switch {
		case x.peek() != '{': // as is the input of a call that was still being written
			x.skip()
		case key == "input":
			c.Input = x.input(c.Tool)
		case key == "metadata":
			x.metadata(c)
		default:
			x.object(func(key string) {
				if key == "type" {
					f.kind = x.text()
				} else {
					f.message = x.text()
				}
			}, "type", "message")
		}
	}, "input", "metadata", "error")
	return f
}

// input reads a call's arguments. Long text that no rule sees, such as a file's content, gives way to its checksum.
func (x *exportReader) input(tool string) []byte {
	const short = 64
	if tool != "write" && tool != "edit" && tool != "subagent" {
		return x.raw()
	}
	members := []byte{'{'}
	x.sequence('{', '}', "a JSON object", func() {
		if len(members) > 1 {
			members = append(members, ',')
		}
		key := x.keep(x.skipString)
		isBulk := slices.Contains([]string{`"content"`, `"oldString"`, `"newString"`, `"prompt"`}, string(key))
		members = append(append(members, key...), ':')
		if !x.take(':') {
			x.unexpected("a colon")
		}
		value := x.keep(x.skip)
		if isBulk && len(value) > short && value[0] == '"' {
			value = fmt.Appendf(nil, `"(left out: %x)"`, crc64.Checksum(value, checksums()))
		}
		members = append(members, value...)
	})
	return append(members, '}')
}

var checksums = sync.OnceValue(func() *crc64.Table { return crc64.MakeTable(crc64.ISO) })

// metadata reads what OpenCode's own tools record. Another tool may use the same keys for anything.
func (x *exportReader) metadata(c *PastCall) {
	x.object(func(key string) {
		switch {
		case key == "sessionID" && x.peek() == '"':
			c.Child = x.text()
		case key == "toolCalls" && x.peek() == '[' && (c.Tool == "execute" || c.Tool == ""):
			c.inner = x.innerCalls()
		default:
			x.skip()
		}
	}, "sessionID", "toolCalls")
}

// innerCalls reads the calls that one call of execute made. The result is never nil.
func (x *exportReader) innerCalls() []toolcall.Call {
	calls := []toolcall.Call{}
	x.array(func() {
		if len(calls) == maxInnerCalls {
			x.fail(fmt.Errorf("the number of calls within one execute is %w of %d", rulespool.ErrLimit, maxInnerCalls))
		}
		x.countCall()
		calls = append(calls, x.innerCall())
	})
	return calls
}

func (x *exportReader) innerCall() toolcall.Call {
	c := toolcall.Call{Input: []byte("{}")}
	x.object(func(key string) {
		switch {
		case key == "tool":
			c.Tool = action.Sanitize(x.text())
		case x.peek() == '{':
			c.Input = x.raw()
		default:
			x.skip()
		}
	}, "tool", "input")
	return c
}

// A failure is the error of a past call. The zero failure is none.
type failure struct{ kind, message string }

var (
	errNoInput  = fmt.Errorf("%w: the model gave it no valid input", toolcall.ErrRefused)
	errNoChange = fmt.Errorf("%w: the change did not fit its file, so it never came before the rules", toolcall.ErrRefused)

	// misfits holds the starts of the errors with which a tool ends before it asks.
	misfits = map[string][]string{"edit": {"File not found", "Path is a directory"}, "patch": {"patch verification failed"}}
)

// flaw returns the reason that no rules could have decided a call, or nil.
func (f failure) flaw(c toolcall.Call) error {
	isMisfit := func(start string) bool { return strings.HasPrefix(f.message, start) }
	switch {
	case c.Input == nil || f.kind == "tool.input-json":
		return errNoInput
	case f.kind == "tool.execution" && slices.ContainsFunc(misfits[c.Tool], isMisfit):
		return errNoChange
	}
	return nil
}
