package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
)

// A Locator turns a byte offset into a place.
type Locator func(offset int) Pos

// Locate returns the Locator of text. It is quick on ascending offsets.
func Locate(text string) Locator {
	locate := jsonc.Locate(text)
	return func(offset int) Pos { return Pos(locate(offset)) }
}

// Nowhere is the Locator for a text whose places do not matter.
func Nowhere(int) Pos { return Pos{} }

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

// A jsonReader steps through text that package jsonc has found valid.
type jsonReader struct {
	text      string
	plain     []byte // the text, with its comments blanked
	next      int
	locate    Locator
	keepProto bool
}

func (r jsonReader) read() (*Value, *Error) {
	var err *jsonc.Error
	r.plain, err = jsonc.Plain(r.text)
	if err != nil {
		return nil, &Error{At: r.locate(err.Offset), Err: err.Err, Refused: errors.Is(err.Err, rulespool.ErrLimit)}
	}
	return r.value()
}

// peek moves past space and separators, and returns the byte that follows.
func (r *jsonReader) peek() byte {
	for ; ; r.next++ {
		if c := r.plain[r.next]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

func (r *jsonReader) value() (v *Value, err *Error) {
	first := r.peek()
	v = &Value{At: r.locate(r.next), Start: r.next}
	switch first {
	case '{':
		v.Kind = Object
		v.Members, err = r.object()
	case '[':
		v.Kind = Array
		v.Members, err = r.array()
	case '"':
		v.Kind, v.Text = String, r.quoted()
	case 't', 'f':
		v.Kind, v.Bool = Bool, r.word() == "true"
	case 'n':
		r.word()
	default:
		v.Kind = Number
		v.Number, _ = strconv.ParseFloat(r.word(), 64) // too large is infinite, as in JavaScript
	}
	v.End = r.next
	return v, err
}

func (r *jsonReader) array() (members []Member, err *Error) {
	r.next++
	for r.peek() != ']' {
		v, err := r.value()
		if err != nil {
			return nil, err
		}
		members = append(members, Member{Value: v, KeyAt: v.At, KeyStart: v.Start})
	}
	r.next++
	return members, nil
}

func (r *jsonReader) object() (members []Member, err *Error) {
	r.next++
	for r.peek() != '}' {
		m := Member{KeyAt: r.locate(r.next), KeyStart: r.next}
		m.Key = r.quoted()
		m.Value, err = r.value()
		switch {
		case err != nil:
			return nil, err
		case m.Key == "__proto__" && m.Kind == Object:
			return nil, refused(m.KeyAt, errProto)
		case m.Key != "__proto__" || r.keepProto:
			members = append(members, m)
		}
	}
	r.next++
	return Order(Merge(members)), nil
}

// word reads a number, true, false or null.
func (r *jsonReader) word() string {
	start := r.next
	r.next = len(r.plain)
	if n := bytes.IndexAny(r.plain[start:], ",]} \t\r\n"); n >= 0 {
		r.next = start + n
	}
	return r.text[start:r.next]
}

// quoted reads a string.
func (r *jsonReader) quoted() string {
	start := r.next
	r.next = jsonc.StringEnd(r.text, start)
	quoted := r.text[start:r.next]
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	var s string
	_ = json.Unmarshal(r.plain[start:r.next], &s) // it is valid
	const replacement = string(utf8.RuneError)
	n := strings.Count(s, replacement)
	if n > 0 && n > strings.Count(quoted, replacement)+strings.Count(strings.ToLower(quoted), `\ufffd`) {
		s += "\xff" // one of them stands for half a surrogate pair
	}
	return s
}
