package route

import (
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
	dashes   bool     // it has "--"
	inert    bool     // an option keeps it from doing anything
	ended    bool     // what follows is not the program's own
	input    string
}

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
	in.classify(words[1:])
	return in
}

// longestName is more than the length of any name in the table.
const longestName = 40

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

// classify tells the flags from the operands.
func (in *invocation) classify(words []string) {
	e, options := in.entry, true
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch {
		case options && word == "--":
			options, in.dashes = false, true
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
			if hasWord(e.last, word) {
				options, in.ended = false, true
			}
		}
	}
	if len(in.operands) == 0 {
		in.global = len(in.flags)
	}
	in.inert = in.isInert()
}

// isInert reports whether an option keeps the program from doing anything.
func (in *invocation) isInert() bool {
	global := in.flags[:in.global]
	for above := in.entry.parent; above != nil; above = above.parent {
		if hasFlag(global, above.inert) {
			return true
		}
	}
	return hasFlag(in.flags, in.entry.inert) || hasFlag(global, "--version --help")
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

// has reports whether in has a flag that means what name does.
func (in *invocation) has(name string) bool {
	_, found := in.flagged(name)
	return found
}

// own returns the operands that follow the subcommand.
func (in *invocation) own() []string { return in.operands[in.depth:] }
