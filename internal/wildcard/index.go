package wildcard

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"
)

// An index matches resources against the rules for one action.
type index struct {
	key    uint64 // of action
	action string
	fold   bool
	next   *index // in its chain of the table

	always   Hit // the last rule, if it matches every resource
	maxShort int // the longest resource for which a table is faster than the prefixes
	table    atomic.Pointer[table]

	prefixes
	list      *List
	owner     *indexTable
	automaton *automaton // guarded by the owner's lock
}

const (
	// A step through a table saves nanoseconds and takes a microsecond to learn,
	// so only a list that is used this much learns any.
	lookUpsBeforeLearning = 1 << 13

	// A list of at most maxSmall rules never learns: it would gain little, for kilobytes.
	maxSmall = 4

	// A table reads every byte for a pattern that starts with a star. Past this length a sieve is faster.
	maxBeforeSieve = 64
)

// newIndex returns the index for an action. If its room is negative, it is incomplete.
func newIndex(l *List, owner *indexTable, action string, fold bool) *index {
	const indexBytes = 256
	x := &index{key: keyOf(action), action: action, fold: fold, maxShort: math.MaxInt, list: l, owner: owner}
	hits := l.rulesFor(action, fold)
	x.prefixes = newPrefixes(l, hits, fold, int(owner.room.Load())-indexBytes-len(action))
	root := &x.stops[0]
	if len(hits) > 0 && root.longer == hits[len(hits)-1] {
		x.always = root.longer
	}
	switch {
	case len(l.Rules) <= maxSmall:
		x.maxShort = -1
	case root.sieve != nil && root.sieve.last > root.longer && root.sieve.skims():
		x.maxShort = maxBeforeSieve
	}
	return x
}

// last returns the last rule that matches resource.
func (x *index) last(resource string) Hit {
	if len(resource) <= x.maxShort {
		if t := x.table.Load(); t != nil {
			if best, ok := t.last(resource); ok {
				return best
			}
		}
		x.learn(resource)
	}
	return x.lookUp(resource)
}

// learn teaches the automaton a resource that the table lacks, if that would pay and nobody has to wait.
func (x *index) learn(resource string) {
	t := x.owner
	if t.lookUps.Load() < lookUpsBeforeLearning {
		t.lookUps.Add(1)
		return
	}
	if t.room.Load() < 0 || !isASCII(resource) || !t.mu.TryLock() {
		return
	}
	defer t.mu.Unlock()
	maxSize := int(t.room.Load())
	if x.automaton == nil {
		x.automaton = newAutomaton(x.list, x.list.rulesFor(x.action, x.fold), x.fold)
	} else {
		maxSize += x.automaton.size()
	}
	if table := x.automaton.learn(resource, maxSize); table != nil {
		x.table.Store(table)
	}
	t.room.Store(int64(maxSize - x.automaton.size()))
}

// lookUp is last without the table.
func (x *index) lookUp(resource string) Hit {
	deepest := x.descend(resource, x.fold)
	best := deepest.longer
	if deepest.depth == len(resource) {
		best = deepest.exact
	}
	for s := deepest.sieve; s != nil; s = s.above {
		if s.last > best {
			best = s.search(resource[s.depth:], best, nil)
		}
	}
	return best
}

// appendAll appends every rule that matches resource, in no order.
func (x *index) appendAll(hits []Hit, resource string) []Hit {
	deepest := x.descend(resource, x.fold)
	for s := deepest; s != nil; s = x.above(s) {
		for _, f := range s.forms {
			if f.rest == "*" || s.depth == len(resource) {
				hits = append(hits, f.hit)
			}
		}
	}
	var tails []*tail
	for s := deepest.sieve; s != nil; s = s.above {
		s.search(resource[s.depth:], 0, &tails)
	}
	slices.SortFunc(tails, func(a, b *tail) int { return cmp.Compare(a.hit, b.hit) })
	for _, t := range slices.Compact(tails) {
		for _, f := range t.forms {
			hits = append(hits, f.hit)
		}
	}
	return hits
}
