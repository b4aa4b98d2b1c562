package gitfs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
)

// A WorkTree is a folder on disk, with what a sparse checkout leaves out filled in
// from git's index. It is safe to share between goroutines.
type WorkTree struct {
	// IndexErr says why git could not list the index of a repository, if it could not.
	IndexErr error

	disk       fs.FS
	repos      []*repository
	tracked    map[string]*tracked
	skipped    map[string]*entry     // what the disk need not have, and the folders on the way there
	submodules map[string]*submodule // by their folders
}

type submodule struct {
	recorded   string // its commit in the index, if that is known
	checkedOut string // the commit on disk, if any
	unread     string // why it cannot be read, if it cannot
}

// OpenWorkTree returns disk, which is the absolute folder, as git knows it. It need not lie in a repository.
func OpenWorkTree(ctx context.Context, disk fs.FS, folder string) *WorkTree {
	w := &WorkTree{disk: disk, tracked: map[string]*tracked{}, skipped: map[string]*entry{}, submodules: map[string]*submodule{}}
	if top, _ := Locate(ctx, folder); isWorkTree(top) {
		w.IndexErr = w.add(&repository{ctx: ctx, folder: folder}, ".")
	}
	if len(w.tracked) == 0 {
		w.addListedSubmodules()
	}
	return w
}

// add notes the index of a repository whose folder is called at.
func (w *WorkTree) add(repo *repository, at string) error {
	w.repos = append(w.repos, repo)
	index, err := repo.readIndex()
	for i := range index {
		t := &index[i]
		name := path.Join(at, t.path)
		w.tracked[name] = t
		if t.skipped {
			w.addSkipped(name, &t.entry)
		}
		if t.submodule {
			w.addSubmodule(name, t)
		}
	}
	return err
}

func (w *WorkTree) addSkipped(name string, e *entry) {
	w.skipped[name] = e
	if name == "." {
		return
	}
	dir := path.Dir(name)
	if w.skipped[dir] == nil {
		w.addSkipped(dir, &entry{name: path.Base(dir), mode: fs.ModeDir})
	}
	w.skipped[dir].entries = append(w.skipped[dir].entries, e)
}

func (w *WorkTree) addSubmodule(name string, t *tracked) {
	inner := &repository{ctx: t.repo.ctx, folder: filepath.Join(t.repo.folder, filepath.FromSlash(t.path))}
	info, err := os.Lstat(inner.folder)
	s := &submodule{recorded: t.id}
	switch {
	case err != nil && !t.skipped, err == nil && !info.IsDir(): // it was deleted
		return
	case isWorkTree(inner.folder) && w.add(inner, name) == nil:
		s.checkedOut, _ = output(inner.ctx, inner.folder, "rev-parse", "HEAD") // without one, it is like no other
	default:
		s.unread = notCheckedOut
	}
	w.submodules[name] = s
}

var submodulePath = regexp.MustCompile(`(?m)^\s*path\s*=\s*"?([^"\r\n]*[^"\s])`)

// addListedSubmodules notes the empty submodules of a copy that has no index.
func (w *WorkTree) addListedSubmodules() {
	list, _ := w.readSmall(".gitmodules")
	for _, match := range submodulePath.FindAllStringSubmatch(string(list), -1) {
		if entries, err := fs.ReadDir(w.disk, match[1]); err == nil && len(entries) == 0 {
			w.submodules[match[1]] = &submodule{unread: notCheckedOut}
		}
	}
}

// readSmall reads a regular file of the disk, unless it is larger than any that a check reads.
func (w *WorkTree) readSmall(name string) ([]byte, fs.FileInfo) {
	info, err := fs.Lstat(w.disk, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit.LoadBytes {
		return nil, nil
	}
	data, err := fs.ReadFile(w.disk, name)
	if err != nil {
		return nil, nil
	}
	return data, info
}

// Since returns the submodules that the index has at another commit than base does. One
// that is not checked out at that commit hides the change, so from now on it cannot be read.
func (w *WorkTree) Since(base Tree) (changed []string) {
	for name, s := range w.submodules {
		if s.recorded == base.Version(name) {
			continue
		}
		changed = append(changed, name)
		if s.unread == "" && s.checkedOut != s.recorded {
			s.unread = outOfDate
		}
	}
	slices.Sort(changed)
	return changed
}

// Close stops git.
func (w *WorkTree) Close() {
	for _, repo := range w.repos {
		repo.close()
	}
}

// inUnread returns an error if the folder dir is a submodule that cannot be read, or lies in one.
func (w *WorkTree) inUnread(dir string) error {
	for ; len(w.submodules) > 0 && dir != path.Dir(dir); dir = path.Dir(dir) {
		if s := w.submodules[dir]; s != nil && s.unread != "" {
			return &UnreadError{dir, s.unread}
		}
	}
	return nil
}

// either asks the disk about a name, and else the index.
func either[T any](w *WorkTree, name string, disk func(fs.FS, string) (T, error), index func(*entry) (T, error)) (T, error) {
	if err := w.inUnread(path.Dir(name)); err != nil {
		return *new(T), err
	}
	answer, err := disk(w.disk, name)
	if e := w.skipped[name]; e != nil && errors.Is(err, fs.ErrNotExist) {
		return index(e)
	}
	return answer, err
}

func describe(e *entry) (fs.FileInfo, error) { return e, nil }

// Stat implements [fs.StatFS].
func (w *WorkTree) Stat(name string) (fs.FileInfo, error) { return either(w, name, fs.Stat, describe) }

// Lstat implements [fs.ReadLinkFS].
func (w *WorkTree) Lstat(name string) (fs.FileInfo, error) {
	return either(w, name, fs.Lstat, describe)
}

// ReadLink implements [fs.ReadLinkFS].
func (w *WorkTree) ReadLink(name string) (string, error) {
	return either(w, name, fs.ReadLink, func(e *entry) (string, error) {
		if e.mode != fs.ModeSymlink {
			return "", fs.ErrInvalid
		}
		target, err := e.content(name)
		return string(target), err
	})
}

// Open implements [fs.FS]. Only ReadDir lists all of a folder.
func (w *WorkTree) Open(name string) (fs.File, error) {
	return either(w, name, fs.FS.Open, func(e *entry) (fs.File, error) {
		if e.IsDir() {
			return e.open(nil), nil
		}
		data, err := e.plainContent(name)
		if err != nil {
			return nil, err
		}
		return e.open(data), nil
	})
}

// ReadDir implements [fs.ReadDirFS].
func (w *WorkTree) ReadDir(name string) ([]fs.DirEntry, error) {
	if err := w.inUnread(name); err != nil {
		return nil, err
	}
	entries, err := fs.ReadDir(w.disk, name)
	dir := w.skipped[name]
	if dir == nil || !dir.IsDir() || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return entries, err
	}
	for _, e := range dir.entries {
		entries = append(entries, fs.FileInfoToDirEntry(e))
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return slices.CompactFunc(entries, func(a, b fs.DirEntry) bool { return a.Name() == b.Name() }), nil
}

func (w *WorkTree) openPlain(name string) (fs.File, error) {
	f, err := w.Open(name)
	onDisk, ok := f.(*os.File)
	if err != nil || !ok {
		return f, err
	}
	start, _ := io.ReadAll(io.NewSectionReader(onDisk, 0, int64(len(lfsHeader)))) // a folder has none
	t := w.tracked[name]
	if isSealed(start) || t != nil && t.repo.lacksFilter(t.path) && w.Version(name) == t.id {
		_ = f.Close()
		return nil, &UnreadError{name, filtered}
	}
	return f, nil
}

// Version implements [Tree].
func (w *WorkTree) Version(name string) string {
	if s := w.submodules[name]; s != nil && s.unread != "" {
		return s.recorded
	} else if s != nil {
		return s.checkedOut
	}
	content, info := w.readSmall(name)
	switch t := w.tracked[name]; {
	case info != nil && t != nil && (t.isUntouched(info) || isStoredAs(t.id, content)):
		return t.id
	case info != nil:
		return fmt.Sprintf("%x", sha256.Sum256(content))
	case t == nil:
		return ""
	default:
		return w.versionOfOther(name, t)
	}
}

// versionOfOther returns the version of what is tracked, and is no regular file on the disk.
func (w *WorkTree) versionOfOther(name string, t *tracked) string {
	target, err := fs.ReadLink(w.disk, name)
	if t.skipped && errors.Is(err, fs.ErrNotExist) || err == nil && isBlob(t.id, []byte(hostfs.Slashes(target))) {
		return t.id
	}
	return ""
}
