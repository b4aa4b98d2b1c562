package gitfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/limit"
)

// A tracked is an entry of the index.
type tracked struct {
	entry
	skipped bool   // a sparse checkout leaves it out
	stat    string // what git noted of the file when it last compared them
}

// readIndex returns the entries of the index that lie below the repository's folder.
func (r *repository) readIndex() ([]tracked, error) {
	listing, err := output(r.ctx, r.folder, "ls-files", "-z", "-t", "--stage", "--debug")
	if err != nil {
		return nil, err
	}
	entries, err := parseIndex(listing)
	for i := range entries {
		entries[i].repo = r
	}
	return entries, err
}

// parseIndex reads, for each entry, "TAG MODE ID STAGE", a tab, a path, a zero byte and some indented lines.
func parseIndex(listing string) ([]tracked, error) {
	count := strings.Count(listing, "\x00")
	if count > limit.Entries {
		return nil, fmt.Errorf("the number of files in git's index is %w of %d", rulespool.ErrLimit, limit.Entries)
	}
	entries := make([]tracked, 0, count)
	for listing != "" {
		record, rest, _ := strings.Cut(listing, "\x00")
		head, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head)
		if len(fields) != 4 || !hostfs.IsName(name) || name == "." {
			return nil, errors.New("git lists a malformed index")
		}
		for listing = rest; strings.HasPrefix(listing, " "); {
			_, listing, _ = strings.Cut(listing, "\n")
		}
		e := entry{name: path.Base(name), path: name, id: fields[2]}
		e.setMode(fields[1])
		entries = append(entries, tracked{e, fields[0] == "S", rest[:len(rest)-len(listing)]})
	}
	return entries, nil
}

// isUntouched reports whether a file has the time and size that the index notes, which is git's own test.
func (t *tracked) isUntouched(info fs.FileInfo) bool {
	at := info.ModTime()
	return strings.Contains(t.stat, fmt.Sprintf("mtime: %d:%d\n", at.Unix(), at.Nanosecond())) &&
		strings.Contains(t.stat, "size: "+strconv.FormatInt(info.Size(), 10)+"\t")
}
