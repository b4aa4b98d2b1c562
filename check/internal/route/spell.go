package route

import (
	"slices"
	"strings"
)

// A spelling is one command for a goal, and a pattern for all that differ from it only in their filling.
type spelling struct{ text, pattern string }

// spellings returns the sample, and then the other ways to write it.
func (c *commandPattern) spellings() []spelling {
	if c.spelled != nil {
		return c.spelled
	}
	if c.rigid {
		return []spelling{{c.sample, c.text}}
	}
	arguments := c.arguments()
	all := slices.Concat(
		[][]string{c.plain.words},
		combine(c.headings[:1], arguments),
		c.withOptions(arguments),
		c.withLateOption(),
		combine(c.headings[1:], arguments),
		c.withEarlyFlags(),
		c.withProgramFile(),
	)
	seen := map[string]bool{}
	for _, words := range all {
		text := strings.Join(words, " ")
		if !seen[text] {
			seen[text] = true
			c.spelled = append(c.spelled, spelling{text, c.patternOf(text)})
		}
	}
	return c.spelled
}

// combine returns each start with each end.
func combine(starts, ends [][]string) [][]string {
	var all [][]string
	for _, start := range starts {
		for _, end := range ends {
			all = append(all, slices.Concat(start, end))
		}
	}
	return all
}

// How many of a row's options, and of the ways to write the arguments, are tried together.
const (
	maxOptionSamples     = 2
	maxOptionedSpellings = 3
)

// withOptions returns the spellings in which an option parts the words of the pattern, as in "git -C . push".
func (c *commandPattern) withOptions(arguments [][]string) [][]string {
	if c.plain.entry.bridge != "" {
		return nil // its options are tests, which change what it does
	}
	heading := c.headings[0]
	var starts [][]string
	for e := c.plain.entry; e != nil; e = e.parent {
		at := min(len(heading), e.length())
		if at == len(heading) && len(c.wanted.args) == 0 {
			continue // no word of the pattern would follow
		}
		for _, option := range e.optionSamples[:min(maxOptionSamples, len(e.optionSamples))] {
			name, _, _ := strings.Cut(option, " ")
			if !c.plain.has(name) {
				starts = append(starts, slices.Concat(heading[:at], []string{option}, heading[at:]))
			}
		}
	}
	return combine(starts, arguments[:min(maxOptionedSpellings, len(arguments))])
}

// withLateOption returns the spellings with an option among the operands or after them, as in "kubectl get -n x secret".
func (c *commandPattern) withLateOption() [][]string {
	e := c.plain.entry
	if e.root().anywhere {
		e = e.root()
	}
	var all [][]string
	words := slices.Concat(c.headings[0], c.plain.args)
	for _, at := range c.latePlaces(len(words) - len(strings.Fields(c.usual))) {
		all = append(all, slices.Concat(words[:at], e.optionSamples[:1], words[at:]))
	}
	return all
}

// latePlaces returns where, past the subcommand's first word, an option would keep a pattern of so many words from matching.
func (c *commandPattern) latePlaces(words int) []int {
	e := c.plain.entry
	if len(c.wanted.flags) > 0 || c.wanted.dashes {
		return nil
	}
	var places []int
	anywhere := e.root().anywhere
	for at := 2; anywhere && at < words; at++ {
		places = append(places, at)
	}
	// An option of a program that has subcommands belongs before them.
	takesLast := len(e.optionSamples) > 0 && len(e.children) == 0 && !e.optionsFirst() && e.bridge == ""
	if !c.open && len(c.wanted.own()) > 0 && (anywhere || takesLast) {
		places = append(places, words)
	}
	return places
}

// withEarlyFlags returns the spellings with the flags before the subcommand, if the program takes them there.
func (c *commandPattern) withEarlyFlags() [][]string {
	if !c.plain.entry.early || len(c.plain.flags) == 0 {
		return nil
	}
	var all [][]string
	for _, heading := range c.headings {
		all = append(all, append(c.flagsFirst(heading), strings.Fields(c.usual)...))
	}
	return all
}

// flagsFirst returns a heading with the flags after its program, and then the operands that the pattern names.
func (c *commandPattern) flagsFirst(heading []string) []string {
	named := c.plain.own()[:len(c.plain.own())-len(strings.Fields(c.usual))]
	return slices.Concat(heading[:1], c.plain.entry.written(c.plain.flags), heading[1:], named)
}

// withProgramFile returns the spelling that names the program's file, if it has one.
func (c *commandPattern) withProgramFile() [][]string {
	if strings.Contains(c.headings[0][0], "/") || c.plain.entry.isInShell() {
		return nil
	}
	words := slices.Clone(c.plain.words)
	if c.sh.Windows {
		words[0] += ".exe"
	} else {
		words[0] = binFolders[0] + words[0]
	}
	return [][]string{words}
}

// patternOf returns a pattern for a spelling with any operands.
func (c *commandPattern) patternOf(text string) string {
	switch {
	case c.usual != "" && strings.Contains(text, " "+c.usual):
		return strings.Replace(text, " "+c.usual, " *", 1)
	case c.open:
		return text + " *"
	}
	return text
}

// arguments returns the ways to write what follows the subcommand, the sample's own first.
func (c *commandPattern) arguments() [][]string {
	in := &c.plain
	all := [][]string{in.args}
	if len(c.wanted.flags) == 0 || c.wanted.dashes || in.entry.optionsFirst() || in.entry.bridge != "" {
		return all
	}
	// In a program without a row, the subcommand is whatever comes before the flags.
	operands := in.own()
	first := slices.IndexFunc(in.args, isOption)
	if first < 0 || c.isGlobal(0) {
		return all // the flags are global options
	}
	var sub []string
	if len(in.entry.children) > 0 || in.entry == unknownEntry {
		first = min(first, len(operands))
		sub, operands = operands[:first], operands[first:]
	}
	if len(operands) == 0 && c.open && in.entry == unknownEntry {
		operands = []string{"x"}
	}
	for i, flags := range c.flagSpellings() {
		before, after := slices.Concat(sub, flags, operands), slices.Concat(sub, operands, flags)
		if i == 0 && len(in.flags) == 1 {
			before, after = after, before
		}
		all = append(all, before, after)
	}
	return all
}

// maxRespelledFlags is how many flags are put in each order and under each name.
const maxRespelledFlags = 3

// flagSpellings returns the ways to write the sample's flags: clusters first.
func (c *commandPattern) flagSpellings() [][]string {
	if c.flagged != nil {
		return c.flagged
	}
	flags, e := c.plain.flags, c.plain.entry
	n := min(len(flags), maxRespelledFlags)
	fixed := e.written(flags[n:])
	var clusters []string
	var apart, attached [][]string
	for _, arranged := range e.arrangements(flags[:n]) {
		apart = append(apart, slices.Concat(fixed, e.written(arranged)))
		if cluster := e.cluster(arranged); cluster != "" {
			clusters = append(clusters, cluster)
		}
		attached = append(attached, slices.Concat(fixed, e.attached(arranged)))
	}
	// The same letters in another order, as in -fr, are more natural than other names for them.
	for i := 1; i < len(clusters); i++ {
		if strings.Trim(clusters[i], clusters[0]) == "" {
			clusters[0], clusters[i] = clusters[i], clusters[0]
			break
		}
	}
	for _, cluster := range clusters {
		c.flagged = append(c.flagged, append(slices.Clone(fixed), cluster))
	}
	for _, words := range slices.Concat(apart, attached, c.widerClusters()) {
		if !slices.ContainsFunc(c.flagged, func(known []string) bool { return slices.Equal(known, words) }) {
			c.flagged = append(c.flagged, words)
		}
	}
	return c.flagged
}

// widerClusters returns the row's usual clusters that hold all of the sample's flags, and more.
func (c *commandPattern) widerClusters() [][]string {
	var all [][]string
	for cluster := range strings.FieldsSeq(c.plain.entry.clusters) {
		in := invocation{entry: c.plain.entry, flags: letters(cluster)}
		isMissing := func(f flag) bool { return !in.has(f.name) }
		if len(in.flags) > len(c.plain.flags) && !slices.ContainsFunc(c.plain.flags, isMissing) {
			all = append(all, []string{cluster})
		}
	}
	return all
}

// continuations returns the ways to go on from the arguments of in, which is the
// same program, so that it may become the command.
func (c *commandPattern) continuations(in *invocation) []string {
	var start []string
	if in.pending != "" {
		start = append(start, in.entry.value(in.pending))
	}
	if len(in.operands) < len(c.plain.operands) {
		start = append(start, c.plain.operands[len(in.operands):]...)
	}
	all := []string{strings.Join(start, " ")}
	if len(c.plain.flags) > 0 {
		var missing []flag
		for _, f := range c.plain.flags {
			if !in.has(f.name) {
				missing = append(missing, f)
			}
		}
		all = []string{strings.Join(slices.Concat(start, c.plain.entry.written(missing)), " ")}
		for _, flags := range c.flagSpellings() {
			all = append(all, strings.Join(slices.Concat(start, flags), " "))
		}
	}
	return all
}
