package tree

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/jsspace"
)

// Fence opens and closes frontmatter.
const Fence = "---"

// IsMarkdown reports whether a file's name ends in ".md", in any case.
func IsMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// A Head is the frontmatter of a markdown file, as it is written.
type Head struct {
	language string // what follows the opening dashes
	Matter   string
	// retry means that OpenCode makes a second try at broken YAML, as it does only between two bare fences.
	retry bool
}

// HeadOf returns the head of a markdown file, and whether it has one.
func HeadOf(content string) (Head, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(content, "\uFEFF"), Fence)
	if !ok || strings.HasPrefix(rest, "-") {
		return Head{}, false
	}
	tag, _, hasLines := strings.Cut(rest, "\n")
	if !hasLines && rest != "" {
		tag = rest[:len(rest)-1]
	}
	language := jsspace.Trim(tag)
	if language != "" {
		rest = rest[len(tag):]
	}
	matter, _, closed := strings.Cut(rest, "\n"+Fence)
	return Head{language, matter, closed && (tag == "" || tag == "\r") && content[0] == '-'}, true
}

// BodyOf returns what follows the frontmatter of a markdown file.
func BodyOf(content string) string {
	if _, hasHead := HeadOf(content); hasHead {
		_, content, _ = strings.Cut(content, "\n"+Fence)
	}
	return content
}

// IsScript reports whether OpenCode would run the frontmatter.
func (h Head) IsScript() bool {
	lower := strings.ToLower(h.language)
	return lower == "js" || lower == "javascript"
}

// A Frontmatter is what OpenCode makes of the head of a markdown file.
type Frontmatter struct {
	Value    *Value // nil if the file has none
	Err      *Error
	Language string // as a message names it
	CRAlone  bool   // the lines end in CR, so that all of them seem to be the first
	Notes
}

// FileStart is the place of a flaw in the opening dashes.
var FileStart = Pos{Line: 1, Column: 1}

// ReadFrontmatter parses the head of a markdown file.
func ReadFrontmatter(content string) (f Frontmatter) {
	h, ok := HeadOf(content)
	lower := strings.ToLower(h.language)
	switch {
	case !ok:
	case onlyComments(h.Matter):
		f.Value, f.CRAlone = new(Value), strings.Contains(h.language, "\r")
	case h.IsScript():
		f.Err = &Error{At: FileStart, Err: fmt.Errorf("the frontmatter is JavaScript, so %w", ErrUnknowable), Refused: true}
	case h.language == "json":
		f.Language, f.Cost = "JSON", jsonc.Count(h.Matter)*jsonc.ValueBytes
		f.Value, f.Err = readJSON(h.Matter)
	case lower == "" || lower == "yaml" || lower == "yml":
		f = parseYAML(h)
	default:
		f.Language = "frontmatter"
		f.Err = &Error{At: FileStart, Err: errors.New("only yaml or json may follow the opening dashes")}
	}
	return f
}

func parseYAML(h Head) Frontmatter {
	f := Frontmatter{Language: "YAML"}
	f.Value, f.Notes, f.Err = readYAML(h.Matter, func(line int) int { return line })
	if f.Err == nil || f.Err.Refused || !h.retry {
		return f
	}
	repaired, line := repair(h.Matter)
	if repaired == "" {
		return f
	}
	first := f.Cost
	f.Value, f.Notes, f.Err = readYAML(repaired, line)
	f.Cost += first
	return f
}

var simpleField = regexp.MustCompile(`^([a-zA-Z_]\w*)[\s\v\p{Zs}\x{feff}]*:([^\r\x{2028}\x{2029}]*)$`)

// repair is OpenCode's one retry: each top-level value that is unquoted and holds
// a colon becomes a block of text. It returns "" if there is none, and otherwise
// the text and a function that gives its lines their first numbers.
func repair(matter string) (string, func(int) int) {
	var lines []string
	var added []int
	for line := range strings.SplitSeq(matter, "\n") {
		line = strings.TrimSuffix(line, "\r")
		if field := simpleField.FindStringSubmatch(line); field != nil {
			value := jsspace.Trim(field[2])
			if strings.Contains(value, ":") && value[0] != '"' && value[0] != '\'' {
				lines, line = append(lines, field[1]+": |-"), "  "+value
				added = append(added, len(lines)+1)
			}
		}
		lines = append(lines, line)
	}
	if added == nil {
		return "", nil
	}
	return strings.Join(lines, "\n"), func(line int) int {
		before, _ := slices.BinarySearch(added, line+1)
		return line - before
	}
}

var commentLine = regexp.MustCompile(`(?m)^\s*#.+`)

// onlyComments reports whether frontmatter holds nothing but space and comments.
func onlyComments(matter string) bool {
	trimmed := jsspace.Trim(matter)
	return trimmed == "" || strings.HasPrefix(trimmed, "#") && jsspace.Trim(commentLine.ReplaceAllString(matter, "")) == ""
}
