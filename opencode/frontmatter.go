package opencode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

const fence = "---"

// A head is the frontmatter of a markdown file, as it is written.
type head struct {
	language string // what follows the opening dashes
	matter   string
	// retry means that OpenCode makes a second try at broken YAML, as it does only between two bare fences.
	retry bool
}

// headOf returns the head of a markdown file, and whether it has one.
func headOf(content string) (head, bool) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(content, "\uFEFF"), fence)
	if !ok || strings.HasPrefix(rest, "-") {
		return head{}, false
	}
	tag, _, hasLines := strings.Cut(rest, "\n")
	if !hasLines && rest != "" {
		tag = rest[:len(rest)-1]
	}
	language := jsspace.Trim(tag)
	if language != "" {
		rest = rest[len(tag):]
	}
	matter, _, closed := strings.Cut(rest, "\n"+fence)
	return head{language, matter, closed && (tag == "" || tag == "\r") && content[0] == '-'}, true
}

// bodyOf returns what follows the frontmatter of a markdown file.
func bodyOf(content string) string {
	if _, hasHead := headOf(content); hasHead {
		_, content, _ = strings.Cut(content, "\n"+fence)
	}
	return content
}

// isScript reports whether OpenCode would run the frontmatter.
func (h head) isScript() bool {
	lower := strings.ToLower(h.language)
	return lower == "js" || lower == "javascript"
}

// A frontmatter is what OpenCode makes of the head of a markdown file.
type frontmatter struct {
	value    *tree.Value // nil if the file has none
	err      *tree.Error
	language string // as a message names it
	crAlone  bool   // the lines end in CR, so that all of them seem to be the first
	tree.Notes
}

// fileStart is the place of a flaw in the opening dashes.
var fileStart = tree.Pos{Line: 1, Column: 1}

func parseFrontmatter(content string) (f frontmatter) {
	h, ok := headOf(content)
	lower := strings.ToLower(h.language)
	switch {
	case !ok:
	case onlyComments(h.matter):
		f.value, f.crAlone = new(tree.Value), strings.Contains(h.language, "\r")
	case h.isScript():
		f.err = &tree.Error{At: fileStart, Err: fmt.Errorf("the frontmatter is JavaScript, so %w", ErrUnknowable), Refused: true}
	case h.language == "json":
		f.language, f.Marks = "JSON", jsonc.Count(h.matter)
		f.value, f.err = tree.JSON(h.matter, tree.Locate(h.matter))
	case lower == "" || lower == "yaml" || lower == "yml":
		f = parseYAML(h)
	default:
		f.language = "frontmatter"
		f.err = &tree.Error{At: fileStart, Err: errors.New("only yaml or json may follow the opening dashes")}
	}
	f.Bytes += len(h.matter)
	return f
}

func parseYAML(h head) frontmatter {
	f := frontmatter{language: "YAML"}
	f.value, f.Notes, f.err = tree.YAML(h.matter, func(line int) int { return line })
	if f.err == nil || f.err.Refused || !h.retry {
		return f
	}
	repaired, line := repair(h.matter)
	if repaired == "" {
		return f
	}
	first := f.Notes
	f.value, f.Notes, f.err = tree.YAML(repaired, line)
	f.Bytes += first.Bytes + len(repaired)
	f.Marks += first.Marks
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
