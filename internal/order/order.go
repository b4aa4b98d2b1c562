// Package order finds the items that kept their order between two lists.
package order

import "slices"

// A Pair is one item's index in the first list and in the second.
type Pair struct{ First, Second int }

// Kept returns a longest run of pairs that rises in both lists, last pair first.
// The pairs must be sorted by rising First, and then by falling Second.
//
// It is patience sorting: for each length, it remembers the run that ends earliest.
func Kept(pairs []Pair) []Pair {
	previous := make([]int, len(pairs))
	ends, lasts := []int{-1}, []int{-1} // by length: the run's last Second, and that pair's index
	for i, p := range pairs {
		length, _ := slices.BinarySearch(ends, p.Second)
		if length == len(ends) {
			ends, lasts = append(ends, 0), append(lasts, 0)
		}
		ends[length], lasts[length], previous[i] = p.Second, i, lasts[length-1]
	}
	run := make([]Pair, 0, len(lasts)-1)
	for i := lasts[len(lasts)-1]; i >= 0; i = previous[i] {
		run = append(run, pairs[i])
	}
	return run
}
