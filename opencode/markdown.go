package opencode

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsspace"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// isMarkdown reports whether a file's name ends in ".md", in any case.
func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// readMarkdown reads the file of the agent called id.
func (s *source) readMarkdown(content, id string, primary bool) {
	s.reading = id
	defer func() { s.reading = "" }()
	front := parseFrontmatter(content)
	s.countFrontmatter(Origin{File: s.file}, front)
	s.checkFrontmatter(front, content)
	if front.err != nil {
		return
	}

	fields := &tree.Value{Kind: tree.Object}
	var keys []string
	if front.value.Is(tree.Object) {
		for _, m := range front.value.Members {
			keys = append(keys, m.Key)
		}
		replacedByBody := func(m tree.Member) bool { return m.Key == "system" || m.Key == "prompt" }
		fields.Members = slices.DeleteFunc(front.value.Members, replacedByBody)
	}
	e, ok := s.readEntry(tree.Member{Key: id, Value: fields}, isV1Markdown(keys), wholeFile)
	if !ok {
		return
	}
	e.purpose.prompt = bodyOf(content)
	if primary {
		e.mode = "primary"
	}
	s.addEntry(e)
}

// isV1Markdown tells the generation of a markdown agent from its keys. It is V2 if
// it has a key of V2 alone, or none but those that both generations have.
func isV1Markdown(keys []string) bool {
	v1 := false
	for _, key := range keys {
		switch key {
		case "permissions", "request", "system", "disabled":
			return false
		case "model", "variant", "description", "mode", "hidden", "color", "steps":
		default:
			v1 = true
		}
	}
	return v1
}

var ruleKeyLine = regexp.MustCompile(`(?m)^(permissions?|tools):\s*([{\[]|allow|ask|deny|\n\s+\S)`)

// checkFrontmatter reports what OpenCode loses of the frontmatter that a file has, or seems to have.
func (s *source) checkFrontmatter(front frontmatter, content string) {
	if front.Tab != (tree.Pos{}) {
		s.drop("the line from the field above it", flaw{front.Tab, "a tab does not indent", "indent with spaces"})
	}
	switch v := front.value; {
	case front.err != nil:
		s.dropUnparsed(front.language, front.err)
	case front.crAlone:
		s.drop("the frontmatter", flaw{fileStart, "the lines end in CR alone", "save the file with LF or CRLF"})
	case v == nil && isUTF16(content):
		s.drop("any frontmatter", notUTF8)
	case v == nil && strings.HasPrefix(jsspace.Trim(content), fence) && ruleKeyLine.MatchString(content):
		s.drop("the frontmatter", flaw{fileStart, `the first line is not "---"`, "start the file with exactly three dashes"})
	case v != nil && v.Kind != tree.Object && v.Kind != tree.Null:
		s.drop("the frontmatter", wrongKind("the frontmatter", v, `lines such as "key: value"`))
	}
}
