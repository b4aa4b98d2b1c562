package check

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/rulespool/rulespool/internal/text"
)

// ErrChanged means that a file is no longer as it was when its fixes were proven.
var ErrChanged = errors.New("it has changed since it was read; run fix again")

// A rewrite is one file that a Plan changes.
type rewrite struct {
	path, before, after string
	exists              bool
}

// Apply writes the edits to this machine's disk, where the project lies in directory.
// The plan then describes the new files: what it has mended moves from Findings to Fixed.
//
// Each file is replaced whole or not at all, and keeps its mode. If one has changed
// ([ErrChanged]) or is now reached through a link, none is written. If one cannot be
// written, those before it are put back.
func (p *Plan) Apply(directory string) error {
	if p.applied {
		return nil
	}
	var rewrites []rewrite
	for _, name := range slices.Sorted(maps.Keys(editsByFile(p.Edits))) {
		r := rewrite{path: filepath.FromSlash(name), after: p.after.texts[name]}
		r.before, r.exists = p.before.text(name)
		top := directory
		if filepath.IsAbs(r.path) {
			top = p.before.scenes[0].Host.Global.Path
		} else {
			r.path = filepath.Join(directory, r.path)
		}
		if err := r.check(filepath.Clean(top)); err != nil {
			return fmt.Errorf("check: %s: %w", text.Word(r.path), err)
		}
		rewrites = append(rewrites, r)
	}
	for i, r := range rewrites {
		if err := r.write(); err != nil {
			for _, written := range rewrites[:i] {
				err = errors.Join(err, written.undo())
			}
			return fmt.Errorf("check: writing %s: %w", text.Word(r.path), err)
		}
	}
	for _, f := range p.Findings {
		if slices.Contains(p.Mends, f.ID) {
			p.Fixed = append(p.Fixed, f)
		}
	}
	p.Findings, p.applied = p.left, true
	return nil
}

// check returns an error unless the file is as it was read, with no link between top and it.
func (r rewrite) check(top string) error {
	for name := r.path; name != top && name != filepath.Dir(name); name = filepath.Dir(name) {
		info, err := os.Lstat(name)
		if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return errors.New("it is reached through a link, or is no plain file")
		}
	}
	file, err := os.Open(r.path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !r.exists:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return ErrChanged
	case err != nil:
		return err
	}
	defer file.Close()
	now, err := io.ReadAll(io.LimitReader(file, int64(len(r.before))+1))
	if err == nil && (!r.exists || string(now) != r.before) {
		return ErrChanged
	}
	return err
}

func (r rewrite) write() error {
	if r.exists {
		return atomic.WriteFile(r.path, strings.NewReader(r.after))
	}
	// An empty file claims the name, and gives the new one the usual mode.
	claim, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), atomic.WriteFile(r.path, strings.NewReader(r.after))); err != nil {
		return errors.Join(err, r.undo())
	}
	return nil
}

func (r rewrite) undo() error {
	if r.exists {
		return atomic.WriteFile(r.path, strings.NewReader(r.before))
	}
	return os.Remove(r.path)
}
