package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
)

// A slip is a common way to write a rule that misses.
type slip struct {
	reason Reason
	advice string // the cause, then the remedy up to its suggestion
	// mend returns the resource pattern that the author may have meant, or "".
	// It is nil for the slips that are not in the resource pattern alone.
	mend func(t *target, pattern string) string
}

var slips = []slip{
	{LetterCase, "they differ only in case, which matters except on Windows; write the rule in the request's case", nil},
	{ActionName, "the tool asks under another action name; change the action to", nil},
	{DoubleStar, `only an ending of one space and one star is optional; write`, (*target).mendDoubleStar},
	{Arguments, "a pattern must cover the whole command, arguments included; to cover any, write", (*target).mendArguments},
	{Assignment, "a variable assignment before a command is part of its resource; add a rule for", (*target).mendAssignment},
	{HomeSpelling, "the home folder is spelled in two ways, and they are compared as text; add a rule for", (*target).mendHome},
	{RootFile, `"**/" needs a slash, so it cannot stand for no folder; add a rule for`, (*target).mendRootFile},
	{BareName, "a pattern must cover the whole path, folders included; add a rule for", (*target).mendBareName},
	{Directory, "a folder's name does not cover what is in it; write", (*target).mendDirectory},
	{RelativePath, `a path inside the project is sent relative to the session's folder, with no "./"; if that is where this one lies, write`, (*target).mendRelative},
}

var (
	assignments = regexp.MustCompile(`^(?:[A-Za-z_]\w*\+?=(?:'[^']*'|"(?s:\\.|[^"\\])*"|\$\([^)]*\)|(?s:\\.)|[^\s'"\\])*\s+)+`)
	homeFolder  = regexp.MustCompile(`(?:^|[\s="'*])(~|\$HOME|\$\{HOME\}|/root|(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\\s*?]+)(?:[/\\\s]|$)`)
	rooted      = regexp.MustCompile(`^(?:[~.]|\$HOME|[A-Za-z]:)?[/\\]`)
	anyFolders  = regexp.MustCompile(`^\*+[/\\]|([/\\])\*\*+[/\\]`)
)

const slashes = `/\`

// A target is one resource of a request, with what the slips need to know of it.
type target struct {
	platform         rulespool.Platform
	action, resource string
	isPath, isShell  bool
	base             string // the last element of a path
	assignments      string // that start a command
	home             string // as the resource first spells it
}

func newTarget(platform rulespool.Platform, name, resource string) *target {
	t := &target{platform: platform, action: name, resource: resource, base: lastElement(resource)}
	t.isPath, t.isShell = action.TakesPaths(strings.ToLower(name)), strings.EqualFold(name, "shell")
	if t.isShell {
		t.assignments = assignments.FindString(resource)
	}
	if m := homeFolder.FindStringSubmatch(resource); m != nil {
		t.home = m[1]
	}
	return t
}

func (t *target) matches(pattern string) bool {
	return rulespool.Match(pattern, t.resource, t.platform)
}

// diagnose returns the first slip that explains why rule misses t, or "".
func (t *target) diagnose(rule rulespool.Rule) (reason Reason, suggestion string) {
	ownAction := rulespool.Match(rule.Action, t.action, t.platform)
	switch {
	case ownAction && t.matches(rule.Resource):
	case rulespool.Match(rule.Action, t.action, rulespool.Windows) && rulespool.Match(rule.Resource, t.resource, rulespool.Windows):
		if !t.hasOtherFlag(rule.Resource) {
			return LetterCase, ""
		}
	case ownAction:
		for _, s := range slips {
			if s.mend != nil {
				if mended := s.mend(t, rule.Resource); mended != "" && t.matches(mended) {
					return s.reason, mended
				}
			}
		}
	case t.action != "" && action.Meant(rule.Action) == t.action && t.matches(rule.Resource):
		return ActionName, t.action
	}
	return "", ""
}

// hasOtherFlag reports whether pattern names a one-letter flag that the command
// lacks. The case of such a flag is deliberate: "-d" is not "-D".
func (t *target) hasOtherFlag(pattern string) bool {
	words := strings.FieldsFunc(pattern, func(r rune) bool { return r == ' ' || r == '*' })
	return t.isShell && slices.ContainsFunc(words, func(word string) bool {
		return len(word) == 2 && word[0] == '-' && word[1] != '?' && !strings.Contains(t.resource, word)
	})
}

func (t *target) mendDoubleStar(pattern string) string {
	if !strings.HasSuffix(pattern, "**") {
		return ""
	}
	return strings.TrimRight(pattern, "*") + "*"
}

func (t *target) mendArguments(pattern string) string {
	if !t.isShell || pattern == "" || strings.Contains(pattern, "*") {
		return ""
	}
	return pattern + " *"
}

// mendAssignment keeps the assignments as they are. A star in their place could
// take a whole other command, which an allow must not.
func (t *target) mendAssignment(pattern string) string {
	if t.assignments == "" || !rulespool.Match(pattern, t.resource[len(t.assignments):], t.platform) {
		return ""
	}
	return t.assignments + pattern
}

func (t *target) mendHome(pattern string) string {
	if t.home == "" {
		return ""
	}
	m := homeFolder.FindStringSubmatchIndex(pattern)
	if m == nil || strings.ContainsAny(t.home, slashes) && strings.ContainsAny(pattern[m[2]:m[3]], slashes) {
		return "" // two full paths may well be two people's
	}
	return pattern[:m[2]] + t.home + pattern[m[3]:]
}

func (t *target) mendRootFile(pattern string) string {
	if !strings.Contains(pattern, "*/") && !strings.Contains(pattern, `*\`) {
		return ""
	}
	mended := anyFolders.ReplaceAllString(pattern, "$1")
	if t.isShell || !hasName(mended) {
		return ""
	}
	return mended
}

func (t *target) mendBareName(pattern string) string {
	if !t.isPath || !hasName(pattern) || !rulespool.Match(pattern, t.base, t.platform) {
		return ""
	}
	return "*/" + pattern
}

func (t *target) mendDirectory(pattern string) string {
	folder := strings.TrimRight(pattern, slashes)
	if name := lastElement(folder); !t.isPath || name == "" || strings.Contains(name, "*") {
		return ""
	}
	if mended := t.mendRootFile(folder + "/*"); mended != "" && !t.matches(folder+"/*") {
		return mended
	}
	return folder + "/*"
}

// mendRelative does not know the session's folder, so it asks for a name in common.
func (t *target) mendRelative(pattern string) string {
	if !t.isPath || !rooted.MatchString(pattern) || rooted.MatchString(t.resource) {
		return ""
	}
	for {
		i := strings.IndexAny(pattern, slashes)
		if pattern = pattern[i+1:]; i < 0 || !hasName(pattern) {
			return ""
		}
		if t.matches(pattern) {
			return pattern
		}
	}
}

func lastElement(path string) string { return path[strings.LastIndexAny(path, slashes)+1:] }

// hasName reports whether a path pattern holds more than wildcards and slashes.
func hasName(pattern string) bool {
	return strings.Trim(pattern, slashes+"*?") != ""
}
