package opencode

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// A scriptFile is the digest of a script, and what it plainly names.
type scriptFile struct {
	digest                 string
	commands               [][]string // of a shell script, or in the strings of another
	imports, pythonImports []string   // the first are JavaScript's
	tasks                  map[string]task
	searched               int // the bytes that a regular expression or a parser has read

	fields       *tree.Value         // of a package.json or a tsconfig.json
	dependencies map[string][]string // what a package.json asks for, by the name of the package
	members      map[string]string   // see scriptReader.workspace
}

func readScript(files fs.FS, name string) (string, error) {
	f, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	var b strings.Builder
	n, err := io.Copy(&b, io.LimitReader(f, maxTotalMiB<<20+1))
	if n > maxTotalMiB<<20 {
		err = fmt.Errorf("the size of this script is %w of %d MiB", rulespool.ErrLimit, maxTotalMiB)
	}
	return withLineFeeds(b.String()), err
}

// withLineFeeds undoes the line endings that git may give a file when it checks it out.
func withLineFeeds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// nested matches the text within a pair of brackets, which may hold other pairs.
const nested = `([^()\n]|\([^()\n]*\))*`

var (
	shellToken = regexp.MustCompile("(?m)\"[^\"\n]*\"|'[^'\n]*'|^[ \t]*#.*|[;&|\n`]|[^\\s;&|()`\"']+")
	// shellVariable matches a variable of the shell or of make, and the usual ways to ask for a folder.
	shellVariable = regexp.MustCompile(`\$(\{[^{}\n]*\}|\((\w+|(dirname|git rev-parse) ` + nested + `|cd ` + nested + `pwd( -P)?)\))`)
	quotedFolder  = regexp.MustCompile(`"(\$\w+)"/`)
	notInName     = regexp.MustCompile(`\W`)
	pythonImport  = regexp.MustCompile(`^(?:from|import)[ \t]+\.?(\w[\w.]*)`)
)

func parseScript(name, content string) *scriptFile {
	const longestWritten = 1 << 20 // a script that is longer was generated, and is a bundle or holds data
	f := &scriptFile{digest: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	firstLine, _, _ := strings.Cut(content, "\n")
	switch base, ext := path.Base(name), path.Ext(name); {
	case base == "package.json":
		f.readManifest(content)
	case ext != ".json" && (strings.Contains(ext, "js") || strings.Contains(ext, "ts")):
		f.readImports(content)
		f.readStrings(content)
	case len(content) > longestWritten:
	case ext == ".json" && strings.Contains(name, "tsconfig"):
		f.readFields(content)
	case base == "pyproject.toml":
		f.tasks, f.searched = parseEntryPoints(content), len(content)
	case slices.Contains(taskFiles["make"], base) || slices.Contains(taskFiles["just"], base):
		f.tasks, f.searched = parseRules(content), len(content)
	case ext == ".sh" || ext == ".bash" || strings.HasPrefix(firstLine, "#!") && strings.HasSuffix(firstLine, "sh"):
		f.commands, f.searched = splitCommands(content), len(content)
	case ext == ".py":
		f.readStrings(content)
		for line := range strings.Lines(content) {
			line = strings.TrimLeft(line, " \t")
			if !strings.HasPrefix(line, "from") && !strings.HasPrefix(line, "import") {
				continue
			}
			f.searched += len(line)
			if m := pythonImport.FindStringSubmatch(line); m != nil {
				f.pythonImports = append(f.pythonImports, m[1])
			}
		}
	}
	return f
}

func (f *scriptFile) readFields(content string) {
	f.searched = jsonc.Count(content)
	if f.searched <= maxMarks {
		f.fields, _ = tree.JSONC(strings.TrimPrefix(content, "\uFEFF"), tree.Nowhere) // a broken file says nothing
	}
}

// readManifest reads a package.json. Its digest leaves out its version and its dependencies.
func (f *scriptFile) readManifest(content string) {
	f.readFields(content)
	if f.fields == nil {
		return
	}
	f.tasks, f.dependencies = map[string]task{}, map[string][]string{}
	for _, m := range entriesOf(f.fields.Get("scripts")) {
		f.tasks[m.Key] = task{text: m.Text}
	}
	isList := func(key string) bool {
		return strings.HasSuffix(strings.ToLower(key), "dependencies") || key == "overrides" || key == "resolutions"
	}
	for _, list := range f.fields.Members {
		if isList(list.Key) {
			for _, m := range entriesOf(list) {
				f.dependencies[m.Key] = append(f.dependencies[m.Key], m.Text)
			}
		}
	}
	rest := without(f.fields, func(_, m tree.Member) bool { return m.Key == "version" || isList(m.Key) })
	f.digest = document{source: new(source)}.spell(rest)
}

// splitCommands returns the words of each command in shell text, near enough to find the files among them.
func splitCommands(text string) (commands [][]string) {
	text = strings.NewReplacer("\\\n", " ", "$(MAKE)", "make").Replace(text)
	text = shellVariable.ReplaceAllStringFunc(text, func(v string) string { return "$" + notInName.ReplaceAllString(v, "") })
	text = quotedFolder.ReplaceAllString(text, "$1/")
	var words []string
	for _, token := range append(shellToken.FindAllString(text, -1), ";") {
		switch {
		case strings.HasPrefix(strings.TrimSpace(token), "#"):
		case !slices.Contains([]string{";", "&", "|", "\n", "`"}, token):
			words = append(words, strings.Trim(token, `"'`))
		case len(words) > 0:
			commands, words = append(commands, words), nil
		}
	}
	return commands
}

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
