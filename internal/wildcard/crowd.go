package wildcard

import (
	"math"
	"strings"
	"sync/atomic"
	"unicode/utf8"
)

// A crowd is tails that must all be tried on a text. A few are tried one by one.
// Many, or several on a long text, share machines that try 64 of their units in a step.
type crowd struct {
	tails   []*tail // the last rule first
	places  int     // the most that the tails take in machines
	room    *atomic.Int64
	bundles atomic.Pointer[[]bundle] // made when they are first needed
}

// A bundle is tails that share a machine. One with no machine is a single long tail.
type bundle struct {
	machine
	tails []*tail // one for each written form
	ends  []int   // likewise: its last place
}

const (
	longText    = 256  // bytes; on such text a machine pays for itself at once
	maxBundled  = 1024 // places; Match is as fast on a longer tail
	bundleWords = 32   // so that a machine stays in the processor's cache
)

func (c *crowd) add(t *tail) {
	c.tails = append(c.tails, t)
	c.places += t.places()
}

// places returns the most places that t takes in a machine.
func (t *tail) places() int {
	if strings.HasSuffix(t.pattern, optionalEnd) {
		return 2 * len(t.pattern)
	}
	return len(t.pattern) + 1
}

// search adds the tails that match text to m.
func (c *crowd) search(text string, fold bool, m *matches) {
	if c.fewFor(text) {
		tryEach(c.tails, text, fold, m)
		return
	}
	bundles := c.bundled(fold)
	if bundles == nil {
		searchOnce(c.tails, text, fold, m)
	}
	for i := 0; i < len(bundles) && bundles[i].tails[0].hit > m.best; i++ {
		bundles[i].search(text, fold, m)
	}
}

// fewFor reports whether it is cheap to try the tails one by one on text.
func (c *crowd) fewFor(text string) bool {
	const maxCost, bytesPerTry, maxMarked = 2048, 32, 2
	if int64(len(c.tails))*int64(len(text)+bytesPerTry) <= maxCost {
		return true
	}
	marked := 0
	for i := 0; i < len(c.tails) && marked <= maxMarked; i++ {
		if hasMark(text, c.tails[i].mark) {
			marked++
		}
	}
	return marked <= maxMarked
}

// searchOnce is [crowd.search] with nothing kept for the next text.
func searchOnce(tails []*tail, text string, fold bool, m *matches) {
	if len(text) < longText {
		tryEach(tails, text, fold, m)
		return
	}
	for len(tails) > 0 && tails[0].hit > m.best {
		b, n := newBundle(tails, fold)
		b.search(text, fold, m)
		tails = tails[n:]
	}
}

func tryEach(tails []*tail, text string, fold bool, m *matches) {
	for _, t := range tails {
		if t.hit <= m.best {
			return
		}
		if hasMark(text, t.mark) && Match(t.pattern, text, fold) {
			m.add(t)
		}
	}
}

func hasMark(text string, mark byte) bool { return mark == 0 || strings.IndexByte(text, mark) >= 0 }

// markOf returns the rarest ASCII byte that all text has that matches pattern, or 0.
func markOf(pattern string, fold bool) (mark byte) {
	pattern, _ = Bare(pattern)
	canonical, least := canonicalBytes(fold), math.MaxInt
	for _, b := range []byte(pattern[:min(len(pattern), maxLiteral)]) {
		spelt := canonical.spellings(canonical[b])
		if b < utf8.RuneSelf && b != Star && b != One && spelt[0] == spelt[1] && commonness(b) < least {
			mark, least = b, commonness(b)
		}
	}
	return mark
}

// bundled returns the tails in bundles, or nil if the list has no room for them.
func (c *crowd) bundled(fold bool) []bundle {
	if made := c.bundles.Load(); made != nil {
		return *made
	}
	const bytesPerPlace, bytesPerTail = 10, 64
	size := int64(c.places+wordSize)*bytesPerPlace + int64(len(c.tails))*bytesPerTail
	if c.room.Load() < size {
		return nil
	}
	var bundles []bundle
	for rest := c.tails; len(rest) > 0; {
		b, n := newBundle(rest, fold)
		bundles, rest = append(bundles, b), rest[n:]
	}
	if c.bundles.CompareAndSwap(nil, &bundles) {
		c.room.Add(-size)
	}
	return bundles
}

// newBundle returns a bundle of the first n tails: as many as fit.
func newBundle(tails []*tail, fold bool) (b bundle, n int) {
	places := 0
	for n < len(tails) && tails[n].places() <= maxBundled && places+tails[n].places() <= bundleWords*wordSize {
		places += tails[n].places()
		n++
	}
	if n <= 1 {
		return bundle{tails: tails[:1]}, 1
	}
	b.reset(places)
	for _, t := range tails[:n] {
		for _, form := range writtenForms(t.pattern) {
			b.tails, b.ends = append(b.tails, t), append(b.ends, b.add(form, fold))
		}
	}
	return b, n
}

func (b *bundle) search(text string, fold bool, m *matches) {
	if b.rows == nil {
		tryEach(b.tails, text, fold, m)
		return
	}
	var space [bundleWords]uint64
	state := b.start(space[:])
	for v := 0; v < len(text) && len(state) > 0; {
		var u uint16
		u, v = next(text, v, fold)
		state = b.step(state, u)
	}
	for i, end := range b.ends {
		if reached(state, end) {
			m.add(b.tails[i])
		}
	}
}
