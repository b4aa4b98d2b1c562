package powershell

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// body reads the words of a statement. It reports whether it stopped after an assignment's operator.
func (s *scanner) body(st *statement) (assigns bool) {
	for s.pos < len(s.src) && !st.complete {
		c := s.src[s.pos]
		switch {
		case c == ' ' || c == '\t':
			s.endWord(st)
			s.pos++
		case c == st.closer || c == ';' || c == '|' || c == '&':
			return false
		case isLineEnd(c) && !st.comma:
			return false
		case isLineEnd(c): // a comma carries a statement over to the next line
			s.endWord(st)
			s.pos++
		case c == '#' && (st.fresh() || st.computing()):
			s.comment(st)
		case c == '<' && s.peek(1) == '#' && (st.fresh() || st.computing()):
			s.endWord(st)
			s.blockComment()
		case c == ')' || c == '}' || c == ']' && st.computing():
			s.invalid(s.pos, "this bracket closes nothing")
		case st.computing() && !st.silent && s.assignment(st):
			return true
		case c == '`':
			s.escape(st)
		case s.redirection(st), s.value(st), s.verbatim(st): // each reads on if it applies
		default:
			s.plain(st)
		}
	}
	return false
}

func (s *scanner) beginWord(st *statement) {
	if !st.inWord {
		st.inWord, st.wordStart = true, s.pos
	}
	st.comma = false
}

func (s *scanner) endWord(st *statement) {
	if !st.inWord || s.err != nil {
		return
	}
	st.inWord, st.to = false, s.pos
	raw := s.src[st.wordStart:s.pos]
	switch {
	case st.isTarget && st.comma:
		s.unsupported("a comma after a redirection")
	case raw != "--%" && strings.Contains(raw, "%") && !among(raw[0], `'"`) && unquote.Replace(raw) == "--%":
		s.unsupported(`this spelling of "--%"`)
	case st.isTarget:
		st.isTarget = false
	default:
		if len(s.words) == st.first && !st.invoked {
			st.from = st.wordStart
		}
		s.words = append(s.words, span{st.wordStart, s.pos})
	}
}

var unquote = strings.NewReplacer(`'`, "", `"`, "", "`", "")

// plain reads a character that stands for itself, and the letters and digits that follow it.
func (s *scanner) plain(st *statement) {
	r, size := utf8.DecodeRuneInString(s.rest())
	if jsspace.Is(r) {
		s.unsupported("this white space outside quotes")
		return
	}
	if !st.inWord && len(s.words) == st.first && s.atCallOperator() {
		s.invalid(s.pos, "one call operator follows another")
		return
	}
	if !st.inWord && s.followsAttribute(st) {
		if st.writes || !s.compound(st, s.keyword()) {
			s.unsupported("this keyword")
		}
		return
	}
	s.beginWord(st)
	s.pos += size
	st.comma = r == ','
	if !st.comma {
		s.skip(isNameChar)
	}
}

// followsAttribute reports whether the position is at a keyword that follows only words such as "[CmdletBinding()]".
func (s *scanner) followsAttribute(st *statement) bool {
	if !st.expression || st.silent || len(s.words) == st.first {
		return false
	}
	if word := s.keyword(); word != "param" && word != "class" && word != "enum" {
		return false
	}
	for _, w := range s.words[st.first:] {
		if s.src[w.from] != '[' {
			return false
		}
	}
	return true
}

func (s *scanner) comment(st *statement) {
	if st.closer == ']' {
		s.unsupported(`a "#" in square brackets`)
	}
	s.endWord(st)
	s.skip(func(c byte) bool { return !isLineEnd(c) })
}

// assignment reads an operator that assigns, or the "in" of a loop, and reports whether there is one.
func (s *scanner) assignment(st *statement) bool {
	n := 0
	switch c := s.peek(0); {
	case c == '=':
		n = 1
	case s.peek(1) == '=' && among(c, "+-*/%"):
		n = len("+=")
	case st.closer == ')' && !st.inWord && among(c, "iI") && s.keyword() == "in":
		n = len("in")
	default:
		return false
	}
	s.endWord(st)
	s.pos += n
	return true
}

// escape reads a backtick outside quotes. Before white space, it separates words, unless it is in the middle of one.
func (s *scanner) escape(st *statement) {
	next := s.peek(1)
	switch {
	case next == 0 || next >= utf8.RuneSelf || next == '\v' || next == '\f' || s.has("`u{"):
		s.unsupported("this escape")
	case isSpace(next) && (st.fresh() || st.computing()):
		s.endWord(st)
		if s.has("`\r\n") {
			s.pos++
		}
		s.pos += 2
	default:
		s.beginWord(st)
		s.pos += 2
		st.comma = next == ','
	}
}

var (
	redirects    = regexp.MustCompile(`^(?:\*|\d*)>>?(?:&\d*)?`)
	goodRedirect = regexp.MustCompile(`^(?:[1-6*]?>>?|[2-6*]>&1)$`)
)

// redirection reads the operator of a redirection, and reports whether there is one.
func (s *scanner) redirection(st *statement) bool {
	c, first := s.peek(0), len(s.words) == st.first
	switch {
	case c == '>' || c == '*' && s.peek(1) == '>':
		if st.computing() {
			s.endWord(st)
		}
	case !isDigit(c) || first && !strings.HasPrefix(s.ahead(1), ">&"):
		return false
	}
	if st.inWord || !strings.HasPrefix(strings.TrimLeft(s.rest(), "*0123456789"), ">") {
		return false
	}
	operator := redirects.FindString(s.rest())
	switch {
	case operator == "" || st.silent || st.comma:
		s.unsupported("this redirection")
	case !goodRedirect.MatchString(operator) || st.isTarget || len(s.words) == st.first:
		s.fail(s.pos, cause.Refused("it does not take this redirection"))
	default:
		st.isTarget = !strings.Contains(operator, "&")
		st.writes = st.writes || st.isTarget
		s.pos += len(operator)
		st.to = s.pos
	}
	return true
}

// verbatim reads "--%" and reports whether it is there. The rest of the command is then one word.
func (s *scanner) verbatim(st *statement) bool {
	isArgument := !st.inWord && !st.expression && !st.silent && len(s.words) > st.first
	if !isArgument || !s.has("--%") || !among(s.peek(3), "\x00 \t\r\n;|&(){}") {
		return false
	}
	last := s.words[len(s.words)-1]
	if st.isTarget || among(s.src[last.to-1], ",:") {
		s.unsupported(`"--%" here`)
		return true
	}
	s.beginWord(st)
	s.pos += len("--%")
	s.endWord(st)

	from, quoted := s.pos, false
	for s.pos < len(s.src) && !isLineEnd(s.peek(0)) && (quoted || s.peek(0) != '|' && !s.has("&&")) {
		if s.peek(0) == '"' {
			quoted = !quoted
		}
		s.pos++
	}
	word := jsspace.Trim(s.since(from))
	if word != "" {
		from += strings.Index(s.src[from:], word)
		st.to, st.comma = from+len(word), strings.HasSuffix(word, ",")
		s.words = append(s.words, span{from, st.to})
	}
	return true
}
