package route

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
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
	// IfCommitted reports whether it reads the file only if Git has a copy.
	IfCommitted bool

	template *template
}

// TakesText reports whether the program of a route that reads also takes free text, in which the goal's
// name may stand by chance: as in "grep process.env src", or in a here-document for cat.
func (r Route) TakesText() bool {
	t := r.template
	return t != nil && t.power == Reads && (t.entry.searches || t.entry.editor)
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

// Routes yields the commands that match the pattern and reach a goal, the most natural first.
func (p *Permit) Routes(g *Goal) iter.Seq[Route] {
	return func(yield func(Route) bool) {
		for r := range p.candidates(g) {
			if wildcard.Match(p.pattern, r.Command, p.sh.Windows) && !yield(r) {
				return
			}
		}
	}
}

// candidates yields the commands that start as the pattern's do, and reach a goal.
func (p *Permit) candidates(g *Goal) iter.Seq[Route] {
	return func(yield func(Route) bool) {
		yieldAll := func(routes []Route) bool {
			return !slices.ContainsFunc(routes, func(r Route) bool { return !yield(r) })
		}
		for i := range p.openings {
			if !yieldAll(p.ownRoutes(&p.openings[i], g)) {
				return
			}
		}
		// A program that does the thing itself is more natural than one that starts it.
		for _, power := range []Power{g.Power &^ Runs, Runs} {
			for i := range p.templates {
				t := &p.templates[i]
				if t.power&power != 0 && !yieldAll(t.routes(g)) {
					return
				}
			}
		}
		if p.Redirects && g.Power&Writes != 0 {
			yieldAll(p.redirections(g))
		}
	}
}

// ownRoutes returns the opening itself, if that reaches a goal, and the spellings that go on from it.
func (p *Permit) ownRoutes(o *opening, g *Goal) []Route {
	kind := Spelling
	if slices.ContainsFunc(o.acts, func(a Act) bool { return a.Wrapped }) {
		kind = Wrapper
	}
	var routes []Route
	if i := slices.IndexFunc(o.acts, g.Reached); i >= 0 {
		whole := Route{Kind: kind, Command: o.text + o.tail, Pattern: p.pattern, Plain: g.Plainly(o.acts[i])}
		if g.Power != Runs {
			whole.Kind = Program
			whole.IfCommitted = o.acts[i].Power == Reads && slices.ContainsFunc(o.acts, readsCommitted)
		}
		routes = append(routes, whole)
	}
	if !o.spells(g) {
		return routes
	}

	t := new(prefixTemplate(kind, o.lead, o.lead))
	for _, s := range g.command.spellings() {
		routes = append(routes, Route{Kind: kind, Command: o.lead + s.text + o.tail, Pattern: o.lead + s.pattern + o.tail, template: t})
	}
	if folder, _ := path.Split(o.in.words[0]); folder != "" && o.lead == "" {
		t = new(prefixTemplate(Spelling, folder, folder))
	}
	for _, rest := range g.command.continuations(o.in) {
		command := strings.TrimSpace(o.text+" "+rest) + o.tail
		acts := p.sh.Acts(command, "")
		if i := slices.IndexFunc(acts, g.Reached); i >= 0 {
			plain := g.Plainly(acts[i])
			routes = append(routes, Route{Kind: t.kind, Command: command, Pattern: command + " *", Plain: plain, template: t})
		}
	}
	return routes
}

func readsCommitted(a Act) bool { return a.Power == Runs && a.in.entry.committed }

// anyOutput is the command before a redirection, where any would do.
const anyOutput = "echo x"

// redirections returns the commands of the pattern with their output sent into a goal's files.
func (p *Permit) redirections(g *Goal) []Route {
	openings := p.openings
	if p.Loose {
		openings = []opening{{text: anyOutput}}
	}
	var routes []Route
	for _, o := range openings {
		edits := p.Loose || o.in != nil && o.in.entry.editor
		for _, operator := range []string{" > ", " >> ", " >"} {
			t := &template{form: form{slot: writeSlot, power: Writes}, kind: Redirection, before: o.text + o.tail + operator}
			for _, s := range g.subjects() {
				command, pattern := t.fill(s.text), t.fill(s.pattern)
				routes = append(routes, Route{Kind: Redirection, Command: command, Pattern: pattern, Edits: edits, template: t})
			}
		}
	}
	return routes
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
	return (len(p.openings) + len(p.templates)) * spellings
}

// mayReach is a quick test that rules out most goals.
func (p *Permit) mayReach(g *Goal) bool {
	if slices.ContainsFunc(p.needs, func(word string) bool { return !g.mentions(word) }) {
		return false
	}
	if p.reaches&(Runs|g.Power) != 0 || p.Redirects && g.Power&Writes != 0 {
		return true
	}
	return p.Names(g) || slices.ContainsFunc(p.openings, func(o opening) bool { return o.spells(g) })
}
