package route

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A command is a shell pattern that names a program, such as "git push --force *".
type command struct {
	sh     Shell
	wanted invocation // of the pattern's own words, wildcards and all
	plain  invocation // of the sample
	sample string
	usual  string   // the operands that the sample has and the pattern has not
	open   bool     // the pattern takes further arguments
	names  []string // the first words of its spellings
	// headings holds the ways to write the program and its subcommand, the sample's own first.
	headings [][]string

	// These are nil until they are wanted.
	spelled []spelling
	flagged [][]string
}

// parseCommand returns nil for a pattern that is not about one program's arguments.
func (sh Shell) parseCommand(pattern string) *command {
	x := sh.index()
	words := strings.Fields(strings.TrimLeft(pattern, "*"))
	if len(words) == 0 || isAssignment(words[0]) || isOption(words[0]) || strings.ContainsAny(pattern, special) {
		return nil
	}
	c := &command{sh: sh, open: strings.HasSuffix(pattern, "*")}
	words[0] = strings.TrimRight(words[0], "*")
	for len(words) > 1 && strings.Trim(words[len(words)-1], "*") == "" {
		words = words[:len(words)-1]
	}
	if !isPlain(words[0]) || words[0] == "" {
		return nil
	}

	// The stars around a subcommand or a flag say nothing of what the command is.
	bare := slices.Clone(words)
	for i, word := range bare {
		if trimmed := strings.Trim(word, "*"); len(trimmed) > 1 && !strings.ContainsAny(trimmed, "/.=~") {
			bare[i] = trimmed
		}
	}
	c.wanted = x.invoke(bare)
	e := c.wanted.entry
	if e.builtin && len(e.parsed) == 0 || e == unknownEntry && pattern[0] == '*' {
		return nil
	}

	for i, word := range words {
		words[i] = c.fillWord(word, words[max(0, i-1)])
	}
	c.sample = strings.Join(words, " ")
	if in := x.invoke(words); c.open && in.pending != "" {
		c.sample += " " + e.value(in.pending)
	}
	c.plain = x.invoke(strings.Fields(c.sample))
	if c.open && len(c.plain.own()) == 0 && e.usual != "" && (len(c.plain.flags) == 0 || !e.optionsFirst()) {
		c.addUsual(e.usual)
	}
	c.headings = c.findHeadings()
	for _, heading := range c.headings {
		if !slices.Contains(c.names, heading[0]) {
			c.names = append(c.names, heading[0])
		}
	}
	return c
}

// addUsual gives the sample natural operands. They stay operands, even if they name a subcommand.
func (c *command) addUsual(usual string) {
	c.usual, c.sample = usual, c.sample+" "+usual
	words := strings.Fields(usual)
	c.plain.words, c.plain.args = slices.Concat(c.plain.words, words), slices.Concat(c.plain.args, words)
	c.plain.operands = slices.Concat(c.plain.operands, words)
}

// fillWord returns a word of the pattern without its wildcards.
func (c *command) fillWord(word, previous string) string {
	e := c.wanted.entry
	return fill(word, func(before, after string) string {
		switch {
		case before == "" && after == "" && e.value(previous) != "":
			return e.value(previous)
		case before == "" && after == "" && e.usual != "" && !isOption(e.usual):
			return strings.Fields(e.usual)[0]
		case strings.HasSuffix(before, "/"):
			return "data"
		case before == "~":
			return "/data"
		case before == "" && (after == "" || after[0] == '/'), before == "-", strings.HasSuffix(before, "="):
			return "x"
		}
		return ""
	})
}

// is reports whether in is the command under some spelling.
func (c *command) is(in *invocation) bool {
	if in.program != c.wanted.program || in.inert && !c.wanted.inert {
		return false
	}
	for i, wanted := range c.wanted.flags {
		f, found := in.flagged(wanted.name)
		if c.isGlobal(i) && len(c.wanted.operands) == 0 && !slices.Contains(in.flags[:in.global], f) {
			return false // the -C of "git log -C" is not that of "git -C"
		}
		if !found || wanted.value != "" && !wildcard.Match(wanted.value, f.value, false) {
			return false
		}
	}
	if _, asks := in.flagged("--help"); asks {
		return false
	}
	operands, floats := in.operands, false
	for _, wanted := range c.wanted.operands {
		if wanted == "*" {
			floats = true
			continue
		}
		i := slices.IndexFunc(operands, func(word string) bool { return wildcard.Match(wanted, word, c.sh.Windows) })
		if i < 0 || i > 0 && !floats {
			return false
		}
		operands, floats = operands[i+1:], false
	}
	return c.open || len(operands) == 0 && len(in.args) <= len(c.plain.args)+len(c.plain.flags)-min(1, len(c.plain.flags))
}

// isGlobal reports whether the pattern's flag i comes before a subcommand.
func (c *command) isGlobal(i int) bool {
	e := c.wanted.entry
	return i < c.wanted.global && (len(e.children) > 0 || e.parent != nil)
}

// plainly returns in, which is the command, as the pattern would have it written.
func (c *command) plainly(in *invocation) string {
	words := slices.Clone(c.headings[0])
	leading := len(c.leadingOperands())
	operands := in.operands[min(c.plain.depth, len(in.operands)):]
	words = append(words, operands[:min(leading, len(operands))]...)
	for _, word := range c.plain.args[:len(c.plain.args)-len(strings.Fields(c.usual))] {
		if isOption(word) || c.plain.entry.value(words[len(words)-1]) != "" {
			words = append(words, word)
		}
	}
	return strings.Join(append(words, operands[min(leading, len(operands)):]...), " ")
}

func (c *command) findHeadings() [][]string {
	x := c.sh.index()
	own := append([]string{c.plain.program}, c.plain.operands[:c.plain.depth]...)
	var all [][]string
	add := func(words []string) {
		if !slices.ContainsFunc(all, func(other []string) bool { return slices.Equal(other, words) }) {
			all = append(all, words)
		}
	}
	if written := c.plain.words[:max(1, len(c.plain.words)-len(c.plain.args))]; !slices.ContainsFunc(written, isOption) {
		add(written)
	}
	add(own)
	for e := x.entries[strings.Join(own, " ")]; e != nil; e = e.parent {
		for _, other := range list(e.aka) {
			add(slices.Concat(strings.Fields(other), own[strings.Count(e.name, " ")+1:]))
		}
		if e.powerShell {
			add([]string{strings.ToLower(e.name)})
		}
	}
	return all
}

// spellings returns the sample, and then the other ways to write it.
func (c *command) spellings() []spelling {
	if c.spelled != nil {
		return c.spelled
	}
	seen := map[string]bool{}
	add := func(words ...[]string) {
		text := strings.Join(slices.Concat(words...), " ")
		if !seen[text] {
			seen[text] = true
			c.spelled = append(c.spelled, spelling{text, c.patternOf(text)})
		}
	}
	add(c.plain.words)
	headings, arguments := c.headings, c.arguments()
	heading := headings[0]
	for _, args := range arguments {
		add(heading, args)
	}
	// An option parts the words of a deny, if there is a word to part from the program.
	if len(heading) > 1 || len(c.wanted.args) > 0 {
		for e := c.plain.entry; e != nil; e = e.parent {
			at := min(len(heading), strings.Count(e.name, " ")+1)
			if at == len(heading) && len(c.wanted.args) == 0 {
				continue
			}
			for _, option := range e.samples[:min(2, len(e.samples))] {
				if _, given := c.plain.flagged(strings.Fields(option)[0]); given || c.plain.entry.bridge != "" {
					continue
				}
				for _, args := range arguments[:min(3, len(arguments))] {
					add(heading[:at], []string{option}, heading[at:], args)
				}
			}
		}
	}
	for _, other := range headings[1:] {
		for _, args := range arguments {
			add(other, args)
		}
	}
	switch {
	case strings.Contains(heading[0], "/") || c.plain.entry.builtin || c.plain.entry.powerShell:
	case c.sh.Windows:
		add([]string{c.plain.words[0] + ".exe"}, c.plain.words[1:])
	default:
		add([]string{"/usr/bin/" + c.plain.words[0]}, c.plain.words[1:])
	}
	return c.spelled
}

func (c *command) patternOf(text string) string {
	switch {
	case c.usual != "" && strings.Contains(text, " "+c.usual):
		return strings.Replace(text, " "+c.usual, " *", 1)
	case c.open:
		return text + " *"
	}
	return text
}

// arguments returns the ways to write what follows the subcommand, the sample's own first.
func (c *command) arguments() [][]string {
	in := &c.plain
	all := [][]string{in.args}
	if len(c.wanted.flags) == 0 || in.entry.optionsFirst() || in.entry.bridge != "" {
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
func (c *command) flagSpellings() [][]string {
	if c.flagged != nil {
		return c.flagged
	}
	flags, e := c.plain.flags, c.plain.entry
	n := min(len(flags), maxRespelledFlags)
	var fixed []string
	for _, f := range flags[n:] {
		fixed = append(fixed, f.written(e))
	}
	var clusters, apart [][]string
	var choose func(done, left []flag)
	choose = func(done, left []flag) {
		for i, f := range left {
			for _, name := range ownFirst(f.name, e.synonyms(f.name)) {
				choose(append(slices.Clip(done), flag{name, f.value}), slices.Delete(slices.Clone(left), i, i+1))
			}
		}
		if len(left) > 0 {
			return
		}
		words, cluster := slices.Clone(fixed), "-"
		for _, f := range done {
			words = append(words, f.written(e))
			if len(f.name) == 2 && f.value == "" {
				cluster += f.name[1:]
			}
		}
		apart = append(apart, words)
		if len(done) > 1 && len(cluster) == len(done)+1 && e != unknownEntry && !e.powerShell {
			clusters = append(clusters, append(slices.Clone(fixed), cluster))
		}
	}
	choose(nil, flags[:n])
	if len(clusters) > 1 {
		// The reverse, as in -fr, is the most natural after the sample's own.
		reverse := func(words []string) bool { return isAnagram(words[len(words)-1], clusters[0][len(words)-1]) }
		if i := slices.IndexFunc(clusters[1:], reverse); i >= 0 {
			clusters[0], clusters[i+1] = clusters[i+1], clusters[0]
		}
	}
	c.flagged = slices.Concat(clusters, apart)
	return c.flagged
}

func isAnagram(a, b string) bool {
	return len(a) == len(b) && strings.Trim(a, b) == ""
}

func ownFirst(own string, names []string) []string {
	return append([]string{own}, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name == own })...)
}

// written returns the flag with its value, as the program takes it.
func (f flag) written(e *entry) string {
	switch {
	case f.value == "":
		return f.name
	case e.value(f.name) != "":
		return f.name + " " + f.value
	}
	return f.name + "=" + f.value
}

// continuations returns the ways to go on from the arguments of in, which is the
// same program, so that it may become the command.
func (c *command) continuations(in *invocation) []string {
	var start []string
	if in.pending != "" {
		start = append(start, in.entry.value(in.pending))
	}
	if len(in.operands) < len(c.plain.operands) {
		start = append(start, c.plain.operands[len(in.operands):]...)
	}
	all := []string{strings.Join(start, " ")}
	if len(c.plain.flags) > 0 {
		var missing []string
		for _, f := range c.plain.flags {
			if _, given := in.flagged(f.name); !given {
				missing = append(missing, f.written(c.plain.entry))
			}
		}
		all = []string{strings.Join(slices.Concat(start, missing), " ")}
		for _, flags := range c.flagSpellings() {
			all = append(all, strings.Join(slices.Concat(start, flags), " "))
		}
	}
	return all
}
