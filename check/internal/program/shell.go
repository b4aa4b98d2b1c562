package program

import (
	"path"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A Shell says how commands are read. The zero Shell is bash or its kind.
type Shell struct {
	PowerShell bool
	// Root is the project's folder, with forward slashes. If it is empty, every absolute path is outside.
	Root string
}

// NewShell returns the Shell for the name or path of a shell's program.
func NewShell(program string) Shell {
	name := strings.ToLower(baseName(program))
	return Shell{PowerShell: name == "pwsh" || name == "powershell"}
}

// baseName returns the program that a word names, without its folder or ".exe".
func baseName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	if ending := path.Ext(name); hasWord(".exe .cmd .bat", strings.ToLower(ending)) {
		return strings.TrimSuffix(name, ending)
	}
	return name
}

// versioned matches the names under which several releases of an interpreter are installed.
var versioned = regexp.MustCompile(`^(python|pip|ruby|perl|php|lua|node)[\d.]+$`)

// entryOf returns the row of a command's first word, or nil.
func (sh Shell) entryOf(word string) *entry {
	name := baseName(word)
	e := sh.index().find(name)
	if e == nil {
		if parts := versioned.FindStringSubmatch(name); parts != nil {
			e = sh.index().find(parts[1])
		}
	}
	// A file in the project may have any name: "./ls" is not ls.
	folder := path.Dir(word)
	isInstalled := !strings.Contains(word, "/") || strings.HasSuffix(folder, "bin") && (path.IsAbs(folder) || e != nil && e.stack != "")
	if e == nil || strings.Contains(name, " ") || !isInstalled && !e.code && e.does == 0 {
		return nil
	}
	return e
}

// A simpleCommand is one simple command, without its quotes. A variable stands as "$NAME".
type simpleCommand struct {
	words         []string // assignments included
	reads, writes []string // the files of its redirections
	input         string   // a here-document or here-string
}

// special holds the characters that a shell does not take as they are.
const special = "\"'`\\;&|<>(){}#\n\r\t"

// split returns the simple commands of some shell text, and whether it parses.
func (sh Shell) split(command string) ([]simpleCommand, bool) {
	if sh.PowerShell {
		// The plain commands that matter here read as they do in bash, but for these two.
		command = strings.ReplaceAll(strings.TrimPrefix(command, "& "), `\`, "/")
	}
	if !strings.ContainsAny(command, special) {
		return []simpleCommand{{words: strings.Fields(command)}}, true
	}
	// The parser recurses, and OpenCode itself refuses longer text.
	const longest = 3 << 16
	if len(command) > longest {
		return nil, false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil, false
	}
	var all []simpleCommand
	syntax.Walk(file, func(node syntax.Node) bool {
		if statement, ok := node.(*syntax.Stmt); ok {
			all = append(all, newSimpleCommand(statement))
		}
		return true
	})
	return all, true
}

func newSimpleCommand(statement *syntax.Stmt) simpleCommand {
	var s simpleCommand
	var assigns []*syntax.Assign
	var args []*syntax.Word
	switch c := statement.Cmd.(type) {
	case *syntax.CallExpr:
		assigns, args = c.Assigns, c.Args
	case *syntax.DeclClause:
		s.words, assigns = []string{c.Variant.Value}, c.Args
	}
	for _, a := range assigns {
		if a.Name != nil {
			s.words = append(s.words, a.Name.Value+"="+literal(a.Value))
		} else {
			s.words = append(s.words, literal(a.Value)) // a flag of declare
		}
	}
	for _, word := range args {
		s.words = append(s.words, literal(word))
	}
	for _, r := range statement.Redirs {
		switch r.Op {
		case syntax.RdrOut, syntax.AppOut, syntax.RdrAll, syntax.AppAll, syntax.RdrClob, syntax.RdrInOut:
			s.writes = append(s.writes, literal(r.Word))
		case syntax.DplOut:
			if target := literal(r.Word); strings.Trim(target, "0123456789-") != "" {
				s.writes = append(s.writes, target)
			}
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
	return literalOf(word.Parts, unescape)
}

var (
	unescape       = strings.NewReplacer(`\\`, `\`, `\`, "")
	unescapeQuoted = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, "$", "\\`", "`")
)

func literalOf(parts []syntax.WordPart, escapes *strings.Replacer) string {
	var b strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			b.WriteString(escapes.Replace(p.Value))
		case *syntax.SglQuoted:
			b.WriteString(p.Value)
		case *syntax.DblQuoted:
			b.WriteString(literalOf(p.Parts, unescapeQuoted))
		case *syntax.ParamExp:
			b.WriteString("$")
			if p.Param != nil {
				b.WriteString(p.Param.Value)
			}
		default:
			b.WriteString("$") // only a running shell knows
		}
	}
	return b.String()
}

// Quote returns text as one word. A leading "~" or variable is left for the shell to expand.
func Quote(word string) string {
	switch {
	case word != "" && !strings.ContainsAny(word, special+" *?[!"):
		return word
	case !strings.Contains(word, "'"):
		return "'" + word + "'"
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace(word) + `"`
}
