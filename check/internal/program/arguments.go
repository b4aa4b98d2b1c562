package program

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// arguments reads the words after a program's name.
type arguments struct {
	*reader
	Invocation
	rest []string // the words not yet read
	own  []string // the words after the last subcommand

	onlyHelps bool // it prints its help or its version, and stops
	inPlace   bool
	hasCode   bool // an option has said what it is to run
}

func (a *arguments) next() string {
	if len(a.rest) == 0 {
		return ""
	}
	word := a.rest[0]
	a.rest = a.rest[1:]
	return word
}

// scan sorts the words into subcommands, flags and operands, and records what the options do.
func (a *arguments) scan() {
	flagsEnded := false
	for len(a.rest) > 0 && !a.onlyHelps {
		word := a.next()
		switch {
		case word == "--" && !flagsEnded:
			flagsEnded = true
		case len(word) > 1 && word[0] == '-' && !flagsEnded:
			a.flag(word)
		case len(a.Operands) == 0 && a.descend(word):
		default:
			a.Operands = append(a.Operands, word)
			if a.entry.isRunner() && len(a.Operands) > a.entry.skipped() {
				a.Operands, a.rest = append(a.Operands, a.rest...), nil
			}
		}
	}
}

// descend moves to a subcommand, if word is one.
func (a *arguments) descend(word string) bool {
	if a.entry.operands == Subcommand && hasWord(strings.ReplaceAll(a.entry.global, ",", ""), word) {
		return true // as in "cargo +nightly publish"
	}
	sub := a.index().find(a.entry.name + " " + word)
	if sub != nil {
		a.entry, a.own = sub, a.rest
	}
	return sub != nil
}

// flag reads a word that starts with a dash.
func (a *arguments) flag(word string) {
	if (word == "--help" || word == "--version") && (len(a.Operands) == 0 || a.entry.operands == Subcommand) && !a.hasCode {
		a.Flags, a.onlyHelps = append(a.Flags, word), true
		return
	}
	if word[1] == '-' || a.entry.program().oneDash {
		name, value, glued := strings.Cut(word, "=")
		a.oneFlag(name, value, glued)
		return
	}
	for i := 1; i < len(word); i++ {
		if a.oneFlag("-"+word[i:i+1], word[i+1:], i+1 < len(word)) {
			return
		}
	}
}

// oneFlag reads a flag, and reports whether it takes a value. If glued, that value is in the flag's own word.
func (a *arguments) oneFlag(name, value string, glued bool) bool {
	o, name := a.option(name)
	a.Flags = append(a.Flags, name)
	a.Inert = a.Inert || hasWord(a.entry.inert, name)
	takes := o.takes != Data || o.value != "" || hasWord(a.entry.valued, name) || a.entry.program().passes && hasWord(a.entry.program().valued, name)
	if takes && !glued && !o.glued {
		a.awaits = len(a.rest) == 0 && o.takes == Data
		value = a.next()
	}
	if takes {
		a.values = append(a.values, value)
	}
	a.Dangers |= o.adds
	a.inPlace = a.inPlace || o.inPlace
	a.hasCode = a.hasCode || o.takes == Command || o.takes == ShellText || o.takes == Code
	switch {
	case o.takes == Command:
		end := slices.IndexFunc(a.rest, func(word string) bool { return word == ";" || word == "+" })
		if end < 0 {
			end = len(a.rest)
		}
		a.use(Command, append([]string{value}, a.rest[:end]...)...)
		a.rest = a.rest[min(end+1, len(a.rest)):]
	case o.takes == Code:
		a.use(Code, value)
	case takes && o.takes != Data:
		// The sample may show text before what is acted on, as in "alias.x=!%s".
		before, _, _ := strings.Cut(o.value, "%s")
		if inner, found := strings.CutPrefix(value, before); found {
			a.use(o.takes, inner)
		}
	}
	return takes || o.inPlace
}

// option returns the option that a flag stands for, or the zero option, and the flag written out.
func (a *arguments) option(flag string) (option, string) {
	for e := a.entry; e != nil; e = e.parent {
		if e != a.entry && !e.passes {
			continue
		}
		for _, o := range e.options {
			for spelling := range strings.FieldsSeq(o.flags) {
				if full, is := a.spells(spelling, flag); is {
					return o, full
				}
			}
		}
	}
	return option{}, flag
}

// spells reports whether flag is a spelling from the table, or an abbreviation of it.
func (a *arguments) spells(spelling, flag string) (full string, is bool) {
	shortest, ending, _ := strings.Cut(spelling, "|")
	full = shortest + ending
	if a.entry.program().oneDash && !strings.HasPrefix(full, "--") {
		flag = strings.Replace(flag, "--", "-", 1) // Go's flag package takes either
	}
	if len(flag) < len(shortest) || len(flag) > len(full) {
		return full, false
	}
	return full, flag == full[:len(flag)] || a.PowerShell && a.entry.oneDash && strings.EqualFold(flag, full[:len(flag)])
}

// act records what the program does with its operands.
func (a *arguments) act(input string) {
	e := a.entry
	a.operandOptions()
	if a.Inert {
		return
	}
	if e.operands == Subcommand && slices.ContainsFunc(a.Operands[:min(len(a.Operands), 3)], looking.MatchString) {
		a.Unknown = true // only its name says that it changes nothing
		return
	}
	a.Dangers |= e.does
	a.ProjectCode = a.ProjectCode || e.code
	a.add(Secrets, e.authors && slices.ContainsFunc(a.Operands, namesSecretVariable))

	skipped := e.skipped()
	if e.operands == Shown && (slices.Contains(a.Flags, "-e") || slices.Contains(a.Flags, "-f")) {
		skipped = 0 // the pattern or the script came by an option
	}
	operands := a.Operands[min(skipped, len(a.Operands)):]
	switch {
	case a.hasCode && e.operands == Script:
	case e.needs != "" && !slices.ContainsFunc(a.Flags, func(flag string) bool { return hasWord(e.needs, flag) }):
	case input != "" && len(operands) == 0 && e.isShell:
		a.use(ShellText, input)
	case len(operands) == 0 || e.operands == Script && operands[0] == "-":
		a.Dangers |= e.bare
	case a.inPlace:
		a.use(Written, operands...)
	case e.operands == Subcommand:
		a.Unknown = a.Unknown || e.does == 0
	case e.operands == Task && e.parent == nil && a.entryOf(operands[0]) != nil:
		a.use(Command, operands...) // as in "yarn eslint"
	default:
		a.use(e.operands, operands...)
	}
}

// operandOptions records the options that are written as operands.
func (a *arguments) operandOptions() {
	for _, o := range a.entry.options {
		if o.script == nil && strings.HasPrefix(o.flags, "-") {
			continue
		}
		words := slices.Concat(a.values, a.Operands)
		if o.script != nil {
			words = words[:min(len(words), len(a.values)+1)] // the rest are files
		}
		for _, word := range words {
			if inner, is := o.matchOperand(word); is {
				a.Dangers |= o.adds
				a.use(o.takes, inner)
			}
		}
	}
}

// matchOperand reports whether a word is the option, and returns the part that is acted on.
func (o option) matchOperand(word string) (inner string, is bool) {
	if o.script != nil {
		parts := o.script.FindStringSubmatch(word)
		if parts == nil {
			return "", false
		}
		return parts[len(parts)-1], true
	}
	before, _, _ := strings.Cut(o.value, "%s")
	matches := func(pattern string) bool { return wildcard.Match(pattern, word, false) }
	return strings.TrimPrefix(word, before), slices.ContainsFunc(strings.Fields(o.flags), matches)
}
