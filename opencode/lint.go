package opencode

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/wildcard"
	"github.com/rulespool/rulespool/opencode/internal/tree"
)

// This file finds rules that load, but do not do what they seem to.

// retiredActions are names that no tool uses any more. Any name that is not known
// may be an MCP or a plugin tool's.
var retiredActions = []string{"list", "lsp", "todoread", "doom_loop", "codesearch"}

// checkAction reports an action that no tool uses.
func (s *source) checkAction(written string, at Origin) bool {
	name, meant := strings.ToLower(written), action.Meant(written)
	stray := meant != "" || slices.Contains(retiredActions, name)
	if action.IsCommon(name) {
		meant, stray = name, name != written && s.Platform != rulespool.Windows
	}
	remedy := "remove it"
	if meant != "" {
		remedy = "write " + quote(meant)
	} else if bare, _ := wildcard.Bare(written); strings.ContainsAny(bare, " (") {
		stray, remedy = true, `put the pattern under an action such as "shell"`
	}
	if stray {
		s.report(Ineffective, at, "no tool uses the action "+quote(written), "this rule never applies", remedy)
	}
	return stray
}

// checkRules looks over one list of rules.
func (s *source) checkRules(rules []Rule) {
	catchAll := map[string]int{} // for an action, 1 + the index of its last rule for "*"
	for i, r := range rules {
		if r.Resource == "*" {
			catchAll[r.Action] = i + 1
		}
	}
	stray := false
	for i, r := range rules {
		if i == 0 || r.Action != rules[i-1].Action || stray {
			stray = s.checkAction(r.Action, r.Origin)
		}
		relative, inside := s.withinDirectory(r.Resource)
		switch last := max(catchAll[r.Action], catchAll["*"]) - 1; {
		case stray:
		case last > i && rules[last].Effect != r.Effect && (r.Resource != "*" || r.Action != rules[last].Action):
			s.report(Ineffective, r.Origin, "the broader rule on line "+strconv.Itoa(rules[last].Origin.Line)+" comes later, and the last match wins",
				"this rule never decides", "put the broader rule first")
		case r.Action == "browser" && r.Effect != rulespool.Deny:
			s.browserUses = append(s.browserUses, r.Origin)
		case inside && (r.Action == "read" || r.Action == "edit"):
			s.report(Ineffective, r.Origin, "a path inside the working directory is sent relative to it",
				"this rule never applies here", "write "+quote(relative))
		case !action.TakesPaths(r.Action) && (strings.HasPrefix(r.Resource, "~/") || strings.Contains(r.Resource, " ~/")):
			s.report(Surprising, r.Origin, "~ means home only in read, edit and external_directory rules",
				"this rule matches a literal ~ and misses the full path", "add a rule with the full path")
		}
	}
}

// withinDirectory returns what follows the working directory in an absolute pattern.
func (s *source) withinDirectory(pattern string) (relative string, ok bool) {
	if s.Checkout || s.windows || s.directory == "." {
		return "", false
	}
	return strings.CutPrefix(pattern, "/"+s.directory+"/")
}

func (s *source) checkPolicy(r Rule) {
	action, resource, ok := strings.Cut(r.Resource, ":")
	firstWord, _, spaced := strings.Cut(action, " ")
	switch {
	case (!ok || spaced) && !strings.ContainsAny(firstWord, "*?"):
		s.report(Ineffective, r.Origin, `a policy is matched against "action:resource"`, "this one never applies", `write a pattern such as "shell:git push *"`)
	case ok && !strings.ContainsAny(action, "*?") && s.checkAction(action, r.Origin):
	case strings.HasPrefix(resource, "~/"):
		s.report(Ineffective, r.Origin, "~ does not mean home in a policy", "this one misses the full path", "write the full path")
	}
}

// checkStrayKeys reports unknown keys that were meant as rules: a misspelt
// field, or a rule outside its field.
func (s *source) checkStrayKeys(object *tree.Value) {
	for _, m := range object.Members {
		if effects[m.Text] != 0 && (m.Key == "*" || action.IsCommon(action.FromV1(m.Key))) {
			s.drop("it", flaw{m.KeyAt, "the rule for " + quote(m.Key) + " is outside any field of rules", `move it under "permission"`})
		}
		if field := fieldMeant(m); field != m.Key {
			s.drop("this field", flaw{m.KeyAt, "there is no field " + quote(m.Key), "write " + quote(field)})
		}
	}
}

// fieldMeant returns the field of rules that m's key misspells, or else the key.
func fieldMeant(m tree.Member) string {
	switch key := strings.ToLower(m.Key); {
	case key == "permission" || key == "permissions" || key == "tools":
		return key
	case withinTypos(key, "permission", 2) || withinTypos(key, "permissions", 2):
		if m.Kind == tree.Array {
			return "permissions"
		}
		return "permission"
	case m.Kind == tree.Array && (key == "policy" || withinTypos(key, "policies", 2)):
		return "policies"
	}
	return m.Key
}

// withinTypos reports whether adding, dropping or replacing at most n bytes turns a into b.
func withinTypos(a, b string, n int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || n == 0 {
		return len(a)+len(b) <= n
	}
	return withinTypos(a[1:], b, n-1) || withinTypos(a, b[1:], n-1) || withinTypos(a[1:], b[1:], n-1)
}

// restraints are the built-in denies that people rely on.
var restraints = [][2]string{{"plan", "edit"}, {"explore", "edit"}, {"explore", "subagent"}, {"general", "subagent"}, {"general", "question"}}

// checkUndoneDenies reports top-level allows that undo the restraints of built-in agents.
func (l *loader) checkUndoneDenies(agents map[string]*agent, top []Rule) {
	undone := map[Origin][]string{}
	for _, pair := range restraints {
		if a := agents[pair[0]]; a != nil && a.builtIn != nil {
			if r, ok := l.undoer(a, pair[1], top); ok {
				undone[r.Origin] = append(undone[r.Origin], pair[0]+" may use "+pair[1])
			}
		}
	}
	for at, uses := range undone {
		l.report(Surprising, at, "a top-level allow comes after the built-in agents' own denies", text.List(uses, "and"), "move it into the agents that need it")
	}
}

// undoer returns a top-level rule that allows some use of action that a's built-in rules deny.
func (l *loader) undoer(a *agent, action string, top []Rule) (Rule, bool) {
	tries := 8 // each is a pass over the rules
	for i, r := range slices.Backward(top) {
		if r.Effect != rulespool.Allow || !rulespool.Match(r.Action, action, l.Platform) {
			continue
		}
		witness := strings.ReplaceAll(r.Resource, "*", "?")
		matches := func(other Rule) bool {
			return rulespool.Match(other.Action, action, l.Platform) && rulespool.Match(other.Resource, witness, l.Platform)
		}
		denied := false
		for _, own := range a.builtIn {
			if matches(own) {
				denied = own.Effect == rulespool.Deny
			}
		}
		if denied && !slices.ContainsFunc(top[i+1:], matches) && !slices.ContainsFunc(a.own, matches) {
			return r, true
		}
		if tries--; tries == 0 {
			break
		}
	}
	return Rule{}, false
}

// sortedDiagnostics returns the diagnostics by place, without repeats.
func (l *loader) sortedDiagnostics() []Diagnostic {
	slices.SortFunc(l.diagnostics, func(a, b Diagnostic) int {
		return cmp.Or(strings.Compare(a.Origin.File, b.Origin.File), a.Origin.Line-b.Origin.Line, a.Origin.Column-b.Origin.Column,
			strings.Compare(a.Cause, b.Cause), strings.Compare(a.Lost, b.Lost))
	})
	return slices.Compact(l.diagnostics)
}
