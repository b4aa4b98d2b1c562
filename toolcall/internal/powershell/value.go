package powershell

import "unicode/utf8"

// value reads a string, a variable or brackets, with the members, indexes and
// calls that follow. It reports whether there is any such thing at the position.
func (s *scanner) value(st *statement) bool {
	from, fresh := s.pos, st.fresh()
	stands := fresh || st.computing() // it is not just a part of a longer word
	switch c, next := s.peek(0), s.peek(1); {
	case c == '\'' || c == '"':
		s.quoted(st)
	case c == '$' && next == '(':
		s.beginWord(st)
		s.pos++
		s.nested(block{closer: ')'})
	case c == '$' && next == '{':
		s.beginWord(st)
		s.bracedName()
		if st.computing() && s.peek(0) != '[' {
			s.endWord(st)
		}
		if fresh {
			s.members(st, from)
		}
		return true
	case c == '$' && fresh && (isNameChar(next) || next == ':' || next >= utf8.RuneSelf):
		s.variable(st)
		s.members(st, from)
		return true
	case c == '@' && fresh && !isNameChar(next) && next != '?':
		s.collection(st)
	case c == '(' || c == '{':
		s.group(st)
		stands = !st.complete
	case c == '[' && st.computing():
		s.index(st)
		s.members(st, from)
		return true
	default:
		return false
	}
	if stands {
		s.endWord(st)
		s.members(st, from)
	}
	return true
}

// group reads "( )" or "{ }", which is a word of its own.
func (s *scanner) group(st *statement) {
	inner := block{closer: ')'}
	switch {
	case s.peek(0) == '{':
		inner.closer, st.complete = '}', st.silent
	case st.closer == ']' && st.inWord: // the arguments of an attribute
		inner.values, inner.silent = true, true
	}
	s.endWord(st)
	s.beginWord(st)
	s.nested(inner)
	s.endWord(st)
	if st.complete && among(s.peek(0), ".[(?") {
		s.unsupported("what follows this block")
	}
}

// collection reads an array, a hash table or a here-string.
func (s *scanner) collection(st *statement) {
	s.endWord(st)
	s.beginWord(st)
	switch s.peek(1) {
	case '(':
		s.pos++
		s.nested(block{closer: ')'})
	case '{':
		s.pos++
		s.nested(block{closer: '}', values: true})
	case '\'', '"':
		s.hereString(st)
	default:
		s.unsupported(`this use of "@"`)
	}
}

func (s *scanner) index(st *statement) {
	s.beginWord(st)
	s.nested(block{closer: ']', values: true})
	if s.peek(0) != '[' {
		s.endWord(st)
	}
}

func (s *scanner) variable(st *statement) {
	s.beginWord(st)
	s.pos++
	if !s.skipName() {
		s.unsupported("this variable")
	}
	for s.peek(0) == '?' || s.peek(0) == ':' && s.peek(1) != ':' {
		s.pos++
		s.skipName()
	}
}

// members reads the members, indexes and calls that follow the value that starts at from.
// OpenCode asks about each call of a method, with all the text from there on.
func (s *scanner) members(st *statement, from int) {
	selected := false // a member has been named since the last call
	for {
		switch c := s.peek(0); {
		case c == '[':
			s.index(st)
		case s.atMember(st):
			if !s.member(st) {
				return
			}
			selected = true
			if s.peek(0) == '(' && st.inWord {
				s.call(st, from)
				selected = false
			}
		case c == '(' && selected, s.mayGoOn(st):
			s.unsupported("what follows this value")
			return
		default:
			return
		}
	}
}

func (s *scanner) atMember(st *statement) bool {
	if s.peek(0) == '.' {
		return s.peek(1) != '.' && (st.computing() || !isSpace(s.peek(1)))
	}
	return s.has("::") || s.has("?.") && s.peek(2) != '.'
}

// mayGoOn reports whether OpenCode could take what is at the position for more of the value before it.
func (s *scanner) mayGoOn(st *statement) bool {
	switch c := s.peek(0); c {
	case '`':
		return !s.has("`\n ") && !s.has("`\r\n ")
	case '#', '<', '$':
		return st.inWord && (c == '#' || s.has("<#") || s.has("$("))
	default:
		return c >= utf8.RuneSelf || s.has("?[")
	}
}

// member reads an operator that selects a member, and reports whether a member follows.
func (s *scanner) member(st *statement) bool {
	if s.peek(0) != '.' && (st.inWord && s.src[s.pos-1] == '}' || isSpace(s.peek(2))) {
		s.unsupported("this operator")
		return false
	}
	s.beginWord(st)
	if s.peek(0) != '.' {
		s.pos++
	}
	s.pos++
	switch c := s.peek(0); {
	case s.skipName():
		return true
	case c == '\'' || c == '"':
		s.quoted(st)
		s.endWord(st)
		return true
	case c == '$' && isNameChar(s.peek(1)):
		s.variable(st)
		if s.peek(0) == '(' {
			s.unsupported("a call of a method that a variable names")
		}
		return true
	case c == '(':
		s.group(st)
		return true
	case c == '$' && s.peek(1) == '(' && st.computing():
		s.pos++
		s.nested(block{closer: ')'})
		s.endWord(st)
		return true
	case isSpace(c) || c >= utf8.RuneSelf || among(c, "{[.:?$#`<"):
		s.unsupported("this member")
	}
	return false
}

func (s *scanner) call(st *statement, from int) {
	open := s.pos
	s.group(st)
	if s.spend(from, s.pos-from) {
		s.commands = append(s.commands, s.command(span{from, s.pos}, []span{{from, open}, {open, s.pos}}))
	}
}
