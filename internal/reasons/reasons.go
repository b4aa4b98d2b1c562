// Package reasons bounds the rules that one answer lists. An answer repeats a rule in
// full each time that it names it, so its text and its JSON can be far larger than its input.
package reasons

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
)

// A Count is the number of rules in an answer. Long text counts as more rules.
type Count int64

// bytesPerRule is the text of a short rule. It keeps what a Count allows
// within memory as JSON, where one character can take six bytes.
const bytesPerRule = 32

// Add counts rules.
func (n *Count) Add(refs ...rulespool.RuleRef) {
	for i := range refs {
		ref := &refs[i]
		*n++
		n.AddText(ref.Rule.Action, ref.Rule.Resource, ref.Origin)
	}
}

// AddText counts text as the rules that it is as long as.
func (n *Count) AddText(texts ...string) {
	for _, s := range texts {
		*n += Count(len(s) / bytesPerRule)
	}
}

// AddTrace counts the rules of a trace.
func (n *Count) AddTrace(x *rulespool.Explanation) {
	for i := range x.Resources {
		t := &x.Resources[i]
		n.AddText(t.Resource)
		n.Add(t.Winner)
		n.Add(t.Overridden...)
		n.Add(t.Skipped...)
	}
}

// Err returns an error that wraps [rulespool.ErrLimit] if there are too many.
func (n *Count) Err() error {
	if *n > limit.TraceRules {
		return fmt.Errorf("the number of rules to list, with long text counted as more, is %w of %d",
			rulespool.ErrLimit, limit.TraceRules)
	}
	return nil
}
