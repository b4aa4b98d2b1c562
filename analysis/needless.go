package analysis

import (
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/witness"
)

// Needless returns the indexes, in order, of rules that can be removed together
// from a part of a rule list, such as one file's rules or one agent's block.
// Whatever rules come before and after that part, every request keeps its effect
// and the same tools are withheld. So a rule that repeats a default is not needless.
//
// If keep is not nil, a rule stays if keep reports true for its index. Of the other
// rules that are left, none could be removed alone. The answer holds on the given
// platform only, and the part must be unbroken: no other rule may come between two of these.
//
// If shared is not nil, the search also draws on that.
//
// The errors are [ErrBudget], the context's and those of [rulespool.Snapshot.Validate].
func Needless(
	ctx context.Context, rules []rulespool.Rule, platform rulespool.Platform, keep func(int) bool, shared *Budget,
) ([]int, error) {
	s := rulespool.Snapshot{Platform: platform, Agent: rulespool.NewLayer(rules...)}
	if err := s.Validate(); err != nil {
		return nil, fail(err)
	}
	p := newPruner(newSpace(ctx, s, shared), s)
	var needless []int
	for again := true; again; { // one removal can make an earlier rule needless
		again = false
		for i := range rules {
			rank := i + 1 // 0 stands for no rule
			if !p.removed[rank] && (keep == nil || !keep(i)) && p.remove(rank) {
				needless, again = append(needless, i), true
			}
		}
		if err := stopped(p.space); err != nil {
			return nil, fail(err)
		}
	}
	slices.Sort(needless)
	return needless, nil
}

// A pruner takes rules out of a list one at a time.
type pruner struct {
	space   *witness.Space
	removed []bool
	// Requests go to the last rule that matches them, and tools to the last that
	// matches their action.
	requests, tools contest
}

// A contest is a list in which only some outcome of the winner matters.
type contest struct {
	*list
	// earlier and later link the remaining rules that have the same pattern. 0 is none.
	earlier, later []int
	outcome        func(rulespool.Rule) rulespool.Effect
}

func newPruner(space *witness.Space, s rulespool.Snapshot) *pruner {
	requests := newList(space, 0, s, rulespool.Agent)
	tools := &list{id: 1, refs: requests.refs, patterns: []*witness.Pattern{space.Add(1, 0, "*", "*")}}
	for i, ref := range requests.refs[1:] {
		tools.patterns = append(tools.patterns, space.Add(1, i+1, ref.Rule.Action, "*"))
	}
	space.Seal()
	return &pruner{
		space:    space,
		removed:  make([]bool, len(requests.refs)),
		requests: newContest(requests, func(r rulespool.Rule) rulespool.Effect { return r.Effect }),
		tools: newContest(tools, func(r rulespool.Rule) rulespool.Effect {
			if r.Resource == "*" && r.Effect == rulespool.Deny {
				return rulespool.Deny
			}
			return rulespool.Allow
		}),
	}
}

func newContest(l *list, outcome func(rulespool.Rule) rulespool.Effect) contest {
	c := contest{l, make([]int, len(l.refs)), make([]int, len(l.refs)), outcome}
	last := map[*witness.Pattern]int{}
	for i, p := range l.patterns {
		c.earlier[i], c.later[last[p]] = last[p], i
		last[p] = i
	}
	return c
}

// remove takes rule i out if that changes nothing, and reports whether it did.
func (p *pruner) remove(i int) bool {
	if p.requests.needs(p.space, i) || p.tools.needs(p.space, i) {
		return false
	}
	p.requests.drop(p.space, i)
	p.tools.drop(p.space, i)
	p.removed[i] = true
	return true
}

// needs reports whether rule i wins something that would otherwise go to no rule,
// or to one with another outcome.
func (c contest) needs(space *witness.Space, i int) bool {
	p := c.patterns[i]
	if c.later[i] != 0 || !space.Exists(c.winning(matching(), p)) {
		return false
	}
	space.SetRank(p, c.id, c.rankWithout(i))
	defer space.SetRank(p, c.id, int32(i))
	for _, heir := range c.inOrder(space.Overlapping(c.all(), p)) {
		j := int(heir.Ranks[c.id])
		differs := j == 0 || c.outcome(c.refs[j].Rule) != c.outcome(c.refs[i].Rule)
		if j < i && differs && space.Exists(c.winning(matching(p), heir)) {
			return true
		}
	}
	return false
}

// rankWithout returns the rank that the pattern of rule i, its last, has once that rule is gone.
func (c contest) rankWithout(i int) int32 {
	if c.earlier[i] == 0 && c.patterns[i] != c.patterns[0] {
		return witness.Absent
	}
	return int32(c.earlier[i])
}

func (c contest) drop(space *witness.Space, i int) {
	earlier, later := c.earlier[i], c.later[i]
	if later == 0 {
		space.SetRank(c.patterns[i], c.id, c.rankWithout(i))
	}
	c.later[earlier], c.earlier[later] = later, earlier
}
