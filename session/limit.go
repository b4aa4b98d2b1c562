package session

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

// maxReasons is the limit on the verdicts of one answer together. Package toolcall limits each alone.
const maxReasons = 250_000

// A reasonCount is the number of resources and rules that some verdicts hold.
type reasonCount int

func (n *reasonCount) add(v toolcall.Verdict) error {
	for _, step := range v.Steps {
		for _, t := range step.Trace.Resources {
			*n += reasonCount(1 + len(t.Overridden) + len(t.Skipped))
		}
	}
	*n += reasonCount(len(v.Approvals))
	if v.Decision.Effect != rulespool.Allow { // a call that prompts goes through the saved layer, and copies it
		*n += reasonCount(len(v.Always.Rules()))
	}
	if *n > maxReasons {
		return fmt.Errorf("the number of resources and rules in all traces is %w of %d", rulespool.ErrLimit, maxReasons)
	}
	return nil
}
