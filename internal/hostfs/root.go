package hostfs

import (
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool/internal/limit"
)

// Root returns the top of the project that holds the path directory, as OpenCode
// finds it. That is the nearest repository at or above the directory's real path,
// or else the real path itself.
func Root(disk fs.FS, syntax Syntax, directory string) (string, error) {
	s := &rootSearch{Finder: Finder{Disk: Disk{FS: disk, Syntax: syntax, AnyCase: syntax == Windows}}}
	start := s.realPath(directory)
	root := s.repository(start)
	if root == "" {
		root = start
	}
	return root, s.err
}

// A rootSearch keeps its first error, apart from a file's absence.
type rootSearch struct {
	Finder
	err error
}

// repository returns the top of the repository that holds dir, or "".
func (s *rootSearch) repository(dir string) string {
	askedGit := false // once OpenCode has met a .git, the search is Git's own
	for at := dir; s.err == nil; at = s.Syntax.Dir(at) {
		marker := s.Syntax.Join(at, ".git")
		switch git := s.find(marker); {
		case git == nil:
			if !askedGit && s.find(s.Syntax.Join(at, ".hg")) != nil {
				return at
			}
		case !git.Mode.IsDir(): // a worktree or a submodule; Git looks no further
			target, ok := strings.CutPrefix(s.text(marker), "gitdir: ")
			if !ok {
				return ""
			}
			return s.workTree(at, s.Syntax.Resolve(at, target))
		default:
			if top := s.workTree(at, marker); top != "" {
				return top
			}
			askedGit = true
		}
		if at == s.Syntax.Dir(at) {
			break
		}
	}
	return ""
}

var (
	validHead       = regexp.MustCompile(`^(ref:\s*refs/|[0-9a-fA-F]{40})`)
	workTreeSetting = regexp.MustCompile(`(?im)^\s*worktree\s*=\s*"?([^"\r\n]*[^"\s])`)
)

// workTree returns the top of the files that the Git folder store keeps for dir,
// or "" if Git cannot use it.
func (s *rootSearch) workTree(dir, store string) string {
	store = s.realPath(store)
	common := s.Syntax.Resolve(store, s.text(s.Syntax.Join(store, "commondir")))
	has := func(name string) bool { return s.find(s.Syntax.Join(common, name)) != nil }
	// Git wants both folders. With neither, HEAD is a made-up disk's sign for a repository.
	if !validHead.MatchString(s.text(s.Syntax.Join(store, "HEAD"))) || !has(".") || has("objects") != has("refs") {
		return ""
	}
	setting := workTreeSetting.FindStringSubmatch(s.text(s.Syntax.Join(store, "config")))
	if setting == nil {
		return dir
	}
	if top := s.Syntax.Resolve(store, setting[1]); s.find(top) != nil {
		return s.realPath(top)
	}
	return ""
}

// find returns the file at the path p, or nil.
func (s *rootSearch) find(p string) *File {
	file, err := s.Find(s.Syntax.Name(p))
	s.note(p, err)
	return file
}

func (s *rootSearch) note(p string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) && s.err == nil {
		s.err = &fs.PathError{Op: "find", Path: p, Err: err}
	}
}

// realPath returns p without links, or p itself if it leads nowhere.
func (s *rootSearch) realPath(p string) string {
	file := s.find(p)
	if file == nil || s.Syntax.SameName(file.Name, s.Syntax.Name(p)) {
		return p
	}
	return s.Syntax.Path(file.Name)
}

// text returns one of Git's small files without its last line end, or "".
func (s *rootSearch) text(p string) string {
	file := s.find(p)
	if file == nil || !file.Mode.IsRegular() {
		return ""
	}
	content, err := s.Read(file, limit.FileBytes)
	s.note(p, err)
	return strings.TrimRight(content, "\r\n")
}
