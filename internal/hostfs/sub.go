package hostfs

import (
	"io/fs"
	"path"
)

// A Sub is the folder Dir of FS. Unlike [fs.Sub], it takes names that are not UTF-8.
type Sub struct {
	FS  fs.FS
	Dir string
}

func inSub[T any](s Sub, name string, op func(fs.FS, string) (T, error)) (none T, err error) {
	if !IsName(name) {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	return op(s.FS, path.Join(s.Dir, name))
}

// Open implements fs.FS.
func (s Sub) Open(name string) (fs.File, error) { return inSub(s, name, fs.FS.Open) }

// Stat implements fs.StatFS.
func (s Sub) Stat(name string) (fs.FileInfo, error) { return inSub(s, name, fs.Stat) }

// Lstat implements fs.ReadLinkFS.
func (s Sub) Lstat(name string) (fs.FileInfo, error) { return inSub(s, name, fs.Lstat) }

// ReadLink implements fs.ReadLinkFS.
func (s Sub) ReadLink(name string) (string, error) { return inSub(s, name, fs.ReadLink) }

// ReadDir implements fs.ReadDirFS.
func (s Sub) ReadDir(name string) ([]fs.DirEntry, error) { return inSub(s, name, fs.ReadDir) }
