package check

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/internal/edit"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/opencode"
)

// An Acceptance is an edit to [ExpectationsFile] after which a check passes.
type Acceptance struct {
	// Added holds the IDs of the errors that get a waiver, and Removed those of the waivers that go.
	Added, Removed []string

	file patch.File
	up   string // from the folder that was checked to the one that holds the file
}

// Accept runs a check as [Run] does, and gives each of its errors a waiver with a reason.
// It writes nothing: see [Acceptance.Apply]. The file keeps its comments, layout and encoding.
//
// It also removes the waivers that nothing needs: those of findings that are gone and, with a base,
// those of changes that have been merged. It keeps any that an audit, another claim or another folder may need.
//
// The errors are those of Run. A blank reason is one too.
func Accept(ctx context.Context, host opencode.Host, o Options, reason string) (*Acceptance, error) {
	if strings.TrimSpace(reason) == "" || !utf8.ValidString(reason) {
		return nil, errors.New("check: a waiver needs a reason, as UTF-8 text that is not blank")
	}
	o.Fixes = false
	r, err := newRun(ctx, host, o)
	if err != nil {
		return nil, err
	}
	a := &Acceptance{up: r.ExpectationsUp}
	for _, f := range r.answer.Findings {
		if f.Severity == Error {
			a.Added = append(a.Added, f.ID)
		}
	}
	for id := range r.standings() {
		a.Removed = append(a.Removed, id)
	}
	slices.Sort(a.Removed)
	if len(a.Added)+len(a.Removed) == 0 {
		return a, nil
	}
	a.file = patch.File{Name: ExpectationsFile, Before: string(r.expected.stored), Exists: r.expected.stored != nil}
	a.file.After, err = a.rewritten(r.expected.stored, reason)
	if err != nil {
		return nil, &ExpectationError{Position{File: ExpectationsFile}, err}
	}
	return a, nil
}

const emptyExpectations = `{
  "$schema": "` + schemaAddress + `",
  "waivers": [
  ]
}
`

// rewritten returns the file's bytes with its waivers changed.
func (a *Acceptance) rewritten(stored []byte, reason string) (string, error) {
	encoding, content := encodingOf(stored), emptyExpectations
	if stored != nil {
		content, _ = encoding.NewDecoder().String(string(stored)) // the check has read it
	}
	doc := edit.Open(ExpectationsFile, content)
	if doc == nil || doc.Root.Kind != edit.Map {
		return "", errors.New("it cannot be edited: write the waivers by hand")
	}
	if doc.Root.Get("waivers") == nil {
		doc.Root.Append(edit.NewItem("waivers", edit.NewNode(edit.List)))
	}
	waivers := doc.Root.Get("waivers").Value
	for _, w := range waivers.Items() {
		if id := w.Value.Get("id"); id != nil && slices.Contains(a.Removed, id.Value.Text) {
			doc.Remove(w)
		}
	}
	for _, id := range a.Added {
		w := edit.NewNode(edit.Map, edit.NewItem("id", edit.NewScalar(id)), edit.NewItem("because", edit.NewScalar(reason)))
		waivers.Append(edit.NewItem("", w))
	}
	for _, e := range slices.Backward(doc.Edits()) {
		content = content[:e.Start] + e.Text + content[e.End:]
	}
	if _, err := parseExpectations(strings.TrimPrefix(content, byteOrderMark)); err != nil {
		return "", fmt.Errorf("it cannot be edited (%w): write the waivers by hand", err)
	}
	content, err := encoding.NewEncoder().String(content)
	if len(content) > limit.FileBytes {
		return "", fmt.Errorf("with the waivers, its size is %w of 2 MiB", rulespool.ErrLimit)
	}
	return content, err
}

// Apply writes the file on this machine's disk, or creates it, where the checkout that was checked
// lies in directory. It does so as [Plan.Apply] does, and does nothing if no waiver comes or goes.
func (a *Acceptance) Apply(directory string) error {
	if a.file.Before == a.file.After {
		return nil
	}
	top, err := filepath.Abs(directory)
	if err == nil {
		top, err = filepath.EvalSymlinks(top) // the way up is that of the repository, and not of a link into it
	}
	if err == nil {
		top = filepath.Join(top, a.up)
		err = patch.WriteAll([]patch.Rewrite{{File: a.file, Path: filepath.Join(top, ExpectationsFile), Top: top}})
	}
	if err != nil {
		return fmt.Errorf("check: %w", err)
	}
	a.file.Before = a.file.After
	return nil
}
