package patch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
)

// ErrChanged means that a file is no longer as it was read.
var ErrChanged = errors.New("it has changed since it was read; run the command again")

var errBusy = fmt.Errorf("another program is writing it, so %w", ErrChanged)

// A Rewrite is a file on this machine's disk.
type Rewrite struct {
	File
	Path string
	Top  string // a folder above it, below which no link is followed
}

// WriteAll writes each file in place, under a lock on the file itself. So a file keeps its
// owner, mode, hard links and attributes, and there is no other file to leave behind.
//
// If one has changed, is read-only or is reached through a symbolic link, none is
// written. If one cannot be written, the others are put back.
func WriteAll(rewrites []Rewrite) error {
	held, err := holdAll(rewrites)
	if err == nil {
		err = writeHeld(held)
	}
	for _, h := range held {
		if err != nil {
			err = errors.Join(err, h.undo())
		}
		_ = h.file.Close() // what was written has been synced
	}
	return err
}

// holdAll returns the files that it could hold, also with an error.
func holdAll(rewrites []Rewrite) (held []*heldFile, err error) {
	for _, r := range rewrites {
		h, err := r.hold(held)
		if err != nil {
			return held, fmt.Errorf("%s: %w", text.Word(r.Path), hostfs.Cause(err))
		}
		held = append(held, h)
	}
	return held, nil
}

// writeHeld waits for the disk only once all are written, which is quicker and keeps them close in time.
func writeHeld(held []*heldFile) error {
	for _, h := range held {
		if err := h.write(); err != nil {
			return fmt.Errorf("writing %s: %w", text.Word(h.Path), hostfs.Cause(err))
		}
	}
	for _, h := range held {
		if err := h.file.Sync(); err != nil {
			return err
		}
	}
	return nil
}

// A heldFile is open, locked, and as it was read.
type heldFile struct {
	Rewrite
	file    *os.File
	info    fs.FileInfo
	touched bool
}

// hold opens and locks the file, which it creates if it is new. It may be another name of one that is held.
func (r Rewrite) hold(held []*heldFile) (*heldFile, error) {
	file, err := r.open()
	if err != nil {
		return nil, err
	}
	h := &heldFile{Rewrite: r, file: file}
	if err := h.claim(held); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return h, nil
}

func (r Rewrite) open() (*os.File, error) {
	for name := r.Path; name != filepath.Clean(r.Top) && name != filepath.Dir(name); name = filepath.Dir(name) {
		info, err := os.Lstat(name)
		switch {
		case err != nil || info.IsDir():
		case !info.Mode().IsRegular():
			return nil, errors.New("it is reached through a link, or is no plain file")
		case info.Mode()&0o200 == 0: // the system would let root write it
			return nil, errors.New("it is read-only; make it writable, or apply the patch yourself")
		}
	}
	flags := os.O_RDWR
	if !r.Exists {
		flags |= os.O_CREATE | os.O_EXCL
	}
	file, err := os.OpenFile(r.Path, flags, 0o666)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) && r.Exists {
		return nil, ErrChanged
	}
	return file, err
}

// claim takes the lock, and only then looks at the file, so that no other run can come in between.
func (h *heldFile) claim(held []*heldFile) (err error) {
	h.info, err = h.file.Stat()
	if err != nil {
		return err
	}
	twin := slices.IndexFunc(held, func(other *heldFile) bool { return os.SameFile(other.info, h.info) })
	switch {
	case twin >= 0 && held[twin].After != h.After:
		return fmt.Errorf("it is a hard link to %s, which needs other edits", text.Word(held[twin].Path))
	case twin < 0 && lockedByAnother(h.file):
		return errBusy
	}
	if named, err := os.Lstat(h.Path); err != nil || !os.SameFile(named, h.info) {
		return ErrChanged
	}
	now, err := io.ReadAll(io.LimitReader(h.file, int64(len(h.Before))+1))
	if err == nil && string(now) != h.Before {
		return ErrChanged
	}
	return err
}

// write makes the change in one system call. Line feeds cover what is left of a
// longer text until it is cut off, so the file is valid wherever the program is killed.
func (h *heldFile) write() error {
	h.touched = true
	padding := strings.Repeat("\n", max(0, len(h.Before)-len(h.After)))
	if _, err := h.file.WriteAt([]byte(h.After+padding), 0); err != nil {
		return err
	}
	return h.file.Truncate(int64(len(h.After)))
}

func (h *heldFile) undo() error {
	switch {
	case !h.Exists && os.Remove(h.Path) != nil: // Windows removes no open file
		_ = h.file.Close()
		return os.Remove(h.Path)
	case !h.Exists || !h.touched:
		return nil
	}
	_, err := h.file.WriteAt([]byte(h.Before), 0)
	return errors.Join(err, h.file.Truncate(int64(len(h.Before))), h.file.Sync())
}
