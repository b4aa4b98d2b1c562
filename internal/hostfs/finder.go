package hostfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// The errors of a [Finder], beside those of its FS.
var (
	ErrNoFS         = errors.New("the host has no FS")
	ErrOutside      = errors.New("outside the checkout")
	ErrDangling     = fmt.Errorf("a link leads nowhere: %w", fs.ErrNotExist)
	ErrLinkLoop     = fmt.Errorf("symbolic links loop, or are %w of %d in a row", rulespool.ErrLimit, maxLinks)
	ErrTooDeep      = fmt.Errorf("the nesting of folders is %w of %d", rulespool.ErrLimit, limit.Depth)
	ErrTooManySteps = fmt.Errorf("the number of steps through folders is %w of %d", rulespool.ErrLimit, limit.Entries)
	errTooMuch      = fmt.Errorf("all that is read and built is %w of %d MiB", rulespool.ErrLimit, limit.LoadBytes>>20)
)

// A Finder follows names through a Disk, link by link, to tell where they lead.
// It is for one job in one goroutine: it asks about each entry once, and does not see later changes.
//
// Links can multiply a few files without end, so it also holds its job to the
// module's limits: on the steps through folders, and on the bytes that are read and built.
type Finder struct {
	Disk

	tops         map[string]*File
	stats        map[string]outcome
	steps, bytes int
}

// A File is what a name leads to.
type File struct {
	Name string      // in FS, without links
	Mode fs.FileMode // its type alone

	parent *File // nil at the top of a disk
	depth  int

	// What is known of a folder.
	entered map[string]outcome
	listing *listing
}

// IsRegular reports whether f is a file with content. One that Windows keeps in the cloud is.
func (f *File) IsRegular() bool { return f.Mode&^fs.ModeIrregular == 0 }

// An outcome is where an entry of a folder leads.
type outcome struct {
	file    *File
	err     error
	targets []string // of the links on the way
}

// A trail is the targets of the links that one search has passed, in order.
type trail []string

type listing struct {
	entries []fs.DirEntry
	folded  map[string][]fs.DirEntry // by their names in upper case
	scans   int                      // for a name, before there was folded
	err     error
}

// Spend counts bytes that the job has read or built, and fails once they are past the limit.
func (f *Finder) Spend(bytes int) error {
	f.bytes += min(bytes, limit.LoadBytes+1)
	if f.bytes > limit.LoadBytes {
		return errTooMuch
	}
	return nil
}

// step counts steps, and fails once they are past the limit. A question to FS
// takes one for each folder on the way, as that is what the system pays.
func (f *Finder) step(n int) error {
	f.steps += n
	if f.steps > limit.Entries {
		return ErrTooManySteps
	}
	return nil
}

// Find follows a name. If it leads nowhere, the error is fs.ErrNotExist.
func (f *Finder) Find(name string) (*File, error) { return f.find(name, new(trail)) }

// Links follows a name as Find does, and returns the targets of the links on its way, as far as it gets.
func (f *Finder) Links(name string) ([]string, error) {
	var links trail
	_, err := f.find(name, &links)
	return links, err
}

func (f *Finder) find(name string, links *trail) (*File, error) {
	switch {
	case f.FS == nil:
		return nil, ErrNoFS
	case path.IsAbs(name):
		return nil, ErrOutside
	case f.Syntax == Windows:
		return f.followPath(f.Syntax.Path(name), links)
	}
	return f.follow(f.top("."), name, links)
}

// Stat is Find in one question to FS, for a caller to whom the way does not matter. It is not for a
// checkout. The name of the result may have links in it, and the result must not be given to Enter.
func (f *Finder) Stat(name string) (*File, error) {
	if known, ok := f.stats[name]; ok {
		return known.file, known.err
	}
	if err := f.step(1 + strings.Count(name, "/")); err != nil {
		return nil, err
	}
	var file *File
	info, err := fs.Stat(f.FS, name)
	switch {
	case err == nil:
		file = &File{Name: name, Mode: info.Mode().Type()}
	case f.AnyCase && !isSurelyMissing(f.FS, err):
		file, err = f.Find(name)
	default:
		err = absent(err)
	}
	if f.stats == nil {
		f.stats = map[string]outcome{}
	}
	f.stats[name] = outcome{file: file, err: err}
	return file, err
}

// RealName returns name without links. It is name itself if that leads nowhere,
// or with AnyCase if it differs only in case: OpenCode then tells the two apart.
func (f *Finder) RealName(name string) string {
	file, err := f.Find(name)
	if err != nil || f.AnyCase && strings.EqualFold(file.Name, name) {
		return name
	}
	return file.Name
}

// Enter follows one entry of a folder.
func (f *Finder) Enter(folder *File, entry string) (*File, error) {
	return f.follow(folder, entry, new(trail))
}

func (f *Finder) top(name string) *File {
	if f.tops == nil {
		f.tops = map[string]*File{}
	}
	if f.tops[name] == nil {
		f.tops[name] = &File{Name: name, Mode: fs.ModeDir}
	}
	return f.tops[name]
}

// followPath follows an absolute path.
func (f *Finder) followPath(p string, links *trail) (*File, error) {
	volume, rest := f.Syntax.Split(p)
	if hasDrive(volume) {
		volume = strings.ToUpper(volume)
	}
	return f.follow(f.top(f.Syntax.Name(volume)), rest, links)
}

// follow takes the steps of a relative path from at.
func (f *Finder) follow(at *File, steps string, links *trail) (*File, error) {
	for step := range strings.SplitSeq(steps, "/") {
		err := f.step(1)
		switch {
		case err != nil:
		case !at.Mode.IsDir():
			err = fs.ErrNotExist
		case f.Checkout && (step == ".." && at.parent == nil || strings.EqualFold(step, ".git")):
			err = ErrOutside
		case step == ".." && at.parent != nil:
			at = at.parent
		case step != "" && step != "." && step != "..":
			at, err = f.enter(at, step, links)
		}
		if err != nil {
			return nil, err
		}
	}
	return at, nil
}

func (f *Finder) enter(folder *File, entry string, links *trail) (*File, error) {
	known, ok := folder.entered[entry]
	if ok {
		*links = append(*links, known.targets...)
		if len(*links) > maxLinks {
			return nil, ErrLinkLoop
		}
		return known.file, known.err
	}
	before := len(*links)
	file, err := f.look(folder, entry)
	if err == nil && file.Mode&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
		file, err = f.followLink(file, links)
	}
	if folder.entered == nil {
		folder.entered = map[string]outcome{}
	}
	if !errors.Is(err, ErrLinkLoop) { // that depends on the links before this one
		folder.entered[entry] = outcome{file, err, slices.Clone((*links)[before:])}
	}
	return file, err
}

// look returns an entry of a folder, which may be a link.
func (f *Finder) look(folder *File, entry string) (*File, error) {
	if folder.depth >= limit.Depth {
		return nil, ErrTooDeep
	}
	child := func(name string, mode fs.FileMode) *File {
		return &File{Name: path.Join(folder.Name, name), Mode: mode.Type(), parent: folder, depth: folder.depth + 1}
	}
	if f.Checkout || folder.listing != nil {
		if e := f.listed(folder, entry); e != nil {
			return child(e.Name(), e.Type()), nil
		}
	}
	if f.Checkout {
		return nil, absent(folder.listing.err)
	}

	if err := f.step(folder.depth); err != nil {
		return nil, err
	}
	info, err := fs.Lstat(f.FS, path.Join(folder.Name, entry))
	if err == nil {
		return child(entry, info.Mode()), nil
	}
	if f.AnyCase && !isSurelyMissing(f.FS, err) {
		if e := f.listed(folder, entry); e != nil {
			return child(e.Name(), e.Type()), nil
		}
		if folder.listing.err == nil {
			return nil, fs.ErrNotExist // Windows has errors of its own for a name that no file can have
		}
	}
	return nil, absent(err)
}

// A Caseless is a file system that can tell whether it finds names in any case.
type Caseless interface{ IgnoresCase() bool }

// isSurelyMissing reports whether err means that disk has no such file in any case.
// That saves a look through its folder.
func isSurelyMissing(disk fs.FS, err error) bool {
	c, ok := disk.(Caseless)
	return ok && c.IgnoresCase() && errors.Is(err, fs.ErrNotExist)
}

// absent returns the error for an entry that was not found: fs.ErrNotExist, unless err says more.
func absent(err error) error {
	if err == nil || errors.Is(err, syscall.ENOTDIR) {
		return fs.ErrNotExist
	}
	return err
}

// listed returns the entry of a folder that a name stands for, or nil.
func (f *Finder) listed(folder *File, name string) fs.DirEntry {
	alike := f.Alike(folder, name)
	for _, e := range alike {
		if e.Name() == name {
			return e
		}
	}
	if f.AnyCase && len(alike) > 0 {
		return alike[0]
	}
	return nil
}

// followLink returns what a link leads to.
func (f *Finder) followLink(link *File, links *trail) (*File, error) {
	file, err := link, error(nil)
	if link.Mode&fs.ModeSymlink != 0 || f.isJunction(link) {
		file, err = f.followTarget(link, links)
	}
	// Only the system can follow a link such as /dev/fd/3, or one to a volume that has no letter.
	if !f.Checkout && (file == link || errors.Is(err, fs.ErrNotExist)) {
		var info fs.FileInfo
		info, err = fs.Stat(f.FS, link.Name)
		if err == nil {
			file, link.Mode = link, info.Mode().Type()
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, ErrDangling
	}
	return file, err
}

// isJunction reports whether an irregular file is the other kind of link that Windows has.
func (f *Finder) isJunction(file *File) bool {
	if f.Syntax != Windows {
		return false
	}
	_, err := fs.ReadLink(f.FS, file.Name)
	return err == nil
}

func (f *Finder) followTarget(link *File, links *trail) (*File, error) {
	if len(*links) >= maxLinks {
		return nil, ErrLinkLoop
	}
	if err := f.step(link.depth); err != nil {
		return nil, err
	}
	target, err := fs.ReadLink(f.FS, link.Name)
	*links = append(*links, target)
	switch {
	case err != nil:
		return nil, err
	case f.Checkout && (path.IsAbs(target) || SyntaxOf(target) == Windows):
		return nil, ErrOutside
	case f.Syntax == Windows:
		name := Windows.Name(Windows.Resolve(Windows.Path(link.parent.Name), target))
		return f.followPath(Windows.Path(name), links)
	case path.IsAbs(target):
		return f.followPath(target, links)
	}
	return f.follow(link.parent, target, links)
}

// List returns the entries of a folder in order, or none if it is not one.
// The caller must not change them.
func (f *Finder) List(folder *File) ([]fs.DirEntry, error) {
	l := f.list(folder)
	if l.err != nil {
		return nil, l.err
	}
	if err := f.step(len(l.entries)); err != nil {
		return nil, err
	}
	return l.entries, nil
}

// Alike returns the entries of a folder whose names differ from name only in case, if at all.
func (f *Finder) Alike(folder *File, name string) []fs.DirEntry {
	const scansBeforeIndex = 16 // a load asks few names of most folders
	l := f.list(folder)
	if l.scans < scansBeforeIndex {
		l.scans++
		return scanFor(l.entries, strings.ToUpper(name))
	}
	if l.folded == nil {
		l.folded = make(map[string][]fs.DirEntry, len(l.entries))
		for _, e := range l.entries {
			key := strings.ToUpper(e.Name())
			l.folded[key] = append(l.folded[key], e)
		}
	}
	return l.folded[strings.ToUpper(name)]
}

// scanFor returns the entries whose name in upper case is key.
func scanFor(entries []fs.DirEntry, key string) (alike []fs.DirEntry) {
	want, _ := utf8.DecodeRuneInString(key)
	for _, e := range entries {
		first, _ := utf8.DecodeRuneInString(e.Name())
		if unicode.ToUpper(first) == want && strings.ToUpper(e.Name()) == key {
			alike = append(alike, e)
		}
	}
	return alike
}

func (f *Finder) list(folder *File) *listing {
	if folder.listing != nil {
		return folder.listing
	}
	l := &listing{err: f.step(folder.depth)}
	if l.err == nil && folder.Mode.IsDir() {
		l.entries, l.err = fs.ReadDir(f.FS, folder.Name)
	}
	folder.listing = l
	return l
}

// Read returns the content of a file, but no more than one byte past most. It spends no bytes.
func (f *Finder) Read(file *File, most int) (string, error) {
	if err := f.step(file.depth); err != nil {
		return "", err
	}
	opened, err := f.FS.Open(file.Name)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, int64(most)+1))
	return string(data), err
}
