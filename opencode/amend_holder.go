package opencode

import (
	"errors"
	"path"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode/internal/edit"
)

// A holder is the map that holds the fields of rules: the top level of a file, or an agent's entry.
type holder struct {
	*sheet
	node    *edit.Node
	inAgent bool
}

// lastHolder returns the place for rules that must follow all the others of an agent, or of the top level for "".
func (a *amender) lastHolder(agent string) (holder, error) {
	if agent == "" {
		s, err := a.lastConfig()
		if err != nil {
			return holder{}, err
		}
		return holder{s, s.Root, false}, nil
	}
	if _, err := a.project.Agent(agent); err != nil {
		return holder{}, errors.New("there is no agent " + quote(agent))
	}
	for _, e := range slices.Backward(a.entries()[agent]) {
		h, err := a.entryHolder(e)
		mustFollow := len(e.rules) > 0 && !errors.Is(err, errNotOurs)
		if err == nil || mustFollow || errors.Is(err, rulespool.ErrLimit) {
			return h, err
		}
	}
	s, err := a.lastConfig()
	if err != nil {
		return holder{}, err
	}
	return s.newEntry(agent)
}

// entriesByAgent returns the entries that the sources have for each agent, in order.
func (l *loader) entriesByAgent() map[string][]*entry {
	byAgent := map[string][]*entry{}
	for _, s := range l.sources {
		for i, e := range s.entries {
			byAgent[e.id] = append(byAgent[e.id], &s.entries[i])
		}
	}
	return byAgent
}

func (a *amender) entryHolder(e *entry) (holder, error) {
	s, err := a.open(e.origin)
	if err != nil {
		return holder{}, err
	}
	node := s.Root
	it := s.Key(posOf(e.origin))
	if !s.markdown && it != nil && it.Parent != s.Root {
		node = it.Value
	}
	if node.Kind != edit.Map || !s.markdown && node == s.Root {
		return holder{}, &AmendError{e.origin, s.whyMissing()}
	}
	return holder{s, node, true}, nil
}

// openLastConfig returns the JSON file for new rules: the last of the project's own that has
// any, or else the last, or else a new one. The global file would reach other projects too.
func (a *amender) openLastConfig() (*sheet, error) {
	l := a.project.loaded
	file, hasRules := l.show(path.Join(l.directory, configNames[0])), false
	if l.Checkout {
		file = configNames[0]
	}
	for _, s := range l.sources {
		isJSON := slices.Contains(configNames, path.Base(l.join(".", s.file)))
		own := isJSON && !errors.Is(a.project.editable(s.file, a.links), errNotOurs) && !l.isGlobal(s.file)
		if own && (len(s.rules) > 0 || !hasRules) {
			file, hasRules = s.file, len(s.rules) > 0
		}
	}
	s, err := a.open(Origin{File: file})
	if err == nil && s.Root.Kind != edit.Map {
		return nil, &AmendError{Origin{File: file}, errUnparsed}
	}
	return s, err
}

func (l *loader) isGlobal(file string) bool {
	return l.Global.Path != "" && path.Dir(l.join(".", file)) == l.join(".", l.Global.Path)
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
		return isV1Markdown(keys)
	case h.inAgent:
		return h.node.Owner.Parent.Owner.Key != "agents"
	}
	return !has("permissions") && slices.ContainsFunc([]string{"permission", "tools", "agent"}, has)
}

// append adds a rule after all the others of the holder.
func (h holder) append(r ruleText) error {
	if h.isV1() {
		return h.appendV1(r)
	}
	list, err := h.field(h.node, "permissions", edit.List)
	if err == nil {
		list.Append(newElement(r))
	}
	return err
}
