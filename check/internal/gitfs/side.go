package gitfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
)

// A Tree is an [*FS] or a [*WorkTree].
type Tree interface {
	fs.ReadLinkFS
	// Version identifies what a file or a submodule holds, even if that cannot be
	// read. It is "" if there is no such thing, or no way to tell.
	Version(name string) string
	// openPlain is Open, but refuses a file that has yet to go through a filter.
	openPlain(name string) (fs.File, error)
}

// An UnreadError reports a file or a submodule whose content is not at hand.
type UnreadError struct {
	Name   string
	Reason string // and how to get it
}

// Error returns the reason.
func (e *UnreadError) Error() string { return e.Reason }

// The reasons of an UnreadError.
const (
	notCheckedOut = `this submodule is not checked out; run "git submodule update --init --recursive" ` +
		`(submodules: recursive and fetch-depth: 0 in actions/checkout)`
	outOfDate = `this submodule is not at the commit that the change records; ` +
		`run "git submodule update --recursive", or "git add" to record the one that is there`
	takenOut    = `the work tree no longer has this submodule; check out the base with it in another folder, and compare with -base`
	lacksCommit = `this submodule lacks the base's commit; run "git fetch --unshallow" in it (fetch-depth: 0 in actions/checkout)`
	notFetched  = `this partial clone has not fetched it; "git diff BASE" fetches what differs, ` +
		`and "git sparse-checkout disable" the rest`
	filtered = `git stores it through a filter, which is never run; ` +
		`check out each side with the filter working ("git-crypt unlock", "git lfs pull") and compare the folders with -base`
)

func unreadIn(err error) *UnreadError {
	unread, _ := errors.AsType[*UnreadError](err)
	return unread
}

// A Side is one side of a change. For what it cannot read it gives what the other
// side has, or else nothing, so that no false difference is found, and it keeps a
// note. So its answers only hold together with [Side.Unread].
type Side struct {
	Own, Other Tree // Other is nil if there is no change

	mu      sync.Mutex
	unread  map[string]*UnreadError
	filters map[string][]string // see lostFilters, by folder
	links   map[string]string   // those that were read, and their targets
}

// Unread returns what was asked for and could not be read, in order.
func (s *Side) Unread() []*UnreadError {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []*UnreadError
	for _, unread := range s.unread {
		all = append(all, unread)
	}
	slices.SortFunc(all, func(a, b *UnreadError) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// LinksInto returns the links that were read and lead into a folder, with their targets.
func (s *Side) LinksInto(folder string) (links []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, target := range s.links {
		if strings.HasPrefix(path.Join(path.Dir(name), target)+"/", folder+"/") {
			links = append(links, name+"\x00"+target)
		}
	}
	slices.Sort(links)
	return links
}

// IsUnchanged reports whether a file or a submodule is plainly the same on both sides.
func (s *Side) IsUnchanged(name string) bool {
	version := s.Own.Version(name)
	return s.Other != nil && version != "" && version == s.Other.Version(name)
}

// ask puts a question about a name to the side's own tree, and if that cannot tell, to the other.
// It fails with an UnreadError only if neither can.
func ask[T any](s *Side, name string, question func(Tree, string) (T, error)) (T, error) {
	answer, err := question(s.Own, name)
	unread := unreadIn(err)
	if unread == nil {
		return answer, err
	}
	if s.Other != nil {
		if other, otherErr := question(s.Other, name); otherErr == nil {
			answer, err = other, nil
		}
	}
	if err != nil || !s.IsUnchanged(unread.Name) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unread = with(s.unread, unread.Name, unread)
	}
	return answer, err
}

func with[V any](m map[string]V, key string, value V) map[string]V {
	if m == nil {
		m = map[string]V{}
	}
	m[key] = value
	return m
}

func orMissing(err error) error {
	if unreadIn(err) != nil {
		return fs.ErrNotExist
	}
	return err
}

// Open implements [fs.FS].
func (s *Side) Open(name string) (fs.File, error) {
	f, err := ask(s, name, s.open)
	if unread := unreadIn(err); unread != nil && unread.Name == name {
		return (&entry{name: path.Base(name)}).open([]byte(blankFor(name))), nil
	}
	return f, orMissing(err)
}

// blankFor returns content that says nothing in a file of some name.
func blankFor(name string) string {
	if strings.HasPrefix(path.Ext(name), ".json") {
		return "{}"
	}
	return ""
}

func (s *Side) open(t Tree, name string) (fs.File, error) {
	f, err := t.openPlain(name)
	if _, isCommit := t.(*FS); err == nil && isCommit && t == s.Own && s.hadFilter(name) {
		return nil, &UnreadError{name, filtered}
	}
	return f, err
}

// hadFilter reports whether a file of the side's commit may have a filter that the other side has taken away.
func (s *Side) hadFilter(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for dir := name; s.Other != nil && dir != "."; {
		dir = path.Dir(dir)
		patterns, known := s.filters[dir]
		if !known {
			patterns = lostFilters(s.Own, s.Other, dir)
			s.filters = with(s.filters, dir, patterns)
		}
		if slices.ContainsFunc(patterns, func(p string) bool { return mayMatch(p, strings.TrimPrefix(name, dir+"/")) }) {
			return true
		}
	}
	return false
}

// ReadDir implements [fs.ReadDirFS].
func (s *Side) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := ask(s, name, func(t Tree, name string) ([]fs.DirEntry, error) { return fs.ReadDir(t, name) })
	if unreadIn(err) != nil {
		return nil, nil
	}
	return entries, err
}

// Stat implements [fs.StatFS].
func (s *Side) Stat(name string) (fs.FileInfo, error) {
	info, err := ask(s, name, func(t Tree, name string) (fs.FileInfo, error) { return fs.Stat(t, name) })
	return info, orMissing(err)
}

// Lstat implements [fs.ReadLinkFS].
func (s *Side) Lstat(name string) (fs.FileInfo, error) {
	info, err := ask(s, name, Tree.Lstat)
	return info, orMissing(err)
}

// ReadLink implements [fs.ReadLinkFS].
func (s *Side) ReadLink(name string) (string, error) {
	target, err := ask(s, name, Tree.ReadLink)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.links = with(s.links, name, target)
	return target, orMissing(err)
}
