package project

import (
	"cmp"
	"context"

	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/secret"
)

// The prices of work, in the steps of an [analysis.Budget]. The provers charge for their
// own work, and this package for all that checks do through it. A check need not count.
const (
	stepsPerByte    = 2   // of a file that is loaded
	stepsPerRule    = 100 // of a list that is kept
	stepsPerRequest = 30  // that is put to a list
	stepsPerCall    = 300 // that is put to a session
)

// stepsPerFolder is what each nested folder adds to a run. All the rules above it are proved there again.
const stepsPerFolder = 30_000_000

// A Meter bounds the work of one run, and keeps its first error.
//
// After an error every question gets an empty answer at once. So a check need not
// look for errors, but whoever started the run must call Err before it trusts a result.
type Meter struct {
	ctx    context.Context
	budget *analysis.Budget
	err    error
	memos  map[any]any
	// reserve holds the steps that nested folders have added. The budget gets them only
	// as a folder is released, and never has more than at first, so it still bounds memory.
	reserve int

	// Filled holds what {env:} and {file:} put into the rules of the run's projects. Its answer must not show that.
	Filled []secret.Filling
}

// NewMeter returns the meter of a run that ends with ctx.
func NewMeter(ctx context.Context) *Meter {
	return &Meter{ctx: ctx, budget: analysis.NewBudget(limit.Steps), memos: map[any]any{}}
}

// Spend counts some work, and reports whether the run may go on.
func (m *Meter) Spend(steps int) bool {
	if m.err == nil {
		m.err = cmp.Or(m.budget.Spend(steps), m.ctx.Err())
	}
	return m.err == nil
}

// refill moves steps from the reserve to the budget.
func (m *Meter) refill() {
	steps := min(m.reserve, limit.Steps-m.budget.Left())
	m.reserve -= steps
	m.Spend(-steps)
}

// Fail ends the run with err unless that is nil, and reports whether the run has ended.
func (m *Meter) Fail(err error) bool {
	m.err = cmp.Or(m.err, err)
	return m.err != nil
}

// Stopped reports whether the run has ended in an error.
func (m *Meter) Stopped() bool { return !m.Spend(0) }

// Err returns the error that ended the run, if one has.
func (m *Meter) Err() error {
	m.Spend(0)
	return m.err
}

// HasSpent reports whether a share of the budget is gone, such as 0.5. Work that the run can do without then stops.
func (m *Meter) HasSpent(share float64) bool { return float64(m.budget.Left()) < (1-share)*limit.Steps }

// Context returns the run's context, for a question to a prover.
func (m *Meter) Context() context.Context { return m.ctx }

// Budget returns the run's budget, for a new prover.
func (m *Meter) Budget() *analysis.Budget { return m.budget }

// RunMemo is [Memo] for what all the projects of a run share.
func RunMemo[K comparable, V any](m *Meter, key K, compute func() V) V {
	return memo(m.memos, key, compute)
}
