package hostfs

import (
	"io/fs"
	"path"
	"strings"
)

// A Mount is a disk that holds FS at the name At, the folders on the way there, and
// nothing else. Those folders can be listed and described, but not opened.
type Mount struct {
	At string
	FS fs.FS
}

// inner returns the name in FS of a name on the disk, if it has one.
func (m Mount) inner(name string) (string, bool) {
	if name == m.At {
		return ".", true
	}
	return strings.CutPrefix(name, m.At+"/")
}

// next returns the one entry of a folder on the way to At.
func (m Mount) next(name string) (entry string, onTheWay bool) {
	rest, onTheWay := strings.CutPrefix(m.At, name+"/")
	entry, _, _ = strings.Cut(rest, "/")
	return entry, onTheWay || name == "."
}

func missing(name string) error { return &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist} }

// Open implements fs.FS.
func (m Mount) Open(name string) (fs.File, error) {
	if inner, ok := m.inner(name); ok {
		return m.FS.Open(inner)
	}
	return nil, missing(name)
}

// ReadLink implements fs.ReadLinkFS.
func (m Mount) ReadLink(name string) (string, error) {
	if inner, ok := m.inner(name); ok {
		return fs.ReadLink(m.FS, inner)
	}
	return "", missing(name)
}

// Stat implements fs.StatFS.
func (m Mount) Stat(name string) (fs.FileInfo, error) { return m.describe(name, fs.Stat) }

// Lstat implements fs.ReadLinkFS.
func (m Mount) Lstat(name string) (fs.FileInfo, error) { return m.describe(name, fs.Lstat) }

func (m Mount) describe(name string, stat func(fs.FS, string) (fs.FileInfo, error)) (fs.FileInfo, error) {
	if inner, ok := m.inner(name); ok && inner != "." {
		return stat(m.FS, inner)
	}
	if _, onTheWay := m.next(name); !onTheWay && name != m.At {
		return nil, missing(name)
	}
	top, err := fs.Stat(m.FS, ".")
	if err != nil {
		return nil, err
	}
	return renamed{top, path.Base(name)}, nil
}

// ReadDir implements fs.ReadDirFS.
func (m Mount) ReadDir(name string) ([]fs.DirEntry, error) {
	if inner, ok := m.inner(name); ok {
		return fs.ReadDir(m.FS, inner)
	}
	entry, onTheWay := m.next(name)
	if !onTheWay {
		return nil, missing(name)
	}
	info, err := m.Stat(path.Join(name, entry))
	if err != nil {
		return nil, err
	}
	return []fs.DirEntry{fs.FileInfoToDirEntry(info)}, nil
}

type renamed struct {
	fs.FileInfo
	name string
}

func (r renamed) Name() string { return r.name }
