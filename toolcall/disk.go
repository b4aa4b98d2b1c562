package toolcall

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// The limits on a path to look at, in bytes. A real disk fails on much more, where FS might not.
const (
	maxPath = 4000
	maxName = 255
)

// A disk asks a Finder about the paths of one call, and names the path in each error.
type disk struct {
	finder       hostfs.Finder
	repositories map[string]string // by a folder in them; "" for a folder that is in none
}

func newDisk(w *Workspace) disk {
	return disk{finder: hostfs.Finder{Disk: hostfs.Disk{FS: w.FS, Syntax: w.syntax(), AnyCase: w.windows()}}}
}

// A kind is the type of what lies at a path, once links are followed.
type kind uint8

const (
	missing kind = iota
	file
	folder
	special
	either // not yet looked at
)

// name returns the name in FS of a clean path.
func (d *disk) name(path string) (string, error) {
	switch {
	case d.finder.FS == nil:
		return "", cause.Workspace("FS is needed to look at %.200q", path)
	case !d.finder.Syntax.IsAbs(path):
		return "", cause.Workspace("Directory is needed to look at %.200q", path)
	case strings.Contains(path, "\x00"):
		return "", cause.Unsupported("the path %.200q has a NUL", path)
	case len(path) > maxPath:
		return "", fmt.Errorf("the path %.200q is %w of %d bytes", path, rulespool.ErrLimit, maxPath)
	}
	for name := range strings.SplitSeq(path, "/") {
		if len(name) > maxName {
			return "", fmt.Errorf("the file name %.200q is %w of %d bytes", name, rulespool.ErrLimit, maxName)
		}
	}
	return d.finder.Syntax.Name(path), nil
}

// look returns what lies at a path, or nil if nothing does.
func (d *disk) look(path string) (*hostfs.File, error) {
	name, err := d.name(path)
	if err != nil {
		return nil, err
	}
	f, err := d.finder.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return f, diskError(path, err)
}

func (d *disk) kind(path string) (kind, error) {
	switch f, err := d.look(path); {
	case f == nil:
		return missing, err
	case f.Mode.IsDir():
		return folder, nil
	case f.IsRegular():
		return file, nil
	}
	return special, nil
}

// list returns the entries of a folder, or none if there is no such folder.
func (d *disk) list(dir string) ([]fs.DirEntry, error) {
	f, err := d.look(dir)
	if f == nil {
		return nil, err
	}
	entries, err := d.finder.List(f)
	return entries, diskError(dir, err)
}

// read returns the text of a path whose kind is file.
func (d *disk) read(path string) (string, error) { return d.readUpTo(path, limit.LoadBytes) }

// checkReadable returns an error unless a path whose kind is file can be read.
func (d *disk) checkReadable(path string) error {
	_, err := d.readUpTo(path, 0)
	return err
}

func (d *disk) readUpTo(path string, most int) (string, error) {
	f, err := d.look(path)
	if f == nil {
		return "", cmp.Or(err, diskError(path, fs.ErrNotExist))
	}
	content, err := d.finder.Read(f, most)
	return content, diskError(path, cmp.Or(err, d.finder.Spend(len(content))))
}

// root returns the top of the project that holds a session's directory.
func (d *disk) root(directory string) (string, error) {
	if _, err := d.name(directory); err != nil {
		return "", err
	}
	root, err := hostfs.Root(d.finder.FS, d.finder.Syntax, directory)
	if err != nil {
		return "", cause.Workspace("Root is needed, as the search for it failed: %w", diskError(directory, err))
	}
	return root, nil
}

// repository returns the nearest folder at or above dir that has a repository's marker, or else dir.
// Unlike the search for the root, this one does not ask whether Git could use the marker.
func (d *disk) repository(dir string) (string, error) {
	if d.repositories == nil {
		d.repositories = map[string]string{}
	}
	top, err := d.nearestMarked(d.nearestExisting(dir))
	return cmp.Or(top, dir), err
}

// nearestMarked returns the nearest folder at or above dir that has a repository's marker, or "".
func (d *disk) nearestMarked(dir string) (top string, err error) {
	if top, known := d.repositories[dir]; known {
		return top, nil
	}
	syntax := d.finder.Syntax
	for _, marker := range [...]string{".git", ".hg"} {
		if k, err := d.kind(syntax.Join(dir, marker)); err != nil || k != missing {
			return dir, err
		}
	}
	if parent := syntax.Dir(dir); parent != dir {
		top, err = d.nearestMarked(parent)
	}
	if err == nil {
		d.repositories[dir] = top
	}
	return top, err
}

// nearestExisting returns dir, or the folder above the first one on the way to it that is missing.
// It starts at the top, so the thousands of folders that can lie below that one cost nothing.
func (d *disk) nearestExisting(dir string) string {
	volume, _ := d.finder.Syntax.Split(dir)
	for end := len(volume) + len("/x"); end <= len(dir); end++ {
		if end < len(dir) && dir[end] != '/' {
			continue
		}
		k, err := d.kind(dir[:end])
		if err != nil {
			break // it matters only if the search for a marker fails too
		}
		if k == missing {
			return d.finder.Syntax.Dir(dir[:end])
		}
	}
	return dir
}

// diskError restates an error of FS with its path quoted.
func diskError(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %.200q: %w", path, hostfs.Cause(err))
}
