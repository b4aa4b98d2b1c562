package check

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

var stars = regexp.MustCompile(`\*+`)

// sampleOf returns the plainest resource that a rule matches: the one that its author would think of.
func sampleOf(r rulespool.Rule) string {
	pattern := stars.ReplaceAllString(r.Resource, "*")
	switch {
	case r.Action == "shell" && len(pattern) > 1:
		if rest, open := strings.CutPrefix(pattern, "*"); open && strings.ContainsRune("-.<>", rune(rest[0])) {
			pattern = "x " + rest
		} else if open && !strings.ContainsRune(" /|&;", rune(rest[0])) {
			pattern = rest
		}
		if rest, open := strings.CutSuffix(pattern, "*"); open && !strings.ContainsAny(rest[max(len(rest)-1, 0):], " /=>|&;") {
			pattern = rest
		}
	case r.Action == "webfetch" && pattern == "*":
		pattern = "https://example.com/"
	case r.Action == "webfetch" && strings.HasPrefix(pattern, "*"):
		pattern = "https://" + strings.TrimPrefix(pattern, "*://")
	}
	return strings.NewReplacer("*", "x", "?", "x").Replace(pattern)
}

// decidingRule returns the rule or policy that gives a call its effect, if one does.
func (t *target) decidingRule(a actor, c toolcall.Call) (opencode.Rule, bool) {
	v, err := a.session.Trace(c)
	if err != nil {
		return opencode.Rule{}, false
	}
	if v.Outcome == toolcall.Withheld {
		return a.session.Rule(v.WithheldBy), true
	}
	for _, step := range v.Steps {
		if len(step.Denials) > 0 {
			return t.project.Policy(step.Denials[0].Policy), true
		}
		for _, resource := range step.Trace.Resources {
			if resource.Effect == v.Decision.Effect && !resource.Winner.IsZero() {
				return a.session.Rule(resource.Winner), true
			}
		}
	}
	return opencode.Rule{}, false
}
