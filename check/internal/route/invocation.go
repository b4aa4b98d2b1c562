package route

import (
	"regexp"
	"slices"
	"strings"
)

// An invocation is one program with its arguments, read as the program would.
type invocation struct {
	words    []string // as written, from the program on
	program  string   // by the table's name for it
	entry    *entry
	depth    int      // how many operands name the entry's subcommand
	args     []string // the words after that subcommand
	operands []string // the subcommand among them
	flags    []flag
	global   int      // how many of the flags come before every operand
	rest     []string // the words from the first operand after the subcommand
	pending  string   // a last option that still wants its value
	inert    bool     // an option keeps it from doing anything
	ended    bool     // what follows is not the program's own
	input    string
}

// A flag is one option. A cluster such as -rf gives several.
type flag struct{ name, value string }

func isOption(word string) bool { return len(word) > 1 && word[0] == '-' }

// invoke reads words, which are not empty and start with a program.
func (x *index) invoke(words []string) invocation {
	in := invocation{words: words}
	words = x.unalias(append([]string{x.programOf(words[0])}, words[1:]...))
	in.program = words[0]
	in.entry = x.entries[in.program]
	if in.entry == nil {
		in.entry = unknownEntry
	}

	// Options may come before a subcommand, whose name may have an alias in turn.
	if n := in.entry.leadingOptions(words[1:]); n > 0 && len(in.entry.children) > 0 {
		bare := slices.Concat(words[:1], words[1+n:])
		if plain := x.unalias(bare); !slices.Equal(plain, bare) && plain[0] == in.program {
			words = slices.Concat(words[:1+n], plain[1:])
		}
	}
	in.args = words[1:]
	for name, rest := in.program, words[1:]; len(in.entry.children) > 0; {
		rest = rest[in.entry.leadingOptions(rest):]
		if len(rest) == 0 || len(name) > longestName {
			break
		}
		name, rest = name+" "+rest[0], rest[1:]
		if e := x.entries[name]; e != nil {
			in.entry, in.depth, in.args = e, strings.Count(name, " "), rest
		}
	}
	in.sort(words[1:])
	return in
}

// longestName is more than the length of any name in the table.
const longestName = 40

// versioned matches the names under which several versions of a program are installed side by side.
var versioned = regexp.MustCompile(`^(python|pip|ruby|perl|php|lua|node)\d[\d.]*$`)

// programOf returns the name of the program that a word starts. A path counts as the
// program of that name only in a folder of programs: ./scripts/cat may be anything.
func (x *index) programOf(word string) string {
	name := baseName(word)
	if strings.Contains(word, "/") && !strings.Contains(word, "bin/") && !strings.HasSuffix(name, "w") {
		return word // but ./gradlew and ./mvnw are known by these names
	}
	if parts := versioned.FindStringSubmatch(name); parts != nil && x.entries[name] == nil && !x.isAlias(name) {
		return parts[1]
	}
	if spelled, ok := x.folded[strings.ToLower(name)]; ok {
		return spelled
	}
	return name
}

// unalias returns words with the table's own name at their start.
func (x *index) unalias(words []string) []string {
	for _, a := range x.aliases[words[0]] {
		if len(words) >= len(a.words) && slices.Equal(words[:len(a.words)], a.words) {
			return x.unaliasOnce(a, words)
		}
	}
	return words
}

// unaliasOnce applies a, and then any alias that starts with the name that a gives.
func (x *index) unaliasOnce(a alias, words []string) []string {
	words = slices.Concat(a.means, words[len(a.words):])
	if len(a.words) == 1 && len(a.means) == 1 {
		return x.unalias(words) // the table's own names are no aliases, so this ends
	}
	return words
}

// leadingOptions counts the words at the start that are options or their values.
func (e *entry) leadingOptions(words []string) int {
	n := 0
	for n < len(words) && isOption(words[n]) {
		if e.value(words[n]) != "" {
			n++
		}
		n++
	}
	return min(n, len(words))
}

// sort tells the flags from the operands.
func (in *invocation) sort(words []string) {
	e, options := in.entry, true
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch {
		case options && word == "--":
			options = false
		case !options || !isOption(word):
			if len(in.operands) == 0 {
				in.global = len(in.flags)
			}
			if len(in.operands) == in.depth {
				in.rest = words[i:]
			}
			in.operands = append(in.operands, word)
			if e.optionsFirst() && len(in.operands) > in.depth {
				options = false
			}
		case e.value(word) != "" && i+1 < len(words):
			i++
			in.flags = append(in.flags, flag{word, words[i]})
		case e.value(word) != "":
			in.flags, in.pending = append(in.flags, flag{name: word}), word
		default:
			in.flags = append(in.flags, e.flagsOf(word)...)
			if has(e.last, word) {
				options, in.ended = false, true
			}
		}
	}
	if len(in.operands) == 0 {
		in.global = len(in.flags)
	}
	in.inert = slices.ContainsFunc(in.flags, func(f flag) bool { return has(e.inert, f.name) })
	for _, f := range in.flags[:in.global] {
		for above := e; above != nil; above = above.parent {
			in.inert = in.inert || has(above.inert, f.name) || has("--version --help", f.name)
		}
	}
}

// optionsFirst reports whether the program takes no options once it has an operand.
func (e *entry) optionsFirst() bool {
	return e.ordered || len(e.parsed) > 0 && e.parsed[0].power == Runs && e.bridge == "" && e.does&Lists == 0
}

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
	var flags []flag
	known := false
	for _, letter := range word[1:] {
		name := "-" + string(letter)
		known = known || len(e.synonyms(name)) > 1 || has(e.inert, name)
		flags = append(flags, flag{name: name})
	}
	if !known || len(flags) > 4 || len(e.synonyms(word)) > 1 {
		return []flag{{name: word}}
	}
	return flags
}

// flagged returns the flag that means what name does, if in has one.
func (in *invocation) flagged(name string) (flag, bool) {
	names := in.entry.synonyms(name)
	for _, f := range in.flags {
		same := func(name string) bool {
			return name == f.name || in.entry.powerShell && strings.EqualFold(name, f.name)
		}
		if slices.ContainsFunc(names, same) {
			return f, true
		}
	}
	return flag{}, false
}

// own returns the operands that follow the subcommand.
func (in *invocation) own() []string { return in.operands[in.depth:] }
