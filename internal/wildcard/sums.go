package wildcard

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
)

// searchBySums is search for long segments that nearly match in many places.
//
// It gives each unit of the segment a random weight, and each "?" none. Text that
// matches then has the same weighted sum as the segment, and other text almost never
// does. The sums at all places of a block of text are one convolution, which costs
// log(block) steps a place however long the segment is. Each place with the right
// sum is confirmed, so chance bears on the time alone.
func searchBySums(pattern string, p int, value string, v int, fold bool) (star, after int, ok bool) {
	segment := segmentAt(pattern, p)
	length := Len(segment)
	if length > len(value)-v {
		return 0, 0, false
	}
	length = min(length, maxWeighed)
	c := convolvers.Get().(*convolver)
	defer convolvers.Put(c)
	c.resize(1 << bits.Len(uint(min(3*length, len(value)-v))))
	want := c.weigh(segment, length, fold)

	for {
		units := c.sum(value, v, fold)
		if units < length {
			return 0, 0, false
		}
		for place := range units - length + 1 {
			if c.sumAt(place) == want {
				star, after = forward(pattern, p, value, v, fold)
				if pattern[star] == Star {
					return star, after, true
				}
			}
			_, v = next(value, v, fold)
		}
	}
}

// Sums are exact integers modulo a prime, which has roots of unity for blocks of up to 1<<23 units.
const (
	prime         = 119<<23 + 1
	primitiveRoot = 3
	maxWeighed    = 1 << 21 // the rest of a longer segment is left to the confirmation
)

// A convolver finds weighted sums with the number-theoretic transform. Its slices have the size of a block.
type convolver struct {
	roots   []uint32 // roots[h+i] is the ith power of a root of unity of order 2h
	weights []uint32 // transformed
	block   []uint32
}

var convolvers = sync.Pool{New: func() any { return new(convolver) }}

func (c *convolver) resize(size int) {
	c.weights = slices.Grow(c.weights[:0], size)[:size]
	c.block = slices.Grow(c.block[:0], size)[:size]
	if c.roots == nil {
		c.roots = []uint32{0, 1}
	}
	for h := len(c.roots); h < size; h *= 2 {
		root := power(primitiveRoot, (prime-1)/(2*h))
		for _, even := range c.roots[h/2 : h] {
			c.roots = append(c.roots, even, times(even, root))
		}
	}
}

// weigh draws weights for the first units of a segment, and returns what sumAt gives where they match.
func (c *convolver) weigh(segment string, length int, fold bool) (sum uint32) {
	clear(c.weights)
	for i, p := 0, 0; i < length; i++ {
		var u uint16
		u, p = next(segment, p, fold)
		if u != One {
			weight := rand.Uint32N(prime)
			c.weights[c.mirror(i)] = weight
			sum = plus(sum, times(weight, uint32(u)))
		}
	}
	c.transform(c.weights)
	return times(sum, uint32(len(c.block))) // a transform there and back scales by the size
}

// sum reads a block of value from offset v, finds its sums, and returns how many units it had.
func (c *convolver) sum(value string, v int, fold bool) (units int) {
	for ; units < len(c.block) && v < len(value); units++ {
		var u uint16
		u, v = next(value, v, fold)
		c.block[units] = uint32(u)
	}
	clear(c.block[units:])
	c.transform(c.block)
	for i, weight := range c.weights {
		c.block[i] = times(c.block[i], weight)
	}
	c.transformBack(c.block)
	return units
}

func (c *convolver) sumAt(place int) uint32 { return c.block[c.mirror(place)] }

// mirror returns -i modulo the size of a block.
func (c *convolver) mirror(i int) int { return -i & (len(c.block) - 1) }

// transform leaves the transform of a in it, in the bit-reversed order that transformBack takes.
func (c *convolver) transform(a []uint32) {
	for h := len(a) / 2; h > 0; h /= 2 {
		for start := 0; start < len(a); start += 2 * h {
			low, high := a[start:][:h], a[start+h:][:h]
			for i, root := range c.roots[h:][:h] {
				low[i], high[i] = plus(low[i], high[i]), times(low[i]+prime-high[i], root)
			}
		}
	}
}

// transformBack undoes transform, but for a scale and for leaving each element at its mirror.
func (c *convolver) transformBack(a []uint32) {
	for h := 1; h < len(a); h *= 2 {
		for start := 0; start < len(a); start += 2 * h {
			low, high := a[start:][:h], a[start+h:][:h]
			for i, root := range c.roots[h:][:h] {
				turned := times(high[i], root)
				low[i], high[i] = plus(low[i], turned), plus(low[i], prime-turned)
			}
		}
	}
}

func plus(a, b uint32) uint32  { return min(a+b, a+b-prime) } // the second wraps around if the first is below prime
func times(a, b uint32) uint32 { return uint32(uint64(a) * uint64(b) % prime) }

func power(base uint32, exponent int) uint32 {
	result := uint32(1)
	for ; exponent > 0; exponent /= 2 {
		if exponent%2 == 1 {
			result = times(result, base)
		}
		base = times(base, base)
	}
	return result
}
