package opencode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

const fence = "---"

var (
	// A markdown agent is V2 if it has one of the first keys, or none but the second.
	v2OnlyKeys = []string{"permissions", "request", "system", "disabled"}
	commonKeys = []string{"model", "variant", "description", "mode", "hidden", "color", "steps"}

	commentLine = regexp.MustCompile(`(?m)^\s*#.+`)
	simpleField = regexp.MustCompile(`^([a-zA-Z_]\w*)[\s\v\p{Zs}\x{feff}]*:([^\r\x{2028}\x{2029}]*)$`)
	ruleKeyLine = regexp.MustCompile(`(?m)^(permissions?|tools):\s*([{\[]|allow|ask|deny|\n\s+\S)`)
)

// readMarkdown reads the file of the agent called id.
func (s *source) readMarkdown(content, id string, primary bool) {
	s.reading = id
	defer func() { s.reading = "" }()
	front, language, err := s.frontmatter(content)
	if err != nil {
		s.dropUnparsed(language, err)
		return
	}
	if front == nil {
		s.checkNoFrontmatter(content)
	}
	fields := &tree.Value{Kind: tree.Object}
	if front.Is(tree.Object) {
		fields.Members = front.Members
	} else if front != nil && front.Kind != tree.Null {
		s.drop("the frontmatter", wrongKind("the frontmatter", front, `lines such as "key: value"`))
	}
	v1 := !slices.ContainsFunc(fields.Members, func(m tree.Member) bool { return slices.Contains(v2OnlyKeys, m.Key) }) &&
		slices.ContainsFunc(fields.Members, func(m tree.Member) bool { return !slices.Contains(commonKeys, m.Key) })
	replacedByBody := func(m tree.Member) bool { return m.Key == "system" || m.Key == "prompt" }
	fields.Members = slices.DeleteFunc(fields.Members, replacedByBody)

	if e, ok := s.readEntry(tree.Member{Key: id, Value: fields}, v1, wholeFile); ok {
		if primary {
			e.mode = "primary"
		}
		s.addEntry(e)
	}
}

// checkNoFrontmatter reports a file that only seems to have frontmatter.
func (s *source) checkNoFrontmatter(content string) {
	if isUTF16(content) {
		s.drop("any frontmatter", notUTF8)
	} else if strings.HasPrefix(jsspace.Trim(content), fence) && ruleKeyLine.MatchString(content) {
		start := tree.Pos{Line: 1, Column: 1}
		s.drop("the frontmatter", flaw{start, `the first line is not "---"`, "start the file with exactly three dashes"})
	}
}

// frontmatter returns the value at the head of a markdown file, or nil if it has none.
func (s *source) frontmatter(content string) (v *tree.Value, language string, err *tree.Error) {
	rest, ok := strings.CutPrefix(strings.TrimPrefix(content, "\uFEFF"), fence)
	if !ok || strings.HasPrefix(rest, "-") {
		return nil, "", nil
	}
	tag, _, hasLines := strings.Cut(rest, "\n")
	if !hasLines && rest != "" {
		tag = rest[:len(rest)-1]
	}
	language = jsspace.Trim(tag)
	if language != "" {
		rest = rest[len(tag):]
	}
	matter, _, closed := strings.Cut(rest, "\n"+fence)
	start := tree.Pos{Line: 1, Column: 1}

	switch lower := strings.ToLower(language); {
	case onlyComments(matter):
		if strings.Contains(language, "\r") {
			s.drop("the frontmatter", flaw{start, "the lines end in CR alone", "save the file with LF or CRLF"})
		}
		return new(tree.Value), "", nil
	case lower == "js" || lower == "javascript":
		return nil, "", &tree.Error{At: start, Err: fmt.Errorf("the frontmatter is JavaScript, so %w", ErrUnknowable), Refused: true}
	case language == "json":
		v, err = tree.JSON(matter, tree.Locate(matter))
		v, err = s.counted(v, err, jsonMarks(matter))
		return v, "JSON", err
	case lower != "" && lower != "yaml" && lower != "yml":
		return nil, "frontmatter", &tree.Error{At: start, Err: errors.New("only yaml or json may follow the opening dashes")}
	}
	v, err = s.parseYAML(matter, closed && (tag == "" || tag == "\r") && content[0] == '-')
	return v, "YAML", err
}

func (s *source) parseYAML(matter string, retry bool) (*tree.Value, *tree.Error) {
	v, notes, err := tree.YAML(matter, func(line int) int { return line })
	repeated, marks := notes.Repeated, notes.Marks
	if err != nil && !err.Refused && retry {
		if repaired, line := repair(matter); repaired != "" {
			v, notes, err = tree.YAML(repaired, line)
			repeated += notes.Repeated
			marks += notes.Marks
		}
	}
	if err := s.spend(0, repeated); err != nil {
		return nil, &tree.Error{Err: err, Refused: true}
	}
	if notes.Tab != (tree.Pos{}) {
		s.drop("the line from the field above it", flaw{notes.Tab, "a tab does not indent", "indent with spaces"})
	}
	return s.counted(v, err, marks)
}

// repair is OpenCode's one retry: each top-level value that is unquoted and holds
// a colon becomes a block of text. It returns "" if there is none, and otherwise
// the text and a function that gives its lines their first numbers.
func repair(matter string) (string, func(int) int) {
	var lines []string
	var added []int
	for line := range strings.SplitSeq(matter, "\n") {
		line = strings.TrimSuffix(line, "\r")
		if field := simpleField.FindStringSubmatch(line); field != nil {
			if value := jsspace.Trim(field[2]); strings.Contains(value, ":") && value[0] != '"' && value[0] != '\'' {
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

// onlyComments reports whether frontmatter holds nothing but space and comments.
func onlyComments(matter string) bool {
	trimmed := jsspace.Trim(matter)
	return trimmed == "" || strings.HasPrefix(trimmed, "#") && jsspace.Trim(commentLine.ReplaceAllString(matter, "")) == ""
}
