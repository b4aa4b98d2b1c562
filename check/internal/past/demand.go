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

// A need is met by a wish, or by a narrower one. The two are the same if there is no such.
type need struct{ wish, narrower int }

// A bundle is the prompts that have the same needs, all of which must be met.
type bundle struct {
	needs   []need
	prompts int
}

// wishes returns the wishes of the bundle's needs, each once.
func (b bundle) wishes() []int {
	ids := make([]int, len(b.needs))
	for i, n := range b.needs {
		ids[i] = n.wish
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// A Ruling says what is to become of a wish.
type Ruling uint8

// The rulings.
const (
	Granted Ruling = iota + 1
	Refused
	TooWide // it is refused, but one that takes no operands may do
)

// A Demand is what it would take to save each prompt.
type Demand struct {
	wishes  []Wish
	ids     map[Wish]int
	bundles []bundle
	index   map[string]int // of a bundle, by its needs
}

// NewDemand returns a demand with no prompts.
func NewDemand() *Demand { return &Demand{ids: map[Wish]int{}, index: map[string]int{}} }

// Add counts a prompt, unless some part of it asks because somebody meant it to.
func (d *Demand) Add(obstacles []Obstacle) {
	if len(obstacles) == 0 || slices.ContainsFunc(obstacles, Obstacle.stands) {
		return
	}
	needs := make([]need, len(obstacles))
	for i, o := range obstacles {
		needs[i] = need{d.id(o, o.Pattern), d.id(o, cmp.Or(o.narrower, o.Pattern))}
	}
	slices.SortFunc(needs, func(a, b need) int { return cmp.Compare(a.narrower, b.narrower) })
	var key []byte
	for _, n := range needs {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(n.wish)), uint64(n.narrower))
	}
	i, seen := d.index[string(key)]
	if !seen {
		i = len(d.bundles)
		d.index[string(key)] = i
		d.bundles = append(d.bundles, bundle{needs: needs})
	}
	d.bundles[i].prompts++
}

// id returns the ID of the wish that lifts an obstacle with a pattern.
func (d *Demand) id(o Obstacle, pattern string) int {
	w := Wish{rulespool.Rule{Action: o.Action, Resource: pattern, Effect: rulespool.Allow}, o.By}
	id, seen := d.ids[w]
	if !seen {
		id = len(d.wishes)
		d.ids[w] = id
		d.wishes = append(d.wishes, w)
	}
	return id
}

// An openBundle is a bundle with only the needs that are yet to be met.
type openBundle struct {
	bundle
	ids []int // its wishes
}

// Choose returns up to n wishes that are granted, and the first n that are not. More says whether a greater n may save more.
//
// It is greedy. A prompt that still needs several wishes counts for much less with
// each, so that rules which save prompts now come before those that might later.
func (d *Demand) Choose(n int, rule func(Wish) Ruling) (chosen, refused []int, more bool) {
	const mostRefusals = 300
	open := make([]openBundle, len(d.bundles))
	for i, b := range d.bundles {
		open[i] = openBundle{b, b.wishes()}
	}
	scores := make([]float64, len(d.wishes))
	rulings := make([]Ruling, len(d.wishes))
	for len(refused) < mostRefusals {
		room := n - len(chosen)
		more = more || slices.ContainsFunc(open, func(b openBundle) bool { return len(b.ids) > room })
		open = slices.DeleteFunc(open, func(b openBundle) bool { return len(b.ids) == 0 || len(b.ids) > room })
		if len(open) == 0 {
			break
		}
		clear(scores)
		for _, b := range open {
			for _, id := range b.ids {
				scores[id] += float64(b.prompts) / float64(len(b.ids)*len(b.ids))
			}
		}
		best := slices.Index(scores, slices.Max(scores))
		rulings[best] = rule(d.wishes[best])
		if rulings[best] == Granted {
			chosen = append(chosen, best)
		} else {
			refused = append(refused, best)
		}
		for i, b := range open {
			if slices.Contains(b.ids, best) {
				open[i] = b.after(rulings)
			}
		}
	}
	return chosen, refused[:min(n, len(refused))], more
}

// after returns what is left of a bundle after some rulings. It is empty if its prompts are saved, or cannot be.
func (b bundle) after(rulings []Ruling) openBundle {
	left := bundle{prompts: b.prompts}
	for _, n := range b.needs {
		if rulings[n.wish] == TooWide {
			n.wish = n.narrower
		}
		switch rulings[n.wish] {
		case Granted:
		case Refused, TooWide:
			return openBundle{}
		default:
			left.needs = append(left.needs, n)
		}
	}
	return openBundle{left, left.wishes()}
}

// Saved returns, for each chosen wish, the prompts that it helps to save. For any
// other wish it returns all the prompts that still need it.
func (d *Demand) Saved(chosen []int) []int {
	isChosen, prompts := make([]bool, len(d.wishes)), make([]int, len(d.wishes))
	for _, id := range chosen {
		isChosen[id] = true
	}
	for _, b := range d.bundles {
		var met, unmet bundle
		for _, n := range b.needs {
			switch {
			case isChosen[n.wish]:
				met.needs = append(met.needs, n)
			case isChosen[n.narrower]:
				met.needs = append(met.needs, need{wish: n.narrower})
			default:
				unmet.needs = append(unmet.needs, n)
			}
		}
		credited := unmet.wishes()
		if len(credited) == 0 {
			credited = met.wishes()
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
