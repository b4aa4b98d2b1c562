package witness

import (
	"context"
	"errors"
)

// Work is counted in steps, so that an answer does not depend on the machine.
// A step takes some tens of nanoseconds and holds at most a few words.
const (
	stepsPerSpace   = 100_000_000 // for all questions together,
	stepsPerRule    = 500         // and this many more for each rule
	stepsPerLiteral = 32          // and for each unit of its resource before any wildcard
	stepsPerSearch  = 6_000_000   // for one question, which bounds its memory
	stepsPerAttempt = 50_000      // for a search that we can do without

	stepsPerUnit    = 4   // the price of holding a unit of a pattern
	stepsPerMove    = 4   // of holding a state of a search
	stepsPerPlace   = 2   // of following and holding a place in the trie
	stepsPerKey     = 8   // of remembering a state
	stepsPerWitness = 200 // of holding a witness
	stepsPerPattern = 40  // of holding a pattern, apart from its units

	stepsPerPoll = 50_000 // between looks at the context
)

// ErrExhausted means that the budget ran out.
var ErrExhausted = errors.New("budget exhausted")

type budget struct {
	ctx    context.Context
	left   int
	shared *int // if not nil, what is left to a whole run
	unseen int  // steps since the last look at ctx
	err    error
}

func newBudget(ctx context.Context, steps int, shared *int) budget {
	b := budget{ctx: ctx, left: steps, shared: shared}
	b.err = b.Err()
	return b
}

// spend reports whether work may go on after n more steps.
func (b *budget) spend(n int) bool {
	b.left -= n
	b.unseen += n
	if b.unseen > stepsPerPoll || b.left < 0 {
		return b.Err() == nil
	}
	return b.err == nil
}

// Err returns [ErrExhausted] or the context's error once work has had to stop.
// It also settles what is owed to the shared budget.
func (b *budget) Err() error {
	overdrawn := b.left < 0
	if b.shared != nil {
		*b.shared -= b.unseen
		overdrawn = overdrawn || *b.shared < 0
	}
	b.unseen = 0
	if b.err == nil {
		b.err = b.ctx.Err()
	}
	if b.err == nil && overdrawn {
		b.err = ErrExhausted
	}
	return b.err
}
