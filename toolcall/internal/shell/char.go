package shell

import "strings"

func isBlank(c byte) bool { return c == ' ' || c == '\t' || c == '\n' }

func isNameChar(c byte) bool { return c == '_' || isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// A byteSet is a set that is looked up for every byte of a text.
type byteSet [256]bool

func setOf(members string) (set byteSet) {
	for _, c := range []byte(members) {
		set[c] = true
	}
	return set
}

// index returns the offset of the first member of the set in text, or else the length of text.
func (set *byteSet) index(text string) int {
	for i := range len(text) {
		if set[text[i]] {
			return i
		}
	}
	return len(text)
}

func among(c byte, set string) bool { return strings.IndexByte(set, c) >= 0 }
