package program

import (
	"slices"
	"strings"
)

// ToolLooks reports whether the name of an MCP tool, without its server's, says that it only looks,
// and at nothing secret. It does for "get_issue", and not for "update_status" or "read_file".
func ToolLooks(name string) bool {
	const (
		looking  = "get list search read find view show describe lookup"
		doubtful = "and or file files env secret secrets token tokens key keys password passwords credential credentials"
	)
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r < 'a' || r > 'z' })
	if len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return hasWord(doubtful, word) }) {
		return false
	}
	return NameDanger(name) == 0 && (hasWord(looking, words[0]) || words[len(words)-1] == "read")
}
