package opencode

import (
	"path"
	"strings"
)

// Inside this package a file goes by its name in Host.FS. A name that is not
// valid there, such as "../x" or "/x", lies outside a checkout.

// isWindowsPath reports whether p starts with a drive or a network share.
func isWindowsPath(p string) bool {
	return strings.HasPrefix(p, `\\`) || len(p) >= 2 && p[1] == ':' && 'a' <= p[0]|0x20 && p[0]|0x20 <= 'z'
}

// volume returns the part of name that ".." cannot leave on Windows.
func volume(name string) string {
	parts := strings.SplitN(name, "/", 4)
	switch {
	case isWindowsPath(name):
		return parts[0]
	case parts[0] == "UNC" && len(parts) >= 3:
		return strings.Join(parts[:3], "/")
	}
	return "."
}

// joinName returns the name of the path p, which may be relative to the folder called dir.
func joinName(dir, p string, windows bool) string {
	top := "."
	if windows {
		p = strings.ReplaceAll(strings.TrimPrefix(p, `\\?\`), `\`, "/")
		share, isShare := strings.CutPrefix(p, "//")
		if isShare {
			p = "UNC/" + share
		}
		if isShare || isWindowsPath(p) {
			dir = volume(p)
			p = "/" + p[len(dir):]
		}
		if top = volume(dir); top != "." {
			dir = dir[len(top):]
		}
	}
	if !path.IsAbs(p) {
		p = "/" + dir + "/" + p
	}
	return path.Join(top, path.Clean(p))
}

// absolutePath returns name as the system writes it.
func absolutePath(name string, windows bool) string {
	if !windows {
		return path.Join("/", name)
	}
	if volume(name) == name {
		name += "/"
	}
	if share, ok := strings.CutPrefix(name, "UNC/"); ok {
		name = "//" + share
	}
	return strings.ReplaceAll(name, "/", `\`)
}

// underHome joins rest to home as OpenCode does, keeping a final slash.
func underHome(home, rest string) string {
	windows := isWindowsPath(home)
	joined, slash := absolutePath(joinName(".", home+"/"+rest, windows), windows), "/"
	if windows {
		rest, slash = strings.ReplaceAll(rest, "/", `\`), `\`
	}
	if strings.HasSuffix(rest, slash) && !strings.HasSuffix(joined, slash) {
		joined += slash
	}
	return joined
}

// expandHome returns resource with a leading "~" or "$HOME" replaced.
func expandHome(resource, home string) string {
	if resource == "~" || resource == "$HOME" {
		return home
	}
	for _, prefix := range []string{"~/", "$HOME/", `$HOME\`} {
		if rest, ok := strings.CutPrefix(resource, prefix); ok {
			return underHome(home, rest)
		}
	}
	return resource
}
