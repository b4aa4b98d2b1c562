package edit

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

var (
	// word matches what needs no quotes anywhere in YAML, unless reserved does too.
	word     = regexp.MustCompile(`^[A-Za-z_][\w./-]*$`)
	reserved = regexp.MustCompile(`(?i)^(null|true|false|yes|no|on|off|y|n)$`)

	// OpenCode would fill in these tokens before it reads the JSON.
	tokens = strings.NewReplacer("{env:", `\u007benv:`, "{file:", `\u007bfile:`)
)

// quote returns text as a key or a scalar. In YAML it uses the wanted quote, or none for 0, where that is safe.
func (d *Document) quote(text string, wanted byte) string {
	unprintable := func(r rune) bool { return !strconv.IsPrint(r) }
	switch {
	case d.yaml && wanted == 0 && word.MatchString(text) && !reserved.MatchString(text):
		return text
	case d.yaml && wanted == '\'' && !strings.ContainsFunc(text, unprintable):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case unprintable(r):
			for _, unit := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&b, `\u%04x`, unit)
			}
		default:
			b.WriteRune(r)
		}
	}
	return `"` + tokens.Replace(b.String()) + `"`
}

// inLanguage returns a comment from either language as one of YAML, or of JSONC.
func inLanguage(comment string, yaml bool) string {
	words, isYAML := strings.CutPrefix(comment, "#")
	switch {
	case isYAML == yaml:
		return comment
	case isYAML:
		return "//" + strings.NewReplacer("{env:", "{ env:", "{file:", "{ file:").Replace(words)
	}
	return "# " + strings.Join(strings.Fields(strings.TrimSuffix(comment[len("//"):], "*/")), " ")
}
