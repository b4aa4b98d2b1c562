package powershell

import "strings"

// quoted reads a string in single or double quotes.
func (s *scanner) quoted(st *statement) {
	comma := st.inWord && st.comma
	s.beginWord(st)
	open, quote := s.pos, s.peek(0)
	s.pos++
	for s.pos < len(s.src) {
		c := s.src[s.pos]
		switch {
		case c == quote && s.peek(1) == quote:
			s.pos += 2
		case c == quote:
			st.comma = s.src[s.pos-1] == ',' || comma && s.pos == open+1 // even a quoted comma counts
			s.pos++
			return
		case quote == '"' && (c == '`' || c == '$'):
			from := s.pos
			s.interpolation()
			inner := s.since(from)
			if c == '$' && (strings.Contains(inner, `""`) || strings.Contains(inner, "`\"")) {
				s.pos = from
				s.unsupported("a doubled or escaped quote in an expansion within a string")
			}
		default:
			s.pos++
		}
	}
	s.invalid(open, "this quote is not closed")
}

// hereString reads from @' or @" to the line that closes it.
func (s *scanner) hereString(st *statement) {
	open, quote := s.pos, s.peek(1)
	s.pos += 2
	s.skip(func(c byte) bool { return c == ' ' || c == '\t' })
	if !isLineEnd(s.peek(0)) {
		s.unsupported("a here-string with text on its first line")
	}
	for s.pos < len(s.src) {
		c := s.src[s.pos]
		switch {
		case isLineEnd(c) && s.peek(1) == quote && s.peek(2) == '@':
			last := s.pos - 1
			if c == '\n' && s.src[last] == '\r' {
				last--
			}
			st.comma = s.src[last] == ','
			s.pos += 3
			return
		case quote == '"' && (c == '`' || c == '$'):
			s.interpolation()
		default:
			s.pos++
		}
	}
	s.invalid(open, "this here-string is not closed")
}

// interpolation reads what a backtick or a "$" starts within double quotes.
func (s *scanner) interpolation() {
	switch {
	case s.has("`u{"):
		s.codePoint()
	case s.peek(0) == '`':
		s.pos = min(s.pos+2, len(s.src))
	case s.has("${"):
		s.bracedName()
	case s.has("$("):
		s.subexpression()
	default:
		s.pos++
	}
}

// codePoint reads an escape such as `u{2713}.
func (s *scanner) codePoint() {
	digits, _, closed := strings.Cut(s.ahead(len("`u{")), "}")
	isPlain := closed && digits != "" && len(digits) <= 5 && strings.Trim(digits, "0123456789abcdefABCDEF") == ""
	if !isPlain || strings.EqualFold(strings.TrimLeft(digits, "0"), "2c") { // a comma could carry the statement over
		s.unsupported("this escape")
		return
	}
	s.pos += len("`u{}") + len(digits)
}

// bracedName reads "${name}".
func (s *scanner) bracedName() {
	name, _, closed := strings.Cut(s.ahead(2), "}")
	if !closed || name == "" || strings.Contains(name, "`") {
		s.unsupported("this variable")
		return
	}
	s.pos += len("${}") + len(name)
}

// subexpression reads "$( )" within double quotes. OpenCode also looks for its
// end by counting parentheses, quoted or not, and takes the later of the two.
func (s *scanner) subexpression() {
	from := s.pos
	s.steps += len(s.src) - from
	s.pos++
	s.nested(block{closer: ')'})
	inner := s.since(from)
	if s.steps > maxSteps || strings.Count(inner, "(") > strings.Count(inner, ")") {
		s.pos = from
		s.unsupported("this expansion within a string")
	}
}
