package review

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// String returns the report as lines for a terminal, with no final newline.
// Control characters in names, rules and requests are quoted. Once a report has
// repeated 1 MiB of rules, it names a rule that it has shown by its place alone.
// Once it has shown 4 MiB of names, rules and requests, it cuts the long ones short.
func (r Report) String() string { return newPrinter(plain).report(r) }

// Markdown returns the report for a pull request, with no final newline.
// Names, rules and requests are set as code, so nothing in them becomes markup.
func (r Report) Markdown() string { return newPrinter(markdown).report(r) }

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

// maxRepeated is how many bytes of rules a report shows again. One long rule can decide every case.
const maxRepeated = 1 << 20

// What a report still shows once users' text has taken up [text.MaxDetail].
const (
	briefBytes     = 100 // of each name, pattern and resource
	briefResources = 5   // of each request
)

// A printer writes one report.
type printer struct {
	style
	shown    map[mention]bool
	repeated int // bytes of rules that were shown again
	used     int // bytes of users' text
}

// A mention is the place of a rule, before or after the change.
type mention struct {
	side string
	place
}

func newPrinter(s style) *printer { return &printer{style: s, shown: map[mention]bool{}} }

var headings = [...]string{
	EffectChanged: "Effect changed",
	RuleChanged:   "Same effect, from another rule",
	Unchanged:     "Unchanged",
}

func (p *printer) report(r Report) string {
	var b strings.Builder
	b.WriteString(summary(r.Cases))
	fmt.Fprintf(&b, p.heading, "Edits")
	for _, line := range p.edits(r) {
		b.WriteString(p.item + line + "\n")
	}
	for outcome := EffectChanged; outcome <= Unchanged; outcome++ {
		first := true
		for _, c := range r.Cases {
			if c.Outcome != outcome {
				continue
			}
			if first {
				fmt.Fprintf(&b, p.heading, headings[outcome])
			}
			first = false
			b.WriteString(p.item + p.code(cmp.Or(p.clip(c.Name), `""`)) + ": " + p.request(c.Request) + "\n")
			for _, line := range p.details(c) {
				b.WriteString(p.detail + line + "\n")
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

func (p *printer) edits(r Report) (lines []string) {
	if r.PlatformChanged {
		lines = append(lines, fmt.Sprintf("platform: was %v, now %v", r.Before.Platform, r.After.Platform))
	}
	for _, c := range r.Coverage {
		lines = append(lines, fmt.Sprintf("%v layer: was %v, now %v", c.Layer, c.Before, c.After))
	}
	for _, e := range r.Edits {
		line := e.Kind.String() + " " + p.ref(cmp.Or(e.Before, e.After))
		switch e.Kind {
		case Moved:
			line += " to " + p.code(placeOf(e.After).String())
		case Changed:
			line += " to " + p.ref(e.After)
		}
		lines = append(lines, line)
	}
	if lines == nil {
		return []string{"none"}
	}
	return lines
}

func (p *printer) details(c Result) (lines []string) {
	after := c.After.String() + ", by " + p.refs("after", deciders(c.After, c.AfterWinners))
	if c.Outcome == Unchanged && c.Before == c.After {
		lines = append(lines, "still "+after)
	} else {
		before := c.Before.String() + ", by " + p.refs("before", deciders(c.Before, c.BeforeWinners))
		lines = append(lines, "was "+before, "now "+after)
	}
	if c.MaskedBy != nil {
		lines = append(lines, "the agent edit would change this case, but is masked by "+p.refs("after", c.MaskedBy))
	}
	switch expected := "expected " + c.Expect.String(); c.Expectation {
	case Met:
		lines = append(lines, expected+": met")
	case MetSoFar:
		names := make([]string, len(c.CouldChange))
		for i, name := range c.CouldChange {
			names[i] = name.String()
		}
		unknown := "the unknown " + text.List(names, "or") + " layer"
		lines = append(lines, expected+": met on the supplied layers only; "+unknown+" could overturn it")
	case Failed:
		lines = append(lines, expected+": FAILED")
	}
	return lines
}

func (p *printer) refs(side string, refs []rulespool.RuleRef) string {
	words := make([]string, len(refs))
	for i, ref := range refs {
		at := mention{side, placeOf(ref)}
		switch {
		case ref.IsZero():
			words[i] = "default, as no rule matches"
		case !p.shown[at]:
			words[i], p.shown[at] = p.ref(ref), true
		case p.repeated < maxRepeated:
			words[i] = p.ref(ref)
			p.repeated += len(words[i])
		default:
			words[i] = p.code(at.String())
		}
	}
	return text.List(words, "and")
}

func (p *printer) ref(ref rulespool.RuleRef) string {
	ref.Rule.Action, ref.Rule.Resource, ref.Origin = p.clip(ref.Rule.Action), p.clip(ref.Rule.Resource), p.clip(ref.Origin)
	return p.code(ref.String())
}

func (p *printer) request(r rulespool.Request) string {
	shown := rulespool.Request{Action: p.clip(r.Action)}
	for i, resource := range r.Resources {
		if i >= briefResources && p.used > text.MaxDetail {
			return p.code(shown.String()) + " and " + text.Count(len(r.Resources)-i, "more resource")
		}
		shown.Resources = append(shown.Resources, p.clip(resource))
	}
	return p.code(shown.String())
}

// clip returns users' text, or its start if the report has no room for the rest.
func (p *printer) clip(s string) string {
	const overhead = 16 // so that even empty text counts
	if room := max(text.MaxDetail-p.used, briefBytes); len(s) > room {
		s = strings.ToValidUTF8(s[:room], "") + "..."
	}
	p.used += overhead + len(s)
	return s
}
