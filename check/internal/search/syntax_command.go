package search

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/analysis"
)

// A commandSyntax reads the text of one simple command.
type commandSyntax struct {
	powerShell bool
	last       rune   // outside quotes: 0 at the start, one of operators, or else 'x'
	open       string // what closes each open quote or substitution, the innermost last
	escaped    bool
	stage      commandStage
	name       string // in inProgram, while it starts one of the special words
	assigned   bool   // an assignment came before the program
	// lacks is the character without which the command raises no request, or 0: a
	// cd needs an operand that OpenCode cannot resolve, and an export a redirection.
	lacks rune
}

type commandStage int

const (
	beforeProgram commandStage = iota
	inProgram                  // so far it could also be the name in an assignment
	inAssignment
	inArguments
	unread // a here-document or deep nesting, after which anything may follow
)

// operators are the characters that bear on what the next one means.
const operators = " $<>&=!@+"

// The words that do not start an ordinary command.
var (
	keywords     = strings.Fields("if then elif else fi for while until do done case esac select function")
	cdWords      = strings.Fields("cd chdir pushd set-location push-location")
	declarations = strings.Fields("export declare typeset readonly local unset")
	specialWords = slices.Concat(keywords, cdWords, declarations)
)

func (s commandSyntax) Next(r rune) analysis.Syntax {
	const maxOpen = 3
	if s.stage == unread {
		return s
	}
	if r == '\t' {
		r = ' '
	}
	last := s.last
	s.last = 'x'
	redirects := r == '&' && (last == '>' || last == '<')
	if redirects {
		s.last = '>' // as it still needs a target
	} else if strings.ContainsRune(operators, r) && !s.escaped && (s.open == "" || r == '$') {
		s.last = r
	}
	closer := s.opens(r, last)
	switch {
	case s.escaped:
		s.escaped = false
	case s.open != "" && rune(s.open[len(s.open)-1]) == r:
		s.open = s.open[:len(s.open)-1]
	case strings.HasSuffix(s.open, "'"):
	case s.open == "" && r == '<' && last == '<', closer != "" && len(s.open) == maxOpen:
		return commandSyntax{stage: unread}
	case last == '&' && r != '>' && !s.powerShell:
		return nil
	case s.open == "" && closer == "" && s.breaks(r, last), s.open == "" && !s.readWord(r):
		return nil
	default:
		s.open += closer
		s.escaped = r == '\\' && !s.powerShell || r == '`' && s.powerShell
		expands := last == '$' && (isLetter(r) || isDigit(r) || strings.ContainsRune("_*@#?$!(-", r))
		unresolved := expands || r == '`' || r == '{' || r == '(' || last == ' ' && r == '-'
		if s.lacks == '$' && unresolved || s.lacks == '>' && (r == '>' || r == '<') {
			s.lacks = 0
		}
	}
	return s
}

// opens returns what closes r, if r opens a quote or a substitution.
func (s commandSyntax) opens(r, last rune) string {
	quoted := strings.HasSuffix(s.open, `"`)
	switch {
	case r == '`' && !s.powerShell:
		return "`"
	case r == '(' && last == '$':
		return ")"
	case quoted:
		return ""
	case r == '"', r == '\'':
		return string(r)
	case r == '(' && (s.open != "" || strings.ContainsRune("<>=!@+", last) || s.powerShell):
		return ")"
	case r == '{' && (last == '$' || s.powerShell && last != 0):
		return "}"
	}
	return ""
}

// breaks reports whether r, outside quotes, cannot be part of the command.
func (s commandSyntax) breaks(r, last rune) bool {
	switch {
	case r == '|':
		return last != '>'
	case r == '&':
		return s.powerShell && last != 0 && last != '>'
	case r == '#':
		return last == 0 || last == ' '
	case last == 0 && strings.ContainsRune(" !{}", r):
		return true
	}
	return strings.ContainsRune(";()\n\r\u00a0", r)
}

// readWord follows the assignments and the program's name. It reports false after a keyword.
func (s *commandSyntax) readWord(r rune) bool {
	if s.powerShell && isLetter(r) {
		r |= 'a' - 'A'
	}
	name := s.name
	s.name = ""
	switch {
	case s.stage == inArguments:
	case s.stage == inAssignment && r == ' ':
		s.stage = beforeProgram
	case s.stage == inAssignment, s.stage == beforeProgram && r == ' ':
	case s.stage == inProgram && r == '=' && !s.powerShell:
		s.stage, s.assigned = inAssignment, true
	case isLetter(r) || isDigit(r) || r == '_' || r == '*' || r == '-' && s.powerShell:
		begun := name + string(r)
		isStart := func(word string) bool { return strings.HasPrefix(word, begun) }
		if !s.assigned && (s.stage == beforeProgram || name != "") && slices.ContainsFunc(specialWords, isStart) {
			s.name = begun
		}
		s.stage = inProgram
	default:
		s.stage = inArguments
		switch {
		case r != ' ':
		case slices.Contains(cdWords, name) && (s.powerShell || !strings.Contains(name, "-")):
			s.lacks = '$'
		case slices.Contains(declarations, name) && !s.powerShell:
			s.lacks = '>'
		}
		return r != ' ' || !s.isKeyword(name)
	}
	return true
}

func (s commandSyntax) isKeyword(word string) bool {
	return slices.Contains(keywords, word) && (word != "select" || !s.powerShell)
}

func (s commandSyntax) Complete() bool {
	switch {
	case s.stage == unread:
		return true
	case s.stage == beforeProgram, s.stage == inAssignment, s.isKeyword(s.name):
		return false
	case slices.Contains(declarations, s.name):
		return s.powerShell
	}
	return s.open == "" && !s.escaped && s.lacks == 0 && !strings.ContainsRune(" <>&", s.last)
}

func (s commandSyntax) Marks() string {
	switch {
	case s.stage == unread:
		return ""
	case s.open != "":
		return s.open[len(s.open)-1:]
	case s.lacks != 0:
		return string(s.lacks) + `"'`
	case s.last == '$':
		return `("' `
	case s.stage == inArguments:
		return `"' $`
	}
	return ` $"'`
}

// IsSilent reports whether a program, such as cd or export, raises no request when it is used plainly.
func IsSilent(program string) bool { return IsCd(program) || slices.Contains(declarations, program) }

// IsCd reports whether a program changes the directory.
func IsCd(program string) bool { return slices.Contains(cdWords, program) }
