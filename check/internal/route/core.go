package route

import (
	"cmp"
	"slices"
	"strings"
)

// A core is the part of a closer that is about the goal, whatever starts the command.

// core returns the part of a goal's pattern that every way to write its paths or addresses holds.
func (g *Goal) core() string {
	core := strings.TrimPrefix(g.pattern, g.home+"/")
	if _, rest, found := strings.Cut(core, "://"); found && !isStars(rest) {
		core = strings.TrimRight(rest, "/*") + "*"
	}
	return strings.ReplaceAll(strings.TrimLeft(core, "*"), "**", "*")
}

// cores returns patterns that together match every spelling of the command. Unless
// all is set, they may leave out what the pattern itself matches.
func (c *commandPattern) cores(all bool) []string {
	if c.rigid {
		return []string{strings.TrimLeft(c.text, "*")}
	}
	hasFlags := len(c.wanted.flags) > 0 && !c.wanted.dashes
	var cores []string
	for _, heading := range c.headings {
		// A cmdlet has too many aliases for a rule on each flag of each, so they go whole.
		isAlias := c.plain.entry.powerShell && !strings.EqualFold(heading[0], c.plain.program)
		if !hasFlags || isAlias && !all {
			cores = append(cores, c.operandCores(heading, all)...)
		} else {
			cores = append(cores, c.flagCores(heading)...)
		}
	}
	for i := range cores {
		cores[i] = strings.ReplaceAll(cores[i], "**", "*")
	}
	return cores
}

// flagCores is cores for a command that has flags.
func (c *commandPattern) flagCores(heading []string) []string {
	start := heading[0]
	for _, word := range slices.Concat(heading[1:], c.leadingOperands()) {
		if len(word) <= shortName {
			start += "* " + word // the i of "npm i" is in "npm list" too
		} else {
			start += " *" + word
		}
	}
	var cores []string
	for _, flag := range c.tellingFlags() {
		core, last := start+"* "+flag, ""
		for _, operand := range c.trailingOperands() {
			cores = append(cores, start+"* "+operand+"* "+flag+"*")
			core, last = core+"* "+operand, operand
		}
		// "rm -rf /" is not about /tmp, nor "git push --force *" about --force-with-lease.
		if c.isWholeWord(cmp.Or(last, flag)) {
			core += " "
		}
		cores = append(cores, core+"*")
	}
	if c.plain.entry.early {
		cores = append(cores, strings.Join(c.flagsFirst(heading), " ")+" *")
	}
	return cores
}

// isWholeWord reports whether a longer word than an operand or a flag would make another command.
func (c *commandPattern) isWholeWord(word string) bool {
	if isOption(word) {
		return hasWord(c.plain.entry.stems, word) && !strings.Contains(c.text, word+"*")
	}
	return !strings.HasSuffix(word, "*")
}

// operandCores is cores for a command that its operands alone define.
func (c *commandPattern) operandCores(heading []string, all bool) []string {
	words := slices.Concat(heading, c.wanted.own())
	if c.wanted.dashes {
		words = slices.Concat(heading, c.wanted.args)
	}
	end := ""
	if c.open && !strings.HasSuffix(words[len(words)-1], "*") {
		end = " *"
	}
	var cores []string
	if all || !slices.Equal(heading, c.headings[0]) {
		cores = append(cores, strings.Join(words, " ")+end)
	}
	var places []int // where an option may stand
	for e := c.plain.entry; e != nil; e = e.parent {
		at := min(len(heading), e.length())
		if at < len(words) && (len(e.optionSamples) > 0 || e.parent == nil) {
			places = append(places, at)
		}
	}
	if len(heading) < len(words)-1 {
		places = append(places, len(words)-1) // as in "push origin -u main"
	}
	places = append(places, c.latePlaces(len(words))...)
	for _, at := range places {
		cores = append(cores, strings.Join(slices.Concat(words[:at], []string{"-*"}, words[at:]), " ")+end)
	}
	return cores
}

// leadingOperands returns the operands that name a subcommand which the table lacks.
func (c *commandPattern) leadingOperands() []string {
	if e := c.wanted.entry; len(e.children) == 0 && e != unknownEntry {
		return nil
	}
	n := min(max(0, slices.IndexFunc(c.wanted.args, isOption)), len(c.wanted.own()))
	return slices.DeleteFunc(slices.Clone(c.wanted.own()[:n]), func(word string) bool { return word == "*" })
}

func (c *commandPattern) trailingOperands() []string {
	skipped := append(c.leadingOperands(), "*")
	return slices.DeleteFunc(slices.Clone(c.wanted.own()), func(word string) bool { return slices.Contains(skipped, word) })
}

// tellingFlags returns each word in which the flag that matters most can stand.
func (c *commandPattern) tellingFlags() []string {
	e, telling := c.plain.entry, c.wanted.flags[0]
	for _, group := range slices.Backward(e.synonymGroups) {
		if i := slices.IndexFunc(c.wanted.flags, func(f flag) bool { return slices.Contains(group, f.name) }); i >= 0 {
			telling = c.wanted.flags[i]
		}
	}
	var words []string
	for _, name := range e.synonyms(telling.name) {
		named := []flag{{name, telling.value}}
		words = slices.Concat(words, e.written(named), e.attached(named))
	}
	for _, flags := range c.flagSpellings() {
		if cluster := flags[len(flags)-1]; len(e.flagsOf(cluster)) > 1 {
			words = append(words, cluster)
		}
	}
	return words
}

// Cores returns the patterns that close the goal's commands and those of its twins, where nothing else starts them.
// A twin's own pattern is not among them: a deny of that is a goal in its own right.
func (g *Goal) Cores() []string {
	if g.cores != nil {
		return g.cores
	}
	g.cores = []string{}
	if g.command != nil {
		g.cores = g.command.cores(true)
	}
	for _, twin := range g.Twins() {
		isOwn := func(core string) bool { return core == twin.pattern }
		g.cores = append(g.cores, slices.DeleteFunc(slices.Clone(twin.Cores()), isOwn)...)
	}
	return g.cores
}
