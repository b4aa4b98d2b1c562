package route

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Shell says how commands are read. The zero Shell is bash or its kind, on POSIX.
type Shell struct {
	PowerShell bool
	Windows    bool
}

// NewShell returns the Shell for the name or path of a shell's program.
func NewShell(program string, windows bool) Shell {
	name := strings.ToLower(baseName(program))
	return Shell{PowerShell: name == "pwsh" || name == "powershell", Windows: windows}
}

// baseName returns the program that a word names, without its folder or ".exe".
func baseName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	for _, ending := range []string{".exe", ".EXE", ".cmd"} {
		name = strings.TrimSuffix(name, ending)
	}
	return name
}

// A simpleCommand is one simple command, without its quotes.
type simpleCommand struct {
	words         []string // assignments included
	reads, writes []string // the files of its redirections
	input         string   // a here-document or here-string
}

// unknowable stands for a part of a word that only a running shell knows.
const unknowable = "\x00"

// special holds the characters that a shell does not take as they are.
const special = "\"'`$\\;&|<>(){}#\n\r\t"

// split returns the simple commands of some shell text, or none if it does not parse.
func (sh Shell) split(command string) []simpleCommand {
	if sh.PowerShell {
		// The plain commands that matter here read as they do in bash, but for these two.
		command = strings.ReplaceAll(strings.TrimPrefix(command, "& "), `\`, "/")
	}
	if !strings.ContainsAny(command, special) {
		return []simpleCommand{{words: strings.Fields(command)}}
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	var all []simpleCommand
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			all = append(all, newSimpleCommand(statement))
		}
		return true
	})
	return all
}

func newSimpleCommand(statement *syntax.Stmt) simpleCommand {
	var s simpleCommand
	if call, ok := statement.Cmd.(*syntax.CallExpr); ok {
		for _, assign := range call.Assigns {
			s.words = append(s.words, assign.Name.Value+"="+literal(assign.Value))
		}
		for _, word := range call.Args {
			s.words = append(s.words, literal(word))
		}
	}
	for _, r := range statement.Redirs {
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob:
			s.writes = append(s.writes, literal(r.Word))
		case syntax.RdrIn:
			s.reads = append(s.reads, literal(r.Word))
		case syntax.WordHdoc:
			s.input = literal(r.Word)
		case syntax.Hdoc, syntax.DashHdoc:
			s.input = literal(r.Hdoc)
		}
	}
	return s
}

func literal(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return literalParts(word.Parts)
}

var unescape = strings.NewReplacer(`\;`, ";", `\ `, " ", `\"`, `"`, `\\`, `\`)

func literalParts(parts []syntax.WordPart) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(unescape.Replace(part.Value))
		case *syntax.SglQuoted:
			b.WriteString(part.Value)
		case *syntax.DblQuoted:
			b.WriteString(literalParts(part.Parts))
		case *syntax.ParamExp:
			b.WriteString(variable(part))
		default:
			b.WriteString(unknowable)
		}
	}
	return b.String()
}

// variable returns the two variables that stand for folders as paths write them.
func variable(p *syntax.ParamExp) string {
	switch {
	case p.Param == nil || p.Exp != nil:
		return unknowable
	case p.Param.Value == "HOME":
		return "~"
	case p.Param.Value == "PWD":
		return "."
	}
	return unknowable
}

// isAssignment reports whether a word has the form NAME=value.
func isAssignment(word string) bool {
	name, _, found := strings.Cut(word, "=")
	return found && syntax.ValidName(name)
}

// Word returns a path or an address, which holds no single quote, as one word of a command.
func Word(text string) string {
	if isPlain(text) && !strings.Contains(text, " ") {
		return text
	}
	return "'" + text + "'"
}

// isPlain reports whether text means the same bare, in quotes and in a string of inline code.
func isPlain(text string) bool { return !strings.ContainsAny(text, special+"!*?[]") }
