package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A draft is a project with some edits, none of which is written yet.
type draft struct {
	scenes []*scene
	texts  map[string]string // of the edited files, by their names in findings
	steps  [][]Edit          // each edits the texts that the one before it left
}

// A scene is one way in which OpenCode may see the files: from one directory, with or
// without what lies around the checkout. A fix must hold in all of them.
type scene struct {
	*target
	nested   bool
	copied   bool // it has the rules of the first scene, so an edit changes the same calls
	findings []Finding
	answers  map[int]Finding // to the claims that were tried, by their positions; nil until it is inspected
}

// newDraft returns a draft with no edits, whose first scene is t. The bare checkout is
// another if it has other rules. With asCheck it always is, and gives the IDs that check does.
func newDraft(ctx context.Context, t *target, asCheck bool) (*draft, error) {
	d := &draft{scenes: []*scene{{target: t}}}
	checkout := asCheckout(t.Host)
	if !asCheck {
		checkout.Home = t.Host.Home
	}
	places, err := directories(ctx, checkout, nil)
	if err != nil {
		return nil, err
	}
	loads := newLedger()
	for i, place := range places {
		if i == 0 && t.Host.Checkout {
			continue
		}
		other, err := loads.load(place.after)
		if errors.Is(err, opencode.ErrUnknowable) {
			continue // check reports it
		}
		if err != nil {
			return nil, err
		}
		copied := i == 0 && looksTheSame(t, other)
		if asCheck || !copied {
			d.scenes = append(d.scenes, &scene{target: t.sibling(other.Project), nested: i > 0, copied: copied})
		}
	}
	return d, nil
}

// asCheckout returns the host's directory as check sees it, and as the rest of a team does.
func asCheckout(host opencode.Host) opencode.Host {
	if host.Checkout {
		return host
	}
	syntax := hostfs.SyntaxOf(host.Directory)
	files := hostfs.Sub{FS: host.FS, Dir: syntax.Name(syntax.Resolve("", host.Directory))}
	return opencode.Host{
		FS: files, Home: "/home/user", Directory: ".", Checkout: true,
		Platform: host.Platform, Shell: host.Shell, Global: host.Global,
	}
}

// looksTheSame reports whether two projects have the same rules from the same files.
func looksTheSame(a, b *target) bool {
	sameName := func(x, y string) bool { return a.FileName(x) == b.FileName(y) }
	sameRule := func(x, y opencode.Rule) bool { return a.AsWritten(x.Rule) == b.AsWritten(y.Rule) }
	return slices.EqualFunc(a.Project.Sources(), b.Project.Sources(), sameName) &&
		slices.EqualFunc(a.Project.Written(), b.Project.Written(), sameRule) &&
		slices.EqualFunc(a.Project.PolicyRules(), b.Project.PolicyRules(), sameRule)
}

// originName is the reverse of fileName.
func (t *target) originName(name string) string {
	syntax := hostfs.SyntaxOf(t.Host.Directory)
	if t.Host.Checkout || syntax.IsAbs(name) {
		return hostfs.FocusOf(t.Host.FS).Name(name)
	}
	return syntax.Native(syntax.Join(t.Host.Directory, name))
}

// text returns what a file holds in the draft, and whether it exists.
func (d *draft) text(name string) (string, bool) {
	if content, edited := d.texts[name]; edited {
		return content, true
	}
	if s := d.reader(name); s != nil {
		return s.Project.Text(s.originName(name))
	}
	return "", false
}

// reader returns the first scene that has read a file, or nil.
func (d *draft) reader(name string) *scene {
	for _, s := range d.scenes {
		if _, ok := s.Project.Text(s.originName(name)); ok {
			return s
		}
	}
	return nil
}

// amend returns the edits that make some amendments, whose origins are those of one scene.
func (d *draft) amend(scene int, amendments []opencode.Amendment) ([]Edit, error) {
	s := d.scenes[scene]
	if s.Budget.Spend(stepsPerParsed*s.size()) != nil {
		return nil, errTooMuch
	}
	made, err := s.Project.Amend(amendments...)
	if err != nil {
		return nil, s.refusal(err)
	}
	edits := make([]Edit, len(made))
	for i, e := range made {
		edits[i] = Edit{File: s.FileName(e.File), Start: e.Start, End: e.End, Text: e.Text}
	}
	return edits, nil
}

// refusal returns an error of Amend, with its file named as in findings.
func (t *target) refusal(err error) refusal {
	if e, ok := errors.AsType[*opencode.AmendError](err); ok {
		renamed := *e
		renamed.Origin.File = t.FileName(e.Origin.File)
		err = &renamed
	}
	return refusal(err.Error())
}

// with returns the draft after further edits. It loads again the scenes that they may touch.
func (d *draft) with(edits []Edit) (*draft, error) {
	next := &draft{scenes: slices.Clone(d.scenes), texts: map[string]string{}, steps: append(slices.Clip(d.steps), edits)}
	maps.Copy(next.texts, d.texts)
	byFile := editsByFile(edits)
	creates := false
	for name, list := range byFile {
		before, exists := d.text(name)
		after, err := udiff.Apply(before, list)
		if err != nil {
			return nil, fmt.Errorf("check: editing %s: %w", text.Brief(name), err)
		}
		next.texts[name], creates = after, creates || !exists
	}
	for i, s := range d.scenes {
		edited := func(file string) bool { return byFile[s.FileName(file)] != nil }
		touched, work := creates || slices.ContainsFunc(s.Project.Sources(), edited), 1+len(s.findings)
		if touched {
			work += s.weight()
		}
		if s.Budget.Spend(stepsPerLoaded*work) != nil {
			return nil, errTooMuch
		}
		if !touched {
			continue
		}
		texts := map[string]string{}
		for name, content := range next.texts {
			if _, isRead := s.Project.Text(s.originName(name)); isRead || creates {
				texts[s.originName(name)] = content
			}
		}
		project, err := s.Project.WithTexts(texts)
		if err != nil {
			return nil, refusal("the edited files would not load: " + strings.TrimPrefix(err.Error(), "opencode: "))
		}
		next.scenes[i] = &scene{target: s.sibling(project), nested: s.nested, copied: s.copied}
	}
	return next, nil
}

func editsByFile(edits []Edit) map[string][]udiff.Edit {
	byFile := map[string][]udiff.Edit{}
	for _, e := range edits {
		byFile[e.File] = append(byFile[e.File], udiff.Edit{Start: e.Start, End: e.End, New: e.Text})
	}
	return byFile
}

// editsSince returns the edits that lead from an earlier draft to d, in order of file and offset.
func (d *draft) editsSince(base *draft) []Edit {
	steps := map[string][][]udiff.Edit{}
	for _, step := range d.steps[len(base.steps):] {
		for name, edits := range editsByFile(step) {
			steps[name] = append(steps[name], edits)
		}
	}
	var edits []Edit
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		before, _ := base.text(name)
		for _, e := range patch.Compose(before, d.texts[name], steps[name]) {
			edits = append(edits, Edit{File: name, Start: e.Start, End: e.End, Text: e.New})
		}
	}
	return edits
}
