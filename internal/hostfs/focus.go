package hostfs

import (
	"io/fs"
	"path"
	"strings"
)

// IsName is [fs.ValidPath], but lets a name have bytes that are not UTF-8, as a disk does.
func IsName(name string) bool { return fs.ValidPath(strings.ToValidUTF8(name, "?")) }

// A Focus is a whole checkout, of which a report is about one folder.
type Focus struct {
	fs.FS
	// Folder is the one from which the report names files.
	Folder string
	// Expectations is the folder whose rulespool.jsonc applies.
	Expectations string
}

// FocusOf returns a checkout as a Focus, which is on its top unless it is one already.
func FocusOf(checkout fs.FS) Focus {
	if f, ok := checkout.(Focus); ok {
		return f
	}
	return Focus{checkout, ".", "."}
}

// Shown returns a name in the checkout as the report gives it. An absolute path stays as it is.
func (f Focus) Shown(name string) string {
	if f.Folder == "." || !IsName(name) || SyntaxOf(name).IsAbs(name) {
		return name
	}
	return path.Clean(POSIX.Relative("/"+f.Folder, path.Join("/", name)))
}

// Name is the reverse of Shown.
func (f Focus) Name(shown string) string {
	if f.Folder == "." || shown == "" || SyntaxOf(shown).IsAbs(shown) {
		return shown
	}
	return path.Join(f.Folder, shown)
}

// Stat implements fs.StatFS.
func (f Focus) Stat(name string) (fs.FileInfo, error) { return fs.Stat(f.FS, name) }

// Lstat implements fs.ReadLinkFS.
func (f Focus) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(f.FS, name) }

// ReadLink implements fs.ReadLinkFS.
func (f Focus) ReadLink(name string) (string, error) { return fs.ReadLink(f.FS, name) }

// ReadDir implements fs.ReadDirFS.
func (f Focus) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(f.FS, name) }
