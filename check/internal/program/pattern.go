package program

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// This file compares patterns by their text. It only steers edits: a prover then verifies them.

// Covers reports whether all that narrow matches is plainly matched by wide.
func Covers(wide, narrow string) bool {
	if wide != "" && narrow != "" && wide[0] != narrow[0] && !strings.ContainsAny(wide[:1], `*?/\ `) { // as most do
		return false
	}
	if bare, isOptional := wildcard.Bare(narrow); isOptional && !matchesText(wide, bare) {
		return false
	}
	return matchesText(wide, narrow)
}

// AnyCovers reports whether one of some patterns plainly covers another.
func AnyCovers(patterns []string, narrow string) bool {
	return slices.ContainsFunc(patterns, func(wide string) bool { return Covers(wide, narrow) })
}

// matchesText reports whether a pattern matches the text of another, in which a star is too long for a "?" to stand for.
func matchesText(wide, narrow string) bool {
	if marks := strings.Count(wide, "?"); marks > 0 {
		narrow = strings.ReplaceAll(narrow, "*", strings.Repeat("*", marks+1))
	}
	return wildcard.Match(wide, narrow, false)
}

// Fewest returns patterns without those that another of them plainly covers.
func Fewest(patterns []string) []string {
	var kept []string
	for _, pattern := range patterns {
		if !AnyCovers(kept, pattern) {
			kept = append(slices.DeleteFunc(kept, func(narrow string) bool { return Covers(pattern, narrow) }), pattern)
		}
	}
	return kept
}

// Overlap reports whether two patterns may match the same text, on some platform.
func Overlap(a, b string) bool {
	if !strings.ContainsAny(a, "*?") {
		return wildcard.Match(b, a, true)
	}
	if !strings.ContainsAny(b, "*?") {
		return wildcard.Match(a, b, true)
	}
	// A wildcard can stand for anything in the middle, so only the ends can tell two patterns apart.
	aStart, aEnd := ends(a)
	bStart, bEnd := ends(b)
	startAlike := strings.HasPrefix(aStart, bStart) || strings.HasPrefix(bStart, aStart)
	endAlike := strings.HasSuffix(aEnd, bEnd) || strings.HasSuffix(bEnd, aEnd)
	if startAlike && endAlike {
		return true
	}
	aBare, aIsOptional := wildcard.Bare(a)
	bBare, bIsOptional := wildcard.Bare(b)
	return aIsOptional && Overlap(aBare, b) || bIsOptional && Overlap(a, bBare)
}

// ends returns the text before a pattern's first wildcard, and after its last.
func ends(pattern string) (start, end string) {
	pattern = strings.ToUpper(strings.ReplaceAll(pattern, `\`, "/"))
	return pattern[:strings.IndexAny(pattern, "*?")], pattern[strings.LastIndexAny(pattern, "*?")+1:]
}
