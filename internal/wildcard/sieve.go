package wildcard

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// A sieve holds the tails that follow one prefix, and spares most of them a call of Match.
//
// Text can only match a tail if it holds the tail's literals. Call three bytes in a row a
// gram. A literal of four bytes has two grams side by side, so a search that looks at every
// second gram of the text cannot miss both. Each look is one byte of a filter, and unlike
// the steps of an automaton, no look waits for the one before it.
type sieve struct {
	depth int    // the length of the prefix
	above *sieve // of the nearest shorter prefix that has one
	fold  bool

	last     Hit     // of all tails
	tails    []tail  // the last rule first
	clueless []*tail // those that are tried on all text, such as any with no literal as long as a gram

	passes  int      // over the text: 2 if some tail has only a single gram, 0 if none has any
	shift   uint8    // turns the hash of a gram into a slot
	filter  []uint8  // by slot: 1 if it is that of some clue's gram
	buckets [][]clue // each holds the clues of slotsPerBucket slots, the last rule first
}

// A tail is the rest of a pattern, with all the forms that end in it.
type tail struct {
	pattern string
	hit     Hit // the last of its forms
	forms   []form
}

// A clue says that where its gram is seen, a literal of a tail may stand.
type clue struct {
	literal string // in canonical bytes
	offset  int    // of the gram in the literal
	tail    *tail
}

const (
	gramLen        = 3
	maxLiteral     = 32  // a longer one is cut up, so that a clue is quick to check
	slotsPerBucket = 128 // there is about one clue for each bucket, so few slots are set
	maxBuckets     = 1 << 13
)

// newSieve returns a sieve of forms with tails, which it reorders.
func newSieve(forms []form, depth int, above *sieve, fold bool) *sieve {
	s := &sieve{depth: depth, above: above, fold: fold}
	slices.SortFunc(forms, func(a, b form) int {
		return cmp.Or(strings.Compare(a.rest, b.rest), cmp.Compare(b.hit, a.hit))
	})
	for len(forms) > 0 {
		size := countWhile(forms, func(f form) bool { return f.rest == forms[0].rest })
		s.tails = append(s.tails, tail{forms[0].rest, forms[0].hit, forms[:size]})
		forms = forms[size:]
	}
	slices.SortFunc(s.tails, func(a, b tail) int { return cmp.Compare(b.hit, a.hit) })
	s.last = s.tails[0].hit
	if depth > 0 && len(s.tails) == 1 { // little text gets here, and a filter would be most of the size
		s.clueless = []*tail{&s.tails[0]}
		return s
	}

	s.buckets = make([][]clue, min(1<<bits.Len(uint(2*len(s.tails)-1)), maxBuckets))
	s.filter = make([]uint8, len(s.buckets)*slotsPerBucket)
	s.shift = uint8(64 - bits.Len(uint(len(s.filter)-1)))
	for i := range s.tails {
		s.add(&s.tails[i])
	}
	return s
}

// size returns about how many bytes the sieve holds.
func (s *sieve) size() int {
	const sieveBytes, tailBytes, bucketBytes = 160, 160, 24 + slotsPerBucket // a tail's include its clues
	return sieveBytes + len(s.tails)*tailBytes + len(s.buckets)*bucketBytes
}

// add files a tail under two grams side by side, or else under one.
func (s *sieve) add(t *tail) {
	literals := literalsOf(t.pattern, s.fold)
	grams := 2
	c, ok := s.bestClue(literals, grams)
	if !ok {
		grams = 1
		c, ok = s.bestClue(literals, grams)
	}
	switch {
	case !ok:
		s.clueless = append(s.clueless, t)
		return
	case grams == 1:
		s.passes = 2
	default:
		s.passes = max(s.passes, 1)
	}
	c.tail = t
	for range grams {
		slot := s.slot(c.literal[c.offset:])
		s.filter[slot] = 1
		s.buckets[slot/slotsPerBucket] = append(s.buckets[slot/slotsPerBucket], c)
		c.offset++
	}
}

// literalsOf returns runs of canonical bytes that all text has that matches pattern.
// They hold no slash, since text can spell that in two ways that hash apart.
func literalsOf(pattern string, fold bool) (literals []string) {
	pattern, _ = Bare(pattern)
	for pattern != "" {
		n := literalLen(pattern, maxLiteral, fold)
		for literal := range strings.SplitSeq(canonicalText(pattern[:n], fold), "/") {
			if len(literal) >= gramLen {
				literals = append(literals, literal)
			}
		}
		pattern = pattern[max(n, 1):]
	}
	return literals
}

// bestClue returns the first of some grams side by side that promise the fewest false alarms.
func (s *sieve) bestClue(literals []string, grams int) (best clue, ok bool) {
	least := 0
	for _, literal := range literals {
		for offset := 0; offset+grams-1+gramLen <= len(literal); offset++ {
			cost := 0
			for i := range grams {
				cost += s.cost(literal[offset+i:])
			}
			if !ok || cost <= least {
				best, least, ok = clue{literal: literal, offset: offset}, cost, true
			}
		}
	}
	return best, ok
}

// cost estimates the false alarms of the gram that starts text, from how common
// its letters are and how many clues share its bucket.
func (s *sieve) cost(text string) int {
	cost := 4 * len(s.buckets[s.slot(text)/slotsPerBucket])
	for i := range gramLen {
		cost += int(commonness[text[i]|caseBit])
	}
	return cost
}

// commonness ranks the bytes that English has most of. All others count as rare.
var commonness = func() (rank [256]uint8) {
	for i, b := range []byte("bwvyfgpmuhdclrsnioate ") {
		rank[b] = uint8(i + 1)
	}
	return rank
}()

// caseBit is all that tells an ASCII letter from its capital.
const caseBit = 0x20

// hash returns a hash, in its high bits, of the three low bytes of word. It ignores case.
func hash(word uint32) uint64 { return uint64(word|caseBit*0x010101) * (0x9E3779 << 40) }

// slot returns the place in the filter of the gram that starts text.
func (s *sieve) slot(text string) uint64 {
	return hash(uint32(text[0])|uint32(text[1])<<8|uint32(text[2])<<16) >> s.shift
}

// skims reports whether a search reads text just once, and calls Match only on a clue.
func (s *sieve) skims() bool { return s.passes == 1 && len(s.clueless) == 0 }

// search returns the last tail that matches text, or best if that is later.
// If all is not nil, it instead appends to it each tail that matches, at least once.
func (s *sieve) search(text string, best Hit, all *[]*tail) Hit {
	try := func(t *tail) {
		switch {
		case t.hit <= best || !Match(t.pattern, text, s.fold):
		case all != nil:
			*all = append(*all, t)
		default:
			best = t.hit
		}
	}
	for _, t := range s.clueless {
		try(t)
	}

	// Text that repeats the grams could make the clues cost more than the tails.
	budget := len(s.tails) * len(text)
	for pass := range s.passes {
		for i := s.skip(text, pass); i >= 0 && budget >= 0; i = s.skip(text, i+2) {
			for _, c := range s.buckets[s.slot(text[i:])/slotsPerBucket] {
				if c.tail.hit <= best {
					break
				}
				budget -= gramLen
				if c.offset <= i && hasPrefix(text[i-c.offset:], c.literal, canonicalBytes(s.fold)) {
					try(c.tail)
					budget -= len(text)
				}
			}
		}
	}
	if budget < 0 {
		for i := range s.tails {
			try(&s.tails[i])
		}
	}
	return best
}

// skip returns the first of the offsets i, i+2 and so on whose gram passes the filter, or -1.
func (s *sieve) skip(text string, i int) int {
	filter, shift := s.filter, s.shift%64
	look := func(four string) uint8 { return filter[hash(binary.LittleEndian.Uint32([]byte(four)))>>shift] }
	for ; i+10 <= len(text); i += 8 {
		b := text[i : i+10]
		if look(b[0:4])|look(b[2:6])|look(b[4:8])|look(b[6:10]) != 0 {
			break
		}
	}
	for ; i+gramLen <= len(text); i += 2 {
		if filter[s.slot(text[i:i+gramLen])] != 0 {
			return i
		}
	}
	return -1
}

// hasPrefix reports whether text starts with a prefix that is in canonical bytes.
func hasPrefix(text, prefix string, canonical *byteMap) bool {
	if len(text) < len(prefix) {
		return false
	}
	for i := range len(prefix) {
		if canonical[text[i]] != prefix[i] {
			return false
		}
	}
	return true
}
