// Package jsonc parses JSON with comments and trailing commas, as OpenCode does.
// Its errors never quote the text.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

// ValueBytes is about the memory that a parsed value takes, however short its text.
const ValueBytes = 200

// The causes of refusals.
var (
	ErrTooDeep = fmt.Errorf("nesting is %w of %d", rulespool.ErrLimit, limit.Depth)
	ErrTooMany = fmt.Errorf("the memory for so many values is %w of %d MiB", rulespool.ErrLimit, limit.LoadBytes>>20)
)

// An Error reports text that gives no value.
type Error struct {
	Offset int // in bytes
	Err    error
}

// Parse returns the value of text, with its offsets and without its comments.
func Parse(text string) (hujson.Value, *Error) {
	data := []byte(text)
	if _, flaw := scan(text, blanker(data), func(int) {}); flaw != nil {
		return hujson.Value{}, flaw
	}
	root, err := hujson.Parse(data)
	if err != nil {
		return hujson.Value{}, explain(data, err.Error())
	}
	return root, nil
}

// explain puts hujson's message, which quotes the text, into words that do not.
func explain(data []byte, message string) *Error {
	line, column, offset := 1, 1, 0
	_, _ = fmt.Sscanf(message, "hujson: line %d, column %d", &line, &column) // or else the start
	for range line - 1 {
		offset += bytes.IndexByte(data[offset:], '\n') + 1
	}
	offset += column - 1

	cause := "want a value or a key, with text in double quotes"
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		cause = "there is no JSON"
	case offset == len(data):
		cause = "the text ends before a string or a bracket is closed"
	case data[offset] >= utf8.RuneSelf:
		cause = "a character such as a curly quote or a no-break space is outside any string"
	case strings.Contains(message, `invalid literal: "`):
		cause = `a string holds a line break, a tab or a bad escape (write a backslash as \\)`
	case strings.HasSuffix(message, "')"):
		cause = "want a comma or a closing bracket"
	case strings.HasSuffix(message, "after object name"):
		cause = "want a colon"
	case strings.HasSuffix(message, "after top-level value"):
		cause = "there is text after the end"
	}
	return &Error{offset, errors.New(cause)}
}
