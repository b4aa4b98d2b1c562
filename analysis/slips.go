package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
)

// A slip is a common way to write a rule that misses.
type slip struct {
	reason Reason
	cause  string
	remedy string // up to its suggestion
	// mend returns the resource pattern that the author may have meant, or "".
	// It is nil for the slips that are not in the resource pattern alone.
	mend func(t *target, pattern string) string
}

// The remedies. Only the first adds a rule, which may come to stand anywhere.
const (
	addRule      = "add a rule for"
	rewrite      = "write"
	changeAction = "change the action to"
)

var slips = []slip{
	{LetterCase, "they differ only in case, which matters except on Windows; write the rule in the request's case", "", nil},
	{ActionName, "the tool asks under another action name", changeAction, nil},
	{MCPName, `an MCP tool's action is its server's name, one "_" and its own name`, changeAction, nil},
	{Operator, "a command line is split at |, && and ; before any rule sees it", addRule, nil},
	{NoBreakSpace, "the pattern holds a no-break space, which matches no ordinary one", rewrite, (*target).mendSpaces},
	{Braces, "braces match only themselves, so each choice needs its own rule", addRule, (*target).mendBraces},
	{DoubleStar, "only an ending of one space and one star is optional", rewrite, (*target).mendDoubleStar},
	{Arguments, "a pattern must cover the whole command, arguments included", "to cover any, write", (*target).mendArguments},
	{Assignment, "a variable assignment before a command is part of its resource", addRule, (*target).mendAssignment},
	{HomeSpelling, "the home folder is spelled in two ways, and they are compared as text", addRule, (*target).mendHome},
	{WholeProject, `no path is sent with "./", and a "*" in its place also covers the paths outside the project`,
		addRule, (*target).mendWholeProject},
	{RootFile, `"**/" needs a slash, so it cannot stand for no folder`, addRule, (*target).mendRootFile},
	{BareName, "a pattern must cover the whole path, folders included", addRule, (*target).mendBareName},
	{Directory, "a folder's name does not cover what is in it", addRule, (*target).mendDirectory},
	{RelativePath, `a path inside the project is sent relative to the session's folder, with no "./"`,
		"if that is where this one lies, " + addRule, (*target).mendRelative},
}

func slipOf(reason Reason) slip {
	i := slices.IndexFunc(slips, func(s slip) bool { return s.reason == reason })
	if i < 0 {
		return slip{cause: text.Line(string(reason)), remedy: rewrite}
	}
	return slips[i]
}

var (
	assignments = regexp.MustCompile(`^(?:[A-Za-z_]\w*\+?=(?:'[^']*'|"(?s:\\.|[^"\\])*"|\$\([^)]*\)|(?s:\\.)|[^\s'"\\])*\s+)+`)
	homeFolder  = regexp.MustCompile(`(?:^|[\s="'*])(~|\$HOME|\$\{HOME\}|/root|` + userFolder + `)(?:[/\\\s]|$)`)
	rooted      = regexp.MustCompile(`^(?:[~.]|\$HOME|[A-Za-z]:)?[/\\]`)
	braces      = regexp.MustCompile(`\{[^{},]*,[^{}]*\}`)
	operators   = regexp.MustCompile(` *(?:\|\|?|&&|;) *`)
	anyFolders  = regexp.MustCompile(`^\*+[/\\]|([/\\])\*\*+[/\\]`)
)

const (
	slashes    = `/\`
	userFolder = `(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\\s*?]+`
)

// A target is one resource of a request, with what the slips need to know of it.
type target struct {
	platform         rulespool.Platform
	action, resource string
	line             []string // the request's resources near this one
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

func matchesInAnyCase(pattern, value string) bool {
	return rulespool.Match(pattern, value, rulespool.Windows)
}

// diagnose returns the first slip that explains why rule misses t, or "".
func (t *target) diagnose(rule rulespool.Rule) (reason Reason, suggestion string) {
	ownAction := rulespool.Match(rule.Action, t.action, t.platform)
	switch {
	case ownAction && t.matches(rule.Resource):
	case matchesInAnyCase(rule.Action, t.action) && matchesInAnyCase(rule.Resource, t.resource):
		if !t.hasOtherFlag(rule.Resource) {
			return LetterCase, ""
		}
	case ownAction:
		if part := t.partOfLine(rule); part != "" {
			return Operator, part
		}
		for _, s := range slips {
			if s.mend == nil {
				continue
			}
			mended := s.mend(t, rule.Resource)
			if mended != "" && t.matches(mended) {
				return s.reason, mended
			}
		}
	case t.action != "" && action.Meant(rule.Action) == t.action && t.matches(rule.Resource):
		return ActionName, t.action
	case mcpAction(rule.Action) != "" && rulespool.Match(mcpAction(rule.Action), t.action, t.platform) && t.matches(rule.Resource):
		return MCPName, mcpAction(rule.Action)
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
		pattern = pattern[i+1:]
		if i < 0 || !hasName(pattern) {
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

var noBreakSpaces = strings.NewReplacer("\u00a0", " ", "\u2007", " ", "\u202f", " ")

func (t *target) mendSpaces(pattern string) string {
	if mended := noBreakSpaces.Replace(pattern); mended != pattern {
		return mended
	}
	return ""
}

// mendBraces returns the choice that matches, as a shell would expand the braces.
func (t *target) mendBraces(pattern string) string {
	const maxChoices = 64
	choices := []string{pattern}
	for i := 0; i < len(choices); i++ {
		at := braces.FindStringIndex(choices[i])
		if at == nil && i > 0 && t.matches(choices[i]) {
			return choices[i]
		}
		if at == nil {
			continue
		}
		head, list, tail := choices[i][:at[0]], choices[i][at[0]+1:at[1]-1], choices[i][at[1]:]
		for choice := range strings.SplitSeq(list, ",") {
			if len(choices) < maxChoices {
				choices = append(choices, head+strings.TrimSpace(choice)+tail)
			}
		}
	}
	return ""
}

func (t *target) mendWholeProject(pattern string) string {
	rest, found := strings.CutPrefix(strings.ReplaceAll(pattern, `\`, "/"), "./")
	if !found || !t.isPath || hasName(rest) || !strings.Contains(rest, "*") || rooted.MatchString(t.resource) {
		return ""
	}
	return "*"
}

// mcpAction returns the action pattern for one such as "mcp__server__tool", or "".
func mcpAction(pattern string) string {
	rest, found := strings.CutPrefix(pattern, "mcp__")
	server, tool, hasTool := strings.Cut(rest, "__")
	switch {
	case !found || strings.Trim(server, "*?") == "":
		return ""
	case !hasTool:
		return strings.TrimSuffix(server, "*") + "_*"
	}
	return server + "_" + tool
}

// partOfLine returns the part of a pattern for a whole command line that stands
// for the command at t, if the line has a command for each part. A deny or an ask
// is after the last, such as the shell that a download is piped to.
func (t *target) partOfLine(rule rulespool.Rule) string {
	if !t.isShell || !strings.ContainsAny(rule.Resource, "|&;") {
		return ""
	}
	parts := operators.Split(rule.Resource, -1)
	own, next := "", 0
	for i, part := range parts {
		if strings.HasPrefix(part, "cd ") { // which is seldom a resource
			continue
		}
		for next < len(t.line) && !rulespool.Match(part, t.line[next], t.platform) {
			next++
		}
		if next == len(t.line) || len(parts) == 1 {
			return ""
		}
		if t.line[next] == t.resource && (rule.Effect == rulespool.Allow || i == len(parts)-1) {
			own = part
		}
		next++
	}
	return own
}
