package check

import (
	"slices"

	"github.com/rulespool/rulespool/internal/text"
)

// sortedOnce returns names in order, each once.
func sortedOnce(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func setOf(ids []string) map[string]bool {
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// appendNew appends the items that a short list does not have yet.
func appendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// someOf lists the first of some names of the user's, and counts the rest.
func someOf(names []string) string {
	const most = 8
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = text.Word(name)
	}
	return text.First(most, words)
}

// orEmpty returns a list that JSON does not write as null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
