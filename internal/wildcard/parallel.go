package wildcard

import (
	"slices"
	"sync"
)

// A machine matches patterns, as written, by shift-and. A pattern has a place for its start and
// one for each unit that is not a star. A state has a bit for each place, which says that the
// text so far matches the pattern up to there. So one word advances 64 places at once.
type machine struct {
	rows   []uint64 // each has a bit for each place
	words  int      // in a row
	places int
}

// A place takes a unit if it takes each of its four hexadecimal digits. That is exact,
// and far smaller than a row for each unit. Two rows follow those of the digits.
const (
	digits, digitRows = 4, 4 * 16
	startsRow         = digitRows     // the places that start a pattern
	staysRow          = digitRows + 1 // those that a star follows
	wordSize          = 64
)

func digitRow(u uint16, digit int) int { return 16*digit + int(u>>(4*digit)%16) }

func (m *machine) row(r int) []uint64 { return m.rows[r*m.words:][:m.words] }

func (m *machine) set(r, place int) { m.rows[r*m.words+place/wordSize] |= 1 << (place % wordSize) }

// reset empties the machine, and makes room for some places.
func (m *machine) reset(places int) {
	m.words, m.places = (places+wordSize-1)/wordSize, 0
	size := (staysRow + 1) * m.words
	m.rows = slices.Grow(m.rows[:0], size)[:size]
	clear(m.rows)
}

// add adds a pattern, and returns its last place.
func (m *machine) add(pattern string, fold bool) int {
	place := m.places
	m.set(startsRow, place)
	for p := 0; p < len(pattern); {
		var u uint16
		u, p = next(pattern, p, fold)
		switch u {
		case Star:
			m.set(staysRow, place)
		case One:
			place++
			for r := range digitRows {
				m.set(r, place)
			}
		default:
			place++
			for digit := range digits {
				m.set(digitRow(u, digit), place)
			}
		}
	}
	m.places = place + 1
	return place
}

// start returns the state before any text, in space.
func (m *machine) start(space []uint64) []uint64 { return space[:copy(space, m.row(startsRow))] }

// step advances a state by one unit. Words at its end that hold no bit are left off until they get one.
func (m *machine) step(state []uint64, u uint16) []uint64 {
	n := min(len(state)+1, m.words)
	state = state[:n]
	a, b := m.row(digitRow(u, 0))[:n], m.row(digitRow(u, 1))[:n]
	c, d := m.row(digitRow(u, 2))[:n], m.row(digitRow(u, 3))[:n]
	stays, carry := m.row(staysRow)[:n], uint64(0)
	for i, bits := range state {
		state[i] = (bits<<1|carry)&a[i]&b[i]&c[i]&d[i] | bits&stays[i]
		carry = bits >> (wordSize - 1)
	}
	for n > 0 && state[n-1] == 0 {
		n--
	}
	return state[:n]
}

// reached reports whether a state has the bit of a place.
func reached(state []uint64, place int) bool {
	return place/wordSize < len(state) && state[place/wordSize]>>(place%wordSize)&1 != 0
}

// maxParallel is the longest segment, in units, for which searchParallel is faster than searchBySums.
const maxParallel = 4096

var machines = sync.Pool{New: func() any { return new(machine) }}

// searchParallel is search for segments that nearly match in many places.
func searchParallel(pattern string, p int, value string, v int, fold bool) (star, after int, ok bool) {
	segment := segmentAt(pattern, p)
	length := Len(segment)
	if length > len(value)-v {
		return 0, 0, false
	}
	m := machines.Get().(*machine)
	defer machines.Put(m)
	m.reset(length + 1)
	end := m.add(segment, fold)
	m.set(staysRow, 0) // the segment may start anywhere

	var space [maxParallel/wordSize + 1]uint64
	for state := m.start(space[:]); v < len(value); {
		var u uint16
		u, v = next(value, v, fold)
		state = m.step(state, u)
		if reached(state, end) {
			return p + len(segment), v, true
		}
	}
	return 0, 0, false
}
