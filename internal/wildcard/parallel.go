package wildcard

import (
	"slices"
	"sync"
)

// maxParallel is the longest segment, in units, for which searchParallel is faster than searchBySums.
const maxParallel = 4096

// searchParallel is search for segments that nearly match in many places. It
// uses shift-and: bit i of the state says that the last i+1 units of the value
// match the first i+1 of the segment, so one word advances 64 places at once.
func searchParallel(pattern string, p int, value string, v int, fold bool) (star, after int, ok bool) {
	segment := segmentAt(pattern, p)
	length := Len(segment)
	if length > len(value)-v {
		return 0, 0, false
	}
	t := maskTables.Get().(*maskTable)
	defer maskTables.Put(t)
	state := t.fill(segment, length, fold)

	start, live := v, 0 // where a match that ended now would start; words that hold a bit
	for read := 1; v < len(value); read++ {
		var u uint16
		u, v = next(value, v, fold)
		live = shiftAnd(state[:min(live+1, len(state))], t.mask(t.rows[u]))
		if read < length {
			continue
		}
		if state[(length-1)/64]>>((length-1)%64)&1 != 0 {
			star, after = forward(pattern, p, value, start, fold)
			if pattern[star] == Star {
				return star, after, true
			}
		}
		_, start = next(value, start, fold)
	}
	return 0, 0, false
}

// shiftAnd advances state by one unit, and returns how many words still hold a bit.
func shiftAnd(state, mask []uint64) int {
	mask = mask[:len(state)]
	carry := uint64(1)
	for i, word := range state {
		state[i] = (word<<1 | carry) & mask[i]
		carry = word >> 63
	}
	live := len(state)
	for live > 0 && state[live-1] == 0 {
		live--
	}
	return live
}

// A maskTable says which positions of a segment accept each unit.
//
// To keep it linear in the segment, units share rows once there are more than
// 255 of them. The state can then claim a match that is none, so the search
// confirms each; with that many different units, false claims are far apart.
type maskTable struct {
	rows  [1 << 16]uint8 // by unit; row 0 serves the units that the segment does not name
	words int            // in a row
	masks []uint64
}

var maskTables = sync.Pool{New: func() any { return new(maskTable) }}

func (t *maskTable) mask(row uint8) []uint64 {
	return t.masks[int(row)*t.words:][:t.words]
}

// fill sets the table up for a segment of the given length, and returns an empty state.
func (t *maskTable) fill(segment string, length int, fold bool) []uint64 {
	const maxRow = 255
	clear(t.rows[:])
	named := 0
	for p := 0; p < len(segment); {
		var u uint16
		u, p = next(segment, p, fold)
		if u != One && t.rows[u] == 0 {
			t.rows[u] = uint8(named%maxRow + 1)
			named++
		}
	}

	t.words = (length + 63) / 64
	size := (min(named, maxRow) + 1) * t.words
	t.masks = slices.Grow(t.masks[:0], size+t.words)[:size+t.words]
	clear(t.masks)
	for i, p := 0, 0; p < len(segment); i++ {
		var u uint16
		u, p = next(segment, p, fold)
		t.mask(t.rows[u])[i/64] |= 1 << (i % 64)
	}
	for i := t.words; i < size; i++ {
		t.masks[i] |= t.masks[i%t.words] // row 0 marks each "?", which accepts any unit
	}
	return t.masks[size:]
}
