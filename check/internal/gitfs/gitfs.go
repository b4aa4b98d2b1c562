// Package gitfs reads a folder through the git program: as it was in one commit,
// or as it would be if all of it were checked out. What neither has is an [UnreadError].
package gitfs

import (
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

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
)

// An FS is a folder in one commit. It is safe to share between goroutines.
type FS struct {
	*commit
	// Folder is its name from the top of the repository, such as "apps/web" or ".".
	Folder string
	top    *entry
}

// A commit is what all its folders share.
type commit struct {
	mu    sync.Mutex
	root  *entry
	repos []*repository // its own, and those of the submodules that were entered
}

// Open returns folder as it was in the commit that ref names.
func Open(ctx context.Context, folder, ref string) (*FS, error) {
	r := &FS{commit: &commit{root: &entry{name: ".", mode: fs.ModeDir}}}
	if err := r.open(ctx, folder, ref); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("reading %s from git: %w", text.Quote(ref), err)
	}
	return r, nil
}

func (r *FS) open(ctx context.Context, folder, ref string) error {
	prefix, err := output(ctx, folder, "rev-parse", "--show-prefix")
	if err != nil {
		return err
	}
	r.Folder, r.top = path.Clean(prefix), r.root
	if r.Folder != "." {
		folder, err = output(ctx, folder, "rev-parse", "--show-toplevel")
		if err != nil {
			return err
		}
	}
	if err := r.attach(ctx, r.root, folder, ref); err != nil {
		return err
	}
	found, err := r.find(r.Folder)
	switch {
	case err == nil && found.IsDir():
		r.top = new(*found)
		r.top.name = "."
	case err == nil || errors.Is(err, fs.ErrNotExist):
		r.top = &entry{name: ".", mode: fs.ModeDir, entries: []*entry{}}
	default:
		return err
	}
	return nil
}

// Whole returns the top of the same commit. Closing either closes both.
func (r *FS) Whole() *FS { return &FS{commit: r.commit, Folder: ".", top: r.root} }

// attach makes e the top of a commit in the repository at folder. Its ID stays that of the commit.
func (c *commit) attach(ctx context.Context, e *entry, folder, ref string) error {
	id, err := resolve(ctx, folder, ref)
	if err != nil {
		return err
	}
	repo := &repository{ctx: ctx, folder: folder}
	c.repos = append(c.repos, repo)
	top := &entry{mode: fs.ModeDir, id: id, repo: repo}
	data, err := repo.read(id + "^{tree}")
	if err == nil {
		err = top.setEntries(data)
	}
	if err == nil {
		e.id, e.entries, e.submodule = id, top.entries, false
	}
	return err
}

// Close stops git. Files that were not read before cannot be read afterwards.
func (r *FS) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, repo := range r.repos {
		repo.close()
	}
	return nil
}

// enter lists a folder, which errors call name. The caller holds the lock.
func (r *FS) enter(e *entry, name string) error {
	if !e.submodule {
		return e.list()
	}
	folder := filepath.Join(e.repo.folder, filepath.FromSlash(e.path))
	if !isWorkTree(folder) {
		if entries, err := os.ReadDir(folder); err != nil || len(entries) > 0 { // git leaves an empty folder for one that it still has
			return &UnreadError{name, takenOut}
		}
		return &UnreadError{name, notCheckedOut}
	}
	if err := r.attach(e.repo.ctx, e, folder, e.id); err != nil {
		return &UnreadError{name, lacksCommit}
	}
	return nil
}

// find returns the entry called name.
func (r *FS) find(name string) (*entry, error) {
	if !hostfs.IsName(name) {
		return nil, fs.ErrInvalid
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	at, walked := r.top, "."
	if name == "." {
		return at, nil
	}
	for step := range strings.SplitSeq(name, "/") {
		if err := r.enter(at, walked); err != nil {
			return nil, err
		}
		byName := func(e *entry, name string) int { return strings.Compare(e.name, name) }
		i, found := slices.BinarySearchFunc(at.entries, step, byName)
		if !found {
			return nil, fs.ErrNotExist
		}
		at, walked = at.entries[i], path.Join(walked, step)
	}
	return at, nil
}

// Open opens a folder, or a file as git stores it.
func (r *FS) Open(name string) (fs.File, error) { return r.openWith(name, (*entry).content) }

func (r *FS) openPlain(name string) (fs.File, error) { return r.openWith(name, (*entry).plainContent) }

func (r *FS) openWith(name string, content func(*entry, string) ([]byte, error)) (fs.File, error) {
	e, err := r.find(name)
	var data []byte
	switch {
	case err != nil:
	case e.IsDir():
		r.mu.Lock()
		defer r.mu.Unlock()
		err = r.enter(e, name)
	default:
		data, err = content(e, name)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return e.open(data), nil
}

// Lstat describes an entry without reading it, so the size that it gives is 0.
func (r *FS) Lstat(name string) (fs.FileInfo, error) {
	e, err := r.find(name)
	if err != nil {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return e, nil
}

// Stat is Lstat, as no link is followed.
func (r *FS) Stat(name string) (fs.FileInfo, error) { return r.Lstat(name) }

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

// Version implements [Tree].
func (r *FS) Version(name string) string {
	e, err := r.find(name)
	if err != nil {
		return ""
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return e.id
}
