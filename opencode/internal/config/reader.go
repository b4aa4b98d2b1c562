package config

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/tree"
)

// ErrNotFile means a name that leads to a folder, a device or the like.
var ErrNotFile = errors.New("not a regular file")

// An Error reports a file that cannot or will not be read.
type Error struct {
	At  tree.Place
	Err error
}

// A Reader reads files for one job. After its first error, it finds nothing more.
type Reader struct {
	*hostfs.Finder
	// Texts, unless it is nil, keeps the bytes of each file by the name that origins give it, and stands in for the disk.
	Texts map[string]string
	// Missed, unless it is nil, is told of each name that leads out of a checkout, or nowhere, through a link.
	Missed func(name string, err error)
	Err    *Error
}

// Reader returns a new Reader for the folder's disk.
func (f Folder) Reader() *Reader { return &Reader{Finder: f.Disk.Finder()} }

// Fail ends the job, unless it has ended.
func (r *Reader) Fail(at tree.Place, err error) {
	if r.Err == nil {
		r.Err = &Error{at, hostfs.Cause(err)}
	}
}

// Place returns the place that is all of the file called name.
func (r *Reader) Place(name string) tree.Place { return tree.Place{File: r.Show(name)} }

// Charge counts the bytes of something that is built for a place, and reports whether the job may go on.
func (r *Reader) Charge(at tree.Place, bytes int) bool {
	if err := r.Spend(bytes); err != nil {
		r.Fail(at, err)
	}
	return r.Err == nil
}

// Exists reports whether the use of name, which gave err, succeeded. It deals with every cause but absence.
func (r *Reader) Exists(name string, err error) bool {
	switch {
	case errors.Is(err, hostfs.ErrOutside) || errors.Is(err, hostfs.ErrDangling):
		if r.Missed != nil {
			r.Missed(name, err)
		}
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		r.Fail(r.Place(name), err)
	}
	return err == nil && r.Err == nil
}

// ReadText returns a file's content as UTF-8 text, without a byte order mark.
func (r *Reader) ReadText(name string) (string, error) {
	shown := r.Show(name)
	raw, known := r.Texts[shown]
	if !known {
		var err error
		raw, err = r.readBytes(name)
		if err != nil {
			return "", err
		}
		if r.Texts != nil {
			r.Texts[shown] = raw
		}
	}
	if err := r.Spend(len(shown) + len(raw)); err != nil {
		return "", err
	}
	if len(raw) > limit.FileBytes {
		return "", tree.ErrTooLarge
	}
	return unicode.UTF8BOM.NewDecoder().String(raw)
}

// readBytes returns a file's content, or enough of it to tell that it is too large.
func (r *Reader) readBytes(name string) (string, error) {
	f, err := r.Find(name)
	switch {
	case err != nil:
		return "", err
	case !r.Checkout && f.Name == "dev/null":
		return "", nil
	case !f.IsRegular():
		return "", ErrNotFile
	}
	return r.Read(f, limit.FileBytes)
}

// Frontmatter parses the head of the markdown file that origins call file, and counts what that takes.
func (r *Reader) Frontmatter(file, content string) tree.Frontmatter {
	front := tree.ReadFrontmatter(content)
	r.Charge(tree.Place{File: file}, front.Cost)
	return front
}

// MarkdownFiles returns the names in the folder called top that end in ".md" in any case. See [Reader.TakesExtension].
func (r *Reader) MarkdownFiles(top string, recursive bool) []string {
	f, err := r.Find(top)
	if !r.Exists(top, err) {
		return nil
	}
	names := r.appendMarkdown(nil, top, f, recursive, nil)
	if r.Err != nil {
		return nil
	}
	return names
}

// TakesExtension reports whether OpenCode reads a markdown file. Windows alone takes ".MD" for ".md".
func (r *Reader) TakesExtension(name string) bool { return r.AnyCase || strings.HasSuffix(name, ".md") }

// appendMarkdown appends the markdown files in the folder f, which is called dir and lies below the folders in above.
func (r *Reader) appendMarkdown(names []string, dir string, f *hostfs.File, recursive bool, above []*hostfs.File) []string {
	entries, err := r.List(f)
	switch {
	case slices.Contains(above, f):
		err = hostfs.ErrLinkLoop
	case len(above) > limit.Depth:
		err = hostfs.ErrTooDeep
	}
	if !r.Exists(dir, err) {
		return names
	}
	above = append(above, f)
	for _, e := range entries {
		if !tree.IsMarkdown(e.Name()) && (!recursive || e.Name() == ".git" && e.Type().IsRegular()) { // a submodule has such a file
			continue
		}
		name := dir + "/" + e.Name()
		entry, err := r.Enter(f, e.Name())
		exists := r.Exists(name, cmp.Or(r.Spend(len(name)), err)) // links can make many long names
		switch {
		case r.Err != nil:
			return names
		case exists && entry.Mode.IsDir() && recursive:
			names = r.appendMarkdown(names, name, entry, true, above)
		case exists && !entry.Mode.IsDir() && tree.IsMarkdown(name):
			names = append(names, name)
		}
	}
	return names
}

// A CommandFile is a markdown file that defines a command.
type CommandFile struct {
	Command string
	File    string // as origins give it
	Content string
}

// CommandFiles yields the commands in the configuration folder called dir.
func (r *Reader) CommandFiles(dir string) iter.Seq[CommandFile] {
	return func(yield func(CommandFile) bool) {
		for _, top := range []string{path.Join(dir, "command"), path.Join(dir, "commands")} {
			for _, name := range r.MarkdownFiles(top, true) {
				if !r.TakesExtension(name) {
					continue
				}
				content, err := r.ReadText(name)
				command := strings.TrimSuffix(name[len(top)+1:], ".md")
				if r.Exists(name, err) && !yield(CommandFile{command, r.Show(name), content}) {
					return
				}
			}
		}
	}
}

// PluginsIn returns the names of the scripts and folders that OpenCode loads from dir.
func (r *Reader) PluginsIn(dir string) (names []string) {
	var entries []fs.DirEntry
	f, err := r.Find(dir)
	if err == nil {
		entries, err = r.List(f)
	}
	if !r.Exists(dir, err) {
		return nil
	}
	for _, e := range entries {
		if ext := path.Ext(e.Name()); ext == ".js" || ext == ".ts" || !e.Type().IsRegular() {
			names = append(names, dir+"/"+e.Name())
		}
	}
	return names
}
