package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// In an array or an extended glob, OpenCode reads a class of characters as a subscript.
var plainClass = regexp.MustCompile(`^\[[\w!^.-]+\]`)

var plainGlob = regexp.MustCompile(`^[?*+@!]\((?:[\w.,*?|/:-]|\[[\w!^.-]+\])*\)$`)

func (s *scanner) glob(from, to int, p place) {
	raw := s.src[from:to]
	if !plainGlob.MatchString(raw) || s.dialect != Bash && !p.pattern || p.quoted || p == inArray || s.depth == maxDepth {
		s.unsupported(from, "this extended glob")
	}
	if strings.Contains(raw, "[") {
		s.bind(value{text: raw}, computed)
	}
	s.text = append(s.text, raw...)
}

// expand reads a substitution, arithmetic or "${...}".
func (s *scanner) expand(n syntax.Node, from, to int, p place) {
	raw := s.src[from:to]
	if p == inQuotedBraces && strings.HasPrefix(raw, "$(") && strings.Contains(raw, "}") {
		s.refuse(from, `it takes no "}" in a substitution within a quoted "${...}"`)
	}
	inArgument := s.inArgument
	s.inArgument = false
	defer func() { s.inArgument = inArgument }()

	switch n := n.(type) {
	case *syntax.ProcSubst:
		if p.quoted || raw[0] == '=' && (p != inWord || !isBlank(s.char(from-1))) {
			s.unsupported(from, "a process substitution here")
		}
		s.substitute(n.Stmts, false)
	case *syntax.CmdSubst:
		switch {
		case n.Backquotes:
			s.backticks(from, to, p.quoted)
		case strings.HasPrefix(raw, "$(") && !strings.HasPrefix(raw, "$(("):
			s.substitute(n.Stmts, true)
		default:
			s.unsupported(from, "this form of substitution")
		}
	case *syntax.ArithmExp:
		switch {
		case !n.Bracket:
			s.doubleParentheses(n, from+1, to-2, inArithmetic)
		case s.dialect == POSIX && !inArgument || strings.Contains(raw, "\n"):
			s.unsupported(from, `this use of "$[...]"`)
		default:
			s.arithmetic(n, from+2, to-1, inOldArithmetic)
		}
	case *syntax.ParamExp:
		s.parameter(n, from, to, p.quoted)
	}
}

func (s *scanner) substitute(list []*syntax.Stmt, captured bool) {
	outer, start, lineEnd, bodyEnd := s.captured, s.groupStart, s.lineEnd, s.bodyEnd
	s.captured, s.groupStart, s.lineEnd = captured, len(s.commands), 0
	s.statements(list)
	s.captured, s.groupStart, s.lineEnd, s.bodyEnd = outer, start, lineEnd, bodyEnd
}

// backticks reads what is between two backticks as a text of its own, less one level of escapes.
func (s *scanner) backticks(from, to int, quoted bool) {
	var b strings.Builder
	i := from + 1
	for ; i < to && s.src[i] != '`'; i++ {
		if next := s.char(i + 1); s.src[i] == '\\' && (among(next, "$`\\\n") || quoted && next == '"') {
			i++
			if next == '\n' {
				continue
			}
		}
		b.WriteByte(s.char(i))
	}
	if s.src[from] != '`' || i != to-1 {
		s.unsupported(from, "these backticks")
		return
	}
	s.quote(from, to)
	inner := scanner{src: b.String(), reader: s.reader, mode: s.mode, depth: s.depth, captured: true}
	inner.scan()
	if inner.err != nil {
		s.fail(from, inner.err.Err)
	}
	for _, c := range inner.commands {
		c.at = from
		s.commands = append(s.commands, c)
	}
}
