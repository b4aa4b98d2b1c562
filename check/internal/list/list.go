// Package list has the few operations on slices that package slices lacks.
package list

import "slices"

// SortedOnce returns names in order, each once.
func SortedOnce(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// AppendNew appends the items that a short list does not have yet.
func AppendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Filter returns a new list of the items that keep accepts.
func Filter[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Set returns the items of a list as a set.
func Set[T comparable](list []T) map[T]bool {
	set := make(map[T]bool, len(list))
	for _, item := range list {
		set[item] = true
	}
	return set
}

// OrEmpty returns a list that JSON does not write as null.
func OrEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
