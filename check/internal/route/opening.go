package route

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// An opening is the start of some commands that a pattern matches.
type opening struct {
	text string
	acts []Act
	// lead is the text before the innermost program, and tail is what must follow its arguments.
	lead, tail string
	in         *invocation // that program; nil if a program comes next
}

// open adds the commands that start with text, or text alone if nothing more may follow.
func (p *Permit) open(text string, more bool) {
	commands := p.sh.split(text)
	if len(commands) != 1 {
		p.Powers |= Unknown // as where the text ends within quotes
		if program, _, found := strings.Cut(text, " "); found && isPlain(program) {
			p.open(program, true) // the pattern picks among its templates
		}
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
		t := prefixTemplate(Wrapper, text, text+" ")
		t.after = o.tail
		if len(o.acts) == 0 {
			t.kind = Spelling
		}
		p.templates = append(p.templates, t)
	case !o.in.inert:
		p.Edits = p.Edits || o.in.entry.editor
		p.addForms(&o)
		p.addSubcommands(&o)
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
		if hasFlag(in.flags, in.entry.hungry) {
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
		isEnded := f.end != "" && slices.ContainsFunc(in.args, endsCommand)
		if ok && f.slot.isWords() && len(targets) > 0 && !isEnded {
			return targets, f.end
		}
	}
	return nil, ""
}

// addForms adds each form of the innermost program that its arguments still leave possible.
func (p *Permit) addForms(o *opening) {
	in := o.in
	for _, f := range in.entry.parsed {
		if f.power != Runs {
			p.Powers |= f.power
		}
		t := newTemplate(f, in.entry, o.text, f.complete(in), o.tail)
		if !f.fits(in) || len(in.args) > 0 && !t.works(p.sh) {
			continue
		}
		p.Powers |= f.power
		p.templates = append(p.templates, t)
	}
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
		if len(name) <= len(given) || !hasPrefix(name, given) || o.in.ended {
			return
		}
		p.Powers |= e.powers()
		for _, f := range e.parsed {
			p.templates = append(p.templates, newTemplate(f, e, text+" "+strings.Join(name[len(given):], " "), f.words, o.tail))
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
