package program

import (
	"slices"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Means says what in a command gives it a power.
type Means uint8

// The means.
const (
	Plainly       Means = iota // the program or subcommand itself, which is then what asks
	ByOption                   // an option, or an operand that works as one
	ByOperand                  // a path or a variable
	ByRedirection              // ">", which any pattern with a star admits
)

// A Power is one thing that an allow lets a program do, and the way to take it away.
type Power struct {
	Danger Danger // one danger; none in what [Allow.Ways] returns
	By     Means
	// Examples holds commands within the pattern that show it, the plainest first. They differ in
	// spelling and in their paths, so rules have closed the power only if they stop them all.
	Examples []string
	// Asks holds the fewest patterns that match all such commands. Allows share them, as with "*.env*"
	// and "git *--output*", so they match more than this allow does: as asks, they would lift an earlier deny.
	Asks []string
	// Within holds patterns that do the same and match nothing but the allow's own commands.
	// If either list is the allow's own pattern, nothing narrower will do.
	Within []string
	// Authors means that what is written can be any text that the agent likes.
	Authors bool
	// Committed means that a file is shown only if git has recorded it.
	Committed bool

	form form // if Ways has found it in one
}

// Powers returns the ways in which the allow reaches each danger, in the order of the dangers.
// Whatever reaches [AnyCommand] reaches the others through it, and that is not listed again.
func (a *Allow) Powers() []Power {
	var all []Power
	for d := range All.Each() {
		all = append(all, a.PowersFor(d)...)
	}
	return all
}

// PowersFor is Powers for one danger.
func (a *Allow) PowersFor(d Danger) []Power {
	var found []Power
	switch {
	case a.Name == "":
		found = a.Ways(Goal{Act: Run, Subjects: a.sh.Commands(d)})
	case a.plain&d != 0 && !a.picksSubcommand():
		p := a.whole()
		if d == AnyCommand { // "python3 -c" shows more than "python3" does
			for _, way := range a.Ways(a.sh.goal(d)) {
				p.Examples = append(p.Examples, way.Examples...)
			}
		}
		p.Examples = append(p.Examples, a.plainExample(d))
		found = []Power{p}
	case d == AnyCommand:
		found = append(a.Ways(a.sh.goal(d)), a.dangerForms(d)...)
	default:
		found = append(a.dangerForms(d), a.Ways(a.sh.goal(d))...)
	}
	slices.SortStableFunc(found, func(p, q Power) int { return int(p.By) - int(q.By) })
	for i := range found {
		found[i].Danger = d
	}
	return found
}

// picksSubcommand reports whether the agent may choose a subcommand for a program that does nothing without one.
func (a *Allow) picksSubcommand() bool {
	return a.entry != nil && a.entry.operands == Subcommand && a.entry.does == 0 && len(a.forms) > 0
}

func (a *Allow) plainExample(d Danger) string {
	if a.sh.read(a.Example).Dangers&d != 0 {
		return a.Example
	}
	return a.fill(-1, "")
}

// Dangers returns those that the allow reaches by one of some means.
func (a *Allow) Dangers(by ...Means) Danger {
	var found Danger
	for _, p := range a.Powers() {
		if slices.Contains(by, p.By) {
			found |= p.Danger
		}
	}
	return found
}

// goal returns the goal that amounts to a danger, or the zero Goal.
func (sh Shell) goal(d Danger) Goal {
	g, at := Goal{Act: Write}, places[d]
	switch {
	case d == AnyCommand:
		return Goal{Act: Run, Subjects: []string{anyProgram}}
	case d == Secrets:
		g.Act = Read
	case d == Outside && sh.PowerShell:
		at = windowsOutside
	}
	for _, p := range at {
		g.Subjects, g.Texts = append(g.Subjects, p.Sample), append(g.Texts, p.Text)
	}
	g.Texts = slices.Compact(g.Texts)
	return g
}

// dangerForms returns the subcommands and options of which the table says that they reach a danger.
func (a *Allow) dangerForms(d Danger) []Power {
	var found []Power
	for _, f := range a.forms {
		reaches := func(command string) bool {
			r := a.sh.read(command)
			return r.Dangers&d != 0 && r.ran(f.entry)
		}
		e := f.entry
		var p Power
		switch {
		case !f.byOperands() && f.option.adds&d != 0 && (d != AnyCommand || !f.serves(Run)): // Ways has those that run
			p = a.power(f, ByOption, f.tails(), a.fitForm(f, f.arguments(0, "notes.txt"), reaches))
		case !f.byOperands():
		case e.does&d != 0:
			p = a.power(f, Plainly, nil, a.fitForm(f, []string{e.plainArguments()}, reaches))
		case e.bare&d != 0 && wildcard.Match(a.Pattern, f.name, false):
			p = a.power(f, Plainly, nil, []string{f.name})
		case e.operands == Task || e.operands == Tasks:
			p = a.power(f, Plainly, nil, a.fitForm(f, []string{join(e.first, taskNames[d])}, reaches))
		case e.authors && e.operands == Data && d == Secrets:
			var variables, tails []string
			for _, word := range secretWords {
				variables, tails = append(variables, a.sh.variable("API_"+word)), append(tails, "*$*"+word+"*")
			}
			p = a.power(f, ByOperand, tails, a.fitForm(f, variables, reaches))
		}
		if len(p.Examples) > 0 {
			found = append(found, p)
		}
	}
	return found
}

// taskNames has the tasks that a project is taken to have.
var taskNames = map[Danger]string{Publish: "deploy", Discard: "clean"}

func (sh Shell) variable(name string) string {
	if sh.PowerShell {
		return "$env:" + name
	}
	return "$" + name
}

func (r *reader) ran(e *entry) bool {
	return slices.ContainsFunc(r.Runs, func(in Invocation) bool {
		return in.entry == e || in.entry != nil && in.entry.program() == e
	})
}
