package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// A scanner steps through text that is known to be valid JSON.
type scanner struct {
	data []byte
	pos  int
}

// peek moves past space and separators, and returns the byte that follows.
func (s *scanner) peek() byte {
	for ; ; s.pos++ {
		if c := s.data[s.pos]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
}

// more reports whether the open array or object has another member, and closes it if not.
func (s *scanner) more() bool {
	if c := s.peek(); c != ']' && c != '}' {
		return true
	}
	s.pos++
	return false
}

// remaining returns the number of items that are left in the open array.
func (s *scanner) remaining() int {
	n := 0
	for ahead := *s; ahead.more(); n++ {
		ahead.raw()
	}
	return n
}

// raw moves past the next value and returns its text.
func (s *scanner) raw() []byte {
	first := s.peek()
	start := s.pos
	s.pos++
	switch first {
	case '"':
		for ; s.data[s.pos] != '"'; s.pos++ {
			if s.data[s.pos] == '\\' {
				s.pos++
			}
		}
		s.pos++
	case '[', '{':
		for s.more() {
			s.raw() // json.Valid bounds the depth
		}
	default:
		for s.pos < len(s.data) && !endsLiteral(s.data[s.pos]) {
			s.pos++
		}
	}
	return s.data[start:s.pos]
}

func endsLiteral(c byte) bool { return c <= ' ' || c == ',' || c == ']' || c == '}' }

// expect returns an error unless the next value starts with the byte first.
func (s *scanner) expect(first byte) error {
	if got := s.peek(); got != first {
		return KindError(got, first)
	}
	return nil
}

// KindError says that a value of the wrong kind was met. Each kind is given by a byte that starts it.
func KindError(got, want byte) error { return fmt.Errorf("got %s, want %s", kind(got), kind(want)) }

func kind(first byte) string {
	switch first {
	case '"':
		return "a string"
	case '[':
		return "an array"
	case '{':
		return "an object"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}

// text reads a string. It refuses what encoding/json would turn into U+FFFD.
func (s *scanner) text() ([]byte, error) {
	if err := s.expect('"'); err != nil {
		return nil, err
	}
	quoted := s.raw()
	switch {
	case !utf8.Valid(quoted):
		return nil, errors.New("text is not valid UTF-8")
	case bytes.IndexByte(quoted, '\\') < 0:
		return quoted[1 : len(quoted)-1], nil
	}
	return unescape(quoted[1 : len(quoted)-1])
}

// unescape returns the text of a valid string, given without its quotes.
func unescape(escaped []byte) ([]byte, error) {
	text := make([]byte, 0, len(escaped))
	for {
		i := bytes.IndexByte(escaped, '\\')
		if i < 0 {
			return append(text, escaped...), nil
		}
		text, escaped = append(text, escaped[:i]...), escaped[i:]
		if short := strings.IndexByte(`"\/bfnrt`, escaped[1]); short >= 0 {
			text, escaped = append(text, "\"\\/\b\f\n\r\t"[short]), escaped[len(`\n`):]
			continue
		}
		r := escapedUnit(escaped)
		escaped = escaped[len(`\u0000`):]
		if utf16.IsSurrogate(r) {
			r = utf16.DecodeRune(r, escapedUnit(escaped))
			if r == utf8.RuneError {
				return nil, errors.New("text holds half a surrogate pair, which a Go string cannot")
			}
			escaped = escaped[len(`\u0000`):]
		}
		text = utf8.AppendRune(text, r)
	}
}

// escapedUnit returns the unit of the \u escape that starts b, or 0 if none does.
func escapedUnit(b []byte) rune {
	digits, ok := bytes.CutPrefix(b, []byte(`\u`))
	if !ok {
		return 0
	}
	u, _ := strconv.ParseUint(string(digits[:4]), 16, 16) // valid JSON has four hex digits here
	return rune(u)
}
