package wildcard

import "unicode/utf8"

// An alphabet numbers the ASCII symbols that some patterns can tell apart. Each
// number is a column of the automaton. Backslashes and case cost nothing more
// than a shared column.
type alphabet struct {
	columns [256]uint8 // by byte
	symbols []symbol   // by column
}

const (
	endColumn      = 1
	unnamedColumn  = 2   // every character that no pattern names; the named ones follow
	notASCIIColumn = 255 // no state has a step in it
)

func newAlphabet(l *List, hits []Hit, fold bool) alphabet {
	canonical := canonicalBytes(fold)
	var named [256]bool
	for _, hit := range hits {
		for _, b := range []byte(l.resource(hit)) {
			named[canonical[b]] = true
		}
	}
	a := alphabet{symbols: []symbol{endColumn: end, unnamedColumn: Star}}
	for b := range utf8.RuneSelf {
		if named[b] && b != Star && b != One {
			a.columns[b] = uint8(len(a.symbols))
			a.symbols = append(a.symbols, symbol(b))
		}
	}
	for b := range a.columns {
		if b < utf8.RuneSelf {
			a.columns[b] = max(a.columns[canonical[b]], unnamedColumn)
		} else {
			a.columns[b] = notASCIIColumn
		}
	}
	return a
}

func isASCII(text string) bool {
	for i := range len(text) {
		if text[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}
