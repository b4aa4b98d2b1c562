package edit

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/tree"
)

// Open returns the document of a configuration or agent file, or nil if the file
// does not parse. Its {env:} and {file:} tokens stay as they are written.
func Open(file, text string) *Document {
	d := open(file, text)
	if d != nil {
		d.takesComments = d.yaml || strings.HasSuffix(file, ".jsonc") || len(d.comments) > 0
	}
	return d
}

func open(file, text string) *Document {
	content := strings.TrimPrefix(text, "\uFEFF")
	start := len(text) - len(content)
	if tree.IsMarkdown(file) {
		front := tree.ReadFrontmatter(content)
		if front.Err != nil || front.Value == nil {
			return nil
		}
		start += max(strings.IndexAny(content, "\r\n"), 0)
		return read(text, start, front.Value, front.Language != "JSON")
	}
	root, err := tree.JSONC(withoutBareTokens(content), jsonc.Locate(content))
	if err != nil {
		return nil
	}
	return read(text, start, root, false)
}

var tokenForm = regexp.MustCompile(`\{(env|file):[^}]+\}`)

// withoutBareTokens puts a number of the same length in the place of each token that is outside any string.
func withoutBareTokens(content string) string {
	masked, within := []byte(content), jsonc.Enclosures(content)
	for _, at := range tokenForm.FindAllStringIndex(content, -1) {
		if within(at[0]) == 0 {
			copy(masked[at[0]:], strings.Repeat("1", at[1]-at[0]))
		}
	}
	return string(masked)
}
