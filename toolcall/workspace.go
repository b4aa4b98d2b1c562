package toolcall

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// The limits on a path to look at, in bytes. A real disk fails on much more, where FS might not.
const (
	maxPath = 4000
	maxName = 255
)

// validate checks the workspace, and cleans its paths.
func (w *Workspace) validate() error {
	if w.Platform != rulespool.POSIX {
		return cause.Unsupported("the platform is %v, not posix", w.Platform)
	}
	for _, p := range [...]*string{&w.Home, &w.Root, &w.Directory} {
		if *p == "" {
			continue
		}
		if !path.IsAbs(*p) {
			return cause.Workspace("%.200q is not an absolute path", *p)
		}
		*p = path.Clean(*p)
	}
	return nil
}

// A target is a path that a call names.
type target struct {
	path     string // clean; relative only if the workspace has no Directory
	resource string
	outside  bool
}

// locate resolves name from base, by its text alone.
func (w Workspace) locate(base, name string) (target, error) {
	if name == "~" || strings.HasPrefix(name, "~/") {
		if w.Home == "" {
			return target{}, cause.Workspace("Home is needed for %.200q", name)
		}
		name = w.Home + name[1:]
	}
	if !path.IsAbs(name) {
		name = cmp.Or(base, ".") + "/" + name
	}
	t := target{path: path.Clean(name)}
	switch {
	case w.Directory == "" && (path.IsAbs(t.path) || within("..", t.path)):
		return t, cause.Workspace("Directory is needed for %.200q", t.path)
	case w.Directory == "":
		t.resource = t.path
	case within(w.Directory, t.path):
		t.resource = relative(w.Directory, t.path)
	default:
		root, err := w.root()
		if err != nil {
			return t, err
		}
		if t.resource, t.outside = t.path, root == "/" || !within(root, t.path); !t.outside {
			t.resource = relative(w.Directory, t.path)
		}
	}
	t.resource = slashes(t.resource)
	return t, nil
}

func slashes(p string) string { return strings.ReplaceAll(p, `\`, "/") }

func within(dir, p string) bool {
	rest, found := strings.CutPrefix(p, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

func relative(dir, p string) string {
	up := ""
	for ; !within(dir, p); dir = path.Dir(dir) {
		up += "../"
	}
	return path.Join(".", up, p[len(dir):])
}

func (w Workspace) root() (string, error) {
	if w.Root != "" {
		return w.Root, nil
	}
	root, err := w.repository(w.Directory)
	if err != nil || root == w.Directory {
		return root, err
	}
	// OpenCode asks the version control system, so a marker is not enough.
	link, _ := w.kind(path.Join(root, ".git"))
	if head, _ := w.kind(path.Join(root, ".git/HEAD")); link != file && head != file {
		return "", cause.Workspace("Root is needed, as %.200q may or may not be a repository", root)
	}
	return root, nil
}

// repository returns the nearest folder at or above dir that is a repository, or else dir.
func (w Workspace) repository(dir string) (string, error) {
	for at := dir; ; at = path.Dir(at) {
		for _, marker := range [...]string{".git", ".hg"} {
			if k, err := w.kind(path.Join(at, marker)); err != nil || k != missing {
				return at, err
			}
		}
		if at == "/" {
			return dir, nil
		}
	}
}

// external returns the request for those of dirs that are outside the project, if any are.
func (w Workspace) external(dirs ...target) ([]Request, error) {
	var resources, save []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		if !dir.outside {
			continue
		}
		resource := slashes(path.Join(dir.path, "*"))
		if seen[resource] {
			continue
		}
		seen[resource] = true
		repository, err := w.repository(dir.path)
		if err != nil {
			return nil, err
		}
		resources, save = append(resources, resource), append(save, slashes(path.Join(repository, "*")))
	}
	if resources == nil {
		return nil, nil
	}
	return []Request{newRequest("external_directory", resources, save...)}, nil
}

// reach resolves a path that is of the given kind, and returns any request that comes before using it.
func (w Workspace) reach(name string, k kind) (target, []Request, error) {
	t, err := w.locate(w.Directory, name)
	if err != nil || !t.outside {
		return t, nil, err
	}
	if k == either {
		if k, err = w.kind(t.path); err != nil {
			return t, nil, err
		}
	}
	dir := t
	if k != folder {
		dir.path = path.Dir(t.path)
	}
	requests, err := w.external(dir)
	return t, requests, err
}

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
	case !path.IsAbs(p):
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
	return cmp.Or(p[1:], "."), nil
}

func (w Workspace) kind(p string) (kind, error) {
	name, err := w.name(p)
	if err != nil {
		return missing, err
	}
	switch info, err := fs.Stat(w.FS, name); {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return missing, nil
	case err != nil:
		return missing, diskError(p, err)
	case info.IsDir():
		return folder, nil
	case info.Mode().IsRegular():
		return file, nil
	}
	return special, nil
}

// list returns the entries of a folder, or none if there is no such folder.
func (w Workspace) list(dir string) ([]fs.DirEntry, error) {
	if k, err := w.kind(dir); k != folder {
		return nil, err
	}
	entries, err := fs.ReadDir(w.FS, cmp.Or(dir[1:], "."))
	return entries, diskError(dir, err)
}

// contents returns the text of a path whose kind is file.
func (w Workspace) contents(p string) (string, error) {
	data, err := fs.ReadFile(w.FS, p[1:])
	return string(data), diskError(p, err)
}

// diskError restates an error of FS with its path quoted.
func diskError(p string, err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		err = e.Err
	}
	if err != nil {
		return fmt.Errorf("cannot read %.200q: %w", p, err)
	}
	return nil
}
