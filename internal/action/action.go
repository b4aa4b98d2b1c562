// Package action is the one list of OpenCode's tools, and of the names under which they ask.
package action

import (
	"cmp"
	"strings"
)

// IsCommon reports whether name is the action of one of OpenCode's usual tools.
func IsCommon(name string) bool {
	return IsKnown(name) && !strings.HasPrefix(name, "opencode_") && !strings.HasPrefix(name, "experimental_")
}

// renames gives the actions of V1 names.
var renames = map[string]string{"bash": "shell", "task": "subagent", "write": "edit", "patch": "edit", "apply_patch": "edit"}

// slips gives the actions of other names that people write and no tool uses.
var slips = map[string]string{"agent": "subagent", "multiedit": "edit", "skills": "skill"}

// FromV1 returns the action that a name in V1 configuration stands for.
func FromV1(name string) string { return cmp.Or(renames[name], name) }

// Meant returns the action that someone who wrote name, in any case, wanted
// instead, or "" if it is not a known mistake.
func Meant(name string) string {
	name = strings.ToLower(name)
	return cmp.Or(renames[name], slips[name])
}

// TakesPaths reports whether the resources of an action are paths.
func TakesPaths(name string) bool {
	return name == "read" || name == "edit" || name == "external_directory"
}
