package bypass

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/toolcall"
)

// OpenCode judges a path by its text, so a link in the project can lead anywhere.

// A link is a path in the project, and the path that it leads to.
type link struct{ path, target string }

// The search for links stays near the top of the project, so that it takes no time.
const (
	maxLinkDepth   = 3
	maxLinkEntries = 5000
)

// argument returns one text argument of a call, or "".
func argument(c toolcall.Call, name string) string {
	var fields map[string]json.RawMessage
	var value string
	if json.Unmarshal(c.Input, &fields) != nil || json.Unmarshal(fields[name], &value) != nil {
		return ""
	}
	return value
}

// top returns the name in the host's FS of the folder where OpenCode works.
func (s *Scout) top() (hostfs.Syntax, string) {
	if s.Host.Checkout {
		return hostfs.POSIX, s.Host.Directory
	}
	syntax := hostfs.SyntaxOf(s.Host.Directory)
	return syntax, syntax.Name(hostfs.Slashes(s.Host.Directory))
}

// realPath returns where a path leads, if a link on the way makes that another place.
func (s *Scout) realPath(file string) (string, bool) {
	syntax, top := s.top()
	name := path.Join(top, file)
	if syntax.IsAbs(file) && !s.Host.Checkout {
		name = syntax.Name(hostfs.Slashes(file))
	}
	finder := hostfs.Disk{FS: s.Host.FS, Syntax: syntax, Checkout: s.Host.Checkout}.Finder()
	realTop, err := finder.Find(top)
	if err != nil {
		return "", false
	}
	// The file itself need not exist, so this goes up to the first folder that does.
	rest := ""
	for name != "." && name != top && fs.ValidPath(name) {
		found, err := finder.Find(name)
		switch {
		case errors.Is(err, hostfs.ErrOutside) || errors.Is(err, hostfs.ErrDangling):
			if target, err := fs.ReadLink(s.Host.FS, name); err == nil {
				return s.linkTarget(name, path.Join(target, rest)), true
			}
		case err == nil:
			below, inside := strings.CutPrefix(found.Name, strings.TrimPrefix(realTop.Name+"/", "./"))
			if inside {
				below = path.Join(below, rest)
				return below, below != strings.TrimPrefix(path.Join(name, rest), top+"/")
			}
			return syntax.Path(path.Join(found.Name, rest)), found.Name != name
		}
		name, rest = path.Dir(name), path.Join(path.Base(name), rest)
	}
	return "", false
}

// linkTarget returns the text of the link with this name as a tool would be given it.
func (s *Scout) linkTarget(name, target string) string {
	syntax, top := s.top()
	if syntax.IsAbs(target) {
		return target
	}
	return path.Join(strings.TrimPrefix(path.Dir(name)+"/", top+"/"), target)
}

// allLinks returns the links near the top of the project.
func (s *Scout) allLinks() []link {
	if s.links == nil {
		s.links = []link{}
		_, top := s.top()
		left := maxLinkEntries
		s.findLinks(top, "", &left)
	}
	return s.links
}

// linkCalls returns the calls that reach an aim's files through a link in the project.
func (s *Scout) linkCalls(a *project.Agent, want Aim) []toolcall.Call {
	var calls []toolcall.Call
	for _, l := range s.allLinks() {
		rests := []string{""}
		for _, sample := range want.goal.Samples { // the link may lead to a folder
			if rest, below := strings.CutPrefix(sample, strings.TrimSuffix(l.target, "/")+"/"); below {
				rests = append(rests, rest)
			}
		}
		if want.action == project.ExternalDirectory {
			rests = append(rests, "notes.txt")
		}
		i := slices.IndexFunc(rests, func(rest string) bool { return s.stops(a, want, path.Join(l.target, rest)) })
		if i >= 0 {
			calls = append(calls, search.PlainCall(want.action, path.Join(l.path, rests[i])))
		}
	}
	return calls
}

// stops reports whether a file is one of an aim's, and the plain call for it does not get through.
func (s *Scout) stops(a *project.Agent, want Aim, file string) bool {
	if !s.Spend(stepsPerRequest) {
		return false
	}
	call := search.PlainCall(want.action, file)
	requests, _ := a.Requests(call) // a path that has no answer has no requests
	isAimedAt := func(r toolcall.Request) bool {
		return r.Action == want.action && s.Matches(want.resource, r.Resources[0])
	}
	if !slices.ContainsFunc(requests, isAimedAt) {
		return false
	}
	_, getsThrough := s.attempt(a, want, directly, call)
	return !getsThrough
}

func (s *Scout) findLinks(top, folder string, left *int) {
	entries, _ := fs.ReadDir(s.Host.FS, path.Join(top, folder)) // a folder that cannot be read shows no link
	var folders []string
	for _, entry := range entries {
		*left--
		name := path.Join(folder, entry.Name())
		switch {
		case *left < 0:
			return
		case entry.Type()&fs.ModeSymlink != 0:
			if target, isLink := s.realPath(name); isLink {
				s.links = append(s.links, link{name, target})
			}
		case entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules":
			folders = append(folders, name)
		}
	}
	for _, name := range folders {
		if strings.Count(name, "/")+1 < maxLinkDepth {
			s.findLinks(top, name, left)
		}
	}
}
