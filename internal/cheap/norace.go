//go:build !race

package cheap

const countsAllocations = true
