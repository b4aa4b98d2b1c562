package search

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Difference is a call whose effect differs between two actors.
type Difference struct {
	Before, After rulespool.Effect // of the whole call; Deny where its tool does not exist
	// Was and now are the rules or policies that decide request. One is zero where
	// no rule matches, or the tool does not exist. For a call that raises no
	// request, they are the last rules for its action.
	Was, Now opencode.Rule
	Witness  Witness // the second actor's
	Request  rulespool.Request
	// Unproven means that the request differs as text, and that a call which raises
	// it was neither found nor ruled out. The witness has no call.
	Unproven bool
}

// Stricter says how many of the calls that become stricter a caller needs. One new deny can take
// requests from hundreds of allows, and those are then most of the work. It may get more than it needs.
type Stricter int

// The amounts, for each question to the prover.
const (
	NoStricter   Stricter = 0
	SomeStricter Stricter = 50
	AllStricter  Stricter = math.MaxInt
)

// Differences returns calls that a tool can really make and that get one effect
// from a, in before, and another from b, in after: one for each action and pair
// of deciding rules, the loosened ones first. If there are none, no call differs in a wanted way.
//
// It leaves out the subagents, skills and MCP servers that only one project
// defines, and the effect of starting the actors. It draws on the budget of after.
func Differences(ctx context.Context, before, after *Target, a, b Actor, stricter Stricter) ([]Difference, error) {
	earlier, err := before.families(a)
	if err != nil {
		return nil, err
	}
	families, err := after.families(b)
	if err != nil {
		return nil, err
	}
	var all []Difference
	for _, f := range families {
		i := slices.IndexFunc(earlier, func(old *family) bool { return old.action == f.action && old.inExecute == f.inExecute })
		if i < 0 || earlier[i].absent && f.absent {
			continue
		}
		was, err := before.side(a, earlier[i])
		if err != nil {
			return nil, err
		}
		now, err := after.side(b, f)
		if err != nil {
			return nil, err
		}
		key := examplesKey{[2]sideKey{was.key(), now.key()}, strconv.Itoa(int(stricter))}
		examples, err := after.examples(key, func() ([]example, error) { return differingCalls(ctx, was, now, stricter) })
		if err != nil {
			return nil, err
		}
		for _, e := range examples {
			all = append(all, Difference{
				Before: e.effects[0], After: e.effects[1], Was: was.rule(e, e.absent[0]), Now: now.rule(e, e.absent[1]),
				Witness: now.witness(e, e.effects[1]), Request: e.request, Unproven: e.unproven,
			})
		}
	}
	slices.SortStableFunc(all, func(x, y Difference) int {
		return cmp.Compare(cmp.Compare(x.After, x.Before), cmp.Compare(y.After, y.Before))
	})
	return all, ctx.Err()
}

// differingCalls is differences for one family.
func differingCalls(ctx context.Context, was, now side, stricter Stricter) ([]example, error) {
	same := was.absent == now.absent && was.own.snapshot.Agent.Equal(now.own.snapshot.Agent) &&
		was.Project.Policies().Equal(now.Project.Policies())
	listed := differingListed(was, now, same)
	if same {
		return listed, nil
	}
	from, err := analysis.NewProver(was.own.snapshot, was.Project.Policies(), now.Budget)
	if err != nil {
		return nil, err
	}
	diff := from.Diff
	if stricter == NoStricter {
		diff = from.Loosenings
	}
	h := hunt{sides: []side{was, now}, family: now.family}
	if now.absent {
		h.family = was.family
	}
	h.wanted = func(r region, effects [2]rulespool.Effect) bool {
		mild := r.mildest(2)
		return effects[mild] < effects[1-mild]
	}
	h.regions = func(ctx context.Context, in analysis.Scope, _ bool) ([]region, error) {
		changes, err := diff(ctx, now.own.prover, in)
		loosened := slices.IndexFunc(changes, func(c analysis.Change) bool { return !c.Loosened() })
		if loosened >= 0 && len(changes)-loosened > int(stricter) {
			changes = changes[:loosened+int(stricter)]
		}
		regions := make([]region, len(changes))
		for i, c := range changes {
			regions[i] = region{[2]ruling{{c.BeforeRule.Rule, c.BeforeByPolicy}, {c.AfterRule.Rule, c.AfterByPolicy}}, c.Witness}
		}
		return regions, err
	}
	examples, err := h.run(ctx, []string{h.family.action})
	if err != nil || now.family.action != "shell" {
		return append(examples, listed...), err
	}

	// The shell may be withheld on one side although no request is treated more strictly there.
	const command = "cd src"
	cd := listedCall{call: toolcall.Command(command), resource: command, silent: true}
	e, _ := compareListed(was, now, cd, cd)
	direction := func(e example) int { return cmp.Compare(e.effects[0], e.effects[1]) }
	if direction(e) != 0 && !slices.ContainsFunc(examples, func(other example) bool { return direction(other) == direction(e) }) {
		examples = append(examples, e)
	}
	return examples, nil
}

// differingListed compares the calls that both sides list. If the rules are the same, only absence can differ.
func differingListed(was, now side, sameRules bool) []example {
	old := map[string]listedCall{}
	for _, l := range was.family.listed {
		old[l.resource] = l
	}
	var examples []example
	seen := map[[2]ruling]bool{}
	for _, l := range now.family.listed {
		earlier, shared := old[l.resource]
		if !shared || sameRules && earlier.absent == l.absent {
			continue
		}
		e, rulings := compareListed(was, now, earlier, l)
		if e.effects[0] != e.effects[1] && (!seen[rulings] || earlier.absent != l.absent) {
			seen[rulings] = true
			examples = append(examples, e)
		}
	}
	return examples
}

func compareListed(was, now side, earlier, later listedCall) (example, [2]ruling) {
	before, wasBy, wasProven := was.judge(earlier)
	after, nowBy, nowProven := now.judge(later)
	return example{
		call: later.call, request: now.request(later), silent: later.silent, unproven: !wasProven || !nowProven,
		effects: [2]rulespool.Effect{before, after},
		absent:  [2]bool{was.absent || earlier.absent, now.absent || later.absent},
	}, [2]ruling{wasBy, nowBy}
}

// Step is negative for a call that becomes looser, and largest in size between allow and deny.
func (d Difference) Step() int { return int(d.After) - int(d.Before) }

// Looser reports whether the call is treated less strictly afterwards.
func (d Difference) Looser() bool { return d.After < d.Before }
