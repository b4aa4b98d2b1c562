package amend

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/tree"
)

// A sheet is a file that is being amended.
type sheet struct {
	*edit.Document
	file     string
	text     string
	markdown bool
	isNew    bool
	standIns map[*edit.Item]*edit.Item // for a rule that had to be written anew, its new item
}

// emptyConfig is what a new file starts from.
const emptyConfig = "{}\n"

// open returns the sheet of a file that may be changed, with the changes so far.
func (a *Amender) open(file string) (*sheet, error) {
	if s := a.sheets[file]; s != nil {
		return s, nil
	}
	if err := a.project.Editable(file); err != nil {
		return nil, inFile(file, err)
	}
	text, exists := a.project.Texts[file]
	if !exists {
		text = emptyConfig
	}
	s, err := readSheet(file, text)
	if err != nil {
		return nil, inFile(file, err)
	}
	s.isNew, a.sheets[file] = !exists, s
	return s, nil
}

func readSheet(file, text string) (*sheet, error) {
	d := edit.Open(file, text)
	if d == nil {
		return nil, errUnparsed
	}
	return &sheet{Document: d, file: file, text: text, markdown: tree.IsMarkdown(file), standIns: map[*edit.Item]*edit.Item{}}, nil
}

func (s *sheet) edits() []edit.Edit {
	edits := s.Edits()
	if !s.isNew || len(edits) == 0 {
		return edits
	}
	text := s.text
	for _, e := range slices.Backward(edits) {
		text = text[:e.Start] + e.Text + text[e.End:]
	}
	return []edit.Edit{{Text: text}}
}

// holdsToken reports whether some text of a JSON file has an {env:} or a {file:}.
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
