package rulespool

import "github.com/rulespool/rulespool/internal/wildcard"

// Match reports whether pattern covers the whole of value. Both are read as
// UTF-16 units, with each invalid byte as U+FFFD. In a pattern:
//
//	'*'   takes any run of units, slashes and newlines included
//	'?'   takes exactly one unit, so an emoji needs "??"
//	c     takes the unit c; there are no classes, braces or escapes
//
// A pattern that ends in a space and one star also matches what comes before
// that space: "git status *" matches "git status".
//
// Each backslash counts as a slash, in both arguments and on every platform.
// On [Windows] case is ignored, by OpenCode's own classes, which are not those
// of [strings.EqualFold]. On any other platform it matters.
//
// Every pattern is valid, and neither argument has a limit. Match does not
// allocate or backtrack. Its time is linear on ordinary text, and at worst
// proportional to len(pattern) × len(value) / 64.
func Match(pattern, value string, platform Platform) bool {
	return wildcard.Match(pattern, value, platform == Windows)
}
