// Package jsonc parses JSON with comments and trailing commas, as OpenCode does.
// Its errors never quote the text.
package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/rulespool/rulespool"
)

// The limits on a text. A value takes some hundreds of bytes once it is parsed,
// and 2 MiB of the shortest rules have just under maxValues.
const (
	MaxDepth  = 200
	maxValues = 200_000
)

// The causes of refusals.
var (
	ErrTooDeep = fmt.Errorf("nesting is %w of %d", rulespool.ErrLimit, MaxDepth)
	errTooMany = fmt.Errorf("the number of values is %w of %d", rulespool.ErrLimit, maxValues)
)

// An Error reports text that gives no value.
type Error struct {
	Offset int // in bytes
	Err    error
}

// A Pos is a line and a column in characters, both from 1.
type Pos struct{ Line, Column int }

// Locate returns a function that turns a byte offset of text into a place. It is quick on ascending offsets.
func Locate(text string) func(offset int) Pos {
	done, at := 0, Pos{1, 1}
	return func(offset int) Pos {
		if offset < done {
			done, at = 0, Pos{1, 1}
		}
		for ; done < offset; done++ {
			if c := text[done]; c == '\n' || c == '\r' && !strings.HasPrefix(text[done:], "\r\n") {
				at = Pos{at.Line + 1, 1}
			} else if utf8.RuneStart(c) {
				at.Column++
			}
		}
		return at
	}
}

// Parse returns the value of text, with its offsets and without its comments.
func Parse(text string) (hujson.Value, *Error) {
	data, flaw := prepare(text)
	if flaw != nil {
		return hujson.Value{}, flaw
	}
	root, err := hujson.Parse(data)
	if err != nil {
		return hujson.Value{}, explain(data, err.Error())
	}
	return root, nil
}

// Plain returns text as valid plain JSON, with spaces for its comments and trailing commas.
// Its errors are those of [Parse], but it builds no values, which take thirty times their text.
func Plain(text string) ([]byte, *Error) {
	data, flaw := prepare(text)
	if flaw != nil {
		return nil, flaw
	}
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = StringEnd(text, i) - 1
		case ']', '}':
			blankTrailingComma(data[:i])
		}
	}
	if !json.Valid(data) {
		_, flaw = Parse(text)
		return nil, flaw
	}
	return data, nil
}

// blankTrailingComma blanks the comma that ends data, if it follows an item.
func blankTrailingComma(data []byte) {
	const space = " \t\r\n"
	before, hasComma := bytes.CutSuffix(bytes.TrimRight(data, space), []byte(","))
	item := bytes.TrimRight(before, space)
	if hasComma && !bytes.HasSuffix(item, []byte("[")) && !bytes.HasSuffix(item, []byte("{")) {
		data[len(before)] = ' '
	}
}

// prepare returns the text with its comments blanked, because hujson ends them
// elsewhere than OpenCode does. It also applies the limits, as hujson has none.
func prepare(text string) ([]byte, *Error) {
	data := []byte(text)
	_, err := scan(text, func(start, end int) {
		for i := start; i < end; i++ {
			data[i] = ' '
		}
	})
	return data, err
}

// Count returns about how many values [Parse] would make of text, at a small part of the cost.
func Count(text string) int {
	values, _ := scan(text, func(int, int) {}) // Parse reports the error
	return values
}

// scan counts the values of text as far as the first limit, and passes each comment to a function.
func scan(text string, comment func(start, end int)) (values int, err *Error) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = StringEnd(text, i) - 1
		case '[', '{':
			depth++
			values++
		case ',':
			values++
		case ']', '}':
			depth--
		case '/':
			end := commentEnd(text, i)
			if end < 0 {
				return values, &Error{i, errors.New("a comment is never closed")}
			}
			comment(i, end)
			i = max(i, end-1)
		}
		switch {
		case depth > MaxDepth:
			return values, &Error{i, ErrTooDeep}
		case values > maxValues:
			return values, &Error{i, errTooMany}
		}
	}
	return values, nil
}

// Enclosures returns a function that says, for ascending offsets of JSONC text,
// whether each is in a string ('"'), in a comment ('/') or in neither (0).
func Enclosures(text string) func(offset int) byte {
	next, opener := 0, byte(0)
	return func(offset int) byte {
		for next < offset {
			opener = text[next]
			if opener == '"' {
				next = StringEnd(text, next)
			} else if end := commentEnd(text, next); end < 0 {
				next = len(text)
			} else {
				next = max(end, next+1)
			}
		}
		if next == offset {
			return 0
		}
		return opener
	}
}

// StringEnd returns the offset after the JSON string that opens at text[i].
func StringEnd(text string, i int) int {
	for i++; i < len(text) && text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return min(i+1, len(text))
}

// commentEnd returns the offset after the comment that opens at text[i]: i if
// none does, and -1 if it is never closed.
func commentEnd(text string, i int) int {
	switch rest := text[i:]; {
	case strings.HasPrefix(rest, "//"):
		if n := strings.IndexAny(rest, "\r\n"); n >= 0 {
			return i + n
		}
		return len(text)
	case strings.HasPrefix(rest, "/*"):
		if n := strings.Index(rest[2:], "*/"); n >= 0 {
			return i + n + len("/**/")
		}
		return -1
	}
	return i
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
