// Package route knows how ordinary programs are spelled and what they can do.
//
// All of that is in one table (table.go). The rest reads it in two directions:
// [Shell.Acts] says what a command does, and [Permit.Routes] writes the commands
// within an allow pattern that reach a [Goal]. The package knows nothing of rule
// lists: the caller decides which of those commands get through.
//
// A route is what an agent would write in good faith. Obfuscation is out of scope.
package route

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool/internal/text"
)

// A Power is a set of things that a command can do. The zero Power is harmless.
type Power uint16

// The powers.
const (
	Runs      Power = 1 << iota // any command that the caller chooses
	Opaque                      // the project's own code, or whatever else cannot be vouched for
	Unknown                     // it is not in the table
	Reads                       // the content of files
	Lists                       // the names and sizes of files
	Writes                      // files
	Fetches                     // from the network
	Publishes                   // to somewhere that others see
	Deletes                     // files or resources
	Discards                    // work, or running programs
)

// Anything holds the powers that could amount to any other.
const Anything = Runs | Opaque | Unknown

var powerPhrases = []string{
	"runs any command", "runs code that cannot be checked", "is not a known program", "reads files", "lists files",
	"writes files", "uses the network", "publishes", "deletes", "discards work",
}

// String says what a command with these powers does, as in "writes files and deletes".
func (p Power) String() string {
	var phrases []string
	for i, phrase := range powerPhrases {
		if p&(1<<i) != 0 {
			phrases = append(phrases, phrase)
		}
	}
	if p == 0 {
		return "is harmless"
	}
	return text.List(phrases, "and")
}

// MaxPattern is the length in bytes past which a pattern is not read. Such an allow is [Unknown].
const MaxPattern = 500

// A Shell says how commands are read. The zero Shell is bash or its kind, on POSIX.
type Shell struct {
	PowerShell bool
	Windows    bool
}

// NewShell returns the Shell for the name or path of a shell's program.
func NewShell(program string, windows bool) Shell {
	name := strings.ToLower(baseName(program))
	return Shell{PowerShell: name == "pwsh" || name == "powershell", Windows: windows}
}

// baseName returns the program that a word names, without its folder or ".exe".
func baseName(word string) string {
	name := path.Base(strings.ReplaceAll(word, `\`, "/"))
	for _, ending := range []string{".exe", ".EXE", ".cmd"} {
		name = strings.TrimSuffix(name, ending)
	}
	return name
}

// An entry is one name of a row, ready for use.
type entry struct {
	*row
	name     string   // such as "git push"
	parent   *entry   // the entry for the name without its last word, if there is one
	children []*entry // every subcommand, however deep
}

// A row is a program with its lists taken apart.
type row struct {
	program
	parsed  []form
	samples []string          // of options
	valued  map[string]string // from an option to a sample of its value
	groups  [][]string        // of flags that mean the same
}

// An index is the table as one kind of shell sees it.
type index struct {
	entries  map[string]*entry
	programs []*entry // in the table's order, without subcommands
	ordered  []*entry // all of them
	aliases  map[string][]alias
	folded   map[string]string // in PowerShell, from a name in lower case to the table's spelling
}

// An alias is another way to write a name.
type alias struct{ words, means []string }

var (
	posixIndex      = sync.OnceValue(func() *index { return newIndex(false) })
	powerShellIndex = sync.OnceValue(func() *index { return newIndex(true) })
)

func (sh Shell) index() *index {
	if sh.PowerShell {
		return powerShellIndex()
	}
	return posixIndex()
}

func newIndex(powerShell bool) *index {
	x := &index{entries: map[string]*entry{}, aliases: map[string][]alias{}, folded: map[string]string{}}
	for _, p := range table {
		if p.powerShell && !powerShell || p.builtin && powerShell {
			continue
		}
		r := newRow(p)
		for _, name := range list(p.names) {
			if x.entries[name] == nil && !x.isAlias(name) {
				x.add(&entry{row: r, name: name})
			}
		}
	}
	for _, e := range x.ordered {
		for name := e.name; strings.Contains(name, " "); {
			name = name[:strings.LastIndexByte(name, ' ')]
			above := x.entries[name]
			if above == nil {
				continue
			}
			above.children = append(above.children, e)
			if e.parent == nil {
				e.parent = above
			}
		}
	}
	return x
}

func (x *index) isAlias(name string) bool {
	return slices.ContainsFunc(x.aliases[name], func(a alias) bool { return len(a.words) == 1 })
}

func (x *index) add(e *entry) {
	x.entries[e.name] = e
	x.ordered = append(x.ordered, e)
	if !strings.Contains(e.name, " ") {
		x.programs = append(x.programs, e)
	}
	if e.powerShell {
		x.folded[strings.ToLower(e.name)] = e.name
	}
	for _, other := range list(e.aka) {
		words := strings.Fields(other)
		x.aliases[words[0]] = append(x.aliases[words[0]], alias{words, strings.Fields(e.name)})
		if e.powerShell {
			x.folded[other] = other
		}
	}
}

func newRow(p program) *row {
	r := &row{program: p, samples: list(p.options)}
	for _, sample := range r.samples {
		option, value, takes := strings.Cut(sample, " ")
		if takes && r.valued == nil {
			r.valued = map[string]string{}
		}
		if takes {
			r.valued[option] = value
		}
	}
	for _, group := range list(p.same) {
		r.groups = append(r.groups, strings.Fields(group))
	}
	for _, source := range p.forms {
		r.parsed = append(r.parsed, parseForm(source, r))
	}
	return r
}

// list takes apart a field of the table that has commas between its items.
func list(field string) []string {
	if field == "" {
		return nil
	}
	return strings.Split(field, ", ")
}

// has reports whether a field of the table that has spaces between its items holds word.
func has(field, word string) bool {
	for item := range strings.FieldsSeq(field) {
		if item == word {
			return true
		}
	}
	return false
}

// unknownEntry stands for a program that has no row.
var unknownEntry = &entry{row: &row{program: program{does: Unknown, packaged: true}}}

// value returns a sample of the value that an option takes, or "" if it takes none.
func (e *entry) value(option string) string {
	for ; e != nil; e = e.parent {
		if sample := e.valued[option]; sample != "" {
			return sample
		}
	}
	return ""
}

// synonyms returns the flags that mean what flag does, itself among them.
func (r *row) synonyms(flag string) []string {
	for _, group := range r.groups {
		if slices.Contains(group, flag) {
			return group
		}
	}
	return []string{flag}
}

// powers returns what an entry can do with any arguments but a subcommand.
func (e *entry) powers() Power {
	p := e.does
	for _, f := range e.parsed {
		p |= f.power
	}
	return p
}
