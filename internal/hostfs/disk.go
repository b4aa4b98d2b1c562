package hostfs

import (
	"io/fs"
	"path"
	"strings"
)

// A Disk is an FS, and the way that names are found on it. A file goes by its name
// in FS. A name that is not valid there, such as "../x" or "/x", lies outside a checkout.
type Disk struct {
	FS     fs.FS
	Syntax Syntax // of the names in FS, and of the targets of its links
	// AnyCase finds a name in any case and reads paths as Windows does, whether or not FS would.
	// A POSIX disk then counts as drive C.
	AnyCase bool
	// Checkout means that no name may leave FS or enter .git. Only what a folder
	// lists is found, so the way that the local system compares names plays no part.
	Checkout bool
}

// Finder returns a new Finder, for one job.
func (d Disk) Finder() *Finder { return &Finder{Disk: d} }

// Join returns the name of the path p, which may be relative to the folder called dir.
func (d Disk) Join(dir, p string) string {
	if d.Syntax == Windows {
		return Windows.Name(Windows.Resolve(Windows.Path(dir), p))
	}
	volume, rest := "", p
	if d.AnyCase {
		volume, rest = Windows.Split(p)
	}
	switch {
	case d.Checkout && (path.IsAbs(rest) || SyntaxOf(p) == Windows):
		return "/"
	case d.Checkout:
		return path.Join(dir, rest)
	case volume != "" && !strings.EqualFold(volume, "C:"): // the disk has no other drive
		return Windows.Name(Windows.Resolve("", p))
	}
	return POSIX.Name(POSIX.Resolve(POSIX.Path(dir), rest))
}

// Show returns a name as people know it: as the system's absolute path, or from the top of a checkout.
func (d Disk) Show(name string) string {
	if d.Checkout {
		return name
	}
	return d.Syntax.Native(d.Syntax.Path(name))
}
