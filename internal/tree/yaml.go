package tree

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
)

// Notes are what a parse learns beside the value, even when it fails.
type Notes struct {
	Tab  Pos // the first tab that failed to indent a line, if any did
	Cost int // the bytes that were built, again for each alias and each parse
}

// readYAML reads one document as OpenCode reads frontmatter. line gives the number
// to report for each line of text.
func readYAML(text string, line func(int) int) (*Value, Notes, *Error) {
	r := yamlReader{line: line, shift: map[int]int{}, spaces: map[int][]int{}, anchors: map[*yaml.Node]anchor{}}
	v := new(Value)
	root, err := r.parse(text)
	if root != nil {
		v, err = r.value(root, 1)
	}
	return v, r.Notes, err
}

type yamlReader struct {
	Notes
	line    func(int) int
	lines   []string
	shift   map[int]int   // by line, the columns that mending took
	spaces  map[int][]int // by line, the columns of the spaces that it added
	hasTabs bool          // and dropTabs has not run
	masked  []string      // what each mask stands for
	anchors map[*yaml.Node]anchor
	size    int // of the values so far, with aliases written out
	deepest int
	merged  int
	scanned struct { // where padded last looked
		Pos
		rest string // of the line
	}
}

// An anchor is a value that aliases may repeat, and what each repeat costs.
type anchor struct {
	value       *Value
	size, depth int
}

// spend counts a value against the limits.
func (r *yamlReader) spend(n *yaml.Node, size, depth int) *Error {
	r.size, r.deepest = r.size+size, max(r.deepest, depth)
	switch {
	case depth > limit.Depth:
		return refused(r.pos(n), jsonc.ErrTooDeep)
	case r.size > limit.FileBytes:
		return refused(r.pos(n), fmt.Errorf("with its aliases written out, %w", ErrTooLarge))
	}
	return nil
}

func (r *yamlReader) value(n *yaml.Node, depth int) (*Value, *Error) {
	if n.Kind == yaml.AliasNode {
		a, complete := r.anchors[n.Alias]
		if !complete {
			return nil, refused(r.pos(n), fmt.Errorf("an alias holds itself, so %w", jsonc.ErrTooDeep))
		}
		r.Cost += a.size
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
	text, err := r.unmask(n)
	if err != nil {
		return nil, err
	}
	v := &Value{Kind: String, Text: text}
	switch {
	case n.Kind == yaml.MappingNode:
		v.Kind = Object
	case n.Kind == yaml.SequenceNode:
		v.Kind = Array
	case n.Style&^yaml.TaggedStyle == 0:
		*v = plain(text)
	case n.Style&quotedStyles != 0:
		v.Padded = r.padded(n)
	}
	v.At = r.pos(n)
	if v.Kind < Array {
		depth-- // only collections nest
	}
	err = r.spend(n, len(text)+1, depth)
	if err == nil && (n.Style&yaml.TaggedStyle != 0 || n.Tag == "!") {
		err = checkTag(n, v)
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

// ownTags gives the tag that leaves a value of each kind as it is.
var ownTags = map[Kind]string{Null: "!!null", Bool: "!!bool", String: "!!str", Array: "!!seq", Object: "!!map"}

// checkTag accepts an explicit tag only where it changes nothing.
func checkTag(n *yaml.Node, v *Value) *Error {
	switch {
	case n.Tag == ownTags[v.Kind]:
		return nil
	case strings.HasPrefix(n.Tag, "!!") || n.Tag == "!":
		return unknowable(v.At, "this tag")
	}
	return malformed(v.At, "text that starts with ! needs quotes")
}

func (r *yamlReader) mapping(n *yaml.Node, v *Value, depth int) *Error {
	written := map[string]bool{} // each key so far, and whether it was written rather than merged
	for i := 0; i < len(n.Content); i += 2 {
		name := n.Content[i]
		if err := r.checkKey(n, name, n.Content[i+1]); err != nil {
			return err
		}
		key, err := r.value(name, depth+1)
		if err != nil {
			return err
		}
		m := Member{KeyAt: r.pos(name)}
		m.Value, err = r.value(n.Content[i+1], depth+1)
		if err != nil {
			return err
		}
		if name.Kind == yaml.ScalarNode && name.Style == 0 && name.Value == "<<" {
			if err := r.merge(v, m, written); err != nil {
				return err
			}
			continue
		}
		m.Key, err = keyText(key, false)
		switch {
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
		v.Members[i].Earlier = nil // to override a merged key loses nothing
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
			return unknowable(from.KeyAt, "a nested list under <<")
		}
		r.merged += 1 + len(source.Members)
		if r.merged > maxMerged || len(sources) > maxSources {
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
		return "", unknowable(v.At, "an unquoted date as a key")
	case Object:
		return "[object Object]", nil
	case Array:
		if item {
			return "", malformed(v.At, "a key holds nested lists")
		}
		parts := make([]string, len(v.Members))
		for i, m := range v.Members {
			var err *Error
			parts[i], err = keyText(m.Value, true)
			if err != nil {
				return "", err
			}
		}
		return strings.Join(parts, ","), nil
	}
	return v.Text, v.Inexact()
}

// cost returns the memory that parsing text can take, by the characters that could start or end
// a value. It must be known beforehand, since the library cannot be stopped.
func cost(text string) int {
	bytes := len(text)
	for i := range len(text) {
		switch text[i] {
		case '\n', ',', ':', '?', '-', '[', '{':
			bytes += jsonc.ValueBytes
		}
	}
	return bytes
}
