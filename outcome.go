package rulespool

import "github.com/rulespool/rulespool/internal/wildcard"

// Winners returns the rule that decides each of r's resources, in their order,
// or the zero [RuleRef] for a resource that no rule matches. It gives the winners
// of [Trace] and the errors of [Evaluate], at close to the cost of Evaluate.
func Winners(s Snapshot, r Request) ([]RuleRef, error) {
	winners := make([]RuleRef, len(r.Resources))
	err := eachOutcome(s, r, func(i int, o outcome) { winners[i] = s.ref(o.winner) })
	if err != nil {
		return nil, err
	}
	return winners, nil
}

// eachOutcome calls f with the outcome for each resource of r. It takes a few at a time, so
// that a request of millions needs no room for them all.
func eachOutcome(s Snapshot, r Request, f func(int, outcome)) error {
	var room [4]outcome
	denied := false
	if len(r.Resources) == 0 || len(r.Resources) > len(room) {
		d, err := Evaluate(s, r)
		if err != nil {
			return err
		}
		denied = d.Effect == Deny
	}
	for start := 0; start < len(r.Resources); start += len(room) {
		outcomes := room[:min(len(room), len(r.Resources)-start)]
		if _, err := decide(s, r.Action, r.Resources[start:][:len(outcomes)], outcomes); err != nil {
			return err
		}
		for i, o := range outcomes {
			if denied { // by another resource, so no approval is read
				o.winner = o.configured
			}
			f(start+i, o)
		}
	}
	return nil
}

// A place is where a rule stands in a snapshot. The zero place is no rule's.
type place struct {
	layer LayerName
	index int
}

func placeOf(layer LayerName, h wildcard.Hit) place {
	if h == 0 {
		return place{}
	}
	return place{layer, h.Index()}
}

// An outcome is how one resource was decided.
type outcome struct {
	configured, winner place // before and after the saved stage
	approved           bool  // an approval matches, whether or not it was read
}

// newOutcomes returns room for n outcomes. For most requests it is on the caller's stack.
func newOutcomes(n int) []outcome {
	var few [4]outcome
	if n <= len(few) {
		return few[:n]
	}
	return make([]outcome, n)
}
