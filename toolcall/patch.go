package toolcall

import (
	"errors"
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/patch"
)

type patchInput struct {
	Text string `json:"patchText"`
}

// addTo tries the whole patch, since OpenCode asks only about one that applies.
func (in patchInput) addTo(p *plan) error {
	changes, err := patch.Parse(in.Text)
	if errors.Is(err, rulespool.ErrLimit) {
		return fmt.Errorf("patchText: %w", err)
	}
	if err != nil {
		return cause.Refused("patchText: %w", err)
	}
	t := trial{plan: p, files: map[string]*patch.Lines{}, named: map[string]bool{}}
	for _, c := range changes {
		if err := t.apply(c); err != nil {
			return err
		}
	}
	p.ask("edit", t.resources, "*")
	return nil
}

// A trial applies a patch in memory.
type trial struct {
	plan      *plan
	files     map[string]*patch.Lines // those that have changed; nil once deleted
	named     map[string]bool         // the resources, as a set
	resources []string
	budget    patch.Budget
}

func (t *trial) apply(c patch.Change) error {
	from, err := t.reach(c.Path)
	if err != nil {
		return err
	}
	var content patch.Lines
	switch {
	case t.plan.Past: // it once applied, whatever the files hold now
	case c.Kind == patch.Add:
		content = c.Content
	case c.Kind == patch.Delete:
		_, err = t.take(from, c.Kind)
		return err
	default:
		content, err = t.update(from, c)
		if err != nil {
			return err
		}
	}
	to := from
	if c.MoveTo != "" {
		to, err = t.reach(c.MoveTo)
	}
	t.files[to.path] = &content
	return err
}

func (t *trial) reach(name string) (target, error) {
	to, err := t.plan.reach(name, file)
	if !t.named[to.resource] {
		t.named[to.resource] = true
		t.resources = append(t.resources, to.resource)
	}
	return to, err
}

// update removes a file, and returns what a change makes of its lines.
func (t *trial) update(from target, c patch.Change) (patch.Lines, error) {
	content, err := t.take(from, c.Kind)
	if err != nil {
		return nil, err
	}
	content, err = c.Apply(content, &t.budget)
	if err != nil && !errors.Is(err, rulespool.ErrLimit) {
		return nil, cause.Refused("the patch does not apply to %.200q: %w", from.resource, err)
	}
	return content, err
}

// take removes a file. For an update, it returns what the file held.
func (t *trial) take(from target, purpose patch.Kind) (patch.Lines, error) {
	content, changed := t.files[from.path]
	t.files[from.path] = nil
	if content != nil {
		return *content, nil
	}
	if changed {
		return nil, cause.Refused("the patch has already removed %.200q", from.resource)
	}
	if err := t.plan.checkFile(from, true); err != nil {
		return nil, err
	}
	if purpose == patch.Delete { // OpenCode reads even a file that it deletes, so that must be possible
		return nil, t.plan.disk.checkReadable(from.path)
	}
	text, err := t.plan.disk.read(from.path)
	if err != nil {
		return nil, err
	}
	return patch.Split(text, &t.budget)
}
