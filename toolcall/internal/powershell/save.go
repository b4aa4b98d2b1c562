package powershell

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
	"github.com/rulespool/rulespool/toolcall/internal/shell"
)

// gap matches the white space after a word, with any line continuation.
var gap = regexp.MustCompile("^\\s+(?:`(?:\r\n|\r|\n)\\s*)?")

// savePattern returns what "always" saves for a command, which starts at an offset and has words at these places.
// It is the pattern of other shells if that matches the text. If not, it is cut from the text.
func (s *scanner) savePattern(text string, at int, words []span) string {
	start := make([]string, 0, shell.PatternWords)
	for _, w := range words[:min(len(words), shell.PatternWords)] {
		start = append(start, s.text(w))
	}
	pattern, n := shell.Pattern(start)
	head := strings.TrimSuffix(pattern, "*")
	if n == 0 || strings.HasPrefix(text, head) {
		return pattern
	}
	if strings.Contains(head, "*") && !s.spend(at, len(head)*len(text)) {
		return ""
	}
	if wildcard.Match(pattern, text, false) {
		return pattern
	}
	end := min(words[n-1].to-at, len(text))
	if strings.HasPrefix(text[end:], "(") {
		return text[:end] + "(*"
	}
	for _, w := range words[n-1:] {
		to := w.to - at
		if to >= len(text) {
			return text + " *"
		}
		if isSpace(text[to]) {
			return text[:to] + gap.FindString(text[to:]) + "*"
		}
	}
	return text[:end] + " *"
}
