package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// ErrMissing is the cause when a required field is absent.
var ErrMissing = errors.New("missing field")

// ErrLimit is the module's cause for input past a limit.
var ErrLimit = errors.New("over the limit")

// Under returns err as a *rulespool.JSONError whose path starts with step, which is
// a field name, an index in brackets or "". Package rulespool defines that type and
// imports this package, so it is the one to set Under, once, as it is initialized.
var Under func(step string, err error) error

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
