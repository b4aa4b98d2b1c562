package code

import (
	"regexp"
	"slices"
	"strings"
)

// This file finds what the text of JavaScript and Python imports and starts.

var (
	// starters are the signs that JavaScript or Python starts other programs.
	starters = []string{"child_process", "execa", "Bun.spawn", "$`", "subprocess", "os.system"}
	// literal matches a comment, an import, or a string and the call that may run it.
	literal = regexp.MustCompile("(?m)^[ \t]*(?://|/?\\*|#).*|from ['\"][^'\"\n]*.|" +
		`(\$|(?:exec|spawn|system|subprocess\.)\w*\(\s*f?)?` + "(\"[^\"\n]*\"|'[^'\n]*'|`[^`]*`)")
)

// readStrings finds the commands of a script that starts programs: the strings that it runs, and those that name a script.
func (f *scriptFile) readStrings(content string) {
	const longestSearched = 1 << 17
	if len(content) > longestSearched || !slices.ContainsFunc(starters, func(s string) bool { return strings.Contains(content, s) }) {
		return
	}
	f.searched += len(content)
	for _, m := range literal.FindAllStringSubmatch(content, -1) {
		if m[2] == "" {
			continue
		}
		text := m[2][1 : len(m[2])-1]
		switch words := strings.Fields(text); {
		case len(words) == 1 && isScript(text) && text[0] != '$': // it may be joined to a folder
			f.commands = append(f.commands, []string{"$folder/" + text})
		case m[1] != "" || slices.ContainsFunc(words, isScript):
			f.commands = append(f.commands, splitCommands(text)...)
		}
	}
}

// typesOnly matches an import, up to its path, that the compiler takes out.
var typesOnly = regexp.MustCompile(`^type(\s*\{[\w\s,$]*\}|\s*\*(\s*as\s+\w+)?|\s+\w+)\s*from$`)

// readImports finds what JavaScript imports. A bundle has megabytes of text, so this looks only at the quotes.
func (f *scriptFile) readImports(content string) {
	const quotes, nearby = "\"'`", 1000
	seen := map[string]bool{}
	for at := 0; ; {
		i := strings.IndexAny(content[at:], quotes)
		if i < 0 {
			return
		}
		before := strings.TrimRight(content[at+max(i-nearby, 0):at+i], "( \t\n")
		at += i + 1
		follows := func(keyword string) bool { return strings.HasSuffix(before, keyword) }
		isURL := follows("URL") && strings.HasPrefix(content[at:], ".")
		if !isURL && !slices.ContainsFunc([]string{"from", "import", "require"}, follows) {
			continue
		}
		line := strings.TrimLeft(before[strings.LastIndexByte(before, '\n')+1:], " \t")
		if strings.HasPrefix(line, "//") || strings.HasPrefix(line, "* import") {
			continue
		}
		if start := max(strings.LastIndex(before, "import type"), strings.LastIndex(before, "export type")); start >= 0 {
			f.searched += len(before) - start
			if typesOnly.MatchString(before[start+len("import "):]) {
				continue
			}
		}
		end := strings.IndexAny(content[at:min(at+nearby, len(content))], quotes)
		if end > 0 && !seen[content[at:at+end]] {
			module := strings.Clone(content[at : at+end])
			f.imports, seen[module] = append(f.imports, module), true
		}
	}
}

// pythonImport matches a docstring, the block for a type checker, or an import with its module and any names.
var pythonImport = regexp.MustCompile(`(?m)"""(?s:.*?)"""|^if (?:typing\.)?TYPE_CHECKING:.*(?:\n(?:[ \t].*)?$)*|` +
	`^[ \t]*(?:import[ \t]+(\w[\w.]*)|from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^()]*\)|[\w, \t]*))`)

// readPythonImports finds the modules that Python imports. In "from . import a" each name may be one.
func (f *scriptFile) readPythonImports(content string) {
	f.searched += len(content)
	for _, m := range pythonImport.FindAllStringSubmatch(content, -1) {
		switch module := m[1] + m[2]; {
		case module == "":
		case strings.Trim(module, ".") != "":
			f.pythonImports = append(f.pythonImports, module)
		default:
			for name := range strings.FieldsSeq(notInName.ReplaceAllString(m[3], " ")) {
				f.pythonImports = append(f.pythonImports, module+name)
			}
		}
	}
}
