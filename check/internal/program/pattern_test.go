package program_test

import (
	"testing"

	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/internal/wildcard"
)

// FuzzPatterns wants Overlap to miss no text that two patterns share, and Covers to hold for a text of the narrow one.
func FuzzPatterns(f *testing.F) {
	for _, seed := range [][3]string{
		{"git *", "git status *", "git status"}, {"*.env*", "rm *", "rm .env"}, {"a *", "a", "a"}, {"a ?", "a *", "a b"},
		{`src\*`, "SRC/*.go", "src/a.go"}, {"* -?f*", "git branch *", "git branch -df"}, {"a *", "a* *", "a"},
	} {
		f.Add(seed[0], seed[1], seed[2])
	}
	f.Fuzz(func(t *testing.T, wide, narrow, text string) {
		inWide, inNarrow := wildcard.Match(wide, text, false), wildcard.Match(narrow, text, false)
		if inWide && inNarrow && !program.Overlap(wide, narrow) {
			t.Errorf("%q and %q share %q", wide, narrow, text)
		}
		if inNarrow && !inWide && program.Covers(wide, narrow) {
			t.Errorf("%q does not cover %q, which has %q", wide, narrow, text)
		}
	})
}
