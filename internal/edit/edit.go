// Package edit changes the maps and lists of a JSONC or YAML text, and leaves every other byte as it is.
//
// It parses nothing itself. It follows the value that package tree has read, and
// notes where each part is written. What is not written where its value says,
// such as a YAML alias, is Opaque and cannot be changed. No change deletes a comment.
package edit

import (
	"iter"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/tree"
)

// A Document is a text, and the changes that have been made to it.
type Document struct {
	Root *Node

	text          string
	yaml          bool
	takesComments bool
	comments      []span // in order
	step          string // one level of indentation, if the text shows it
	keys          map[tree.Pos]*Item
	values        map[tree.Pos]*Node
}

type span struct{ start, end int }

// A Kind is the shape of a Node.
type Kind uint8

// The kinds. An Opaque node has no items, whatever it stands for.
const (
	Opaque Kind = iota
	Scalar
	Map
	List
)

// A Node is a value.
type Node struct {
	Kind  Kind
	Text  string // of a Scalar, without its quotes
	Bool  bool   // of a Scalar that is true
	Owner *Item  // nil for the root
	// Anchored is what an Opaque node holds after its anchor, if that is all that makes it so.
	// It is only to be read, since a change would reach every alias.
	Anchored *Node

	span              // zero for a new node
	respelled bool    // Text has changed
	block     bool    // YAML without brackets
	open      int     // where the first gap starts, after any bracket and the comment beside it
	items     []*Item // with those that are gone
	removed   int     // the items that are gone
	first     *Item   // as it was written, if there were any
	last      *Item
	byKey     map[string][]*Item // made when it is first needed
}

// An Item is an entry of a map, or an element of a list.
type Item struct {
	Key    string
	Value  *Node
	Parent *Node

	layout        // zero for a new item
	renamed       bool
	rewritten     bool     // its value has another shape than was written
	gone          bool     // only its comments remain
	placed        bool     // it stands where it was written
	above, beside []string // the comments of an item that is not placed
}

// A layout is where the parts of an item are written, in this order.
type layout struct {
	gap    int // the end of whatever comes before
	from   int // the comments that belong to it
	start  int // its key, dash or value
	keyEnd int
	value  int
	end    int
	comma  int // or 0
	to     int // the end of the comment beside it
}

// NewScalar returns a text value.
func NewScalar(text string) *Node { return &Node{Kind: Scalar, Text: text} }

// NewNode returns a Map or a List of some new items.
func NewNode(kind Kind, items ...*Item) *Node {
	n := &Node{Kind: kind}
	for _, it := range items {
		n.Append(it)
	}
	return n
}

// NewItem returns an item for a map or, with no key, for a list.
func NewItem(key string, value *Node) *Item {
	value.Owner = &Item{Key: key, Value: value}
	return value.Owner
}

// Key returns the item whose key was written at a place, or nil.
func (d *Document) Key(at tree.Pos) *Item {
	if it := d.keys[at]; it != nil && d.holds(it.Parent) {
		return it
	}
	return nil
}

// Value returns the value that was written at a place, or nil.
func (d *Document) Value(at tree.Pos) *Node {
	if n := d.values[at]; n != nil && d.holds(n) {
		return n
	}
	return nil
}

// holds reports whether n is part of the document, and not of something that turned out to be Opaque.
func (d *Document) holds(n *Node) bool {
	for n.Owner != nil {
		n = n.Owner.Parent
	}
	return n == d.Root
}

// Source returns an item as it was written, without the comments around it.
func (d *Document) Source(it *Item) string { return d.text[it.start:it.end] }

// Extent returns the offsets between which an item was written, with its comments.
func (it *Item) Extent() (from, to int) { return it.from, it.to }

// Extent returns the offsets between which a value was written.
func (n *Node) Extent() (from, to int) { return n.start, n.end }

// Items returns the items of n in the order of the text, with any repeated keys.
func (n *Node) Items() []*Item {
	return slices.DeleteFunc(slices.Clone(n.items), func(it *Item) bool { return it.gone })
}

// Indexed yields the items of n with their indexes.
func (n *Node) Indexed() iter.Seq2[int, *Item] {
	return func(yield func(int, *Item) bool) {
		for i, it := range n.items {
			if !it.gone && !yield(i, it) {
				return
			}
		}
	}
}

// Len returns the index after the last item.
func (n *Node) Len() int { return len(n.items) }

// Count returns the number of items that n has now.
func (n *Node) Count() int { return len(n.items) - n.removed }

// IsEmpty reports whether n has no items.
func (n *Node) IsEmpty() bool { return n.Count() == 0 }

// All returns the items of a map that have a key. The first gives it its position, and the last its value.
func (n *Node) All(key string) []*Item { return slices.Clone(n.withKey(key)) }

func (n *Node) withKey(key string) []*Item {
	if n.byKey == nil && n.Kind == Map {
		n.byKey = map[string][]*Item{}
		for _, it := range n.Indexed() {
			n.byKey[it.Key] = append(n.byKey[it.Key], it)
		}
	}
	return n.byKey[key]
}

// unlist takes an item out of the index of keys.
func (n *Node) unlist(it *Item) {
	all := n.byKey[it.Key]
	switch i := slices.Index(all, it); {
	case i == 0: // repeats go from the first on, which must not shift the rest each time
		n.byKey[it.Key] = all[1:]
	case i > 0:
		n.byKey[it.Key] = slices.Delete(all, i, i+1)
	}
}

// First returns the item that gives a key its position, or nil.
func (n *Node) First(key string) *Item {
	all := n.withKey(key)
	if len(all) == 0 {
		return nil
	}
	return all[0]
}

// Get returns the item that gives a key its value, or nil.
func (n *Node) Get(key string) *Item {
	all := n.withKey(key)
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1]
}

// Index orders the items of one node.
func (it *Item) Index() int { return slices.Index(it.Parent.items, it) }

// WasBefore reports whether both items were in the text, and this one came first.
func (it *Item) WasBefore(other *Item) bool { return it.end > 0 && it.end <= other.start }

// IsGone reports whether the item, or one that holds it, has been removed.
func (it *Item) IsGone() bool { return it != nil && (it.gone || it.Parent.Owner.IsGone()) }

// Append adds a new item after all others.
func (n *Node) Append(it *Item) { n.Insert(len(n.items), it) }

// Insert adds an item at an index, as [Item.Index] gives them. A map must not have its key yet.
func (n *Node) Insert(index int, it *Item) {
	it.Parent, n.items = n, slices.Insert(n.items, index, it)
	if n.byKey != nil && !slices.Contains(n.byKey[it.Key], it) {
		n.byKey[it.Key] = append(n.byKey[it.Key], it)
	}
}

// Set changes the text of a Scalar.
func (n *Node) Set(text string) {
	n.respelled = n.respelled || text != n.Text
	n.Text = text
}

// Rename changes an item's key. No other item of its map may have the new one.
func (it *Item) Rename(key string) {
	if key == it.Key {
		return
	}
	n := it.Parent
	n.unlist(it)
	it.Key, it.renamed = key, true
	if n.byKey != nil && !it.gone {
		n.byKey[key] = []*Item{it}
	}
}

// Remove takes an item out. Its comments stay.
func (d *Document) Remove(it *Item) {
	if it.gone {
		return
	}
	d.lift(it)
	switch {
	case it.Value.Kind == Map && it.Value.IsEmpty(): // some of its comments may have moved away
		it.beside = append(d.commentsLeftIn(it), it.beside...)
	case !it.rewritten:
		it.beside = append(d.commentsIn(it.start, it.end), it.beside...)
	}
	it.gone = true
	it.Parent.removed++
	it.Parent.unlist(it)
}

// lift gives an item that is about to leave its place the comments around it.
func (d *Document) lift(it *Item) {
	if !it.placed {
		return
	}
	it.above = d.commentsIn(it.from, it.start)
	if !it.rewritten {
		it.beside = d.commentsIn(it.end, it.to)
	}
}

// commentsLeftIn returns the comments within an item whose own items are all gone.
func (d *Document) commentsLeftIn(it *Item) []string {
	n := it.Value
	left := d.commentsIn(n.start, n.open)
	tail := n.open
	for _, inner := range n.items {
		if inner.placed {
			left, tail = append(left, d.commentsIn(inner.gap, inner.from)...), inner.to
		}
		left = append(append(left, inner.above...), inner.beside...)
	}
	if it.rewritten {
		return left
	}
	return slices.Concat(d.commentsIn(it.start, it.value), left, d.commentsIn(tail, it.end))
}

// Move puts an item, with its comments, at another index of its node.
func (d *Document) Move(it *Item, index int) {
	n, from := it.Parent, it.Index()
	if index == from || index == from+1 {
		return
	}
	n.items[from] = &Item{Parent: n, Value: NewScalar(""), layout: it.layout, gone: true, placed: it.placed}
	n.removed++
	d.lift(it)
	it.placed = false
	n.Insert(index, it)
}

// TakeComments gives an item the comments of one that has been removed, from any document,
// unless it stands where it was written.
func (it *Item) TakeComments(removed *Item) {
	if it.placed {
		return
	}
	it.above, it.beside = append(it.above, removed.above...), append(it.beside, removed.beside...)
	removed.above, removed.beside = nil, nil
}

// Comment puts a line of words above a new item, if the document takes comments.
func (d *Document) Comment(it *Item, words string) {
	if words != "" && d.takesComments {
		it.above = append(it.above, inLanguage("# "+strings.Join(strings.Fields(words), " "), false))
	}
}

// Expand turns "key: value" into "key: {inner: value}", and returns the inner item.
func (d *Document) Expand(it *Item, inner string) *Item {
	child := NewItem(inner, it.Value)
	child.beside, it.beside = it.beside, nil
	if it.placed {
		child.beside = d.commentsIn(it.end, it.to)
	}
	child.beside = append(d.commentsIn(it.keyEnd, it.value), child.beside...)
	it.Value, it.rewritten = NewNode(Map, child), true
	it.Value.Owner = it
	return child
}

// Collapse turns "key: {inner: value}" into "key: text". The comments within it follow the text.
// A second call does nothing.
func (d *Document) Collapse(it *Item, text string) {
	if it.Value.Kind == Scalar {
		return
	}
	end := it.end
	if it.placed {
		end = it.to
	}
	it.beside = append(d.commentsIn(it.keyEnd, end), it.beside...)
	it.Value, it.rewritten = NewScalar(text), true
	it.Value.Owner = it
}

func (d *Document) spansIn(start, end int) []span {
	index := func(offset int) int {
		i, _ := slices.BinarySearchFunc(d.comments, offset, func(c span, offset int) int { return c.start - offset })
		return i
	}
	return d.comments[index(start):index(max(start, end))]
}

func (d *Document) commentsIn(start, end int) []string {
	var comments []string
	for _, c := range d.spansIn(start, end) {
		comments = append(comments, d.text[c.start:c.end])
	}
	return comments
}

// indentAt returns the space before an offset, and whether its line holds nothing else before it.
func (d *Document) indentAt(offset int) (indent string, startsLine bool) {
	before := strings.TrimRight(d.text[:offset], " \t")
	return d.text[len(before):offset], before == "" || isBreak(before[len(before)-1])
}

func isBreak(c byte) bool { return c == '\n' || c == '\r' }

// breaks counts the line breaks in s.
func breaks(s string) int {
	return strings.Count(s, "\n") + strings.Count(s, "\r") - strings.Count(s, "\r\n")
}

// Comments yields the start and the end of each comment between two offsets.
func (d *Document) Comments(from, to int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for _, c := range d.spansIn(from, to) {
			if !yield(c.start, c.end) {
				return
			}
		}
	}
}
