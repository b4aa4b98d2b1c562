package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// An Explanation is the verdict on one call, with what a person needs to act on it.
// Its JSON form is stable.
type Explanation struct {
	Decision rulespool.Decision `json:"decision"` // final, but for plugins' hooks
	Agent    string             `json:"agent"`
	// Reasons holds what decided each resource of the call or, if its tool is withheld, what did that.
	Reasons []Reason         `json:"reasons,omitempty"`
	Verdict toolcall.Verdict `json:"call"`
	// NearMisses holds the user's own rules that were probably meant to match.
	NearMisses []analysis.NearMiss `json:"nearMisses,omitempty"`
	// Findings holds a warning for each deny that the call goes around: the call is not denied, but does
	// what the deny forbids. That is so for "git -C . push" beside a deny on "git push *", for "cat .env" beside
	// one on reading that file, for a path that is a link to a denied one, and for the start of a looser subagent.
	Findings []Finding `json:"findings,omitempty"`
	// Diagnostics holds the problems of the configuration that bear on the call,
	// and OtherDiagnostics counts the rest.
	Diagnostics      []opencode.Diagnostic `json:"diagnostics,omitempty"`
	OtherDiagnostics int                   `json:"otherDiagnostics,omitempty"`
	// Notes are sentences for people, and their wording may change.
	Notes []string `json:"notes,omitempty"`

	// Subject is the call, as the first line for people names it.
	Subject string `json:"-"`
	// Global is the folder of the global configuration, if some of OtherDiagnostics lie there.
	Global string `json:"-"`
}

// A Reason says what decided one resource.
type Reason struct {
	Action   string           `json:"action"`
	Resource string           `json:"resource"`
	Effect   rulespool.Effect `json:"effect"`
	// By is the deciding rule, approval or policy. It is nil if none matches, and Effect is then Ask.
	By *Cited `json:"by,omitempty"`
	// Over holds the others that match and lose, the strongest first.
	Over []Cited `json:"over,omitempty"`
}

// String returns the explanation as lines for a terminal, with no final newline.
// The first is the verdict, and starts with the effect. The wording may change.
func (x *Explanation) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "%v: %s, for agent %s\n", x.Decision.Effect, shorten(x.Subject), text.Word(x.Agent))
	switch x.Verdict.Outcome {
	case toolcall.NoRequest:
		b.WriteString("\nThe call raises no request, so no rule or policy sees it. Only withholding the tool stops it.\n")
	case toolcall.Withheld:
		b.WriteString("\nThe model is not given the tool, because the last rule for it denies everything:\n")
		x.Reasons[0].By.write(&b, "by  ", true)
	default:
		shown := map[Position]bool{}
		for _, r := range x.Reasons {
			r.write(&b, r.Effect == x.Decision.Effect, shown)
		}
	}

	var misses, around, problems []string
	for _, m := range x.NearMisses {
		_, miss, _ := strings.Cut(m.String(), " ") // its index in a list that people never see
		misses = append(misses, miss)
	}
	for _, f := range x.Findings {
		around = append(around, strings.TrimPrefix(f.Position.String()+": ", ": ")+text.Line(f.Message))
	}
	if len(around) > 0 {
		around = append(around, `To close this way and others, see "rulespool audit".`)
	}
	for _, d := range x.Diagnostics {
		problems = append(problems, d.String())
	}
	writeSection(&b, "It goes around a deny:", around)
	writeSection(&b, "Rules that nearly match:", misses)
	writeSection(&b, "Problems in the configuration that bear on this call:", problems)

	notes := x.Notes
	if x.OtherDiagnostics > 0 {
		const form = `The configuration has %s that this call does not meet: see "%s".`
		command := "rulespool check"
		if x.Global != "" { // a check reads no global configuration unless it is given one
			command += " -global " + text.Word(x.Global)
		}
		notes = append(slices.Clip(notes), fmt.Sprintf(form, text.Count(x.OtherDiagnostics, "problem"), command))
	}
	if len(notes) > 0 {
		b.WriteString("\n" + strings.Join(notes, "\n") + "\n")
	}
	return strings.TrimSuffix(b.String(), "\n")
}

// shorten cuts a call or a rule that is too long for one line.
func shorten(s string) string {
	const longest = 120
	if len([]rune(s)) <= longest {
		return s
	}
	return fmt.Sprintf("%.*s...", longest, s)
}

func writeSection(b *strings.Builder, heading string, lines []string) {
	if len(lines) > 0 {
		b.WriteString("\n" + heading + "\n  " + strings.Join(lines, "\n  ") + "\n")
	}
}

// write shows the line of a deciding rule, unless it was shown before, and the rules that it overrode with another effect.
func (r Reason) write(b *strings.Builder, decides bool, shown map[Position]bool) {
	fmt.Fprintf(b, "\n%s %s: %v\n", text.Word(r.Action), text.Brief(r.Resource), r.Effect)
	if r.By == nil {
		b.WriteString("  no rule matches, and so the user is asked\n")
		return
	}
	r.By.write(b, "by  ", decides && !shown[r.By.Position])
	shown[r.By.Position] = shown[r.By.Position] || decides
	everything := rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}
	for _, over := range r.Over {
		if over.Rule.Effect != r.Effect && (over.Source != FromBuiltIn || over.Rule != everything) {
			over.write(b, "over", false)
		}
	}
}

func (c Cited) write(b *strings.Builder, label string, withLine bool) {
	fmt.Fprintf(b, "  %s %v\n", label, c)
	if withLine && c.Position.Excerpt != "" {
		line := strings.TrimSpace(strings.ReplaceAll(c.Position.Excerpt, "\t", " "))
		fmt.Fprintf(b, "  %4d | %s\n", c.Position.Line, text.Line(line))
	}
}
