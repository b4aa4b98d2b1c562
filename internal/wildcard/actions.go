package wildcard

import (
	"strings"
	"sync"
	"sync/atomic"
)

// An indexTable is a hash table of a list's indexes, by action. It is read without a lock.
type indexTable struct {
	chains [1 << chainBits]atomic.Pointer[index]
	room   atomic.Int64 // the bytes that indexes may still take
	mu     sync.Mutex   // held to build one
}

const (
	chainBits = 7

	// An index costs about as much to build as 16 scans for short resources.
	bytesPerScan    = 256
	scanBeforeIndex = 16 * bytesPerScan

	// A list's room is baseRoom, and roomPerRule for each rule. No index
	// counts as less than leastIndex, which keeps the chains short.
	baseRoom, roomPerRule, leastIndex = 16 << 20, 1 << 10, 16 << 10
)

// index returns the index for an action, or nil if the list must be scanned, which
// it counts on doing for a resource of the given length.
func (l *List) index(action string, length int, fold bool) *index {
	if t := l.indexes.Load(); t != nil {
		key := keyOf(action)
		for x := t.chain(key).Load(); x != nil; x = x.next {
			if x.key == key && len(x.action) == len(action) && x.fold == fold && (keyIsWhole(action) || x.action == action) {
				return x
			}
		}
	}
	return l.addIndex(action, length, fold)
}

// keyOf returns the first and last four bytes of a name, which compare faster than the name.
func keyOf(name string) uint64 {
	if len(name) < 4 {
		return 0
	}
	return uint64(wordOf(name[:4]))<<32 | uint64(wordOf(name[len(name)-4:]))
}

// keyIsWhole reports whether the key and the length of name tell it from every other.
func keyIsWhole(name string) bool { return 4 <= len(name) && len(name) <= 8 }

func (t *indexTable) chain(key uint64) *atomic.Pointer[index] {
	return &t.chains[key*0x9E3779B97F4A7C15>>(64-chainBits)]
}

func newIndexTable(room int) *indexTable {
	t := new(indexTable)
	t.room.Store(int64(room))
	return t
}

// addIndex is [List.index] for an action that has none yet.
func (l *List) addIndex(action string, length int, fold bool) *index {
	if l.indexes.Load() == nil {
		if l.scanned.Add(int64(bytesPerScan+len(action)+length)) < scanBeforeIndex {
			return nil
		}
		l.indexes.CompareAndSwap(nil, newIndexTable(baseRoom+roomPerRule*len(l.Rules)))
	}
	t := l.indexes.Load()
	if t.room.Load() <= 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	chain := t.chain(keyOf(action))
	for x := chain.Load(); x != nil; x = x.next {
		if x.action == action && x.fold == fold {
			return x // another goroutine came first
		}
	}
	x, size := newIndex(l, strings.Clone(action), fold)
	t.room.Add(-int64(max(size, leastIndex)))
	x.next = chain.Load()
	chain.Store(x)
	return x
}
