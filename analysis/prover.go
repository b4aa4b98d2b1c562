package analysis

import (
	"context"
	"fmt"

	"github.com/rulespool/rulespool"
)

// A Prover answers many questions about one snapshot and its policies. It
// prepares the rules once, at the first question. It is for one goroutine.
type Prover struct {
	snapshot rulespool.Snapshot
	policies rulespool.Layer
	budget   *Budget
	model    *model // nil until a question needs it
}

// NewProver returns a Prover for s, followed by tool.use policies such as those
// of [github.com/rulespool/rulespool/opencode.Project.Policies]. Pass
// [rulespool.EmptyLayer] for none.
//
// A policy's resource is a pattern for "action:resource", and the last that
// matches wins. A deny is final, and an allow only cancels an earlier policy.
// Where some policy denies, answers leave out the actions that hold a colon,
// which no tool has.
//
// Each question has a work budget of its own. If shared is not nil, it also draws on that.
//
// The errors are [ErrUnknownLayer] and those of [rulespool.Snapshot.Validate].
func NewProver(s rulespool.Snapshot, policies rulespool.Layer, shared *Budget) (*Prover, error) {
	if err := checkProvable(s); err != nil {
		return nil, fail(err)
	}
	none := rulespool.EmptyLayer()
	if err := checkProvable(rulespool.Snapshot{Agent: policies, Session: none, Saved: none}); err != nil {
		return nil, fail(fmt.Errorf("policies: %w", err))
	}
	return &Prover{snapshot: s, policies: policies, budget: shared}, nil
}

// A Budget bounds the work of several provers together. Once it has run out,
// each of their questions ends in [ErrBudget]. It is for one goroutine.
type Budget struct{ left int }

// NewBudget returns a Budget of so many steps. A step takes some tens of
// nanoseconds, and keeps a few bytes at most.
func NewBudget(steps int) *Budget { return &Budget{steps} }

// Spend counts the caller's own work against b. It returns [ErrBudget] if b has run out.
func (b *Budget) Spend(steps int) error {
	if !b.afford(steps) {
		return fail(ErrBudget)
	}
	return nil
}

// afford counts steps, and reports whether b had them.
func (b *Budget) afford(steps int) bool {
	b.left -= steps
	return b.left >= 0
}

// Left returns the steps that b still has. It is negative once b has run out.
func (b *Budget) Left() int { return b.left }

// prepare returns the model, ready for a question under ctx.
func (p *Prover) prepare(ctx context.Context) (*model, error) {
	if p.model != nil {
		p.model.space.Renew(ctx)
		return p.model, nil
	}
	space := newSpace(ctx, p.snapshot, p.budget)
	if err := stopped(space); err != nil { // or else each question would go through all the rules in vain
		return nil, err
	}
	m := newModel(space, 0, p.snapshot, p.policies)
	if p.budget != nil { // provers that share a budget are all kept, so it must bound their memory too
		const stepsPerKeptRule = 400
		p.budget.left -= stepsPerKeptRule * (len(m.configured.refs) + len(m.saved.refs) + len(m.policies.refs))
	}
	space.Seal()
	if err := stopped(space); err != nil {
		return nil, err
	}
	p.model = m
	return m, nil
}
