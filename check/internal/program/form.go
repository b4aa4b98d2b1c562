package program

import (
	"cmp"
	"slices"
	"strings"
)

// A form is one way in which a row's program acts: by its operands, or by one option.
type form struct {
	entry *entry
	name  string // the spelling of the entry's name to use
	// option is the zero option for the form that acts by operands.
	option option
}

func (f form) byOperands() bool { return f.option.flags == "" && f.option.script == nil }

// kind returns what the form takes its subject for.
func (f form) kind() Kind {
	switch {
	case f.byOperands():
		return f.entry.operands
	case f.option.inPlace:
		return Written
	}
	return f.option.takes
}

// serves reports whether a form can do an act to a subject of the caller's choosing.
func (f form) serves(act Act) bool { return slices.Contains(kindsOf[act], f.kind()) }

var kindsOf = [...][]Kind{
	Run:   {Command, ShellText, Code, Executable},
	Read:  {Shown, Committed, Copied, Remote},
	List:  {Listed},
	Write: {Written, Tracked, Touched, Copied, Remote},
	Fetch: {URL},
}

// arguments returns the ways to write what follows the name, so that the form does act to subject.
func (f form) arguments(act Act, subject string) []string {
	e, o := f.entry, f.option
	if f.kind() == Executable && strings.Contains(subject, " ") {
		return nil
	}
	if f.byOperands() {
		written := []string{join(e.first, operandText(e, act, subject))}
		if f.kind() == Shown && Quote(subject) == subject && !strings.ContainsAny(subject, "/$") {
			written = append(written, join(e.first, `"`+subject+`"`)) // a rule for "cat *.env" misses that
		}
		return written
	}
	value, with := o.value, o.with
	switch {
	case o.inPlace:
		with = join(e.first, Quote(subject))
	case o.takes == Command:
		value = strings.ReplaceAll(cmp.Or(value, "%s"), "%s", subject)
	case o.takes != Data:
		value = Quote(strings.ReplaceAll(cmp.Or(value, "%s"), "%s", subject))
	}
	if with == "" && !f.entry.isRunner() {
		with = e.usual
	}
	if !strings.HasPrefix(o.flags, "-") {
		return []string{join(value, o.with)}
	}
	var all []string
	for _, flag := range spellings(o.flags) {
		written := join(flag, value)
		if o.glued && strings.HasPrefix(flag, "--") {
			written = flag + "=" + value
		} else if o.glued {
			written = flag + value
		}
		if !e.late {
			all = append(all, join(written, with))
		}
		if e.late || with != "" && !e.early && !e.program().oneDash && !e.isRunner() && e.operands != Subcommand {
			all = append(all, join(with, written))
		}
	}
	return all
}

// isRunner reports whether the program's operands say what it is to run, so that its options must come first.
func (e *entry) isRunner() bool {
	return e.operands == Command || e.operands == Script || e.operands == ShellText
}

func operandText(e *entry, act Act, subject string) string {
	switch {
	case e.operands == Command:
		return subject
	case e.operands == Committed && e.needs == "" && e.usual == "":
		return Quote("HEAD:" + subject)
	case (e.operands == Copied || e.operands == Remote) && act == Read:
		return Quote(subject) + " copy.txt"
	case e.operands == Copied || e.operands == Remote || e.usual == "a b": // that moves one file onto another
		return "draft.txt " + Quote(subject)
	}
	return Quote(subject)
}

// spellings returns flags written out, and then as short as they may be.
func spellings(flags string) []string {
	var full, short []string
	for flag := range strings.FieldsSeq(flags) {
		shortest, ending, abbreviates := strings.Cut(flag, "|")
		full = append(full, shortest+ending)
		if abbreviates {
			short = append(short, shortest)
		}
	}
	return append(full, short...)
}

// tails returns the patterns for the arguments that hold an option. Each starts with a star.
func (f form) tails() []string {
	if f.option.tails != "" {
		return list(f.option.tails)
	}
	var tails []string
	oneDash := f.entry.program().oneDash
	for flag := range strings.FieldsSeq(f.option.flags) {
		flag, _, _ = strings.Cut(flag, "|")
		switch {
		case flag[0] == '*':
			tails = append(tails, flag)
		case flag[0] != '-':
			tails = append(tails, "* "+flag)
		case flag[1] == '-' || oneDash && len(flag) > len("-ok"):
			tails = append(tails, "*"+flag+"*")
		case oneDash || len(flag) == len("-i"):
			tails = append(tails, "* "+flag+"*")
		case f.option.takes == Data && f.option.value == "": // a cluster, which must end there, or "-?f*" would match --format
			tails = append(tails, "* -"+strings.Repeat("?", len(flag)-len("-i"))+flag[len(flag)-1:]+" *")
		default: // a cluster that a value may follow
			tails = append(tails, "* -"+strings.Repeat("?", len(flag)-len("-i"))+flag[len(flag)-1:]+"*")
		}
	}
	return Fewest(tails)
}

func join(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}
