package witness

import "unicode/utf16"

// A Syntax is a deterministic automaton over the units of a resource, as they
// are spelled. It starts in state 0, and reads a filler as a star.
type Syntax interface {
	// Next returns the state after a unit, or Rejected.
	Next(state int32, unit uint16) int32
	// Complete reports whether a resource may end in a state.
	Complete(state int32) bool
	// Marks returns the units that a search must try in a state although no
	// pattern asks for them, the most natural first.
	Marks(state int32) []Mark
}

// Rejected is the state of text that starts no resource of a [Syntax].
const Rejected = -1

// A Mark is a unit in its canonical form and as it is spelled.
type Mark struct{ Unit, Spelling uint16 }

// A Scope leaves some requests out of every answer.
type Scope struct {
	Outside [][2]string // pairs of an action and a resource pattern to miss
	Syntax  Syntax      // of the resource, or nil for any text
}

// A scope is the Scope that is in force.
type scope struct {
	root   int32 // of the patterns to miss, which follow the rules in the trie; 0 if there are none
	syntax Syntax
}

// Narrow applies a Scope to the queries that follow, in place of the last one.
// It must follow Seal and DropDead.
func (s *Space) Narrow(to Scope) {
	if s.scope.root != 0 {
		s.trie.nodes = s.trie.nodes[:s.scope.root]
	}
	s.scope = scope{syntax: to.Syntax}
	var forms []form
	for _, text := range to.Outside {
		p := s.newPattern(text[0], text[1])
		p.Ranks[outsideList] = 0
		forms = p.appendForms(forms)
	}
	if len(forms) > 0 && s.err == nil {
		s.scope.root = int32(len(s.trie.nodes))
		s.trie.grow(forms, &s.budget)
	}
}

// start appends to set the places in the trie at which the current search begins.
func (s *Space) start(set []cursor) []cursor {
	set, _ = s.trie.enter(set, noCursor, &s.search.limit)
	if s.scope.root != 0 {
		set, _ = s.trie.enter(set, at(s.scope.root, 0), &s.search.limit)
	}
	return set
}

// accepts reports whether the syntax, if there is one, has resource.
func (s *scope) accepts(resource string) bool {
	if s.syntax == nil {
		return true
	}
	state := int32(0)
	for _, u := range utf16.Encode([]rune(resource)) {
		state = s.syntax.Next(state, u)
		if state == Rejected {
			return false
		}
	}
	return s.syntax.Complete(state)
}
