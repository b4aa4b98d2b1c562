package history

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/opencode"
)

// This file chooses the allows that save the most prompts.

// A candidate is an allow that would lift one obstacle. It belongs just after the rule that asks.
type candidate struct {
	Rule  rulespool.Rule
	After opencode.Rule
}

// A need is met by a candidate, or by a narrower one. The two are the same if there is no such.
type need struct{ candidate, narrower int }

// A bundle is the prompts that have the same needs, all of which must be met.
type bundle struct {
	needs   []need
	prompts int
}

// candidates returns the candidates of the bundle's needs, each once.
func (b bundle) candidates() []int {
	ids := make([]int, len(b.needs))
	for i, n := range b.needs {
		ids[i] = n.candidate
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// A judgement says what is to become of a candidate.
type judgement uint8

// The judgements.
const (
	granted judgement = iota + 1
	heldBack
	tooWide // it is refused, but one that takes no operands may do
)

// A backlog is what it would take to save each prompt.
type backlog struct {
	candidates []candidate
	ids        map[candidate]int
	bundles    []bundle
	index      map[string]int // of a bundle, by its needs
}

// newBacklog returns a backlog with no prompts.
func newBacklog() *backlog { return &backlog{ids: map[candidate]int{}, index: map[string]int{}} }

// Add counts a prompt.
func (d *backlog) Add(obstacles []obstacle) {
	needs := make([]need, len(obstacles))
	for i, o := range obstacles {
		wide, narrower := o.candidates()
		needs[i] = need{d.id(wide), d.id(narrower)}
	}
	slices.SortFunc(needs, func(a, b need) int { return cmp.Compare(a.narrower, b.narrower) })
	needs = slices.Compact(needs)
	var key []byte
	for _, n := range needs {
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(n.candidate)), uint64(n.narrower))
	}
	i, seen := d.index[string(key)]
	if !seen {
		i = len(d.bundles)
		d.index[string(key)] = i
		d.bundles = append(d.bundles, bundle{needs: needs})
	}
	d.bundles[i].prompts++
}

func (d *backlog) id(w candidate) int {
	id, seen := d.ids[w]
	if !seen {
		id = len(d.candidates)
		d.ids[w] = id
		d.candidates = append(d.candidates, w)
	}
	return id
}

// An openBundle is a bundle with only the needs that are yet to be met.
type openBundle struct {
	bundle
	ids []int // its candidates
}

// Choose returns up to n candidates that are granted, and the first n that are not. More says whether a greater n may save more.
//
// It is greedy. A prompt that still needs several candidates counts for much less with
// each, so that rules which save prompts now come before those that might later.
func (d *backlog) Choose(n int, rule func(candidate) judgement) (chosen, refused []candidate, more bool) {
	const mostRefusals = 300
	open := make([]openBundle, len(d.bundles))
	for i, b := range d.bundles {
		open[i] = openBundle{b, b.candidates()}
	}
	scores := make([]float64, len(d.candidates))
	judgements := make([]judgement, len(d.candidates))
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
		judgements[best] = rule(d.candidates[best])
		if judgements[best] == granted {
			chosen = append(chosen, d.candidates[best])
		} else {
			refused = append(refused, d.candidates[best])
		}
		for i, b := range open {
			if slices.Contains(b.ids, best) {
				open[i] = b.after(judgements)
			}
		}
	}
	return chosen, refused[:min(n, len(refused))], more
}

// after returns what is left of a bundle after some judgements. It is empty if its prompts are saved, or cannot be.
func (b bundle) after(judgements []judgement) openBundle {
	left := bundle{prompts: b.prompts}
	for _, n := range b.needs {
		if judgements[n.candidate] == tooWide {
			n.candidate = n.narrower
		}
		switch judgements[n.candidate] {
		case granted:
		case heldBack, tooWide:
			return openBundle{}
		default:
			left.needs = append(left.needs, n)
		}
	}
	return openBundle{left, left.candidates()}
}

// Saved returns, for each chosen candidate, the prompts that it helps to save. For any
// other candidate it returns all the prompts that still need it.
func (d *backlog) Saved(chosen []candidate) map[candidate]int {
	isChosen, prompts := make([]bool, len(d.candidates)), map[candidate]int{}
	for _, w := range chosen {
		isChosen[d.ids[w]] = true
	}
	for _, b := range d.bundles {
		var met, unmet bundle
		for _, n := range b.needs {
			switch {
			case isChosen[n.candidate]:
				met.needs = append(met.needs, n)
			case isChosen[n.narrower]:
				met.needs = append(met.needs, need{candidate: n.narrower})
			default:
				unmet.needs = append(unmet.needs, n)
			}
		}
		credited := unmet.candidates()
		if len(credited) == 0 {
			credited = met.candidates()
		}
		for _, id := range credited {
			prompts[d.candidates[id]] += b.prompts
		}
	}
	return prompts
}

// bySaving returns the candidates that save something, the best first.
func bySaving(all []candidate, saved map[candidate]int) []candidate {
	all = list.Filter(all, func(w candidate) bool { return saved[w] > 0 })
	slices.SortStableFunc(all, func(a, b candidate) int { return cmp.Compare(saved[b], saved[a]) })
	return all
}
