package witness

import (
	"cmp"
	"slices"
)

// A trie holds the forms of all rules, wildcards included, as one
// nondeterministic automaton. Parents precede their children.
type trie struct {
	nodes []node
	visit int // counts the calls of Overlapping
}

// A node stands for a run of units with no branch, and no end before its last.
type node struct {
	path       []uint16 // from the root to the last of its own units
	forms      []form   // those that end here, if it is a leaf
	ceiling    Ranks    // the last rules at or below it
	low, high  int32    // its children, sorted by first
	star, one  int32    // the children that start with these, or 0
	first      uint16   // of its own units
	inResource bool
	seen       int // the last call of Overlapping that met it
}

// A cursor is a place in the trie: a node, and how much of its path has been read.
type cursor uint64

const noCursor cursor = 0 // the first root too, to which nothing leads

func at(node int32, depth int) cursor { return cursor(node)<<32 | cursor(depth) }
func (c cursor) node() int32          { return int32(c >> 32) }
func (c cursor) depth() int           { return int(uint32(c)) }

// grow adds a root, and the nodes for forms below it.
func (t *trie) grow(forms []form, b *budget) {
	root := len(t.nodes)
	t.nodes = append(t.nodes, node{forms: forms})
	for i := root; i < len(t.nodes); i++ {
		n := t.nodes[i]
		depth := len(n.path)
		if len(n.forms) == 0 || depth == len(n.forms[0].units) {
			continue
		}
		slices.SortFunc(n.forms, func(a, b form) int { return cmp.Compare(a.units[depth], b.units[depth]) })
		n.low = int32(len(t.nodes))
		for len(n.forms) > 0 {
			child := branch(n.forms, depth, b)
			child.inResource = n.inResource || depth > 0 && n.path[depth-1] == end
			switch child.first {
			case star:
				n.star = int32(len(t.nodes))
			case one:
				n.one = int32(len(t.nodes))
			}
			t.nodes, n.forms = append(t.nodes, child), n.forms[len(child.forms):]
		}
		n.high = int32(len(t.nodes))
		t.nodes[i] = n
		if b.err != nil {
			return
		}
	}
	t.setCeilings(root)
}

// branch returns the node for the leading forms that agree at depth.
func branch(forms []form, depth int, b *budget) node {
	units := forms[0].units
	differs := func(f form) bool { return f.units[depth] != units[depth] }
	if size := slices.IndexFunc(forms, differs); size >= 0 {
		forms = forms[:size]
	}
	first := units[depth]
	depth++ // which moves the place that differs looks at
	for b.spend(len(forms)/stepsPerUnit) && units[depth-1] != end && !slices.ContainsFunc(forms, differs) {
		depth++
	}
	return node{path: units[:depth], forms: forms, first: first}
}

func (t *trie) setCeilings(root int) {
	for i := len(t.nodes) - 1; i >= root; i-- {
		t.setCeiling(&t.nodes[i])
	}
}

func (t *trie) setCeiling(n *node) {
	n.ceiling = nowhere
	for _, f := range n.forms {
		n.ceiling.raise(&f.pattern.Ranks)
	}
	for child := n.low; child < n.high; child++ {
		n.ceiling.raise(&t.nodes[child].ceiling)
	}
}

// resetCeilings sets those on the way from the first root to a form, and returns the steps that it took.
func (t *trie) resetCeilings(f form) (steps int) {
	way := []*node{&t.nodes[0]}
	for n := way[0]; len(n.path) < len(f.units); {
		n = &t.nodes[t.child(n, f.units[len(n.path)])]
		way = append(way, n)
	}
	for _, n := range slices.Backward(way) {
		t.setCeiling(n)
		steps += 1 + int(n.high-n.low)/stepsPerUnit
	}
	return steps
}

// next returns the place after c that is spelled u, if a rule there exceeds limit.
func (t *trie) next(c cursor, u uint16, limit *Ranks) cursor {
	n := &t.nodes[c.node()]
	if c.depth() < len(n.path) {
		if n.path[c.depth()] == u {
			return c + 1
		}
		return noCursor
	}
	if child := t.child(n, u); child != 0 && t.nodes[child].ceiling.exceeds(limit) {
		return at(child, c.depth()+1)
	}
	return noCursor
}

func (t *trie) child(n *node, u uint16) int32 {
	switch u {
	case star:
		return n.star
	case one:
		return n.one
	}
	for low, high := n.low, n.high; low < high; {
		switch mid := (low + high) / 2; {
		case t.nodes[mid].first < u:
			low = mid + 1
		case t.nodes[mid].first > u:
			high = mid
		default:
			return mid
		}
	}
	return 0
}

func (t *trie) inStar(c cursor) bool {
	return c.depth() > 0 && t.nodes[c.node()].path[c.depth()-1] == star
}

// enter appends c to set, and the star after it, which may take nothing.
// It reports whether a rule that exceeds limit now matches whatever follows.
func (t *trie) enter(set []cursor, c cursor, limit *Ranks) (_ []cursor, matched bool) {
	set = append(set, c)
	c = t.next(c, star, limit)
	if c == noCursor {
		return set, false
	}
	return append(set, c), t.nodes[c.node()].inResource && t.next(c, end, limit) != noCursor
}

// follow appends to set the places that reading u leads to, among the rules that
// exceed limit. It reports whether one of them now matches whatever follows.
func (t *trie) follow(set, from []cursor, u uint16, limit *Ranks) (_ []cursor, matched bool) {
	first := len(set)
	for _, c := range from {
		var taken [2]cursor
		if u != filler {
			taken[0] = t.next(c, u, limit)
		}
		if u == end {
			matched = matched || taken[0] != noCursor && t.nodes[taken[0].node()].inResource
		} else {
			taken[1] = t.next(c, one, limit)
			if t.inStar(c) {
				set = append(set, c)
			}
		}
		for _, c := range taken {
			if c != noCursor {
				var sure bool
				set, sure = t.enter(set, c, limit)
				matched = matched || sure
			}
		}
	}
	return set[:first+len(t.reduce(set[first:]))], matched
}

// reduce sorts set and drops what adds nothing: repeats, and places that must
// still pass a star which the set has reached.
func (t *trie) reduce(set []cursor) []cursor {
	slices.Sort(set)
	kept := set[:0]
	for _, c := range set {
		for n := len(kept); n > 0 && kept[n-1].node() == c.node() && (kept[n-1] == c || t.inStar(c)); n-- {
			kept = kept[:n-1]
		}
		kept = append(kept, c)
	}
	return kept
}
