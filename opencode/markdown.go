package opencode

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/tree"
)

// readMarkdown reads the file of the agent called id.
func (s sourceReader) readMarkdown(content, id string, primary bool) {
	s.reading = id
	defer func() { s.reading = "" }()
	front := s.Frontmatter(s.Name, content)
	s.checkFrontmatter(front, content)
	if front.Err != nil {
		return
	}

	fields := &tree.Value{Kind: tree.Object}
	var keys []string
	if front.Value.Is(tree.Object) {
		for _, m := range front.Value.Members {
			keys = append(keys, m.Key)
		}
		replacedByBody := func(m tree.Member) bool { return m.Key == "system" || m.Key == "prompt" }
		fields.Members = slices.DeleteFunc(front.Value.Members, replacedByBody)
	}
	e, ok := s.readEntry(tree.Member{Key: id, Value: fields}, schema.IsV1Markdown(keys), wholeFile)
	if !ok {
		return
	}
	e.purpose.prompt = tree.BodyOf(content)
	if primary {
		e.mode = "primary"
	}
	s.addEntry(e)
}

var ruleKeyLine = regexp.MustCompile(`(?m)^(permissions?|tools):\s*([{\[]|allow|ask|deny|\n\s+\S)`)

// checkFrontmatter reports what OpenCode loses of the frontmatter that a file has, or seems to have.
func (s sourceReader) checkFrontmatter(front tree.Frontmatter, content string) {
	if front.Tab != (tree.Pos{}) {
		s.drop("the line from the field above it", flaw{front.Tab, "a tab does not indent", "indent with spaces"})
	}
	switch v := front.Value; {
	case front.Err != nil:
		s.dropUnparsed(front.Language, front.Err)
	case front.CRAlone:
		s.drop("the frontmatter", flaw{tree.FileStart, "the lines end in CR alone", "save the file with LF or CRLF"})
	case v == nil && isUTF16(content):
		s.drop("any frontmatter", notUTF8)
	case v == nil && strings.HasPrefix(jsspace.Trim(content), tree.Fence) && ruleKeyLine.MatchString(content):
		s.drop("the frontmatter", flaw{tree.FileStart, `the first line is not "---"`, "start the file with exactly three dashes"})
	case v != nil && v.Kind != tree.Object && v.Kind != tree.Null:
		s.drop("the frontmatter", wrongKind("the frontmatter", v, `lines such as "key: value"`))
	}
}
