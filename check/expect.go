package check

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// ExpectationsFile is the file, at the top of a checkout, in which a team states
// its cases, claims and waivers, and the codes that it ignores.
const ExpectationsFile = project.ExpectationsFile

// expectations are what a team states in rulespool.jsonc.
type expectations struct {
	cases   []expectedCall
	claims  []Claim
	waivers []waiver
	ignored []Code // whose warnings and notes are left out
	stored  []byte // the file's bytes; nil if there is none
}

// An expectedCall is one of the file's cases.
type expectedCall struct {
	agent    string // "" is the default one
	call     toolcall.Call
	expect   rulespool.Effect
	position Position
}

// A waiver accepts one finding.
type waiver struct {
	id, because string
	position    Position
}

// An ExpectationError reports what cannot be used in rulespool.jsonc.
type ExpectationError struct {
	Position Position
	Err      error // the cause, for [errors.Is]
}

// Error returns the place, then the cause.
func (e *ExpectationError) Error() string { return fmt.Sprintf("check: %v: %v", e.Position, e.Err) }

// Unwrap returns the cause.
func (e *ExpectationError) Unwrap() error { return e.Err }

// readExpectations reads the file at the top of a checkout, or in the directory
// of any other host. There need not be one.
func readExpectations(host opencode.Host) (expectations, error) {
	data, err := readPlainFile(host.FS, expectationsName(host))
	if errors.Is(err, fs.ErrNotExist) {
		return expectations{}, nil
	}
	var content string
	if err == nil {
		content, err = encodingOf(data).NewDecoder().String(string(data))
	}
	if err != nil {
		return expectations{}, &ExpectationError{Position{File: ExpectationsFile}, hostfs.Cause(err)}
	}
	e, err := parseExpectations(strings.TrimPrefix(content, byteOrderMark))
	e.stored = data
	return e, err
}

const byteOrderMark = "\uFEFF"

// encodingOf goes by the byte order mark, which stays in the text, so that the file can be written back as it was.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

// expectationsName returns the file's name in host.FS.
func expectationsName(host opencode.Host) string {
	if host.Checkout {
		return path.Join(hostfs.FocusOf(host.FS).Expectations, ExpectationsFile)
	}
	return path.Join(project.DirectoryName(host), ExpectationsFile)
}

// readPlainFile follows no link, which could lead out of a checkout, and waits on no pipe.
func readPlainFile(fsys fs.FS, name string) ([]byte, error) {
	info, err := fs.Lstat(fsys, name)
	if err != nil {
		return nil, err
	}
	if info.Mode().Type()&^fs.ModeIrregular != 0 {
		return nil, errors.New("want a plain file, and not a link or a folder")
	}
	file, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit.FileBytes+1))
	if len(data) > limit.FileBytes {
		return nil, fmt.Errorf("size is %w of 2 MiB", rulespool.ErrLimit)
	}
	return data, err
}

// readsExpectations reads the file as a check does, so that a checkout can tell what a check needs.
func readsExpectations(host opencode.Host) { _, _ = readExpectations(host) }
