package patch

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsspace"
)

// The limits on one patch.
const (
	maxLines   = 1_000_000 // in its text, and again in all the files that it updates
	maxChanges = 50_000
	maxSteps   = 100_000_000 // a step is about one comparison of two short lines
)

// What other work costs, in steps.
const (
	bytesComparedPerStep = 128
	linesPassedPerStep   = 2
	linesMovedPerStep    = 8
	copyCost             = 4  // for each line
	viewCost             = 16 // for each line, besides one for each byte
	sortCost             = 4  // for each comparison
)

var errTooMuchWork = fmt.Errorf("the search for the lines of the hunks is %w of %d steps", rulespool.ErrLimit, maxSteps)

// A Budget is what one patch has used of its limits. The zero Budget is unused.
type Budget struct{ lines, steps int }

func (b *Budget) spent() bool { return b.steps > maxSteps }

// leniencies are the ways to compare lines, in the order that they are tried.
var leniencies = [...]func(string) string{
	func(line string) string { return line },
	jsspace.TrimEnd,
	jsspace.Trim,
	func(line string) string { return strings.Map(plainPunctuation, jsspace.Trim(line)) },
}

func plainPunctuation(r rune) rune {
	switch {
	case '\u2018' <= r && r <= '\u201b':
		return '\''
	case '\u201c' <= r && r <= '\u201f':
		return '"'
	case '\u2010' <= r && r <= '\u2015' || r == '\u2212':
		return '-'
	case '\u2002' <= r && r <= '\u200a' || strings.ContainsRune("\u00a0\u202f\u205f\u3000", r):
		return ' '
	}
	return r
}

type file struct {
	lines  []string
	views  [len(leniencies)]view // each is made when it is first needed
	budget *Budget
}

// A view is a file's lines under one leniency.
type view struct {
	lines  []string
	misses int     // the searches that read to the end in vain
	sorted []int32 // nil, or the numbers of the lines, by their text and then in order
}

// find returns the first line, at or after from, at which want stands, or -1.
func (f *file) find(want []string, from int, atEnd bool) int {
	last := len(f.lines) - len(want)
	if len(want) == 0 || last < from {
		return -1
	}
	if atEnd {
		from = last
	}
	for i := range leniencies {
		v := &f.views[i]
		if f.budget.spent() {
			break
		}
		if v.lines == nil {
			v.lines = f.under(i, f.lines)
		}
		at := v.find(f.under(i, want), from, f.budget)
		if at >= 0 {
			return at
		}
	}
	return -1
}

// under returns lines as the given leniency sees them.
func (f *file) under(leniency int, lines []string) []string {
	if leniency == 0 {
		return lines
	}
	seen := make([]string, len(lines))
	for i, line := range lines {
		seen[i] = leniencies[leniency](line)
		f.budget.steps += viewCost + len(line)
	}
	return seen
}

// find reads on from a line. A search that succeeds is never repeated, since the next hunk
// starts after it. One that fails is, for each hunk that needs more leniency, so the lines are then sorted.
func (v *view) find(want []string, from int, b *Budget) int {
	const patience = 32
	if v.misses > patience {
		return v.lookUp(want, from, b)
	}
	starts := v.lines[:max(len(v.lines)-len(want)+1, 0)]
	for at := from; at < len(starts) && !b.spent(); at++ {
		if len(want[0]) < bytesComparedPerStep { // a short line is sought more quickly
			passed := slices.Index(starts[at:], want[0])
			if passed < 0 {
				passed = len(starts) - 1 - at
			}
			at += passed
			b.steps += passed / linesPassedPerStep
		}
		if v.has(want, at, b) {
			return at
		}
	}
	v.misses++
	return -1
}

// has reports whether want stands at a line.
func (v *view) has(want []string, at int, b *Budget) bool {
	for i, line := range want {
		b.steps++
		if len(line) == len(v.lines[at+i]) {
			b.steps += len(line) / bytesComparedPerStep
		}
		if line != v.lines[at+i] {
			return false
		}
	}
	return true
}

// lookUp is find that tries only the places of the rarest line of want.
func (v *view) lookUp(want []string, from int, b *Budget) int {
	if v.sorted == nil && !v.sort(b) {
		return -1
	}
	var rarest []int32
	offset := 0
	for i, line := range want {
		places := v.sorted[v.rank(line, from+i):v.rank(line, len(v.lines))]
		b.steps += 2 * v.searchCost(line)
		if i == 0 || len(places) < len(rarest) {
			rarest, offset = places, i
		}
	}
	for _, place := range rarest {
		at := int(place) - offset
		if at+len(want) > len(v.lines) || b.spent() {
			break
		}
		if v.has(want, at, b) {
			return at
		}
	}
	return -1
}

// sort fills in v.sorted, if the budget allows.
func (v *view) sort(b *Budget) bool {
	for _, line := range v.lines {
		b.steps += v.searchCost(line)
	}
	if b.spent() {
		return false
	}
	v.sorted = make([]int32, len(v.lines))
	for i := range v.sorted {
		v.sorted[i] = int32(i)
	}
	slices.SortFunc(v.sorted, func(x, y int32) int { return cmp.Or(strings.Compare(v.lines[x], v.lines[y]), int(x-y)) })
	return true
}

// searchCost returns the steps that it takes to find the place of a line among the sorted ones.
func (v *view) searchCost(line string) int {
	return bits.Len(uint(len(v.lines))) * (sortCost + len(line)/bytesComparedPerStep)
}

// rank returns where a line with this text and number would stand in v.sorted.
func (v *view) rank(line string, number int) int {
	return sort.Search(len(v.sorted), func(i int) bool {
		other := int(v.sorted[i])
		return cmp.Or(strings.Compare(v.lines[other], line), other-number) >= 0
	})
}
