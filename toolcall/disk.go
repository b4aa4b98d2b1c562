package toolcall

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"syscall"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// The limits on a path to look at, in bytes. A real disk fails on much more, where FS might not.
const (
	maxPath = 4000
	maxName = 255
)

// The limit on the looks of one call. A long path takes longer, and so counts for more.
const (
	maxLooks     = 100_000
	bytesPerLook = 200
)

// The limits on the files that one call reads.
const maxReadMiB, maxFilesRead = 64, 10_000

// A disk is the FS of a workspace, as one call sees it. A call can name thousands
// of paths in the same folders, so each is looked at only once.
type disk struct {
	finder       hostfs.Finder // holds the FS and its syntax
	entries      map[string]entry
	repositories map[string]string // by a folder in them; "" for a folder that is in none
	looks        int
	filesRead    int
	bytesRead    int64
	buffer       []byte // to read all files through
}

func newDisk(w *Workspace) disk {
	return disk{finder: hostfs.Finder{FS: w.FS, Syntax: w.syntax(), AnyCase: w.windows()}}
}

// An entry is what lies at a path, once links are followed.
type entry struct {
	kind kind
	name string // in FS
}

// A kind is the type of an entry.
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

func (d *disk) look(path string) (entry, error) {
	if e, known := d.entries[path]; known {
		return e, nil
	}
	name, err := d.name(path)
	if err != nil {
		return entry{}, err
	}
	d.looks += 1 + len(path)/bytesPerLook
	if d.looks > maxLooks {
		return entry{}, fmt.Errorf("the number of paths to look at is %w of %d", rulespool.ErrLimit, maxLooks)
	}
	e, err := d.stat(name)
	if err != nil {
		return entry{}, diskError(path, err)
	}
	if d.entries == nil {
		d.entries = map[string]entry{}
	}
	d.entries[path] = e
	return e, nil
}

// stat asks FS about a name. On Windows it goes on to look for the name in any case.
func (d *disk) stat(name string) (entry, error) {
	var mode fs.FileMode
	info, err := fs.Stat(d.finder.FS, name)
	if err == nil {
		mode = info.Mode().Type()
	} else if d.finder.AnyCase && !hostfs.IsSurelyMissing(d.finder.FS, err) {
		var found *hostfs.File
		found, err = d.finder.Find(name)
		if err == nil {
			name, mode = found.Name, found.Mode
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return entry{kind: missing}, nil
	case err != nil:
		return entry{}, err
	case mode.IsDir():
		return entry{folder, name}, nil
	case mode&^fs.ModeIrregular == 0: // a file that Windows keeps in the cloud is irregular
		return entry{file, name}, nil
	}
	return entry{special, name}, nil
}

func (d *disk) kind(path string) (kind, error) {
	e, err := d.look(path)
	return e.kind, err
}

// list returns the entries of a folder, or none if there is no such folder.
func (d *disk) list(dir string) ([]fs.DirEntry, error) {
	e, err := d.look(dir)
	if e.kind != folder {
		return nil, err
	}
	entries, err := fs.ReadDir(d.finder.FS, e.name)
	return entries, diskError(dir, err)
}

// open opens a path whose kind is file.
func (d *disk) open(path string) (fs.File, error) {
	e, err := d.look(path)
	if err != nil {
		return nil, err
	}
	f, err := d.finder.FS.Open(e.name)
	return f, diskError(path, err)
}

// read returns the text of a path whose kind is file.
func (d *disk) read(path string) (string, error) {
	d.filesRead++
	if d.filesRead > maxFilesRead {
		return "", fmt.Errorf("with %.200q, the number of files to read is %w of %d", path, rulespool.ErrLimit, maxFilesRead)
	}
	f, err := d.open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	left := maxReadMiB<<20 - d.bytesRead
	var content strings.Builder
	if info, err := f.Stat(); err == nil && info.Size() > 0 {
		content.Grow(int(min(info.Size(), left+1))) // growing by steps would take twice the memory
	}
	if d.buffer == nil {
		d.buffer = make([]byte, 32<<10)
	}
	n, err := io.CopyBuffer(&content, io.LimitReader(f, left+1), d.buffer)
	if err != nil {
		return "", diskError(path, err)
	}
	if n > left {
		return "", fmt.Errorf("with %.200q, the size of the files to read is %w of %d MiB", path, rulespool.ErrLimit, maxReadMiB)
	}
	d.bytesRead += n
	return content.String(), nil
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
