package review

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// String returns the report as lines for a terminal, with no final newline.
// Control characters in names, rules and requests are quoted.
func (r Report) String() string { return plain.report(r) }

// Markdown returns the report for a pull request, with no final newline.
// Names, rules and requests are set as code, so nothing in them becomes markup.
func (r Report) Markdown() string { return markdown.report(r) }

// A style is all that differs between the forms of a report.
type style struct {
	heading      string // a format
	item, detail string // what starts a line
	code         func(string) string
}

var (
	plain    = style{"\n%s\n", "  ", "    ", text.Line}
	markdown = style{"\n### %s\n\n", "- ", "  - ", text.Code}
)

var headings = [...]string{EffectChanged: "Effect changed", RuleChanged: "Same effect, from another rule", Unchanged: "Unchanged"}

func (s style) report(r Report) string {
	var b strings.Builder
	b.WriteString(summary(r.Cases))
	fmt.Fprintf(&b, s.heading, "Edits")
	for _, line := range s.edits(r) {
		b.WriteString(s.item + line + "\n")
	}
	for outcome := EffectChanged; outcome <= Unchanged; outcome++ {
		first := true
		for _, c := range r.Cases {
			if c.Outcome != outcome {
				continue
			}
			if first {
				fmt.Fprintf(&b, s.heading, headings[outcome])
			}
			first = false
			b.WriteString(s.item + s.code(cmp.Or(c.Name, `""`)) + ": " + s.code(c.Request.String()) + "\n")
			for _, line := range s.details(c) {
				b.WriteString(s.detail + line + "\n")
			}
		}
	}
	b.WriteString("\nThese are pre-hook results: plugin hooks and policies can still change them.")
	return b.String()
}

func summary(results []Result) string {
	outcomes, expectations := map[Outcome]int{}, map[Expectation]int{}
	for _, c := range results {
		outcomes[c.Outcome]++
		expectations[c.Expectation]++
	}
	line := fmt.Sprintf("%s: %d changed effect, %d changed rule only, %d unchanged.\n",
		text.Count(len(results), "case"), outcomes[EffectChanged], outcomes[RuleChanged], outcomes[Unchanged])
	if n := len(results) - expectations[NoExpectation]; n > 0 {
		line += fmt.Sprintf("%s: %d failed, %d met, %d met on the supplied layers only.\n",
			text.Count(n, "expectation"), expectations[Failed], expectations[Met], expectations[MetSoFar])
	}
	return line
}

func (s style) edits(r Report) (lines []string) {
	if r.PlatformChanged {
		lines = append(lines, fmt.Sprintf("platform: was %v, now %v", r.Before.Platform, r.After.Platform))
	}
	for _, c := range r.Coverage {
		lines = append(lines, fmt.Sprintf("%v layer: was %v, now %v", c.Layer, c.Before, c.After))
	}
	for _, e := range r.Edits {
		line := e.Kind.String() + " " + s.code(cmp.Or(e.Before, e.After).String())
		switch e.Kind {
		case Moved:
			line += " to " + s.code(fmt.Sprintf("%v[%d]", e.After.Layer, e.After.Index))
		case Changed:
			line += " to " + s.code(e.After.String())
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return []string{"none"}
	}
	return lines
}

func (s style) details(c Result) (lines []string) {
	after := c.After.String() + ", by " + s.refs(deciders(c.After, c.AfterWinners))
	if c.Outcome == Unchanged && c.Before == c.After {
		lines = append(lines, "still "+after)
	} else {
		lines = append(lines, "was "+c.Before.String()+", by "+s.refs(deciders(c.Before, c.BeforeWinners)), "now "+after)
	}
	if c.MaskedBy != nil {
		lines = append(lines, "the agent edit would change this case, but is masked by "+s.refs(c.MaskedBy))
	}
	switch expected := "expected " + c.Expect.String(); c.Expectation {
	case Met:
		lines = append(lines, expected+": met")
	case MetSoFar:
		names := make([]string, len(c.CouldChange))
		for i, name := range c.CouldChange {
			names[i] = name.String()
		}
		lines = append(lines, expected+": met on the supplied layers only; the unknown "+text.List(names, "or")+" layer could overturn it")
	case Failed:
		lines = append(lines, expected+": FAILED")
	}
	return lines
}

func (s style) refs(refs []rulespool.RuleRef) string {
	words := make([]string, len(refs))
	for i, ref := range refs {
		if words[i] = "default, as no rule matches"; !ref.IsZero() {
			words[i] = s.code(ref.String())
		}
	}
	return text.List(words, "and")
}
