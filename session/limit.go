package session

import (
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/reasons"
	"github.com/rulespool/rulespool/toolcall"
)

// A reasonCount bounds the verdicts of one answer together. Package toolcall bounds each alone.
type reasonCount struct{ rules reasons.Count }

func (n *reasonCount) add(v toolcall.Verdict) error {
	for i := range v.Steps {
		step := &v.Steps[i]
		n.rules.AddTrace(&step.Trace)
		for _, d := range step.Denials {
			n.rules.Add(d.Policy)
		}
	}
	n.rules += reasons.Count(len(v.Approvals))
	if v.Decision.Effect != rulespool.Allow { // a call that prompts goes through the saved layer, and copies it
		n.rules += reasons.Count(len(v.Always.Rules()))
	}
	return n.rules.Err()
}
