package opencode

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/opencode/internal/edit"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// A sheet is a file that is being amended.
type sheet struct {
	*edit.Document
	file     string
	text     string
	markdown bool
	isNew    bool
	values   int                       // about how many it was read with
	standIns map[*edit.Item]*edit.Item // for a rule that had to be written anew, its new item
}

// emptyConfig is what a new file starts from.
const emptyConfig = "{}\n"

func posOf(o Origin) tree.Pos { return tree.Pos{Line: o.Line, Column: o.Column} }

// open returns the sheet that holds an origin, with the changes so far.
func (a *amender) open(origin Origin) (*sheet, error) {
	if s := a.sheets[origin.File]; s != nil {
		return s, nil
	}
	s, err := a.project.openSheet(origin, a.links)
	if err != nil {
		return nil, err
	}
	if err := a.hold(s); err != nil {
		return nil, err
	}
	a.sheets[origin.File] = s
	return s, nil
}

// openSheet reads the file that holds an origin, if it may be changed.
func (p *Project) openSheet(origin Origin, links linkCheck) (*sheet, error) {
	if origin.BuiltIn {
		return nil, errBuiltIn
	}
	file := Origin{File: origin.File}
	if err := p.editable(origin.File, links); err != nil {
		return nil, &AmendError{file, err}
	}
	text, exists := p.Text(origin.File)
	if !exists {
		text = emptyConfig
	}
	s, err := readSheet(origin.File, text)
	if err != nil {
		return nil, &AmendError{file, err}
	}
	s.isNew = !exists
	return s, nil
}

var tokenForm = regexp.MustCompile(`\{(env|file):[^}]+\}`)

// readSheet reads a file for amending. It fails if the file does not parse, or has too many values.
func readSheet(file, text string) (*sheet, error) {
	s := &sheet{file: file, text: text, markdown: isMarkdown(file), standIns: map[*edit.Item]*edit.Item{}}
	content := strings.TrimPrefix(text, "\uFEFF")
	start := len(text) - len(content)
	if s.markdown {
		front := parseFrontmatter(content)
		switch {
		case front.err != nil || front.value == nil:
			return nil, errUnparsed
		case front.Marks > maxSheetValues:
			return nil, errLargeSheet
		}
		start += max(strings.IndexAny(content, "\r\n"), 0)
		s.Document, s.values = edit.Read(text, start, front.value, front.language != "JSON"), front.Marks
		return s, nil
	}

	masked := withoutBareTokens(content)
	s.values = jsonc.Count(masked)
	if s.values > maxSheetValues {
		return nil, errLargeSheet
	}
	root, err := tree.JSONC(masked, tree.Locate(content))
	if err != nil {
		return nil, errUnparsed
	}
	s.Document = edit.Read(text, start, root, false)
	return s, nil
}

// withoutBareTokens puts a number of the same length in the place of each token that is outside any string.
func withoutBareTokens(content string) string {
	masked, within := []byte(content), jsonc.Enclosures(content)
	for _, at := range tokenForm.FindAllStringIndex(content, -1) {
		if within(at[0]) == 0 {
			copy(masked[at[0]:], strings.Repeat("1", at[1]-at[0]))
		}
	}
	return string(masked)
}

func (s *sheet) edits() []Edit {
	var edits []Edit
	for _, e := range s.Edits() {
		edits = append(edits, Edit{s.file, e.Start, e.End, e.Text})
	}
	if !s.isNew || len(edits) == 0 {
		return edits
	}
	text := s.text
	for _, e := range slices.Backward(edits) {
		text = text[:e.Start] + e.Text + text[e.End:]
	}
	return []Edit{{File: s.file, Text: text}}
}

// holdsToken reports whether tokenForm is in some text of a JSON file. Each amendment can
// ask that of a long text, for which the expression itself would be too slow.
func (s *sheet) holdsToken(text string) bool {
	return !s.markdown && (hasToken(text, "{env:") || hasToken(text, "{file:"))
}

func hasToken(text, prefix string) bool {
	for {
		_, text, _ = strings.Cut(text, prefix)
		if !strings.HasPrefix(text, "}") { // a token needs an argument
			return strings.Contains(text, "}")
		}
	}
}

// whyMissing says why a place that the loader gave holds nothing.
func (s *sheet) whyMissing() error {
	if s.holdsToken(s.text) {
		return errToken
	}
	return errOpaque
}
