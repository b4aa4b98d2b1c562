package search

import (
	"strings"

	"github.com/rulespool/rulespool/analysis"
)

// These syntaxes, and commandSyntax, say which text can be a resource. Each may
// take too much, since a session has the last word on a witness. What one rejects
// is never reported, so it rejects only what no agent could send in good faith.

// A pathSyntax reads a clean path.
type pathSyntax struct {
	drive   bool   // a drive letter, or the two slashes of a share, must come next
	prefix  string // what must come next
	ups     int    // how many more ".." may lead the path
	segment string // the current name: "", "." or "..", "*" for one star, or else "x"
	first   bool   // of a relative path, so that "." is the folder itself
	folder  bool   // the path must end in "/*"
	windows bool
}

func (s pathSyntax) Next(r rune) analysis.Syntax {
	if r == '\\' {
		r = '/'
	}
	switch {
	case s.drive && r == '/':
		s.drive, s.prefix = false, "/"
	case s.drive && isLetter(r):
		s.drive, s.prefix = false, ":/"
	case s.prefix != "" && rune(s.prefix[0]) == r:
		s.prefix = s.prefix[1:]
	case s.drive, s.prefix != "", r == 0, r == ':' && s.windows:
		return nil
	case r == '/' && s.segment == ".." && s.ups > 0:
		s.segment, s.first = "", false
		s.ups--
	case r == '/' && strings.Trim(s.segment, ".") == "":
		return nil
	case r == '/':
		s.segment, s.first, s.ups = "", false, 0
	case r == '.' && (s.segment == "" || s.segment == "."), r == '*' && s.segment == "":
		s.segment += string(r)
	default:
		s.segment = "x"
	}
	return s
}

func (s pathSyntax) Complete() bool {
	switch {
	case s.folder:
		return s.segment == "*"
	case s.segment == ".":
		return s.first
	case s.segment == "..":
		return s.ups > 0
	}
	return s.segment != ""
}

func (s pathSyntax) Marks() string {
	switch {
	case s.drive:
		return "CDEFGHIJKLMNOPQRSTUVWXYZAB/"
	case s.prefix != "":
		return s.prefix[:1]
	case s.folder:
		return "/"
	}
	return ""
}

// A starSyntax reads the one resource of every MCP tool, a star. It is true once it has.
type starSyntax bool

func (s starSyntax) Next(r rune) analysis.Syntax {
	if s || r != '*' {
		return nil
	}
	return starSyntax(true)
}

func (s starSyntax) Complete() bool { return bool(s) }
func (s starSyntax) Marks() string  { return "" }

// A urlSyntax reads an http or https URL.
type urlSyntax struct {
	scheme string // what is left of "https://"
	part   urlPart
}

type urlPart int

const (
	beforeHost urlPart = iota
	inHost
	beforePort
	inPort
	inPassword
	afterHost
)

func (s urlSyntax) Next(r rune) analysis.Syntax {
	afterColon := s.part == beforePort || s.part == inPort
	switch {
	case s.scheme == "s://" && r == ':':
		s.scheme = "//"
	case s.scheme != "" && strings.EqualFold(s.scheme[:1], string(r)):
		s.scheme = s.scheme[1:]
	case s.scheme != "":
		return nil
	case s.part == afterHost:
	case s.part == beforeHost && r == '[': // an IPv6 address is left to the session
		s.part = afterHost
	case r <= ' ', s.part == beforeHost && strings.ContainsRune(`/\?#:.@`, r):
		return nil
	case strings.ContainsRune(`/\?#`, r):
		if !s.Complete() {
			return nil
		}
		s.part = afterHost
	case r == '@':
		s.part = beforeHost
	case afterColon && isDigit(r):
		s.part = inPort
	case afterColon, s.part == inPassword:
		s.part = inPassword
	case r == ':':
		s.part = beforePort
	default:
		s.part = inHost
	}
	return s
}

func (s urlSyntax) Complete() bool {
	return s.part == inHost || s.part == inPort || s.part == afterHost
}

func (s urlSyntax) Marks() string {
	switch {
	case s.scheme == "s://":
		return "s:S"
	case s.scheme != "":
		return s.scheme[:1] + strings.ToUpper(s.scheme[:1])
	case s.part == beforePort:
		return "80"
	case s.part == inPassword:
		return "@"
	}
	return "/"
}

func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
