package v1

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rulespool/rulespool"
)

func TestPatternsAfter(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters string, most int) string {
		b := make([]byte, 1+random.IntN(most))
		for i := range b {
			b[i] = letters[random.IntN(len(letters))]
		}
		return string(b)
	}
	for range 20_000 {
		pattern, prefix, rest := word("a./**?", 6), word("a./", 3)+"/", word("a./", 3)
		matches := func(p string) bool { return rulespool.Match(p, rest, rulespool.POSIX) }
		got := slices.ContainsFunc(patternsAfter(pattern, prefix, rulespool.POSIX), matches)
		if got != rulespool.Match(pattern, prefix+rest, rulespool.POSIX) {
			t.Fatalf("%q after %q on %q: got %v", pattern, prefix, rest, got)
		}
	}
}
