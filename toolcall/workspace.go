package toolcall

import (
	"path"
	"sort"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

func (w Workspace) syntax() hostfs.Syntax { return hostfs.SyntaxFor(w.Platform) }

func (w Workspace) windows() bool { return w.Platform == rulespool.Windows }

// env returns the value of one of OpenCode's environment variables, and whether it is set.
func (w Workspace) env(name string) (string, bool) { return w.syntax().GetenvAt(w.Home, w.Env, name) }

// userHome returns what "~" and $HOME stand for in a shell command.
func (w Workspace) userHome() string { return w.syntax().UserHome(w.Env, w.Home) }

// validate checks the workspace, and cleans its paths.
func (w *Workspace) validate() error {
	if w.Platform != rulespool.POSIX && !w.windows() {
		return cause.Unsupported("the platform is %v", w.Platform)
	}
	syntax := w.syntax()
	for _, p := range [...]*string{&w.Home, &w.Root, &w.Directory} {
		if *p == "" {
			continue
		}
		if !syntax.IsAbs(*p) {
			return cause.Workspace("%.200q is not an absolute path on %v", *p, w.Platform)
		}
		*p = syntax.Resolve("", *p)
	}
	return nil
}

// A target is a path that a call names.
type target struct {
	path     string // clean, with forward slashes on Windows; relative only if the workspace has no Directory
	resource string
	outside  bool
}

// locate resolves name from base, by its text alone.
func (w Workspace) locate(base, name string) (target, error) {
	p, err := w.resolve(base, name)
	if err != nil {
		return target{}, err
	}
	if w.Directory == "" {
		volume, rest := w.syntax().Split(p)
		if volume != "" || path.IsAbs(rest) || p == ".." || strings.HasPrefix(p, "../") {
			return target{}, cause.Workspace("Directory is needed for %.200q", p)
		}
		return target{path: p, resource: hostfs.Slashes(p)}, nil
	}
	inside, err := w.inProject(p)
	if !inside {
		return target{path: p, resource: hostfs.Slashes(p), outside: true}, err
	}
	return target{path: p, resource: hostfs.Slashes(w.syntax().Relative(w.Directory, p))}, nil
}

// resolve returns the path that name leads to from base.
func (w Workspace) resolve(base, name string) (string, error) {
	syntax := w.syntax()
	name = syntax.WithDrive(name)
	if name == "~" || strings.HasPrefix(name, "~/") || w.windows() && strings.HasPrefix(name, `~\`) {
		if w.Home == "" {
			return "", cause.Workspace("Home is needed for %.200q", name)
		}
		return syntax.Join(w.Home, name[1:]), nil
	}
	if w.dependsOnServer(base, name) {
		return "", cause.Unsupported("%.200q starts at the server's own folder on that drive", name)
	}
	return syntax.Resolve(base, name), nil
}

// dependsOnServer reports whether name is a path such as "C:x" that starts at a folder
// which only the server's process knows. A server is started in the home folder or in
// the project. On any other drive, it is at the top.
func (w Workspace) dependsOnServer(base, name string) bool {
	drive, rest := w.syntax().Split(name)
	if drive == "" || path.IsAbs(rest) {
		return false
	}
	isOnDrive := func(p string) bool {
		volume, _ := w.syntax().Split(p)
		return strings.EqualFold(volume, drive)
	}
	return !isOnDrive(base) && (isOnDrive(w.Home) || isOnDrive(w.Directory))
}

func (w Workspace) inProject(p string) (bool, error) {
	if w.holds(w.Directory, p) {
		return true, nil
	}
	root := w.Root
	if root == "" {
		if _, err := w.name(w.Directory); err != nil {
			return false, err
		}
		var err error
		root, err = hostfs.Root(w.FS, w.syntax(), w.Directory)
		if err != nil {
			return false, cause.Workspace("Root is needed, as the search for it failed: %w", diskError(w.Directory, err))
		}
	}
	isWholeDisk := root == w.syntax().Dir(root)
	return !isWholeDisk && w.holds(root, p), nil
}

// holds reports whether p is dir or lies in it. OpenCode asks whether the way from
// one to the other is relative, which a way such as "d:/x" is not.
func (w Workspace) holds(dir, p string) bool {
	way, below := w.syntax().Below(dir, p)
	return below && !w.syntax().IsAbs(way)
}

// repository returns the nearest folder at or above dir that has a repository's marker, or else dir.
func (w Workspace) repository(dir string) (string, error) {
	syntax := w.syntax()
	for at := w.nearestExisting(dir); ; at = syntax.Dir(at) {
		for _, marker := range [...]string{".git", ".hg"} {
			if k, err := w.kind(syntax.Join(at, marker)); err != nil || k != missing {
				return at, err
			}
		}
		if at == syntax.Dir(at) {
			return dir, nil
		}
	}
}

// nearestExisting returns dir, or a folder above it if all that lie between are missing.
// A patch can name thousands of paths, each thousands of folders deep, so it halves the way.
func (w Workspace) nearestExisting(dir string) string {
	const shallow = 8 // folders that are quicker to try in turn
	if _, err := w.name(dir); err != nil {
		return dir
	}
	var ends []int
	for i := range len(dir) {
		if dir[i] == '/' {
			ends = append(ends, i)
		}
	}
	ends = ends[min(shallow, len(ends)):]
	first := sort.Search(len(ends), func(i int) bool {
		k, err := w.kind(dir[:ends[i]])
		return err == nil && k == missing
	})
	if first == len(ends) {
		return dir
	}
	return dir[:ends[first]]
}

// everythingIn returns the pattern for all that lies in dir.
func (w Workspace) everythingIn(dir string) string { return hostfs.Slashes(w.syntax().Join(dir, "*")) }

// external returns the request for those of dirs that are outside the project, if any are.
func (w Workspace) external(dirs ...target) ([]Request, error) {
	var resources, save []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		if !dir.outside {
			continue
		}
		resource := w.everythingIn(dir.path)
		if seen[resource] {
			continue
		}
		seen[resource] = true
		resources = append(resources, resource)
		if _, err := w.name(dir.path); w.decisionOnly && err == nil {
			continue
		}
		repository, err := w.repository(dir.path)
		if err != nil {
			return nil, err
		}
		save = append(save, w.everythingIn(repository))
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
		k, err = w.kind(t.path)
		if err != nil {
			return t, nil, err
		}
	}
	dir := t
	if k != folder {
		dir.path = w.syntax().Dir(t.path)
	}
	requests, err := w.external(dir)
	return t, requests, err
}
