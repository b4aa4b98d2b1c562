package wildcard

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

// slowMatch is the definition of a match, with no thought for speed.
func slowMatch(pattern, value string, fold bool) bool {
	if bare, ok := strings.CutSuffix(pattern, " *"); ok && slowMatchAsWritten(bare, value, fold) {
		return true
	}
	return slowMatchAsWritten(pattern, value, fold)
}

func slowMatchAsWritten(pattern, value string, fold bool) bool {
	v := slowUnits(value, fold)
	covered := make([]bool, len(v)+1) // covered[n]: the pattern so far matches v[:n]
	covered[0] = true
	for _, p := range slowUnits(pattern, fold) {
		before := slices.Clone(covered)
		for n := range covered {
			if p == '*' {
				covered[n] = before[n] || n > 0 && covered[n-1]
			} else {
				covered[n] = n > 0 && before[n-1] && (p == '?' || p == v[n-1])
			}
		}
	}
	return covered[len(v)]
}

func slowUnits(s string, fold bool) []uint16 {
	units := utf16.Encode([]rune(strings.ReplaceAll(s, `\`, "/")))
	for i := range units {
		if fold {
			units[i] = foldUnit(units[i])
		}
	}
	return units
}

// pieces hold each kind of text that is read in a way of its own: case pairs of
// different lengths, lookalikes that do not fold, pairs of units and broken ones.
var pieces = []string{
	"a", "a", "b", "A", " ", "/", `\`, "*", "?", "\n", "k", "\u212a", "é", "É", "\u023a", "\u2c65",
	"😀", "😁", "\U00010400", "\U00010428", "\ufffd", "\xff", "\xf0\x9f", "\x98\x80", "\x00",
}

type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 1))} }

func (g generator) text(maxPieces int) (s string) {
	from := pieces[:[]int{3, 10, len(pieces)}[g.IntN(3)]]
	for range g.IntN(maxPieces + 1) {
		s += from[g.IntN(len(from))]
	}
	return s
}

// patternNear returns a pattern that has a fair chance to match value.
func (g generator) patternNear(value string) (pattern string) {
	for _, r := range value {
		own := string(r)
		choices := []string{own, own, own, own, own, strings.ToUpper(own), "?", "??", "*", "*" + own, "?*", g.text(1)}
		pattern += choices[g.IntN(len(choices))]
	}
	return pattern + []string{"", "", "", "*", " *", " **", " * *"}[g.IntN(7)]
}

func checkMatch(t *testing.T, pattern, value string) (matched bool) {
	t.Helper()
	for _, fold := range []bool{false, true} {
		matched = slowMatch(pattern, value, fold)
		if got := Match(pattern, value, fold); got != matched {
			t.Fatalf("Match(%q, %q, %v) = %v, want %v", pattern, value, fold, got, matched)
		}
		if got, want := Units(value, fold), slowUnits(value, fold); !slices.Equal(got, want) || Len(value) != len(want) {
			t.Fatalf("Units(%q, %v) = %x and Len = %d, want %x", value, fold, got, Len(value), want)
		}
	}
	return matched
}

func TestMatchRandom(t *testing.T) {
	const n = 40_000
	g, matched := newGenerator(1), 0
	for range n {
		if value := g.text(8); checkMatch(t, g.patternNear(value), value) {
			matched++
		}
	}
	if matched < n/5 || matched > n*4/5 {
		t.Errorf("%d of %d pairs match, which tests little", matched, n)
	}
}

// Repetitive text makes search hand over to searchParallel.
func TestMatchRepetitive(t *testing.T) {
	g := newGenerator(2)
	for i := range 120 {
		unit := []string{"a", "é", "😀", `a\`}[i%4]
		segment := strings.Repeat(unit+[]string{"", "?", "??"}[i%3], 20+g.IntN(60)) + "b"
		value := strings.Repeat(unit, 300+g.IntN(100)) + []string{"", "b", "B", "xb"}[g.IntN(4)] + g.text(3)
		checkMatch(t, "*"+segment+"*"+[]string{"", "?", "a*"}[g.IntN(3)], value)
	}
}

func TestSearchesFindTheLeftmostPlace(t *testing.T) {
	g := newGenerator(3)
	for range 3000 {
		value, fold := g.text(12), g.IntN(2) == 0
		pattern := strings.ReplaceAll(g.patternNear(g.text(2)), "*", "") + "?*"
		want := fmt.Sprint(search(pattern, 0, value, 0, fold))
		if got := fmt.Sprint(searchParallel(pattern, 0, value, 0, fold)); got != want {
			t.Fatalf("searchParallel(%q, %q, %v) = %s, want %s", pattern, value, fold, got, want)
		}
	}
}

func TestSearchParallelReadsEveryBitOfAUnit(t *testing.T) {
	const unit = '一'
	for bit := range 16 {
		value := string(unit^rune(1<<bit)) + string(unit)
		if _, after, ok := searchParallel(string(unit)+"*", 0, value, 0, false); !ok || after != len(value) {
			t.Errorf("searchParallel(%q, %q) = %d, %v, want %d, true", unit, value, after, ok, len(value))
		}
	}
}

func FuzzMatch(f *testing.F) {
	g := newGenerator(4)
	for range 30 {
		value := g.text(8)
		f.Add(g.patternNear(value), value)
	}
	f.Add("*"+strings.Repeat("a?", 40)+"b*", strings.Repeat("a", 200)+"b")
	f.Fuzz(func(t *testing.T, pattern, value string) {
		if len(pattern)*len(value) > 1<<20 {
			t.Skip("too long for slowMatch")
		}
		checkMatch(t, pattern, value)
	})
}
