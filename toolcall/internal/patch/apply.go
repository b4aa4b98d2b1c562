package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsspace"
)

// Apply returns content with the hunks of an update applied.
func (c Change) Apply(content string) (string, error) {
	f := file{lines: strings.Split(strings.TrimLeft(content, "\uFEFF"), "\n")}
	f.lines = withoutLastBlank(f.lines)
	var result, appended []string
	copied, from := 0, 0
	for i, h := range c.hunks {
		if h.after != "" {
			if from = 1 + f.find([]string{h.after}, from, false); from == 0 {
				return "", fmt.Errorf("hunk %d: no line reads %.80q", i+1, h.after)
			}
		}
		if len(h.old) == 0 {
			appended = append(appended, h.new...)
			continue
		}
		at := f.find(h.old, from, h.atEnd)
		if at < 0 && h.old[len(h.old)-1] == "" {
			h.old, h.new = withoutLastBlank(h.old), withoutLastBlank(h.new)
			at = f.find(h.old, from, h.atEnd)
		}
		if at < 0 {
			return "", fmt.Errorf("hunk %d: its old lines are not there", i+1)
		}
		result = append(append(result, f.lines[copied:at]...), h.new...)
		copied, from = at+len(h.old), at+len(h.old)
	}
	return joinLines(slices.Concat(result, f.lines[copied:], appended)), nil
}

func withoutLastBlank(lines []string) []string {
	if n := len(lines); n > 0 && lines[n-1] == "" {
		return lines[:n-1]
	}
	return lines
}

// joinLines ends each line with a newline. A last line that is blank stands for the newline before it.
func joinLines(lines []string) string {
	return strings.Join(append(withoutLastBlank(lines), ""), "\n")
}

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
	lines []string
	views [len(leniencies)]view // each is made when it is first needed
}

// A view is a file's lines under one leniency, as one text that is quick to search.
type view struct {
	text   string // with a newline before and after each line
	starts []int  // the offsets of those newlines
}

func newView(lines []string, lenient func(string) string) view {
	b, starts := []byte{'\n'}, []int{0}
	for _, line := range lines {
		b = append(append(b, lenient(line)...), '\n')
		starts = append(starts, len(b)-1)
	}
	return view{string(b), starts}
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
	for i, lenient := range leniencies {
		v := &f.views[i]
		if v.starts == nil {
			*v = newView(f.lines, lenient)
		}
		if at := strings.Index(v.text[v.starts[from]:], newView(want, lenient).text); at >= 0 {
			line, _ := slices.BinarySearch(v.starts, v.starts[from]+at)
			return line
		}
	}
	return -1
}
