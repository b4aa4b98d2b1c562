package opencode

import (
	"path"
	"strings"

	"github.com/rulespool/rulespool/internal/hostfs"
)

// Inside this package a file goes by its name in Host.FS. A name that is not
// valid there, such as "../x" or "/x", lies outside a checkout.

// layout returns the syntax of the disk's own paths. That is not OpenCode's where
// a checkout, or another system's disk, is judged for Windows.
func (d *disk) layout() hostfs.Syntax {
	if d.windows {
		return hostfs.Windows
	}
	return hostfs.POSIX
}

// join returns the name of the path p, which may be relative to the folder called dir.
func (d *disk) join(dir, p string) string {
	if d.windows {
		return hostfs.Windows.Name(hostfs.Windows.Resolve(hostfs.Windows.Path(dir), p))
	}
	volume, rest := d.syntax().Split(p)
	switch {
	case d.confined && (path.IsAbs(rest) || hostfs.SyntaxOf(p) == hostfs.Windows):
		return "/"
	case d.confined:
		return path.Join(dir, rest)
	case volume != "" && !strings.EqualFold(volume, "C:"): // the disk is drive C, and has no other
		return hostfs.Windows.Name(hostfs.Windows.Resolve("", p))
	}
	return hostfs.POSIX.Name(hostfs.POSIX.Resolve(hostfs.POSIX.Path(dir), rest))
}

// show returns name as origins give it.
func (d *disk) show(name string) string {
	if d.confined {
		return name
	}
	return d.layout().Native(d.layout().Path(name))
}

// underHome joins rest to home as OpenCode does, keeping a final slash.
func underHome(home, rest string) string {
	syntax := hostfs.SyntaxOf(home)
	joined := syntax.Join(home, rest)
	if strings.HasSuffix(syntax.Native(rest), syntax.Native("/")) && !strings.HasSuffix(joined, "/") {
		joined += "/"
	}
	return syntax.Native(joined)
}

// expandHome returns resource with a leading "~" or "$HOME" replaced.
func expandHome(resource, home string) string {
	if resource == "~" || resource == "$HOME" {
		return home
	}
	for _, prefix := range []string{"~/", "$HOME/", `$HOME\`} {
		if rest, ok := strings.CutPrefix(resource, prefix); ok {
			return underHome(home, rest)
		}
	}
	return resource
}

// belowHome returns a resource that starts with the home folder, with "~" in its place.
func belowHome(resource, home string) (string, bool) {
	rest, ok := strings.CutPrefix(hostfs.Slashes(resource), hostfs.Slashes(home))
	return "~" + rest, ok && len(home) > 1 && expandHome("~"+rest, home) == resource
}
