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
	"sync"

	"github.com/natefinch/atomic"

	"github.com/rulespool/rulespool/internal/text"
)

// ErrChanged means that a file is no longer as it was read.
var ErrChanged = errors.New("it has changed since it was read; run fix again")

// A Rewrite is a file on this machine's disk.
type Rewrite struct {
	File
	Path string
	Top  string // a folder above it, below which no link is followed
}

// WriteAll replaces each file whole, and keeps its mode. If one has changed or is reached
// through a link, none is written. If one cannot be written, the others are put back.
func WriteAll(rewrites []Rewrite) error {
	for _, r := range rewrites {
		if err := r.check(); err != nil {
			return fmt.Errorf("%s: %w", text.Word(r.Path), err)
		}
	}
	errs := writeEach(rewrites)
	failed := slices.IndexFunc(errs, func(err error) bool { return err != nil })
	if failed < 0 {
		return nil
	}
	err := errs[failed]
	for i, r := range rewrites {
		if errs[i] == nil {
			err = errors.Join(err, r.undo())
		}
	}
	return fmt.Errorf("writing %s: %w", text.Word(rewrites[failed].Path), err)
}

// writeEach returns the error of each write. It makes several at a time, as most of one is waiting for the disk.
func writeEach(rewrites []Rewrite) []error {
	const atOnce = 16
	errs := make([]error, len(rewrites))
	var writers sync.WaitGroup
	for first := range atOnce {
		writers.Go(func() {
			for i := first; i < len(rewrites); i += atOnce {
				errs[i] = rewrites[i].write()
			}
		})
	}
	writers.Wait()
	return errs
}

// check returns an error unless the file is as it was read, with no link between its top and it.
func (r Rewrite) check() error {
	for name := r.Path; name != filepath.Clean(r.Top) && name != filepath.Dir(name); name = filepath.Dir(name) {
		info, err := os.Lstat(name)
		if err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			return errors.New("it is reached through a link, or is no plain file")
		}
	}
	file, err := os.Open(r.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !r.Exists:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return ErrChanged
	case err != nil:
		return err
	}
	defer file.Close()
	now, err := io.ReadAll(io.LimitReader(file, int64(len(r.Before))+1))
	if err == nil && (!r.Exists || string(now) != r.Before) {
		return ErrChanged
	}
	return err
}

func (r Rewrite) write() error {
	if r.Exists {
		return atomic.WriteFile(r.Path, strings.NewReader(r.After))
	}
	// An empty file claims the name, and gives the new one the usual mode.
	claim, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(claim.Close(), atomic.WriteFile(r.Path, strings.NewReader(r.After))); err != nil {
		return errors.Join(err, r.undo())
	}
	return nil
}

func (r Rewrite) undo() error {
	if r.Exists {
		return atomic.WriteFile(r.Path, strings.NewReader(r.Before))
	}
	return os.Remove(r.Path)
}
