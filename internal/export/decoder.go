package export

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// A decoder walks JSON as it arrives, and holds only the values that are asked for:
// nearly all of a session's export is its tools' output.
//
// Its first error stays in err, and ends every loop. Each loop that it ends adds to its path.
type decoder struct {
	json         *jsontext.Decoder
	source       *source
	withMessages bool
	kept         int // about the bytes that the result takes
	err          error
}

var (
	errCutOff   = errors.New("it is cut off: export it again, into a file and not a pipe")
	errTooLarge = fmt.Errorf("what must be held in memory is %w of %d MiB", rulespool.ErrLimit, limit.ExportBytes>>20)
)

func newDecoder(r io.Reader) *decoder {
	r = bufio.NewReaderSize(r, 64<<10) // the transformer reads 4 KiB at a time
	s := &source{r: transform.NewReader(r, unicode.BOMOverride(transform.Nop))}
	// Output that was cut short can end in half a surrogate pair.
	return &decoder{json: jsontext.NewDecoder(s, jsontext.AllowInvalidUTF8(true)), source: s}
}

// A source counts the lines of a text, and refuses a value too long to buffer.
type source struct {
	r        io.Reader
	lines    int
	buffered int // the bytes read since the last value ended
	err      error
}

func (s *source) Read(p []byte) (int, error) {
	if s.buffered > limit.ExportBytes {
		s.err = errTooLarge
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.buffered += n
	s.lines += bytes.Count(p[:n], []byte("\n"))
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// finish takes the error of one read. It does not pass on jsontext's words, which quote the text.
func (d *decoder) finish(err error) {
	d.source.buffered = 0
	if err == nil {
		return
	}
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case d.source.err != nil:
		d.fail(d.source.err)
	case !isSyntax, errors.Is(err, io.ErrUnexpectedEOF):
		d.fail(errCutOff)
	case errors.Is(err, jsontext.ErrDuplicateName):
		d.fail(fmt.Errorf("line %d: a key is repeated", d.lineAt(syntax.ByteOffset)))
	default:
		d.fail(fmt.Errorf("line %d: it is not valid JSON", d.lineAt(syntax.ByteOffset)))
	}
}

// lineAt returns the line of an offset in the text that is buffered.
func (d *decoder) lineAt(offset int64) int {
	unread := d.json.UnreadBuffer()
	ahead := min(max(offset-d.json.InputOffset(), 0), int64(len(unread)))
	return 1 + d.source.lines - bytes.Count(unread[ahead:], []byte("\n"))
}

// keep counts bytes that the result holds.
func (d *decoder) keep(size int) {
	d.kept += size
	if d.kept > limit.ExportBytes {
		d.fail(errTooLarge)
	}
}

// next reports whether the next token is of a kind, such as '{' or '"'.
func (d *decoder) next(kind jsontext.Kind) bool { return d.err == nil && d.json.PeekKind() == kind }

// expect is next, but fails if the token is of another kind.
func (d *decoder) expect(kind jsontext.Kind) bool {
	if d.next(kind) {
		return true
	}
	got := d.token().Kind()
	d.fail(strictjson.KindError(byte(got), byte(kind)))
	return false
}

func (d *decoder) token() jsontext.Token {
	if d.err != nil {
		return jsontext.Null
	}
	t, err := d.json.ReadToken()
	d.finish(err)
	return t
}

// value returns the text of the next value, which holds until the next read.
func (d *decoder) value() jsontext.Value {
	if d.err != nil {
		return nil
	}
	v, err := d.json.ReadValue()
	d.finish(err)
	return v
}

// raw returns a copy of the text of the next value.
func (d *decoder) raw() []byte {
	v := d.value()
	d.keep(len(v))
	return bytes.Clone(v)
}

// skip passes over the next value, a token at a time.
func (d *decoder) skip() {
	depth := d.json.StackDepth()
	d.token()
	for d.err == nil && d.json.StackDepth() > depth {
		if d.json.StackDepth() > limit.Depth {
			d.fail(fmt.Errorf("the nesting is %w of %d", rulespool.ErrLimit, limit.Depth))
		}
		d.token()
	}
}

// text reads a string. What a Go string cannot hold becomes U+FFFD.
func (d *decoder) text() string {
	if !d.expect('"') {
		return ""
	}
	t := d.token()
	if d.err != nil {
		return ""
	}
	s := t.String()
	d.keep(len(s))
	return s
}

// pattern reads a string that must not be altered.
func (d *decoder) pattern() string {
	if !d.expect('"') {
		return ""
	}
	s, err := jsontext.AppendUnquote(nil, d.value())
	if err != nil {
		d.fail(errors.New("text is not valid UTF-8, or holds half a surrogate pair"))
	}
	d.keep(len(s))
	return string(s)
}

// object calls member for each key of the next object. It must read or skip the value.
func (d *decoder) object(member func(key string)) {
	if !d.expect('{') {
		return
	}
	d.token()
	for !d.next('}') {
		name := d.token()
		if d.err != nil {
			return
		}
		key := name.String()
		member(key)
		if d.err != nil {
			d.err = strictjson.Under(text.Word(fmt.Sprintf("%.40s", key)), d.err)
			return
		}
	}
	d.token()
}

// only is object for a caller that wants one key, of an object that need not be there.
func (d *decoder) only(want string, read func()) {
	if !d.next('{') {
		d.skip()
		return
	}
	d.object(func(key string) {
		if key == want {
			read()
		} else {
			d.skip()
		}
	})
}

// array calls element for each element of the next array, with its index.
func (d *decoder) array(element func(i int)) {
	if !d.expect('[') {
		return
	}
	d.token()
	for i := 0; !d.next(']'); i++ {
		element(i)
		if d.err != nil {
			d.err = strictjson.Under(fmt.Sprintf("[%d]", i), d.err)
			return
		}
	}
	d.token()
}

// end fails unless the text is over.
func (d *decoder) end() {
	if d.err != nil {
		return
	}
	if _, err := d.json.ReadToken(); !errors.Is(err, io.EOF) {
		d.fail(cmp.Or(d.source.err, errors.New("more follows the export: give each a file of its own")))
	}
}
