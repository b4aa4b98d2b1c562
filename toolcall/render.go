package toolcall

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/text"
)

// String returns the verdict as lines for a terminal, with no final newline.
// Control characters are quoted. The wording is for people, and may change.
func (v Verdict) String() string {
	var b strings.Builder
	if v.Outcome == Decided && len(v.Steps) == 1 && v.Steps[0].Trace.Decision == v.Decision {
		b.WriteString(v.Steps[0].Trace.String()) // it says it all
	} else {
		v.writeCall(&b)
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
		fmt.Fprintf(b, "\n\nRequest %d of %d\n%v", i+1, len(v.Steps), step.Trace)
	}
}
