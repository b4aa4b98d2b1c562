package wildcard

import (
	"math"
	"math/bits"
	"slices"
)

// A gramTable files clues under grams, and skims text for them. The zero gramTable has none.
//
// A gram is three bytes in a row. A literal of five bytes has three grams side by side, so a
// look at every third gram of the text cannot miss them all: three is then the stride. Each look
// tests one word of a filter, and unlike the steps of an automaton, no look waits for the last.
type gramTable struct {
	filter    []uint32 // by slot: the bits that none of its grams has, however text spells them
	buckets   [][]clue // by canonical gram, the last rule first
	canonical *byteMap
	stride    int
	shift     uint8 // turns a hash into a slot
}

const (
	gramLen   = 3
	maxStride = 6
	scatter   = 0x9E3779 << 8 // times a word: a hash of its three low bytes, in the high bits

	slotsPerBucket = 16 // a bucket has one or two grams, so most slots are free
	maxBuckets     = 1 << 15
)

// newGramTable returns a table with room for some grams.
func newGramTable(grams, stride int, fold bool) gramTable {
	if grams == 0 {
		return gramTable{}
	}
	buckets := min(1<<bits.Len(uint(grams-1)/2), maxBuckets)
	slots := buckets * slotsPerBucket
	return gramTable{
		filter:    slices.Repeat([]uint32{math.MaxUint32}, slots),
		buckets:   make([][]clue, buckets),
		canonical: canonicalBytes(fold),
		stride:    stride,
		shift:     uint8(32 - bits.Len(uint(slots-1))),
	}
}

// slot returns the place in the filter of the gram in the low bytes of word.
func (t *gramTable) slot(word uint32) uint32 { return word * scatter >> t.shift }

// bucket returns the clues that may be filed under the gram at offset i of text.
func (t *gramTable) bucket(text string, i int) *[]clue {
	gram := gramOf(t.canonical[text[i]], t.canonical[text[i+1]], t.canonical[text[i+2]])
	return &t.buckets[t.slot(gram)/slotsPerBucket]
}

// add files a clue under its gram.
func (t *gramTable) add(c clue) {
	bucket := t.bucket(c.literal, int(c.offset))
	*bucket = append(*bucket, c)
	gram, spellings := c.literal[c.offset:], t.canonical.spellings
	fourth := uint32(0xFF) << 24 // a look reads the next byte too, and tests it at no cost
	if len(gram) > gramLen {
		spelt := spellings(gram[gramLen])
		fourth = uint32(spelt[0]|spelt[1]) << 24
	}
	for _, first := range spellings(gram[0]) {
		for _, second := range spellings(gram[1]) {
			for _, third := range spellings(gram[2]) {
				word := gramOf(first, second, third) | fourth
				t.filter[t.slot(word)] &^= word
			}
		}
	}
}

func gramOf(a, b, c byte) uint32 { return uint32(a) | uint32(b)<<8 | uint32(c)<<16 }

// wordOf returns the first four bytes of text. The compiler reads them in one go.
func wordOf(text string) uint32 {
	return uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16 | uint32(text[3])<<24
}

// mayEnd reports whether text has a last gram that passes the filter.
func (t *gramTable) mayEnd(text string) bool {
	if t.filter == nil || len(text) < gramLen {
		return false
	}
	gram := text[len(text)-gramLen:]
	word := gramOf(gram[0], gram[1], gram[2])
	return t.filter[t.slot(word)]&word == 0
}

// skip returns the first of the offsets i, i-stride and so on whose gram passes
// the filter, or a negative number. A look reads four bytes, which must be there.
func (t *gramTable) skip(text string, i int) int {
	filter, shift, stride := t.filter, t.shift%32, t.stride
	passes := func(four string) bool {
		word := wordOf(four)
		return filter[word*scatter>>shift]&word == 0
	}

	// At the usual strides, quiet text goes by a block at a time, which spares most checks of bounds.
	switch {
	case len(text) < blockBytes:
	case stride == 2:
		for ; i >= 0; i -= blockGrams {
			b := blockAt(text, i)
			if passes(b[11:]) || passes(b[9:]) || passes(b[7:]) || passes(b[5:]) || passes(b[3:]) || passes(b[1:]) {
				break
			}
		}
	case stride == 3:
		for ; i >= 0; i -= blockGrams {
			b := blockAt(text, i)
			if passes(b[11:]) || passes(b[8:]) || passes(b[5:]) || passes(b[2:]) {
				break
			}
		}
	}
	for i >= 0 && !passes(text[i:i+4]) {
		i -= stride
	}
	return i
}

// A block is the bytes that the looks at twelve grams in a row would read.
const blockGrams, blockBytes = 12, 15

// blockAt returns the block whose last gram is at offset i, or the first block if i lies within it.
func blockAt(text string, i int) string {
	end := max(i+4, blockBytes)
	return text[end-blockBytes : end]
}
