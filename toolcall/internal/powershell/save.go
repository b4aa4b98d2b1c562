package powershell

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// gap matches the white space after a word, with any line continuation.
var gap = regexp.MustCompile("^\\s+(?:`(?:\r\n|\r|\n)\\s*)?")

// savePattern returns what "always" saves for c, which starts at an offset and has words at these places.
// It is the pattern of other shells if that matches c. If not, it is cut from the text of c.
func savePattern(c shell.Command, at int, words []span) string {
	pattern, n := shell.Pattern(c.Words)
	if n == 0 || wildcard.Match(pattern, c.Text, false) {
		return pattern
	}
	end := min(words[n-1].to-at, len(c.Text))
	if strings.HasPrefix(c.Text[end:], "(") {
		return c.Text[:end] + "(*"
	}
	for _, w := range words[n-1:] {
		to := w.to - at
		if to >= len(c.Text) {
			return c.Text + " *"
		}
		if isSpace(c.Text[to]) {
			return c.Text[:to] + gap.FindString(c.Text[to:]) + "*"
		}
	}
	return c.Text[:end] + " *"
}
