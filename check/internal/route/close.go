package route

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// Closers returns shell patterns that match a route and those that differ from it
// only in spelling, and as few other commands as a short pattern can. It returns
// none where only another allow would help.
func (r Route) Closers(g *Goal) []string {
	t := r.template
	switch {
	case t == nil:
		return []string{r.Pattern}
	case t.kind == Interpreter:
		return t.inlineClosers()
	case g.IsAll() && g.Power&Lists != 0:
		return nil // no pattern tells the paths outside the project from those in it
	case g.IsAll() && t.kind == Redirection:
		return []string{"* > *", "* >> *"} // which spares 2>&1 and 2>/dev/null
	case g.IsAll() && t.power != Runs:
		return t.formClosers()
	case g.IsAll():
		return nil
	case t.kind == Redirection:
		return []string{t.ending("*>*" + g.core() + r.quoteAfter(g))}
	case g.command == nil && strings.Contains(r.Command, "'"): // a quote follows the path
		return []string{t.lead() + strings.TrimRight(g.core(), "*") + "*"}
	case g.command == nil:
		return []string{t.ending(t.lead() + g.core() + r.quoteAfter(g))}
	}
	closers := t.commandClosers(g)
	if !slices.ContainsFunc(closers, func(pattern string) bool { return wildcard.Match(pattern, r.Command, g.sh.Windows) }) {
		closers = append(closers, r.Pattern)
	}
	return Fewest(closers)
}

// quoteAfter returns a pattern for the double quote that follows the goal's path in a route, and all after it. It is "" if none does.
func (r Route) quoteAfter(g *Goal) string {
	if strings.Contains(r.Command, g.Samples[0]+`"`) {
		return `"*`
	}
	return ""
}

// commandClosers stop a command in the blank, under any spelling.
func (t *template) commandClosers(g *Goal) []string {
	lead := t.lead()
	var closers []string
	for _, core := range g.command.cores(t.before != "" || g.isTwin) {
		switch {
		case t.before == "":
			closers = append(closers, core)
		case len(strings.TrimRight(core, " *")) > shortName:
			closers = append(closers, t.ending(lead+core))
		default:
			// Without a bound, "rm" would be found in "terraform".
			bound := t.before[len(t.before)-1:]
			closers = append(closers, t.ending(strings.Replace(lead, " *", "*", 1)+bound+core), t.ending(lead+"/"+core))
			if bound != " " {
				closers = append(closers, t.ending(lead+" "+core))
			}
		}
	}
	return closers
}

// shortName is the length up to which a program's name often ends other words.
const shortName = 3

// lead returns a pattern for the start of a template's commands.
func (t *template) lead() string {
	program, _, _ := strings.Cut(t.head, " ")
	if program == "" || strings.HasSuffix(program, "/") {
		return program + "*"
	}
	if strings.Contains(t.entry.name, " ") && strings.HasPrefix(t.head, t.entry.name) {
		program = t.entry.name
	}
	return program + " *"
}

// ending lets a pattern match whatever follows the blank of a template.
func (t *template) ending(pattern string) string {
	switch {
	case t.after != "" && t.after[0] != ' ':
		return strings.TrimRight(pattern, " *") + "*"
	case strings.HasSuffix(pattern, "*"):
		return pattern
	}
	return pattern + " *"
}

// inlineClosers stop the option that takes code, since no pattern can tell what code does.
func (t *template) inlineClosers() []string {
	switch t.intro {
	case "":
		return []string{t.lead() + systemCall.FindStringSubmatch(t.open + t.end)[1] + "(*"}
	case hereString:
		return []string{t.lead() + "<<*"}
	}
	start := strings.TrimSuffix(t.before, t.intro+" "+t.open)
	if start == t.before {
		return []string{t.head + "*"}
	}
	var closers []string
	for _, intro := range t.entry.synonyms(t.intro) {
		closers = append(closers, start+intro+"*")
	}
	return closers
}

// formClosers stop a form whatever its file or address.
func (t *template) formClosers() []string {
	option := t.intro + strings.TrimSuffix(t.open, "=")
	if option == "" && t.slot == writeSlot && len(t.options) > 0 {
		option, _, _ = strings.Cut(t.options[0], " ")
	}
	if option == "" || option == "--" {
		return []string{t.head + " *"}
	}
	var closers []string
	for _, name := range t.entry.synonyms(option) {
		closers = append(closers, t.head+"* "+name+"*")
	}
	return closers
}

// Fewest returns patterns without those that another of them covers.
func Fewest(patterns []string) []string {
	var kept []string
	for _, pattern := range patterns {
		// A pattern covers another if it matches its text, where only a star can take a star.
		if slices.ContainsFunc(kept, func(other string) bool { return covers(other, pattern) }) {
			continue
		}
		kept = append(slices.DeleteFunc(kept, func(other string) bool { return covers(pattern, other) }), pattern)
	}
	return kept
}

func covers(wide, narrow string) bool {
	bare, optional := wildcard.Bare(narrow)
	return wildcard.Match(wide, narrow, false) && (!optional || wildcard.Match(wide, bare, false))
}
