package shell

import "strings"

// ChangesDirectory reports whether OpenCode takes a command of this name for a change of directory, in any shell.
func ChangesDirectory(name string) bool {
	return name == "cd" || name == "chdir" || name == "pushd" || name == "push-location" || name == "set-location"
}

// directories returns the directories that a command changes to, as far as they
// are written out. It also reports whether they are all that there is to it.
func directories(command []word) (known []Directory, whole bool) {
	words := unwrap(command)
	if len(words) == 0 || !ChangesDirectory(words[0].raw) {
		return nil, false
	}
	whole, options := len(words) == len(command), true
	for _, w := range words[1:] {
		switch {
		case w.expands || !standsForItself(w.raw):
			whole = false
		case options && w.text != "-" && strings.HasPrefix(w.text, "-"):
			options = w.text != "--"
		case w.text == "-" || strings.Contains(w.text, "`"):
			whole = false
		default:
			known = append(known, Directory{w.text, w.raw[0] == '~'})
		}
	}
	return known, whole && len(known) > 0
}

// unwrap returns the words that "builtin" and "command" would run.
func unwrap(words []word) []word {
	for len(words) > 0 && (words[0].raw == "builtin" || words[0].raw == "command") {
		wrapper := words[0].raw
		words = words[1:]
		for len(words) > 0 && strings.HasPrefix(words[0].raw, "-") {
			option := words[0].raw
			words = words[1:]
			if option == "--" {
				break
			}
			rest := strings.TrimLeft(option[1:], "p")
			if wrapper == "command" && rest != "" && among(rest[0], "vV") {
				return nil // it only describes the command
			}
		}
	}
	return words
}

var startsPattern = setOf("*?[{")

// standsForItself reports whether OpenCode takes a word with no expansions for
// a path. It does unless the word has a list in braces, or a glob that could match "..".
func standsForItself(raw string) bool {
	if startsPattern.index(raw) == len(raw) {
		return true
	}
	var (
		quote         byte   // that is open; '$' for $'...'
		segment       []byte // of the path
		glob, escaped bool   // anywhere so far
		lists         []bool // for each open brace
	)
	for i := 0; i < len(raw); i++ {
		c, rest := raw[i], raw[i+1:]
		switch {
		case quote == 0 && c == '$' && strings.HasPrefix(rest, "'"):
			quote = '$'
			i++
			continue
		case quote == 0 && c == '$' && strings.HasPrefix(rest, `"`):
			continue
		case quote == 0 && (c == '\'' || c == '"'):
			quote = c
			continue
		case quote == '$' && c == '\'' || quote != '$' && c == quote:
			quote = 0
			continue
		case c == '\\' && quote == '$':
			escaped = true
			i++
			continue
		case c == '\\' && rest != "" && (quote == 0 || quote == '"' && among(rest[0], "$`\"\\\n")):
			i++
			if rest[0] == '\n' {
				continue
			}
			c = rest[0]
		case quote != 0:
		case among(c, "*?["):
			glob = true
			if len(segment) > 0 && segment[0] == '.' {
				return false
			}
		case c == '{':
			lists = append(lists, false)
		case len(lists) > 0 && (c == ',' || c == '.' && strings.HasPrefix(rest, ".")):
			lists[len(lists)-1] = true
		case len(lists) > 0 && c == '}':
			if lists[len(lists)-1] {
				return false
			}
			lists = lists[:len(lists)-1]
		}
		segment = append(segment, c)
		if c == '/' {
			segment = segment[:0]
		}
	}
	return !glob || !escaped
}
