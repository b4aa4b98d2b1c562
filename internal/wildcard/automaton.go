package wildcard

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
)

// An automaton is a trie made deterministic, a step at a time. It answers nothing
// itself: it learns the steps that ASCII text takes, and copies them to a table.
type automaton struct {
	alphabet
	trie    trie
	start   step
	states  []state
	byNodes map[string]uint32 // state by the ids of its nodes
	steps   int               // in all states
	bytes   int               // held by states, and by their copies in the table
	rules   int
	maxWork int // the trie's work at which building pauses
	copied  int // steps in the newest table
	detours int // steps taken here since it was made
	nodes   []*node
	key     []byte
}

// A state is a set of nodes, with the steps out of it that have been built.
type state struct {
	nodes   []*node
	columns []uint8 // of each step
	steps   []step
	offset  uint32 // of its row in the newest table
}

// A step leads to a state, and says what is known there.
//
// A reader keeps the greatest sure rule that it has passed, and stops when no rule
// ahead can beat it. Because that rule rides with the reader, texts that differ
// only in it share their states from then on.
type step struct {
	to      uint32
	sure    Hit // the last rule that is now known to match
	ceiling Hit // the last rule that could still match
}

// Building may cost initialWork, plus workPerRule for each rule, which is more than
// ordinary rules need at once. Each call that comes here earns a little more: about
// what a scan would cost. So rules with too many states slow no call by much.
const (
	initialWork = 1 << 15
	workPerRule = 64
	workPerCall = 64 // plus a quarter for each rule
	workPerStep = 4
)

// detoursPerCopy is how many steps taken here cost as much as copying one to a table.
const detoursPerCopy = 8

// What the parts cost in memory, with their share of slack in slices and maps.
const automatonBytes, bytesPerState, bytesPerNode, bytesPerStep = 6 << 10, 192, 14, 64

func newAutomaton(l *List, hits []Hit, fold bool) *automaton {
	a := &automaton{
		alphabet: newAlphabet(l, hits, fold),
		trie:     newTrie(l, hits, fold),
		byNodes:  map[string]uint32{},
		bytes:    automatonBytes,
		rules:    len(hits),
		copied:   -1,
	}
	a.maxWork = a.allowance()
	a.start = a.stepTo(a.trie.start())
	return a
}

// allowance returns the most work that can be saved up.
func (a *automaton) allowance() int { return initialWork + workPerRule*a.rules }

// size returns about how many bytes the automaton and its table hold.
func (a *automaton) size() int { return a.bytes + a.trie.bytes }

// learn builds the steps for ASCII text and its end, for as long as they can matter
// and it may work, and until its size passes maxSize. Once calls have spent as long
// here as a new table would take to make, or at maxSize, it returns one.
func (a *automaton) learn(text string, maxSize int) *table {
	saved := a.maxWork - a.trie.work
	a.maxWork = a.trie.work + min(saved+workPerCall+a.rules/4, a.allowance())
	s, best := a.start, a.start.sure
	for i := 0; i <= len(text) && s.ceiling > best; i++ {
		column := uint8(endColumn)
		if i < len(text) {
			column = a.columns[text[i]]
		}
		from := &a.states[s.to]
		if k := bytes.IndexByte(from.columns, column); k >= 0 {
			s = from.steps[k]
		} else if a.size() <= maxSize && a.trie.work <= a.maxWork {
			s = a.build(s.to, column)
		} else {
			break
		}
		best = max(best, s.sure)
		a.detours++
	}
	if a.copied == a.steps || a.detours < detoursPerCopy*a.steps && a.size() <= maxSize {
		return nil
	}
	a.copied, a.detours = a.steps, 0
	return newTable(a)
}

// build adds the step out of a state in a column.
func (a *automaton) build(from uint32, column uint8) step {
	a.nodes = a.trie.follow(a.nodes[:0], a.states[from].nodes, a.symbols[column])
	s := a.stepTo(a.nodes)
	state := &a.states[from]
	state.columns, state.steps = append(state.columns, column), append(state.steps, s)
	a.steps++
	a.bytes += bytesPerStep
	a.trie.work += workPerStep
	return s
}

// stepTo returns a step to the state for a set of nodes, which it may reorder.
// Nodes that cannot beat a sure rule are left out.
func (a *automaton) stepTo(nodes []*node) (s step) {
	for _, n := range nodes {
		s.sure, s.ceiling = max(s.sure, n.sure), max(s.ceiling, n.ceiling)
	}
	nodes = slices.DeleteFunc(nodes, func(n *node) bool { return n.ceiling <= s.sure })
	slices.SortFunc(nodes, func(m, n *node) int { return cmp.Compare(m.id, n.id) })
	a.key = a.key[:0]
	for _, n := range nodes {
		a.key = binary.LittleEndian.AppendUint32(a.key, n.id)
	}
	var known bool
	s.to, known = a.byNodes[string(a.key)]
	if !known {
		s.to = uint32(len(a.states))
		a.byNodes[string(a.key)] = s.to
		a.states = append(a.states, state{nodes: slices.Clone(nodes)})
		a.bytes += bytesPerState + bytesPerNode*len(nodes)
	}
	return s
}
