package opencode

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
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
	f.digest = document{source: new(source)}.spell(rest)
}
