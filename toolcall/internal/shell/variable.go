package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// assignment reads a word of the form name=value. Only a prefix has a subscript:
// in an argument, brackets are text.
func (s *scanner) assignment(a *syntax.Assign, prefix bool) value {
	from, to := s.span(a)
	if a.Value == nil && a.Array == nil && !a.Naked { // nothing follows the "="
		last := syntax.Node(a.Name)
		if a.Index != nil {
			last = a.Index
		}
		_, end := s.span(last)
		to = end + strings.IndexByte(s.src[end:], '=') + 1
	}
	rest, end := from, to
	if a.Index != nil && prefix {
		rest = s.subscript(a.Index, from+nameLen(s.src[from:to]), inAssignedKey)
		if s.dialect == POSIX && strings.ContainsAny(s.src[from:max(from, rest)], "$`") {
			s.refuse(from, "in a POSIX shell, it takes no expansion in the subscript of an assignment")
		}
		s.checkVariable(value{at: from, text: s.src[from:to]})
	}
	if a.Array != nil {
		end = offset(a.Array.Lparen)
	}
	v := s.read(a, rest, end, inWord)
	v.at, v.raw, v.text = from, s.src[from:to], s.src[from:max(from, rest)]+v.text
	if a.Array != nil && s.err == nil {
		v.text, v.expands = v.text+s.src[end:to], true
		s.array(a.Array)
	}
	return s.checkWord(v)
}

func (s *scanner) array(a *syntax.ArrayExpr) {
	defer s.leave()
	if !s.enter(offset(a.Lparen)) {
		return
	}
	if end := offset(a.Rparen) + 1; !among(s.char(end), " \t\n;&|<>)") {
		s.unsupported(end, "what follows this array")
	}
	for _, element := range a.Elems {
		if element.Index != nil {
			s.subscript(element.Index, strings.LastIndexByte(s.src[:offset(element.Index.Pos())], '['), inSubscript)
		}
		if element.Value != nil {
			from, to := s.span(element.Value)
			s.bind(s.read(element.Value, from, to, inArray), stored)
		}
	}
}

// subscript reads an index whose "[" is at open, and returns the offset after its "]".
func (s *scanner) subscript(index syntax.ArithmExpr, open int, p place) int {
	_, end := s.span(index)
	end = s.skip(end)
	if s.char(open) != '[' || s.char(end) != ']' {
		s.unsupported(max(open, 0), "this subscript")
		return end
	}
	s.hazards.subscripts = true
	s.arithmetic(&syntax.ParenArithm{X: index}, open+1, end, p)
	return end + 1
}

// doubleParentheses reads arithmetic whose "((" is at open and whose "))" is at closing.
func (s *scanner) doubleParentheses(n syntax.Node, open, closing int, p place) {
	if s.char(open+1) != '(' || s.char(closing) != ')' || s.char(closing+1) != ')' {
		s.unsupported(open, "this form of arithmetic")
	}
	s.arithmetic(n, open+2, closing, p)
}

// arithmetic reads the text between two offsets as a sum, whose brackets must pair up and count as nesting.
func (s *scanner) arithmetic(n syntax.Node, from, to int, p place) {
	v := s.read(n, from, to, p)
	s.bind(v, computed)
	round, square := 0, 0
	for _, c := range []byte(v.literal) {
		switch c {
		case '(':
			round++
		case ')':
			round--
		case '[':
			square++
		case ']':
			square--
		}
		if s.depth+round+square > maxDepth {
			s.fail(from, cause.TooDeep(maxDepth))
		}
		if round < 0 || square < 0 {
			break
		}
	}
	if round != 0 || square != 0 {
		s.unsupported(from, "these brackets")
	}
}

// parameter reads "${...}".
func (s *scanner) parameter(n *syntax.ParamExp, from, to int, quoted bool) {
	raw := s.src[from:to]
	hasSubject := n.Param != nil || n.NestedParam != nil && n.Index == nil
	if !hasSubject || !strings.HasPrefix(raw, "${") || !strings.HasSuffix(raw, "}") || strings.Contains(raw, "\\\n") {
		s.unsupported(from, "this expansion")
		return
	}
	if strings.HasSuffix(raw, "@P}") || strings.HasSuffix(raw, "@E}") {
		s.unsupported(from, "an expansion that ends in @P or @E")
	}
	s.checkDollar(from)
	flags, rest := s.subject(n, from, to)
	if n.Index != nil {
		rest = s.subscript(n.Index, rest, inSubscript)
	}
	p := inBraces
	if quoted {
		p = inQuotedBraces
	}
	v := s.read(n, rest, to-1, p)
	s.literal, s.output = append(s.literal, v.literal...), append(s.output, v.output...)

	switch {
	case n.NestedParam != nil: // any operator may follow
		s.bind(v, computed)
	case strings.HasPrefix(v.raw, "=") || strings.HasPrefix(v.raw, ":="):
		s.bind(v, stored)
	case strings.HasPrefix(v.raw, ":") && !among(s.char(rest+1), "-?+"):
		s.bind(v, computed)
	}
	if raw[2] == '!' || strings.Contains(flags, "P") {
		v.literal = flags + v.literal
		s.hazards.computes = true
		s.bind(v, named)
	}
}

// subject reads "${...}" up to the end of the variable's name, and returns any flags and where the rest begins.
func (s *scanner) subject(n *syntax.ParamExp, from, to int) (flags string, rest int) {
	raw := s.src[from:to]
	if raw[2] == '(' {
		flags = raw[2:max(2, strings.IndexByte(raw, ')')+1)]
		s.flags(from, flags)
	}
	name := ""
	if n.Param != nil {
		name, rest = n.Param.Value, min(offset(n.Param.End()), to-1)
	} else {
		rest = offset(n.NestedParam.Pos())
	}
	if s.dialect != Bash && indexesTable.MatchString(s.src[max(rest-len(name), from):]) {
		s.unsupported(from, "this use of one of zsh's tables")
	}
	s.hazards.evaluates = s.hazards.evaluates || name == "PS4"
	s.literal = append(s.literal, s.src[from+2:max(rest, from+2)]...)
	if (name == "#" || name == "!") && among(s.char(rest), "!#^=+~") {
		s.unsupported(from, "this expansion")
	}
	if s.char(rest) == '[' && (name == "$" || n.Index == nil) {
		s.unsupported(from, "this subscript")
	}
	return flags, rest
}
