package shell

import (
	"regexp"
	"strings"
)

// An invocation follows the words of a command to tell what becomes of each.
type invocation struct {
	name    string // of the program, behind any "command" or "time"
	known   bool   // the name has been read
	wrapper string // the latest such word
	last    string // the previous word
	flagged bool   // an argument was an option
	special bool   // an option has changed the use of later arguments

	namesOptions, riskyOption bool // see checkOptions
}

// binds reports whether the arguments of a command, of bash or of zsh, name variables.
func binds(name string) bool {
	switch name {
	case "compgen", "declare", "export", "getln", "getopts", "local", "mapfile", "private", "read", "readarray",
		"readonly", "stat", "typeset", "unset", "vared", "zformat", "zparseopts", "zregexparse", "zstat", "zstyle":
		return true
	}
	return false
}

// follow takes the next word of a command.
func (s *scanner) follow(c *invocation, v value) {
	if !c.known {
		s.findName(c, v)
		return
	}
	s.checkOptions(c, v)
	switch {
	case c.name == "alias" && strings.Contains(v.text, "="):
		s.refuse(v.at, "it takes no alias definition")
	case c.name == "set" && (v.text == "keyword" || hasOption(v.text, "-", "k")):
		s.refuse(v.at, `it takes no "set -k"`)
	case c.name == "compgen" && s.dialect != Zsh && strings.HasPrefix(v.text, "-") && strings.ContainsAny(v.text, "CF"):
		s.refuse(v.at, `it takes no "compgen -C" or "compgen -F"`)
	}
	s.noteDeclared(c, v)
	u := c.use(v, s.dialect)
	if u == named {
		s.checkVariable(v)
	}
	s.bind(v, u)
	c.last, c.flagged = v.text, c.flagged || strings.HasPrefix(v.text, "-")
}

// noteDeclared takes any word after a command's name, even the target of a redirection.
func (s *scanner) noteDeclared(c *invocation, v value) {
	if (c.name == "declare" || c.name == "typeset" || c.name == "local") && v.text != v.literal {
		s.hazards.evaluates = true
	}
}

// findName takes a word that is the program's name, unless it is a wrapper or an option of one.
func (s *scanner) findName(c *invocation, v value) {
	switch w := v.text; {
	case c.wrapper == "exec" && takesName.MatchString(c.last):
		c.last = ""
	case c.wrapper != "" && c.wrapper != "-" && strings.HasPrefix(w, "-"):
		c.last = w
	case w == "builtin" || w == "command" || w == "time" || w == "coproc" || w == "!",
		s.dialect != Bash && (w == "noglob" || w == "nocorrect" || w == "exec" || w == "-"):
		c.wrapper, c.last = w, ""
	default:
		c.name, c.known, c.last = w, true, ""
		s.hazards.evaluates = s.hazards.evaluates || w == "eval"
		if w == "emulate" && s.dialect != Bash {
			s.refuse(v.at, `outside bash, it takes no "emulate"`)
		}
	}
}

var (
	assignsExpansion = regexp.MustCompile("=[($`]")
	takesName        = regexp.MustCompile(`^-[cl]*a$`) // the option of exec that the next word belongs to
	waitsInto        = regexp.MustCompile(`^-[nf]*p`)
)

// use returns what the command does with its next argument.
func (c *invocation) use(v value, d Dialect) use {
	special := c.special
	switch c.name {
	case "let":
		return computed
	case "exit", "return", "shift", "break", "continue", "integer", "float", "bye", "logout":
		if d != Bash {
			return computed
		}
	case "set":
		c.special = special || hasOption(v.text, "-+", "A")
		if !special {
			return stored
		}
	case "printf":
		special = special || strings.HasPrefix(v.text, "-v")
		c.special = special
	case "print":
		special = special || hasOption(v.text, "-", "v")
		c.special = special
	case "wait":
		special = waitsInto.MatchString(v.text) || waitsInto.MatchString(c.last)
	case "test", "[":
		if c.last == "-t" && d != Bash {
			return computed
		}
		special = c.last == "-v"
	default:
		if binds(c.name) {
			return c.declaration(v, d)
		}
	}
	if special {
		return named
	}
	return unused
}

// declaration is use for a command whose arguments name variables.
func (c *invocation) declaration(v value, d Dialect) use {
	if c.special {
		return computed
	}
	c.special = strings.HasPrefix(v.text, "-") && strings.ContainsAny(v.text, "EFin")
	if !takesArrays(c.name) || c.flagged || !assigns(v.raw) {
		return named
	}
	if c.name == "export" || c.name == "readonly" || d == Zsh || !assignsExpansion.MatchString(v.text) {
		return stored
	}
	return named
}

// hasOption reports whether word is a sign and then a run of options that holds letter.
func hasOption(word, signs, letter string) bool {
	before, _, found := strings.Cut(word, letter)
	return found && before != "" && among(before[0], signs) &&
		!strings.ContainsFunc(before[1:], func(r rune) bool { return r > 'z' || r == '_' || !isNameChar(byte(r)) })
}
