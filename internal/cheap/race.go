//go:build race

package cheap

// The race detector empties pools at random, so what is allocated under it says nothing.
const countsAllocations = false
