package wildcard

import (
	"strings"
	"unicode/utf8"
)

// Match reports whether pattern covers the whole of value.
//
// The stars cut a pattern into segments of fixed length. The first segment must
// start the value and the last must end it. Each one between them can take its
// leftmost place, which leaves the most room for the rest, so nothing is retried.
func Match(pattern, value string, fold bool) bool {
	p, v := forward(pattern, 0, value, 0, fold)
	switch {
	case p == len(pattern):
		return v == len(value)
	case pattern[p] != Star:
		return v == len(value) && pattern[p:] == optionalEnd
	case p == len(pattern)-1:
		return true
	case matchFromStar(pattern[p:], value, v, fold):
		return true
	}
	bare, ok := Bare(pattern[p:])
	return ok && matchFromStar(bare, value, v, fold)
}

// startsApart reports whether the first bytes alone rule out a match, as they do
// for most rules of a list. It is small enough to be inlined.
func startsApart(pattern, value string, canonical *byteMap) bool {
	if pattern == "" || value == "" {
		return false
	}
	a, b := pattern[0], value[0]
	return canonical[a] != canonical[b] && a|b < utf8.RuneSelf && a != Star && a != One
}

// matchFromStar matches a pattern that starts with a star, as written, against
// value from offset v on.
func matchFromStar(pattern, value string, v int, fold bool) bool {
	lastStar, end, ok := backward(pattern, value, fold)
	if !ok {
		return false
	}
	for p := 1; p < lastStar && v <= end; p++ {
		if pattern[p] == Star {
			continue
		}
		p, v, ok = search(pattern, p, value, v, fold)
		if !ok {
			return false
		}
	}
	return v <= end
}

// forward steps through pattern and value from offsets p and v, and returns
// where it met a star, a difference or the end of either.
func forward(pattern string, p int, value string, v int, fold bool) (int, int) {
	canonical := canonicalBytes(fold)
	for p < len(pattern) && v < len(value) && pattern[p] != Star {
		if a, b := pattern[p], value[v]; a|b < utf8.RuneSelf {
			if a != b && a != One && canonical[a] != canonical[b] {
				break
			}
			p, v = p+1, v+1
			continue
		}
		a, nextP := next(pattern, p, fold)
		b, nextV := next(value, v, fold)
		if a != b && a != One {
			break
		}
		p, v = nextP, nextV
	}
	return p, v
}

// backward matches what follows the last star of pattern against the end of
// value, and returns the offsets of that star and of the text matched.
func backward(pattern, value string, fold bool) (star, v int, ok bool) {
	canonical := canonicalBytes(fold)
	p, v := len(pattern), len(value)
	for pattern[p-1] != Star {
		if v == 0 {
			return 0, 0, false
		}
		var a, b uint16
		if pattern[p-1]|value[v-1] < utf8.RuneSelf {
			p, v = p-1, v-1
			a, b = uint16(canonical[pattern[p]]), uint16(canonical[value[v]])
		} else {
			a, p = previous(pattern, p, fold)
			b, v = previous(value, v, fold)
		}
		if a != b && a != One {
			return 0, 0, false
		}
	}
	return p - 1, v, true
}

// search finds the leftmost place, from offset v on, for the segment that starts
// at pattern[p] and ends at a star. It returns the offsets that follow both.
//
// Trying each place in turn is fastest on real text. When near misses have cost
// much more than the text that they advanced, searchParallel takes over.
func search(pattern string, p int, value string, v int, fold bool) (star, after int, ok bool) {
	const slack, stepsPerByte = 1024, 4
	start, steps := v, 0
	for steps <= slack+stepsPerByte*(v-start) {
		v = skipTo(pattern[p], value, v, fold)
		if v == len(value) {
			return 0, 0, false
		}
		star, after = forward(pattern, p, value, v, fold)
		if pattern[star] == Star {
			return star, after, true
		}
		steps += after - v
		_, v = next(value, v, fold)
	}
	return searchParallel(pattern, p, value, v, fold)
}

// segmentAt returns the segment that starts at pattern[p] and ends at a star.
func segmentAt(pattern string, p int) string {
	return pattern[p : p+strings.IndexByte(pattern[p:], Star)]
}

// skipTo returns the first offset from v on where a segment that starts with
// the byte first could start, or len(value).
func skipTo(first byte, value string, v int, fold bool) int {
	switch {
	case first == One || first >= utf8.RuneSelf:
		return v
	case !fold && exactBytes[first] != '/':
		if i := strings.IndexByte(value[v:], first); i >= 0 {
			return v + i
		}
		return len(value)
	}
	canonical := canonicalBytes(fold)
	for v < len(value) && canonical[value[v]] != canonical[first] {
		v++
	}
	return v
}
