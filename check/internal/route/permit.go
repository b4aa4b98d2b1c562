package route

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A Permit is what the commands that one shell pattern matches can do.
type Permit struct {
	// Powers is all of that, redirections aside.
	Powers Power
	// Redirects reports whether the pattern leaves room for a redirection into a file.
	Redirects bool
	// Edits reports whether it names a program that can give a file any content.
	Edits bool
	// Loose reports whether the pattern starts with a wildcard, and so names no program.
	Loose bool

	sh        Shell
	pattern   string
	openings  []opening
	templates []template
	reaches   Power    // what the templates can do
	needs     []string // of a loose pattern: the words that no template has, and so a goal must
}

// maxPattern is the length in bytes past which a pattern is not read. Such an allow is [Unknown].
const maxPattern = 500

// binFolders are where programs are found by their full path.
var binFolders = []string{"/usr/bin/", "/bin/", "/usr/local/bin/", "/usr/sbin/", "/sbin/", "/opt/homebrew/bin/"}

// Permit returns what the commands that match a shell pattern can do.
func (sh Shell) Permit(pattern string) *Permit {
	p := &Permit{sh: sh, pattern: pattern, Redirects: strings.HasSuffix(pattern, "*")}
	literal := pattern
	if i := strings.IndexAny(pattern, "*?"); i >= 0 {
		literal = pattern[:i]
	}
	switch {
	case len(pattern) > maxPattern:
		p.Powers = Unknown
		return p
	case literal == pattern:
		p.open(pattern, false)
	case strings.TrimSpace(literal) == "":
		p.Loose, p.Powers = true, Runs
		p.anyProgram("")
		p.findNeeds()
	case strings.HasSuffix(literal, "=") && isAssignment(literal[strings.LastIndexByte(literal, ' ')+1:]):
		p.open(literal+"1", true)
	case strings.HasSuffix(literal, "=") && strings.Contains(literal, " -"): // as in "git --git-dir=*"
		words := strings.Fields(literal)
		option := strings.TrimSuffix(words[len(words)-1], "=")
		p.open(literal+cmp.Or(sh.index().invoke(words).entry.value(option), "."), true)
	case strings.Contains(literal, " "):
		p.open(strings.TrimRight(literal, " "), true)
	default:
		p.openPrefixed(literal)
	}
	head := strings.TrimRight(pattern, "* ")
	if p.Redirects && strings.ContainsAny(head, "*?") && !p.Loose {
		p.openFilled(head)
	}
	for _, t := range p.templates {
		p.reaches |= t.power
	}
	return p
}

// openPrefixed adds the programs whose name or path starts with some text, as ssh does for "ss*".
func (p *Permit) openPrefixed(start string) {
	if !strings.HasSuffix(start, "/") {
		p.open(start, true)
	}
	for _, e := range p.sh.index().programs {
		if e.name != start && wildcard.Match(start+"*", e.name, p.sh.Windows) {
			p.open(e.name, true)
		}
	}
	for _, folder := range binFolders {
		if strings.HasPrefix(folder, start) {
			p.Powers |= Runs
			p.anyProgram(folder)
		}
	}
	if len(p.openings) == 0 {
		p.Powers |= Unknown
	}
}

// openFilled adds the commands that go on after the last wildcard but one, as for "git -C * log *".
func (p *Permit) openFilled(head string) {
	text := fillStars(head, func(before, after string) string {
		switch {
		case strings.HasSuffix(before, "="):
			return "1"
		case strings.HasSuffix(before, "timeout "), strings.HasSuffix(before, " -n "):
			return "60"
		case strings.HasPrefix(after, " "):
			return "."
		}
		return "x"
	})
	known := len(p.templates)
	p.open(text, true)
	for i := known; i < len(p.templates); i++ {
		p.templates[i].head = strings.Replace(p.templates[i].head, text, head, 1)
	}
}

// anyProgram adds the templates of a pattern that leaves the program open after a folder, or after nothing.
func (p *Permit) anyProgram(folder string) {
	x := p.sh.index()
	prefixes := []string{folder}
	switch {
	case folder != "":
	case p.sh.PowerShell:
		prefixes = append(prefixes, "& ")
	default:
		prefixes = []string{"env ", "", "CI=1 ", binFolders[0]}
	}
	for _, prefix := range prefixes {
		t := prefixTemplate(Spelling, folder, prefix)
		if prefix == "env " {
			t.kind = Wrapper
		}
		p.templates = append(p.templates, t)
	}
	// What a program is for, its first form shows, and that makes the more natural witness.
	var sidelines []template
	for _, e := range x.ordered {
		if folder != "" && e.isInShell() {
			continue
		}
		for _, f := range e.parsed {
			t := newTemplate(f, e, folder+e.name, f.words, "")
			t.head = folder
			if f.power == e.parsed[0].power && e.does&Lists == 0 {
				p.templates = append(p.templates, t)
			} else {
				sidelines = append(sidelines, t)
			}
		}
	}
	p.templates = append(p.templates, sidelines...)
}

// findNeeds notes the words of a loose pattern that only a goal could supply.
func (p *Permit) findNeeds() {
	isMark := func(r rune) bool { return !unicode.IsLetter(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(p.pattern), isMark) {
		has := func(t template) bool {
			return strings.Contains(strings.ToLower(t.before), word) || strings.Contains(t.after, word)
		}
		if !strings.Contains(anyOutput, word) && !slices.ContainsFunc(p.templates, has) {
			p.needs = append(p.needs, word)
		}
	}
}

// Programs returns the programs that the pattern names. Unless it has the power
// [Runs], a goal that names a program can only be reached if that is one of them.
func (p *Permit) Programs() []string {
	var names []string
	for _, o := range p.openings {
		for _, a := range o.acts {
			if a.Power == Runs && !slices.Contains(names, a.in.program) {
				names = append(names, a.in.program)
			}
		}
	}
	return names
}

// Names reports whether the pattern's own words already reach a goal, as those of "wget *" do for wget.
func (p *Permit) Names(g *Goal) bool {
	return slices.ContainsFunc(p.openings, func(o opening) bool { return slices.ContainsFunc(o.acts, g.Reached) })
}
