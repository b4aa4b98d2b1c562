package check

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rulespool/rulespool/internal/text"
)

// A Revision is a folder as it was in one commit of a git repository. It is an
// [fs.FS] that reads each file when it is asked for, and is safe to share between
// goroutines. It reports links through [fs.ReadLinkFS], and Open does not follow them.
//
// To make the base of a change, copy the checkout's host and set its FS to a Revision.
type Revision struct {
	ctx     context.Context // bounds the processes, of which each submodule starts one more
	folder  string
	mu      sync.Mutex
	top     *gitEntry
	readers []*objectReader
}

// OpenRevision returns folder as it was in the commit that ref names, such as
// "origin/main". The folder may lie anywhere in a work tree, and is empty if the
// commit lacks it. A submodule is empty unless it is checked out.
//
// It runs the git program, which neither touches the work tree or the index, nor
// uses the network, nor runs anything that the repository configures. Close ends it.
func OpenRevision(ctx context.Context, folder, ref string) (*Revision, error) {
	r := &Revision{ctx: ctx, folder: folder}
	if err := r.open(ref); err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("check: reading %s from git: %w", text.Quote(ref), err)
	}
	return r, nil
}

func (r *Revision) open(ref string) error {
	if ref == "" || strings.HasPrefix(ref, "-") {
		return errors.New(`want a branch, tag or commit, which cannot start with "-"`)
	}
	prefix, err := revParse(r.ctx, r.folder, "--show-prefix")
	if err != nil {
		return err
	}
	r.top = &gitEntry{name: ".", mode: fs.ModeDir}
	if err := r.attach(r.top, r.folder, ref); err != nil {
		return err
	}
	// Submodules on the way to the folder are plain folders today, so they count as empty.
	folder, err := r.find(path.Clean(prefix), false)
	switch {
	case err == nil && folder.IsDir() && !folder.submodule:
		r.top.id, r.top.entries = folder.id, folder.entries
	case err == nil || errors.Is(err, fs.ErrNotExist):
		r.top.entries = []*gitEntry{}
	default:
		return err
	}
	return nil
}

// attach makes e the top of a commit in the repository that holds folder.
func (r *Revision) attach(e *gitEntry, folder, ref string) error {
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
func (r *Revision) Close() error {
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
func (r *Revision) find(name string, submodules bool) (*gitEntry, error) {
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
		i, found := slices.BinarySearchFunc(at.entries, step, func(e *gitEntry, name string) int { return strings.Compare(e.name, name) })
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
func (r *Revision) Open(name string) (fs.File, error) {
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
	return &gitFile{Reader: bytes.NewReader(data), entry: e, unread: e.entries}, nil
}

// Lstat describes an entry without reading it, so the size that it gives is 0.
func (r *Revision) Lstat(name string) (fs.FileInfo, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, err := r.find(name, true)
	if err != nil {
		return nil, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return e, nil
}

// ReadLink returns the target of a symbolic link.
func (r *Revision) ReadLink(name string) (string, error) {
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

// A gitEntry is a file, link or folder of a commit.
type gitEntry struct {
	name      string
	mode      fs.FileMode
	id        string
	objects   *objectReader
	submodule bool        // id is a commit of another repository, which is not attached
	entries   []*gitEntry // a folder's, by name; nil until it is listed
}

func (e *gitEntry) Name() string       { return e.name }
func (e *gitEntry) Mode() fs.FileMode  { return e.mode }
func (e *gitEntry) IsDir() bool        { return e.mode.IsDir() }
func (e *gitEntry) Size() int64        { return 0 }
func (e *gitEntry) ModTime() time.Time { return time.Time{} }
func (e *gitEntry) Sys() any           { return nil }

// list reads the entries of a folder, once.
func (e *gitEntry) list() error {
	if e.entries != nil || !e.IsDir() || e.submodule {
		return nil
	}
	data, err := e.objects.read(e.id)
	if err == nil {
		e.entries, err = parseTree(data, len(e.id)/2, e.objects)
	}
	return err
}

// parseTree reads a tree object: for each entry a mode, a space, a name, a zero byte and an ID.
func parseTree(data []byte, idSize int, objects *objectReader) ([]*gitEntry, error) {
	entries := []*gitEntry{}
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(head), " ")
		if len(rest) < idSize || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, errors.New("git holds a malformed folder")
		}
		e := &gitEntry{name: name, id: hex.EncodeToString(rest[:idSize]), objects: objects}
		switch strings.TrimLeft(mode, "0") {
		case "40000":
			e.mode = fs.ModeDir
		case "160000":
			e.mode, e.submodule = fs.ModeDir, true
		case "120000":
			e.mode = fs.ModeSymlink
		}
		entries, data = append(entries, e), rest[idSize:]
	}
	slices.SortFunc(entries, func(a, b *gitEntry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// A gitFile is an open gitEntry.
type gitFile struct {
	*bytes.Reader
	entry  *gitEntry
	unread []*gitEntry
}

func (f *gitFile) Stat() (fs.FileInfo, error) { return f.entry, nil }
func (f *gitFile) Close() error               { return nil }

func (f *gitFile) ReadDir(n int) ([]fs.DirEntry, error) {
	switch {
	case !f.entry.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.entry.name, Err: fs.ErrInvalid}
	case n > 0 && len(f.unread) == 0:
		return nil, io.EOF
	case n <= 0 || n > len(f.unread):
		n = len(f.unread)
	}
	entries := make([]fs.DirEntry, n)
	for i, e := range f.unread[:n] {
		entries[i] = fs.FileInfoToDirEntry(e)
	}
	f.unread = f.unread[n:]
	return entries, nil
}
