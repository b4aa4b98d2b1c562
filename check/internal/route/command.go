package route

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// A commandPattern is a shell pattern that names a program, such as "git push --force *".
type commandPattern struct {
	sh      Shell
	text    string
	wanted  invocation // of the pattern's own words, wildcards and all
	plain   invocation // of the sample
	sample  string     // a natural command that the pattern matches
	usual   string     // the operands that the sample has and the pattern has not
	open    bool       // the pattern takes further arguments
	rigid   bool       // it has no other spelling, since it is foreign or the place of its "-*" is its point
	foreign bool       // the program refuses its flags, as PowerShell's rm does -rf, so only a twin can do its work
	names   []string   // the first words of its spellings
	// headings holds the ways to write the program and its subcommand, the sample's own first.
	headings [][]string

	// These are nil until they are wanted.
	spelled []spelling
	flagged [][]string
}

// parseCommand returns nil for a pattern that is not about one program's arguments.
func (sh Shell) parseCommand(pattern string) *commandPattern {
	x := sh.index()
	words := x.patternWords(pattern)
	if len(words) == 0 || isAssignment(words[0]) || isOption(words[0]) || !isPlain(words[0]) || strings.ContainsAny(pattern, special) {
		return nil
	}
	// The star of "git * push" stands for options.
	option := x.optionBeforeSubcommand(words)
	if option != "" {
		words = slices.Delete(words, 1, 2)
	}
	c := &commandPattern{sh: sh, text: pattern, open: strings.HasSuffix(pattern, "*"), wanted: x.invokePattern(words)}
	e := c.wanted.entry
	c.foreign = hasFlag(c.wanted.flags, e.foreign)
	c.rigid = c.foreign || slices.Contains(words, "-*")
	if e.builtin && len(e.parsed) == 0 || e == unknownEntry && pattern[0] == '*' {
		return nil
	}
	c.fill(words)
	if option != "" {
		c.sample = strings.Replace(c.sample, " ", " "+option+" ", 1)
	}
	c.headings = c.findHeadings()
	for _, heading := range c.headings {
		if !slices.Contains(c.names, heading[0]) {
			c.names = append(c.names, heading[0])
		}
	}
	return c
}

// patternWords returns the words of a pattern, without the stars around its program and those that end it.
// A star parts two words if it follows a program or a subcommand, as in "git*push*--force*".
func (x *index) patternWords(pattern string) []string {
	var words []string
	name := "" // the words so far, without their stars
	for word := range strings.FieldsSeq(strings.TrimLeft(pattern, "*")) {
		for {
			before, after, _ := strings.Cut(strings.TrimLeft(word, "*"), "*")
			name = strings.TrimSpace(name + " " + before)
			if isStars(after) || x.entries[name] == nil && !strings.HasPrefix(after, "--") {
				break
			}
			words, word = append(words, before), "*"+after
		}
		words = append(words, word)
	}
	for len(words) > 0 && isStars(words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if len(words) > 0 {
		words[0] = strings.TrimRight(words[0], "*")
	}
	return words
}

// optionBeforeSubcommand returns an option of the program, if only a star parts that from a subcommand. Otherwise it is "".
func (x *index) optionBeforeSubcommand(words []string) string {
	if len(words) < 3 || words[1] != "*" {
		return ""
	}
	e := x.entries[words[0]+" "+strings.Trim(words[2], "*")]
	if e == nil || len(e.parent.optionSamples) == 0 {
		return ""
	}
	return e.parent.optionSamples[0]
}

// invokePattern reads the words of a pattern. The stars around a subcommand or a flag say nothing of what the command is.
func (x *index) invokePattern(words []string) invocation {
	bare := slices.Clone(words)
	for i, word := range bare {
		if trimmed := strings.Trim(word, "*"); len(trimmed) > 1 && !strings.ContainsAny(trimmed, "/.=~") {
			bare[i] = trimmed
		}
	}
	in, last := x.invoke(bare), len(words)-1
	endsInOperand := len(in.own()) > 0 && in.operands[len(in.operands)-1] == bare[last]
	if endsInOperand && strings.HasSuffix(words[last], "*") && !strings.HasSuffix(bare[last], "*") {
		bare[last] += "*" // "make deploy*" is about deploy-prod too
		return x.invoke(bare)
	}
	return in
}

// fill makes the sample out of the pattern's words.
func (c *commandPattern) fill(words []string) {
	x, e := c.sh.index(), c.wanted.entry
	for i, word := range words {
		words[i] = c.fillWord(word, words[max(0, i-1)])
	}
	c.sample = strings.Join(words, " ")
	if in := x.invoke(words); c.open && in.pending != "" {
		c.sample += " " + e.value(in.pending)
	}
	c.plain = x.invoke(strings.Fields(c.sample))
	switch {
	case !c.open || len(c.plain.own()) > 0:
	case c.plain.dashes:
		c.addUsual(".")
	case e.usual != "" && (len(c.plain.flags) == 0 || !e.optionsFirst()):
		c.addUsual(e.usual)
	}
}

// addUsual gives the sample natural operands. They stay operands, even if they name a subcommand.
func (c *commandPattern) addUsual(usual string) {
	c.usual, c.sample = usual, c.sample+" "+usual
	words := strings.Fields(usual)
	c.plain.words, c.plain.args = slices.Concat(c.plain.words, words), slices.Concat(c.plain.args, words)
	c.plain.operands = slices.Concat(c.plain.operands, words)
}

// fillWord returns a word of the pattern without its wildcards.
func (c *commandPattern) fillWord(word, previous string) string {
	e := c.wanted.entry
	return fillStars(word, func(before, after string) string {
		switch {
		case before == "" && after == "" && e.value(previous) != "":
			return e.value(previous)
		case before == "" && after == "" && e.usual != "" && !isOption(e.usual):
			return strings.Fields(e.usual)[0]
		case before == "-" && after == "" && len(e.root().optionSamples) > 0:
			return e.root().optionSamples[0][1:]
		case before == "+" || before == ":": // as git writes a branch to force or to delete
			return "main"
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

// findHeadings returns the ways to write the program and its subcommand.
func (c *commandPattern) findHeadings() [][]string {
	x := c.sh.index()
	own := append([]string{c.plain.program}, c.plain.operands[:c.plain.depth]...)
	var all [][]string
	add := func(words []string) {
		if !slices.ContainsFunc(all, func(other []string) bool { return slices.Equal(other, words) }) {
			all = append(all, words)
		}
	}
	written := c.plain.words[:max(1, len(c.plain.words)-len(c.plain.args))]
	if !slices.ContainsFunc(written, isOption) {
		add(written)
	}
	add(own)
	for e := x.entries[strings.Join(own, " ")]; e != nil; e = e.parent {
		for _, other := range list(e.aka) {
			add(slices.Concat(strings.Fields(other), own[e.length():]))
		}
		if e.powerShell {
			add([]string{strings.ToLower(e.name)})
		}
	}
	return all
}

// is reports whether in is the command under some spelling.
func (c *commandPattern) is(in *invocation) bool {
	if c.rigid {
		return wildcard.Match(c.text, strings.Join(in.words, " "), c.sh.Windows)
	}
	if in.program != c.wanted.program || in.inert && !c.wanted.inert || hasFlag(in.flags, "--help") || !c.hasFlags(in) {
		return false
	}
	further, found := c.afterOperands(in)
	switch {
	case !found || c.wanted.dashes && !in.dashes:
		return false
	case c.open:
		return true
	case len(c.wanted.own()) > 0:
		return len(further) == 0 // whatever its options, it acts on the same things
	}
	// Each flag of a cluster may have become a word of its own.
	mostArgs := len(c.plain.args) + max(0, len(c.plain.flags)-1)
	return len(further) == 0 && len(in.args) <= mostArgs
}

// hasFlags reports whether in has each flag of the pattern, under some name.
func (c *commandPattern) hasFlags(in *invocation) bool {
	for i, wanted := range c.wanted.flags {
		f, found := in.flagged(wanted.name)
		if c.isGlobal(i) && len(c.wanted.operands) == 0 && !slices.Contains(in.flags[:in.global], f) {
			return false // the -C of "git log -C" is not that of "git -C"
		}
		if !found || wanted.value != "" && !wildcard.Match(wanted.value, f.value, false) {
			return false
		}
	}
	return true
}

// afterOperands returns the operands of in that follow those of the pattern, if it has these.
func (c *commandPattern) afterOperands(in *invocation) (further []string, found bool) {
	further, afterStar := in.operands, false
	for _, wanted := range c.wanted.operands {
		if wanted == "*" {
			afterStar = true
			continue
		}
		i := slices.IndexFunc(further, func(word string) bool { return wildcard.Match(wanted, word, c.sh.Windows) })
		if i < 0 || i > 0 && !afterStar {
			return nil, false
		}
		further, afterStar = further[i+1:], false
	}
	return further, true
}

// isGlobal reports whether the pattern's flag i comes before a subcommand.
func (c *commandPattern) isGlobal(i int) bool {
	e := c.wanted.entry
	return i < c.wanted.global && (len(e.children) > 0 || e.parent != nil)
}

// plainly returns in, which is the command, as the pattern would have it written.
func (c *commandPattern) plainly(in *invocation) string {
	operands := in.operands[min(c.plain.depth, len(in.operands)):]
	leading := min(len(c.leadingOperands()), len(operands))
	words := slices.Concat(c.headings[0], operands[:leading])
	written := c.plain.args[:len(c.plain.args)-len(strings.Fields(c.usual))]
	for _, word := range written {
		isValue := c.plain.entry.value(words[len(words)-1]) != ""
		if isOption(word) || isValue {
			words = append(words, word)
		}
	}
	return strings.Join(append(words, operands[leading:]...), " ")
}
