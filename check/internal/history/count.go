package history

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// This file counts and groups past calls.

// A replay is what one project makes of each past call.
type replay struct {
	project *project.Project
	calls   []judged
	kinds   []kind
}

// A judged call has no effect if it has no answer.
type judged struct {
	id     report.CallID
	effect rulespool.Effect
	kinds  []int // in the replay: those of its obstacles, or that of the reason why it has no answer
}

// A kind is what the calls of a [report.Group] have in common.
type kind struct {
	action, name string
	by           opencode.Rule
	layer        rulespool.LayerName
}

func kindsOf(call session.Replayed, o outcome) []kind {
	if o.Effect == 0 {
		return []kind{{action: secret.Masked(call.Call.Tool), name: o.Reason}}
	}
	kinds := make([]kind, len(o.Obstacles))
	for i, obstacle := range o.Obstacles {
		kinds[i] = kind{obstacle.Action, obstacle.Pattern, obstacle.By, obstacle.Layer}
	}
	return kinds
}

// replay replays the calls in a project. It shows each outcome to visit, in order.
func (h history) replay(p *project.Project, visit func(outcome)) *replay {
	c, index := &replay{project: p}, map[kind]int{}
	judgeAll(p, h.anySession(p).Replay(h.exports...), func(call session.Replayed, o outcome) {
		j := judged{id: report.CallID{Session: call.Export.ID, Call: call.Call.ID}, effect: o.Effect}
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
	return c
}

// count returns how many calls get an effect, or have no answer if it is zero.
func (c *replay) count(effect rulespool.Effect) int {
	n := 0
	for _, call := range c.calls {
		if call.effect == effect {
			n++
		}
	}
	return n
}

// effects holds the effect that some calls get, and the one that they had if two projects are compared.
type effects struct{ before, effect rulespool.Effect }

// maxCallIDs bounds the IDs that a group lists, unless its calls have no answer.
const maxCallIDs = 1000

// groups groups the calls by their kinds and their effects, and leaves out those for which effectsOf says false.
// The groups that ask come first, then those that are denied, then the rest, each with the largest first.
func (c *replay) groups(effectsOf func(call int) (effects, bool)) []report.Group {
	type key struct {
		kind    int
		effects effects
	}
	var groups []report.Group
	index := map[key]int{}
	for i, call := range c.calls {
		effects, ok := effectsOf(i)
		if !ok {
			continue
		}
		for _, k := range call.kinds {
			at, known := index[key{k, effects}]
			if !known {
				at = len(groups)
				index[key{k, effects}] = at
				groups = append(groups, c.emptyGroup(c.kinds[k], effects))
			}
			g := &groups[at]
			g.Count++
			if len(g.Calls) < maxCallIDs || effects.effect == 0 {
				g.Calls = append(g.Calls, call.id)
			}
		}
	}
	order := []rulespool.Effect{rulespool.Ask, rulespool.Deny, rulespool.Allow, 0}
	slices.SortStableFunc(groups, func(a, b report.Group) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Effect), slices.Index(order, b.Effect)), cmp.Compare(b.Count, a.Count))
	})
	return groups
}

func (c *replay) emptyGroup(k kind, of effects) report.Group {
	return report.Group{Action: k.action, Name: k.name, Effect: of.effect, Before: of.before, By: c.project.Cite(k.by, k.layer)}
}
