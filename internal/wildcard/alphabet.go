package wildcard

import "unicode/utf8"

// An alphabet numbers the symbols that a list's patterns can tell apart. Each
// number is a column of the automaton. Backslashes and case cost nothing more
// than a shared column.
type alphabet struct {
	ascii   [256]uint8        // column by byte
	wide    map[uint16]uint32 // column by canonical unit, beyond ASCII
	symbols []symbol          // by column
	fold    bool
}

const (
	endColumn     = 1
	unnamedColumn = 2 // every unit that no pattern names; the named ones follow

	// notASCIIColumn is what ascii gives for a byte that is only part of a unit.
	// A table leaves it empty and has no later ones, so only the automaton knows
	// the rest of a list that names more characters than that.
	notASCIIColumn = 255
)

func newAlphabet(rules []Rule, fold bool) alphabet {
	a := alphabet{wide: map[uint16]uint32{}, symbols: []symbol{endColumn: end, unnamedColumn: Star}, fold: fold}
	var named [utf8.RuneSelf]bool
	var wide []symbol
	for _, r := range rules {
		for _, pattern := range [...]string{r.Action, r.Resource} {
			for i := 0; i < len(pattern); {
				var u uint16
				if u, i = next(pattern, i, fold); u < utf8.RuneSelf {
					named[u] = true
				} else if _, ok := a.wide[u]; !ok {
					a.wide[u], wide = 0, append(wide, symbol(u))
				}
			}
		}
	}
	for u := range named {
		if named[u] && u != Star && u != One {
			a.ascii[u], a.symbols = uint8(len(a.symbols)), append(a.symbols, symbol(u))
		}
	}
	for b, canonical := range canonicalBytes(fold) {
		if a.ascii[b] = max(a.ascii[canonical], unnamedColumn); b >= utf8.RuneSelf {
			a.ascii[b] = notASCIIColumn
		}
	}
	for _, u := range wide {
		a.wide[uint16(u)], a.symbols = uint32(len(a.symbols)), append(a.symbols, u)
	}
	return a
}

// column returns the column of the unit at offset i of text, and the offset after
// it. The end of text counts as one more unit.
func (a *alphabet) column(text string, i int) (uint32, int) {
	switch {
	case i == len(text):
		return endColumn, i + 1
	case text[i] < utf8.RuneSelf:
		return uint32(a.ascii[text[i]]), i + 1
	}
	u, i := next(text, i, a.fold)
	return max(a.wide[u], unnamedColumn), i
}
