package review

import (
	"errors"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/order"
)

// An Edit is one difference between the rules of a layer before and after.
//
// Edits are what lies outside the longest run of rules that kept their order, so moving
// one rule reads as one move. They always lead from before to after, but may not be the
// fewest if many copies of one rule were edited.
type Edit struct {
	Kind   EditKind          `json:"kind"`
	Before rulespool.RuleRef `json:"before,omitzero"` // zero for Added
	After  rulespool.RuleRef `json:"after,omitzero"`  // zero for Removed
}

// An EditKind says what was done to a rule. The zero EditKind is invalid.
type EditKind uint8

// A rule that others merely pushed along has no Edit.
const (
	Added EditKind = iota + 1
	Removed
	Moved
	Changed // it has a new effect, or one new pattern in the same place
)

var editNames = enum.Names[EditKind]{
	Type:    "EditKind",
	Words:   []string{"", "added", "removed", "moved", "changed"},
	Invalid: errors.New("invalid edit kind"),
}

// String returns "added", "removed", "moved" or "changed".
func (k EditKind) String() string { return editNames.String(k) }

// MarshalText writes what String returns.
func (k EditKind) MarshalText() ([]byte, error) { return editNames.Marshal(k) }

// UnmarshalText reads what MarshalText writes.
func (k *EditKind) UnmarshalText(name []byte) error { return editNames.Unmarshal(name, k) }

// A key is a rule in numbers, which hash faster than text. Its gap is how many
// rules before it stayed in place.
type key struct{ action, resource, effect, gap int32 }

// pairings lists the ways to read a rule that went and one that came as one edit,
// the likeliest first. Each keeps the parts that must be equal.
var pairings = []struct {
	kind EditKind
	keep func(key) key
}{
	{Moved, func(k key) key { return key{k.action, k.resource, k.effect, 0} }},
	{Changed, func(k key) key { return key{k.action, k.resource, 0, k.gap} }},
	{Changed, func(k key) key { return key{k.action, k.resource, 0, 0} }},
	{Changed, func(k key) key { return key{k.action, 0, k.effect, k.gap} }},
	{Changed, func(k key) key { return key{0, k.resource, k.effect, k.gap} }},
}

// A side is a layer's rules before or after. Each starts as Removed or Added,
// until it is found to have stayed (kind 0) or is paired with one on the other side.
type side struct {
	keys    []key
	kinds   []EditKind
	partner []int
}

func newSide(refs []rulespool.RuleRef, kind EditKind, numbers map[string]int32) side {
	number := func(s string) int32 {
		if numbers[s] == 0 {
			numbers[s] = int32(len(numbers) + 1)
		}
		return numbers[s]
	}
	s := side{make([]key, len(refs)), make([]EditKind, len(refs)), make([]int, len(refs))}
	for i, ref := range refs {
		s.keys[i] = key{action: number(ref.Rule.Action), resource: number(ref.Rule.Resource), effect: int32(ref.Rule.Effect)}
		s.kinds[i] = kind
	}
	return s
}

// countGaps sets the gap of each key, and returns the number of rules that did not stay.
func (s side) countGaps() (loose int) {
	for i, kind := range s.kinds {
		s.keys[i].gap = int32(i - loose)
		if kind != 0 {
			loose++
		}
	}
	return loose
}

// edits returns the edits that turn one layer's rules into another's, from the top down.
func edits(before, after []rulespool.RuleRef) []Edit {
	numbers := make(map[string]int32, len(before))
	was, is := newSide(before, Removed, numbers), newSide(after, Added, numbers)
	commonRun(was.keys, is.keys, func(i, j int) { was.kinds[i], is.kinds[j] = 0, 0 })
	count := max(was.countGaps(), is.countGaps())
	for _, p := range pairings {
		waiting := map[key][]int{}
		for i, k := range was.keys {
			if was.kinds[i] == Removed {
				waiting[p.keep(k)] = append(waiting[p.keep(k)], i)
			}
		}
		for j, k := range is.keys {
			if partners := waiting[p.keep(k)]; is.kinds[j] == Added && len(partners) > 0 {
				was.kinds[partners[0]], is.kinds[j], is.partner[j] = p.kind, p.kind, partners[0]
				waiting[p.keep(k)] = partners[1:]
			}
		}
	}

	list := make([]Edit, 0, count)
	for i := range max(len(before), len(after)) {
		if i < len(before) && was.kinds[i] == Removed {
			list = append(list, Edit{Kind: Removed, Before: before[i]})
		}
		switch {
		case i >= len(after) || is.kinds[i] == 0:
		case is.kinds[i] == Added:
			list = append(list, Edit{Kind: Added, After: after[i]})
		default:
			list = append(list, Edit{is.kinds[i], before[is.partner[i]], after[i]})
		}
	}
	return list
}

// commonRun calls stays with both indices of each rule in a longest run that
// before and after hold in the same order.
//
// To stay near linear when a rule is repeated many times, its nth copy before is
// tried only with the copies after that are within reach of the nth.
func commonRun(before, after []key, stays func(i, j int)) {
	const reach = 8
	start, m, n := 0, len(before), len(after)
	for ; start < min(m, n) && before[start] == after[start]; start++ {
		stays(start, start)
	}
	for ; start < min(m, n) && before[m-1] == after[n-1]; m, n = m-1, n-1 {
		stays(m-1, n-1)
	}

	type copies struct {
		after []int
		seen  int // in before, so far
	}
	byKey := make(map[key]copies, n-start)
	for j := start; j < n; j++ {
		byKey[after[j]] = copies{after: append(byKey[after[j]].after, j)}
	}
	pairs := make([]order.Pair, 0, m-start)
	for i := start; i < m; i++ {
		c := byKey[before[i]]
		byKey[before[i]] = copies{c.after, c.seen + 1}
		for nth := min(c.seen+reach, len(c.after)-1); nth >= max(c.seen-reach, 0); nth-- {
			pairs = append(pairs, order.Pair{First: i, Second: c.after[nth]})
		}
	}
	for _, p := range order.Kept(pairs) {
		stays(p.First, p.Second)
	}
}
