package check

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/past"
)

// A Suggestion is an allow that would save prompts.
type Suggestion struct {
	Rule rulespool.Rule `json:"rule"`
	// After is the ask that it makes an exception to, and Agent is the agent whose own that is, if any.
	After Cited  `json:"after"`
	Agent string `json:"agent,omitempty"`
	// Saves counts the past prompts that need it, and no other rule but those suggested.
	// For one that is held back, it counts all that still need it.
	Saves int `json:"saves"`
	// Note says what else it allows or, for one that is held back, why. It may be "".
	Note string `json:"note,omitempty"`
	// Fix adds this rule alone. It is nil for one that is held back.
	Fix *Fix `json:"fix,omitempty"`
}

// prompts is what suggestions need to know of today's calls.
type prompts struct {
	demand *past.Demand
	asks   [][]rulespool.Request // of each call, the requests that make it prompt
}

func newPrompts() *prompts { return &prompts{demand: past.NewDemand()} }

func (p *prompts) add(o past.Outcome) {
	p.asks = append(p.asks, o.Asks)
	if o.Effect == rulespool.Ask {
		p.demand.Add(o.Obstacles)
	}
}

// suggest fills in up to n suggestions, and the plan that writes them.
func (h history) suggest(ctx context.Context, t *target, today *prompts, n int, r *HistoryReport) error {
	d := today.demand
	if n < 0 || d.IsEmpty() {
		return nil
	}
	a, err := newAdviser(ctx, t)
	if err != nil {
		return err
	}
	chosen, refused, more := d.Choose(n, a.rule)
	after, proven, unproven := a.proveTogether(d, chosen)
	if a.err != nil {
		return a.err
	}

	saved := d.Saved(proven)
	list := func(ids []int) (all []Suggestion) {
		for _, id := range past.BySaving(ids, saved) {
			s := a.advice[d.Wish(id)]
			s.Saves = saved[id]
			all = append(all, s)
		}
		return all
	}
	r.Suggestions, r.HeldBack = list(proven), list(slices.Concat(refused, unproven))
	r.couldSaveMore = more && len(unproven) == 0
	if len(proven) == 0 {
		return nil
	}
	r.Edits = after.editsSince(a.draft)
	r.plan = &Plan{Edits: r.Edits, before: a.draft, after: after}
	r.Saves, err = h.saves(ctx, after.scenes[0].target, today)
	return err
}

// saves counts the calls that prompt today, and that would not in a project with more allows.
func (h history) saves(ctx context.Context, t *target, today *prompts) (int, error) {
	calls, err := h.calls(t)
	if err != nil {
		return 0, err
	}
	saves, i := 0, 0
	for call := range calls {
		remains := func(asked rulespool.Request) bool {
			d, _ := rulespool.Evaluate(call.Session.Snapshot(), asked) // an error allows nothing
			return d.Effect != rulespool.Allow
		}
		if today.asks[i] != nil && !slices.ContainsFunc(today.asks[i], remains) {
			saves++
		}
		i++
	}
	return saves, ctx.Err()
}
