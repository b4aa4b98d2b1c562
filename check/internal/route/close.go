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
	w := r.way
	switch {
	case w == nil:
		return []string{r.Pattern}
	case w.kind == Interpreter:
		return w.inlineClosers()
	case g.IsAll() && g.Power&Lists != 0:
		return nil // no pattern tells the paths outside the project from those in it
	case g.IsAll() && w.kind == Redirection:
		return []string{"* > *", "* >> *"} // which spares 2>&1 and 2>/dev/null
	case g.IsAll() && w.power != Runs:
		return w.formClosers()
	case g.IsAll():
		return nil
	}

	if w.kind == Redirection {
		return []string{w.ending("*>*" + g.core())}
	}
	lead := w.lead()
	if g.command == nil && strings.Contains(r.Command, "'") {
		return []string{lead + strings.TrimRight(g.core(), "*") + "*"}
	}
	if g.command == nil {
		return []string{w.ending(lead + g.core())}
	}
	var closers []string
	for _, core := range g.command.cores(w.before != "") {
		switch {
		case w.before == "":
			closers = append(closers, core)
		case len(strings.TrimRight(core, " *")) > shortName:
			closers = append(closers, w.ending(lead+core))
		default:
			// Without a bound, "rm" would be found in "terraform".
			bound := w.before[len(w.before)-1:]
			closers = append(closers, w.ending(strings.Replace(lead, " *", "*", 1)+bound+core), w.ending(lead+"/"+core))
			if bound != " " {
				closers = append(closers, w.ending(lead+" "+core))
			}
		}
	}
	if !slices.ContainsFunc(closers, func(pattern string) bool { return wildcard.Match(pattern, r.Command, g.sh.Windows) }) {
		closers = append(closers, r.Pattern)
	}
	return Fewest(closers)
}

// shortName is the length up to which a program's name often ends other words.
const shortName = 3

// lead returns a pattern for the start of a way's commands.
func (w *way) lead() string {
	program, _, _ := strings.Cut(w.head, " ")
	if program == "" || strings.HasSuffix(program, "/") {
		return program + "*"
	}
	if strings.Contains(w.entry.name, " ") && strings.HasPrefix(w.head, w.entry.name) {
		program = w.entry.name
	}
	return program + " *"
}

// ending lets a pattern match whatever follows the gap of a way.
func (w *way) ending(pattern string) string {
	switch {
	case w.after != "" && w.after[0] != ' ':
		return strings.TrimRight(pattern, " *") + "*"
	case strings.HasSuffix(pattern, "*"):
		return pattern
	}
	return pattern + " *"
}

// inlineClosers stop the option that takes code, since no pattern can tell what code does.
func (w *way) inlineClosers() []string {
	switch w.intro {
	case "":
		return []string{w.lead() + systemCall.FindStringSubmatch(w.open + w.end)[1] + "(*"}
	case hereString:
		return []string{w.lead() + "<<*"}
	}
	start := strings.TrimSuffix(w.before, w.intro+" "+w.open)
	if start == w.before {
		return []string{w.head + "*"}
	}
	var closers []string
	for _, intro := range w.entry.synonyms(w.intro) {
		closers = append(closers, start+intro+"*")
	}
	return closers
}

// formClosers stop a form whatever its file or address.
func (w *way) formClosers() []string {
	option := w.intro + strings.TrimSuffix(w.open, "=")
	if option == "" && w.slot == writeSlot && len(w.options) > 0 {
		option, _, _ = strings.Cut(w.options[0], " ")
	}
	if option == "" || option == "--" {
		return []string{w.head + " *"}
	}
	var closers []string
	for _, name := range w.entry.synonyms(option) {
		closers = append(closers, w.head+"* "+name+"*")
	}
	return closers
}

// core returns the part of a goal's pattern that every way to write its paths or addresses holds.
func (g *Goal) core() string {
	core := strings.TrimPrefix(g.pattern, g.home+"/")
	if _, rest, found := strings.Cut(core, "://"); found && strings.Trim(rest, "*") != "" {
		core = strings.TrimRight(rest, "/*") + "*"
	}
	return strings.ReplaceAll(strings.TrimLeft(core, "*"), "**", "*")
}

// cores returns patterns that together match every spelling of the command. Those
// for use within a longer command need not match at the start of one.
func (c *command) cores(within bool) []string {
	var cores []string
	for _, heading := range c.headings {
		if !within && c.plain.entry.powerShell || len(c.wanted.flags) == 0 {
			cores = append(cores, c.operandCores(heading, within)...)
			continue
		}
		start := heading[0]
		for _, word := range slices.Concat(heading[1:], c.leadingOperands()) {
			start += " *" + word
		}
		for _, flag := range c.tellingFlags() {
			pattern := start + "* " + flag + "*"
			for _, operand := range c.trailingOperands() {
				cores = append(cores, start+"* "+operand+"* "+flag+"*")
				pattern += " " + strings.TrimRight(operand, "*") + "*"
			}
			cores = append(cores, strings.ReplaceAll(pattern, "**", "*"))
		}
	}
	for i := range cores {
		cores[i] = strings.ReplaceAll(cores[i], "**", "*")
	}
	return cores
}

// operandCores is cores for a command that its operands alone define.
func (c *command) operandCores(heading []string, within bool) []string {
	words := slices.Concat(heading, c.wanted.own())
	end := ""
	if c.open && !strings.HasSuffix(words[len(words)-1], "*") {
		end = " *"
	}
	var cores []string
	if within || !slices.Equal(heading, c.headings[0]) {
		cores = append(cores, strings.Join(words, " ")+end)
	}
	for e := c.plain.entry; e != nil; e = e.parent {
		at := min(len(heading), strings.Count(e.name, " ")+1)
		if at < len(words) && (len(e.samples) > 0 || e.parent == nil) {
			cores = append(cores, strings.Join(words[:at], " ")+" -* "+strings.Join(words[at:], " ")+end)
		}
	}
	if n := len(heading); n < len(words)-1 {
		// An option may also come between the operands, as in "push origin -u main".
		cores = append(cores, strings.Join(words[:len(words)-1], " ")+" -* "+words[len(words)-1]+end)
	}
	return cores
}

// leadingOperands returns the operands that name a subcommand which the table lacks.
func (c *command) leadingOperands() []string {
	if e := c.wanted.entry; len(e.children) == 0 && e != unknownEntry {
		return nil
	}
	n := min(max(0, slices.IndexFunc(c.wanted.args, isOption)), len(c.wanted.own()))
	return slices.DeleteFunc(slices.Clone(c.wanted.own()[:n]), func(word string) bool { return word == "*" })
}

func (c *command) trailingOperands() []string {
	skipped := append(c.leadingOperands(), "*")
	return slices.DeleteFunc(slices.Clone(c.wanted.own()), func(word string) bool { return slices.Contains(skipped, word) })
}

// tellingFlags returns each word in which the flag that matters most can stand.
func (c *command) tellingFlags() []string {
	e, telling := c.plain.entry, c.wanted.flags[0]
	for _, group := range slices.Backward(e.groups) {
		if i := slices.IndexFunc(c.wanted.flags, func(f flag) bool { return slices.Contains(group, f.name) }); i >= 0 {
			telling = c.wanted.flags[i]
		}
	}
	var words []string
	for _, name := range e.synonyms(telling.name) {
		words = append(words, flag{name, telling.value}.written(e))
	}
	for _, flags := range c.flagSpellings() {
		if cluster := flags[len(flags)-1]; len(e.flagsOf(cluster)) > 1 {
			words = append(words, cluster)
		}
	}
	return words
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
