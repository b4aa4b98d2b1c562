// Package secret hides what may be a secret.
package secret

import (
	"regexp"
	"strings"
)

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// Looks reports whether a word is too long, or mixes letters and digits too much, to be a name.
func Looks(word string) bool {
	const longestWord, longestRun, longestMix = 48, 19, 7
	for run := range strings.FieldsFuncSeq(word, func(r rune) bool { return !isAlphanumeric(r) }) {
		if len(run) > longestRun || len(run) > longestMix && strings.ContainsAny(run, "0123456789") {
			return true
		}
	}
	return len(word) > longestWord
}

var (
	// A credential may follow "=" or "?", an option such as -p, or a word that announces it.
	credential = regexp.MustCompile(`(?is)([=?]|[\s"']-[pua]|(?:password|passwd|token|secret|bearer)[\s:])[^\s*].*?( \*)?$`)
	userInfo   = regexp.MustCompile(`[^/\s"]*:[^/\s]*@`)
	longRun    = regexp.MustCompile(`[\w-]{8,}`)
)

// Masked returns a pattern or a message without the parts that may be secret.
func Masked(s string) string {
	s = credential.ReplaceAllString(userInfo.ReplaceAllString(s, hidden+"@"), "$1"+hidden+"$2")
	return longRun.ReplaceAllStringFunc(s, func(word string) string {
		if Looks(word) {
			return hidden
		}
		return word
	})
}

const hidden = "..."
