package check

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

// This file chooses the allows that save the most prompts.

// A wish is an allow that would lift one obstacle. It belongs just after the rule that asks.
type wish struct {
	rule  rulespool.Rule
	after opencode.Rule
}

// A bundle is the prompts that need the same wishes, all of them.
type bundle struct {
	wishes  []int
	prompts int
}

// A demand is what it would take to save each prompt.
type demand struct {
	wishes  []wish
	ids     map[wish]int
	bundles []bundle
	index   map[string]int // of a bundle, by its wishes
}

func newDemand() *demand { return &demand{ids: map[wish]int{}, index: map[string]int{}} }

// add counts a prompt, unless some part of it asks because somebody meant it to.
func (d *demand) add(obstacles []obstacle) {
	if len(obstacles) == 0 || slices.ContainsFunc(obstacles, obstacle.stands) {
		return
	}
	ids := make([]int, len(obstacles))
	for i, o := range obstacles {
		w := wish{rulespool.Rule{Action: o.action, Resource: o.pattern, Effect: rulespool.Allow}, o.by}
		id, seen := d.ids[w]
		if !seen {
			id = len(d.wishes)
			d.ids[w], d.wishes = id, append(d.wishes, w)
		}
		ids[i] = id
	}
	slices.Sort(ids)
	var key []byte
	for _, id := range ids {
		key = binary.AppendUvarint(key, uint64(id))
	}
	i, seen := d.index[string(key)]
	if !seen {
		i = len(d.bundles)
		d.index[string(key)], d.bundles = i, append(d.bundles, bundle{wishes: ids})
	}
	d.bundles[i].prompts++
}

// stands reports whether no suggestion may lift an obstacle. Only an ask of everything may be narrowed.
func (o obstacle) stands() bool {
	isBlanket := search.IsCatchAll(o.by.Resource) && (o.pattern != "*" || o.by.Action != o.action)
	return !o.fits || o.bySession || o.by.Origin.File == "" || !isBlanket
}

// choose returns up to n wishes that accept agrees to, and the first n that it does not.
//
// It is greedy. A prompt that still needs several wishes counts for much less with
// each, so that rules which save prompts now come before those that might later.
func (d *demand) choose(n int, accept func(wish) bool) (chosen, refused []int) {
	const mostRefusals = 300
	open := slices.Clone(d.bundles) // with the wishes that they still need
	scores := make([]float64, len(d.wishes))
	for len(chosen) < n && len(refused) < mostRefusals {
		room := n - len(chosen)
		open = slices.DeleteFunc(open, func(b bundle) bool { return len(b.wishes) == 0 || len(b.wishes) > room })
		if len(open) == 0 {
			break
		}
		clear(scores)
		for _, b := range open {
			for _, id := range b.wishes {
				scores[id] += float64(b.prompts) / float64(len(b.wishes)*len(b.wishes))
			}
		}
		best := slices.Index(scores, slices.Max(scores))
		if !accept(d.wishes[best]) {
			refused = append(refused, best)
			open = slices.DeleteFunc(open, func(b bundle) bool { return slices.Contains(b.wishes, best) })
			continue
		}
		chosen = append(chosen, best)
		for i, b := range open {
			if at := slices.Index(b.wishes, best); at >= 0 {
				open[i].wishes = slices.Concat(b.wishes[:at], b.wishes[at+1:])
			}
		}
	}
	return chosen, refused[:min(n, len(refused))]
}

// saved returns, for each chosen wish, the prompts that it helps to save. For any
// other wish it returns all the prompts that need it.
func (d *demand) saved(chosen []int) []int {
	isChosen, prompts := make([]bool, len(d.wishes)), make([]int, len(d.wishes))
	for _, id := range chosen {
		isChosen[id] = true
	}
	for _, b := range d.bundles {
		credited := slices.DeleteFunc(slices.Clone(b.wishes), func(id int) bool { return isChosen[id] })
		if len(credited) == 0 {
			credited = b.wishes
		}
		for _, id := range credited {
			prompts[id] += b.prompts
		}
	}
	return prompts
}

// bySaving returns the wishes that save something, the best first.
func bySaving(ids, saved []int) []int {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return saved[id] == 0 })
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(saved[b], saved[a]) })
	return ids
}
