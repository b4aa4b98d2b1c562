package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

// Lines are the lines of a file, without their newlines.
type Lines []string

// Split returns the lines of a file's content.
func Split(content string, b *Budget) (Lines, error) {
	b.lines += strings.Count(content, "\n")
	if err := checkLines("the files that the patch updates", b.lines); err != nil {
		return nil, err
	}
	return withoutLastBlank(strings.Split(strings.TrimLeft(content, "\uFEFF"), "\n")), nil
}

// checkLines returns an error if lines would take too much memory, even if they were empty.
func checkLines(where string, lines int) error {
	const most = limit.CallBytes / lineBytes
	if lines > most {
		return fmt.Errorf("the number of lines in %s is %w of %d", where, rulespool.ErrLimit, most)
	}
	return nil
}

// Apply returns lines, which it may overwrite, with the hunks of an update applied.
func (c Change) Apply(lines Lines, b *Budget) (Lines, error) {
	if len(lines) > 0 {
		lines[0] = strings.TrimLeft(lines[0], "\uFEFF")
	}
	f := file{lines: lines, budget: b}
	changed, err := f.replace(c.hunks)
	if b.spent() { // a search may have been cut short
		return nil, errTooMuchWork
	}
	if err != nil {
		return nil, err
	}
	return withoutLastBlank(changed), nil
}

// replace applies hunks. It builds only the part from the first that it changes to the last,
// so that one small update of a long file costs little.
func (f *file) replace(hunks []hunk) (Lines, error) {
	var middle []string   // what becomes of lines[start:copied]
	var appended []string // by the hunks that replace nothing
	start, copied, from := -1, 0, 0
	for i, h := range hunks {
		if h.after != "" {
			at := f.find([]string{h.after}, from, false)
			if at < 0 {
				return nil, fmt.Errorf("hunk %d: no line reads %.80q", i+1, h.after)
			}
			from = at + 1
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
			return nil, fmt.Errorf("hunk %d: its old lines are not there", i+1)
		}
		if start < 0 {
			start, copied = at, at
		}
		middle = append(append(middle, f.lines[copied:at]...), h.new...)
		copied, from = at+len(h.old), at+len(h.old)
	}
	f.budget.spend(len(middle)+len(f.lines)-copied, 0)
	return append(slices.Replace(f.lines, max(start, 0), copied, middle...), appended...), nil
}

func withoutLastBlank(lines []string) []string {
	if n := len(lines); n > 0 && lines[n-1] == "" {
		return lines[:n-1]
	}
	return lines
}
