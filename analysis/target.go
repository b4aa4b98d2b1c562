package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
)

// The budget of one search for near misses, and its prices. A step takes a few nanoseconds.
const (
	stepsPerSearch = 100_000_000
	stepsPerRule   = 50   // for each resource
	stepsPerMiss   = 2000 // which bounds their number
	stepsPerByte   = 16   // that regular expressions read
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

	// Once the budget has run out nothing matches, so no diagnosis stands.
	budget *Budget
}

const userFolder = `(?:[A-Za-z]:)?[/\\](?:home|Users)[/\\][^/\\\s*?]+`

var (
	assignments = regexp.MustCompile(`^(?:[A-Za-z_]\w*\+?=(?:'[^']*'|"(?s:\\.|[^"\\])*"|\$\([^)]*\)|(?s:\\.)|[^\s'"\\])*\s+)+`)
	homeFolder  = regexp.MustCompile(`(?:^|[\s="'*])(~|\$HOME|\$\{HOME\}|/root|` + userFolder + `)(?:[/\\\s]|$)`)
)

func newTarget(platform rulespool.Platform, name, resource string, budget *Budget) *target {
	t := &target{platform: platform, action: name, resource: resource, base: lastElement(resource), budget: budget}
	t.isPath, t.isShell = action.TakesPaths(strings.ToLower(name)), strings.EqualFold(name, "shell")
	if t.isShell {
		t.assignments = assignments.FindString(resource)
	}
	if m := homeFolder.FindStringSubmatch(resource); m != nil {
		t.home = m[1]
	}
	return t
}

// matchOn is [rulespool.Match], within the budget.
func (t *target) matchOn(platform rulespool.Platform, pattern, value string) bool {
	const unitsPerWord = 64 // the matcher follows that many of a pattern at once
	steps := 1 + len(pattern)
	if star := strings.IndexByte(pattern, '*'); star >= 0 && star < len(pattern)-1 { // it may read the whole value
		steps += len(value) * (1 + len(pattern)/unitsPerWord)
	}
	return t.budget.afford(steps) && rulespool.Match(pattern, value, platform)
}

func (t *target) match(pattern, value string) bool { return t.matchOn(t.platform, pattern, value) }

func (t *target) matches(pattern string) bool { return t.match(pattern, t.resource) }

func (t *target) matchesInAnyCase(rule rulespool.Rule) bool {
	return t.matchOn(rulespool.Windows, rule.Action, t.action) && t.matchOn(rulespool.Windows, rule.Resource, t.resource)
}

// diagnose returns the first slip that explains why rule misses t, or "".
func (t *target) diagnose(rule rulespool.Rule) (reason Reason, suggestion string) {
	ownAction, mcp := t.match(rule.Action, t.action), mcpAction(rule.Action)
	switch {
	case ownAction && t.matches(rule.Resource):
	case t.matchesInAnyCase(rule):
		if !t.hasOtherFlag(rule.Resource) {
			return LetterCase, ""
		}
	case ownAction:
		return t.diagnoseResource(rule)
	case t.action != "" && action.Meant(rule.Action) == t.action && t.matches(rule.Resource):
		return ActionName, t.action
	case mcp != "" && t.match(mcp, t.action) && t.matches(rule.Resource):
		return MCPName, mcp
	}
	return "", ""
}

// diagnoseResource is diagnose for a rule whose action matches.
func (t *target) diagnoseResource(rule rulespool.Rule) (reason Reason, suggestion string) {
	if !t.budget.afford(stepsPerByte * len(rule.Resource)) {
		return "", ""
	}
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
