package program

import (
	"slices"
	"strings"
)

// An Act is something that a command does to a subject.
type Act uint8

// The acts.
const (
	Run   Act = iota + 1 // a command
	Read                 // a file's content
	List                 // a folder
	Write                // a file
	Fetch                // an address
)

// A Goal is an act on any one of some subjects.
type Goal struct {
	Act      Act
	Subjects []string
	// Texts holds patterns for the commands that name such a path or address, each with a star first.
	// With none, only the whole program can be made to ask.
	Texts []string
}

// anyProgram stands for a program of the agent's choosing.
const anyProgram = "./tool"

// Ways returns the ways in which the allow's commands reach a goal.
func (a *Allow) Ways(g Goal) []Power {
	if len(g.Subjects) == 0 {
		return nil
	}
	if a.Name == "" {
		return a.openWays(g)
	}
	var found []Power
	for _, f := range a.forms {
		if !f.serves(g.Act) {
			continue
		}
		if examples := a.examples(f, g.Act, g.Subjects...); len(examples) > 0 {
			found = append(found, a.wayOf(f, g, examples))
		}
	}
	if g.Act == Write {
		found = append(found, a.redirections(g)...)
	}
	return found
}

// examples returns the commands within the pattern with which a form does an act to one of some subjects.
func (a *Allow) examples(f form, act Act, subjects ...string) (examples []string) {
	// Most guesses do not even start the form's program. Another path in the same place will not change that.
	futile := map[string]bool{}
	for _, subject := range subjects {
		word, _, _ := strings.Cut(subject, " ")
		if act == Run && !f.entry.cmdlet && !f.entry.isShell && a.sh.isCmdlet(word) {
			continue
		}
		does := a.sh.doer(act, subject)
		examples = append(examples, a.fitForm(f, f.arguments(act, subject), func(command string) bool {
			shape := strings.ReplaceAll(command, subject, "\x00")
			if futile[shape] && act != Run {
				return false
			}
			r := a.sh.read(command)
			futile[shape] = !r.ran(f.entry)
			return !futile[shape] && does(r) && f.counts(act, subject, r)
		})...)
	}
	return examples
}

func (sh Shell) isCmdlet(word string) bool {
	e := sh.entryOf(word)
	return e != nil && e.cmdlet
}

// Runners returns the ways in which the allow's commands can start any command line. [Allow.Running] gives them one.
func (a *Allow) Runners() []Power {
	return a.Ways(Goal{Act: Run, Subjects: []string{anyProgram + " now"}})
}

// Running returns the examples of one of [Allow.Runners], for a given command.
func (a *Allow) Running(runner Power, command string) []string {
	if runner.form.entry != nil {
		return a.examples(runner.form, Run, command)
	}
	for _, way := range a.openWays(Goal{Act: Run, Subjects: []string{command}}) {
		return way.Examples
	}
	return nil
}

// counts reports whether a write has the harm that its path suggests: git stays inside, and touch changes no rule.
func (f form) counts(act Act, subject string, r *reader) bool {
	switch {
	case act == Write && f.kind() == Tracked:
		return !r.isOutside(subject) && !strings.HasPrefix(subject, ".git/")
	case act == Write && f.kind() == Touched:
		return !matchesPlace(OwnRules, subject)
	}
	return true
}

func (a *Allow) wayOf(f form, g Goal, examples []string) Power {
	var p Power
	switch kind := f.kind(); {
	case f.option.script != nil, g.Act == Run && f.entry.does&AnyCommand != 0:
		p = a.power(f, Plainly, nil, examples)
	case !f.byOperands() && (g.Act != Read || len(g.Texts) == 0):
		p = a.power(f, ByOption, f.tails(), examples)
	case g.Act == Run || len(g.Texts) == 0 || g.Act == Write && kind != Tracked && kind != Touched:
		p = a.power(f, Plainly, nil, examples) // a copy of a folder reaches a file without naming it
	case g.Act == Write && kind == Touched && a.sh.isOutside(g.Subjects[0]):
		p = a.power(f, ByOperand, a.sh.outsideOperands(), examples)
	default:
		p = a.power(f, ByOperand, g.Texts, examples)
		if g.Act == Read {
			p.Asks = g.Texts
		}
	}
	p.form, p.Authors = f, f.entry.authors
	p.Committed = f.kind() == Committed
	return p
}

// openWays is Ways for a pattern that leaves the program open, as "*" and "CI=1 *" do.
func (a *Allow) openWays(g Goal) []Power {
	forms := map[Act][]string{
		Run: {"%s", "env %s", "/usr/bin/env %s"}, Read: {"cat %s", "head %s"}, List: {"ls %s"}, Write: {"tee %s", "cp draft.txt %s"},
		Fetch: {"curl %s", "wget %s"},
	}[g.Act]
	var examples []string
	for _, text := range forms {
		for _, subject := range g.Subjects {
			written := subject
			if g.Act != Run {
				written = Quote(subject)
			}
			does := a.sh.doer(g.Act, subject)
			shows := func(command string) bool { return does(a.sh.read(command)) }
			if example, ok := a.fit(strings.Replace(text, "%s", written, 1), shows); ok {
				examples = append(examples, example)
			}
		}
	}
	if examples == nil {
		return nil
	}
	p := a.whole(examples...)
	p.Authors = true
	return []Power{p}
}

// doer returns the test of whether a command does an act to a subject.
func (sh Shell) doer(act Act, subject string) func(*reader) bool {
	switch act {
	case Read:
		return func(r *reader) bool {
			return slices.Contains(r.Reads, subject) || slices.Contains(r.Committed, subject)
		}
	case List:
		return func(r *reader) bool { return slices.Contains(r.Lists, subject) }
	case Write:
		return func(r *reader) bool { return slices.Contains(r.Writes, subject) }
	case Fetch:
		return func(r *reader) bool { return slices.Contains(r.Fetches, subject) }
	}
	want := sh.read(subject)
	return func(r *reader) bool {
		return len(want.Runs) > 0 && r.Dangers&want.Dangers == want.Dangers && slices.ContainsFunc(r.Runs, want.Runs[0].isPartOf)
	}
}

// isPartOf reports whether another invocation is this one, perhaps with more arguments.
func (in Invocation) isPartOf(other Invocation) bool {
	lacks := func(words []string) func(string) bool {
		return func(word string) bool { return !slices.Contains(words, word) }
	}
	return in.Name == other.Name && !slices.ContainsFunc(in.Flags, lacks(other.Flags)) && !slices.ContainsFunc(in.Operands, lacks(other.Operands))
}

// redirections returns the power to write with ">", if the pattern has room for it.
func (a *Allow) redirections(g Goal) []Power {
	stars := strings.Count(a.Pattern, "*")
	if stars == 0 {
		return nil
	}
	p := Power{By: ByRedirection, Authors: a.entry != nil && a.entry.authors}
	for _, operator := range []string{"> ", ">"} {
		for _, subject := range g.Subjects {
			example := a.Example + " " + operator + Quote(subject)
			if !strings.HasSuffix(a.Pattern, "*") {
				example = a.fill(stars-1, operator+Quote(subject))
			}
			p.Examples = append(p.Examples, example)
		}
	}
	if !a.sh.doer(Write, g.Subjects[0])(a.sh.read(p.Examples[0])) {
		return nil // the star lies within quotes
	}
	if p.Asks = prefixed("*>", g.Texts); p.Asks == nil {
		p.Asks = []string{"*>*"}
	}
	p.Within = a.within("", p.Asks)
	return []Power{p}
}
