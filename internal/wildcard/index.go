package wildcard

import (
	"cmp"
	"slices"
)

// An index matches resources against the rules for one action.
type index struct {
	key      uint64 // of action
	action   string
	next     *index // in its chain of the table
	lastRule Hit
	always   Hit // that rule, if it matches every resource
	prefixes
}

// newIndex returns the index for an action, and about the bytes that it takes.
func newIndex(l *List, action string, fold bool) (x *index, size int) {
	hits := l.rulesFor(action, fold)
	x = &index{key: keyOf(action), action: action, prefixes: newPrefixes(l, hits, fold)}
	if len(hits) > 0 {
		x.lastRule = hits[len(hits)-1]
	}
	if x.stops[0].longer == x.lastRule {
		x.always = x.lastRule
	}
	const forkBytes, ruleBytes = 12, 512 // a rule's is enough for a sieve of its own
	return x, len(action) + forkBytes*len(x.forks) + ruleBytes*len(hits)
}

// last returns the last rule that matches resource. Unless known is empty, only the tag is wanted:
// it may then return another rule, if that has the same tag or both tags are known.
func (x *index) last(resource string, known tagSet) Hit {
	var m matches
	if x.floating != nil && x.floating.last > x.stops[0].longer {
		m.best = x.stops[0].longer
		x.floating.search(resource, &m)
	}
	deepest := x.descend(resource)
	plain := deepest.longer
	if deepest.depth == len(resource) {
		plain = deepest.exact
	}
	m.best = max(m.best, plain)
	for s := deepest.sieve; s != nil; s = s.above {
		possible := s.tags | m.best.tags()
		if known != 0 && (possible == m.best.tags() || possible&^known == 0) {
			break
		}
		if s.last > m.best {
			s.search(resource[s.depth:], &m)
		}
	}
	return m.best
}

// appendAll appends every rule that matches resource, in no order.
func (x *index) appendAll(hits []Hit, resource string) []Hit {
	deepest := x.descend(resource)
	for s := deepest; s != nil; s = x.above(s) {
		for _, f := range s.forms {
			if f.rest == "*" || s.depth == len(resource) {
				hits = append(hits, f.hit)
			}
		}
	}
	var tails []*tail
	m := matches{all: &tails}
	if x.floating != nil {
		x.floating.search(resource, &m)
	}
	for s := deepest.sieve; s != nil; s = s.above {
		s.search(resource[s.depth:], &m)
	}
	slices.SortFunc(tails, func(a, b *tail) int { return cmp.Compare(a.hit, b.hit) })
	for _, t := range slices.Compact(tails) {
		for _, f := range t.forms {
			hits = append(hits, f.hit)
		}
	}
	return hits
}
