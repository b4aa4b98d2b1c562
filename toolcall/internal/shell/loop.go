package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// loop reads "for" or "select".
func (s *scanner) loop(c *syntax.ForClause) {
	at := offset(c.Pos())
	parenthesized := false
	switch loop := c.Loop.(type) {
	case *syntax.WordIter:
		parenthesized = loop.Lparen.IsValid()
		s.loopWords(loop)
	case *syntax.CStyleLoop:
		s.doubleParentheses(loop, offset(loop.Lparen), offset(loop.Rparen), inLoopHeader)
	}
	header := strings.TrimRight(s.src[at:max(at, offset(c.DoPos))], " \t")
	runsOn := c.Braces && !among(s.char(at+len(header)-1), ";\n)")
	if strings.HasPrefix(s.src[at:], "foreach") || c.Short && !parenthesized || runsOn {
		s.unsupported(at, "this form of loop")
	}
	s.loopBody(at, c.DoPos, c.Do)
}

func (s *scanner) loopWords(loop *syntax.WordIter) {
	names := loop.Names
	if loop.Name != nil {
		names = []*syntax.Lit{loop.Name}
	}
	var header invocation
	for _, name := range names {
		v := s.word(name)
		s.follow(&header, v)
		if !functionName.MatchString(v.raw) || isReserved(v.raw) {
			s.unsupported(v.at, "this loop variable")
		}
	}
	if len(names) > 1 && len(loop.Items) == 0 {
		s.unsupported(offset(loop.Pos()), "several loop variables with no words")
	}
	if loop.InPos.Line() > loop.Pos().Line() {
		s.unsupported(offset(loop.InPos), `an "in" that starts a line`)
	}
	if loop.InPos.IsValid() && s.char(offset(loop.InPos)+2) == '(' {
		s.unsupported(offset(loop.InPos), `an "in" with no space after it`)
	}
	p := inWord
	if loop.Lparen.IsValid() {
		p = inArray
		from, to := offset(loop.Lparen), offset(loop.Rparen)
		if !isBlank(s.char(from-1)) || s.char(from+1) == '(' || strings.ContainsAny(s.src[from:to], ";\n") {
			s.unsupported(from, "this list of words")
		}
	}
	for _, item := range loop.Items {
		from, to := s.span(item)
		s.bind(s.checkWord(s.read(item, from, to, p)), stored)
	}
}

// loopBody reads the body of "for" or "repeat", which "do" or "{" opens, if anything does.
func (s *scanner) loopBody(at int, opening syntax.Pos, list []*syntax.Stmt) {
	switch open := offset(opening); {
	case !opening.IsValid():
		if len(list) > 0 && strings.ContainsAny(s.src[at:offset(list[0].Position)], ";\n") {
			s.unsupported(at, `a loop without "do" whose body does not follow at once`)
		}
		s.body(at, list)
	case s.char(open) == '{':
		if !isBlank(s.char(open-1)) || !isBlank(s.char(open+1)) {
			s.unsupported(open, `a "{" with no space around it`)
		}
		s.group(at, list)
	default:
		if among(s.char(open+2), "&<>") {
			s.unsupported(open, `a "do" with no space after it`)
		}
		s.body(at, list)
	}
}

// repeat reads the loop "repeat COUNT".
func (s *scanner) repeat(c *syntax.RepeatClause) {
	at := offset(c.Pos())
	before := len(s.commands)
	count := s.word(c.Count)
	apart := isBlank(s.char(count.at-1)) && among(s.char(count.at+len(count.raw)), " \t\n;")
	plain := len(s.commands) == before && !isReserved(count.raw) && !assigns(count.raw) && !subscripted(count.raw)
	if s.dialect == Bash || !apart || !plain {
		s.unsupported(at, `this use of "repeat"`)
	}
	s.bind(count, computed)
	s.loopBody(at, c.DoPos, c.Do)
}
