package check

import (
	"fmt"
	"slices"
	"strings"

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

// someOf lists the first few names, and counts the rest.
func someOf(names []string) string {
	const most = 8
	var words []string
	for _, name := range names[:min(len(names), most)] {
		words = append(words, text.Word(name))
	}
	list := strings.Join(words, ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	return list
}
