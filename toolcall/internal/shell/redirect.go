package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func isNumber(raw string) bool { return raw != "" && !strings.ContainsFunc(raw, isNoDigit) }

func isNoDigit(r rune) bool { return r < '0' || r > '9' }

// isDescriptor reports whether raw is a number or "{name}", either of which can start a redirection.
func isDescriptor(raw string) bool {
	if rest, braced := strings.CutPrefix(raw, "{"); braced {
		n := nameLen(rest)
		return n > 0 && rest[n:] == "}"
	}
	return isNumber(raw)
}

// copiesOrCloses reports whether what follows ">&" or "<&" names no file.
func copiesOrCloses(raw string) bool { return raw == "-" || isNumber(strings.TrimSuffix(raw, "-")) }

// redirect adds a redirection to c.
func (s *scanner) redirect(c *simple, r *syntax.Redirect) {
	from, op := offset(r.Pos()), offset(r.OpPos)
	opEnd := op + len(r.Op.String())
	wordAt, end := s.span(r.Word)
	joined := c.end == from && len(c.words) > 0 && isDescriptor(c.words[len(c.words)-1].raw)
	misplaced := len(c.words) == 0 && subscripted(s.src[wordAt:end])
	misread := from < op && !isDescriptor(s.src[from:op]) || !strings.HasPrefix(s.src[op:], r.Op.String())
	if joined || misplaced || misread || s.skip(opEnd) != wordAt {
		s.unsupported(from, "this redirection")
		return
	}
	if from == c.targetEnd && from > 0 {
		s.refuse(from, "it wants a space between two redirections")
	}
	s.extend(c, from, end)
	c.targetEnd = end
	if c.counted == 0 {
		c.counted = len(c.words)
	}
	if c.headEnd == 0 {
		c.headEnd = end
		if isBlank(s.char(opEnd)) {
			c.headEnd = opEnd
		}
	}
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		c.opensFile, c.targetEnd, c.bodyEnd = true, 0, s.heredoc(r)
		return
	}
	target := s.word(r.Word)
	s.noteDeclared(&c.program, target)
	switch r.Op {
	case syntax.WordHdoc:
		c.opensFile = true
		s.bind(target, stored)
	case syntax.DplIn, syntax.DplOut:
		c.opensFile = c.opensFile || !copiesOrCloses(target.raw)
	case syntax.RdrAll, syntax.AppAll:
		c.opensFile, c.bothFiles = true, true
	case syntax.RdrIn, syntax.RdrOut, syntax.AppOut, syntax.RdrInOut, syntax.RdrClob:
		c.opensFile = true
	default:
		s.unsupported(from, "this redirection")
	}
}

// trailing reads the redirections of a compound command, which are a command of their own if one opens a file.
func (s *scanner) trailing(of syntax.Command, redirects []*syntax.Redirect) {
	var c simple
	slot := s.reserve()
	for _, r := range redirects {
		s.redirect(&c, r)
	}
	if c.at < offset(of.Pos()) {
		s.unsupported(c.at, "a redirection before a compound command")
	}
	s.checkEnd(&c)
	if c.opensFile && s.err == nil {
		s.commands[slot] = s.finish(&c)
	} else {
		s.unreserve(slot)
	}
}
