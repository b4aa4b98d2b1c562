package analysis

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/witness"
)

// A Change is a set of requests whose effect differs between two snapshots: all
// those that one rule decided before and one rule decides after.
type Change struct {
	Before  rulespool.Effect  `json:"before"`
	After   rulespool.Effect  `json:"after"`
	Witness rulespool.Request `json:"witness"` // one of the requests
	// BeforeRule and AfterRule are the deciding rules, as [rulespool.Winners]
	// gives them. Either is zero where no rule matches.
	BeforeRule rulespool.RuleRef `json:"beforeRule,omitzero"`
	AfterRule  rulespool.RuleRef `json:"afterRule,omitzero"`
	// BeforeByPolicy and AfterByPolicy are as [Sighting].ByPolicy. Only [Prover.Diff] sets them.
	BeforeByPolicy bool `json:"beforeByPolicy,omitempty"`
	AfterByPolicy  bool `json:"afterByPolicy,omitempty"`
}

// Loosened reports whether the requests are treated less strictly than before.
func (c Change) Loosened() bool { return c.After < c.Before }

// String returns the change on one line, as in
//
//	shell "git push x": deny -> allow, was agent[1] shell "git push *" deny, now agent[1] shell "git *" allow
func (c Change) String() string {
	was, now := decider{&c.BeforeRule, c.BeforeByPolicy}, decider{&c.AfterRule, c.AfterByPolicy}
	return fmt.Sprintf("%v: %v -> %v, was %v, now %v", c.Witness, c.Before, c.After, was, now)
}

// Diff returns every way in which the effects of two snapshots differ: one Change
// for each pair of deciding rules. An empty result proves that they give every
// request the same effect.
//
// Diff compares requests, so it does not see a withheld tool come back. If a final
// deny on "*" becomes a deny on "**", or another deny follows it, every request is
// still denied. But the model gets the tool again, and those of its calls that
// raise no request then run. Package check compares whole calls, and does see it.
//
// Loosened changes come first. Within each half, those between allow and deny
// lead, and the rest of the order is that of AfterRule, then of BeforeRule.
//
// The errors are [ErrUnknownLayer], [ErrPlatformMismatch], [ErrBudget], the
// context's and those of [rulespool.Snapshot.Validate].
func Diff(ctx context.Context, before, after rulespool.Snapshot) ([]Change, error) {
	if err := checkProvable(before); err != nil {
		return nil, fail(fmt.Errorf("before: %w", err))
	}
	if err := checkProvable(after); err != nil {
		return nil, fail(fmt.Errorf("after: %w", err))
	}
	none := rulespool.EmptyLayer()
	was, now := &Prover{snapshot: before, policies: none}, &Prover{snapshot: after, policies: none}
	return was.Diff(ctx, now, Scope{Action: "*"})
}

// Diff is like the function [Diff], from p to after, for the requests in a scope
// and with policies counted. It too does not see a withheld tool come back. It has
// the errors of [Prover.Find] and [ErrPlatformMismatch], and draws on the budget of p.
func (p *Prover) Diff(ctx context.Context, after *Prover, in Scope) ([]Change, error) {
	return p.diff(ctx, after, in, differ{bothWays: true})
}

// Loosenings is [Prover.Diff] with only the changes that loosen. It spends nothing on the others.
// It does not see a withheld tool come back, so an empty result does not rule that out: see [Diff].
func (p *Prover) Loosenings(ctx context.Context, after *Prover, in Scope) ([]Change, error) {
	return p.diff(ctx, after, in, differ{})
}

// DiffAmong is [Prover.Diff] with only the pairs of deciding rules that some earlier changes have.
// It spends little on the others, and so suits a search for other witnesses in a narrower scope.
func (p *Prover) DiffAmong(ctx context.Context, after *Prover, in Scope, earlier []Change) ([]Change, error) {
	among := map[rulePair]bool{}
	for _, c := range earlier {
		among[rulePair{c.BeforeRule, c.AfterRule, c.BeforeByPolicy, c.AfterByPolicy}] = true
	}
	return p.diff(ctx, after, in, differ{bothWays: true, among: among})
}

// A rulePair tells one Change from the others.
type rulePair struct {
	before, after                 rulespool.RuleRef
	beforeByPolicy, afterByPolicy bool
}

// diff takes a differ that only says what is wanted.
func (p *Prover) diff(ctx context.Context, after *Prover, in Scope, d differ) ([]Change, error) {
	was, now := p.snapshot, after.snapshot
	if was.Platform != now.Platform {
		return nil, fail(fmt.Errorf("%w: %v and %v", ErrPlatformMismatch, was.Platform, now.Platform))
	}
	if err := in.validate(); err != nil {
		return nil, fail(err)
	}
	d.space, d.found = newSpace(ctx, was, p.budget), map[[2]decider]witness.Witness{}
	sameRules := was.Agent.Equal(now.Agent) && was.Session.Equal(now.Session) && was.Saved.Equal(now.Saved)
	samePolicies := p.policies.Equal(after.policies)
	if !sameRules || !samePolicies {
		d.before, d.after = newModel(d.space, 0, was, p.policies), newModel(d.space, 1, now, after.policies)
		d.space.Seal()
		d.exploreRules(in)
	}
	if !samePolicies {
		d.explorePolicies(d.before, d.after)
	}
	if !samePolicies && d.bothWays {
		d.explorePolicies(d.after, d.before)
	}
	changes, err := d.changes()
	if err != nil {
		return nil, fail(err)
	}
	return changes, nil
}

// A differ collects a witness for each pair of deciders.
type differ struct {
	space         *witness.Space
	before, after *model
	bothWays      bool              // what becomes stricter is wanted too
	among         map[rulePair]bool // if not nil, no other pair is wanted
	scope         witness.Query
	found         map[[2]decider]witness.Witness
}

// exploreRules tries every combination of winners that could differ in effect,
// where no policy denies. At least one of them must be a rule that was edited.
func (d *differ) exploreRules(in Scope) {
	before, after := d.before.configured, d.after.configured
	configured, isEdited := edited(before, after)
	saved, _ := edited(d.before.saved, d.after.saved)
	const fewEdits = 4 // for so few, dropping dead rules costs more than it saves
	if len(configured)+len(saved) > fewEdits {
		d.space.DropDead(false)
	}
	d.scope = in.enter(d.space, d.before.policies.denies || d.after.policies.denies)

	for _, p := range configured {
		near := and(d.scope, p).Match
		if before.holds(p) {
			for _, q := range d.space.Overlapping(after.from(p), near...) {
				d.compare(p, q, nil)
			}
		}
		if after.holds(p) {
			for _, q := range d.space.Overlapping(before.from(p), near...) {
				if !isEdited[q] { // or else q has its own turn
					d.compare(q, p, nil)
				}
			}
		}
	}
	for _, approval := range saved {
		for _, p := range d.space.Overlapping(before.all(), approval) {
			if !isEdited[p] {
				d.compare(p, p, approval)
			}
		}
	}
}

// compare looks for changes among the requests whose configured winners have the
// patterns was and now. If only is not nil, it is the one approval to consider.
func (d *differ) compare(was, now, only *witness.Pattern) {
	before, after := d.before.configured, d.after.configured
	if !before.holds(was) || !after.holds(now) ||
		now.Ranks[before.id] > was.Ranks[before.id] || was.Ranks[after.id] > now.Ranks[after.id] {
		return
	}
	d.open(d.before, d.after, was, now, only)
	if d.bothWays {
		d.open(d.after, d.before, now, was, only)
	}
}

// open is compare in one direction. Approvals only allow, so in the stricter
// snapshot it is always the configured winner that decides.
func (d *differ) open(strict, loose *model, strictWinner, looseWinner, only *witness.Pattern) {
	high, low := strict.configured.ref(strictWinner).Result(), loose.configured.ref(looseWinner).Result()
	approvable := high > rulespool.Allow && yieldsToSaved[low] && len(loose.saved.refs) > 1
	if low >= high && !approvable {
		return
	}
	q := strict.configured.winning(d.scope, strictWinner)
	q = loose.configured.winning(q, looseWinner)
	q = strict.standing(q, high)
	record := func(q witness.Query, by decider) {
		for q := range strict.policies.passing(q) {
			for q := range loose.policies.passing(q) {
				d.record(q, strict, strict.configured.decider(strictWinner), by)
			}
		}
	}

	if low < high {
		record(loose.standing(q, low), loose.configured.decider(looseWinner))
	}
	if approvable {
		approvals := []*witness.Pattern{only}
		if only == nil {
			approvals = d.space.Overlapping(loose.saved.rules(), strictWinner, looseWinner)
		}
		for _, p := range approvals {
			if p.Ranks[loose.saved.id] > 0 {
				record(loose.saved.winning(q, p), loose.saved.decider(p))
			}
		}
	}
}

// explorePolicies looks among the requests that a policy denies in strict, for
// those that nothing denies in loose.
func (d *differ) explorePolicies(strict, loose *model) {
	for denied, policy := range strict.policies.denying(d.scope) {
		for q, by := range loose.ways(denied, rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask)) {
			d.record(q, strict, policy, by)
		}
	}
}

// record keeps an answer to q, unless the two deciders have a witness that is as good.
func (d *differ) record(q witness.Query, strict *model, strictBy, looseBy decider) {
	pair := [2]decider{strictBy, looseBy}
	if strict == d.after {
		pair = [2]decider{looseBy, strictBy}
	}
	if d.among != nil && !d.among[rulePair{*pair[0].ref, *pair[1].ref, pair[0].byPolicy, pair[1].byPolicy}] {
		return
	}
	old, known := d.found[pair]
	if known && old.Flaws == 0 {
		return
	}
	w, found := d.space.Find(q)
	if found && (!known || w.Flaws < old.Flaws) {
		d.found[pair] = w
	}
}

// changes returns what was found, confirmed and in order.
func (d *differ) changes() ([]Change, error) {
	if err := stopped(d.space); err != nil || len(d.found) == 0 {
		return nil, err
	}
	changes := make([]Change, 0, len(d.found))
	for pair, w := range d.found {
		was, now := pair[0], pair[1]
		c := Change{
			Witness: request(w),
			Before:  was.ref.Result(), BeforeRule: *was.ref, BeforeByPolicy: was.byPolicy,
			After: now.ref.Result(), AfterRule: *now.ref, AfterByPolicy: now.byPolicy,
		}
		if err := cmp.Or(d.before.confirm(c.Witness, was), d.after.confirm(c.Witness, now)); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(
			cmp.Compare(a.group(), b.group()),
			compareDeciders(decider{&a.AfterRule, a.AfterByPolicy}, decider{&b.AfterRule, b.AfterByPolicy}),
			compareDeciders(decider{&a.BeforeRule, a.BeforeByPolicy}, decider{&b.BeforeRule, b.BeforeByPolicy}),
		)
	})
	return changes, nil
}

// group returns the place of c in the order that Diff documents.
func (c *Change) group() int {
	switch {
	case c.Before == rulespool.Deny && c.After == rulespool.Allow:
		return 0
	case c.Loosened():
		return 1
	case c.Before == rulespool.Allow && c.After == rulespool.Deny:
		return 2
	}
	return 3
}
