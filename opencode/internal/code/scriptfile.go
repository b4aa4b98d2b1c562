package code

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/opencode/internal/config"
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

// bytesPerSearched is about the memory that the words and tasks in one byte of text take.
const bytesPerSearched = 8

// withLineFeeds undoes the line endings that git may give a file when it checks it out.
func withLineFeeds(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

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
		f.readPythonImports(content)
	}
	return f
}

func (f *scriptFile) readFields(content string) {
	f.fields, _ = tree.JSONC(strings.TrimPrefix(content, "\uFEFF"), tree.Nowhere) // a broken file says nothing
	if f.fields != nil {
		f.searched = jsonc.Count(content) * jsonc.ValueBytes / bytesPerSearched
	}
}

// readManifest reads a package.json. Its digest leaves out its version and its dependencies.
func (f *scriptFile) readManifest(content string) {
	f.readFields(content)
	if f.fields == nil {
		return
	}
	f.tasks, f.dependencies = map[string]task{}, map[string][]string{}
	for _, m := range f.fields.Get("scripts").Entries() {
		f.tasks[m.Key] = task{text: m.Text}
	}
	isList := func(key string) bool {
		return strings.HasSuffix(strings.ToLower(key), "dependencies") || key == "overrides" || key == "resolutions"
	}
	for _, list := range f.fields.Members {
		if isList(list.Key) {
			for _, m := range list.Entries() {
				f.dependencies[m.Key] = append(f.dependencies[m.Key], m.Text)
			}
		}
	}
	rest := without(f.fields, func(_, m tree.Member) bool { return m.Key == "version" || isList(m.Key) })
	f.digest = document{new(config.File)}.spell(rest)
}
