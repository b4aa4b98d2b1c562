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
}

// Loosened reports whether the requests are treated less strictly than before.
func (c Change) Loosened() bool { return c.After < c.Before }

// String returns the change on one line, as in
//
//	shell "git push x": deny -> allow, was agent[1] shell "git push *" deny, now agent[1] shell "git *" allow
func (c Change) String() string {
	return fmt.Sprintf("%v: %v -> %v, was %v, now %v", c.Witness, c.Before, c.After, c.BeforeRule, c.AfterRule)
}

// Diff returns every way in which the effects of two snapshots differ: one Change
// for each pair of deciding rules. An empty result proves that they give every
// request the same effect.
//
// Loosened changes come first. Within each half, those between allow and deny
// lead, and the rest of the order is that of AfterRule, then of BeforeRule.
//
// The errors are [ErrUnknownLayer], [ErrPlatformMismatch], [ErrBudget], the
// context's and those of [rulespool.Snapshot.Validate].
func Diff(ctx context.Context, before, after rulespool.Snapshot) ([]Change, error) {
	if err := check(before); err != nil {
		return nil, fail(fmt.Errorf("before: %w", err))
	}
	if err := check(after); err != nil {
		return nil, fail(fmt.Errorf("after: %w", err))
	}
	if before.Platform != after.Platform {
		return nil, fail(fmt.Errorf("%w: %v and %v", ErrPlatformMismatch, before.Platform, after.Platform))
	}
	d := differ{space: newSpace(ctx, before), found: map[[2]*rulespool.RuleRef]witness.Witness{}}
	if !before.Agent.Equal(after.Agent) || !before.Session.Equal(after.Session) || !before.Saved.Equal(after.Saved) {
		d.before, d.after = newModel(d.space, 0, before), newModel(d.space, 1, after)
		d.explore()
	}
	changes, err := d.changes()
	if err != nil {
		return nil, fail(err)
	}
	return changes, nil
}

// A differ collects a witness for each pair of deciding rules.
type differ struct {
	space         *witness.Space
	before, after *model
	found         map[[2]*rulespool.RuleRef]witness.Witness
}

// explore tries every combination of winners that could differ in effect. At
// least one of them must be a rule that was edited.
func (d *differ) explore() {
	d.space.Seal()
	before, after := d.before.configured, d.after.configured
	configured, isEdited := edited(before, after)
	saved, _ := edited(d.before.saved, d.after.saved)
	if len(configured)+len(saved) > 4 { // otherwise it costs more than it saves
		d.space.DropDead(false)
	}

	for _, p := range configured {
		if before.holds(p) {
			for _, q := range d.space.Overlapping(after.from(p), p) {
				d.compare(p, q, nil)
			}
		}
		if after.holds(p) {
			for _, q := range d.space.Overlapping(before.from(p), p) {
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
	d.open(d.after, d.before, now, was, only)
}

// open is compare in one direction. Approvals only allow, so in the stricter
// snapshot it is always the configured winner that decides.
func (d *differ) open(strict, loose *model, strictWinner, looseWinner, only *witness.Pattern) {
	high, low := strict.configured.ref(strictWinner).Result(), loose.configured.ref(looseWinner).Result()
	approvable := high > rulespool.Allow && yieldsToSaved[low] && len(loose.saved.refs) > 1
	if low >= high && !approvable {
		return
	}
	q := strict.standing(loose.configured.winning(strict.configured.winning(matching(), strictWinner), looseWinner), high)
	record := func(q witness.Query, l *list, p *witness.Pattern) {
		pair := [2]*rulespool.RuleRef{&strict.configured.refs[strictWinner.Ranks[strict.configured.id]], &l.refs[p.Ranks[l.id]]}
		if strict == d.after {
			slices.Reverse(pair[:])
		}
		if old, known := d.found[pair]; !known || old.Flaws > 0 {
			if w, ok := d.space.Find(q); ok && (!known || w.Flaws < old.Flaws) {
				d.found[pair] = w
			}
		}
	}

	if low < high {
		record(loose.standing(q, low), loose.configured, looseWinner)
	}
	if approvable {
		approvals := []*witness.Pattern{only}
		if only == nil {
			approvals = d.space.Overlapping(loose.saved.rules(), strictWinner, looseWinner)
		}
		for _, p := range approvals {
			if p.Ranks[loose.saved.id] > 0 {
				record(loose.saved.winning(q, p), loose.saved, p)
			}
		}
	}
}

// changes returns what was found, confirmed and in order.
func (d *differ) changes() ([]Change, error) {
	if err := stopped(d.space); err != nil || len(d.found) == 0 {
		return nil, err
	}
	changes := make([]Change, 0, len(d.found))
	for pair, w := range d.found {
		c := Change{pair[0].Result(), pair[1].Result(), request(w), *pair[0], *pair[1]}
		if err := cmp.Or(d.before.confirm(c.Witness, c.BeforeRule), d.after.confirm(c.Witness, c.AfterRule)); err != nil {
			return nil, err
		}
		changes = append(changes, c)
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.urgency(), b.urgency()), compareRefs(a.AfterRule, b.AfterRule), compareRefs(a.BeforeRule, b.BeforeRule))
	})
	return changes, nil
}

// urgency is lowest for the changes to show first.
func (c *Change) urgency() int {
	step := int(c.After) - int(c.Before)
	return [...]int{0, 1, 0, 3, 2}[step+2]
}
