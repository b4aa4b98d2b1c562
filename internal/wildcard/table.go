package wildcard

import "slices"

// A table is a read-only copy of an automaton, laid out to stay in the processor's cache.
type table struct {
	columns [256]uint8 // as in the alphabet
	start   cell
}

// A row holds the steps out of one state, by column.
//
// Most states have one or two steps, so the rows overlap and fill each other's
// gaps, and the steps that spell a literal mostly end up side by side. No two rows
// start at the same cell, so a cell is the row's own if it names the column that
// it was found in.
type row [256]cell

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
	newCell := func(s step, column uint8) cell {
		return cell{(*row)(cells[a.states[s.to].offset:]), s.sure, uint32(s.ceiling)<<8 | uint32(column)}
	}
	for _, s := range a.states {
		for i, column := range s.columns {
			cells[s.offset+uint32(column)] = newCell(s.steps[i], column)
		}
	}
	return &table{a.columns, newCell(a.start, 0)}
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
		if len(s.steps) == 0 {
			continue
		}
		taken := func(column uint8) bool { return use[s.offset+uint32(column)]&filled != 0 }
		for s.offset = low; ; s.offset++ {
			for len(use) < int(s.offset)+len(row{}) {
				use = append(use, 0)
			}
			if use[s.offset]&startsRow == 0 && !slices.ContainsFunc(s.columns, taken) {
				break
			}
		}
		use[s.offset] |= startsRow
		for _, column := range s.columns {
			use[s.offset+uint32(column)] |= filled
		}
		high = max(high, s.offset)
		for use[low]&startsRow != 0 || low+8 < high {
			low++ // old gaps are not worth the search
		}
	}
	return len(use)
}

// last returns the last rule that matches text, or false if that needs a step that the table lacks.
func (t *table) last(text string) (Hit, bool) {
	c := &t.start
	best, from := c.sure, c.to
	for i := 0; c.ceiling() > best; i++ {
		if uint(i) >= uint(len(text)) {
			c = &from[endColumn]
			return max(best, c.sure), c.in(endColumn)
		}
		column := t.columns[text[i]]
		c, from = &from[column], from[column].to
		if !c.in(column) {
			return 0, false
		}
		best = max(best, c.sure)
	}
	return best, true
}
