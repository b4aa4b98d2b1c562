package route

import (
	"slices"
	"strings"
)

// A flag is one option. A cluster such as -rf gives several.
type flag struct{ name, value string }

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// longestCluster is the most letters after one dash that are taken for flags of their own.
const longestCluster = 4

// flagsOf takes apart one word: --name=value, -n1, or a cluster such as -rf.
func (e *entry) flagsOf(word string) []flag {
	if name, value, found := strings.Cut(word, "="); found {
		return []flag{{name, value}}
	}
	if word[1] == '-' || len(word) == 2 || e.powerShell {
		return []flag{{name: word}}
	}
	if e.value(word[:2]) != "" || word[2] == '.' { // as in "sed -i.bak"
		return []flag{{word[:2], word[2:]}}
	}
	// Programs such as find and go have long names after one dash.
	flags := letters(word)
	known := slices.ContainsFunc(flags, func(f flag) bool { return len(e.synonyms(f.name)) > 1 || hasWord(e.inert, f.name) })
	if !known || len(flags) > longestCluster || len(e.synonyms(word)) > 1 {
		return []flag{{name: word}}
	}
	return flags
}

// letters returns a flag for each letter after the dash of a cluster.
func letters(cluster string) []flag {
	var flags []flag
	for _, letter := range cluster[1:] {
		flags = append(flags, flag{name: "-" + string(letter)})
	}
	return flags
}

// written returns each flag with its value, as the program takes it.
func (e *entry) written(flags []flag) []string {
	var words []string
	for _, f := range flags {
		switch {
		case f.value == "":
			words = append(words, f.name)
		case e.value(f.name) != "":
			words = append(words, f.name+" "+f.value)
		default:
			words = append(words, f.name+"="+f.value)
		}
	}
	return words
}

// attached is written with each value in the word of its flag, as in -XPOST and --method=POST, where the program takes that.
func (e *entry) attached(flags []flag) []string {
	words := e.written(flags)
	for i, f := range flags {
		switch {
		case f.value == "" || e.value(f.name) == "" || e.powerShell:
		case len(f.name) == 2:
			words[i] = f.name + f.value
		case strings.HasPrefix(f.name, "--") && !e.spaced:
			words[i] = f.name + "=" + f.value
		}
	}
	return words
}

// arrangements returns some flags in each order and under each name, as they are given first.
func (e *entry) arrangements(flags []flag) [][]flag {
	if len(flags) == 0 {
		return [][]flag{nil}
	}
	var all [][]flag
	for i, first := range flags {
		rests := e.arrangements(slices.Concat(flags[:i], flags[i+1:]))
		others := slices.DeleteFunc(slices.Clone(e.synonyms(first.name)), func(name string) bool { return name == first.name })
		for _, name := range append([]string{first.name}, others...) {
			for _, rest := range rests {
				all = append(all, append([]flag{{name, first.value}}, rest...))
			}
		}
	}
	return all
}

// cluster returns several flags as one word, or "" if the program is not known to take them so.
func (e *entry) cluster(flags []flag) string {
	if len(flags) < 2 || e == unknownEntry || e.powerShell {
		return ""
	}
	word := "-"
	for _, f := range flags {
		if len(f.name) != 2 || f.value != "" {
			return ""
		}
		word += f.name[1:]
	}
	return word
}

// hasFlag reports whether one of some flags is among names, which have spaces between them.
func hasFlag(flags []flag, names string) bool {
	return slices.ContainsFunc(flags, func(f flag) bool { return hasWord(names, f.name) })
}

// respells reports whether the program has another name for each flag in a word.
func (e *entry) respells(word string) bool {
	return !slices.ContainsFunc(e.flagsOf(word), func(f flag) bool { return len(e.synonyms(f.name)) == 1 })
}
