package check

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// A Plan is a set of edits that were verified together. Its JSON form is stable.
type Plan struct {
	// Report holds the findings of the files as they are. One that has a fix of
	// its own has a Fix, and one that the plan leaves has the reason in Related.
	Report
	// Mends holds the IDs of the findings that are gone after the edits.
	Mends []string `json:"mends"`
	// Edits are in order of file and offset.
	Edits []Edit `json:"edits"`
	// Fixed holds the findings that [Plan.Apply] has mended, which have then left Findings.
	Fixed []Finding `json:"fixed,omitempty"`

	// Changes holds, in a plan of [Harden], everyday commands that are treated more strictly after the edits.
	Changes []Change `json:"changes,omitempty"`

	preview []report.Section // of Harden
	files   changedFiles
	left    []Finding // the findings after the edits
	applied bool
}

func newPlan(before *fix.Draft, o fix.Outcome, e expectations) *Plan {
	p := &Plan{Report: *before.Project().NewReport(), Mends: []string{}, Edits: o.Draft.EditsSince(before)}
	p.Findings, p.left = report.Merge(slices.Concat(o.Findings, p.Findings)), report.Merge(slices.Concat(o.Left, p.Findings))
	secret.Hide(&p.left, before.Project().Filled)
	_, p.Waived = e.waive(o.Waived)
	p.files = changedFiles{o.Draft.FilesSince(before), before.Project().Host.Global.Path}
	for _, f := range o.Findings {
		if f.Fix != nil && !slices.ContainsFunc(p.left, func(left Finding) bool { return left.ID == f.ID }) {
			p.Mends = append(p.Mends, f.ID)
		}
	}
	return p
}

// ErrChanged means that a file is no longer as it was when its fixes were proven.
var ErrChanged = patch.ErrChanged

// Apply writes the edits to this machine's disk, where the project lies in directory.
// The plan then describes the new files: what it has mended moves from Findings to Fixed.
//
// Each file is locked and written in place, so it keeps its owner, mode, hard links and
// attributes. If one has changed or is being written ([ErrChanged]), is read-only, or is now
// reached through a symbolic link, none is written. If one cannot be written, all are put back.
//
// A Plan that was read from JSON does not know the files that it was verified on, so that is an error.
func (p *Plan) Apply(directory string) error {
	if p.applied {
		return nil
	}
	if err := p.files.write(directory, p.Edits); err != nil {
		return err
	}
	if len(p.Edits) > 0 {
		mended := list.Set(p.Mends)
		p.Fixed, p.Findings = list.Filter(p.Findings, func(f Finding) bool { return mended[f.ID] }), p.left
	}
	p.applied = true
	return nil
}

// Patch returns the edits as a patch that "git apply" takes in the project's folder, or "" if there are none.
//
// Configuration holds API keys, so a line that may hold one is not shown as context. If git would need such
// a line, as in a file of one line, the patch only names that file in a comment, and [Plan.Apply] must write it.
// So it does for every file of a Plan that was read from JSON.
func (p *Plan) Patch() string { return p.files.patch(p.Edits) }

// Write writes the plan in one format, as [Report.Write] does. Until the plan is
// applied, that includes its patch: as Text, the rest is then a comment at the head of the patch.
func (p *Plan) Write(w io.Writer, o WriteOptions) error {
	if o.Format == JSON {
		whole := struct {
			Plan
			Patch string `json:"patch"`
		}{*p, p.Patch()}
		whole.Findings = list.OrEmpty(p.Findings)
		return strictjson.Write(w, whole)
	}
	isWantedNote := func(f Finding) bool { return f.Code == report.NeedlessRules || f.Severity == Note && f.Fix != nil }
	o.Notes = o.Notes || slices.ContainsFunc(p.Findings, isWantedNote)
	page := report.Page{Report: p.Report, Mended: p.Fixed, Closing: p.outcome()}
	if p.preview != nil {
		page.Sections, page.Title = p.preview, "What an agent can do with no prompt"
	}
	if !p.applied {
		page.Patch = p.Patch()
	}
	return page.Write(w, o)
}

// outcome says in a sentence what the plan does, or has done.
func (p *Plan) outcome() string {
	files := text.Names(report.Files(p.Edits))
	switch {
	case len(p.Edits) == 0 && slices.ContainsFunc(p.Findings, func(f Finding) bool { return f.Severity != Note }):
		return "No edit was made: the findings above are left for you to mend."
	case len(p.Edits) == 0:
		return "Nothing to change."
	case p.preview != nil && p.applied:
		return "Wrote " + files + ". To keep it so, run \"rulespool check -base-ref\" in CI."
	case p.preview != nil:
		return "The patch changes " + files + "; -write applies it."
	case p.applied:
		return fmt.Sprintf("Mended %s in %s.", text.Count(len(p.Mends), "finding"), files)
	}
	return fmt.Sprintf("The patch mends %s in %s; -write applies it.", text.Count(len(p.Mends), "finding"), files)
}

// changedFiles are the files that some edits change, as they were read and as they are to be.
type changedFiles struct {
	all    []patch.File
	global string // the folder of those that have absolute names
}

func (c changedFiles) patch(edits []Edit) string {
	var b strings.Builder
	for _, f := range c.all {
		b.WriteString(f.Diff())
	}
	if c.all == nil && len(edits) > 0 {
		return "# " + text.Names(report.Files(edits)) + " cannot be shown, as these edits were read from JSON\n"
	}
	return b.String()
}

func (c changedFiles) write(directory string, edits []Edit) error {
	if c.all == nil && len(edits) > 0 {
		return errors.New("check: edits that were read from JSON cannot be applied: make the plan again")
	}
	var rewrites []patch.Rewrite
	for _, f := range c.all {
		r := patch.Rewrite{File: f, Path: filepath.FromSlash(f.Name), Top: c.global}
		if !filepath.IsAbs(r.Path) {
			r.Path, r.Top = filepath.Join(directory, r.Path), directory
		}
		rewrites = append(rewrites, r)
	}
	if err := patch.WriteAll(rewrites); err != nil {
		return fmt.Errorf("check: %w", err)
	}
	return nil
}
