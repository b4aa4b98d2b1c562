package wildcard

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
)

// A sieve holds the tails that follow one prefix, and spares most of them a call of Match.
// Text can only match a tail if it holds the tail's literals, so those serve as clues.
type sieve struct {
	last  Hit  // of all tails
	tags  Tags // of all tails here and above
	fold  bool
	depth int    // the length of the prefix
	above *sieve // of the nearest shorter prefix that has one, unless that is the floating one

	inner, endings gramTable
	shortEndings   []clue // the last rule first
	clueless       crowd  // the tails that have no clues
	clued          crowd  // the others, for text on which their clues cost too much
}

// A tail is the rest of a pattern, with all the forms that end in it.
type tail struct {
	pattern string
	forms   []form
	hit     Hit  // the last of its forms
	mark    byte // one that all matching text has, or 0
}

// newSieve returns a sieve of forms with tails, which it reorders. It takes its size from room.
func newSieve(forms []form, depth int, above *sieve, fold bool, room *atomic.Int64) *sieve {
	tails := tailsOf(forms, fold)
	s := &sieve{last: tails[0].hit, fold: fold, depth: depth, above: above}
	s.clued.room, s.clueless.room = room, room
	if above != nil {
		s.tags = above.tags
	}
	lone := depth > 0 && len(tails) == 1 // little text gets here, and tables would be most of the size
	var cs clues
	for i := range tails {
		t := &tails[i]
		s.tags |= t.hit.tags()
		if !lone && cs.add(t, fold) {
			s.clued.add(t)
		} else {
			s.clueless.add(t)
		}
	}
	s.inner, s.endings, s.shortEndings = cs.innerTable(fold), cs.endingTable(fold), cs.shortEndings

	const sieveBytes, tailBytes = 352, 128 // a tail's include short endings and copies of its literals
	room.Add(-int64(sieveBytes + len(tails)*tailBytes + s.inner.size() + s.endings.size()))
	return s
}

// tailsOf returns the different tails of forms, the last rule first. It reorders forms.
func tailsOf(forms []form, fold bool) (tails []tail) {
	slices.SortFunc(forms, func(a, b form) int {
		return cmp.Or(strings.Compare(a.rest, b.rest), cmp.Compare(b.hit, a.hit))
	})
	for len(forms) > 0 {
		first := forms[0]
		size := countWhile(forms, func(f form) bool { return f.rest == first.rest })
		tails = append(tails, tail{first.rest, forms[:size], first.hit, markOf(first.rest, fold)})
		forms = forms[size:]
	}
	slices.SortFunc(tails, func(a, b tail) int { return cmp.Compare(b.hit, a.hit) })
	return tails
}

// matches gathers the tails that match: the last rule alone, or all of them.
type matches struct {
	best Hit      // a tail that is no later need not be tried
	all  *[]*tail // if not nil, it receives each tail at least once, and best stays 0
}

func (m *matches) add(t *tail) {
	if m.all != nil {
		*m.all = append(*m.all, t)
	} else {
		m.best = max(m.best, t.hit)
	}
}

// search adds the tails that match text to m.
func (s *sieve) search(text string, m *matches) {
	if s.clueless.tails != nil {
		s.clueless.search(text, s.fold, m)
	}
	var c chase
	if s.shortEndings != nil {
		c.follow(s, s.shortEndings, text, len(text), m)
	}
	last := len(text) - gramLen
	if s.endings.mayEnd(text) {
		c.follow(s, *s.endings.bucket(text, last), text, last, m)
	}
	if s.inner.stride == 1 && s.inner.mayEnd(text) { // at a longer stride, the gram before it will do
		c.follow(s, *s.inner.bucket(text, last), text, last, m)
	}
	for i := last - 1; s.inner.stride > 0 && !c.over; i -= s.inner.stride {
		i = s.inner.skip(text, i)
		if i < 0 {
			break
		}
		c.follow(s, *s.inner.bucket(text, i), text, i, m)
	}
	if c.over {
		s.clued.search(text, s.fold, m)
	}
}

// A chase follows the clues that one text raises. Text that repeats their grams could
// make that cost more than a search for all the tails at once, so a chase has a budget.
type chase struct {
	tried *tail // the latest
	spent int64 // in steps of one word of a machine
	over  bool
}

// follow adds to m the tails that match, of those whose clues in a bucket stand at offset i.
func (c *chase) follow(s *sieve, bucket []clue, text string, i int, m *matches) {
	const slack, stepsPerClue, stepsPerByte = 1 << 14, 16, 8
	budget := slack + int64(2*stepsPerByte+s.clued.places/wordSize)*int64(len(text))
	canonical := canonicalBytes(s.fold)
	for k := 0; k < len(bucket) && bucket[k].hit > m.best && c.spent <= budget; k++ {
		clue := &bucket[k]
		c.spent += stepsPerClue
		if clue.tail == c.tried || !clue.standsAt(text, i, canonical) {
			continue
		}
		c.tried = clue.tail
		if clue.proves {
			c.spent += int64(len(text)) // which keeps m small
			m.add(clue.tail)
			continue
		}
		c.spent += int64(stepsPerByte+len(clue.tail.pattern)/wordSize) * int64(len(text))
		if Match(clue.tail.pattern, text, s.fold) {
			m.add(clue.tail)
		}
	}
	c.over = c.spent > budget
}
