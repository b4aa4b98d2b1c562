package shell

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	descriptor = regexp.MustCompile(`^(?:\d+|\{[A-Za-z_]\w*\})$`)
	duplicate  = regexp.MustCompile(`^(?:\d+-?|-)$`)
)

// redirect adds a redirection to c.
func (s *scanner) redirect(c *simple, r *syntax.Redirect) {
	from, op := offset(r.Pos()), offset(r.OpPos)
	opEnd := op + len(r.Op.String())
	wordAt, end := s.span(r.Word)
	joined := c.end == from && len(c.words) > 0 && descriptor.MatchString(c.words[len(c.words)-1].raw)
	misplaced := len(c.words) == 0 && subscripted(s.src[wordAt:end])
	misread := from < op && !descriptor.MatchString(s.src[from:op]) || !strings.HasPrefix(s.src[op:], r.Op.String())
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
		c.opensFile = c.opensFile || !duplicate.MatchString(target.raw)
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
