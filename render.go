package rulespool

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// String returns the explanation as lines for a terminal, with no final newline.
// Control characters in rules and requests are quoted.
func (x Explanation) String() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Result: %v\n", x.Decision)
	for _, t := range x.Resources {
		fmt.Fprintf(&b, "\n%s %q: %v\n", text.Word(x.Action), t.Resource, t.Effect)
		for _, ref := range t.Overridden {
			fmt.Fprintf(&b, "  overridden  %v\n", ref)
		}
		if t.Winner.IsZero() {
			b.WriteString("  no rule matches, so the default is ask\n")
		} else {
			fmt.Fprintf(&b, "  WINS        %v\n", t.Winner)
		}
		for _, ref := range t.Skipped {
			fmt.Fprintf(&b, "  skipped     %v\n", ref)
		}
	}

	fmt.Fprintf(&b, "\nConfigured rules: %v (the last match wins)\n", x.Configured)
	fmt.Fprintf(&b, "Saved approvals:  %v", x.SavedStage)
	if x.SavedStage == SavedSkipped {
		b.WriteString(" (a deny stops before them)")
	}
	layers := make([]string, len(x.Coverage))
	for i, c := range x.Coverage {
		layers[i] = c.Layer.String() + " " + c.State.String()
		if c.CouldChange {
			layers[i] += " (could change the result)"
		}
	}
	fmt.Fprintf(&b, "\nLayers:           %s\n", strings.Join(layers, ", "))
	if x.Platform == Windows {
		b.WriteString("Platform:         windows (case is ignored)\n")
	}
	b.WriteString("This is the pre-hook result: plugin hooks and policies can still change it.")
	return b.String()
}
