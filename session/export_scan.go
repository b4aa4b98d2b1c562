package session

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
)

// A scanner walks JSON as it arrives, and holds only the values that are asked for.
// Nearly all of an export is tools' output, which [json.Decoder] would buffer and read twice.
//
// Its first error stays in err, and ends every loop.
type scanner struct {
	r       io.Reader
	window  []byte // the part of the text that is in memory
	next    int    // in window
	offset  int64  // of window in the text
	lines   int    // before window
	depth   int
	keeping int // where in window the value that is being kept goes on, or -1
	kept    []byte
	err     error
}

var errCutOff = errors.New("it is cut off: export it again, into a file and not a pipe")

const windowSize = 64 << 10

// newScanner returns a scanner of UTF-8, or of UTF-16 with a byte order mark.
func newScanner(r io.Reader) *scanner {
	r = bufio.NewReaderSize(r, windowSize) // the transformer reads 4 KiB at a time
	r = transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	return &scanner{r: r, window: make([]byte, 0, windowSize), keeping: -1}
}

// fail ends the scan with an error at the current line.
func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = fmt.Errorf("line %d: %w", s.lines+bytes.Count(s.window[:s.next], []byte("\n"))+1, err)
	}
}

// more reports whether there is another byte, and reads on if it must.
func (s *scanner) more() bool {
	return s.err == nil && (s.next < len(s.window) || s.refill())
}

func (s *scanner) refill() bool {
	if s.keeping >= 0 {
		s.kept, s.keeping = append(s.kept, s.window[s.keeping:]...), 0
	}
	s.offset += int64(len(s.window))
	s.lines += bytes.Count(s.window, []byte("\n"))
	n, err := io.ReadAtLeast(s.r, s.window[:cap(s.window)], 1)
	s.window, s.next = s.window[:n], 0
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		s.err = err
	case len(s.kept) > maxValueMiB<<20:
		s.fail(fmt.Errorf("a value is %w of %d MiB", rulespool.ErrLimit, maxValueMiB))
	case s.offset+int64(n) > maxExportGiB<<30:
		s.fail(fmt.Errorf("the size is %w of %d GiB", rulespool.ErrLimit, maxExportGiB))
	}
	return n > 0 && s.err == nil
}

// peek returns the next byte that is not white space. It is 0 at the end.
func (s *scanner) peek() byte {
	for s.more() {
		for i, c := range s.window[s.next:] {
			if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
				s.next += i
				return c
			}
		}
		s.next = len(s.window)
	}
	return 0
}

// take passes over c if that comes next.
func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.next++
	return true
}

// unexpected fails without quoting the text, which may be secret.
func (s *scanner) unexpected(want string) {
	if s.more() {
		s.fail(errors.New("want " + want))
	}
	s.fail(errCutOff)
}

// sequence calls item for each item of the array or object that comes next.
func (s *scanner) sequence(opening, closing byte, kind string, item func()) {
	if !s.take(opening) {
		s.unexpected(kind)
	}
	s.depth++
	if s.depth > maxDepth {
		s.fail(fmt.Errorf("the nesting is %w of %d", rulespool.ErrLimit, maxDepth))
	}
	for first := true; s.err == nil && !s.take(closing); first = false {
		if !first && !s.take(',') {
			s.unexpected("a comma or " + string(closing))
		}
		item()
	}
	s.depth--
}

func (s *scanner) array(element func()) { s.sequence('[', ']', "a JSON array", element) }

// object calls member for each of the keys that the next object has, and skips the rest.
func (s *scanner) object(member func(key string), keys ...string) {
	var seen uint
	s.sequence('{', '}', "a JSON object", func() {
		i := s.key(keys)
		if !s.take(':') {
			s.unexpected("a colon")
		}
		switch {
		case i < 0:
			s.skip()
		case seen&(1<<i) != 0:
			s.fail(fmt.Errorf("the key %q is repeated", keys[i]))
		default:
			seen |= 1 << i
			member(keys[i])
		}
	})
}

// key reads a string, and returns its index in keys or -1.
func (s *scanner) key(keys []string) int {
	if len(keys) == 0 {
		s.skipString()
		return -1
	}
	name := s.textBytes()
	return slices.IndexFunc(keys, func(key string) bool { return key == string(name) })
}

func (s *scanner) text() string { return string(s.textBytes()) }

// textBytes reads a string. The result holds until the next value is read.
func (s *scanner) textBytes() []byte {
	quoted := s.keep(s.skipString)
	if s.err != nil {
		return nil
	}
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	var plain string
	if json.Unmarshal(quoted, &plain) != nil {
		s.fail(errors.New("a string has a bad escape"))
	}
	return []byte(plain)
}

// raw returns the text of the next value.
func (s *scanner) raw() []byte { return bytes.Clone(s.keep(s.skip)) }

// keep returns the text that pass passes over. The result holds until the next value is read.
func (s *scanner) keep(pass func()) []byte {
	s.peek()
	s.keeping, s.kept = s.next, s.kept[:0]
	pass()
	s.kept, s.keeping = append(s.kept, s.window[s.keeping:s.next]...), -1
	return s.kept
}

// skip passes over a value. It checks the structure, but not how a number or an escape is spelled.
func (s *scanner) skip() {
	switch c := s.peek(); {
	case c == '"':
		s.skipString()
	case c == '{':
		s.object(nil)
	case c == '[':
		s.array(s.skip)
	case c == '-' || '0' <= c && c <= '9' || c == 't' || c == 'f' || c == 'n':
		for s.more() && isScalarByte(s.window[s.next]) {
			s.next++
		}
	default:
		s.unexpected("a JSON value")
	}
}

func isScalarByte(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || c == '-' || c == '+' || c == '.' || c == 'E'
}

func (s *scanner) skipString() {
	if !s.take('"') {
		s.unexpected("a string")
	}
	escaped := false // whether the first byte that is left is
	for s.more() {
		rest := s.window[s.next:]
		end := bytes.IndexByte(rest, '"')
		found := end >= 0
		if !found {
			end = len(rest)
		}
		slashes := 0
		for slashes < end && rest[end-1-slashes] == '\\' {
			slashes++
		}
		if slashes == end && escaped {
			slashes++
		}
		s.next += end
		escaped = slashes%2 == 1
		if found {
			s.next++
			if !escaped {
				return
			}
			escaped = false
		}
	}
	s.fail(errCutOff)
}
