package opencode

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/tree"
	"github.com/rulespool/rulespool/internal/wildcard"
)

// This file finds rules that load, but do not do what they seem to.

// retiredActions are names that no tool uses any more. Any name that is not known
// may be an MCP or a plugin tool's.
var retiredActions = []string{"list", "lsp", "todoread", "doom_loop", "codesearch"}

// checkAction reports a rule whose action no tool uses.
func (s sourceReader) checkAction(r rulespool.Rule, at Origin) bool {
	name, meant := strings.ToLower(r.Action), action.Meant(r.Action)
	if action.IsCommon(name) && name != r.Action && s.host.Platform != rulespool.Windows {
		meant = name
	}
	code, remedy := "unknown-action", "write "+quote(meant)
	bare, _ := wildcard.Bare(r.Action)
	switch {
	case meant != "":
	case slices.Contains(retiredActions, name):
		code, remedy = "retired-action", "remove it"
	case strings.ContainsAny(bare, " ("):
		remedy = `put the pattern under an action such as "shell"`
	default:
		return false
	}
	d := s.reportAs(code, Ineffective, at, "no tool uses the action "+quote(r.Action), "this rule never applies", remedy)
	if meant != "" {
		d.Meant = rulespool.Rule{Action: meant, Resource: r.Resource, Effect: r.Effect}
	}
	return true
}

// checkRules looks over one list of rules.
func (s sourceReader) checkRules(rules []Rule) {
	stray := false
	for i, r := range rules {
		if i == 0 || r.Action != rules[i-1].Action || stray {
			stray = s.checkAction(r.Rule, r.Origin)
		}
		relative, inside := s.withinDirectory(r.Resource)
		switch {
		case stray:
		case r.Action == "browser" && r.Effect != rulespool.Deny:
			s.browserUses = append(s.browserUses, r)
		case inside && (r.Action == "read" || r.Action == "edit"):
			s.reportAbsolute(r.Rule, r.Origin, relative)
		case !action.TakesPaths(r.Action) && (strings.HasPrefix(r.Resource, "~/") || strings.Contains(r.Resource, " ~/")):
			d := s.reportAs("literal-tilde", Surprising, r.Origin, "~ means home only in read, edit and external_directory rules",
				"this rule matches a literal ~ and misses the full path", "add a rule with the full path")
			d.Meant = r.Rule
			d.Meant.Resource = withHomeInWords(r.Resource, s.host.Home)
		}
	}
}

// withHomeInWords writes out home in each word of a pattern that starts with "~/".
func withHomeInWords(pattern, home string) string {
	words := strings.Split(pattern, " ")
	for i, word := range words {
		if rest, ok := strings.CutPrefix(word, "~/"); ok {
			words[i] = home + "/" + rest
		}
	}
	return strings.Join(words, " ")
}

// reportAbsolute reports a rule for an absolute path that tools send as relative.
func (s sourceReader) reportAbsolute(r rulespool.Rule, at Origin, relative string) {
	remedy := "write " + quote(relative)
	if r.Effect != rulespool.Deny && strings.IndexAny(relative, "*?") == 0 {
		remedy = "a pattern that starts with a wildcard covers outside paths too, so name the project's folders, as in " +
			quote("src/"+relative)
	}
	d := s.reportAs("absolute-path", Ineffective, at,
		"a path inside the working directory is sent relative to it", "this rule never applies here", remedy)
	d.Meant = rulespool.Rule{Action: r.Action, Resource: relative, Effect: r.Effect}
}

// withinDirectory returns what follows the working directory in an absolute pattern.
func (s sourceReader) withinDirectory(pattern string) (relative string, ok bool) {
	if s.host.Checkout || s.directory() == "." || !s.host.syntax().IsAbs(pattern) {
		return "", false
	}
	relative, ok = s.host.syntax().Below(hostfs.Slashes(s.host.Directory), hostfs.Slashes(pattern))
	return relative, ok && relative != ""
}

func (s sourceReader) checkPolicy(p Rule) {
	name, resource, ok := strings.Cut(p.Resource, ":")
	r := rulespool.Rule{Action: name, Resource: resource, Effect: p.Effect}
	firstWord, _, spaced := strings.Cut(name, " ")
	relative, inside := s.withinDirectory(resource)
	switch {
	case (!ok || spaced) && !strings.ContainsAny(firstWord, "*?"):
		d := s.reportAs("policy-form", Ineffective, p.Origin, `a policy is matched against "action:resource"`,
			"this one never applies", `write a pattern such as "shell:git push *"`)
		if whole := action.FromV1(p.Resource); action.IsKnown(whole) {
			d.Meant = rulespool.Rule{Action: whole, Resource: "*", Effect: p.Effect}
		} else if spaced {
			d.Meant = rulespool.Rule{Action: "shell", Resource: p.Resource, Effect: p.Effect}
		}
	case ok && !strings.ContainsAny(name, "*?") && s.checkAction(r, p.Origin):
	case inside && (name == "read" || name == "edit"):
		s.reportAbsolute(r, p.Origin, relative)
	case strings.HasPrefix(resource, "~/") || strings.HasPrefix(resource, "$HOME/"):
		d := s.reportAs("policy-home", Ineffective, p.Origin,
			"~ and $HOME do not mean home in a policy", "this one misses the full path", "write the full path")
		d.Meant = r
		d.Meant.Resource = hostfs.ExpandHome(resource, s.host.Home)
	}
}

// checkStrayKeys reports unknown keys that were meant as rules: a misspelt
// field, or a rule outside its field.
func (s sourceReader) checkStrayKeys(object *tree.Value) {
	for _, m := range object.Members {
		if effects[m.Text] != 0 && (m.Key == "*" || action.IsCommon(action.FromV1(m.Key))) {
			cause := "the rule for " + quote(m.Key) + " is outside any field of rules"
			s.drop("it", flaw{m.KeyAt, cause, `move it under "permission"`})
		}
		if field := fieldMeant(m); field != m.Key {
			s.drop("this field", flaw{m.KeyAt, "there is no field " + quote(m.Key), "write " + quote(field)})
			s.respell(m.KeyAt, field)
		}
	}
}

// fieldMeant returns the field of rules that m's key misspells, or else the key.
func fieldMeant(m tree.Member) string {
	switch key := strings.ToLower(m.Key); {
	case key == "permission" || key == "permissions" || key == "tools":
		return key
	case action.WithinTypos(key, "permission", 2) || action.WithinTypos(key, "permissions", 2):
		if m.Kind == tree.Array {
			return "permissions"
		}
		return "permission"
	case m.Kind == tree.Array && (key == "policy" || action.WithinTypos(key, "policies", 2)):
		return "policies"
	}
	return m.Key
}
