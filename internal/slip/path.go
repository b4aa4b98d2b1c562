package slip

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
)

// This file has the slips in patterns for paths.

const slashes = `/\`

// systemFolders are the names that an absolute path may well start with.
var systemFolders = strings.Fields("app bin boot data dev etc home lib media mnt nix opt private proc root run " +
	"sbin srv sys tmp usr var workspace workspaces Applications Library System Users Volumes")

var (
	rooted = regexp.MustCompile(`^(?:[~.]|\$HOME|[A-Za-z]:)?[/\\]`)
	// workplace matches the folders below which people keep their checkouts.
	workplace = regexp.MustCompile(`^(?:(?:/home|(?:[A-Za-z]:)?/Users)/[^/*]+|/workspaces|/tmp)/`)
)

// isForFiles reports whether a rule's pattern is matched against the paths of files.
func isForFiles(r rulespool.Rule) bool {
	return r.Action == "read" || r.Action == "edit" || r.Action == "*"
}

func forward(pattern string) string { return strings.ReplaceAll(pattern, `\`, "/") }

// hasName reports whether a pattern holds more than wildcards and slashes.
func hasName(pattern string) bool { return strings.Trim(pattern, slashes+"*?") != "" }

// wholeProject is the case of dotSlash that has a reason of its own.
func wholeProject(r rulespool.Rule, _ *Facts) *Miss {
	rest, dotted := strings.CutPrefix(forward(r.Resource), "./")
	if !isForFiles(r) || !dotted || hasName(rest) || !strings.Contains(rest, "*") {
		return nil
	}
	return &Miss{Meant: With(r, "*"), Inside: true}
}

// dotSlash finds a path in the project that starts with "./", or with "/" as in .gitignore.
func dotSlash(r rulespool.Rule, f *Facts) *Miss {
	if !isForFiles(r) {
		return nil
	}
	m := &Miss{Cause: `matches nothing, since no tool sends a path that starts with "./"`, Inside: true}
	rest, dotted := strings.CutPrefix(forward(r.Resource), "./")
	if !dotted {
		var isRooted bool
		rest, isRooted = strings.CutPrefix(rest, "/")
		first, _, _ := strings.Cut(rest, "/")
		if _, exists := f.Stat(first); !isRooted || !exists || slices.Contains(systemFolders, first) {
			return nil
		}
		m.Cause = "starts at the top of the disk, but a path in the project is sent relative to it"
	}
	if rest == "" {
		rest = "*"
	}
	m.Meant = With(r, strings.Replace(rest, "**/*", "*", 1))
	return m
}

// absolutePath finds a rule that reaches a file of the project by the path that it has on someone's machine.
// The project may lie in any of its folders, so only a name in common shows that. Where the project's own
// path is known, Load says so exactly.
func absolutePath(r rulespool.Rule, f *Facts) *Miss {
	pattern := forward(r.Resource)
	if !isForFiles(r) || !rooted.MatchString(pattern) {
		return nil
	}
	const mostSteps = 20
	start := workplace.FindString(pattern)
	isLikely := f.IsCheckout && r.Effect != rulespool.Allow && start != ""
	m := &Miss{Unsure: true, Inside: true}
	for rest := pattern; hasName(rest) && len(m.Meant) < mostSteps; {
		var step string
		step, rest, _ = strings.Cut(rest, "/")
		if hasName(rest) {
			m.Meant = append(m.Meant, With(r, rest)...)
		}
		if len(pattern)-len(rest) <= len(start) {
			continue
		}
		isLikely = isLikely && !strings.HasPrefix(step, ".") && !strings.ContainsAny(step, "*?")
		if _, exists := f.Stat(strings.TrimRight(rest, "/*")); isLikely && exists {
			const cause = "never applies if that path is in this checkout, since such a path is sent relative to it"
			return &Miss{Cause: cause, Meant: With(r, rest), Mend: ByHand}
		}
	}
	return m
}

// usualFolders are the names that mean a folder even where the project has none.
var usualFolders = strings.Fields(".aws .git .github .gnupg .kube .opencode .ssh .terraform .venv node_modules secrets vendor")

// usualFile matches the names with no extension that mean a file outside the project.
var usualFile = regexp.MustCompile(`^(credentials|config|token|id_\w+|known_hosts|authorized_keys|passwd|shadow|sudoers|hosts|` +
	`\.\w+rc|\.\w*history|\.\w*profile|\.env|\.gitconfig|\.git-credentials|\.pgpass|\.vault-token)$`)

// toolAsFolder finds "read" or "write" where external_directory wants a folder.
func toolAsFolder(r rulespool.Rule, _ *Facts) *Miss {
	if r.Action != "external_directory" || !slices.Contains([]string{"read", "write", "edit"}, r.Resource) {
		return nil
	}
	return &Miss{
		Cause:  "is taken for a folder's name, since this action does not tell reading from writing",
		Remedy: `name folders here, as in "/tmp/*", and give read and edit their own rules for such paths`,
		Probes: probe(r, "/srv/other/*"),
	}
}

// variable matches a whole step of a path that is one. Names in lower case, such as "$id", are common in routes.
var variable = regexp.MustCompile(`(?:^|/)(\$[A-Z][A-Z_\d]+|\$\{\w+\}|\$env:\w+|%\w+%)(?:/|\*|$)`)

// pathVariable finds a variable of a shell. OpenCode expands only a leading $HOME, and has done so already.
func pathVariable(r rulespool.Rule, f *Facts) *Miss {
	if !action.TakesPaths(r.Action) || !strings.ContainsAny(r.Resource, "$%") {
		return nil
	}
	pattern := forward(r.Resource)
	at := variable.FindStringSubmatchIndex(pattern)
	if at == nil {
		return nil
	}
	before, written, after := pattern[:at[2]], pattern[at[2]:at[3]], pattern[at[3]:]
	name := strings.Trim(strings.TrimPrefix(written, "$env:"), "${}%")
	m := &Miss{Cause: "takes " + text.Brief(written) + " as plain text"}
	if before == "" && (name == "HOME" || name == "USERPROFILE") {
		m.Meant = With(r, forward(f.Home)+after)
		return m
	}
	m.Meant, m.Mend = With(r, cmp.Or(before, "/")+"value-of-"+name+after), ByHand
	m.Remedy = "write the path itself, or " + text.Brief("{env:"+name+"}") + " in place of the variable"
	return m
}

// bareFolder finds a folder's name with nothing after it.
func bareFolder(r rulespool.Rule, f *Facts) *Miss {
	if !action.TakesPaths(r.Action) {
		return nil
	}
	pattern := forward(r.Resource)
	folder := strings.TrimRight(pattern, "/")
	name := path.Base(folder)
	if folder == "" || strings.ContainsAny(name, "*?") || name == "." || name == ".." {
		return nil
	}
	m := &Miss{Cause: "matches the folder's own name, and nothing in it", Meant: With(r, folder+"/*")}
	isFolder, exists := f.Stat(strings.TrimLeft(strings.TrimPrefix(folder, "**/"), "*"))
	switch {
	case folder != pattern:
		m.Cause = "matches nothing, since no path is sent with a final slash"
	case r.Action == "external_directory":
		m.Cause = `matches nothing, since this action asks for a folder and "/*"`
		if path.Ext(name) != "" && path.Ext(name) != name || usualFile.MatchString(name) {
			m.Mend, m.Remedy = ByHand, "no rule here can name one file: use read and edit for that"
			m.Probes = []Probe{{Like: r, Resources: []string{path.Dir(folder) + "/*"}}}
		}
	case !isFolder && (exists || !slices.Contains(usualFolders, name)):
		m.Unsure = true
	case r.Effect != rulespool.Allow:
		m.Mend = AddAfter // a file may have that name too
	case r.Action == "read":
		m.Unsure = true // to read a folder lists it, which is all that an allow may be for
	}
	if atRoot := rootFile(m.Meant[0], f); atRoot != nil && f.request != nil { // "**/secrets" is one habit, with two slips
		m.Meant = append(m.Meant, atRoot.Meant...)
	}
	return m
}

var anyFolders = regexp.MustCompile(`(^|/)(?:\*\*+/)+`)

// rootFile finds a "**/" that was meant to stand for no folder too. A leading "*/" may be meant for subfolders alone.
func rootFile(r rulespool.Rule, f *Facts) *Miss {
	pattern := forward(r.Resource)
	if r.Action == "shell" || !strings.Contains(pattern, "*/") {
		return nil
	}
	// A star spans slashes, so one without each "**/" is enough unless there are several.
	var patterns []string
	spans := anyFolders.FindAllStringSubmatchIndex(pattern, 3)
	for _, span := range spans {
		patterns = append(patterns, pattern[:span[3]]+pattern[span[1]:])
	}
	if len(spans) > 1 {
		patterns = append(patterns, anyFolders.ReplaceAllString(pattern, "$1"))
	}
	if rest, found := strings.CutPrefix(pattern, "*/"); found && spans == nil && hasName(rest) {
		return &Miss{Meant: With(r, rest), Unsure: true}
	}
	if spans == nil || slices.Contains(patterns, "") {
		return nil
	}
	m := &Miss{Meant: With(r, patterns...), Mend: AddAfter}
	m.Cause = "misses " + text.Brief(f.Sample(m.Meant[0])) + `, since "**/" needs a slash`
	// What follows a leading "**/" may be a path outside the project, which is absolute and so matches.
	first, _, nested := strings.Cut(patterns[0], "/")
	mayBeOutside := nested && slices.Contains(systemFolders, first) && r.Effect == rulespool.Allow
	m.Unsure = mayBeOutside || !isForFiles(r) || !strings.Contains(r.Resource, "**/")
	return m
}

// IsTelling reports whether a file's name says what it holds, in whatever folder it lies.
func IsTelling(name string) bool { return strings.HasPrefix(name, ".") || secretName.MatchString(name) }

var secretName = regexp.MustCompile(`^(?:\.env|id_(?:[rd]sa|ecdsa|ed25519|\*)|credentials\b|secrets?\b)|\.(?:pem|key|p12|pfx|tfstate)$`)

// bareName finds the name of a file, such as ".env", that has a namesake in a subfolder.
func bareName(r rulespool.Rule, f *Facts) *Miss {
	if !isForFiles(r) || strings.Contains(r.Resource, "/") || !hasName(r.Resource) {
		return nil
	}
	m := &Miss{Meant: With(r, "*/"+r.Resource), Mend: AddAfter}
	// A deny on editing another file, such as ".gitignore", may be meant for the one at the top.
	isMeantAnywhere := secretName.MatchString(r.Resource) || r.Action == "read" && IsTelling(r.Resource)
	m.Unsure = r.Effect != rulespool.Deny || !isMeantAnywhere || r.Resource[0] == '*'
	if m.Unsure && f.request == nil {
		return nil // which spares a walk through the project
	}
	var exceptions []rulespool.Rule // such as ".env.example", which hold in subfolders too
	for _, e := range f.Rules {
		if e.Action == r.Action && e.Effect != r.Effect && e.Resource != r.Resource && f.Matches(r.Resource, e.Resource) {
			exceptions = append(exceptions, With(e, "*/"+e.Resource)...)
		}
	}
	if exceptions != nil {
		m.Remedy = "add " + text.Brief(m.Meant[0].Resource) + ", and its exceptions likewise"
		m.Meant, m.Mend = append(m.Meant, exceptions...), AddBefore
	}
	for _, file := range f.Files() {
		isExcepted := slices.ContainsFunc(exceptions, func(e rulespool.Rule) bool { return f.Matches(e.Resource, file) })
		if f.Matches(r.Resource, path.Base(forward(file))) && !f.Matches(r.Resource, file) && !isExcepted {
			m.Cause, m.Probes = "misses "+text.Brief(file)+", since a pattern must cover the whole path", probe(r, file)
			return m
		}
	}
	return nil
}
