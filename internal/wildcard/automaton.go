package wildcard

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// An automaton is a trie made deterministic, a step at a time.
type automaton struct {
	alphabet
	done atomic.Bool // it is full, and the table holds all of it

	mu       sync.Mutex // guards the rest
	trie     trie
	start    step
	states   []state
	byNodes  map[string]uint32 // state by the ids of its nodes
	actions  []actionStep
	steps    int // in all states
	bytes    int // held by states, and by their copies in the table
	maxBytes int
	maxWork  int  // the trie's work at which building pauses
	stale    bool // the table lacks something
	detours  int  // steps taken here since the table was made
	nodes    []*node
	key      []byte
}

// A state is a set of nodes, with the steps out of it that have been built.
type state struct {
	nodes  []*node
	exits  []exit
	offset uint32 // of its row in the newest table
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

type exit struct {
	column uint32
	step   step
}

type actionStep struct {
	name  string
	start step
}

// Building may cost initialWork, plus workPerRule for each rule, which is more than
// ordinary rules need at once. Each call that comes here earns a little more: about
// what a scan costs. So rules with too many states slow no call by much.
const (
	initialWork = 1 << 15
	workPerRule = 64
	workPerCall = 64 // plus a quarter for each rule
	workPerStep = 4
)

// detoursPerCopy is how many steps taken here cost as much as copying one to a table.
const detoursPerCopy = 8

// What the parts cost in memory, with their share of slack in slices and maps.
const bytesPerState, bytesPerNode, bytesPerStep = 160, 14, 64

func newAutomaton(l *List, fold bool, maxBytes int) *automaton {
	a := &automaton{
		alphabet: newAlphabet(l.Rules, fold),
		trie:     newTrie(l, fold),
		byNodes:  map[string]uint32{},
		maxBytes: maxBytes,
	}
	a.maxWork = a.allowance()
	a.start = a.stepTo(a.trie.start())
	return a
}

// last returns the last rule that matches, or false if that needs a step that
// cannot be built now. Once calls have spent as long here as a new table would
// take to make, it stores one in current.
func (a *automaton) last(action, resource string, current *atomic.Pointer[table]) (best Hit, ok bool) {
	if a.done.Load() {
		return 0, false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.maxWork = a.trie.work + min(a.maxWork-a.trie.work+workPerCall+len(a.trie.list.Rules)/4, a.allowance())
	start, _, ok := a.read(a.start, action)
	if ok {
		a.remember(action, start)
		_, best, ok = a.read(start, resource)
	}
	if a.stale && (a.detours > detoursPerCopy*a.steps || a.full()) {
		current.Store(newTable(a))
		a.stale, a.detours = false, 0
	}
	a.done.Store(a.full() && len(a.symbols) <= notASCIIColumn)
	return best, ok
}

// allowance returns the most work that can be saved up.
func (a *automaton) allowance() int { return initialWork + workPerRule*len(a.trie.list.Rules) }

func (a *automaton) full() bool { return a.bytes+a.trie.bytes > a.maxBytes }

func (a *automaton) remember(action string, start step) {
	if action == "" || len(action) > maxActionName || len(a.actions) == maxActions ||
		slices.ContainsFunc(a.actions, func(known actionStep) bool { return known.name == action }) {
		return
	}
	a.actions, a.stale = append(a.actions, actionStep{strings.Clone(action), start}), true
}

// read takes the steps for text and its end, starting after s, for as long as they
// can matter. It returns the last step and the last rule that matched.
func (a *automaton) read(s step, text string) (last step, best Hit, ok bool) {
	best, ok = s.sure, true
	for i := 0; ok && i <= len(text) && s.ceiling > best; best = max(best, s.sure) {
		var column uint32
		column, i = a.column(text, i)
		s, ok = a.take(s.to, column)
	}
	return s, best, ok
}

// take returns a step out of a state, and builds it if it must and may.
func (a *automaton) take(from, column uint32) (step, bool) {
	a.detours++
	exits := a.states[from].exits
	for i := range exits {
		if exits[i].column == column {
			return exits[i].step, true
		}
	}
	if a.full() || a.trie.work > a.maxWork {
		return step{}, false
	}
	a.nodes = a.trie.follow(a.nodes[:0], a.states[from].nodes, a.symbols[column])
	s := a.stepTo(a.nodes)
	a.states[from].exits = append(a.states[from].exits, exit{column, s})
	a.steps++
	a.bytes += bytesPerStep
	a.trie.work += workPerStep
	a.stale = true
	return s, true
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
	if s.to, known = a.byNodes[string(a.key)]; !known {
		s.to = uint32(len(a.states))
		a.byNodes[string(a.key)] = s.to
		a.states = append(a.states, state{nodes: slices.Clone(nodes)})
		a.bytes += bytesPerState + bytesPerNode*len(nodes)
	}
	return s
}
