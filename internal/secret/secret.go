// Package secret keeps keys and passwords out of what is shown to people.
//
// In a configuration file a value is secret unless it is known not to be: see [File].
// In a command or a message, a secret is known by the name before it or by its looks: see [Masked].
package secret

import (
	"regexp"
	"strings"
)

// Hidden stands for what is left out of a command or a message.
const Hidden = "..."

// names are the words that end the name of a secret, as in API_KEY and --token.
// The digests of servers leave out what they name, and waivers store ids made from those: a change voids some.
const names = `key|apikey|token|secret|password|pat`

const wholeName = `(?i)^([\w-]*[_-])?(` + names + `)`

var (
	name       = regexp.MustCompile(wholeName + `$`)
	assignment = regexp.MustCompile(wholeName + `=(\w[\w.+=-]*)?$`)

	// A credential may follow "=" or "?", an option such as -p, a name, or a word of HTTP or Unix for one.
	credential = regexp.MustCompile(`(?is)([=?]|[\s"']-[pua]|(?:` + names + `|bearer|passwd)[\s:])[^\s*].*?( \*)?$`)
	userInfo   = regexp.MustCompile(`[^/\s"]*:[^/\s]*@`)
	longRun    = regexp.MustCompile(`[\w-]{8,}`)
)

// IsName reports whether a variable is named for a secret.
func IsName(variable string) bool { return name.MatchString(variable) }

// IsAssignment reports whether an argument such as "--token=abc" gives a secret and no more: no path, and no shell text.
func IsAssignment(argument string) bool { return assignment.MatchString(argument) }

// Masked returns a pattern or a message without the parts that may be secret.
func Masked(s string) string {
	s = credential.ReplaceAllString(userInfo.ReplaceAllString(s, Hidden+"@"), "$1"+Hidden+"$2")
	return longRun.ReplaceAllStringFunc(s, func(word string) string {
		if Looks(word) {
			return Hidden
		}
		return word
	})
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

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
