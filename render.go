package rulespool

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// String returns the explanation as lines for a terminal, with no final newline.
// Control characters in rules and requests are quoted. Resources past 4 MiB of text are only counted.
func (x Explanation) String() string {
	var layers, couldChange []string
	for _, c := range x.Coverage {
		layers = append(layers, c.Layer.String()+" "+c.State.String())
		if c.CouldChange {
			couldChange = append(couldChange, c.Layer.String())
		}
	}
	var b strings.Builder
	b.WriteString("Result: " + x.Decision.Effect.String())
	if couldChange != nil {
		fmt.Fprintf(&b, ", but the unknown %s layer could make it %v", text.List(couldChange, "or"), x.Decision.others())
	}
	b.WriteString("\n")
	for i, t := range x.Resources {
		if b.Len() > text.MaxDetail {
			b.WriteString("\nNot shown: " + text.Count(len(x.Resources)-i, "more resource") + "\n")
			break
		}
		fmt.Fprintf(&b, "\n%s %s: %v\n", text.Word(x.Action), text.Quote(t.Resource), t.Effect)
		for _, ref := range t.Overridden {
			b.WriteString("  overridden  " + ref.String() + "\n")
		}
		if t.Winner.IsZero() {
			b.WriteString("  no rule matches, so the default is ask\n")
		} else {
			b.WriteString("  WINS        " + t.Winner.String() + "\n")
		}
		for _, ref := range t.Skipped {
			b.WriteString("  skipped     " + ref.String() + "\n")
		}
	}
	fmt.Fprintf(&b, "\nConfigured rules: %v (the last match wins)\n", x.Configured)
	fmt.Fprintf(&b, "Saved approvals:  %v (%s)\n", x.SavedStage, x.savedNote())
	fmt.Fprintf(&b, "Layers:           %s\n", strings.Join(layers, ", "))
	if x.Platform == Windows {
		b.WriteString("Platform:         windows (case is ignored)\n")
	}
	b.WriteString("This is the pre-hook result: plugin hooks and policies can still change it.")
	return b.String()
}

func (x Explanation) savedNote() string {
	switch x.SavedStage {
	case SavedSkipped:
		return "a deny stops before them"
	case SavedEmpty:
		return "there are none"
	case SavedUnknown:
		return "none were given"
	}
	for _, t := range x.Resources {
		if t.Winner.Layer == Saved {
			return "a match allows its resource"
		}
	}
	return "none matches"
}
