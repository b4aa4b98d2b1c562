package fix

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/amend"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A Draft is a project with some edits, none of which is written yet.
type Draft struct {
	// Folders holds each way in which OpenCode may see the files, and a fix must hold in all of them.
	// The first is the project itself, and then come its [project.Project.Others].
	Folders []*project.Project

	// sameElsewhere is the bare checkout, with no edits, if it has the very rules of this machine. It is then
	// left out of Folders. It lies in another place, so it matters only to an edit of the rules for paths.
	sameElsewhere *project.Project

	checks Checks
	texts  map[string]string // of the edited files, by their names in findings
	steps  [][]report.Edit   // each edits the texts that the one before it left
}

// Open returns a draft of p with no edits. An error is left in the meter of p.
func Open(p *project.Project, checks Checks) *Draft {
	d := &Draft{Folders: append([]*project.Project{p}, p.Others()...), checks: checks}
	// A waiver or a caller may name a finding as only check sees it.
	if len(d.Folders) > 1 && d.isBare(1) && len(checks.Waived) == 0 && !checks.AreNamed && haveSameRules(p, d.Folders[1]) {
		d.sameElsewhere, d.Folders = d.Folders[1], slices.Delete(d.Folders, 1, 2)
	}
	return d
}

// haveSameRules reports whether two projects have the same rules from the same files.
func haveSameRules(a, b *project.Project) bool {
	sameName := func(x, y string) bool { return a.FileName(x) == b.FileName(y) }
	sameRule := func(x, y opencode.Rule) bool { return a.AsWritten(x.Rule) == b.AsWritten(y.Rule) }
	return slices.EqualFunc(a.Config.Sources(), b.Config.Sources(), sameName) && slices.EqualFunc(a.Written(), b.Written(), sameRule)
}

// elsewhere returns the project sameElsewhere, with the draft's edits.
func (d *Draft) elsewhere() *project.Project {
	if d.texts == nil {
		return d.sameElsewhere
	}
	return project.Memo(d.Project(), d, func() *project.Project {
		edited, err := d.sameElsewhere.WithTexts(d.texts)
		d.Project().Fail(err) // the same files have loaded on this machine
		return edited
	})
}

// Project returns the project itself, with the draft's edits.
func (d *Draft) Project() *project.Project { return d.Folders[0] }

// text returns what a file holds in the draft, and whether it exists.
func (d *Draft) text(name string) (string, bool) {
	if content, edited := d.texts[name]; edited {
		return content, true
	}
	if p := d.reader(name); p != nil {
		return p.Config.Text(p.OriginName(name))
	}
	return "", false
}

// reader returns the first folder that reads a file, or nil.
func (d *Draft) reader(name string) *project.Project {
	for _, p := range d.Folders {
		if reads(p, name) {
			return p
		}
	}
	return nil
}

func reads(p *project.Project, name string) bool {
	_, ok := p.Config.Text(p.OriginName(name))
	return ok
}

// Edits are amendments whose origins are those of one of a draft's folders.
type Edits struct {
	Folder     int
	Amendments []opencode.Amendment
	// Exact means that no further edit may join these, to mend what they uncover.
	Exact bool

	mends *found // the finding that they are for, if any
	rank  int    // their place among its proposals
}

// Apply returns the draft after some edits, and verifies nothing. Where two folders
// would edit one file, the later is left out. The error says why they cannot be made.
func (d *Draft) Apply(all ...Edits) (*Draft, error) {
	byFolder := map[int][]opencode.Amendment{}
	for _, e := range all {
		byFolder[e.Folder] = append(byFolder[e.Folder], lessKnown(e.Amendments, byFolder[e.Folder])...)
	}
	var step []report.Edit
	taken := map[string]bool{}
	for _, i := range slices.Sorted(maps.Keys(byFolder)) {
		p := d.Folders[i]
		made, err := p.Config.Amend(byFolder[i]...)
		if err != nil {
			return nil, Renamed(p, err)
		}
		if slices.ContainsFunc(made, func(e opencode.Edit) bool { return taken[p.FileName(e.File)] }) {
			continue
		}
		for _, e := range made {
			step = append(step, report.Edit{File: p.FileName(e.File), Start: e.Start, End: e.End, Text: e.Text})
			taken[p.FileName(e.File)] = true
		}
	}
	if len(step) == 0 {
		return nil, errUncured
	}
	return d.with(step)
}

// lessKnown returns amendments without the rules that others put in the same place already.
func lessKnown(amendments, known []opencode.Amendment) []opencode.Amendment {
	var fresh []opencode.Amendment
	for _, a := range amendments {
		had := len(a.Rules)
		for _, other := range known {
			if other.Op == a.Op && other.At == a.At && other.Agent == a.Agent && a.Op != opencode.Replace {
				a.Rules = slices.DeleteFunc(slices.Clone(a.Rules), func(r rulespool.Rule) bool { return slices.Contains(other.Rules, r) })
			}
		}
		if had == 0 || len(a.Rules) > 0 {
			fresh = append(fresh, a)
		}
	}
	return fresh
}

// Renamed returns an error of Amend with its file named as in findings.
func Renamed(p *project.Project, err error) error {
	e, ok := errors.AsType[*opencode.AmendError](err)
	if !ok {
		return err
	}
	at := e.Origin
	at.File = p.FileName(at.File)
	return &opencode.AmendError{Origin: at, Err: e.Err}
}

// with returns the draft after one more step. It loads again the folders which that may touch.
func (d *Draft) with(step []report.Edit) (*Draft, error) {
	next := &Draft{Folders: slices.Clone(d.Folders), sameElsewhere: d.sameElsewhere, checks: d.checks, texts: map[string]string{}}
	next.steps = append(slices.Clip(d.steps), step)
	maps.Copy(next.texts, d.texts)
	byFile := editsByFile(step)
	created := map[string]bool{}
	for name, edits := range byFile {
		before, exists := d.text(name)
		after, err := udiff.Apply(before, edits)
		if err != nil {
			return nil, fmt.Errorf("editing %s: %w", text.Brief(name), err)
		}
		next.texts[name] = after
		if !exists {
			created[name] = true
		}
	}
	for i, p := range d.Folders {
		texts, touched := map[string]string{}, false
		for name, content := range next.texts {
			if created[name] || reads(p, name) {
				texts[name], touched = content, touched || byFile[name] != nil
			}
		}
		if !touched {
			continue
		}
		var err error
		next.Folders[i], err = p.WithTexts(texts)
		if err != nil {
			return nil, fmt.Errorf("the edited files would not load: %w", err)
		}
	}
	return next, d.Project().Err()
}

func editsByFile(edits []report.Edit) map[string][]udiff.Edit {
	byFile := map[string][]udiff.Edit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], udiff.Edit{Start: e.Start, End: e.End, New: e.Text})
	}
	return byFile
}

// EditsSince returns the edits that lead from an earlier draft to d, in order of file and offset.
func (d *Draft) EditsSince(base *Draft) []report.Edit {
	steps := map[string][][]udiff.Edit{}
	for _, step := range d.steps[len(base.steps):] {
		for name, edits := range editsByFile(step) {
			steps[name] = append(steps[name], edits)
		}
	}
	edits := []report.Edit{}
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		before, _ := base.text(name)
		for _, e := range patch.Compose(before, d.texts[name], steps[name]) {
			edits = append(edits, report.Edit{File: name, Start: e.Start, End: e.End, Text: e.New})
		}
	}
	return edits
}

// FilesSince returns the files that differ from an earlier draft, in order of name.
func (d *Draft) FilesSince(base *Draft) []patch.File {
	byFile := editsByFile(d.EditsSince(base))
	var files []patch.File
	for _, name := range slices.Sorted(maps.Keys(byFile)) {
		f := patch.File{Name: name, Relative: name, After: d.texts[name], Edits: byFile[name]}
		f.Before, f.Exists = base.text(name)
		f.Private = secret.ReadFile(name, f.Before).PrivateLines()
		if host := base.Project().Host; !host.Checkout {
			syntax := hostfs.SyntaxOf(host.Directory)
			directory := syntax.Resolve("", host.Directory)
			f.Relative = syntax.Relative(directory, syntax.Resolve(directory, name))
		}
		files = append(files, f)
	}
	return files
}

// withExcerpts returns findings with the source lines that an edited project leaves out.
func (d *Draft) withExcerpts(findings []report.Finding) []report.Finding {
	fill := func(at *report.Position) {
		if p := d.reader(at.File); p != nil {
			at.Excerpt, at.Caret = p.Config.Excerpt(opencode.Origin{File: p.OriginName(at.File), Line: at.Line, Column: at.Column})
		}
	}
	for i := range findings {
		f := &findings[i]
		fill(&f.Position)
		f.Related = slices.Clone(f.Related)
		for j := range f.Related {
			fill(&f.Related[j].Position)
		}
	}
	return findings
}

// Unamendable returns the reason why the rule at an origin cannot be changed, or nil.
func Unamendable(p *project.Project, at opencode.Origin) error {
	type key struct{ file, content string }
	check := project.Memo(p, key{file: at.File}, func() func(line, column int) error {
		if err := p.Config.Editable(at.File); err != nil {
			return func(int, int) error { return err }
		}
		content, _ := p.Config.Text(at.File)
		return project.RunMemo(p.Meter, key{at.File, content}, func() func(line, column int) error { return amend.Checker(at.File, content) })
	})
	if err := check(at.Line, at.Column); err != nil {
		return &opencode.AmendError{Origin: at, Err: err}
	}
	return nil
}
