package jsonc

import (
	"bytes"
	"errors"
	"strings"

	"github.com/rulespool/rulespool/internal/limit"
)

// This file finds the comments and strings of a text, which no library can do for us:
// hujson ends a comment elsewhere than OpenCode does, and has no limits, and neither
// it nor jsontext reads a text that still holds {env:} or {file:} outside a string.

// Plain returns text with spaces for its comments and trailing commas. That is
// valid JSON exactly if [Parse] takes the text, and otherwise Parse says why not.
func Plain(text string) ([]byte, *Error) {
	data := []byte(text)
	_, err := scan(text, blanker(data), func(offset int) { blankTrailingComma(data[:offset]) })
	return data, err
}

// Count returns about how many values text holds, at a small part of the cost of a parse.
func Count(text string) int {
	values, _ := scan(text, func(int, int) {}, func(int) {}) // the parse reports the error
	return values
}

// scan counts the values of text as far as the first limit, and passes on each comment and closing bracket.
func scan(text string, comment func(start, end int), closing func(offset int)) (values int, err *Error) {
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
			closing(i)
		case '/':
			end := CommentEnd(text, i)
			if end < 0 {
				return values, &Error{i, errors.New("a comment is never closed")}
			}
			comment(i, end)
			i = max(i, end-1)
		}
		switch {
		case depth > limit.Depth:
			return values, &Error{i, ErrTooDeep}
		case values*ValueBytes > limit.LoadBytes:
			return values, &Error{i, ErrTooMany}
		}
	}
	return values, nil
}

// blanker returns a function that puts spaces in a part of data.
func blanker(data []byte) func(start, end int) {
	return func(start, end int) {
		for i := start; i < end; i++ {
			data[i] = ' '
		}
	}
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

// Enclosures returns a function that says, for ascending offsets of JSONC text,
// whether each is in a string ('"'), in a comment ('/') or in neither (0).
func Enclosures(text string) func(offset int) byte {
	next, opener := 0, byte(0)
	return func(offset int) byte {
		for next < offset {
			opener = text[next]
			if opener == '"' {
				next = StringEnd(text, next)
			} else if end := CommentEnd(text, next); end < 0 {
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

// StringEnd returns the offset after the string that opens at text[i]: one of JSON, or one of YAML in either kind of quotes.
func StringEnd(text string, i int) int {
	quote := text[i]
	for i++; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote == '"', c == '\'' && quote == c && strings.HasPrefix(text[i:], "''"):
			i++
		case c == quote:
			return i + 1
		}
	}
	return len(text)
}

// CommentEnd returns the offset after the comment that opens at text[i]: i if
// none does, and -1 if it is never closed.
func CommentEnd(text string, i int) int {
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
