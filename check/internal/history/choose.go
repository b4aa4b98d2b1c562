package history

import (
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
	ids     []int // the candidates of its needs, each once
	prompts int
}

func newBundle(needs []need, prompts int) bundle {
	ids := make([]int, len(needs))
	for i, n := range needs {
		ids[i] = n.candidate
	}
	slices.Sort(ids)
	return bundle{needs, slices.Compact(ids), prompts}
}

// A backlog is what it would take to save each prompt.
type backlog struct {
	candidates []candidate
	ids        map[candidate]int
	bundles    []bundle
	index      map[string]int // of a bundle, by its needs
}

func newBacklog() *backlog { return &backlog{ids: map[candidate]int{}, index: map[string]int{}} }

// add counts a prompt.
func (d *backlog) add(obstacles []obstacle) {
	var needs []need
	var key []byte
	for _, o := range obstacles {
		wide, narrower := o.candidates()
		n := need{d.id(wide), d.id(narrower)}
		needs, key = append(needs, n), binary.AppendUvarint(binary.AppendUvarint(key, uint64(n.candidate)), uint64(n.narrower))
	}
	i, seen := d.index[string(key)]
	if !seen {
		i = len(d.bundles)
		d.index[string(key)] = i
		d.bundles = append(d.bundles, newBundle(needs, 0))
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

// choose returns up to n candidates that are granted, and the first n that are not. More says whether a greater n may save more.
//
// It is greedy. A prompt that still needs several candidates counts for much less with
// each, so that rules which save prompts now come before those that might later.
func (d *backlog) choose(n int, grant func(candidate) bool) (chosen, refused []candidate, more bool) {
	const mostRefusals = 300
	open, scores, granted := d.bundles, make([]float64, len(d.candidates)), map[int]bool{}
	for len(refused) < mostRefusals {
		room := n - len(chosen)
		more = more || slices.ContainsFunc(open, func(b bundle) bool { return len(b.ids) > room })
		open = list.Filter(open, func(b bundle) bool { return len(b.ids) > 0 && len(b.ids) <= room })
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
		granted[best] = grant(d.candidates[best])
		if granted[best] {
			chosen = append(chosen, d.candidates[best])
		} else {
			refused = append(refused, d.candidates[best])
		}
		for i, b := range open {
			if slices.Contains(b.ids, best) {
				open[i] = b.after(granted)
			}
		}
	}
	return chosen, refused[:min(n, len(refused))], more
}

// after returns what is left of a bundle once some candidates are granted or refused. It is empty if its prompts are saved, or cannot be.
func (b bundle) after(granted map[int]bool) bundle {
	var left []need
	for _, n := range b.needs {
		if isGranted, isJudged := granted[n.candidate]; isJudged && !isGranted {
			n.candidate = n.narrower
		}
		switch isGranted, isJudged := granted[n.candidate]; {
		case !isJudged:
			left = append(left, n)
		case !isGranted:
			return bundle{}
		}
	}
	return newBundle(left, b.prompts)
}
