package check

import (
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

var (
	stars    = regexp.MustCompile(`\*+`)
	openName = regexp.MustCompile(`\pL\*$`)
)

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
	case (r.Action == "read" || r.Action == "edit") && openName.MatchString(pattern):
		pattern = strings.TrimSuffix(pattern, "*")
	case r.Action == "webfetch" && pattern == "*":
		pattern = "https://example.com/"
	case r.Action == "webfetch" && strings.HasPrefix(pattern, "*"):
		pattern = "https://" + strings.TrimPrefix(pattern, "*://")
	}
	return strings.ReplaceAll(strings.ReplaceAll(pattern, "*", "x"), "?", "x")
}

// probeOf returns the plainest call that a rule matches.
func probeOf(r rulespool.Rule) probe {
	return probe{call: sampleCall(r), action: anyOf(r.Action), resources: []string{sampleOf(r)}}
}

// sampleCall returns a call that should raise the sample of a rule, or the zero Call.
func sampleCall(r rulespool.Rule) toolcall.Call {
	tool, subject := strings.ReplaceAll(r.Action, "*", "x"), sampleOf(r)
	switch {
	case r.Action == "*":
		tool = "read"
	case r.Action == externalDirectory && subject == "x":
		tool, subject = "read", "/tmp/x"
	case r.Action == externalDirectory:
		tool = "read"
	case r.Resource == "*" && r.Action == "subagent":
		subject = "general"
	case r.Resource == "*" && everyday[tool] != nil:
		subject = everyday[tool][len(everyday[tool])-1] // the least likely to have a rule of its own
	}
	call, err := toolcall.NewCall(tool, subject)
	if err != nil && r.Resource == "*" {
		call, _ = toolcall.NewCall(tool, "") // a tool without a subject takes none
	}
	return call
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
