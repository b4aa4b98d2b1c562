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
	a.Known = !plain.Unknown && (!open || !last.leavesChoice())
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

// Can reports whether the allow's programs do an act at all, other than by a redirection.
func (a *Allow) Can(act Act) bool {
	return a.Name == "" || slices.ContainsFunc(a.forms, func(f form) bool { return f.serves(act) })
}

// Authors reports whether some of the allow's commands can write any text that the agent likes.
func (a *Allow) Authors() bool {
	return a.Name == "" || slices.ContainsFunc(a.forms, func(f form) bool { return f.entry.authors })
}
