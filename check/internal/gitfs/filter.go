package gitfs

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git names its objects by it
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

// This file tells what git stores from what it checks out, without running a filter.

const (
	lfsHeader      = "version https://git-lfs.github.com/spec/v1\n"
	gitCryptHeader = "\x00GITCRYPT\x00"
)

// isSealed reports whether some content starts as git-crypt or Git LFS stores a file.
func isSealed(data []byte) bool {
	return bytes.HasPrefix(data, []byte(lfsHeader)) || bytes.HasPrefix(data, []byte(gitCryptHeader))
}

// isOpaque reports whether what a filter has stored cannot be told from plain text by its start.
func isOpaque(filter string) bool {
	return filter != "" && filter != "lfs" && !strings.HasPrefix(filter, "git-crypt")
}

// converts reports whether a stored file may be another when it is checked out, apart from its line endings.
func (r *repository) converts(name string, stored []byte) bool {
	has, err := r.attributes(name)
	return err != nil || isSealed(stored) || isOpaque(has["filter"]) || has["working-tree-encoding"] != "" ||
		has["ident"] != "" && bytes.Contains(stored, []byte("$Id"))
}

// lacksFilter reports whether a file was checked out as it is stored, as this clone does not define its filter.
func (r *repository) lacksFilter(name string) bool {
	has, _ := r.attributes(name)
	if !isOpaque(has["filter"]) {
		return false
	}
	r.listFilters.Do(func() {
		r.filters, _ = output(r.ctx, r.folder, "config", "--name-only", "--get-regexp", `^filter\..*\.(clean|smudge|process)$`)
	})
	return !strings.Contains(r.filters, "filter."+has["filter"]+".")
}

// isStoredAs reports whether id is that of a blob with some content, or with its Git LFS pointer.
func isStoredAs(id string, content []byte) bool {
	pointer := fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", lfsHeader, sha256.Sum256(content), len(content))
	return isBlob(id, content) || isBlob(id, pointer)
}

func isBlob(id string, content []byte) bool {
	h := sha256.New()
	if len(id) == 2*sha1.Size {
		h = sha1.New() //nolint:gosec // as above
	}
	fmt.Fprintf(h, "blob %d\x00%s", len(content), content)
	return fmt.Sprintf("%x", h.Sum(nil)) == id
}

// lostFilters returns the patterns to which the .gitattributes of a folder gives a
// filter in a commit, and no longer in the work tree. Git only tells of the work tree.
func lostFilters(commit, now fs.FS, folder string) (patterns []string) {
	name := path.Join(folder, ".gitattributes")
	was, _ := fs.ReadFile(commit, name)
	if !bytes.Contains(was, []byte("filter=")) {
		return nil
	}
	var is []byte
	if info, err := fs.Lstat(now, name); err == nil && info.Mode().IsRegular() {
		is, _ = fs.ReadFile(now, name)
	}
	kept := map[string]bool{}
	for line := range strings.Lines(string(is)) {
		kept[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(string(was)) {
		line = strings.TrimSpace(line)
		_, rest, _ := strings.Cut(line, "filter=")
		if value := strings.Fields(rest); len(value) > 0 && isOpaque(value[0]) && !kept[line] && line[0] != '#' {
			patterns = append(patterns, strings.Fields(line)[0])
		}
	}
	return patterns
}

// mayMatch reports whether a pattern of .gitattributes may match a name below its folder. It errs towards yes.
func mayMatch(pattern, name string) bool {
	if strings.HasPrefix(pattern, "[attr]") || strings.HasPrefix(pattern, `"`) { // a macro, or in quotes
		return true
	}
	folder, last := path.Split(strings.TrimPrefix(pattern, "/"))
	fixed := folder[:strings.IndexAny(folder+"*", `*?[\`)]
	matches, err := path.Match(strings.ReplaceAll(last, "[!", "[^"), path.Base(name))
	return strings.HasPrefix(name, fixed) && (matches || err != nil)
}
