package toolcall

import (
	"errors"
	"fmt"
	"io"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
	"github.com/rulespool/rulespool/toolcall/internal/patch"
)

type patchInput struct {
	Text string `json:"patchText"`
}

// requests tries the whole patch, since OpenCode asks only about one that applies.
func (in patchInput) requests(w Workspace) ([]Request, error) {
	changes, err := patch.Parse(in.Text)
	if errors.Is(err, rulespool.ErrLimit) {
		return nil, fmt.Errorf("patchText: %w", err)
	}
	if err != nil {
		return nil, cause.Refused("patchText: %w", err)
	}
	t := trial{w: w, files: map[string]*patch.Lines{}, named: map[string]bool{}}
	for _, c := range changes {
		if err := t.apply(c); err != nil {
			return nil, err
		}
	}
	return append(t.requests, newRequest("edit", t.resources, "*")), nil
}

// maxReadMiB is the limit on the files that one patch updates.
const maxReadMiB = 64

// A trial applies a patch in memory.
type trial struct {
	w         Workspace
	files     map[string]*patch.Lines // those that have changed; nil once deleted
	named     map[string]bool
	resources []string
	requests  []Request
	budget    patch.Budget
	read      int // bytes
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
	content, err := t.take(from, c.Kind == patch.Update)
	if err != nil || c.Kind == patch.Delete {
		return err
	}
	content, err = c.Apply(content, &t.budget)
	if errors.Is(err, rulespool.ErrLimit) {
		return err
	}
	if err != nil {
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

// take removes a file, and returns what it held if that is wanted.
func (t *trial) take(from target, wanted bool) (patch.Lines, error) {
	content, changed := t.files[from.path]
	t.files[from.path] = nil
	if content != nil {
		return *content, nil
	}
	if changed {
		return nil, cause.Refused("the patch has already removed %.200q", from.resource)
	}
	if err := t.w.checkFile(from, true); err != nil {
		return nil, err
	}
	_, name, err := t.w.look(from.path)
	if err != nil {
		return nil, err
	}
	f, err := t.w.FS.Open(name) // OpenCode reads even a file that it deletes, so that must be possible
	if err != nil {
		return nil, diskError(from.path, err)
	}
	defer f.Close()
	if !wanted {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(f, int64(maxReadMiB<<20-t.read+1)))
	if err != nil {
		return nil, diskError(from.path, err)
	}
	t.read += len(data)
	if t.read > maxReadMiB<<20 {
		return nil, fmt.Errorf("the size of the files that the patch updates is %w of %d MiB", rulespool.ErrLimit, maxReadMiB)
	}
	return patch.Split(string(data), &t.budget)
}
