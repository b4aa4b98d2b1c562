package wildcard

import (
	"math"
	"strings"
)

// A clue is a literal that text must hold to match one written form of a tail.
type clue struct {
	literal string // in canonical bytes
	tail    *tail
	hit     Hit   // the tail's
	offset  uint8 // in the literal, of the gram that the clue is filed under
	first   byte  // of the literal, which spares most checks a look at it
	proves  bool  // text that holds the literal, at its end if the form ends in it, matches
}

// maxLiteral is the length at which a literal is cut, so that a clue is quick to check.
const maxLiteral = 32

// clues are what a sieve knows of its tails. Each written form has an entry in one of the lists.
type clues struct {
	endings      []clue   // literals that must end the text
	choices      [][]clue // literals that may stand anywhere; any one of a choice will do
	shortEndings []clue   // like endings, but shorter than a gram, and so with the offset of their end
}

// add adds the clues of a tail. It returns false if some form has none.
func (cs *clues) add(t *tail, fold bool) bool {
	grown := *cs
	for _, form := range writtenForms(t.pattern) {
		inner, ending := cluesOf(t, form, fold)
		switch {
		case len(ending.literal) >= gramLen:
			ending.offset = uint8(len(ending.literal) - gramLen)
			grown.endings = append(grown.endings, ending)
		case inner != nil:
			grown.choices = append(grown.choices, inner)
		case ending.literal != "":
			ending.offset = uint8(len(ending.literal))
			grown.shortEndings = append(grown.shortEndings, ending)
		default:
			return false
		}
	}
	*cs = grown
	return true
}

// cluesOf returns clues for the inner literals of a form that have a gram, and for any literal that ends it.
func cluesOf(t *tail, form string, fold bool) (inner []clue, ending clue) {
	core := strings.Trim(form, "*")
	for rest := form; rest != ""; {
		n := literalLen(rest, maxLiteral, fold)
		if n >= gramLen || n == len(rest) {
			literal := canonicalText(rest[:n], fold)
			c := clue{literal: literal, tail: t, hit: t.hit, first: literal[0], proves: form[0] == Star && n == len(core)}
			if n == len(rest) {
				return inner, c
			}
			inner = append(inner, c)
		}
		rest = rest[max(n, 1):]
	}
	return inner, clue{}
}

// endingTable returns a table of the endings.
func (cs *clues) endingTable(fold bool) gramTable {
	t := newGramTable(len(cs.endings), 0, fold)
	for _, c := range cs.endings {
		t.add(c)
	}
	return t
}

// innerTable returns a table with one clue of each choice, at a stride that all allow.
func (cs *clues) innerTable(fold bool) gramTable {
	const fewChoices = 8
	stride := maxStride
	if len(cs.choices) > fewChoices { // a long stride files more grams, whose false alarms then outweigh it
		stride /= 2
	}
	for _, choice := range cs.choices {
		longest := 0
		for _, c := range choice {
			longest = max(longest, len(c.literal))
		}
		stride = min(stride, longest-gramLen+1)
	}
	t := newGramTable(stride*len(cs.choices), stride, fold)
	for _, choice := range cs.choices {
		c := rarest(choice, &t)
		for range stride {
			t.add(c)
			c.offset++
		}
	}
	return t
}

// rarest returns the clue, at the first of a stride of grams, that promises the fewest false alarms.
// It goes by how common the letters are, and by how many clues the table has for the grams already.
func rarest(choice []clue, t *gramTable) (best clue) {
	least := math.MaxInt
	for _, c := range choice {
		var costs [maxLiteral]int // by gram
		grams := len(c.literal) - gramLen + 1
		for i := range grams {
			gram := c.literal[i : i+gramLen]
			costs[i] = 4*len(*t.bucket(gram, 0)) + commonness(gram[0]) + commonness(gram[1]) + commonness(gram[2])
		}
		for offset := 0; offset+t.stride <= grams; offset++ {
			cost := -len(c.literal) * t.stride // a longer literal is seldom there in full
			for _, each := range costs[offset : offset+t.stride] {
				cost += each
			}
			if cost <= least {
				c.offset = uint8(offset)
				best, least = c, cost
			}
		}
	}
	return best
}

// commonness ranks the bytes that commands and paths have most of, in either case. All others count as rare.
func commonness(b byte) int { return strings.IndexByte("kbwvyfgpmuhdcl-/rsnioate ", b|caseBit) + 1 }

// standsAt reports whether text holds the literal, with the clue's offset at i.
func (c *clue) standsAt(text string, i int, canonical *byteMap) bool {
	start := i - int(c.offset)
	end := start + len(c.literal)
	if start < 0 || end > len(text) || canonical[text[start]] != c.first {
		return false
	}
	text = text[start:end]
	for k := range len(text) {
		if canonical[text[k]] != c.literal[k] {
			return false
		}
	}
	return true
}
