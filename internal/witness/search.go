package witness

import (
	"encoding/binary"
	"slices"
)

// maxMatch is the most patterns that a Query may have to match.
const maxMatch = 3

// A Query describes the requests that match one to three patterns, and no rule
// whose index is above its list's limit.
type Query struct {
	Match []*Pattern
	Limit Ranks
}

// Exists reports whether any request answers q.
func (s *Space) Exists(q Query) bool {
	result := s.run(q, false, stepsPerSearch)
	if result == tooHard {
		s.spend(s.left + 1)
	}
	return result == found
}

// Find returns a request that answers q, as readable as it can find.
func (s *Space) Find(q Query) (Witness, bool) {
	result := s.run(q, true, stepsPerAttempt)
	if result == impossible || result == tooHard && !s.Exists(q) {
		return Witness{}, false
	}
	s.spend(stepsPerWitness)
	return s.spell(), s.Err() == nil
}

type result int

const (
	impossible result = iota
	found
	tooHard
)

// A search is the state of one run. Its buffers serve the next run too.
type search struct {
	match    []*Pattern
	limit    Ranks
	readable bool
	gap      uint16 // what sets words apart in the resource

	states []state
	sets   []cursor // holds every state's set
	queue  queue
	seen   map[string]struct{}
	key    []byte
	goal   int32
}

// A state is the start of a request: its parent's text and one more unit.
type state struct {
	parent    int32
	offsets   [maxMatch]int32 // how much of each pattern has been read
	low, high int32           // in sets: where the text leaves the rules to miss
	penalty   int32           // for what makes the text hard to read
	length    int32
	unit      uint16
	literalOf int8 // a pattern that asked for unit, or -1
}

// run searches best first, and gives up after the given number of steps.
func (s *Space) run(q Query, readable bool, steps int) result {
	if s.err != nil || slices.ContainsFunc(q.Match, func(p *Pattern) bool { return p.Ranks.exceeds(&q.Limit) }) {
		return impossible
	}
	x := &s.search
	x.reset(q, readable)
	x.sets, _ = s.trie.enter(x.sets, noCursor, &x.limit)
	x.states = append(x.states, state{high: int32(len(x.sets)), unit: end, literalOf: -1})
	x.expand(0)

	for floor := s.left - steps; len(x.queue) > 0; {
		i, before := x.queue.pop(), len(x.states)
		st := &x.states[i]
		parent := &x.states[st.parent]
		from := x.sets[parent.low:parent.high]
		var matched bool
		st.low = int32(len(x.sets))
		x.sets, matched = s.trie.follow(x.sets, from, st.unit, &x.limit)
		st.high = int32(len(x.sets))
		switch {
		case matched:
		case int(st.offsets[0]) == len(x.match[0].units):
			x.goal = i
			return found
		default:
			x.expand(i)
		}
		if !s.spend(1+len(from)+stepsPerMove*(len(x.states)-before)) || s.left < floor {
			return tooHard
		}
	}
	return impossible
}

func (x *search) reset(q Query, readable bool) {
	x.match = x.match[:0]
	for _, p := range q.Match {
		if !p.matchesAll() && !slices.Contains(x.match, p) {
			x.match = append(x.match, p)
		}
	}
	if len(x.match) == 0 {
		x.match = append(x.match, q.Match[0])
	}
	x.limit, x.readable, x.gap = q.Limit, readable, gapFor(x.match)
	x.states, x.sets, x.queue = x.states[:0], x.sets[:0], x.queue[:0]
	if x.seen == nil || len(x.seen) > 256 { // clearing takes as long as the map was ever large
		x.seen = map[string]struct{}{}
	}
	clear(x.seen)
}

// expand queues the states that follow state i.
func (x *search) expand(i int32) {
	first := len(x.states)
	var buffer [2*maxMatch + 2]uint16
	for _, u := range x.choices(buffer[:0], &x.states[i]) {
		next := x.states[i]
		next.parent, next.unit, next.literalOf = i, u, -1
		x.advance(next, 0, 0)
	}
	// Every loop passes a state with a choice, so only those need remembering.
	if len(x.states) > first+1 && x.repeats(&x.states[i]) {
		x.states = x.states[:first]
	}
	for j := first; j < len(x.states); j++ {
		st := &x.states[j]
		estimate := st.length + st.penalty
		for k, p := range x.match {
			estimate += int32(len(p.units)) - st.offsets[k]
		}
		x.queue.push(estimate, int32(j))
	}
}

// choices appends the units that are worth trying after st.
func (x *search) choices(units []uint16, st *state) []uint16 {
	units = append(units, filler)
	if gap := x.gapAt(st); x.readable && st.unit != gap && st.unit != end {
		units = append(units, gap)
	}
	for k, p := range x.match {
		i := st.offsets[k]
		fixed := !p.inStar(i) && !isWild(p.units[i])
		if fixed {
			units = units[:0]
		} else if p.units[i] == star {
			i++
		}
		if u := p.units[i]; u != one && !slices.Contains(units, u) {
			units = append(units, u)
		}
		if p.mayEnd(i) > 0 && !slices.Contains(units, end) {
			units = append(units, end)
		}
		if fixed {
			break
		}
	}
	return units
}

// advance adds a state for each way that patterns k and above can take st.unit.
//
// It adds no unit that only wildcards take, except the filler and the gap. So
// both halves of a surrogate pair come from one literal, and the text is valid.
func (x *search) advance(st state, k int, how manner) {
	if k == len(x.match) {
		parent := &x.states[st.parent]
		if st.literalOf >= 0 || st.unit == filler || x.readable && st.unit == x.gapAt(parent) {
			x.charge(&st, parent, how)
			x.states = append(x.states, st)
		}
		return
	}
	p, i := x.match[k], st.offsets[k]
	if p.units[i] == star {
		if i++; st.unit != end {
			st.offsets[k] = i
			x.advance(st, k+1, how|atSeam)
		}
		how |= emptyStar
	} else if p.inStar(i) && st.unit != end {
		x.advance(st, k+1, how)
	}
	if p.inStar(i) {
		how |= atSeam
	}

	switch st.offsets[k] = i + 1; {
	case st.unit == end:
		if st.offsets[k], st.literalOf = p.mayEnd(i), 0; st.offsets[k] == 0 {
			return
		}
		if p.units[i] != end {
			st.penalty += penaltyEmpty
		}
	case p.units[i] == one:
	case p.units[i] != st.unit:
		return
	case st.literalOf < 0:
		st.literalOf = int8(k)
	}
	x.advance(st, k+1, how)
}

// repeats reports whether a state with the same future as st has been expanded.
func (x *search) repeats(st *state) bool {
	x.key = x.key[:0]
	if x.readable {
		x.key = append(x.key, byte(x.kind(st)))
	}
	for _, offset := range st.offsets {
		x.key = binary.AppendUvarint(x.key, uint64(offset))
	}
	for _, c := range x.sets[st.low:st.high] {
		x.key = binary.LittleEndian.AppendUint64(x.key, uint64(c))
	}
	_, seen := x.seen[string(x.key)]
	if !seen {
		x.seen[string(x.key)] = struct{}{}
	}
	return seen
}
