// Package powershell finds the commands in PowerShell text, as OpenCode does.
//
// OpenCode does not parse PowerShell. It cuts the text into statements and words,
// and guesses from the first word whether a statement is a command. This package
// follows it on everyday text, and gives an error for the rest.
package powershell

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// OpenCode's limits.
const (
	maxDepth = 31
	maxSteps = 2_000_000 // it reads the rest of the text again for each "$(" in a string
)

// Split appends to dst the commands of src that OpenCode asks about, in its order.
// It looks up only the variables in the directories that they change to.
func Split(dst []shell.Command, src string, lookup Lookup) ([]shell.Command, error) {
	if err := shell.CheckLength(src); err != nil {
		return nil, err
	}
	s := scanner{src: src, lookup: lookup, commands: make([]shell.Command, 0, 2), words: make([]span, 0, 16)}
	s.survey()
	s.list(block{})
	if s.err != nil {
		return nil, s.err
	}
	return append(dst, s.commands...), nil
}

type scanner struct {
	src      string
	lookup   Lookup
	pos      int
	depth    int
	steps    int // of OpenCode's
	work     int // of ours
	commands []shell.Command
	words    []span // of the open statements, the innermost last
	err      *shell.Error
}

type span struct{ from, to int }

func (s *scanner) text(of span) string { return s.src[of.from:of.to] }

// survey fails at a character that is not taken anywhere in a text.
func (s *scanner) survey() {
	for i, r := range s.src {
		switch {
		case r > 0 && r < utf8.RuneSelf:
		case r >= '\u2013' && r <= '\u2015', r >= '\u2018' && r <= '\u201e', r == 0, r == '\u0085', r == '\ufeff':
			s.fail(i, cause.Refused("in PowerShell it takes no %+q, even in a string", r))
		case r == utf8.RuneError && !strings.HasPrefix(s.src[i:], "\uFFFD"):
			s.fail(i, cause.Misread("a byte that is not text"))
		}
	}
}

// A block is the whole text, or what stands in a pair of brackets.
type block struct {
	closer byte // 0 for the whole text
	values bool // each statement starts as an expression, as in a hash table
	silent bool // no statement is a command, as among the cases of a switch
}

// nested reads a block whose opening bracket is at the position.
func (s *scanner) nested(b block) {
	open := s.pos
	if s.err != nil {
		return
	}
	if s.depth == maxDepth {
		s.fail(open, cause.TooDeep(maxDepth))
		return
	}
	s.pos++
	s.depth++
	s.list(b)
	s.depth--
	if s.peek(0) != b.closer {
		s.invalid(open, fmt.Sprintf("this %q is not closed", s.src[open]))
		return
	}
	s.pos++
}

// list reads statements up to the end of a block.
func (s *scanner) list(b block) {
	piped, dangling, after := false, false, ""
	for s.err == nil {
		st := statement{block: b, expression: b.values, piped: piped, after: after}
		s.statement(&st)
		after = st.opener
		if st.complete {
			dangling = false
			continue
		}
		at, operator := s.pos, s.separator()
		joins := operator == "|" || operator == "||" || operator == "&&"
		switch {
		case st.empty && (dangling || joins || operator == "&"):
			s.invalid(at, "an operator lacks a command")
		case b.closer == ']' && (joins || operator == ";" || operator == "&"):
			s.invalid(at, "square brackets hold an operator")
		case operator == "":
			return
		}
		piped, dangling = joins, joins
	}
}

// separator reads the operator or line end at the position, if there is one.
func (s *scanner) separator() string {
	from := s.pos
	switch c := s.peek(0); {
	case (c == '&' || c == '|') && s.peek(1) == c:
		s.pos += 2
	case among(c, ";&|\r\n"):
		s.pos++
	}
	return s.since(from)
}

// spend counts work on the command at an offset, in bytes, and reports whether to go on.
// Each call in a chain of methods repeats the text before it, so the commands of a
// text can be far longer than the text.
func (s *scanner) spend(at, work int) bool {
	s.work += work
	if s.work > limit.CallBytes {
		s.fail(at, fmt.Errorf("the size of its commands and their patterns is %w of %d MiB", rulespool.ErrLimit, limit.CallBytes>>20))
	}
	return s.err == nil
}

func (s *scanner) invalid(at int, why string) { s.fail(at, cause.Syntax(why)) }

func (s *scanner) unsupported(what string) { s.fail(s.pos, cause.Misread(what)) }

// fail keeps the first error, and ends the reading.
func (s *scanner) fail(at int, err error) {
	if s.err == nil {
		s.err = shell.ErrorAt(s.src, at, err)
	}
	s.pos = len(s.src)
}

// peek returns the byte that is n past the position, or 0 beyond the text.
func (s *scanner) peek(n int) byte {
	if s.pos+n >= len(s.src) {
		return 0
	}
	return s.src[s.pos+n]
}

// ahead returns the text from n past the position on. After an error, the position can be beyond the text.
func (s *scanner) ahead(n int) string { return s.src[min(s.pos+n, len(s.src)):] }

func (s *scanner) rest() string { return s.ahead(0) }

// since returns the text from an offset up to the position, or "" after an error.
func (s *scanner) since(from int) string {
	if s.err != nil {
		return ""
	}
	return s.src[from:s.pos]
}

func (s *scanner) has(prefix string) bool { return strings.HasPrefix(s.rest(), prefix) }

// skip moves past the bytes for which ok holds.
func (s *scanner) skip(ok func(byte) bool) {
	for s.pos < len(s.src) && ok(s.src[s.pos]) {
		s.pos++
	}
}

// skipName moves past letters of any alphabet, digits and underscores, and reports whether there are any.
func (s *scanner) skipName() bool {
	from := s.pos
	for {
		s.skip(isNameChar)
		r, size := utf8.DecodeRuneInString(s.rest())
		if r > maxSingleUnit || !unicode.IsLetter(r) {
			return s.pos > from
		}
		s.pos += size
	}
}

// maxSingleUnit is the last character that is one UTF-16 unit. OpenCode takes no later one for a letter.
const maxSingleUnit = 0xFFFF

func isSpace(c byte) bool { return c == ' ' || c == '\t' || isLineEnd(c) }

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameChar(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' }

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
