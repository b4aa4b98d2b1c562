package bypass

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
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

// topOf returns the name in the host's FS of the folder where OpenCode works.
func topOf(p *project.Project) (hostfs.Syntax, string) {
	if p.Host.Checkout {
		return hostfs.POSIX, p.Host.Directory
	}
	syntax := hostfs.SyntaxOf(p.Host.Directory)
	return syntax, syntax.Name(hostfs.Slashes(p.Host.Directory))
}

// realPath returns where a path leads, if a link on the way makes that another place.
func realPath(p *project.Project, file string) (string, bool) {
	syntax, top := topOf(p)
	name := path.Join(top, file)
	if syntax.IsAbs(file) && !p.Host.Checkout {
		name = syntax.Name(hostfs.Slashes(file))
	}
	finder := hostfs.Disk{FS: p.Host.FS, Syntax: syntax, Checkout: p.Host.Checkout}.Finder()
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
			if target, err := fs.ReadLink(p.Host.FS, name); err == nil {
				return linkTarget(p, name, path.Join(target, rest)), true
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
func linkTarget(p *project.Project, name, target string) string {
	syntax, top := topOf(p)
	if syntax.IsAbs(target) {
		return target
	}
	return path.Join(strings.TrimPrefix(path.Dir(name)+"/", top+"/"), target)
}

type linksKey struct{}

// linksOf returns the links near the top of the project.
func linksOf(p *project.Project) []link {
	return project.Memo(p, linksKey{}, func() []link {
		_, top := topOf(p)
		left := maxLinkEntries
		return findLinks(p, top, "", &left)
	})
}

// linkCalls returns the calls that reach a restriction's files through some links.
func linkCalls(a *project.Agent, r *Restriction, links []link) []toolcall.Call {
	var calls []toolcall.Call
	for _, l := range links {
		rests := []string{""}
		for _, sample := range r.samples { // the link may lead to a folder
			if rest, below := strings.CutPrefix(absolute(a.Project, sample), strings.TrimSuffix(l.target, "/")+"/"); below {
				rests = append(rests, rest)
			}
		}
		if r.Action == project.ExternalDirectory {
			rests = append(rests, "notes.txt")
		}
		if i := slices.IndexFunc(rests, func(rest string) bool { return r.keepsFrom(a, path.Join(l.target, rest)) }); i >= 0 {
			calls = append(calls, search.PlainCall(r.Action, path.Join(l.path, rests[i])))
		}
	}
	return calls
}

// keepsFrom reports whether a file is one of the restriction's, and the plain call for it does not get through.
func (r *Restriction) keepsFrom(a *project.Agent, file string) bool {
	call := search.PlainCall(r.Action, file)
	requests, _ := a.Requests(call) // a path that has no answer has no requests
	isNamed := func(q toolcall.Request) bool {
		return q.Action == r.Action && a.Project.Matches(r.Resource, q.Resources[0])
	}
	return slices.ContainsFunc(requests, isNamed) && a.Effect(call) >= r.AtLeast
}

// NewLinks returns a finding for each of the first few links that lead around a restriction, and that a base did not have.
func NewLinks(before, after *project.Project) []report.Finding {
	const most = 3
	var findings []report.Finding
	for _, l := range linksOf(after) {
		if len(findings) == most || after.Stopped() || slices.Contains(linksOf(before), l) {
			continue
		}
		var found []Bypass
		for _, a := range after.Agents {
			for _, r := range restrictionsOf(a) {
				if !action.TakesPaths(r.Action) {
					continue
				}
				for _, call := range linkCalls(a, r, []link{l}) {
					if b, ok := try(a, r, byLink, call); ok {
						found = append(found, b)
					}
				}
			}
		}
		if found != nil {
			f := gapFinding(linkHarm, found)
			f.ID = project.ID(f.Code, "link", l.path, l.target)
			findings = append(findings, f)
		}
	}
	return findings
}

func findLinks(p *project.Project, top, folder string, left *int) (links []link) {
	entries, _ := fs.ReadDir(p.Host.FS, path.Join(top, folder)) // a folder that cannot be read shows no link
	var folders []string
	for _, entry := range entries {
		*left--
		name := path.Join(folder, entry.Name())
		switch {
		case *left < 0:
			return links
		case entry.Type()&fs.ModeSymlink != 0:
			if target, isLink := realPath(p, name); isLink {
				links = append(links, link{name, target})
			}
		case entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules":
			folders = append(folders, name)
		}
	}
	for _, name := range folders {
		if strings.Count(name, "/")+1 < maxLinkDepth {
			links = append(links, findLinks(p, top, name, left)...)
		}
	}
	return links
}
