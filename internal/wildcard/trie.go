package wildcard

import (
	"cmp"
	"slices"
)

// A symbol is a canonical unit, or the end of a pattern.
type symbol int32

const end symbol = 1 << 16

// A trie merges the resource patterns of some rules, each followed by end.
type trie struct {
	root node
	fold bool

	nodes uint32 // made so far
	step  uint32 // calls of follow so far
	work  int    // nodes and cursors touched so far
	bytes int    // held by nodes and cursors
}

// A node stands for a prefix that some rules share. It is born holding their
// cursors, and trades them for children when text first reaches it.
type node struct {
	cursors  []cursor
	children []node // sorted by symbol
	symbol   symbol // the last of the prefix
	id       uint32
	entered  uint32 // the last step that reached it
	ceiling  Hit    // the last rule with this prefix
	sure     Hit    // the last rule that matches, whatever follows this prefix
}

// A cursor is what remains of one form of one pattern.
type cursor struct {
	pattern string
	offset  int32
	hit     Hit
	passed  symbol // the last that it moved over
}

const nodeBytes, cursorBytes = 72, 32

func newTrie(l *List, hits []Hit, fold bool) trie {
	t := trie{root: node{cursors: make([]cursor, 0, len(hits))}, fold: fold}
	for _, hit := range hits {
		if bare, ok := Bare(l.resource(hit)); ok {
			t.root.cursors = append(t.root.cursors, cursor{pattern: bare, hit: hit})
		}
		t.root.cursors = append(t.root.cursors, cursor{pattern: l.resource(hit), hit: hit})
		t.root.ceiling = hit
	}
	t.bytes = cap(t.root.cursors) * cursorBytes
	return t
}

// start returns the nodes at which text stands before any of it is read.
func (t *trie) start() []*node {
	t.step++
	return t.enter(nil, &t.root)
}

// follow appends to set the nodes that reading s leads to. Text that is a star
// or a question mark is only what those wildcards take.
func (t *trie) follow(set, from []*node, s symbol) []*node {
	t.step++
	t.work += len(from)
	for _, n := range from {
		if s != end {
			if n.symbol == Star {
				set = t.enter(set, n)
			}
			set = t.enter(set, t.child(n, One))
		}
		if s != Star {
			set = t.enter(set, t.child(n, s))
		}
	}
	return set
}

// enter adds n to set, and any star that follows it, since that may take nothing.
func (t *trie) enter(set []*node, n *node) []*node {
	if n == nil || n.entered == t.step {
		return set
	}
	n.entered = t.step
	set = append(set, n)
	if n.sure == n.ceiling {
		return set
	}
	return t.enter(set, t.child(n, Star))
}

func (t *trie) child(n *node, s symbol) *node {
	if n.cursors != nil {
		t.expand(n)
	}
	for low, high := 0, len(n.children); low < high; {
		switch mid := (low + high) / 2; {
		case n.children[mid].symbol < s:
			low = mid + 1
		case n.children[mid].symbol > s:
			high = mid
		default:
			return &n.children[mid]
		}
	}
	return nil
}

// expand moves n's cursors on by one symbol, and shares them out among new children.
func (t *trie) expand(n *node) {
	rest := n.cursors
	n.cursors = nil
	t.work += len(rest)
	for i := range rest {
		t.advance(&rest[i])
	}
	slices.SortFunc(rest, func(a, b cursor) int { return cmp.Compare(a.passed, b.passed) })
	for len(rest) > 0 {
		size := 1
		for size < len(rest) && rest[size].passed == rest[0].passed {
			size++
		}
		n.children = append(n.children, t.newNode(rest[:size]))
		rest = rest[size:]
	}
	t.bytes += cap(n.children) * nodeBytes
}

// advance moves c over its next symbol. A run of stars is one symbol.
func (t *trie) advance(c *cursor) {
	if int(c.offset) == len(c.pattern) {
		c.passed = end
		return
	}
	u, i := next(c.pattern, int(c.offset), t.fold)
	for u == Star && i < len(c.pattern) && c.pattern[i] == Star {
		i++
	}
	c.passed, c.offset = symbol(u), int32(i)
}

// newNode returns the node for cursors that have just passed the same symbol.
func (t *trie) newNode(cursors []cursor) node {
	t.nodes++
	n := node{cursors: cursors, symbol: cursors[0].passed, id: t.nodes}
	for _, c := range cursors {
		n.ceiling = max(n.ceiling, c.hit)
		if n.symbol == end || n.symbol == Star && int(c.offset) == len(c.pattern) {
			n.sure = max(n.sure, c.hit)
		}
	}
	return n
}
