package gitfs

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// An entry is a file, link or folder of a commit, or of the index.
type entry struct {
	name      string
	mode      fs.FileMode
	id        string
	repo      *repository
	path      string   // in repo
	submodule bool     // id is a commit of another repository, which is not attached
	entries   []*entry // a folder's, by name; nil until it is listed
}

func (e *entry) Name() string       { return e.name }
func (e *entry) Mode() fs.FileMode  { return e.mode }
func (e *entry) IsDir() bool        { return e.mode.IsDir() }
func (e *entry) Size() int64        { return 0 }
func (e *entry) ModTime() time.Time { return time.Time{} }
func (e *entry) Sys() any           { return nil }

// list reads the entries of a folder, once.
func (e *entry) list() error {
	if e.entries != nil || !e.IsDir() {
		return nil
	}
	data, err := e.repo.read(e.id)
	if err != nil {
		return err
	}
	return e.setEntries(data)
}

func (e *entry) setEntries(tree []byte) (err error) {
	e.entries, err = parseTree(tree, len(e.id)/2)
	for _, child := range e.entries {
		child.repo, child.path = e.repo, path.Join(e.path, child.name)
	}
	return err
}

// parseTree reads a tree object: for each entry a mode, a space, a name, a zero byte and an ID.
func parseTree(data []byte, idSize int) ([]*entry, error) {
	entries := []*entry{}
	for len(data) > 0 {
		head, rest, _ := bytes.Cut(data, []byte{0})
		mode, name, _ := strings.Cut(string(head), " ")
		if len(rest) < idSize || name == "" || name == "." || name == ".." || strings.Contains(name, "/") {
			return nil, errors.New("git holds a malformed folder")
		}
		e := &entry{name: name, id: hex.EncodeToString(rest[:idSize])}
		e.setMode(mode)
		entries, data = append(entries, e), rest[idSize:]
	}
	slices.SortFunc(entries, func(a, b *entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// setMode sets the type from a mode as git writes it.
func (e *entry) setMode(mode string) {
	switch strings.TrimLeft(mode, "0") {
	case "40000":
		e.mode = fs.ModeDir
	case "160000":
		e.mode, e.submodule = fs.ModeDir, true
	case "120000":
		e.mode = fs.ModeSymlink
	}
}

// content returns a file or a link as git stores it. An error calls it name.
func (e *entry) content(name string) ([]byte, error) {
	data, err := e.repo.read(e.id)
	if errors.Is(err, errNoObject) {
		return nil, &UnreadError{name, notFetched}
	}
	return data, err
}

// plainContent is content for a file that has to be as it would be checked out.
func (e *entry) plainContent(name string) ([]byte, error) {
	data, err := e.content(name)
	if err == nil && e.mode.IsRegular() && e.repo.converts(e.path, data) {
		return nil, &UnreadError{name, filtered}
	}
	return data, err
}

func (e *entry) open(data []byte) *file {
	return &file{Reader: bytes.NewReader(data), entry: e, unread: e.entries}
}

// A file is an open entry.
type file struct {
	*bytes.Reader
	entry  *entry
	unread []*entry
}

func (f *file) Stat() (fs.FileInfo, error) { return f.entry, nil }

func (f *file) Close() error { return nil }

func (f *file) ReadDir(n int) ([]fs.DirEntry, error) {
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
