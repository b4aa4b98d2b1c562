package wildcard

import "sync/atomic"

// A Rule is two patterns, and a tag from 0 to 3 that a [Hit] carries back.
type Rule struct {
	Action, Resource string
	Tag              uint8
}

// A Hit is a rule that matched. The later rule has the greater Hit, and the
// zero Hit means that none matched.
type Hit uint32

const tagBits = 2

func (l *List) hit(i int) Hit { return Hit(i+1)<<tagBits | Hit(l.Rules[i].Tag) }

// Index returns the rule's position in its list, or -1 for the zero Hit.
func (h Hit) Index() int { return int(h>>tagBits) - 1 }

// Tag returns the rule's tag, or 0 for the zero Hit.
func (h Hit) Tag() uint8 { return uint8(h & (1<<tagBits - 1)) }

// A List is rules in order. It is safe for concurrent use, and Rules must not
// change after the first.
type List struct {
	Rules []Rule

	indexes [2]index // without and with folding
}

// An index is the fast form of a list.
type index struct {
	table     atomic.Pointer[table]
	automaton atomic.Pointer[automaton]
	scans     atomic.Int32
}

func (l *List) index(fold bool) *index {
	if fold {
		return &l.indexes[1]
	}
	return &l.indexes[0]
}

// Last returns the last rule whose patterns match action and resource.
//
// Its body is the common case, a known action and ASCII text in the table, spelled
// out so that it makes no call. It takes no lock and writes nothing.
func (l *List) Last(action, resource string, fold bool) Hit {
	t := l.index(fold).table.Load()
	if t == nil {
		return l.lastSlow(action, resource, fold)
	}
	key, slot := actionKey(action)
	a := &t.actions[slot]
	if a.key != key || len(a.name) != len(action) || !keyIsWhole(action) {
		if a = t.actions.find(action); a.name == "" {
			return l.lastSlow(action, resource, fold)
		}
	}
	c := &a.start
	best, from := c.sure, c.to
	for i := 0; c.ceiling() > best; i++ {
		if uint(i) >= uint(len(resource)) {
			if c = &from[endColumn]; !c.in(endColumn) {
				return l.lastSlow(action, resource, fold)
			}
			return max(best, c.sure)
		}
		column := t.ascii[resource[i]]
		if c, from = &from[column], from[column].to; !c.in(column) {
			return l.lastSlow(action, resource, fold)
		}
		best = max(best, c.sure)
	}
	return best
}

// lastSlow is Last for any text: it tries the table, the automaton, then a scan.
func (l *List) lastSlow(action, resource string, fold bool) Hit {
	const scansBeforeIndex = 16 // about what an automaton costs to start
	x := l.index(fold)
	if t := x.table.Load(); t != nil {
		if best, ok := t.last(action, resource); ok {
			return best
		}
	}
	if a := x.automaton.Load(); a != nil {
		if best, ok := a.last(action, resource, &x.table); ok {
			return best
		}
	} else if x.scans.Add(1) == scansBeforeIndex {
		x.automaton.Store(newAutomaton(l, fold, 16<<20+len(l.Rules)<<10))
	}
	return l.Scan(len(l.Rules), action, resource, fold)
}

// Scan returns the last rule before position end that matches, by trying each.
func (l *List) Scan(end int, action, resource string, fold bool) Hit {
	// Rules for one action mostly stand together, so its pattern is matched once for a run.
	pattern, matches := "*", true
	canonical := canonicalBytes(fold)
	for i := end - 1; i >= 0; i-- {
		r := &l.Rules[i]
		if startsApart(r.Resource, resource, canonical) {
			continue
		}
		if r.Action != pattern {
			pattern, matches = r.Action, Match(r.Action, action, fold)
		}
		if matches && Match(r.Resource, resource, fold) {
			return l.hit(i)
		}
	}
	return 0
}
