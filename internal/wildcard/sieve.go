package wildcard

// A sieve holds the tails that follow one prefix, and spares most of them a call of Match.
// Text can only match a tail if it holds the tail's literals, so those serve as clues.
type sieve struct {
	last  Hit    // of all tails
	tags  tagSet // of all tails here and above
	fold  bool
	depth int    // the length of the prefix
	above *sieve // of the nearest shorter prefix that has one, unless that is the floating one

	inner, endings gramTable
	shortEndings   []clue  // the last rule first
	clueless       []*tail // those that have no clues, the last rule first
	clued          []*tail // the others, likewise
}

// newSieve returns a sieve of forms with tails, which it reorders.
func newSieve(forms []form, depth int, above *sieve, fold bool) *sieve {
	tails := tailsOf(forms, fold)
	s := &sieve{last: tails[0].hit, fold: fold, depth: depth, above: above}
	if above != nil {
		s.tags = above.tags
	}
	lone := depth > 0 && len(tails) == 1 // little text gets here, and tables would be most of the size
	var cs clues
	for i := range tails {
		t := &tails[i]
		s.tags |= t.hit.tags()
		if !lone && cs.add(t, fold) {
			s.clued = append(s.clued, t)
		} else {
			s.clueless = append(s.clueless, t)
		}
	}
	s.inner, s.endings, s.shortEndings = cs.innerTable(fold), cs.endingTable(fold), cs.shortEndings
	return s
}

// search adds the tails that match text to m.
func (s *sieve) search(text string, m *matches) {
	if s.clueless != nil {
		tryEach(s.clueless, text, s.fold, m)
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
		tryEach(s.clued, text, s.fold, m)
	}
}

// A chase follows the clues that one text raises. A long text can repeat a literal many
// times, so a chase is over once it has made more tries than there are tails to try.
type chase struct {
	tried *tail // the latest
	tries int
	over  bool
}

// follow adds to m the tails that match, of those whose clues in a bucket stand at offset i.
func (c *chase) follow(s *sieve, bucket []clue, text string, i int, m *matches) {
	canonical := canonicalBytes(s.fold)
	for k := 0; k < len(bucket) && bucket[k].hit > m.best; k++ {
		clue := &bucket[k]
		if clue.tail == c.tried || !clue.standsAt(text, i, canonical) {
			continue
		}
		c.tried = clue.tail
		c.tries++
		if clue.proves || Match(clue.tail.pattern, text, s.fold) {
			m.add(clue.tail)
		}
	}
	c.over = c.tries > len(s.clued)
}
