package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// ErrMissing is the cause when a required field is absent.
var ErrMissing = errors.New("missing field")

// ErrLimit is the module's cause for input past a limit.
var ErrLimit = errors.New("over the limit")

// An Error reports a value that cannot be read, and where it is.
type Error struct {
	Path string // from the top of the document, as in "agent[2].effect"
	Err  error  // the cause, for [errors.Is]
}

// Error returns the path, then the cause.
func (e *Error) Error() string {
	if e.Path == "" {
		return fmt.Sprint(e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// under puts step, a field name or an index in brackets, in front of err's path.
func under(step string, err error) error {
	inner, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{step, err}
	}
	if step != "" && inner.Path != "" && !strings.HasPrefix(inner.Path, "[") {
		step += "."
	}
	return &Error{step + inner.Path, inner.Err}
}

// syntaxError says where and why data, which is not valid JSON, goes wrong.
func syntaxError(data []byte) error {
	err := json.Unmarshal(data, new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	before := data[:max(syntax.Offset-1, 0)]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("line %d, column %d: %w", line, column, err)
}
