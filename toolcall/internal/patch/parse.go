// Package patch reads and applies the text of OpenCode's patch tool.
package patch

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/internal/limit"
)

// A Kind is what a change does to its file.
type Kind uint8

// The kinds, in the order of their headings.
const (
	Add Kind = iota
	Delete
	Update
)

var headings = [...]string{Add: "*** Add File: ", Delete: "*** Delete File: ", Update: "*** Update File: "}

const (
	begin     = "*** Begin Patch"
	end       = "*** End Patch"
	endOfFile = "*** End of File"
)

// A Change is the part of a patch that is about one file.
type Change struct {
	Kind    Kind
	Path    string
	Content Lines  // of a file that is added
	MoveTo  string // for a file that is updated, or ""
	hunks   []hunk
}

// A hunk replaces some lines.
type hunk struct {
	after    string // a line that comes before them, or ""
	old, new []string
	atEnd    bool
}

func (h hunk) empty() bool { return len(h.old)+len(h.new) == 0 }

// Parse returns the changes of a patch, of which there is at least one.
func Parse(text string) ([]Change, error) {
	if err := checkLines("the patch", strings.Count(text, "\n")); err != nil {
		return nil, err
	}
	lines := strings.Split(unwrap(jsspace.Trim(text)), "\n")
	for i := range lines {
		lines[i] = strings.TrimSuffix(lines[i], "\r")
	}
	if jsspace.Trim(lines[0]) != begin || jsspace.Trim(lines[len(lines)-1]) != end {
		return nil, fmt.Errorf("want %q on the first line and %q on the last", begin, end)
	}
	p := parser{lines: lines, at: 1}
	id, found := strings.CutPrefix(jsspace.Trim(p.line()), "*** Environment ID:")
	if found && id != "" {
		p.at++
	}
	var changes []Change
	for p.at < len(lines)-1 {
		c, err := p.change()
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", p.at+1, err)
		}
		if len(changes) == limit.LayerRules { // each could save an approval
			return nil, fmt.Errorf("the number of files is %w of %d", rulespool.ErrLimit, limit.LayerRules)
		}
		changes = append(changes, c)
	}
	if changes == nil {
		return nil, errors.New("it changes nothing")
	}
	return changes, nil
}

var heredoc = regexp.MustCompile(`^(?:cat\s+)?<<(?:(\w+)|'(\w+)'|"(\w+)")\s*\n`)

// unwrap takes a patch out of the here-document that some models put it in.
func unwrap(text string) string {
	if m := heredoc.FindStringSubmatch(text); m != nil {
		if body, found := strings.CutSuffix(text[len(m[0]):], "\n"+m[1]+m[2]+m[3]); found {
			return body
		}
	}
	return text
}

type parser struct {
	lines []string
	at    int
}

func (p *parser) line() string { return p.lines[p.at] }

// done reports whether the lines of a change have run out, given a way to trim them.
func (p *parser) done(trim func(string) string) bool {
	line := trim(p.line())
	_, isHeading := heading(line)
	return isHeading || line == end || p.at == len(p.lines)-1
}

func heading(line string) (Change, bool) {
	for kind, start := range headings {
		if name, found := strings.CutPrefix(line, start); found {
			return Change{Kind: Kind(kind), Path: jsspace.Trim(name)}, true
		}
	}
	return Change{}, false
}

func (p *parser) change() (Change, error) {
	c, found := heading(jsspace.Trim(p.line()))
	if !found {
		return c, fmt.Errorf("got %.80q, want the heading of a file", p.line())
	}
	p.at++
	var err error
	switch c.Kind {
	case Add:
		c.Content, err = p.content()
	case Update:
		c.MoveTo = p.move()
		c.hunks, err = p.hunks()
	}
	return c, err
}

func (p *parser) content() (Lines, error) {
	var lines []string
	for ; !p.done(jsspace.Trim); p.at++ {
		line, found := strings.CutPrefix(p.line(), "+")
		if !found {
			return nil, errors.New(`a line of a new file must start with "+"`)
		}
		lines = append(lines, line)
	}
	return withoutLastBlank(lines), nil
}

func (p *parser) move() string {
	for jsspace.TrimEnd(p.line()) == endOfFile {
		p.at++
	}
	name, found := strings.CutPrefix(jsspace.TrimEnd(p.line()), "*** Move to: ")
	if !found {
		return ""
	}
	p.at++
	return jsspace.Trim(name)
}

var errEmptyHunk = errors.New("a hunk has no lines")

func (p *parser) hunks() ([]hunk, error) {
	var hunks []hunk
	var h hunk // the open one
	open := false
	for ; !p.done(jsspace.TrimEnd); p.at++ {
		line, bare := p.line(), jsspace.TrimEnd(p.line())
		starts := bare == "@@" || strings.HasPrefix(bare, "@@ ")
		switch {
		case (starts || bare == endOfFile) && open && h.empty():
			return nil, errEmptyHunk
		case starts:
			if open {
				hunks = append(hunks, h)
			}
			h, open = hunk{after: strings.TrimPrefix(bare[2:], " ")}, true
		case h.atEnd && bare == "":
		case h.atEnd || bare != endOfFile && line != "" && !strings.ContainsAny(line[:1], " +-"):
			return nil, fmt.Errorf(`got %.80q, want "@@" or a line of a hunk`, line)
		case bare == endOfFile:
			h.atEnd = open
		default:
			content := line[min(1, len(line)):]
			open = true
			if !strings.HasPrefix(line, "+") {
				h.old = append(h.old, content)
			}
			if !strings.HasPrefix(line, "-") {
				h.new = append(h.new, content)
			}
		}
	}
	if h.empty() {
		return nil, errEmptyHunk
	}
	return append(hunks, h), nil
}
