package program

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// An Allow is what the pattern of a shell rule lets through, whatever the other rules say.
type Allow struct {
	Pattern string
	// Name is the program and subcommands that its commands end up running, or "" if the pattern leaves that open.
	Name string
	// Known means that the table has a row for each of its commands. If not, Powers is only what is known.
	Known bool
	// ProjectCode means that it runs the project's own tests, scripts or hooks.
	ProjectCode bool
	// Example is its plainest command.
	Example string

	sh     Shell
	head   string // the pattern up to its first star
	awaits bool   // the first star must start with the value of a flag
	entry  *entry // for Name
	plain  Danger // what it reaches with nothing in place of its stars
	forms  []form // of the rows that it can reach
}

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

// Allow reads the pattern of a shell rule.
func (sh Shell) Allow(pattern string) *Allow {
	a := &Allow{Pattern: pattern, sh: sh}
	head, _, open := strings.Cut(strings.ReplaceAll(pattern, "?", "1"), "*")
	a.head, a.Example = head, a.fill(-1, "")
	runs := sh.read(head).Runs
	if runs == nil {
		runs = sh.read(head[:max(0, strings.IndexAny(head, `"'`))]).Runs // the star may lie within quotes
	}
	isBinFolder := strings.HasPrefix(head, "/") && strings.HasSuffix(head, "bin/") && !strings.Contains(head, " ")
	if open && (runs == nil || isBinFolder) {
		return a
	}
	plain := sh.read(a.Example)
	a.Name, a.ProjectCode, a.plain = head, plain.ProjectCode, plain.Dangers
	if runs == nil {
		a.Known = !plain.Unknown
		return a
	}
	last := runs[len(runs)-1]
	a.Name, a.entry, a.awaits = last.Name, last.entry, last.awaits && strings.HasSuffix(head, " ")
	a.Example = a.fill(-1, "")
	a.Known = !plain.Unknown && !(open && last.leavesChoice())
	if open {
		a.reach(last)
	}
	if a.entry != nil && pattern == head+"*" && len(last.Operands)+len(last.Flags) == 0 && a.entry.usual != "" {
		a.Example = join(strings.TrimSuffix(head, " "), a.entry.plainArguments())
	}
	for _, f := range a.forms {
		a.ProjectCode = a.ProjectCode || f.entry.code && wildcard.Match(pattern, f.name, false)
	}
	return a
}

// leavesChoice reports whether more words could name a subcommand, a script or a program that has no row.
func (in Invocation) leavesChoice() bool {
	e := in.entry
	if e == nil {
		return true
	}
	isInert := slices.ContainsFunc(in.Flags, func(flag string) bool { return hasWord(e.inert+" --help --version", flag) })
	return !isInert && (e.isRunner() || e.operands == Subcommand)
}

// reach notes the forms that can follow the pattern's head, which ends in an invocation.
func (a *Allow) reach(last Invocation) {
	x := a.sh.index()
	if last.entry != nil {
		a.addForms(last.entry, last.Name)
		for e := last.entry.parent; e != nil; e = e.parent {
			for _, o := range e.options {
				if e.passes {
					a.forms = append(a.forms, form{last.entry, last.Name, o})
				}
			}
		}
	}
	for _, name := range x.names {
		isBelow := last.entry != nil && len(last.Operands) == 0 && startsWithWords(name, last.Name)
		// A star may go on with the last word: "git diff*" matches "git difftool".
		isLonger := !strings.HasSuffix(a.head, " ") && len(name) > len(a.head) && strings.HasPrefix(name, a.head)
		if isBelow || isLonger {
			a.addForms(x.find(name), name)
		}
	}
}

// startsWithWords reports whether name is a subcommand of another.
func startsWithWords(name, above string) bool {
	return len(name) > len(above) && name[len(above)] == ' ' && strings.HasPrefix(name, above)
}

func (a *Allow) addForms(e *entry, name string) {
	a.forms = append(a.forms, form{entry: e, name: name})
	for _, o := range e.options {
		a.forms = append(a.forms, form{e, name, o})
	}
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

// Can reports whether the allow's programs do an act at all, other than by a redirection.
func (a *Allow) Can(act Act) bool {
	return a.Name == "" || slices.ContainsFunc(a.forms, func(f form) bool { return f.serves(act) })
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
		reaches := func(r *reader) bool { return r.Dangers&d != 0 && r.ran(f.entry) }
		e := f.entry
		var p Power
		switch {
		case !f.byOperands() && f.option.adds&d != 0 && !(d == AnyCommand && f.serves(Run)):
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
		var examples []string
		for _, subject := range g.Subjects {
			examples = append(examples, a.examples(f, g.Act, subject)...)
		}
		if len(examples) > 0 {
			found = append(found, a.wayOf(f, g, examples))
		}
	}
	if g.Act == Write {
		found = append(found, a.redirections(g)...)
	}
	return found
}

// examples returns the commands within the pattern with which a form does an act to a subject.
func (a *Allow) examples(f form, act Act, subject string) []string {
	does := a.sh.doer(act, subject)
	return a.fitForm(f, f.arguments(act, subject), func(r *reader) bool { return does(r) && r.ran(f.entry) && f.counts(act, subject, r) })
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
	case !f.byOperands() && !(g.Act == Read && len(g.Texts) > 0):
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
			if example, ok := a.fit(strings.Replace(text, "%s", written, 1), a.sh.doer(g.Act, subject)); ok {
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
	for _, text := range g.Texts {
		p.Asks = append(p.Asks, "*>"+text)
	}
	if p.Asks == nil {
		p.Asks = []string{"*>*"}
	}
	p.Within = a.within("", p.Asks)
	return []Power{p}
}

// Authors reports whether some of the allow's commands can write any text that the agent likes.
func (a *Allow) Authors() bool {
	return a.Name == "" || slices.ContainsFunc(a.forms, func(f form) bool { return f.entry.authors })
}
