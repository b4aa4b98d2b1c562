package program

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A Use says what everyday work a program is for. The zero Use is none.
// Options and operands may still add a danger: [Shell.Allow] tells.
type Use uint8

// The uses.
const (
	Looks    Use = iota + 1 // it changes nothing
	LocalGit                // it changes the repository, and loses no work
	Builds                  // it tests, builds, lints or formats a project
)

// A Kind says what a program takes its operands for, or an option its value.
type Kind uint8

// The kinds.
const (
	Data       Kind = iota // text that it does not act on
	Subcommand             // what it is to do
	Task                   // one of the project's scripts by name, such as "test:unit", then its arguments
	Tasks                  // any number of those
	Script                 // a file of code, then its arguments
	Command                // a program to start, then its arguments
	ShellText              // a command line
	Code                   // text in the program's own language
	Executable             // a program to start, with arguments that the caller does not choose
	Shown                  // files whose content comes out
	Committed              // the same, but only as git has recorded them
	Listed                 // files of which only names and sizes come out
	Written                // files that it changes or removes
	Tracked                // the same, but only in the repository
	Touched                // files that it creates empty, or only reformats
	Copied                 // files to read, then one to write
	Remote                 // the same, and each may be "host:file"
	URL                    // addresses to fetch
)

// A row holds what is known of some programs or subcommands that behave alike.
// Its lists have commas between names, and spaces between flags.
type row struct {
	names string
	aka   string // other ways to write the row's one name
	use   Use
	stack string // for Builds, and for a runner of tasks
	// common means that agents use it every day.
	common bool

	does Danger // what it reaches plainly; for a program, also with any subcommand that has no row
	bare Danger // what it reaches when it has no operand
	code bool   // it runs the project's own code

	operands Kind
	first    string // a sample of what must come before those, as "60" does for timeout
	needs    string // flags without one of which it does not act on its operands
	usual    string // natural arguments, for examples
	options  []option

	valued string // other flags that take the next word
	inert  string // flags with which it does nothing of note, but for its options
	same   string // groups of flags that mean the same, the group that matters most first
	global string // samples of the options that may come before a subcommand

	oneDash bool // its long flags have one dash, so a flag is never a cluster of letters
	early   bool // its options come before its operands
	late    bool // its options come after its operands
	passes  bool // its options also hold after a subcommand
	authors bool // what it prints or writes can be any text that the caller likes
	isShell bool
	cmdlet  bool // it is part of PowerShell, so no other program can start it
}

// An option is an argument that adds to what a program does.
type option struct {
	// flags holds its spellings. In "--upl|oad-pack" the bar ends the shortest abbreviation that the
	// program takes. "-ni" after "-i" is a sample of a cluster. One with no dash is a pattern for an operand.
	flags string
	// script, in place of flags, matches an operand in the program's own language. No ask can tell those apart.
	script *regexp.Regexp
	takes  Kind
	adds   Danger
	// value is a sample of its value, or of the operand. "%s" stands for the command or the path.
	value string
	with  string // the other arguments of an example, if not the row's usual ones
	// tails holds patterns for the arguments that have it, if those made from its flags would not do.
	tails string
	// anywhere means that it is the same with every subcommand, so one ask serves the whole program.
	anywhere bool
	// inPlace means that it takes no value, and makes the program write to its operands.
	inPlace bool
	glued   bool // its value cannot be the next word
}

// An entry is a row under one of its names.
type entry struct {
	*row
	name   string // as the row has it, whichever alias led here
	parent *entry // of a subcommand
}

// An index finds entries by any of their names.
type index struct {
	byName map[string]*entry
	names  []string // aliases too
	all    []*entry
}

var (
	posixIndex = sync.OnceValue(func() *index { return newIndex(posixRows()) })
	// PowerShell's aliases hide the programs of the same name.
	powerShellIndex = sync.OnceValue(func() *index { return newIndex(slices.Concat(powerShellRows, posixRows())) })
)

func posixRows() []row { return slices.Concat(runnerRows, fileRows, gitRows, buildRows, systemRows) }

func (sh Shell) index() *index {
	if sh.PowerShell {
		return powerShellIndex()
	}
	return posixIndex()
}

func newIndex(rows []row) *index {
	x := &index{byName: map[string]*entry{}}
	for i := range rows {
		for _, name := range list(rows[i].names) {
			if x.find(name) != nil {
				continue
			}
			e := &entry{row: &rows[i], name: name}
			x.all = append(x.all, e)
			for _, spelling := range append([]string{name}, list(e.aka)...) {
				x.byName[strings.ToLower(spelling)], x.names = e, append(x.names, spelling)
			}
		}
	}
	for _, e := range x.all {
		e.parent = x.group(e.name)
		for _, alias := range list(e.aka) {
			x.group(alias)
		}
	}
	return x
}

// find ignores case, as PowerShell, Windows and macOS do.
func (x *index) find(name string) *entry { return x.byName[strings.ToLower(name)] }

// group returns the entry above a subcommand. One with no row, such as "gh pr", does what its program does.
func (x *index) group(name string) *entry {
	end := strings.LastIndexByte(name, ' ')
	if end < 0 {
		return nil
	}
	name = name[:end]
	if x.find(name) == nil {
		e := &entry{row: &row{operands: Subcommand}, name: name, parent: x.group(name)}
		if e.parent != nil {
			e.does = e.parent.does
		}
		x.byName[strings.ToLower(name)] = e
	}
	return x.find(name)
}

// plainArguments returns natural arguments, for an example.
func (e *entry) plainArguments() string {
	if e.does != 0 {
		return e.usual
	}
	return join(e.first, e.usual)
}

// skipped returns the number of operands that come before those of the row's kind.
func (e *entry) skipped() int {
	n := 0
	for word := range strings.FieldsSeq(e.first) {
		if word[0] != '-' && !isDevice(word) {
			n++
		}
	}
	return n
}

// program returns the entry of a subcommand's program.
func (e *entry) program() *entry {
	for e.parent != nil {
		e = e.parent
	}
	return e
}

// A Program is what the table says of a program or a subcommand.
type Program struct {
	Name string // such as "git stash list"
	Use  Use
	// Stack is "go", "npm", "pnpm", "yarn", "bun", "node" (any of those four), "python", "rust",
	// "make", "just" or "mise" for the tools of such a project, and "" for the rest.
	Stack string
	// Common means that agents use it every day, so that it earns a line in a short list of allows.
	Common   bool
	Operands Kind
	Dangers  Danger // those that it reaches plainly
	// Bare holds the dangers that it reaches with no operand: it runs what is piped in, or prints the environment.
	Bare        Danger
	ProjectCode bool // it runs the project's own code
	IsShell     bool
}

func (e *entry) facts() Program {
	return Program{
		Name: e.name, Use: e.use, Stack: e.stack, Common: e.common, Operands: e.operands,
		Dangers: e.does, Bare: e.bare, ProjectCode: e.code, IsShell: e.isShell,
	}
}

// Programs returns the whole table, in its order.
func (sh Shell) Programs() []Program {
	var all []Program
	for _, e := range sh.index().all {
		all = append(all, e.facts())
	}
	return all
}

// Lookup returns the row for a program and any subcommands, such as "npm run" or "./gradlew".
func (sh Shell) Lookup(name string) (Program, bool) {
	word, rest, _ := strings.Cut(name, " ")
	e := sh.entryOf(word)
	for sub := range strings.FieldsSeq(rest) {
		if e != nil {
			e = sh.index().find(e.name + " " + sub)
		}
	}
	if e == nil {
		return Program{}, false
	}
	return e.facts(), true
}

func list(field string) []string {
	if field == "" {
		return nil
	}
	return strings.Split(field, ", ")
}

func hasWord(field, word string) bool {
	for item := range strings.FieldsSeq(field) {
		if item == word {
			return true
		}
	}
	return false
}
