package opencode

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
)

// This file holds all that touches the machine that RuleSpool runs on.

var errNotFolder = errors.New("not a folder")

// existingFolder returns the absolute path of a folder.
func existingFolder(directory string) (string, error) {
	p, err := absolute(directory)
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(p)
	}
	if err == nil && !info.IsDir() {
		err = errNotFolder
	}
	if err != nil {
		return "", failure(Origin{File: directory}, err)
	}
	return p, nil
}

// absolute is filepath.Abs, but takes ".." from the real working directory, and not from $PWD.
func absolute(p string) (string, error) {
	if filepath.IsAbs(p) || runtime.GOOS == "windows" {
		return filepath.Abs(p)
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = asWorkingDirectory(here)
	}
	return filepath.Join(here, p), err
}

// asWorkingDirectory returns what the system tells a process that has changed to the absolute path p.
func asWorkingDirectory(p string) (string, error) {
	if runtime.GOOS == "windows" {
		return p, nil
	}
	return filepath.EvalSymlinks(p)
}

// machineFS is this machine's whole disk, which on Windows has many roots.
type machineFS struct{}

func onMachine[T any](name string, op func(string) (T, error)) (none T, err error) {
	if !hostfs.IsName(name) {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	syntax := hostfs.POSIX
	if runtime.GOOS == "windows" {
		syntax = hostfs.Windows
	}
	return op(syntax.Native(syntax.Path(name)))
}

func (machineFS) Stat(name string) (fs.FileInfo, error)      { return onMachine(name, os.Stat) }
func (machineFS) Lstat(name string) (fs.FileInfo, error)     { return onMachine(name, os.Lstat) }
func (machineFS) ReadLink(name string) (string, error)       { return onMachine(name, os.Readlink) }
func (machineFS) ReadDir(name string) ([]fs.DirEntry, error) { return onMachine(name, os.ReadDir) }

// IgnoresCase implements [hostfs.Caseless].
func (machineFS) IgnoresCase() bool { return runtime.GOOS == "windows" }

func (machineFS) Open(name string) (fs.File, error) {
	f, err := onMachine(name, os.Open)
	if err != nil {
		return nil, err // not a nil *os.File
	}
	return f, nil
}

// checkoutFS is a folder that the operating system lets no path leave.
type checkoutFS string

func inCheckout[T any](c checkoutFS, name string, op func(*os.Root, string) (T, error)) (none T, err error) {
	if !hostfs.IsName(name) || runtime.GOOS == "windows" && strings.Contains(name, `\`) {
		return none, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	root, err := os.OpenRoot(string(c))
	if err != nil {
		return none, err
	}
	defer root.Close()
	return op(root, name)
}

func (c checkoutFS) Open(name string) (fs.File, error) {
	f, err := inCheckout(c, name, (*os.Root).Open)
	if err != nil {
		return nil, err // not a nil *os.File
	}
	return f, nil
}

func (c checkoutFS) Stat(name string) (fs.FileInfo, error) {
	return inCheckout(c, name, (*os.Root).Stat)
}
func (c checkoutFS) Lstat(name string) (fs.FileInfo, error) {
	return inCheckout(c, name, (*os.Root).Lstat)
}

// ReadDir lists a folder once it is known to lie in the checkout. Through the
// os.Root itself, each entry would cost a system call.
func (c checkoutFS) ReadDir(name string) ([]fs.DirEntry, error) {
	if _, err := c.Stat(name); err != nil {
		return nil, err
	}
	return os.ReadDir(filepath.Join(string(c), name))
}

// ReadLink returns a link's target as Git holds it, with forward slashes.
func (c checkoutFS) ReadLink(name string) (string, error) {
	target, err := inCheckout(c, name, (*os.Root).Readlink)
	return filepath.ToSlash(target), err
}
