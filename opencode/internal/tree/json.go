package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"
)

// A Locator turns a byte offset into a place.
type Locator func(offset int) Pos

// Locate returns the Locator of text. It is quick on ascending offsets.
func Locate(text string) Locator {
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

// JSONC reads JSON with comments and trailing commas, as OpenCode reads a
// configuration file: a __proto__ key makes no member.
func JSONC(text string, locate Locator) (*Value, *Error) {
	return jsonReader{text: text, locate: locate}.read()
}

// JSON reads as JavaScript's JSON.parse does.
func JSON(text string, locate Locator) (*Value, *Error) {
	r := jsonReader{text: text, locate: locate, keepProto: true}
	v, err := r.read()
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, malformed(locate(int(syntax.Offset)-1), "plain JSON has no comments or trailing commas")
	}
	return v, nil
}

type jsonReader struct {
	text      string
	locate    Locator
	keepProto bool
}

func (r jsonReader) read() (*Value, *Error) {
	data, err := r.prepare()
	if err != nil {
		return nil, err
	}
	root, parseErr := hujson.Parse(data)
	if parseErr != nil {
		return nil, r.explain(data, parseErr.Error())
	}
	v := new(Value)
	return v, r.convert(&root, v)
}

// prepare returns the text with its comments blanked, because hujson ends them
// elsewhere than OpenCode does. It also bounds the depth, which hujson does not.
func (r jsonReader) prepare() ([]byte, *Error) {
	data, depth := []byte(r.text), 0
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = stringEnd(r.text, i) - 1
		case '[', '{':
			if depth++; depth > maxDepth {
				return nil, refused(r.locate(i), errTooDeep)
			}
		case ']', '}':
			depth--
		case '/':
			end := commentEnd(r.text, i)
			if end < 0 {
				return nil, malformed(r.locate(i), "a comment is never closed")
			}
			for j := i; j < end; j++ {
				data[j] = ' '
			}
			i = max(i, end-1)
		}
	}
	return data, nil
}

// Enclosures returns a function that says, for ascending offsets of JSONC text,
// whether each is in a string ('"'), in a comment ('/') or in neither (0).
func Enclosures(text string) func(offset int) byte {
	next, opener := 0, byte(0)
	return func(offset int) byte {
		for next < offset {
			if opener = text[next]; opener == '"' {
				next = stringEnd(text, next)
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

// stringEnd returns the offset after the JSON string that opens at text[i].
func stringEnd(text string, i int) int {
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
func (r jsonReader) explain(data []byte, message string) *Error {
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
	return malformed(r.locate(offset), cause)
}

func (r jsonReader) convert(from *hujson.Value, v *Value) *Error {
	*v = Value{At: r.locate(from.StartOffset), Start: from.StartOffset, End: from.EndOffset}
	switch node := from.Value.(type) {
	case *hujson.Object:
		return r.object(node, v)
	case *hujson.Array:
		v.Kind, v.Members = Array, make([]Member, len(node.Elements))
		values := make([]Value, len(node.Elements))
		for i := range values {
			if err := r.convert(&node.Elements[i], &values[i]); err != nil {
				return err
			}
			v.Members[i] = Member{Value: &values[i], KeyAt: values[i].At, KeyStart: values[i].Start}
		}
	case hujson.Literal:
		switch node.Kind() {
		case '"':
			v.Kind, v.Text = String, r.unquote(from)
		case 't', 'f':
			v.Kind, v.Bool = Bool, node.Bool()
		case '0':
			v.Kind = Number
			v.Number, _ = strconv.ParseFloat(r.text[v.Start:v.End], 64) // too large is infinite, as in JavaScript
		}
	}
	return nil
}

func (r jsonReader) object(node *hujson.Object, v *Value) *Error {
	members, values := make([]Member, 0, len(node.Members)), make([]Value, len(node.Members))
	for i := range values {
		name := &node.Members[i].Name
		m := Member{Value: &values[i], Key: r.unquote(name), KeyAt: r.locate(name.StartOffset), KeyStart: name.StartOffset}
		if err := r.convert(&node.Members[i].Value, m.Value); err != nil {
			return err
		}
		if m.Key == "__proto__" && m.Kind == Object {
			return refused(m.KeyAt, errProto)
		}
		if m.Key != "__proto__" || r.keepProto {
			members = append(members, m)
		}
	}
	v.Kind, v.Members = Object, Order(Merge(members))
	return nil
}

func (r jsonReader) unquote(from *hujson.Value) string {
	quoted := r.text[from.StartOffset:from.EndOffset]
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	s := from.Value.(hujson.Literal).String()
	const replacement = string(utf8.RuneError)
	if n := strings.Count(s, replacement); n > 0 && n > strings.Count(quoted, replacement)+strings.Count(strings.ToLower(quoted), `\ufffd`) {
		s += "\xff" // one of them stands for half a surrogate pair
	}
	return s
}
