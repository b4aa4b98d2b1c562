package wildcard

import "slices"

// A table is a read-only copy of an automaton, laid out to stay in the processor's cache.
type table struct {
	alphabet
	start   cell
	actions actionTable
}

// A row holds the steps out of one state, by column.
//
// Most states have one or two steps, so the rows overlap and fill each other's
// gaps, and the steps that spell a literal mostly end up side by side. No two rows
// start at the same cell, so a cell is the row's own if it names the column that
// it was found in.
type row [notASCIIColumn + 1]cell

// A cell is a [step], in 16 bytes.
type cell struct {
	to   *row
	sure Hit
	mark uint32 // the ceiling, then 8 bits of column; 0 in a free cell
}

func (c *cell) ceiling() Hit         { return Hit(c.mark >> 8) }
func (c *cell) in(column uint8) bool { return uint8(c.mark) == column }

func newTable(a *automaton) *table {
	cells := make([]cell, a.layOut())
	newCell := func(s step, column uint32) cell {
		return cell{(*row)(cells[a.states[s.to].offset:]), s.sure, uint32(s.ceiling)<<8 | column}
	}
	for _, s := range a.states {
		for _, e := range s.exits {
			if e.column < notASCIIColumn {
				cells[s.offset+e.column] = newCell(e.step, e.column)
			}
		}
	}
	t := &table{alphabet: a.alphabet, start: newCell(a.start, 0)}
	for _, known := range a.actions {
		key, _ := actionKey(known.name)
		*t.actions.find(known.name) = knownAction{key, known.name, newCell(known.start, 0)}
	}
	return t
}

// layOut gives each state the first offset at which its row fits, and returns
// the number of cells. The states that have no steps share offset 0.
func (a *automaton) layOut() int {
	const (
		startsRow = 1 << iota
		filled
	)
	use := make([]uint8, len(row{}), 2*a.steps+2*len(row{}))
	low, high := uint32(1), uint32(0) // the first offset worth trying; the last in use
	for i := range a.states {
		s := &a.states[i]
		if len(s.exits) == 0 {
			continue
		}
		taken := func(e exit) bool { return e.column < notASCIIColumn && use[s.offset+e.column]&filled != 0 }
		for s.offset = low; ; s.offset++ {
			for len(use) < int(s.offset)+len(row{}) {
				use = append(use, 0)
			}
			if use[s.offset]&startsRow == 0 && !slices.ContainsFunc(s.exits, taken) {
				break
			}
		}
		use[s.offset] |= startsRow
		for _, e := range s.exits {
			if e.column < notASCIIColumn {
				use[s.offset+e.column] |= filled
			}
		}
		for high = max(high, s.offset); use[low]&startsRow != 0 || low+8 < high; {
			low++ // old gaps are not worth the search
		}
	}
	return len(use)
}

// last returns the last rule that matches, or false if that needs a step that the table lacks.
func (t *table) last(action, resource string) (Hit, bool) {
	start, _ := t.read(&t.start, action)
	if start == nil {
		return 0, false
	}
	c, best := t.read(start, resource)
	return best, c != nil
}

// read is [automaton.read] on the table. It returns nil for a step that it lacks.
func (t *table) read(c *cell, text string) (*cell, Hit) {
	best := c.sure
	for i := 0; i <= len(text) && c.ceiling() > best; best = max(best, c.sure) {
		var column uint32
		column, i = t.column(text, i)
		if column >= notASCIIColumn || !c.to[column].in(uint8(column)) {
			return nil, 0
		}
		c = &c.to[column]
	}
	return c, best
}
