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
