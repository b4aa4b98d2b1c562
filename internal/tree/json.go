package tree

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
)

// A Locator turns a byte offset into a place, as [jsonc.Locate] does.
type Locator func(offset int) Pos

// Nowhere is the Locator for a text whose places do not matter.
func Nowhere(int) Pos { return Pos{} }

// JSONC reads JSON with comments and trailing commas, as OpenCode reads a
// configuration file: a __proto__ key makes no member.
func JSONC(text string, locate Locator) (*Value, *Error) {
	return jsonReader{text: text, locate: locate}.read()
}

// readJSON reads as JavaScript's JSON.parse does.
func readJSON(text string) (*Value, *Error) {
	r := jsonReader{text: text, locate: jsonc.Locate(text), keepProto: true}
	v, err := r.read()
	if err != nil {
		return nil, err
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
		return nil, malformed(r.locate(int(syntax.Offset)-1), "plain JSON has no comments or trailing commas")
	}
	return v, nil
}

// A jsonReader builds values from the tokens of a decoder.
type jsonReader struct {
	text      string
	locate    Locator
	keepProto bool
	decoder   *jsontext.Decoder
	refusal   *Error // it counts only if the text is valid
}

func (r jsonReader) read() (*Value, *Error) {
	plain, flaw := jsonc.Plain(r.text)
	if flaw != nil {
		return nil, &Error{At: r.locate(flaw.Offset), Err: flaw.Err, Refused: errors.Is(flaw.Err, rulespool.ErrLimit)}
	}
	r.decoder = jsontext.NewDecoder(bytes.NewBuffer(plain), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := r.value()
	if err != nil || len(bytes.Trim(plain[v.End:], " \t\r\n")) > 0 {
		return nil, r.whyInvalid()
	}
	if r.refusal != nil {
		return nil, r.refusal
	}
	return v, nil
}

// whyInvalid asks package jsonc, whose words do not quote the text as the decoder's do.
func (r *jsonReader) whyInvalid() *Error {
	if _, flaw := jsonc.Parse(r.text); flaw != nil {
		return &Error{At: r.locate(flaw.Offset), Err: flaw.Err}
	}
	return unknowable(r.locate(0), "this JSON")
}

func (r *jsonReader) value() (*Value, error) {
	kind := r.decoder.PeekKind()
	if kind == '{' || kind == '[' {
		return r.collection(kind)
	}
	written, start, err := r.scalar()
	if err != nil {
		return nil, err
	}
	v := &Value{At: r.locate(start), Start: start, End: start + len(written)}
	switch kind {
	case '"':
		v.Kind, v.Text = String, unquote(written)
	case 't', 'f':
		v.Kind, v.Bool = Bool, kind == 't'
	case '0':
		v.Kind = Number
		v.Number, _ = strconv.ParseFloat(written, 64) // too large is infinite, as in JavaScript
	}
	return v, nil
}

// scalar returns the next key or scalar as it is written, and its offset.
func (r *jsonReader) scalar() (written string, start int, err error) {
	raw, err := r.decoder.ReadValue()
	end := int(r.decoder.InputOffset())
	return r.text[end-len(raw) : end], end - len(raw), err
}

func (r *jsonReader) collection(opening jsontext.Kind) (*Value, error) {
	if _, err := r.decoder.ReadToken(); err != nil {
		return nil, err
	}
	start := int(r.decoder.InputOffset()) - 1
	v := &Value{Kind: Array, At: r.locate(start), Start: start}
	if opening == '{' {
		v.Kind = Object
	}
	for next := r.decoder.PeekKind(); next != '}' && next != ']'; next = r.decoder.PeekKind() {
		m, err := r.member(v.Kind)
		switch {
		case err != nil:
			return nil, err
		case m.Key == "__proto__" && m.Kind == Object:
			r.refusal = cmp.Or(r.refusal, refused(m.KeyAt, errProto))
		case m.Key != "__proto__" || r.keepProto:
			v.Members = append(v.Members, m)
		}
	}
	if v.Kind == Object {
		v.Members = Order(Merge(v.Members))
	}
	_, err := r.decoder.ReadToken()
	v.End = int(r.decoder.InputOffset())
	return v, err
}

// member reads the next member of an Object or an Array.
func (r *jsonReader) member(of Kind) (Member, error) {
	if of == Array {
		v, err := r.value()
		if err != nil {
			return Member{}, err
		}
		return Member{Value: v, KeyAt: v.At, KeyStart: v.Start}, nil
	}
	key, start, err := r.scalar()
	if err != nil {
		return Member{}, err
	}
	m := Member{Key: unquote(key), KeyAt: r.locate(start), KeyStart: start}
	m.Value, err = r.value()
	return m, err
}

// unquote returns the text of a valid string.
func unquote(quoted string) string {
	if !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	text, err := jsontext.AppendUnquote(nil, quoted)
	if err != nil {
		return string(text) + "\xff" // it holds half a surrogate pair
	}
	return string(text)
}
