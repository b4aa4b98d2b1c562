// Package shell finds the simple commands in the text of bash, zsh or a POSIX shell, as OpenCode does.
//
// The text is parsed by mvdan.cc/sh, but OpenCode has a scanner of its own, and
// the two part ways at the edges of the language. So the syntax tree is trusted
// only for where things begin and end. The text between is read again here, and
// anything that the two could read differently is an error.
package shell

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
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
