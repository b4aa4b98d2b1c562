package shell

import (
	"regexp"

	"mvdan.cc/sh/v3/syntax"
)

func (s *scanner) statements(list []*syntax.Stmt) {
	for _, st := range list {
		s.statement(st)
	}
}

func (s *scanner) statement(st *syntax.Stmt) {
	if s.err != nil {
		return
	}
	at := offset(st.Position)
	if st.Negated && (s.char(at) != '!' || !among(s.char(at+1), " \t(") || st.Cmd == nil && len(st.Redirs) == 0) {
		s.unsupported(at, `this use of "!"`)
	}
	s.terminator(st)
	words := make([]syntax.Node, 0, 12)
	switch c := st.Cmd.(type) {
	case nil:
		s.simple(nil, nil, st.Redirs)
	case *syntax.CallExpr:
		s.simple(c.Assigns, nodes(words, c.Args), st.Redirs)
	case *syntax.DeclClause:
		s.simple(c.Assigns, nodes(append(words, c.Variant), c.Args), st.Redirs)
	case *syntax.BinaryCmd:
		s.statement(c.X)
		s.statement(c.Y)
	default:
		s.compound(c)
		if len(st.Redirs) > 0 {
			s.trailing(c, st.Redirs)
		}
	}
}

func nodes[N syntax.Node](list []syntax.Node, more []N) []syntax.Node {
	for _, n := range more {
		list = append(list, n)
	}
	return list
}

var functionName = regexp.MustCompile(`^[A-Za-z_][\w.:+@%-]*$`)

func (s *scanner) compound(c syntax.Command) {
	at := offset(c.Pos())
	defer s.leave()
	if !s.enter(at) {
		return
	}
	switch c := c.(type) {
	case *syntax.Subshell:
		s.group(at, c.Stmts)
	case *syntax.Block:
		if !isBlank(s.char(at+1)) || !among(s.char(offset(c.Rbrace)+1), metacharacters) {
			s.unsupported(at, `a "{" or "}" with no space after it`)
		}
		s.group(at, c.Stmts)
	case *syntax.IfClause:
		for ; c != nil; c = c.Else {
			if c.ThenPos.IsValid() {
				s.body(at, c.Cond)
			}
			s.body(at, c.Then)
		}
	case *syntax.WhileClause:
		s.body(at, c.Cond)
		if c.Braces || c.Short {
			s.unsupported(at, `a "while" or "until" without "do"`)
		}
		s.body(at, c.Do)
	case *syntax.RepeatClause:
		s.repeat(c)
	case *syntax.ForClause:
		s.loop(c)
	case *syntax.CaseClause:
		s.cases(c)
	case *syntax.FuncDecl:
		s.function(c)
	case *syntax.TimeClause:
		if c.Stmt == nil || s.char(offset(c.Stmt.Position)) == '-' {
			s.unsupported(at, `this use of "time"`)
			return
		}
		s.statement(c.Stmt)
	case *syntax.ArithmCmd:
		s.doubleParentheses(c, at, offset(c.Right), inArithmetic)
		if s.dialect == POSIX {
			s.subshells(c)
		}
	case *syntax.TestClause:
		if !isBlank(s.char(at+2)) || !isBlank(s.char(offset(c.Right)-1)) {
			s.unsupported(at, `"[[" or "]]" with no space inside it`)
		}
		s.test(c.X)
	default:
		s.unsupported(at, "this kind of command")
	}
}

func (s *scanner) body(at int, list []*syntax.Stmt) {
	if len(list) == 0 {
		s.unsupported(at, "a compound command with an empty part")
	}
	s.statements(list)
}

// group reads a body whose words OpenCode does not count as a substitution's output.
func (s *scanner) group(at int, list []*syntax.Stmt) {
	captured, start := s.captured, s.groupStart
	s.captured, s.groupStart = false, len(s.commands)
	s.body(at, list)
	s.captured, s.groupStart = captured, start
}

func (s *scanner) cases(c *syntax.CaseClause) {
	subject := s.word(c.Word)
	s.label(new(invocation), subject)
	if c.Braces || subject.raw == "in" || subscripted(subject.raw) || s.bodyEnd > subject.at && c.In.Line() != c.Case.Line() {
		s.unsupported(subject.at, `this form of "case"`)
	}
	for _, item := range c.Items {
		var patterns invocation
		for _, pattern := range item.Patterns {
			from, to := s.span(pattern)
			s.label(&patterns, s.checkWord(s.read(pattern, from, to, inPattern)))
		}
		s.statements(item.Stmts)
	}
}

// label takes the subject or a pattern of "case", which OpenCode checks as if it were part of a command.
func (s *scanner) label(list *invocation, v value) {
	switch first := !list.known && list.wrapper == ""; {
	case first && v.text == "":
		s.refuse(v.at, `it takes no empty word as the subject or first pattern of "case"`)
	case first && assigns(v.raw):
		s.bind(v, stored)
	default:
		s.follow(list, v)
	}
}

func (s *scanner) function(c *syntax.FuncDecl) {
	at := offset(c.Pos())
	if c.Name == nil || c.Body == nil || s.bodyEnd > at && c.Body.Position.Line() != c.Position.Line() {
		s.unsupported(at, "this function")
		return
	}
	if c.RsrvWord && s.char(at+len("function")) == '\\' {
		s.unsupported(at, `a line continuation right after "function"`)
	}
	from, to := s.span(c.Name)
	if !functionName.MatchString(s.src[from:to]) || isReserved(s.src[from:to]) {
		s.unsupported(from, "this function name")
	}
	first := firstOfChain(c.Body)
	switch first.Cmd.(type) {
	case *syntax.Block, *syntax.Subshell, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause,
		*syntax.ArithmCmd, *syntax.TestClause:
		if !first.Negated && !c.Body.Negated {
			s.statement(c.Body)
			return
		}
	}
	s.unsupported(at, "a function whose body is not a compound command")
}

// firstOfChain returns the first of the statements that st joins with operators, or else st.
func firstOfChain(st *syntax.Stmt) *syntax.Stmt {
	if chain, ok := st.Cmd.(*syntax.BinaryCmd); ok {
		return firstOfChain(chain.X)
	}
	return st
}

func isReserved(word string) bool {
	switch word {
	case "if", "then", "elif", "else", "fi", "for", "select", "while", "until", "do", "done", "case", "esac", "in",
		"function", "{", "[[", "!":
		return true
	}
	return false
}
