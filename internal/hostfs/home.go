package hostfs

import "strings"

// UnderHome joins rest to home as OpenCode does, keeping a final slash.
func UnderHome(home, rest string) string {
	syntax := SyntaxOf(home)
	joined := syntax.Join(home, rest)
	if strings.HasSuffix(syntax.Native(rest), syntax.Native("/")) && !strings.HasSuffix(joined, "/") {
		joined += "/"
	}
	return syntax.Native(joined)
}

// ExpandHome returns resource with a leading "~" or "$HOME" replaced.
func ExpandHome(resource, home string) string {
	if resource == "~" || resource == "$HOME" {
		return home
	}
	for _, prefix := range []string{"~/", "$HOME/", `$HOME\`} {
		if rest, ok := strings.CutPrefix(resource, prefix); ok {
			return UnderHome(home, rest)
		}
	}
	return resource
}

// BelowHome returns a resource that starts with the home folder, with "~" in its place.
func BelowHome(resource, home string) (string, bool) {
	rest, ok := strings.CutPrefix(Slashes(resource), Slashes(home))
	return "~" + rest, ok && len(home) > 1 && ExpandHome("~"+rest, home) == resource
}
