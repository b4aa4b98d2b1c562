package check

import (
	"cmp"
	"context"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/past"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// This file counts and groups past calls.

// A census is what one project makes of each past call.
type census struct {
	target *target
	calls  []judged
	kinds  []kind
}

// A judged call has no effect if it has no answer.
type judged struct {
	id     CallID
	effect rulespool.Effect
	kinds  []int // in the census: those of its obstacles, or that of the reason why it has no answer
}

// A kind is what the calls of a [Group] have in common.
type kind struct {
	action, name string
	by           opencode.Rule
	source       Source
}

func kindsOf(call session.Replayed, o past.Outcome) []kind {
	if o.Effect == 0 {
		return []kind{{action: past.Masked(call.Call.Tool), name: o.Reason}}
	}
	kinds := make([]kind, len(o.Obstacles))
	for i, obstacle := range o.Obstacles {
		kinds[i] = kind{obstacle.Action, obstacle.Pattern, obstacle.By, layerSources[obstacle.Layer]}
		if obstacle.ByPolicy {
			kinds[i].source = FromPolicy
		}
	}
	return kinds
}

// census replays the calls in a project. It shows each outcome to visit, in order.
func (h history) census(ctx context.Context, t *target, visit func(past.Outcome)) (*census, error) {
	calls, err := h.calls(t)
	if err != nil {
		return nil, err
	}
	c, index := &census{target: t}, map[kind]int{}
	err = past.Judge(ctx, calls, t.searchedSize(), func(call session.Replayed, o past.Outcome) {
		j := judged{id: CallID{call.Export.ID, call.Call.ID}, effect: o.Effect}
		for _, k := range kindsOf(call, o) {
			i, known := index[k]
			if !known {
				i = len(c.kinds)
				index[k] = i
				c.kinds = append(c.kinds, k)
			}
			j.kinds = append(j.kinds, i)
		}
		slices.Sort(j.kinds)
		j.kinds = slices.Compact(j.kinds)
		c.calls = append(c.calls, j)
		visit(o)
	})
	return c, err
}

// count returns how many calls get an effect, or have no answer if it is zero.
func (c *census) count(effect rulespool.Effect) int {
	n := 0
	for _, call := range c.calls {
		if call.effect == effect {
			n++
		}
	}
	return n
}

// A course is the effect that some calls get, and the one that they had if two projects are compared.
type course struct{ before, effect rulespool.Effect }

// maxCallIDs bounds the IDs that a group lists, unless its calls have no answer.
const maxCallIDs = 1000

// groups groups the calls by their kinds and their courses, and leaves out those that have no course.
// The groups that ask come first, then those that are denied, then the rest, each with the largest first.
func (c *census) groups(courseOf func(call int) (course, bool)) []Group {
	type key struct {
		kind   int
		course course
	}
	var groups []Group
	index := map[key]int{}
	for i, call := range c.calls {
		course, ok := courseOf(i)
		if !ok {
			continue
		}
		for _, k := range call.kinds {
			at, known := index[key{k, course}]
			if !known {
				at = len(groups)
				index[key{k, course}] = at
				groups = append(groups, c.emptyGroup(c.kinds[k], course))
			}
			g := &groups[at]
			g.Count++
			if len(g.Calls) < maxCallIDs || course.effect == 0 {
				g.Calls = append(g.Calls, call.id)
			}
		}
	}
	order := []rulespool.Effect{rulespool.Ask, rulespool.Deny, rulespool.Allow, 0}
	slices.SortStableFunc(groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Effect), slices.Index(order, b.Effect)), cmp.Compare(b.Count, a.Count))
	})
	return groups
}

func (c *census) emptyGroup(k kind, of course) Group {
	return Group{Action: k.action, Name: k.name, Effect: of.effect, Before: of.before, By: c.target.cite(k.by, k.source)}
}
