package strictjson

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"io"
	"unicode"
	"unicode/utf8"
)

// Marshal returns v as JSON that ends in a newline, with "&", "<" and ">" left
// readable and every control character escaped. An empty indent puts it on one line.
func Marshal[T any](v T, indent string) ([]byte, error) {
	var b bytes.Buffer
	enc := NewEncoder(&b)
	enc.SetIndent("", indent)
	if err := enc.Encode(v); err != nil {
		return nil, err
	}
	b.WriteByte('\n')
	return b.Bytes(), nil
}

// NewEncoder returns an encoder that writes values as [Marshal] does, but with no
// newline after them. It writes in small pieces, so w should have a buffer.
func NewEncoder(w io.Writer) *json.Encoder {
	enc := json.NewEncoder(&escaper{w: w})
	enc.SetEscapeHTML(false)
	return enc
}

// An escaper takes one whole value at a time from an encoder. It escapes the characters
// that JSON allows in a string, but that a terminal, an editor or a CI runner would act on.
type escaper struct {
	w    io.Writer
	room [len(`\u0000`)]byte
}

func (e *escaper) Write(value []byte) (int, error) {
	rest := bytes.TrimSuffix(value, []byte("\n"))
	for {
		i, size := nextUnsafe(rest)
		if _, err := e.w.Write(rest[:i]); err != nil || size == 0 {
			return len(value), err
		}
		r, _ := utf8.DecodeRune(rest[i:])
		escaped := hex.AppendEncode(append(e.room[:0], `\u`...), []byte{byte(r >> 8), byte(r)})
		if _, err := e.w.Write(escaped); err != nil {
			return 0, err
		}
		rest = rest[i+size:]
	}
}

// nextUnsafe returns the offset and size of the first such character, or the length of data and 0.
func nextUnsafe(data []byte) (offset, size int) {
	const del = 0x7F // encoding/json has escaped the controls below it
	for i, c := range data {
		// A CI runner obeys "##[" anywhere in a log. In JSON it can only be in a string.
		if c == '[' && bytes.HasSuffix(data[:i], []byte("##")) {
			return i, 1
		}
		if c < del {
			continue
		}
		r, size := utf8.DecodeRune(data[i:])
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			return i, size
		}
	}
	return len(data), 0
}

// Write writes v as [Marshal] gives it, indented.
func Write[T any](w io.Writer, v T) error {
	data, err := Marshal(v, "  ")
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
