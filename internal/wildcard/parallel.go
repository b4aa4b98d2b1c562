package wildcard

import (
	"slices"
	"sync"
)

// A machine looks for a segment by shift-and. Its state has a bit for each unit of the
// segment, which says that the text so far ends in the segment up to there. So one word
// advances 64 places at once.
//
// A place takes a unit if it takes each of its four hexadecimal digits. That is exact,
// and far smaller than a row for each unit.
type machine struct {
	takes [4][16][]uint64 // by digit and its value: a bit for each place
	state []uint64
}

const wordSize = 64

var machines = sync.Pool{New: func() any { return new(machine) }}

func digitOf(u uint16, digit int) uint16 { return u >> (4 * digit) % 16 }

// reset makes the machine look for a segment of length units.
func (m *machine) reset(segment string, length int, fold bool) {
	words := (length + wordSize - 1) / wordSize
	emptied := func(row []uint64) []uint64 {
		row = slices.Grow(row[:0], words)[:words]
		clear(row)
		return row
	}
	m.state = emptied(m.state)
	for digit := range m.takes {
		for value, row := range m.takes[digit] {
			m.takes[digit][value] = emptied(row)
		}
	}
	for place, p := 0, 0; p < len(segment); place++ {
		var u uint16
		u, p = next(segment, p, fold)
		for digit := range m.takes {
			for value, row := range m.takes[digit] {
				if u == One || value == int(digitOf(u, digit)) {
					row[place/wordSize] |= 1 << (place % wordSize)
				}
			}
		}
	}
}

// step advances the state by one unit of text.
func (m *machine) step(u uint16) {
	a, b := m.takes[0][digitOf(u, 0)], m.takes[1][digitOf(u, 1)]
	c, d := m.takes[2][digitOf(u, 2)], m.takes[3][digitOf(u, 3)]
	carry := uint64(1) // the segment may start anywhere
	for i, bits := range m.state {
		m.state[i] = (bits<<1 | carry) & a[i] & b[i] & c[i] & d[i]
		carry = bits >> (wordSize - 1)
	}
}

// searchParallel is search for segments that nearly match in many places.
// It is what bounds the time of [Match] by a 64th of the product of the lengths.
func searchParallel(pattern string, p int, value string, v int, fold bool) (star, after int, ok bool) {
	segment := segmentAt(pattern, p)
	length := Len(segment)
	if length > len(value)-v {
		return 0, 0, false
	}
	m := machines.Get().(*machine)
	defer machines.Put(m)
	m.reset(segment, length, fold)
	last := length - 1
	for v < len(value) {
		var u uint16
		u, v = next(value, v, fold)
		m.step(u)
		if m.state[last/wordSize]>>(last%wordSize)&1 != 0 {
			return p + len(segment), v, true
		}
	}
	return 0, 0, false
}
