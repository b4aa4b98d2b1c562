package opencode

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// Links can multiply a few files without end, so a whole load has limits too.
const (
	maxLinks    = 40
	maxLookups  = 500_000
	maxTotalMiB = 64
)

var (
	errOutside  = errors.New("outside the checkout")
	errDangling = fmt.Errorf("a link leads nowhere: %w", fs.ErrNotExist)
	errNotFile  = errors.New("not a regular file")
	errLinkLoop = fmt.Errorf("symbolic links loop, or are %w of %d in a row", rulespool.ErrLimit, maxLinks)
)

// A disk reads a host's files. It follows links itself, to tell where they lead.
type disk struct {
	Host
	confined       bool // FS is a checkout, which no path may leave
	windows        bool // paths have drives and backslashes
	found          map[string]file
	texts          map[string]string // the bytes of each file that was read, by the name that origins give it
	lookups, bytes int
}

func newDisk(host Host) disk {
	windows := !host.Checkout && isWindowsPath(host.Directory)
	return disk{Host: host, confined: host.Checkout, windows: windows, found: map[string]file{}, texts: map[string]string{}}
}

// A folder is a place that a project can look at again after it has loaded.
type folder struct {
	disk disk
	name string
}

func (d *disk) folderAt(name string) folder { return folder{*d, name} }

// open returns a loader for the folder's disk that shares nothing with any other.
func (f folder) open() *loader {
	l := &loader{disk: f.disk, directory: f.name}
	l.found, l.texts, l.lookups, l.bytes = map[string]file{}, map[string]string{}, 0, 0
	return l
}

// A file is what a name leads to.
type file struct {
	real string // a name without links
	mode fs.FileMode
}

var topFolder = file{".", fs.ModeDir}

// join returns the name of the path p, which may be relative to the folder called dir.
func (d *disk) join(dir, p string) string {
	if !d.confined {
		return joinName(dir, p, d.windows)
	}
	if d.Platform == rulespool.Windows {
		p = strings.ReplaceAll(p, `\`, "/")
	}
	if path.IsAbs(p) || isWindowsPath(p) {
		return "/"
	}
	return path.Join(dir, p)
}

// show returns name as origins give it.
func (d *disk) show(name string) string {
	if d.confined {
		return name
	}
	return absolutePath(name, d.windows)
}

// find follows name. Its errors include fs.ErrNotExist and errOutside.
func (d *disk) find(name string) (file, error) {
	if d.windows && volume(name) == name {
		return file{name, fs.ModeDir}, nil
	}
	if path.IsAbs(name) {
		return file{}, errOutside
	}
	start, rest := topFolder, name
	if top := volume(name); d.windows && top != "." {
		start.real, rest = top, name[len(top):]
	}
	links := 0
	return d.follow(start, rest, &links)
}

// follow takes the steps of a relative path from at.
func (d *disk) follow(at file, steps string, links *int) (_ file, err error) {
	for step := range strings.SplitSeq(steps, "/") {
		switch err = d.spend(1, 0); {
		case err != nil:
			return file{}, err
		case !at.mode.IsDir():
			return file{}, fs.ErrNotExist
		case d.confined && (step == ".." && at == topFolder || strings.EqualFold(step, ".git")):
			return file{}, errOutside
		case step == "" || step == "." || step == "..":
			at.real = joinName(at.real, step, d.windows)
		default:
			if at, err = d.enter(at, step, links); err != nil {
				return file{}, err
			}
		}
	}
	return at, nil
}

// enter finds one entry of a folder.
func (d *disk) enter(folder file, entry string, links *int) (file, error) {
	name := path.Join(folder.real, entry)
	if f, ok := d.found[name]; ok {
		return f, nil
	}
	info, err := fs.Lstat(d.FS, name)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return file{}, err
	}
	f := file{name, info.Mode().Type()}
	if f.mode&fs.ModeSymlink != 0 {
		f, err = d.followLink(folder, name, links)
	}
	if !d.confined && (f.mode&fs.ModeIrregular != 0 || errors.Is(err, fs.ErrNotExist)) {
		if info, err = fs.Stat(d.FS, name); err == nil { // only the system can follow a junction or /dev/fd/3
			f = file{name, info.Mode().Type()}
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return f, errDangling
	}
	if err == nil {
		d.found[name] = f
	}
	return f, err
}

func (d *disk) followLink(folder file, name string, links *int) (file, error) {
	if *links++; *links > maxLinks {
		return file{}, errLinkLoop
	}
	target, err := fs.ReadLink(d.FS, name)
	switch {
	case err != nil:
		return file{}, err
	case d.confined && d.join(".", target) == "/":
		return file{}, errOutside
	case d.windows:
		target = d.join(folder.real, target)
		folder.real = volume(target)
		target = strings.TrimPrefix(target, folder.real)
	case path.IsAbs(target):
		folder = topFolder
	}
	return d.follow(folder, target, links)
}

// realName returns name without links, or name itself if it leads nowhere.
func (d *disk) realName(name string) string {
	if f, err := d.find(name); err == nil {
		name = f.real
	}
	if d.windows {
		return strings.ToLower(name)
	}
	return name
}

func (d *disk) spend(lookups, bytes int) error {
	d.lookups, d.bytes = d.lookups+lookups, d.bytes+bytes
	switch {
	case d.lookups > maxLookups:
		return fmt.Errorf("the number of steps through folders is %w of %d", rulespool.ErrLimit, maxLookups)
	case d.bytes > maxTotalMiB<<20:
		return fmt.Errorf("the size of all files is %w of %d MiB", rulespool.ErrLimit, maxTotalMiB)
	}
	return nil
}

// read returns a file's content as UTF-8 text, without a byte order mark.
func (d *disk) read(name string) (string, error) {
	raw, known := d.texts[d.show(name)]
	if !known {
		var err error
		if raw, err = d.readBytes(name); err != nil {
			return "", err
		}
		d.texts[d.show(name)] = raw
	}
	if len(raw) > tree.MaxSize {
		return "", tree.ErrTooLarge
	}
	if err := d.spend(1, len(raw)); err != nil {
		return "", err
	}
	return decodeUTF8(raw)
}

func decodeUTF8(raw string) (string, error) { return unicode.UTF8BOM.NewDecoder().String(raw) }

// readBytes returns a file's content, or enough of it to tell that it is too large.
func (d *disk) readBytes(name string) (string, error) {
	f, err := d.find(name)
	if err != nil {
		return "", err
	}
	if f.mode&^fs.ModeIrregular != 0 {
		if !d.confined && f.real == "dev/null" {
			return "", nil
		}
		return "", errNotFile
	}
	opened, err := d.FS.Open(f.real)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, tree.MaxSize+1))
	return string(data), err
}

// list returns the entries of a folder in order, or none if f is not one.
func (d *disk) list(f file) ([]fs.DirEntry, error) {
	if !f.mode.IsDir() {
		return nil, nil
	}
	entries, err := fs.ReadDir(d.FS, f.real)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if name := path.Join(f.real, e.Name()); e.Type()&^fs.ModeDir == 0 {
			d.found[name] = file{name, e.Type()}
		}
	}
	return entries, d.spend(len(entries), 0)
}

// env returns the value of an environment variable, and whether it is set.
func (d *disk) env(name string) (string, bool) {
	if value, ok := d.Env[name]; ok {
		return value, true
	}
	if d.Platform == rulespool.Windows {
		for other, value := range d.Env {
			if strings.EqualFold(name, other) {
				return value, true
			}
		}
	}
	if name == "HOME" {
		return d.Home, true
	}
	return "", false
}

// setting returns the value of an environment variable, or "".
func (d *disk) setting(name string) string {
	value, _ := d.env(name)
	return value
}
