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
	stepsPerSearch  = 8_000_000   // for one question, which bounds its memory
	stepsPerAttempt = 50_000      // for a search that we can do without

	stepsPerUnit    = 4   // the price of holding a unit of a pattern
	stepsPerMove    = 4   // of holding a state of a search
	stepsPerWitness = 200 // of holding a witness

	stepsPerPoll = 50_000 // between looks at the context
)

// ErrExhausted means that the budget ran out.
var ErrExhausted = errors.New("budget exhausted")

type budget struct {
	ctx    context.Context
	left   int
	unseen int // steps since the last look at ctx
	err    error
}

func newBudget(ctx context.Context) budget {
	return budget{ctx: ctx, left: stepsPerSpace, err: ctx.Err()}
}

// spend reports whether work may go on after n more steps.
func (b *budget) spend(n int) bool {
	b.left -= n
	if b.unseen += n; b.unseen > stepsPerPoll || b.left < 0 {
		return b.Err() == nil
	}
	return b.err == nil
}

// Err returns [ErrExhausted] or the context's error once work has had to stop.
func (b *budget) Err() error {
	b.unseen = 0
	if b.err == nil {
		b.err = b.ctx.Err()
	}
	if b.err == nil && b.left < 0 {
		b.err = ErrExhausted
	}
	return b.err
}
