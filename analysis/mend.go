package analysis

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
)

// This file undoes each slip: it gives the pattern that a rule's author may have meant.

const slashes = `/\`

var (
	rooted     = regexp.MustCompile(`^(?:[~.]|\$HOME|[A-Za-z]:)?[/\\]`)
	braces     = regexp.MustCompile(`\{[^{},]*,[^{}]*\}`)
	operators  = regexp.MustCompile(` *(?:\|\|?|&&|;) *`)
	anyFolders = regexp.MustCompile(`^\*+[/\\]|([/\\])\*\*+[/\\]`)
)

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
	if t.assignments == "" || !t.match(pattern, t.resource[len(t.assignments):]) {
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
	if !t.isPath || !hasName(pattern) || !t.match(pattern, t.base) {
		return ""
	}
	return "*/" + pattern
}

func (t *target) mendDirectory(pattern string) string {
	folder := strings.TrimRight(pattern, slashes)
	name := lastElement(folder)
	if !t.isPath || name == "" || strings.Contains(name, "*") {
		return ""
	}
	mended := t.mendRootFile(folder + "/*")
	if mended != "" && !t.matches(folder+"/*") {
		return mended
	}
	return folder + "/*"
}

// mendRelative does not know the session's folder, so it asks for a name in common.
func (t *target) mendRelative(pattern string) string {
	if !t.isPath || !rooted.MatchString(pattern) || rooted.MatchString(t.resource) {
		return ""
	}
	for t.budget.afford(len(pattern)) {
		i := strings.IndexAny(pattern, slashes)
		pattern = pattern[i+1:]
		if i < 0 || !hasName(pattern) {
			break
		}
		if t.matches(pattern) {
			return pattern
		}
	}
	return ""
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
	if !strings.Contains(pattern, "{") {
		return ""
	}
	choices := []string{pattern}
	for i := 0; i < len(choices) && t.budget.afford(2*stepsPerByte*len(choices[i])); i++ {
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
	const maxParts = 64 // more than a line can have commands for
	parts := operators.Split(rule.Resource, maxParts)
	own, next := "", 0
	for i, part := range parts {
		if strings.HasPrefix(part, "cd ") { // which is seldom a resource
			continue
		}
		for next < len(t.line) && !t.match(part, t.line[next]) {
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
