package patch

import (
	"math/rand/v2"
	"testing"
)

func TestLookUpAgreesWithReading(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(n int) (all []string) {
		for range n {
			all = append(all, []string{"", "a", "b"}[random.IntN(3)])
		}
		return all
	}
	for range 20_000 {
		file, want := lines(1+random.IntN(20)), lines(1+random.IntN(3))
		from := random.IntN(len(file))
		read := (&view{lines: file}).find(want, from, new(Budget))
		if got := (&view{lines: file}).lookUp(want, from, new(Budget)); got != read {
			t.Fatalf("lookUp(%q, %d) in %q = %d, want %d", want, from, file, got, read)
		}
	}
}
