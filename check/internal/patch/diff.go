package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rulespool/rulespool/internal/text"
)

// A File is one file that is to change.
type File struct {
	Name          string // as in findings
	Relative      string // its path from where a patch is applied
	Before, After string
	Exists        bool         // if not, before is ""
	Edits         []udiff.Edit // which lead from before to after, in order
	Private       map[int]bool // the numbers of the lines that must not be shown
}

// Diff returns the file's part of a patch. If git would need a private line as context, or a changed
// line has control characters, that is only a comment which names the file.
func (f File) Diff() string {
	hunks, ok := textHunks(f.Before, f.Edits, f.Private)
	switch {
	case !ok:
		const form = "# %s is left out of this patch, since the lines around its edits may hold a secret or cannot be shown; use -write\n"
		return fmt.Sprintf(form, text.Word(f.Relative))
	case !f.Exists:
		return fmt.Sprintf("--- /dev/null\n+++ %s\n%s", gitName("b/"+f.Relative), hunks)
	}
	return fmt.Sprintf("--- %s\n+++ %s\n%s", gitName("a/"+f.Relative), gitName("b/"+f.Relative), hunks)
}

// contextLines is how many unchanged lines a patch shows around a change, if none of them is private.
const contextLines = 3

// gitName quotes a file's name as git does, if it is not plain.
func gitName(name string) string {
	odd := func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"\#`, r) }
	if !strings.ContainsFunc(name, odd) {
		return name
	}
	var b strings.Builder
	for _, c := range []byte(name) {
		if c != ' ' && odd(rune(c)) {
			fmt.Fprintf(&b, `\%03o`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return `"` + b.String() + `"`
}

// A swap replaces the lines from one index up to another.
type swap struct {
	from, to int
	lines    []string
}

// swapsOf widens edits to whole lines.
func swapsOf(before string, lines []string, edits []udiff.Edit) []swap {
	starts := make([]int, len(lines)+1)
	for i, line := range lines {
		starts[i+1] = starts[i] + len(line)
	}
	lineOf := func(offset int) int {
		i, _ := slices.BinarySearch(starts, offset+1)
		return max(min(i, len(lines))-1, 0)
	}
	var swaps []swap
	for len(edits) > 0 {
		s := swap{from: lineOf(edits[0].Start)}
		var after strings.Builder
		done := starts[s.from]
		for sharesLine := true; sharesLine; {
			e := edits[0]
			edits = edits[1:]
			after.WriteString(before[done:e.Start] + e.New)
			done, s.to = e.End, min(lineOf(e.End)+1, len(lines))
			sharesLine = len(edits) > 0 && lineOf(edits[0].Start) < s.to
		}
		changed := after.String() + before[done:starts[s.to]]
		// Within these lines, some may have stayed the same.
		old := before[starts[s.from]:starts[s.to]]
		for _, e := range udiff.Lines(old, changed) {
			from, _ := slices.BinarySearch(starts, starts[s.from]+e.Start)
			to, _ := slices.BinarySearch(starts, starts[s.from]+e.End)
			swaps = append(swaps, swap{from, to, slices.Collect(strings.Lines(e.New))})
		}
	}
	return swaps
}

// textHunks returns the hunks of a unified diff, and whether they are fit to be shown.
func textHunks(before string, edits []udiff.Edit, private map[int]bool) (string, bool) {
	lines := slices.Collect(strings.Lines(before))
	hidden := func(i int) bool { return private[i+1] || !isShowable(lines[i]) }
	var out strings.Builder
	fit, grown, done := true, 0, 0
	for swaps := swapsOf(before, lines, edits); len(swaps) > 0; {
		start := swaps[0].from
		for start > max(done, swaps[0].from-contextLines) && !hidden(start-1) {
			start--
		}
		var body strings.Builder
		at, growth := start, 0
		for more := true; more; {
			s := swaps[0]
			swaps = swaps[1:]
			writeLines(&body, " ", lines[at:s.from])
			writeLines(&body, "-", lines[s.from:s.to])
			writeLines(&body, "+", s.lines)
			fit = fit && !slices.ContainsFunc(s.lines, func(line string) bool { return !isShowable(line) })
			at, growth = s.to, growth+len(s.lines)-(s.to-s.from)

			// Without a line after it, git takes a hunk to end the file.
			done = min(at+1, len(lines))
			for done < min(at+contextLines, len(lines)) && !hidden(done) {
				done++
			}
			more = len(swaps) > 0 && swaps[0].from <= done
		}
		writeLines(&body, " ", lines[at:done])
		for i := start; i < done; i++ {
			fit = fit && !hidden(i)
		}
		was, now := lineRange(start, done-start), lineRange(start+grown, done-start+growth)
		fmt.Fprintf(&out, "@@ -%s +%s @@\n%s", was, now, body.String())
		grown += growth
	}
	return out.String(), fit
}

// isShowable reports whether a line can neither move a terminal's cursor nor command a CI runner.
func isShowable(line string) bool {
	line = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(line, "\uFEFF"), "\n"), "\r")
	line = strings.NewReplacer("\t", " ", "\u00a0", " ").Replace(line)
	return text.Line(line) == line
}

func writeLines(b *strings.Builder, mark string, lines []string) {
	for _, line := range lines {
		b.WriteString(mark + line)
		if !strings.HasSuffix(line, "\n") {
			b.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

func lineRange(start, count int) string {
	if count > 0 {
		start++
	}
	return fmt.Sprintf("%d,%d", start, count)
}
