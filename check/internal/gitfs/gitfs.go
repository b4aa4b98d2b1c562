// Package gitfs reads a folder as it was in one commit, through the git program.
package gitfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool/internal/text"
)

// An FS is a folder in one commit. It is safe to share between goroutines.
type FS struct {
	ctx     context.Context // bounds the processes, of which each submodule starts one more
	folder  string
	mu      sync.Mutex
	top     *entry
	readers []*objectReader
}

// Open returns folder as it was in the commit that ref names.
func Open(ctx context.Context, folder, ref string) (*FS, error) {
	r := &FS{ctx: ctx, folder: folder}
	if err := r.open(ref); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("reading %s from git: %w", text.Quote(ref), err)
	}
	return r, nil
}

func (r *FS) open(ref string) error {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return errors.New(`want a branch, tag or commit, which cannot start with "-"`)
	}
	prefix, err := revParse(r.ctx, r.folder, "--show-prefix")
	if err != nil {
		return err
	}
	r.top = &entry{name: ".", mode: fs.ModeDir}
	if err := r.attach(r.top, r.folder, ref); err != nil {
		return err
	}
	// Submodules on the way to the folder are plain folders today, so they count as empty.
	folder, err := r.find(path.Clean(prefix), false)
	switch {
	case err == nil && folder.IsDir() && !folder.submodule:
		r.top.id, r.top.entries = folder.id, folder.entries
	case err == nil || errors.Is(err, fs.ErrNotExist):
		r.top.entries = []*entry{}
	default:
		return err
	}
	return nil
}

// attach makes e the top of a commit in the repository that holds folder.
func (r *FS) attach(e *entry, folder, ref string) error {
	id, err := treeOf(r.ctx, folder, ref)
	if err != nil {
		return err
	}
	objects, err := newObjectReader(r.ctx, folder)
	if err != nil {
		return err
	}
	r.readers = append(r.readers, objects)
	e.id, e.objects, e.submodule = id, objects, false
	return nil
}

// Close stops git. Files that were not read before cannot be read afterwards.
func (r *FS) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, objects := range r.readers {
		objects.close()
		objects.err = fs.ErrClosed
	}
	r.readers = nil
	return nil
}

// find returns the entry called name. The caller holds the lock.
func (r *FS) find(name string, submodules bool) (*entry, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	at := r.top
	if name == "." {
		return at, nil
	}
	walked := r.folder
	for step := range strings.SplitSeq(name, "/") {
		if err := at.list(); err != nil {
			return nil, err
		}
		byName := func(e *entry, name string) int { return strings.Compare(e.name, name) }
		i, found := slices.BinarySearchFunc(at.entries, step, byName)
		if !found {
			return nil, fs.ErrNotExist
		}
		at, walked = at.entries[i], walked+string(filepath.Separator)+step
		if !at.submodule || !submodules {
			continue
		}
		if _, err := os.Lstat(filepath.Join(walked, ".git")); err != nil {
			continue
		}
		if err := r.attach(at, walked, at.id); err != nil {
			return nil, fmt.Errorf("in the submodule: %w", err)
		}
	}
	return at, nil
}

// Open opens a file or a folder.
func (r *FS) Open(name string) (fs.File, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.find(name, true)
	var data []byte
	switch {
	case err != nil:
	case e.IsDir():
		err = e.list()
	default:
		data, err = e.objects.read(e.id)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &file{Reader: bytes.NewReader(data), entry: e, unread: e.entries}, nil
}

// Lstat describes an entry without reading it, so the size that it gives is 0.
func (r *FS) Lstat(name string) (fs.FileInfo, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.find(name, true)
	if err != nil {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return e, nil
}

// ReadLink returns the target of a symbolic link.
func (r *FS) ReadLink(name string) (string, error) {
	info, err := r.Lstat(name)
	if err != nil {
		return "", err
	}
	if info.Mode()&fs.ModeSymlink == 0 {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: fs.ErrInvalid}
	}
	target, err := fs.ReadFile(r, name)
	return string(target), err
}
