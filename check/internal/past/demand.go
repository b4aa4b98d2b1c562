package past

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// This file chooses the allows that save the most prompts.

// A Wish is an allow that would lift one obstacle. It belongs just after the rule that asks.
type Wish struct {
	Rule  rulespool.Rule
	After opencode.Rule
}

// A bundle is the prompts that need the same wishes, all of them.
type bundle struct {
	wishes  []int
	prompts int
}

// A Demand is what it would take to save each prompt.
type Demand struct {
	wishes  []Wish
	ids     map[Wish]int
	bundles []bundle
	index   map[string]int // of a bundle, by its wishes
}

// NewDemand returns a demand with no prompts.
func NewDemand() *Demand { return &Demand{ids: map[Wish]int{}, index: map[string]int{}} }

// Add counts a prompt, unless some part of it asks because somebody meant it to.
func (d *Demand) Add(obstacles []Obstacle) {
	if len(obstacles) == 0 || slices.ContainsFunc(obstacles, Obstacle.stands) {
		return
	}
	ids := make([]int, len(obstacles))
	for i, o := range obstacles {
		w := Wish{rulespool.Rule{Action: o.Action, Resource: o.Pattern, Effect: rulespool.Allow}, o.By}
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

// Choose returns up to n wishes that accept agrees to, and the first n that it does not.
//
// It is greedy. A prompt that still needs several wishes counts for much less with
// each, so that rules which save prompts now come before those that might later.
func (d *Demand) Choose(n int, accept func(Wish) bool) (chosen, refused []int) {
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

// Saved returns, for each chosen wish, the prompts that it helps to save. For any
// other wish it returns all the prompts that need it.
func (d *Demand) Saved(chosen []int) []int {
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

// BySaving returns the wishes that save something, the best first.
func BySaving(ids, saved []int) []int {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id int) bool { return saved[id] == 0 })
	slices.SortStableFunc(ids, func(a, b int) int { return cmp.Compare(saved[b], saved[a]) })
	return ids
}

// Pick returns the wishes with some IDs.
func (d *Demand) Pick(ids []int) []Wish {
	wishes := make([]Wish, len(ids))
	for i, id := range ids {
		wishes[i] = d.wishes[id]
	}
	return wishes
}

// IsEmpty reports whether no allow could save a prompt.
func (d *Demand) IsEmpty() bool { return len(d.bundles) == 0 }

// Wish returns the wish with an ID.
func (d *Demand) Wish(id int) Wish { return d.wishes[id] }
