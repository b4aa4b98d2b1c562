// Package shell finds the simple commands in the text of bash, zsh or a POSIX shell, as OpenCode does.
//
// The text is parsed by mvdan.cc/sh, but OpenCode has a scanner of its own, and
// the two part ways at the edges of the language. So the syntax tree is trusted
// only for where things begin and end. The text between is read again here, and
// anything that the two could read differently is an error.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/wildcard"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// OpenCode's limits.
const (
	maxUnits = 65536
	maxDepth = 32
)

// A Command is one simple command, or a redirection that stands alone.
type Command struct {
	Text string // as written
	Save string // the pattern that "always" would save

	Directories []Directory // that it changes to, as far as OpenCode can tell
	OnlyMoves   bool        // they are all that there is to it

	at int
}

// A Directory is an operand of cd, or of a command like it.
type Directory struct {
	Path  string // without quotes
	Tilde bool   // it starts with a bare "~", which may name another user's home
}

// An Error reports text that cannot be split.
type Error struct {
	Line, Column int // in characters, from 1
	Err          error
}

// Error returns the cause alone, since the caller names the place.
func (e *Error) Error() string { return e.Err.Error() }

// ErrorAt returns an error at an offset of src.
func ErrorAt(src string, at int, err error) *Error {
	before := src[:min(at, len(src))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{1 + strings.Count(before, "\n"), 1 + utf8.RuneCountInString(line), err}
}

// CheckLength returns an error if src is longer than OpenCode takes, in any shell.
func CheckLength(src string) error {
	if len(src) > maxUnits && (len(src) > 3*maxUnits || wildcard.Len(src) > maxUnits) {
		return fmt.Errorf("command is %w of %d UTF-16 units", rulespool.ErrLimit, maxUnits)
	}
	return nil
}

// Split appends to dst the commands of src that OpenCode asks about, in its order.
// Without saves, their patterns may be left out.
func Split(dst []Command, src string, d Dialect, saves bool) ([]Command, error) {
	if err := CheckLength(src); err != nil {
		return nil, err
	}
	commands, err := split(dst, src, mode{dialect: d, saves: saves})
	if err == nil {
		return commands, nil
	}
	// Even in zsh, most commands are written as for bash. The few that are not get a second reading.
	commands, again := split(dst, src, mode{dialect: d, saves: saves, zshGrammar: true})
	switch {
	case again == nil:
		return commands, nil
	case d == Zsh && errors.Is(err.Err, cause.ErrSyntax):
		return nil, again
	}
	return nil, err
}

func split(dst []Command, src string, m mode) ([]Command, *Error) {
	r := readers.Get().(*reader)
	defer r.release()
	s := &r.outermost
	*s = scanner{reader: r, mode: m, src: src, commands: s.commands[:0]}
	s.scan()
	if s.err == nil && s.hazards.addUp() {
		s.unsupported(s.hazards.at, "a command that gives a variable text like code and also evaluates variables")
	}
	return append(dst, s.commands...), s.err
}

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
	s.fail(at, fmt.Errorf("%w: %s", cause.ErrSyntax, text.Line(fmt.Sprintf("%.200s", why))))
}

// enter goes one level deeper, and reports whether to carry on. Call leave in either case.
func (s *scanner) enter(at int) bool {
	s.depth++
	if s.depth > maxDepth {
		s.tooDeep(at)
	}
	return s.err == nil
}

func (s *scanner) leave() { s.depth-- }

func (s *scanner) tooDeep(at int) {
	s.fail(at, fmt.Errorf("nesting is %w of %d levels", rulespool.ErrLimit, maxDepth))
}

func (s *scanner) refuse(at int, why string) { s.fail(at, cause.Refused("%s", why)) }

func (s *scanner) unsupported(at int, what string) {
	s.fail(at, cause.Unsupported("OpenCode may refuse or misread %s", what))
}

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

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func isNameChar(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// A byteSet is a set that is looked up for every byte of a text.
type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// index returns the offset of the first member of the set in text, or else the length of text.
func (set *byteSet) index(text string) int {
	for i := range len(text) {
		if set[text[i]] {
			return i
		}
	}
	return len(text)
}

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
