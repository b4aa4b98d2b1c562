package shell

import (
	"cmp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A simple is a simple command that is being read, from left to right.
type simple struct {
	Command
	words     []word     // from its name on, without redirections
	end       int        // of what has been read, or 0
	counted   int        // the number of words before the first redirection among them, or 0
	headEnd   int        // where the pattern of a lone redirection ends
	targetEnd int        // of the latest redirection, unless that is a here-document
	opensFile bool       // a redirection does more than copy or close a descriptor
	bodyEnd   int        // of its last here-document, or 0
	bothFiles bool       // "&>" has been seen, which ends the command in a POSIX shell
	program   invocation // what its words say so far
}

// A word is the name or an argument of a command.
type word struct {
	raw     string // as written
	text    string // without quotes; expansions stay as written
	expands bool   // it holds a variable or a substitution
}

// simple reads a simple command, and records it if OpenCode asks about it.
func (s *scanner) simple(prefix []*syntax.Assign, words []syntax.Node, redirects []*syntax.Redirect) {
	var c simple
	plain := len(prefix) == 0 && len(redirects) == 0
	slot := s.reserve()
	rest := redirects
	redirectsBefore := func(n syntax.Node) {
		for ; len(rest) > 0 && (n == nil || n.Pos().After(rest[0].OpPos)); rest = rest[1:] {
			s.redirect(&c, rest[0])
		}
	}
	for _, a := range prefix {
		redirectsBefore(a)
		v := s.assignment(a, true)
		s.add(&c, v)
		s.bind(v, stored)
	}
	for _, w := range words {
		redirectsBefore(w)
		s.argument(&c, w)
	}
	redirectsBefore(nil)
	s.words = s.words[:len(s.words)-len(c.words)]
	if s.bodyEnd > c.at && binds(c.program.name) {
		s.hazards.heredocRead = true
	}

	s.checkEnd(&c)
	if len(words) == 0 && len(redirects) == 0 || s.err != nil || plain && declares(c.words[0].raw) {
		s.unreserve(slot)
		return
	}
	s.commands[slot] = s.finish(&c)
}

// reserve keeps a place for a command ahead of those that are nested in it.
func (s *scanner) reserve() int {
	s.commands = append(s.commands, Command{})
	return len(s.commands) - 1
}

func (s *scanner) unreserve(slot int) { s.commands = slices.Delete(s.commands, slot, slot+1) }

// add adds a word or an assignment to c.
func (s *scanner) add(c *simple, v value) {
	if c.bothFiles && s.dialect == POSIX {
		if isDescriptor(v.raw) { // it may belong to another "&>"
			s.unsupported(v.at, "this number")
		}
		s.refuse(v.at, `in a POSIX shell, it takes no word after "&>" and its file`)
	}
	if c.end > 0 && c.end == v.at {
		s.unsupported(v.at, "this part of a word")
	}
	s.extend(c, v.at, v.at+len(v.raw))
}

// extend adds the next piece to c. Only blanks may lie between.
func (s *scanner) extend(c *simple, from, to int) {
	if c.end == 0 {
		c.at = from
	} else if s.skip(c.end) != from {
		s.unsupported(c.end, "what follows this word")
	}
	c.end = to
}

// checkEnd fails unless an operator, a comment or the end of the line follows c.
func (s *scanner) checkEnd(c *simple) {
	next := s.skip(c.end)
	if !among(s.char(next), "\n;&|)#") || s.char(next) == '#' && next == c.end {
		s.unsupported(next, "what follows this command")
	}
}

// finish returns c with its text, its pattern and its directories.
func (s *scanner) finish(c *simple) Command {
	next := s.skip(c.end)
	c.Text = s.src[c.at:c.end]
	if isBlank(s.char(c.end - 1)) {
		c.Text = strings.TrimRight(c.Text, " \t") // even an escaped blank goes
	}
	head := min(c.headEnd-c.at, len(c.Text))
	lastOnLine := among(s.char(next), "\n#)") || s.char(next) == ';' && among(s.char(next+1), ";&")
	if c.bodyEnd > 0 && lastOnLine {
		c.Text = s.src[c.at:c.bodyEnd]
	}
	if len(c.words) == 0 {
		c.Save = redirectPattern(c.Text, head)
		return c.Command
	}
	if s.saves {
		start := make([]string, 0, PatternWords)
		for _, w := range c.words[:min(cmp.Or(c.counted, len(c.words)), PatternWords)] {
			start = append(start, w.raw)
		}
		c.Save, _ = Pattern(start)
	}
	c.Directories, c.OnlyMoves = directories(c.words)
	return c.Command
}

func (s *scanner) argument(c *simple, n syntax.Node) {
	var v value
	if a, ok := n.(*syntax.Assign); ok {
		v = s.assignment(a, false)
		if a.Array != nil && !takesArrays(c.words[0].raw) {
			s.unsupported(v.at, "an array here")
		}
	} else {
		s.inArgument = s.dialect == POSIX && len(c.words) > 0 &&
			!declares(c.words[0].raw) && !assigns(s.src[offset(n.Pos()):])
		v = s.word(n)
		s.inArgument = false
	}
	s.add(c, v)
	if len(c.words) == 0 {
		s.checkName(v)
	}
	s.follow(&c.program, v)
	s.words = append(s.words, word{v.raw, v.text, v.expands})
	c.words = s.words[len(s.words)-len(c.words)-1:]
}

func (s *scanner) checkName(v value) {
	switch {
	case v.text == "":
		s.refuse(v.at, "the command's name is empty")
	case isReserved(v.raw) || strings.HasPrefix(v.raw, "!(") || assigns(v.raw) || subscripted(v.raw),
		v.raw == "repeat" && s.dialect != Bash,
		v.raw == "coproc" && beforeCompound.MatchString(s.src[v.at:]):
		s.unsupported(v.at, "this command name")
	}
}

func takesArrays(name string) bool {
	return name == "declare" || name == "typeset" || name == "local" || name == "export" || name == "readonly"
}

// declares reports whether a command of this name only sets or unsets variables.
func declares(name string) bool { return takesArrays(name) || name == "unset" || name == "unsetenv" }

// nameLen returns the length of the variable name that starts raw.
func nameLen(raw string) int {
	n := 0
	for n < len(raw) && isNameChar(raw[n]) && !isDigit(raw[0]) {
		n++
	}
	return n
}

// subscripted reports whether raw starts with "name[".
func subscripted(raw string) bool {
	n := nameLen(raw)
	return n > 0 && strings.HasPrefix(raw[n:], "[")
}

// assigns reports whether raw starts with "name=" or "name+=".
func assigns(raw string) bool {
	n := nameLen(raw)
	return n > 0 && strings.HasPrefix(strings.TrimPrefix(raw[n:], "+"), "=")
}
