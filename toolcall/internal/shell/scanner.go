package shell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// A reader is what the scanners of one command line share. Its memory is used again for the next.
type reader struct {
	outermost scanner
	bash, zsh *syntax.Parser
	input     strings.Reader
	hazards   hazards
	words     []word // of the commands that are being read, the innermost last
	draft
}

var readers = sync.Pool{New: func() any {
	return &reader{
		bash: syntax.NewParser(syntax.KeepComments(true)),
		zsh:  syntax.NewParser(syntax.KeepComments(true), syntax.Variant(syntax.LangZsh)),
	}
}}

func (r *reader) release() {
	r.hazards, r.words = hazards{}, r.words[:0]
	r.draft = draft{text: r.text[:0], literal: r.literal[:0], output: r.output[:0]}
	readers.Put(r)
}

// A mode says how a text is read.
type mode struct {
	dialect    Dialect
	saves      bool // patterns are wanted
	zshGrammar bool // the parser reads zsh, not bash
	rereading  bool // the text is that of "(( ))", taken for subshells
}

// A scanner reads one text: a whole command line, or what is between backticks.
type scanner struct {
	*reader
	mode
	src      string
	depth    int
	commands []Command
	err      *Error // the first

	captured   bool // within a command substitution, whose words go to the draft's output
	groupStart int  // the index of the first command of the innermost group or substitution
	inArgument bool // in POSIX, directly within an argument that neither declares nor assigns

	odd              []int    // where src has something that is safe only in quotes
	quotes           [][2]int // where its quoted text is, if there is any such thing
	lineEnd, bodyEnd int      // of the latest here-document
}

func (s *scanner) scan() {
	disguised := s.survey()
	if s.err != nil {
		return
	}
	parser := s.bash
	if s.zshGrammar {
		parser = s.zsh
	}
	s.input.Reset(disguised)
	file, err := parser.Parse(&s.input, "")
	if err != nil {
		s.syntaxError(err)
		return
	}
	s.statements(file.Stmts)
	s.checkOdd(file)
	slices.SortStableFunc(s.commands, func(a, b Command) int { return cmp.Compare(a.at, b.at) })
}

func (s *scanner) syntaxError(err error) {
	at, why := 0, err.Error()
	if e, ok := errors.AsType[syntax.ParseError](err); ok {
		at, why = offset(e.Pos), e.Text
	} else if e, ok := errors.AsType[syntax.LangError](err); ok {
		at, why = offset(e.Pos), e.Feature+": not part of "+e.LangUsed.String()
	}
	if strings.HasPrefix(why, "nesting is deeper") {
		s.fail(at, fmt.Errorf("nesting, or a chain of operators, is %w of 10000", rulespool.ErrLimit))
	}
	if strings.Contains(s.src, "\r\n") {
		why += " (a carriage return does not end a line)"
	}
	s.fail(at, cause.Syntax(text.Line(fmt.Sprintf("%.200s", why))))
}

// enter goes one level deeper, and reports whether to carry on. Call leave in either case.
func (s *scanner) enter(at int) bool {
	s.depth++
	if s.depth > maxDepth {
		s.fail(at, cause.TooDeep(maxDepth))
	}
	return s.err == nil
}

func (s *scanner) leave() { s.depth-- }

func (s *scanner) refuse(at int, why string) { s.fail(at, cause.Refused("%s", why)) }

func (s *scanner) unsupported(at int, what string) { s.fail(at, cause.Misread(what)) }

func (s *scanner) fail(at int, err error) {
	if s.err == nil {
		s.err = ErrorAt(s.src, at, err)
	}
}

// char returns the byte at offset i, or a newline beyond either end of the text.
func (s *scanner) char(i int) byte {
	if i < 0 || i >= len(s.src) {
		return '\n'
	}
	return s.src[i]
}

// skip returns the first offset from i on that is not a space, a tab or a line continuation.
func (s *scanner) skip(i int) int {
	for {
		switch c := s.char(i); {
		case c == ' ' || c == '\t':
			i++
		case c == '\\' && strings.HasPrefix(s.src[i:], "\\\n"):
			i += 2
		default:
			return i
		}
	}
}

// span returns where a node begins and ends, less any line continuation at its end.
func (s *scanner) span(n syntax.Node) (from, to int) {
	to = min(offset(n.End()), len(s.src))
	from = min(offset(n.Pos()), to)
	for strings.HasSuffix(s.src[from:to], "\\\n") {
		to -= 2
	}
	return from, to
}

func offset(p syntax.Pos) int { return int(p.Offset()) }
