package tree

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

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

type jsonReader struct {
	text      string
	locate    Locator
	keepProto bool
}

func (r jsonReader) read() (*Value, *Error) {
	root, err := jsonc.Parse(r.text)
	if err != nil {
		return nil, &Error{At: r.locate(err.Offset), Err: err.Err, Refused: errors.Is(err.Err, rulespool.ErrLimit)}
	}
	v := new(Value)
	return v, r.convert(&root, v)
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
	n := strings.Count(s, replacement)
	if n > 0 && n > strings.Count(quoted, replacement)+strings.Count(strings.ToLower(quoted), `\ufffd`) {
		s += "\xff" // one of them stands for half a surrogate pair
	}
	return s
}
