package toolcall

import (
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/patch"
)

type patchInput struct {
	Text string `json:"patchText"`
}

// requests tries the whole patch, since OpenCode asks only about one that applies.
func (in patchInput) requests(w Workspace) ([]Request, error) {
	changes, err := patch.Parse(in.Text)
	if err != nil {
		return nil, cause.Refused("patchText: %w", err)
	}
	t := trial{w: w, files: map[string]*string{}, named: map[string]bool{}}
	for _, c := range changes {
		if err := t.apply(c); err != nil {
			return nil, err
		}
	}
	return append(t.requests, newRequest("edit", t.resources, "*")), nil
}

// A trial applies a patch in memory.
type trial struct {
	w         Workspace
	files     map[string]*string // those that have changed; nil once deleted
	named     map[string]bool
	resources []string
	requests  []Request
}

func (t *trial) apply(c patch.Change) error {
	from, err := t.reach(c.Path)
	if err != nil {
		return err
	}
	if t.w.Past {
		if c.MoveTo != "" {
			_, err = t.reach(c.MoveTo)
		}
		return err
	}
	if c.Kind == patch.Add {
		t.files[from.path] = &c.Content
		return nil
	}
	content, err := t.take(from)
	if err != nil || c.Kind == patch.Delete {
		return err
	}
	if content, err = c.Apply(content); err != nil {
		return cause.Refused("the patch does not apply to %.200q: %w", from.resource, err)
	}
	to := from
	if c.MoveTo != "" {
		to, err = t.reach(c.MoveTo)
	}
	t.files[to.path] = &content
	return err
}

func (t *trial) reach(name string) (target, error) {
	to, requests, err := t.w.reach(name, file)
	t.requests = append(t.requests, requests...)
	if !t.named[to.resource] {
		t.named[to.resource], t.resources = true, append(t.resources, to.resource)
	}
	return to, err
}

// take removes a file, and returns what it held.
func (t *trial) take(from target) (string, error) {
	content, changed := t.files[from.path]
	t.files[from.path] = nil
	if content != nil {
		return *content, nil
	}
	if changed {
		return "", cause.Refused("the patch has already removed %.200q", from.resource)
	}
	if err := t.w.checkFile(from, true); err != nil {
		return "", err
	}
	return t.w.contents(from.path)
}
