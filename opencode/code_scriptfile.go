package opencode

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
)

// A scriptFile is the digest of a script, and what it plainly names.
type scriptFile struct {
	digest                 string
	commands               [][]string        // of a shell script
	imports, pythonImports []string          // the first are JavaScript's relative ones
	tasks                  map[string]string // the "scripts" of a package.json
	searched               int               // the bytes that a regular expression has read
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

var (
	shellToken   = regexp.MustCompile("(?m)\"[^\"\n]*\"|'[^'\n]*'|^[ \t]*#.*|[;&|\n`]|[^\\s;&|()`\"']+")
	pythonImport = regexp.MustCompile(`^(?:from|import)[ \t]+\.?(\w[\w.]*)`)
)

func parseScript(name, content string) *scriptFile {
	const longestWritten = 1 << 20 // a script that is longer was generated, and is a bundle or holds data
	f := &scriptFile{digest: fmt.Sprintf("%x", sha256.Sum256([]byte(content)))}
	firstLine, _, _ := strings.Cut(content, "\n")
	switch ext := path.Ext(name); {
	case path.Base(name) == "package.json":
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal([]byte(strings.TrimPrefix(content, "\uFEFF")), &manifest) // a broken one runs nothing
		f.tasks = manifest.Scripts
	case ext != ".json" && (strings.Contains(ext, "js") || strings.Contains(ext, "ts")):
		f.imports = relativeImports(content)
	case len(content) > longestWritten:
	case ext == ".sh" || ext == ".bash" || strings.HasPrefix(firstLine, "#!") && strings.HasSuffix(firstLine, "sh"):
		f.commands, f.searched = splitCommands(content), len(content)
	case ext == ".py":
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

// splitCommands returns the words of each command in shell text, near enough to find the files among them.
func splitCommands(text string) (commands [][]string) {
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

// relativeImports returns the paths that JavaScript imports. A bundle has
// megabytes of text, so this looks only at the places where a path starts.
func relativeImports(content string) (paths []string) {
	const quotes, nearby = "\"'`", 300
	seen := map[string]bool{}
	for at := 0; ; at += len("./") {
		i := strings.Index(content[at:], "./")
		if i < 0 {
			return paths
		}
		at += i
		before := strings.TrimSuffix(content[max(at-nearby, 0):at], ".")
		start := max(at-nearby, 0) + len(before)
		if before == "" || !strings.ContainsAny(before[len(before)-1:], quotes) {
			continue
		}
		before = strings.TrimRight(before[:len(before)-1], "( \t\n")
		follows := func(keyword string) bool { return strings.HasSuffix(before, keyword) }
		if !slices.ContainsFunc([]string{"from", "import", "require", "URL"}, follows) {
			continue
		}
		end := strings.IndexAny(content[start:min(start+nearby, len(content))], quotes)
		if end >= 0 && !seen[content[start:start+end]] {
			module := strings.Clone(content[start : start+end])
			paths, seen[module] = append(paths, module), true
		}
	}
}
