package lint

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// systemFolders are the names that an absolute path may well start with.
var systemFolders = strings.Fields("app bin boot data dev etc home lib media mnt nix opt private proc root run " +
	"sbin srv sys tmp usr var workspace workspaces Applications Library System Users Volumes")

// isForFiles reports whether a rule's pattern is matched against the paths of files.
func isForFiles(r rulespool.Rule) bool {
	return r.Action == "read" || r.Action == "edit" || r.Action == "*"
}

// dotSlash finds a path in the project that starts with "./", or with "/" as in .gitignore.
func (p *Pass) dotSlash(r rulespool.Rule) (miss, bool) {
	if !isForFiles(r) {
		return miss{}, false
	}
	pattern := hostfs.Slashes(r.Resource)
	rest, dotted := strings.CutPrefix(pattern, "./")
	how := miss{cause: `matches nothing, since no tool sends a path that starts with "./"`, staysInside: true}
	if !dotted {
		var rooted bool
		rest, rooted = strings.CutPrefix(pattern, "/")
		first, _, _ := strings.Cut(rest, "/")
		if _, exists := p.kindOf(first); !rooted || !exists || slices.Contains(systemFolders, first) {
			return miss{}, false
		}
		how.cause = "starts at the top of the disk, but a path in the project is sent relative to it"
	}
	if rest == "" {
		rest = "*"
	}
	how.mended = withResources(r, strings.Replace(rest, "**/*", "*", 1))
	return how, true
}

// workplace matches the folders below which people keep their checkouts.
var workplace = regexp.MustCompile(`^(?:(?:/home|(?:[A-Za-z]:)?/Users)/[^/*]+|/workspaces|/tmp)/`)

// absolutePath finds a deny or an ask that reaches a file of a checkout by the path that it has on someone's machine.
// Where the folder's own path is known, Load says so exactly.
func (p *Pass) absolutePath(r rulespool.Rule) (miss, bool) {
	pattern := hostfs.Slashes(r.Resource)
	start := workplace.FindString(pattern)
	if !p.Host.Checkout || !isForFiles(r) || r.Effect == rulespool.Allow || start == "" {
		return miss{}, false
	}
	const mostSteps = 20
	steps := strings.SplitN(pattern[len(start):], "/", mostSteps)
	for i := 1; i < len(steps) && !strings.HasPrefix(steps[i-1], ".") && !strings.ContainsAny(steps[i-1], "*?"); i++ {
		rest := strings.Join(steps[i:], "/")
		if _, exists := p.kindOf(strings.TrimRight(rest, "/*")); exists {
			how := miss{cause: "never applies if that path is in this checkout, since such a path is sent relative to it"}
			how.mended, how.onlyProse = withResources(r, rest), true
			return how, true
		}
	}
	return miss{}, false
}

// keptInside keeps a mend for paths in the project from loosening those outside it,
// which a pattern that starts with a wildcard matches too.
func (p *Pass) keptInside(r opencode.Rule, how miss) miss {
	isOpen := func(mended rulespool.Rule) bool { return strings.IndexAny(mended.Resource, "*?") == 0 }
	if !how.staysInside || r.Effect == rulespool.Deny || !slices.ContainsFunc(how.mended, isOpen) {
		return how
	}
	name := how.mended[0].Action
	guarded, allDenied := r.Effect == rulespool.Allow && name == "read", false // by the prompt for .env files, at least
	for _, earlier := range p.written[:p.rank[r]-1] {
		plain := p.unwrap(earlier)
		bears := p.isPolicy(earlier) == p.isPolicy(r) && (earlier.Agent == "" || r.Agent == earlier.Agent)
		if !bears || !p.Matches(plain.Action, name) || !isOpen(plain) && !project.IsAbsolute(plain.Resource) {
			continue
		}
		guarded = guarded || plain.Effect > r.Effect
		allDenied = plain.Effect == rulespool.Deny && (allDenied || p.Matches(plain.Resource, search.AnyOf("*")))
	}
	switch pattern := how.mended[0].Resource; {
	case allDenied && !p.isPolicy(r):
		how.probes = []probe{probeOf(how.mended[0])}
		how.remedy = "write " + text.Brief(pattern) + `, and after it deny "/*" and "?:/*" so that outside paths stay denied`
		how.mended = append(how.mended, withResources(rulespool.Rule{Action: name, Effect: rulespool.Deny}, "/*", "?:/*")...)
	case guarded:
		how.onlyProse = true
		how.remedy = "a pattern that starts with a wildcard covers outside paths too, so name the project's folders, as in " +
			text.Brief("src/"+pattern)
	}
	return how
}

// usualFolders are names that mean a folder even where the project has none.
var usualFolders = strings.Fields(".aws .git .github .gnupg .kube .opencode .ssh .terraform .venv node_modules secrets vendor")

// usualFile matches the names with no extension that mean a file outside the project.
var usualFile = regexp.MustCompile(`^(credentials|config|token|id_\w+|known_hosts|authorized_keys|passwd|shadow|sudoers|hosts|` +
	`\.\w+rc|\.\w*history|\.\w*profile|\.env|\.gitconfig|\.git-credentials|\.pgpass|\.vault-token)$`)

// bareFolder finds a folder's name with nothing after it.
func (p *Pass) bareFolder(r rulespool.Rule) (miss, bool) {
	pattern := hostfs.Slashes(r.Resource)
	folder := strings.TrimRight(pattern, "/")
	name := path.Base(folder)
	if !action.TakesPaths(r.Action) || folder == "" || strings.ContainsAny(name, "*?") || name == "." || name == ".." {
		return miss{}, false
	}
	how := miss{cause: "matches the folder's own name, and nothing in it", mended: withResources(r, folder+"/*")}
	isFolder, exists := p.kindOf(strings.TrimLeft(strings.TrimPrefix(folder, "**/"), "*"))
	switch {
	case folder != pattern:
		how.cause = "matches nothing, since no path is sent with a final slash"
	case r.Action == project.ExternalDirectory:
		how.cause = `matches nothing, since this action asks for a folder and "/*"`
		if path.Ext(name) != "" && path.Ext(name) != name || usualFile.MatchString(name) {
			how.onlyProse, how.remedy = true, "no rule here can name one file: use read and edit for that"
			how.probes = []probe{{call: search.SampleCall(r), action: r.Action, resources: []string{path.Dir(folder) + "/*"}}}
		}
	case isFolder || !exists && slices.Contains(usualFolders, name):
		// To read a folder lists it, which is all that an allow may be for.
		if r.Action == "read" && r.Effect == rulespool.Allow {
			return miss{}, false
		}
		how.adds = r.Effect != rulespool.Allow // a file may have that name too
	default:
		return miss{}, false
	}
	return how, true
}

// kindOf looks for a relative path in the project. It follows no link.
func (p *Pass) kindOf(relative string) (isFolder, exists bool) {
	if !fs.ValidPath(relative) || relative == "." {
		return false, false
	}
	name := project.DirectoryName(p.Host)
	isFolder = true
	for step := range strings.SplitSeq(relative, "/") {
		name = path.Join(name, step)
		if !isFolder {
			return false, false
		}
		info, err := fs.Lstat(p.Host.FS, name)
		if err != nil {
			return false, false
		}
		isFolder = info.IsDir()
	}
	return isFolder, true
}

var anyFolders = regexp.MustCompile(`(^|/)(?:\*\*+/)+`)

// rootFile finds a "**/" that was meant to stand for no folder too.
func rootFile(r rulespool.Rule) (miss, bool) {
	if !isForFiles(r) || !strings.Contains(r.Resource, "**/") {
		return miss{}, false
	}
	// A star spans slashes, so one without each "**/" is enough unless there are several.
	var patterns []string
	spans := anyFolders.FindAllStringSubmatchIndex(r.Resource, 3)
	for _, span := range spans {
		patterns = append(patterns, r.Resource[:span[3]]+r.Resource[span[1]:])
	}
	if len(spans) > 1 {
		patterns = append(patterns, anyFolders.ReplaceAllString(r.Resource, "$1"))
	}
	if len(spans) == 0 || slices.Contains(patterns, "") {
		return miss{}, false
	}
	// What follows a leading "**/" may be a path outside the project, which is absolute and so matches.
	first, _, nested := strings.Cut(patterns[0], "/")
	if nested && slices.Contains(systemFolders, first) && r.Effect == rulespool.Allow {
		return miss{}, false
	}
	mended := withResources(r, patterns...)
	cause := "misses " + text.Brief(search.SampleOf(mended[0])) + `, since "**/" needs a slash`
	return miss{cause: cause, mended: mended, adds: true}, true
}

// bareName finds a deny on reading a hidden file, such as ".env", that has a namesake in a subfolder.
func (p *Pass) bareName(r rulespool.Rule) (miss, bool) {
	isHiddenName := strings.HasPrefix(r.Resource, ".") && !strings.Contains(r.Resource, "/")
	if r.Action != "read" || r.Effect != rulespool.Deny || !isHiddenName {
		return miss{}, false
	}
	var exceptions []rulespool.Rule // such as ".env.example", which hold in subfolders too
	for _, other := range p.written {
		if e := other.Rule; e.Action == r.Action && e.Effect != r.Effect && e.Resource != r.Resource && p.covers(r, e) {
			exceptions = append(exceptions, withResources(e, "*/"+e.Resource)...)
		}
	}
	for _, file := range p.hiddenFiles() {
		isExcepted := slices.ContainsFunc(exceptions, func(e rulespool.Rule) bool { return p.Matches(e.Resource, file) })
		if p.Matches(r.Resource, path.Base(file)) && !p.Matches(r.Resource, file) && !isExcepted {
			how := miss{cause: "misses " + text.Brief(file) + ", since a pattern must cover the whole path", adds: true}
			how.mended, how.excepts = append(withResources(r, "*/"+r.Resource), exceptions...), exceptions != nil
			how.probes = []probe{probeOf(withResources(r, file)[0])}
			if how.excepts {
				how.remedy = "add " + text.Brief(how.mended[0].Resource) + ", and its exceptions likewise"
			}
			return how, true
		}
	}
	return miss{}, false
}

// findHiddenFiles lists the hidden files in the first few subfolders of the project, breadth first.
func (p *Pass) findHiddenFiles() []string {
	const mostFolders, mostFiles = 100, 100
	files, folders := []string{}, []string{"."}
	for i := 0; i < min(len(folders), mostFolders); i++ {
		// What cannot be listed shows nothing.
		entries, _ := fs.ReadDir(p.Host.FS, path.Join(project.DirectoryName(p.Host), folders[i]))
		for _, e := range entries {
			switch hidden := e.Name()[0] == '.'; {
			case e.IsDir() && !hidden && !slices.Contains(usualFolders, e.Name()):
				folders = append(folders, path.Join(folders[i], e.Name()))
			case e.Type().IsRegular() && hidden && i > 0 && len(files) < mostFiles:
				files = append(files, path.Join(folders[i], e.Name()))
			}
		}
	}
	return files
}
