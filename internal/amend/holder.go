package amend

import (
	"errors"
	"slices"

	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/schema"
)

// A holder is the map that holds the fields of rules: the top level of a file, or an agent's entry.
type holder struct {
	*sheet
	node    *edit.Node
	inAgent bool
}

// lastHolder returns the place for rules that must follow all the others of an agent, or of the top level for "".
func (a *Amender) lastHolder(agent string) (holder, error) {
	if agent == "" {
		return a.topOf(a.lastConfig())
	}
	for _, e := range slices.Backward(a.entries[agent]) {
		h, err := a.entryHolder(e)
		mustFollow := e.HasRules && !errors.Is(err, ErrNotOurs)
		if err == nil || mustFollow {
			return h, err
		}
	}
	top, err := a.topOf(a.lastConfig())
	if err != nil {
		return holder{}, err
	}
	return top.newEntry(agent)
}

// findLastConfig returns the JSON file for new rules: the last of the project's own that has any, or else the last, or else a new one.
func (a *Amender) findLastConfig() string {
	file, hasRules := a.project.NewFile, false
	for _, f := range a.project.Files {
		if a.isOwn(f) && (f.HasRules || !hasRules) {
			file, hasRules = f.Name, f.HasRules
		}
	}
	return file
}

func (a *Amender) isOwn(f File) bool {
	return f.Local && !errors.Is(a.project.Editable(f.Name), ErrNotOurs)
}

// topOf returns the top level of a JSON file.
func (a *Amender) topOf(file string) (holder, error) {
	s, err := a.open(file)
	if err != nil {
		return holder{}, err
	}
	if s.Root.Kind != edit.Map {
		return holder{}, inFile(file, errUnparsed)
	}
	return holder{s, s.Root, false}, nil
}

func (a *Amender) entryHolder(e Entry) (holder, error) {
	s, err := a.open(e.At.File)
	if err != nil {
		return holder{}, err
	}
	node := s.Root
	it := s.Key(e.At.Pos)
	if !s.markdown && it != nil && it.Parent != s.Root {
		node = it.Value
	}
	if node.Kind != edit.Map || !s.markdown && node == s.Root {
		return holder{}, &Error{e.At, s.whyMissing()}
	}
	return holder{s, node, true}, nil
}

// newEntry returns an agent's entry in a file that gave it none, in the generation of the file.
func (s *sheet) newEntry(agent string) (holder, error) {
	key := "agents"
	if s.Root.Get(key) == nil && slices.ContainsFunc([]string{"agent", "permission", "tools"}, s.has) {
		key = "agent"
	}
	agents, err := s.field(s.Root, key, edit.Map)
	if err != nil {
		return holder{}, err
	}
	node, err := s.field(agents, agent, edit.Map)
	return holder{s, node, true}, err
}

func (s *sheet) has(key string) bool { return s.Root.Get(key) != nil }

// field returns the map or list under a key, which it adds if need be.
func (s *sheet) field(in *edit.Node, key string, kind edit.Kind) (*edit.Node, error) {
	it := in.Get(key)
	switch {
	case it == nil:
		it = edit.NewItem(key, edit.NewNode(kind))
		in.Append(it)
	case it.Value.Kind == kind:
	case s.holdsToken(s.Source(it)):
		return nil, errToken
	case it.Value.Kind == edit.Opaque:
		return nil, errOpaque
	default:
		return nil, wrongForm(key)
	}
	return it.Value, nil
}

// isV1 reports whether the holder's rules go under "permission", and not "permissions".
func (h holder) isV1() bool {
	has := func(key string) bool { return h.node.Get(key) != nil }
	switch {
	case h.markdown:
		var keys []string
		for _, it := range h.node.Indexed() {
			keys = append(keys, it.Key)
		}
		return schema.IsV1Markdown(keys)
	case h.inAgent:
		return h.node.Owner.Parent.Owner.Key != "agents"
	}
	return !has("permissions") && slices.ContainsFunc([]string{"permission", "tools", "agent"}, has)
}

// append adds a rule after all the others of the holder.
func (h holder) append(r ruleText) error {
	key := "permissions"
	if r.isPolicy() {
		key = "policies"
	} else if h.isV1() {
		return h.appendV1(r)
	}
	list, err := h.field(h.node, key, edit.List)
	if err == nil {
		list.Append(h.newElement(r))
	}
	return err
}
