package route

import (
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

// cores returns patterns that together match every spelling of the command. Those
// for use within a longer command need not match at the start of one.
func (c *commandPattern) cores(within bool) []string {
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
			cores = append(cores, pattern)
		}
	}
	for i := range cores {
		cores[i] = strings.ReplaceAll(cores[i], "**", "*")
	}
	return cores
}

// operandCores is cores for a command that its operands alone define.
func (c *commandPattern) operandCores(heading []string, within bool) []string {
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
		at := min(len(heading), e.length())
		if at < len(words) && (len(e.optionSamples) > 0 || e.parent == nil) {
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
		words = append(words, e.written([]flag{{name, telling.value}})...)
	}
	for _, flags := range c.flagSpellings() {
		if cluster := flags[len(flags)-1]; len(e.flagsOf(cluster)) > 1 {
			words = append(words, cluster)
		}
	}
	return words
}
