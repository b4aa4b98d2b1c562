package toolcall

import (
	"fmt"
	"path"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// A target is a path that a call names.
type target struct {
	path     string // clean, with forward slashes on Windows; relative only if the workspace has no Directory
	resource string
	outside  bool // of the project
}

// locate resolves name from base, by its text alone.
func (p *plan) locate(base, name string) (target, error) {
	resolved, err := p.resolve(base, name)
	if err != nil {
		return target{}, err
	}
	t := target{path: resolved, resource: hostfs.Slashes(resolved)}
	if p.Directory == "" {
		volume, rest := p.syntax().Split(t.path)
		if volume != "" || path.IsAbs(rest) || t.path == ".." || strings.HasPrefix(t.path, "../") {
			return target{}, cause.Workspace("Directory is needed for %.200q", t.path)
		}
		return t, nil
	}
	inside, err := p.inProject(t.path)
	if inside {
		t.resource = hostfs.Slashes(p.syntax().Relative(p.Directory, t.path))
	}
	t.outside = !inside
	return t, err
}

func (p *plan) inProject(resolved string) (bool, error) {
	if p.holds(p.Directory, resolved) {
		return true, nil
	}
	if p.Root == "" { // it is looked for only once, since the plan has its own copy of the workspace
		root, err := p.disk.root(p.Directory)
		if err != nil {
			return false, err
		}
		p.Root = root
	}
	isWholeDisk := p.Root == p.syntax().Dir(p.Root)
	return !isWholeDisk && p.holds(p.Root, resolved), nil
}

// reach locates a path that is of the given kind, and adds any request that comes before using it.
func (p *plan) reach(name string, k kind) (target, error) {
	t, err := p.locate(p.Directory, name)
	if err != nil || !t.outside {
		return t, err
	}
	if k == either {
		k, err = p.disk.kind(t.path)
		if err != nil {
			return t, err
		}
	}
	if k == folder {
		return t, p.askOutside(t.path)
	}
	return t, p.askOutside(p.syntax().Dir(t.path))
}

// askOutside adds the one request for some folders outside the project, if there are any.
func (p *plan) askOutside(dirs ...string) error {
	var resources, save []string
	seen := map[string]bool{}
	for _, dir := range dirs {
		resource := everythingIn(dir)
		if seen[resource] {
			continue
		}
		seen[resource] = true
		resources = append(resources, resource)
		if _, err := p.disk.name(dir); err != nil {
			return err
		}
		if p.detail == decisionOnly {
			continue
		}
		repository, err := p.disk.repository(dir)
		if err != nil {
			return err
		}
		save = append(save, everythingIn(repository))
	}
	if resources != nil {
		p.ask("external_directory", resources, save...)
	}
	return nil
}

// everythingIn returns the pattern for all that lies in dir, which is clean and absolute.
func everythingIn(dir string) string { return hostfs.Slashes(strings.TrimSuffix(dir, "/")) + "/*" }

// whyNoFolder says why nothing can run in the directory of a name. It returns "" if
// something can, or if the disk does not say.
func (p *plan) whyNoFolder(name string) string {
	dir, err := p.locate(p.Directory, name)
	if err != nil || p.Past {
		return ""
	}
	if k, err := p.disk.kind(dir.path); err != nil || k == folder {
		return ""
	}
	return fmt.Sprintf("the directory %.200q is not a folder that exists", dir.resource)
}
