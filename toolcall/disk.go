package toolcall

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"syscall"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// This file holds all that looks at a workspace's disk.

// The limits on a path to look at, in bytes. A real disk fails on much more, where FS might not.
const (
	maxPath = 4000
	maxName = 255
)

// A kind is what lies at a path, once links are followed.
type kind uint8

const (
	missing kind = iota
	file
	folder
	special
	either // not yet looked at
)

// name returns the name in FS of a clean path.
func (w Workspace) name(p string) (string, error) {
	switch {
	case w.FS == nil:
		return "", cause.Workspace("FS is needed to look at %.200q", p)
	case !w.syntax().IsAbs(p):
		return "", cause.Workspace("Directory is needed to look at %.200q", p)
	case strings.Contains(p, "\x00"):
		return "", cause.Unsupported("the path %.200q has a NUL", p)
	case len(p) > maxPath:
		return "", fmt.Errorf("the path %.200q is %w of %d bytes", p, rulespool.ErrLimit, maxPath)
	}
	for name := range strings.SplitSeq(p, "/") {
		if len(name) > maxName {
			return "", fmt.Errorf("the file name %.200q is %w of %d bytes", name, rulespool.ErrLimit, maxName)
		}
	}
	return w.syntax().Name(p), nil
}

// look returns what lies at p, and the name that it has in FS.
func (w Workspace) look(p string) (kind, string, error) {
	name, err := w.name(p)
	if err != nil {
		return missing, "", err
	}
	mode := fs.FileMode(0)
	info, err := fs.Stat(w.FS, name)
	if err == nil {
		mode = info.Mode().Type()
	} else if w.windows() && !hostfs.IsSurelyMissing(w.FS, err) {
		finder := hostfs.Finder{FS: w.FS, Syntax: hostfs.Windows, AnyCase: true}
		var found *hostfs.File
		found, err = finder.Find(name)
		if err == nil {
			name, mode = found.Name, found.Mode
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return missing, "", nil
	case err != nil:
		return missing, "", diskError(p, err)
	case mode.IsDir():
		return folder, name, nil
	case mode&^fs.ModeIrregular == 0: // as is a file that Windows keeps in the cloud
		return file, name, nil
	}
	return special, name, nil
}

func (w Workspace) kind(p string) (kind, error) {
	k, _, err := w.look(p)
	return k, err
}

// list returns the entries of a folder, or none if there is no such folder.
func (w Workspace) list(dir string) ([]fs.DirEntry, error) {
	k, name, err := w.look(dir)
	if k != folder {
		return nil, err
	}
	entries, err := fs.ReadDir(w.FS, name)
	return entries, diskError(dir, err)
}

// contents returns the text of a path whose kind is file.
func (w Workspace) contents(p string) (string, error) {
	_, name, err := w.look(p)
	if err != nil {
		return "", err
	}
	data, err := fs.ReadFile(w.FS, name)
	return string(data), diskError(p, err)
}

// diskError restates an error of FS with its path quoted.
func diskError(p string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot read %.200q: %w", p, hostfs.Cause(err))
}
