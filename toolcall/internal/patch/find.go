package patch

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/internal/limit"
)

// A Budget is the work that one patch has taken: the bytes of the lines that it
// has compared or moved. Hunks that nearly match everywhere make that
// the product of the patch and the file. The zero Budget is unused.
type Budget struct {
	used  int64
	lines int // of the files that it has split
}

// maxWork lets a patch go through the largest file that can be read many times.
const maxWork = 32 * limit.CallBytes

// lineBytes is what a line counts as besides its text.
const lineBytes = 16

var errTooMuchWork = fmt.Errorf("the text to search for the lines of the hunks is %w of %d MiB", rulespool.ErrLimit, maxWork>>20)

func (b *Budget) spend(lines, bytes int) { b.used += int64(lines)*lineBytes + int64(bytes) }

func (b *Budget) spent() bool { return b.used > maxWork }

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
	lines []string
	// holds is nil until a search has read to the end in vain. In a patch
	// that is indented wrongly, each hunk would do so again.
	holds map[string]bool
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
	for leniency := range leniencies {
		v := &f.views[leniency]
		if v.lines == nil {
			v.lines = f.under(leniency, f.lines)
		}
		if at := v.find(f.under(leniency, want), from, f.budget); at >= 0 {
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
		f.budget.spend(1, len(line))
	}
	return seen
}

func (v *view) find(want []string, from int, b *Budget) int {
	if v.holds != nil && !v.holds[want[0]] {
		return -1
	}
	for at := from; at+len(want) <= len(v.lines) && !b.spent(); at++ {
		if startsWith(v.lines[at:], want, b) {
			return at
		}
	}
	if v.holds == nil {
		v.holds = map[string]bool{}
		for _, line := range v.lines {
			v.holds[line] = true
			b.spend(1, len(line))
		}
	}
	return -1
}

func startsWith(lines, want []string, b *Budget) bool {
	for i, line := range want {
		b.spend(1, min(len(line), len(lines[i])))
		if line != lines[i] {
			return false
		}
	}
	return true
}
