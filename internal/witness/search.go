package witness

import (
	"encoding/binary"
	"slices"
)

// A Query describes the requests that match a few patterns, at least one, and no
// rule whose index is above its list's limit.
type Query struct {
	Match []*Pattern
	Limit Ranks
}

// Exists reports whether any request answers q.
func (s *Space) Exists(q Query) bool {
	result := s.run(q, false, stepsPerSearch)
	if result == tooHard && s.Err() == nil {
		s.err = ErrExhausted
	}
	return result == found
}

// Find returns a request that answers q, as readable as it can find.
func (s *Space) Find(q Query) (Witness, bool) {
	if s.scope.syntax != nil && s.emptyAsText(q) {
		return Witness{}, false
	}
	result := s.run(q, true, stepsPerAttempt)
	if result == impossible || result == tooHard && !s.Exists(q) {
		return Witness{}, false
	}
	s.spend(stepsPerWitness)
	return s.spell(), s.Err() == nil
}

// emptyAsText reports whether q is soon seen to have no answer in any syntax,
// which takes far fewer states than a search with marks.
func (s *Space) emptyAsText(q Query) bool {
	syntax := s.scope.syntax
	s.scope.syntax = nil
	defer func() { s.scope.syntax = syntax }()
	return s.run(q, false, stepsPerAttempt) == impossible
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
	syntax   Syntax

	// Of the state that is being expanded:
	from, to []int32 // its offsets, and those of the next state
	marks    []Mark
	units    []uint16 // the choices

	states  []state
	offsets []int32  // for each state, how much of each pattern it has read
	sets    []cursor // holds every state's set
	queue   queue
	seen    map[string]struct{}
	key     []byte
	owed    int // steps for the work of the last expansion, apart from its new states
	goal    int32
}

// A state is the start of a request: its parent's text and one more unit.
type state struct {
	parent     int32
	syntax     int32 // where the resource leaves the syntax
	low, high  int32 // in sets: where the text leaves the rules to miss
	penalty    int32 // for what makes the text hard to read
	length     int32
	unit       uint16
	spelling   uint16 // unit, with its own case and its own kind of slash
	inResource bool   // the action has ended
	literalOf  int8   // a pattern that asked for unit, or -1
}

// run searches best first, and gives up after the given number of steps.
func (s *Space) run(q Query, readable bool, steps int) result {
	if s.err != nil || slices.ContainsFunc(q.Match, func(p *Pattern) bool { return p.Ranks.exceeds(&q.Limit) }) {
		return impossible
	}
	x := &s.search
	x.reset(q, readable, s.scope.syntax)
	x.sets = s.start(x.sets)
	x.add(state{high: int32(len(x.sets)), unit: end, literalOf: -1})
	x.expand(0)

	for floor := s.left - steps; len(x.queue) > 0; {
		i, before := x.queue.pop(), len(x.states)
		st := &x.states[i]
		parent := &x.states[st.parent]
		from := x.sets[parent.low:parent.high]
		x.owed = 0
		var matched bool
		st.low = int32(len(x.sets))
		x.sets, matched = s.trie.follow(x.sets, from, st.unit, &x.limit)
		st.high = int32(len(x.sets))
		switch {
		case matched:
		case int(x.offsetsOf(i)[0]) == len(x.match[0].units):
			x.goal = i
			return found
		default:
			x.expand(i)
		}
		moves := (len(x.states) - before) * (stepsPerMove + len(x.match)/2)
		if !s.spend(1+stepsPerPlace*len(from)+moves+x.owed) || s.left < floor {
			return tooHard
		}
	}
	return impossible
}

func (x *search) reset(q Query, readable bool, syntax Syntax) {
	x.match = x.match[:0]
	for _, p := range q.Match {
		if !p.matchesAll() && !slices.Contains(x.match, p) {
			x.match = append(x.match, p)
		}
	}
	if len(x.match) == 0 {
		x.match = append(x.match, q.Match[0])
	}
	x.limit = q.Limit.With(outsideList, Absent)
	x.readable, x.gap, x.syntax = readable, gapFor(x.match), syntax
	x.states, x.offsets, x.sets, x.queue = x.states[:0], x.offsets[:0], x.sets[:0], x.queue[:0]
	x.to = append(x.to[:0], make([]int32, len(x.match))...)
	if x.seen == nil || len(x.seen) > 256 { // clearing takes as long as the map was ever large
		x.seen = map[string]struct{}{}
	}
	clear(x.seen)
}

// offsetsOf returns how much of each pattern state i has read.
func (x *search) offsetsOf(i int32) []int32 {
	n := len(x.match)
	return x.offsets[int(i)*n:][:n]
}

// expand queues the states that follow state i.
func (x *search) expand(i int32) {
	first := len(x.states)
	parent := x.states[i]
	x.from = x.offsetsOf(i)
	x.marks = nil
	if x.syntax != nil && parent.inResource {
		x.marks = x.syntax.Marks(parent.syntax)
	}
	x.chooseUnits(&parent)
	for _, u := range x.units {
		next := parent
		next.parent, next.unit, next.literalOf = i, u, -1
		next.inResource = parent.inResource || u == end
		x.advance(next, 0, 0)
	}
	// Without a syntax every loop passes a state with a choice, so only those need remembering.
	mayLoop := len(x.states) > first+1 || x.syntax != nil
	if mayLoop && x.repeats(i) {
		x.states, x.offsets = x.states[:first], x.offsets[:first*len(x.match)]
	}
	for j := int32(first); int(j) < len(x.states); j++ {
		estimate := x.states[j].length + x.states[j].penalty
		for k, offset := range x.offsetsOf(j) {
			estimate += int32(len(x.match[k].units)) - offset
		}
		x.queue.push(estimate, j)
	}
}

// chooseUnits sets x.units to those that are worth trying after st.
func (x *search) chooseUnits(st *state) {
	x.units = append(x.units[:0], filler)
	offer := func(u uint16) {
		if !slices.Contains(x.units, u) {
			x.units = append(x.units, u)
		}
	}
	if gap := x.gapAt(st); x.readable && st.unit != gap && st.unit != end {
		offer(gap)
	}
	for _, m := range x.marks {
		offer(m.Unit)
	}
	for k, p := range x.match {
		i := x.from[k]
		fixed := !p.inStar(i) && !isWild(p.units[i])
		if fixed {
			x.units = x.units[:0]
		} else if p.units[i] == star {
			i++
		}
		if p.units[i] != one {
			offer(p.units[i])
		}
		if p.mayEnd(i) > 0 {
			offer(end)
		}
		if fixed {
			return
		}
	}
}

// advance adds a state for each way that patterns k and above can take st.unit.
func (x *search) advance(st state, k int, how manner) {
	if k == len(x.match) {
		x.admit(st, how)
		return
	}
	p, i := x.match[k], x.from[k]
	if p.units[i] == star {
		i++
		if st.unit != end {
			x.to[k] = i
			x.advance(st, k+1, how|atSeam)
		}
		how |= emptyStar
	} else if p.inStar(i) && st.unit != end {
		x.to[k] = i
		x.advance(st, k+1, how)
	}
	if p.inStar(i) {
		how |= atSeam
	}

	x.to[k] = i + 1
	switch {
	case st.unit == end:
		x.to[k], st.literalOf = p.mayEnd(i), 0
		if x.to[k] == 0 {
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

// admit adds st, whose unit all the patterns have taken.
//
// It adds no unit that only wildcards take, except the filler, the gap and the
// marks. So both halves of a surrogate pair come from one literal, and the text is valid.
func (x *search) admit(st state, how manner) {
	x.owed++
	parent := x.states[st.parent]
	mark := slices.IndexFunc(x.marks, func(m Mark) bool { return m.Unit == st.unit })
	st.spelling = st.unit
	switch {
	case st.unit == end, st.unit == filler:
	case st.literalOf >= 0:
		st.spelling = x.match[st.literalOf].spelled(x.to[st.literalOf] - 1)
	case x.readable && st.unit == x.gapAt(&parent):
	case mark >= 0:
		st.spelling = x.marks[mark].Spelling
		st.length += 1 + penaltyEmpty*int32(mark) // a cost, but no flaw
	default:
		return
	}
	x.charge(&st, &parent, how)
	switch {
	case x.syntax == nil || !parent.inResource:
		x.add(st)
	case st.unit == end:
		if x.syntax.Complete(st.syntax) {
			x.add(st)
		}
	default:
		x.addIfValid(st)
		if st.unit == '/' && st.literalOf >= 0 { // either slash matches, and a syntax may tell them apart
			st.spelling = otherSlash(st.spelling)
			st.penalty += penaltyFlaw
			x.addIfValid(st)
		}
	}
}

func otherSlash(slash uint16) uint16 {
	if slash == '/' {
		return '\\'
	}
	return '/'
}

func (x *search) addIfValid(st state) {
	st.syntax = x.syntax.Next(st.syntax, st.spelling)
	if st.syntax != Rejected {
		x.add(st)
	}
}

func (x *search) add(st state) {
	x.states = append(x.states, st)
	x.offsets = append(x.offsets, x.to...)
}

// repeats reports whether a state with the same future as state i has been expanded.
func (x *search) repeats(i int32) bool {
	st := &x.states[i]
	x.key = binary.AppendUvarint(x.key[:0], uint64(st.syntax))
	if x.readable {
		x.key = append(x.key, byte(x.kind(st)))
	}
	for _, offset := range x.offsetsOf(i) {
		x.key = binary.AppendUvarint(x.key, uint64(offset))
	}
	for _, c := range x.sets[st.low:st.high] {
		x.key = binary.LittleEndian.AppendUint64(x.key, uint64(c))
	}
	_, seen := x.seen[string(x.key)]
	if !seen {
		x.owed += stepsPerKey
		x.seen[string(x.key)] = struct{}{}
	}
	return seen
}
