// Package hostfs resolves paths and finds files on the machine that OpenCode runs
// on. That need not be the machine that RuleSpool runs on, so nothing here depends
// on the local system.
//
// A file has three spellings:
//
//	native          path            name in an fs.FS
//	/home/x         /home/x         home/x
//	C:\x            C:/x            C:/x
//	\\server\s\x    //server/s/x    UNC/server/s/x
//
// A path is clean and has forward slashes. It keeps the case that it was written in.
package hostfs

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
)

// A Syntax is a system's way of writing paths.
type Syntax uint8

// The syntaxes.
const (
	POSIX Syntax = iota
	Windows
)

// SyntaxFor returns the syntax of a platform.
func SyntaxFor(platform rulespool.Platform) Syntax {
	if platform == rulespool.Windows {
		return Windows
	}
	return POSIX
}

// SyntaxOf returns Windows if p starts with a drive or a network share, and otherwise POSIX.
func SyntaxOf(p string) Syntax {
	if hasDrive(p) || strings.HasPrefix(p, `\\`) {
		return Windows
	}
	return POSIX
}

func hasDrive(p string) bool {
	return len(p) >= 2 && p[1] == ':' && ('a' <= p[0] && p[0] <= 'z' || 'A' <= p[0] && p[0] <= 'Z')
}

// Slashes returns p with a forward slash for each backslash.
func Slashes(p string) string { return strings.ReplaceAll(p, `\`, "/") }

// Split returns the drive or share that p starts with, if any, and the rest.
// Both have forward slashes.
func (s Syntax) Split(p string) (volume, rest string) {
	if s == POSIX {
		return "", p
	}
	p = Slashes(p)
	if hasDrive(p) {
		return p[:2], p[2:]
	}
	after, doubled := strings.CutPrefix(p, "//")
	server, after, _ := strings.Cut(after, "/")
	share, after, _ := strings.Cut(strings.TrimLeft(after, "/"), "/")
	if !doubled || server == "" || share == "" {
		return "", p
	}
	return "//" + server + "/" + share, "/" + after
}

// IsAbs reports whether p means the same from every folder.
func (s Syntax) IsAbs(p string) bool {
	volume, rest := s.Split(p)
	return path.IsAbs(rest) && (s == POSIX || volume != "")
}

// Resolve returns the path that p leads to from the folder base, by their text
// alone. It is relative only if both are. A p such as "D:x" starts at the top of
// its drive, unless base is on that drive.
func (s Syntax) Resolve(base, p string) string {
	volume, rest := s.Split(p)
	baseVolume, from := s.Split(base)
	switch {
	case volume == "":
		volume = baseVolume
	case !strings.EqualFold(volume, baseVolume):
		from = "/"
	}
	if path.IsAbs(rest) {
		return volume + path.Clean(rest)
	}
	return volume + path.Join(cmp.Or(from, "."), rest)
}

// Join returns the path of rest below dir, even if rest looks absolute.
func (s Syntax) Join(dir, rest string) string { return s.Resolve(dir, "./"+rest) }

// Dir returns the folder that holds the path p. The top of a disk holds itself.
func (s Syntax) Dir(p string) string {
	volume, rest := s.Split(p)
	return volume + path.Dir(rest)
}

// Below returns what follows dir in the path p, if p is dir or lies in it. On Windows
// it ignores the case of ASCII letters alone, as OpenCode does: "É" is outside "é".
func (s Syntax) Below(dir, p string) (rest string, ok bool) {
	dir = strings.TrimSuffix(dir, "/")
	if len(p) < len(dir) {
		return "", false
	}
	start, rest := p[:len(dir)], p[len(dir):]
	if s == Windows {
		start, dir = lowerASCII(start), lowerASCII(dir)
	}
	if start != dir || rest != "" && rest[0] != '/' {
		return "", false
	}
	return strings.TrimPrefix(rest, "/"), true
}

func lowerASCII(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c - 'A' + 'a'
		}
	}
	return string(lower)
}

// SameName reports whether the system takes two names for the same.
func (s Syntax) SameName(a, b string) bool {
	return a == b || s == Windows && strings.EqualFold(a, b)
}

// Relative returns the way from dir to p. That is p itself if they are on different volumes.
func (s Syntax) Relative(dir, p string) string {
	for up := ""; ; up += "../" {
		if rest, ok := s.Below(dir, p); ok {
			return path.Join(".", up, rest)
		}
		parent := s.Dir(dir)
		if parent == dir {
			return p
		}
		dir = parent
	}
}

// Native returns the path p as the system writes it.
func (s Syntax) Native(p string) string {
	if s == POSIX {
		return p
	}
	return strings.ReplaceAll(p, "/", `\`)
}

// Name returns the name in an fs.FS of the absolute path p.
func (s Syntax) Name(p string) string {
	if s == Windows {
		switch {
		case strings.HasPrefix(p, "//?/") || strings.HasPrefix(p, "//./"):
			p = p[len("//?/"):]
		case strings.HasPrefix(p, "//"):
			p = "UNC" + p[1:]
		}
	}
	return cmp.Or(strings.Trim(p, "/"), ".")
}

// Path is the reverse of [Syntax.Name].
func (s Syntax) Path(name string) string {
	share, isShare := strings.CutPrefix(name, "UNC/")
	switch {
	case s == Windows && isShare:
		return s.Resolve("", "//"+share)
	case s == Windows && hasDrive(name):
		return s.Resolve("", name+"/")
	}
	return path.Join("/", name)
}

// Program returns the name by which OpenCode knows the program at p: in lower
// case, and on Windows without its extension.
func (s Syntax) Program(p string) string {
	_, rest := s.Split(p)
	name := strings.ToLower(path.Base(rest))
	if s == Windows {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

var unixDrive = regexp.MustCompile(`^/(?:([a-zA-Z]):(?:[\\/]|$)|(?:cygdrive/|mnt/)?([a-zA-Z])(?:/|$))`)

// WithDrive returns p with a leading "/c", "/c:", "/mnt/c" or "/cygdrive/c" made
// the drive "C:", on Windows. Those are the spellings of Git's bash, WSL and Cygwin.
func (s Syntax) WithDrive(p string) string {
	if s == POSIX {
		return p
	}
	match := unixDrive.FindStringSubmatch(p)
	if match == nil {
		return p
	}
	return strings.ToUpper(match[1]+match[2]) + ":/" + p[len(match[0]):]
}
