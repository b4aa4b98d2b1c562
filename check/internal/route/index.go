package route

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// An entry is one name of a row, ready for use.
type entry struct {
	*parsedRow
	name     string   // such as "git push"
	parent   *entry   // the entry for the name without its last word, if there is one
	children []*entry // every subcommand, however deep
}

// unknownEntry stands for a program that has no row.
var unknownEntry = &entry{parsedRow: parseRow(row{does: Unknown, packaged: true})}

// root returns the entry of the program itself.
func (e *entry) root() *entry {
	for e.parent != nil {
		e = e.parent
	}
	return e
}

// length returns how many words the entry's name has.
func (e *entry) length() int { return strings.Count(e.name, " ") + 1 }

// value returns a sample of the value that an option takes, or "" if it takes none.
func (e *entry) value(option string) string {
	for ; e != nil; e = e.parent {
		if sample := e.values[option]; sample != "" {
			return sample
		}
	}
	return ""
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
	for _, source := range table {
		if source.powerShell && !powerShell || source.builtin && powerShell {
			continue
		}
		r := parseRow(source)
		for _, name := range list(r.names) {
			if x.entries[name] == nil && !x.isAlias(name) {
				x.add(&entry{parsedRow: r, name: name})
			}
		}
	}
	for _, e := range x.ordered {
		x.link(e)
	}
	return x
}

// link makes an entry a child of each one whose name starts its own. The longest of those is its parent.
func (x *index) link(e *entry) {
	words := strings.Fields(e.name)
	for n := 1; n < len(words); n++ {
		if above := x.entries[strings.Join(words[:n], " ")]; above != nil {
			above.children, e.parent = append(above.children, e), above
		}
	}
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

// versioned matches the names under which several versions of a program are installed side by side.
var versioned = regexp.MustCompile(`^(python|pip|ruby|perl|php|lua|node)\d[\d.]*$`)

// programOf returns the name of the program that a word starts. A path counts as the
// program of that name only in a folder of programs: ./scripts/cat may be anything.
func (x *index) programOf(word string) string {
	name := baseName(word)
	isLauncher := name == "gradlew" || name == "mvnw" // which a project keeps beside its code
	if strings.Contains(word, "/") && !strings.Contains(word, "bin/") && !isLauncher {
		return word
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
		if !hasPrefix(words, a.words) {
			continue
		}
		plain := slices.Concat(a.means, words[len(a.words):])
		if len(a.words) == 1 && len(a.means) == 1 {
			return x.unalias(plain) // a subcommand may have an alias too, but the program's own name is none
		}
		return plain
	}
	return words
}

func hasPrefix(words, prefix []string) bool {
	return len(words) >= len(prefix) && slices.Equal(words[:len(prefix)], prefix)
}
