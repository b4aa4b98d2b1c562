// Package wildcard is the one definition of OpenCode's patterns.
//
// Text is read as canonical UTF-16 units: a backslash reads as a slash, an
// invalid byte as U+FFFD and, when folding, a letter as the lowest member of
// its case class. In a pattern the unit [Star] takes any run of units, [One]
// takes exactly one, and every other unit takes itself. A pattern that ends in
// " *" also has a [Bare] form.
//
// [Match] answers for one pattern, with no preparation. A [List] finds the rules
// that match among many. At first it scans: it calls Match on each rule. After a few
// scans, each action gets an index (index.go) of its resource patterns, which gives the
// same answers. The index cuts each pattern into a literal prefix and a rest:
//
//  1. One walk down a tree of the prefixes (prefixes.go) settles the patterns whose
//     rest is nothing or a star, as most are. Any other rest is called a tail.
//  2. A sieve (sieve.go) holds the tails of one prefix. It skims the text (grams.go)
//     for the literals that they need (clues.go), and tries only those that it sees.
//  3. Tails with no literal to skim for are tried one by one (tail.go).
//
// The memory of the indexes is bounded; past the bound, the list scans.
// No result is kept by request.
package wildcard

import (
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The two units that are wildcards in a pattern.
const (
	Star = '*'
	One  = '?'
)

// optionalEnd is the ending that a value may leave out.
const optionalEnd = " *"

// Bare returns pattern without its optional ending, and whether it had one.
// A value matches a pattern if it matches the pattern as written or its bare
// form as written: the ending comes off only once.
func Bare(pattern string) (string, bool) {
	return strings.CutSuffix(pattern, optionalEnd)
}

// writtenForms returns pattern, and its bare form if it has one.
func writtenForms(pattern string) []string {
	if bare, ok := Bare(pattern); ok {
		return []string{pattern, bare}
	}
	return []string{pattern}
}

// Units returns the canonical units of s.
func Units(s string, fold bool) []uint16 {
	units := make([]uint16, 0, len(s))
	for i := 0; i < len(s); {
		var u uint16
		u, i = next(s, i, fold)
		units = append(units, u)
	}
	return units
}

// Len returns the length of s in UTF-16 units.
func Len(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// A byteMap gives each ASCII byte its canonical form and leaves the rest alone.
type byteMap [256]byte

var exactBytes, foldedBytes = newByteMap(false), newByteMap(true)

func newByteMap(fold bool) (m byteMap) {
	for b := range m {
		m[b] = byte(b)
		if fold && b < utf8.RuneSelf {
			m[b] = byte(foldUnit(uint16(b)))
		}
	}
	m['\\'] = '/'
	return m
}

// caseBit is all that tells an ASCII letter from its capital.
const caseBit = 0x20

// spellings returns the two bytes that read as a canonical byte, or that byte twice.
func (m *byteMap) spellings(b byte) [2]byte {
	switch {
	case b == '/':
		return [2]byte{b, '\\'}
	case m[b|caseBit] == b:
		return [2]byte{b, b | caseBit}
	}
	return [2]byte{b, b}
}

func canonicalBytes(fold bool) *byteMap {
	if fold {
		return &foldedBytes
	}
	return &exactBytes
}

// next returns the canonical unit at offset i of s, and the offset after it.
//
// A character beyond U+FFFF is four bytes and two units, so each half is given
// two of the bytes. That lets a plain offset stand between the halves, where
// "?" can leave it.
func next(s string, i int, fold bool) (uint16, int) {
	if s[i] < utf8.RuneSelf {
		return uint16(canonicalBytes(fold)[s[i]]), i + 1
	}
	r, size := utf8.DecodeRuneInString(s[i:])
	switch {
	case size == 4:
		high, _ := utf16.EncodeRune(r)
		return uint16(high), i + 2
	case size == 1 && betweenHalves(s, i):
		r, _ = utf8.DecodeRuneInString(s[i-2:])
		_, low := utf16.EncodeRune(r)
		return uint16(low), i + 2
	case fold:
		return foldUnit(uint16(r)), i + size
	}
	return uint16(r), i + size
}

// previous returns the canonical unit that ends at offset i of s, and its offset.
func previous(s string, i int, fold bool) (uint16, int) {
	_, size := utf8.DecodeLastRuneInString(s[:i])
	if size == 4 || betweenHalves(s, i) {
		size = 2
	}
	u, _ := next(s, i-size, fold)
	return u, i - size
}

func betweenHalves(s string, i int) bool {
	if i < 2 {
		return false
	}
	_, size := utf8.DecodeRuneInString(s[i-2:])
	return size == 4
}
