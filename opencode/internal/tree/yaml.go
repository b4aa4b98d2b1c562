package tree

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// YAML reads one document as OpenCode reads frontmatter. line gives the number
// to report for each line of text.
func YAML(text string, line func(int) int) (*Value, *Error) {
	r := yamlReader{line: line, anchors: map[*yaml.Node]anchor{}}
	root, err := r.parse(text)
	if err != nil || root == nil {
		return new(Value), err
	}
	return r.value(root, 1)
}

type yamlReader struct {
	line    func(int) int
	anchors map[*yaml.Node]anchor
	size    int // of the values so far, with aliases written out
	deepest int
	merged  int
}

// An anchor is a value that aliases may repeat, and what each repeat costs.
type anchor struct {
	value       *Value
	size, depth int
}

func (r *yamlReader) parse(text string) (*yaml.Node, *Error) {
	tooDeep := false
	limits := loaderlimits.New(loaderlimits.DepthFunc(func(depth int, _ *yaml.DepthContext) error {
		if tooDeep = depth > maxDepth; tooDeep {
			return errTooDeep
		}
		return nil
	}))
	var document, second yaml.Node
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithPlugin(limits))
	if err == nil {
		err = loader.Load(&document)
	}
	if err == nil {
		if err = loader.Load(&second); err == nil {
			return nil, malformed(r.pos(&second), "there is a second YAML document")
		}
	}
	if errors.Is(err, io.EOF) {
		if len(document.Content) == 0 {
			return nil, nil
		}
		return document.Content[0], nil
	}
	at, message := Pos{r.line(1), 1}, ""
	if failure, ok := errors.AsType[*yaml.LoadError](err); ok {
		at, message = Pos{r.line(max(failure.Mark.Line, 1)), max(failure.Mark.Column, 1)}, failure.ContextMsg+" "+failure.Message
	}
	if tooDeep {
		return nil, refused(at, errTooDeep)
	}
	return nil, malformed(at, yamlCause(message))
}

// yamlCause puts the library's message, which may quote the text, into words that do not.
func yamlCause(message string) string {
	for _, known := range [][2]string{
		{"alias", "text that starts with * needs quotes"},
		{"unknown anchor", "text that starts with * needs quotes"},
		{"tab character", "a tab is used to indent"},
		{"cannot start any token", "a line is indented with a tab, or text that starts with @, % or ` lacks quotes"},
		{"mapping values are not allowed", `text that holds ": " needs quotes, or a line is indented too far`},
		{"escape", `a backslash in double quotes starts no escape (write \\)`},
		{"quoted scalar", "a quote is never closed"},
		{"flow", "a bracket is not closed, or a comma is missing"},
		{"control characters", "there is a control character"},
	} {
		if strings.Contains(message, known[0]) {
			return known[1]
		}
	}
	return "the indentation or the quoting is wrong"
}

func (r *yamlReader) pos(n *yaml.Node) Pos { return Pos{r.line(n.Line), n.Column} }

// spend counts a value against the limits.
func (r *yamlReader) spend(n *yaml.Node, size, depth int) *Error {
	r.size, r.deepest = r.size+size, max(r.deepest, depth)
	switch {
	case depth > maxDepth:
		return refused(r.pos(n), errTooDeep)
	case r.size > MaxSize:
		return refused(r.pos(n), fmt.Errorf("with its aliases written out, %w", ErrTooLarge))
	}
	return nil
}

func (r *yamlReader) value(n *yaml.Node, depth int) (*Value, *Error) {
	if n.Kind == yaml.AliasNode {
		a, complete := r.anchors[n.Alias]
		if !complete {
			return nil, refused(r.pos(n), fmt.Errorf("an alias holds itself, so %w", errTooDeep))
		}
		return a.value, r.spend(n, a.size, depth+a.depth)
	}
	size, deepest := r.size, r.deepest
	r.deepest = 0
	v, err := r.build(n, depth)
	if n.Anchor != "" {
		r.anchors[n] = anchor{v, r.size - size, r.deepest - depth}
	}
	r.deepest = max(r.deepest, deepest)
	return v, err
}

func (r *yamlReader) build(n *yaml.Node, depth int) (*Value, *Error) {
	v := &Value{Kind: String, Text: n.Value}
	switch {
	case n.Kind == yaml.MappingNode:
		v.Kind = Object
	case n.Kind == yaml.SequenceNode:
		v.Kind = Array
	case n.Style&^yaml.TaggedStyle == 0:
		*v = plain(n.Value)
	}
	if v.At = r.pos(n); v.Kind < Array {
		depth-- // only collections nest
	}
	err := r.spend(n, len(n.Value)+1, depth)
	if err == nil && n.Style&yaml.TaggedStyle != 0 {
		err = applyTag(n, v)
	}
	if err != nil {
		return nil, err
	}
	if v.Kind == Object {
		return v, r.mapping(n, v, depth)
	}
	for _, child := range n.Content {
		item, err := r.value(child, depth+1)
		if err != nil {
			return nil, err
		}
		v.Members = append(v.Members, Member{Value: item, KeyAt: r.pos(child)})
	}
	return v, nil
}

// applyTag makes v what n's explicit tag asks for.
func applyTag(n *yaml.Node, v *Value) *Error {
	switch name, standard := strings.CutPrefix(n.Tag, "!!"); {
	case !standard:
		return malformed(v.At, "text that starts with ! needs quotes")
	case name == "str" && n.Kind == yaml.ScalarNode && (n.Value != "" || v.Kind == String):
		*v = Value{Kind: String, Text: n.Value, At: v.At}
	case name == "map" && v.Kind == Object, name == "seq" && v.Kind == Array, name == "bool" && v.Kind == Bool,
		name == "null" && v.Kind == Null, name == "int" && v.Kind == Number && integerForm.MatchString(n.Value),
		name == "float" && v.Kind == Number && floatForm.MatchString(n.Value):
	default:
		return refused(v.At, fmt.Errorf("a YAML tag converts a value, so %w", ErrUnknowable))
	}
	return nil
}

func (r *yamlReader) mapping(n *yaml.Node, v *Value, depth int) *Error {
	written := map[string]bool{} // each key so far, and whether it was written rather than merged
	for i := 0; i < len(n.Content); i += 2 {
		name := n.Content[i]
		key, err := r.value(name, depth+1)
		if err != nil {
			return err
		}
		m := Member{KeyAt: r.pos(name)}
		if m.Value, err = r.value(n.Content[i+1], depth+1); err != nil {
			return err
		}
		if name.Kind == yaml.ScalarNode && name.Style == 0 && name.Value == "<<" {
			if err := r.merge(v, m, written); err != nil {
				return err
			}
			continue
		}
		switch m.Key, err = keyText(key, false); {
		case err != nil:
			return err
		case written[m.Key]:
			return malformed(m.KeyAt, "a key is repeated")
		case m.Key == "__proto__" && m.Kind == Object:
			return refused(m.KeyAt, errProto)
		}
		written[m.Key] = true
		v.Members = append(v.Members, m)
	}
	v.Members = Order(Merge(v.Members))
	for i := range v.Members {
		v.Members[i].Replaces = Pos{} // to override a merged key loses nothing
	}
	return nil
}

// merge adds to v the members under a "<<" key that it lacks.
func (r *yamlReader) merge(v *Value, from Member, written map[string]bool) *Error {
	const maxSources, maxMerged = 100, 10_000 // OpenCode's own limits
	sources := []Member{from}
	if from.Kind == Array {
		sources = from.Members
	}
	for _, source := range sources {
		if source.Kind < Date {
			return malformed(from.KeyAt, "<< needs a map")
		}
		if source.Kind == Array {
			return refused(from.KeyAt, fmt.Errorf("<< merges a nested list, so %w", ErrUnknowable))
		}
		if r.merged += 1 + len(source.Members); r.merged > maxMerged || len(sources) > maxSources {
			return malformed(from.KeyAt, "<< merges too many keys")
		}
		for _, m := range source.Members {
			if _, seen := written[m.Key]; !seen {
				written[m.Key] = false
				v.Members = append(v.Members, m)
			}
		}
	}
	return nil
}

// keyText returns what JavaScript makes of v as a key, or as an item of one.
func keyText(v *Value, item bool) (string, *Error) {
	switch v.Kind {
	case Null:
		if !item {
			return "null", nil
		}
	case Bool:
		return strconv.FormatBool(v.Bool), nil
	case Number:
		return formatNumber(v.Number), nil
	case Date:
		return "", refused(v.At, fmt.Errorf("a date as a key depends on the time zone, so %w", ErrUnknowable))
	case Object:
		return "[object Object]", nil
	case Array:
		if item {
			return "", malformed(v.At, "a key holds nested lists")
		}
		parts := make([]string, len(v.Members))
		for i, m := range v.Members {
			var err *Error
			if parts[i], err = keyText(m.Value, true); err != nil {
				return "", err
			}
		}
		return strings.Join(parts, ","), nil
	}
	return v.Text, nil
}
