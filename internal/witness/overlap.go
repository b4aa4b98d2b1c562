package witness

import "slices"

// Overlapping returns every rule's pattern that exceeds limit and shares a request
// with all the given patterns. It may return others too, as it judges only by the
// literals at the ends.
func (s *Space) Overlapping(limit Ranks, patterns ...*Pattern) []*Pattern {
	if !s.spend(1) {
		return nil
	}
	t := &s.trie
	t.visit++
	set := s.skipField(patterns, 0, nil, &limit)
	set = s.skipField(patterns, 1, set, &limit)

	var found []*Pattern
	for _, c := range set {
		for _, f := range t.nodes[c.node()].forms {
			p := f.pattern
			clashes := func(other *Pattern) bool {
				n, ok := sharedSuffix(p, other)
				return !s.spend(1+n/stepsPerUnit) || !ok
			}
			if p.seen != t.visit && p.Ranks.exceeds(&limit) && !slices.ContainsFunc(patterns, clashes) {
				p.seen, found = t.visit, append(found, p)
			}
		}
	}
	return found
}

// skipField returns the places just past field i of the rules that agree with
// the longest of the patterns' prefixes. Field 0 starts at the root.
func (s *Space) skipField(patterns []*Pattern, i int, from []cursor, limit *Ranks) []cursor {
	t := &s.trie
	if i == 0 {
		from = []cursor{noCursor}
	}
	var set, spare []cursor
	for _, c := range from {
		set, _ = t.enter(set, c, limit)
	}
	var prefix []uint16
	for _, p := range patterns {
		if own := p.prefix(i); len(own) > len(prefix) {
			prefix = own
		}
	}
	for _, u := range prefix {
		if !s.spend(1 + len(set)) {
			return nil
		}
		spare, _ = t.follow(spare[:0], set, u, limit)
		set, spare = spare, set
	}

	var past []cursor
	mark := 2*t.visit + i // each call of Overlapping passes two fields
	for len(set) > 0 && s.spend(1) {
		index := set[len(set)-1].node()
		set = set[:len(set)-1]
		switch n := &t.nodes[index]; {
		case n.seen == mark || !n.ceiling.exceeds(limit):
		case index != 0 && n.path[len(n.path)-1] == end && n.inResource == (i == 1):
			n.seen = mark
			past = append(past, at(index, len(n.path)))
		case i == 0 && n.inResource: // entered early by follow, and again from past
		default:
			n.seen = mark
			for child := n.low; child < n.high; child++ {
				set = append(set, at(child, 0))
			}
		}
	}
	return past
}
