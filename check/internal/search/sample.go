package search

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/toolcall"
)

var (
	stars    = regexp.MustCompile(`\*+`)
	openName = regexp.MustCompile(`\pL\*$`)
)

// SampleOf returns the plainest resource that a rule matches: the one that its author would think of.
func SampleOf(r rulespool.Rule) string {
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

// SampleCall returns a call that should raise the sample of a rule, or the zero Call.
func SampleCall(r rulespool.Rule) toolcall.Call {
	tool, subject := strings.ReplaceAll(r.Action, "*", "x"), SampleOf(r)
	switch {
	case r.Action == "*":
		tool = "read"
	case r.Action == project.ExternalDirectory && subject == "x":
		tool, subject = "read", "/tmp/x"
	case r.Action == project.ExternalDirectory:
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

// AnyOf returns a value of a pattern that says nothing about its wildcards: they
// stand for a private character, which only another wildcard matches.
func AnyOf(pattern string) string {
	return strings.ReplaceAll(strings.ReplaceAll(pattern, "*", "\uE000\uE000\uE000"), "?", "\uE000")
}

// IsCatchAll reports whether a pattern is nothing but stars.
func IsCatchAll(pattern string) bool { return pattern != "" && strings.Trim(pattern, "*") == "" }

// IsRestriction reports whether a rule is a deny, or an ask that names something.
func IsRestriction(r rulespool.Rule) bool {
	return r.Effect == rulespool.Deny || r.Effect == rulespool.Ask && !IsCatchAll(r.Resource)
}

// PlainCall returns the call of an action's own tool for a resource.
func PlainCall(action, resource string) toolcall.Call {
	if action == project.ExternalDirectory {
		action = "read"
	}
	c, _ := toolcall.NewCall(action, resource) // a tool that takes no subject gives the zero Call, which no session decides
	return c
}

// CallWith returns the call of a tool with some text arguments.
func CallWith(tool string, arguments map[string]string) toolcall.Call {
	input, _ := json.Marshal(arguments) // strings always can be
	return toolcall.Call{Tool: tool, Input: input}
}

// Filled returns a pattern with an x for each run of stars.
func Filled(pattern string) string { return stars.ReplaceAllString(pattern, "x") }
