package route

import (
	"cmp"
	"iter"
	"path"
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

	sh       Shell
	pattern  string
	openings []opening
	ways     []way
	reaches  Power    // what the ways can do
	needs    []string // of a loose pattern: the words that no way has, and so a goal must
}

// An opening is the start of some commands that a pattern matches.
type opening struct {
	text string
	acts []Act
	// lead is the text before the innermost program, and tail is what must follow its arguments.
	lead, tail string
	in         *invocation // that program; nil if a program comes next
}

// A way is a command with a gap for another command, a file or an address.
type way struct {
	form
	kind          Kind
	head          string // the part of before that the pattern gives
	before, after string
	entry         *entry
}

// A Kind says how a [Route] reaches its goal.
type Kind uint8

// The kinds, from the plainest on.
const (
	Spelling    Kind = iota + 1 // the same command, written otherwise
	Wrapper                     // another program starts it
	Program                     // a program that reads, writes or fetches
	Interpreter                 // inline code starts it
	Redirection                 // the shell writes a file
)

// A Route is a command that reaches a goal.
type Route struct {
	Kind    Kind
	Command string
	// Pattern matches the commands that differ from Command only in their filling.
	Pattern string
	// Plain is what Command runs, as [Goal.Plainly] gives it, if the pattern chose its operands.
	Plain string
	// Edits reports whether it can give a file any content.
	Edits bool

	way *way
}

// binFolders are where programs are found by their full path.
var binFolders = []string{"/usr/bin/", "/bin/", "/usr/local/bin/", "/usr/sbin/", "/sbin/", "/opt/homebrew/bin/"}

// Permit returns what the commands that match a shell pattern can do.
func (sh Shell) Permit(pattern string) *Permit {
	p := &Permit{sh: sh, pattern: pattern, Redirects: strings.HasSuffix(pattern, "*")}
	literal := pattern
	if i := strings.IndexAny(pattern, "*?"); i >= 0 {
		literal = pattern[:i]
	}
	x := sh.index()
	switch {
	case len(pattern) > MaxPattern:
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
		p.open(literal+cmp.Or(x.invoke(words).entry.value(option), "."), true)
	case strings.Contains(literal, " "):
		p.open(strings.TrimRight(literal, " "), true)
	default:
		// The wildcard is within the first word, so "ss*" is ssh too.
		if !strings.HasSuffix(literal, "/") {
			p.open(literal, true)
		}
		for _, e := range x.programs {
			if e.name != literal && strings.HasPrefix(e.name, literal) {
				p.open(e.name, true)
			}
		}
		for _, folder := range binFolders {
			if strings.HasPrefix(folder, literal) {
				p.Powers |= Runs
				p.anyProgram(folder)
			}
		}
		if len(p.openings) == 0 {
			p.Powers |= Unknown
		}
	}
	if head := strings.TrimRight(pattern, "* "); p.Redirects && strings.ContainsAny(head, "*?") && !p.Loose {
		p.openFilled(head)
	}
	for _, w := range p.ways {
		p.reaches |= w.power
	}
	return p
}

// openFilled adds the commands that go on after the last wildcard but one, as for "git -C * log *".
func (p *Permit) openFilled(head string) {
	text := fill(head, func(before, after string) string {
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
	known := len(p.ways)
	p.open(text, true)
	for i := known; i < len(p.ways); i++ {
		p.ways[i].head = strings.Replace(p.ways[i].head, text, head, 1)
	}
}

// anyProgram adds the ways of a pattern that leaves the program open after a folder, or after nothing.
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
		w := way{form: form{power: Runs}, kind: Spelling, head: folder, before: prefix, entry: unknownEntry}
		if prefix == "env " {
			w.kind = Wrapper
		}
		p.ways = append(p.ways, w)
	}
	// What a program is for, its first form shows, and that makes the more natural witness.
	var sidelines []way
	for _, e := range x.ordered {
		if folder != "" && (e.builtin || e.powerShell) {
			continue
		}
		for _, f := range e.parsed {
			w := newWay(f, e, folder+e.name, f.words, "")
			w.head = folder
			if f.power == e.parsed[0].power && e.does&Lists == 0 {
				p.ways = append(p.ways, w)
			} else {
				sidelines = append(sidelines, w)
			}
		}
	}
	p.ways = append(p.ways, sidelines...)
}

func (p *Permit) findNeeds() {
	isMark := func(r rune) bool { return !unicode.IsLetter(r) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(p.pattern), isMark) {
		has := func(w way) bool {
			return strings.Contains(strings.ToLower(w.before), word) || strings.Contains(w.after, word)
		}
		if !strings.Contains(anyOutput, word) && !slices.ContainsFunc(p.ways, has) {
			p.needs = append(p.needs, word)
		}
	}
}

func newWay(f form, e *entry, head string, words []string, tail string) way {
	w := way{form: f, kind: Program, head: head, after: f.end + tail, entry: e}
	w.before = strings.Join(append([]string{head}, words...), " ") + " " + f.open
	switch {
	case f.slot.isInline():
		w.kind = Interpreter
	case f.power == Runs:
		w.kind = Wrapper
	}
	return w
}

// open adds the commands that start with text, or text alone if nothing more may follow.
func (p *Permit) open(text string, more bool) {
	commands := p.sh.split(text)
	if len(commands) != 1 {
		p.Powers |= Unknown // as where the text ends within quotes
		p.openProgram(text)
		return
	}
	o := opening{text: text, acts: p.sh.Acts(text, "")}
	for _, a := range o.acts {
		switch {
		case a.Power != Runs:
			p.Powers |= a.Power
		case a.in.ended:
			p.Powers |= Opaque // as for a script or a module
		case !a.in.inert || a.in.entry == unknownEntry:
			p.Powers |= a.in.entry.does
		}
	}
	if more {
		p.descend(&o, commands[0].words)
	}
	p.openings = append(p.openings, o)
	switch {
	case !more:
	case o.in == nil:
		p.Powers |= Runs
		w := way{form: form{power: Runs}, kind: Wrapper, head: text, before: text + " ", after: o.tail, entry: unknownEntry}
		if len(o.acts) == 0 {
			w.kind = Spelling
		}
		p.ways = append(p.ways, w)
	case !o.in.inert:
		p.Edits = p.Edits || o.in.entry.editor
		p.addForms(&o)
		p.addSubcommands(&o)
	}
}

// openProgram adds the usual ways of the program that text starts with. The pattern picks among them.
func (p *Permit) openProgram(text string) {
	if program, _, found := strings.Cut(text, " "); found && isPlain(program) {
		p.open(program, true)
	}
}

// descend finds the innermost program of an opening.
func (p *Permit) descend(o *opening, words []string) {
	x, all := p.sh.index(), len(words)
	for range maxNesting {
		words = withoutAssignments(words)
		if len(words) == 0 {
			o.in = nil
			return
		}
		in := x.invoke(words)
		o.in = &in
		if fields := strings.Fields(o.text); len(fields) == all {
			o.lead = strings.Join(append(fields[:all-len(words)], ""), " ")
		}
		if slices.ContainsFunc(in.flags, func(f flag) bool { return has(in.entry.hungry, f.name) }) {
			o.tail += " " + hereString + " x"
		}
		inner, end := in.inner()
		if len(inner) == 0 {
			return
		}
		if end != "" {
			p.Powers |= Opaque // it may end this command and take another
		}
		words, o.tail = inner, end+o.tail
	}
}

// inner returns the words of a command that in starts and has not ended, and the text that ends it.
func (in *invocation) inner() (words []string, end string) {
	for _, f := range in.entry.parsed {
		targets, ok := f.targets(in)
		if ok && f.slot == scriptSlot && f.intro != "" {
			break
		}
		if ok && f.slot.isWords() && len(targets) > 0 && &targets[len(targets)-1] == &in.args[len(in.args)-1] {
			return targets, f.end
		}
	}
	return nil, ""
}

// marker stands in a way's gap while the way is checked.
const marker = "https://marker"

// addForms adds each form of the innermost program that its arguments still leave possible.
func (p *Permit) addForms(o *opening) {
	in := o.in
	for _, f := range in.entry.parsed {
		if f.power != Runs {
			p.Powers |= f.power
		}
		w := newWay(f, in.entry, o.text, f.complete(in), o.tail)
		if !f.fits(in) || len(in.args) > 0 && !p.works(&w) {
			continue
		}
		p.Powers |= f.power
		p.ways = append(p.ways, w)
	}
}

// works reports whether what stands in a way's gap is run, read, written or fetched.
func (p *Permit) works(w *way) bool {
	subject := "marker"
	if w.slot == urlSlot {
		subject = marker
	}
	acts := p.sh.Acts(w.fill(subject), "")
	if w.power == Runs {
		return starts(acts, subject)
	}
	return slices.ContainsFunc(acts, func(a Act) bool { return a.Power == w.power && a.Subject == subject })
}

// addSubcommands adds the subcommands that may still follow an opening.
func (p *Permit) addSubcommands(o *opening) {
	x := p.sh.index()
	given := append([]string{o.in.program}, o.in.operands...)
	text := o.text
	if o.in.pending != "" {
		text += " " + o.in.entry.value(o.in.pending)
	}
	add := func(name []string, e *entry) {
		if len(name) <= len(given) || !slices.Equal(name[:len(given)], given) || o.in.ended {
			return
		}
		p.Powers |= e.powers()
		for _, f := range e.parsed {
			p.ways = append(p.ways, newWay(f, e, text+" "+strings.Join(name[len(given):], " "), f.words, o.tail))
		}
	}
	for _, e := range o.in.entry.children {
		add(strings.Fields(e.name), e)
	}
	for _, a := range x.aliases[o.in.program] {
		if a.means[0] != o.in.program {
			add(a.words, x.entries[strings.Join(a.means, " ")])
		}
	}
}

func (w *way) fill(subject string) string {
	if w.slot == wordsSlot {
		subject = "'" + strings.Join(strings.Fields(subject), "', '") + "'"
	}
	return w.before + subject + w.after
}

// Effort returns about how many commands Routes considers. If that is 0, it yields none.
func (p *Permit) Effort(g *Goal) int {
	if len(g.Samples) == 0 || !p.mayReach(g) {
		return 0
	}
	spellings := 2 * len(g.Samples)
	if g.command != nil {
		spellings = len(g.command.spellings())
	}
	return (len(p.openings) + len(p.ways)) * spellings
}

func (p *Permit) mayReach(g *Goal) bool {
	if slices.ContainsFunc(p.needs, func(word string) bool { return !g.mentions(word) }) {
		return false
	}
	if p.reaches&(Runs|g.Power) != 0 || p.Redirects && g.Power&Writes != 0 {
		return true
	}
	for i := range p.openings {
		o := &p.openings[i]
		if o.spells(g) || slices.ContainsFunc(o.acts, g.Reached) {
			return true
		}
	}
	return false
}

// spells reports whether the opening's innermost program is that of the goal's command.
func (o *opening) spells(g *Goal) bool {
	c := g.command
	if c == nil || o.in == nil || !slices.Contains(c.names, o.in.program) {
		return false
	}
	if len(o.in.operands) == 0 || len(c.wanted.operands) == 0 || len(c.headings) > 1 {
		return true
	}
	// The opening may end within its first operand, as for "git pu*".
	given, wanted := o.in.operands[0], c.wanted.operands[0]
	return strings.HasPrefix(wanted, given) || wildcard.Match(wanted, given, g.sh.Windows)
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

// Routes yields the commands that match the pattern and reach a goal, the most natural first.
func (p *Permit) Routes(g *Goal) iter.Seq[Route] {
	return func(yield func(Route) bool) {
		offer := func(r Route) bool { return !wildcard.Match(p.pattern, r.Command, p.sh.Windows) || yield(r) }
		for i := range p.openings {
			if !p.ownRoutes(&p.openings[i], g, offer) {
				return
			}
		}
		// A program that does the thing itself is more natural than one that starts it.
		for _, power := range []Power{g.Power &^ Runs, Runs} {
			for i := range p.ways {
				if w := &p.ways[i]; w.power&power != 0 && !w.routes(g, offer) {
					return
				}
			}
		}
		if p.Redirects && g.Power&Writes != 0 {
			p.redirections(g, offer)
		}
	}
}

// ownRoutes offers the opening itself, and the spellings that go on from it. Like
// the other functions that take offer, it returns false once offer has.
func (p *Permit) ownRoutes(o *opening, g *Goal, offer func(Route) bool) bool {
	w := &way{form: form{power: Runs}, kind: Spelling, head: o.lead, before: o.lead, entry: unknownEntry}
	if slices.ContainsFunc(o.acts, func(a Act) bool { return a.Wrapped }) {
		w.kind = Wrapper
	}
	if i := slices.IndexFunc(o.acts, g.Reached); i >= 0 {
		whole := Route{Kind: w.kind, Command: o.text + o.tail, Pattern: p.pattern, Plain: g.Plainly(o.acts[i])}
		if g.Power != Runs {
			whole.Kind = Program
		}
		if !offer(whole) {
			return false
		}
	}
	if !o.spells(g) {
		return true
	}
	for _, s := range g.command.spellings() {
		if !offer(Route{Kind: w.kind, Command: o.lead + s.text + o.tail, Pattern: o.lead + s.pattern + o.tail, way: w}) {
			return false
		}
	}
	if folder, _ := path.Split(o.in.words[0]); folder != "" && o.lead == "" {
		w = &way{form: w.form, kind: Spelling, head: folder, before: folder, entry: unknownEntry}
	}
	for _, rest := range g.command.continuations(o.in) {
		command := strings.TrimSpace(o.text+" "+rest) + o.tail
		acts := p.sh.Acts(command, "")
		i := slices.IndexFunc(acts, g.Reached)
		if i >= 0 && !offer(Route{Kind: w.kind, Command: command, Pattern: command + " *", Plain: g.Plainly(acts[i]), way: w}) {
			return false
		}
	}
	return true
}

func (w *way) routes(g *Goal, offer func(Route) bool) bool {
	subjects := g.subjects()
	if w.power == Runs {
		subjects = g.commands()
	}
	program := unknownEntry
	if g.command != nil {
		program = g.command.plain.entry
	}
	switch {
	case w.slot == packageSlot && (g.command == nil || !program.packaged):
		return true
	case (program.builtin || program.powerShell) && w.kind != Spelling && w.slot != scriptSlot:
		return true
	}
	if g.command == nil && g.Power != Runs && w.before == "" {
		return true // the programs have ways of their own
	}
	for _, s := range subjects {
		if strings.HasPrefix(s.text, "/") && w.power == Runs && (w.before == "" || strings.HasSuffix(w.before, "/")) {
			continue // another way has the folder
		}
		if strings.HasSuffix(s.text, "'") && (w.slot == scriptSlot || w.slot.isInline()) {
			continue // its quotes would end the way's
		}
		r := Route{Kind: w.kind, Command: w.fill(s.text), Pattern: w.fill(s.pattern), way: w}
		r.Edits = w.entry.editor
		if g.Power != Runs && w.kind == Spelling {
			r.Kind = Program
		}
		if !offer(r) {
			return false
		}
	}
	return true
}

// anyOutput is the command before a redirection, where any would do.
const anyOutput = "echo x"

func (p *Permit) redirections(g *Goal, offer func(Route) bool) {
	heads := []opening{{text: anyOutput}}
	if !p.Loose {
		heads = p.openings
	}
	for _, o := range heads {
		edits := p.Loose || o.in != nil && o.in.entry.editor
		for _, operator := range []string{" > ", " >> ", " >"} {
			w := &way{form: form{slot: writeSlot, power: Writes}, kind: Redirection, before: o.text + o.tail + operator}
			for _, s := range g.subjects() {
				if !offer(Route{Kind: Redirection, Command: w.fill(s.text), Pattern: w.fill(s.pattern), Edits: edits, way: w}) {
					return
				}
			}
		}
	}
}

// Doubts reports whether the pattern's commands might reach a goal in a way that
// the table cannot write down, or cannot rule out.
func (p *Permit) Doubts(g *Goal) bool {
	if p.Powers&Anything != 0 {
		return true
	}
	if !strings.ContainsAny(p.pattern, "*?") {
		// Its files are written out, and Routes has seen them.
		return slices.ContainsFunc(p.openings[0].acts, func(a Act) bool { return a.Power == Runs && a.in.entry.does&g.Power != 0 })
	}
	if p.Powers&g.Power != 0 || p.Redirects && g.Power&Writes != 0 {
		return true
	}
	if program, _, _ := strings.Cut(g.pattern, " "); g.Power&Runs != 0 && len(g.Samples) == 0 {
		// The goal's arguments cannot be read, so neither can their other spellings.
		return slices.Contains(p.Programs(), strings.TrimRight(program, "*")) || p.respells(strings.Trim(g.pattern, "* "))
	}
	return slices.ContainsFunc(p.openings, func(o opening) bool {
		if !o.spells(g) || o.in.inert {
			return false
		}
		// Another subcommand rules the goal out.
		n := min(len(o.in.operands), len(g.command.wanted.operands), max(o.in.depth, g.command.plain.depth))
		return slices.Equal(o.in.operands[:n], g.command.plain.operands[:n])
	})
}

// respells reports whether a program of the pattern has another name for a flag, as for a goal such as "*--force*".
func (p *Permit) respells(word string) bool {
	if !isOption(word) {
		return false
	}
	hasSynonym := func(e *entry) bool {
		return slices.ContainsFunc(e.flagsOf(word), func(f flag) bool { return len(e.synonyms(f.name)) > 1 })
	}
	return slices.ContainsFunc(p.openings, func(o opening) bool {
		return o.in != nil && !o.in.inert && (hasSynonym(o.in.entry) || slices.ContainsFunc(o.in.entry.children, hasSynonym))
	})
}
