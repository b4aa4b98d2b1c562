package toolcall

import (
	"fmt"
	"log/slog"
	"strings"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// String returns the verdict as lines for a terminal, with no final newline.
// Control characters are quoted. The wording is for people, and may change.
// What lies past 4 MiB of text is only counted.
func (v Verdict) String() string {
	var b strings.Builder
	if v.Outcome == Decided && len(v.Steps) == 1 && !v.DeniedByPolicy() && v.Steps[0].Trace.Decision == v.Decision {
		b.WriteString(v.stages(v.Steps[0].Trace)) // it says it all
	} else {
		v.writeCall(&b)
	}
	if v.Fails != "" {
		b.WriteString("\n\nOnce granted, the call fails: " + text.Line(v.Fails))
	}
	if len(v.Approvals) > 0 {
		b.WriteString("\n\nAnswering \"always\" would save:")
	}
	for _, r := range v.Approvals {
		fmt.Fprintf(&b, "\n  %v", r)
	}
	return b.String()
}

func (v Verdict) writeCall(b *strings.Builder) {
	fmt.Fprintf(b, "Call of %s: %v", text.Word(v.Tool), v.Decision)
	switch v.Outcome {
	case NoRequest:
		b.WriteString("\nIt raises no request, so it runs.")
		if !v.Decision.Certain() {
			b.WriteString("\nAn unknown layer could still withhold the tool, with a final deny on \"*\".")
		}
	case Withheld:
		fmt.Fprintf(b, "\nThe model is not given this tool, because its last rule is %v", v.WithheldBy)
	}
	for i, step := range v.Steps {
		if b.Len() > text.MaxDetail {
			b.WriteString("\n\nNot shown: " + text.Count(len(v.Steps)-i, "more request"))
			break
		}
		fmt.Fprintf(b, "\n\nRequest %d of %d\n", i+1, len(v.Steps))
		for j, d := range step.Denials {
			if b.Len() > text.MaxDetail {
				b.WriteString("Not shown: " + text.Count(len(step.Denials)-j, "more denial") + "\n")
				break
			}
			fmt.Fprintf(b, "%s is denied by the policy %v", text.Quote(d.Resource), d.Policy.Rule)
			if d.Policy.Origin != "" {
				fmt.Fprintf(b, " (%s)", text.Line(d.Policy.Origin))
			}
			b.WriteString("\n")
		}
		if len(step.Denials) > 0 {
			b.WriteString("The rules alone, which a policy overrides:\n")
		}
		b.WriteString(v.stages(step.Trace))
	}
}

// stages returns a trace, less its last line if that is wrong to say that policies come later.
func (v Verdict) stages(x rulespool.Explanation) string {
	s := x.String()
	if !v.PoliciesApplied {
		return s
	}
	return s[:strings.LastIndexByte(s, '\n')]
}

// LogValue logs the verdict as one short line, as in
//
//	shell: deny, by agent[7] shell "git push *" deny (opencode.json:12:5)
func (v Verdict) LogValue() slog.Value {
	if v.Outcome == 0 {
		return slog.StringValue("no verdict")
	}
	line := fmt.Sprintf("%s: %v, %s", text.Word(fmt.Sprintf("%.64s", v.Tool)), v.Decision, v.reason())
	const longest = 200
	if utf8.RuneCountInString(line) > longest {
		line = fmt.Sprintf("%.*s...", longest-len("..."), line)
	}
	return slog.StringValue(line)
}

// reason names the first thing that gives the call its effect.
func (v Verdict) reason() string {
	if v.Outcome == Withheld {
		return "withheld by " + v.WithheldBy.String()
	}
	for _, step := range v.Steps {
		if len(step.Denials) > 0 {
			return "by the policy " + step.Denials[0].Policy.Rule.String()
		}
		for _, t := range step.Trace.Resources {
			if t.Effect == v.Decision.Effect {
				return "by " + t.Winner.String()
			}
		}
	}
	return "with no request"
}
