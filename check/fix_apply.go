package check

import (
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/internal/hostfs"
)

// ErrChanged means that a file is no longer as it was when its fixes were proven.
var ErrChanged = patch.ErrChanged

// Apply writes the edits to this machine's disk, where the project lies in directory.
// The plan then describes the new files: what it has mended moves from Findings to Fixed.
//
// Each file is locked and written in place, so it keeps its owner, mode, hard links and
// attributes. If one has changed or is being written ([ErrChanged]), is read-only, or is now
// reached through a symbolic link, none is written. If one cannot be written, all are put back.
func (p *Plan) Apply(directory string) error {
	if p.applied {
		return nil
	}
	var rewrites []patch.Rewrite
	for name, f := range p.files() {
		r := patch.Rewrite{File: f, Path: filepath.FromSlash(name), Top: directory}
		if filepath.IsAbs(r.Path) {
			r.Top = p.before.scenes[0].Host.Global.Path
		} else {
			r.Path = filepath.Join(directory, r.Path)
		}
		rewrites = append(rewrites, r)
	}
	if err := patch.WriteAll(rewrites); err != nil {
		return fmt.Errorf("check: %w", err)
	}
	mended := setOf(p.Mends)
	for _, f := range p.Findings {
		if mended[f.ID] {
			p.Fixed = append(p.Fixed, f)
		}
	}
	p.Findings, p.applied = p.left, true
	return nil
}

// files yields the files that the plan changes, by their names in order.
func (p *Plan) files() iter.Seq2[string, patch.File] {
	return func(yield func(string, patch.File) bool) {
		byFile := editsByFile(p.Edits)
		for _, name := range slices.Sorted(maps.Keys(byFile)) {
			before, exists := p.before.text(name)
			if !yield(name, patch.File{Before: before, After: p.after.texts[name], Exists: exists, Edits: byFile[name]}) {
				return
			}
		}
	}
}

// Patch returns the edits as a patch that "git apply" takes in the project's folder, or "" if there are none.
//
// Configuration holds API keys, so a line that may hold one is not shown as context. If git
// would need such a line, as in a file of one line, the file gets a binary patch that only has the new text.
func (p *Plan) Patch() string {
	var b strings.Builder
	for name, f := range p.files() {
		var private map[int]bool
		if s := p.before.reader(name); s != nil {
			private = s.Project.PrivateLines(s.originName(name))
		}
		relative, inRepository := p.patchNames(name)
		b.WriteString(f.Diff(relative, inRepository, private))
	}
	return b.String()
}

// patchNames returns a file's path from the project's folder, which a plain patch
// uses, and from the top of its repository, which git wants in a binary one.
func (p *Plan) patchNames(name string) (relative, inRepository string) {
	host := p.before.scenes[0].Host
	if host.Checkout {
		return name, name
	}
	syntax := hostfs.SyntaxOf(host.Directory)
	directory := syntax.Resolve("", host.Directory)
	file, top := syntax.Resolve(directory, name), directory
	for dir := directory; ; dir = syntax.Dir(dir) {
		if _, err := fs.Lstat(host.FS, path.Join(syntax.Name(dir), ".git")); err == nil {
			top = dir
			break
		}
		if dir == syntax.Dir(dir) {
			break
		}
	}
	return syntax.Relative(directory, file), syntax.Relative(top, file)
}
