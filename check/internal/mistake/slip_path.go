package mistake

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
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
func (in *inspection) dotSlash(r rulespool.Rule) (miss, bool) {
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
		if _, exists := in.kindOf(first); !rooted || !exists || slices.Contains(systemFolders, first) {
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
func (in *inspection) absolutePath(r rulespool.Rule) (miss, bool) {
	pattern := hostfs.Slashes(r.Resource)
	start := workplace.FindString(pattern)
	if !in.Host.Checkout || !isForFiles(r) || r.Effect == rulespool.Allow || start == "" {
		return miss{}, false
	}
	const mostSteps = 20
	steps := strings.SplitN(pattern[len(start):], "/", mostSteps)
	for i := 1; i < len(steps) && !strings.HasPrefix(steps[i-1], ".") && !strings.ContainsAny(steps[i-1], "*?"); i++ {
		rest := strings.Join(steps[i:], "/")
		if _, exists := in.kindOf(strings.TrimRight(rest, "/*")); exists {
			how := miss{cause: "never applies if that path is in this checkout, since such a path is sent relative to it"}
			how.mended, how.onlyProse = withResources(r, rest), true
			return how, true
		}
	}
	return miss{}, false
}

// keptInside keeps a mend for paths in the project from loosening those outside it,
// which a pattern that starts with a wildcard matches too.
func (in *inspection) keptInside(r opencode.Rule, how miss) miss {
	isOpen := func(mended rulespool.Rule) bool { return strings.IndexAny(mended.Resource, "*?") == 0 }
	if !how.staysInside || r.Effect == rulespool.Deny || !slices.ContainsFunc(how.mended, isOpen) || in.spend(in.rank[r]) != nil {
		return how
	}
	name := how.mended[0].Action
	guarded, allDenied := r.Effect == rulespool.Allow && name == "read", false // by the prompt for .env files, at least
	for _, earlier := range in.written[:in.rank[r]-1] {
		plain := in.unwrap(earlier)
		bears := in.isPolicy(earlier) == in.isPolicy(r) && (earlier.Agent == "" || r.Agent == earlier.Agent)
		if !bears || !in.Matches(plain.Action, name) || !isOpen(plain) && !search.IsAbsolute(plain.Resource) {
			continue
		}
		guarded = guarded || plain.Effect > r.Effect
		allDenied = plain.Effect == rulespool.Deny && (allDenied || in.Matches(plain.Resource, search.AnyOf("*")))
	}
	switch pattern := how.mended[0].Resource; {
	case allDenied && !in.isPolicy(r):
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
func (in *inspection) bareFolder(r rulespool.Rule) (miss, bool) {
	pattern := hostfs.Slashes(r.Resource)
	folder := strings.TrimRight(pattern, "/")
	name := path.Base(folder)
	if !action.TakesPaths(r.Action) || folder == "" || strings.ContainsAny(name, "*?") || name == "." || name == ".." {
		return miss{}, false
	}
	how := miss{cause: "matches the folder's own name, and nothing in it", mended: withResources(r, folder+"/*")}
	isFolder, exists := in.kindOf(strings.TrimLeft(strings.TrimPrefix(folder, "**/"), "*"))
	switch {
	case folder != pattern:
		how.cause = "matches nothing, since no path is sent with a final slash"
	case r.Action == search.ExternalDirectory:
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
func (in *inspection) kindOf(relative string) (isFolder, exists bool) {
	if !fs.ValidPath(relative) || relative == "." {
		return false, false
	}
	name := search.DirectoryName(in.Host)
	isFolder = true
	for step := range strings.SplitSeq(relative, "/") {
		name = path.Join(name, step)
		if !isFolder {
			return false, false
		}
		info, err := fs.Lstat(in.Host.FS, name)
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
func (in *inspection) bareName(r rulespool.Rule) (miss, bool) {
	isHiddenName := strings.HasPrefix(r.Resource, ".") && !strings.Contains(r.Resource, "/")
	if r.Action != "read" || r.Effect != rulespool.Deny || !isHiddenName {
		return miss{}, false
	}
	var exceptions []rulespool.Rule // such as ".env.example", which hold in subfolders too
	for i := 0; i < len(in.written) && in.spend(1) == nil; i++ {
		if e := in.written[i].Rule; e.Action == r.Action && e.Effect != r.Effect && e.Resource != r.Resource && in.covers(r, e) {
			exceptions = append(exceptions, withResources(e, "*/"+e.Resource)...)
		}
	}
	for _, file := range in.hiddenFiles() {
		isExcepted := slices.ContainsFunc(exceptions, func(e rulespool.Rule) bool { return in.Matches(e.Resource, file) })
		if in.Matches(r.Resource, path.Base(file)) && !in.Matches(r.Resource, file) && !isExcepted {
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
func (in *inspection) findHiddenFiles() []string {
	const mostFolders, mostFiles = 100, 100
	files, folders := []string{}, []string{"."}
	for i := 0; i < min(len(folders), mostFolders); i++ {
		// What cannot be listed shows nothing.
		entries, _ := fs.ReadDir(in.Host.FS, path.Join(search.DirectoryName(in.Host), folders[i]))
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
