// Package trait gives package check what it must know of a project's secrets: enough to know
// an agent again under another name, the values that it must not print, and the text of a snippet.
//
// opencode.Project does not export those. It embeds a [Table], which only this package can read.
package trait

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool/internal/secret"
)

// A Table holds the description and the prompt of each agent, and what is filled into rules. The zero Table is empty.
type Table struct {
	byAgent map[string][]string
	filled  []secret.Filling
}

// A Holder is a type that embeds a Table.
type Holder interface{ table() *Table }

func (t *Table) table() *Table { return t }

// Set gives an agent its texts.
func Set(h Holder, agent string, texts ...string) {
	t := h.table()
	if t.byAgent == nil {
		t.byAgent = map[string][]string{}
	}
	t.byAgent[agent] = texts
}

// Of returns a digest of each text that an agent has. They stay
// the same when the agent is renamed, or moves between JSON and markdown.
func Of(h Holder, agent string) []string {
	var traits []string
	for _, words := range h.table().byAgent[agent] {
		if words := strings.TrimSpace(strings.ReplaceAll(words, "\r", "")); words != "" {
			traits = append(traits, fmt.Sprintf("%x", sha256.Sum256([]byte(words))))
		}
	}
	return traits
}

// SetFilled notes the values that {env:} and {file:} put into a project's rules.
func SetFilled(h Holder, filled []secret.Filling) { h.table().filled = filled }

// Filled returns what [SetFilled] was given.
func Filled(h Holder) []secret.Filling { return h.table().filled }

// A Snippet holds the command of a shell snippet, where printing the value that embeds it does not show it.
type Snippet struct{ command *string }

// NewSnippet returns the Snippet of a command, or the zero one for "".
func NewSnippet(command string) Snippet {
	if command == "" {
		return Snippet{}
	}
	return Snippet{&command}
}

func (s Snippet) snippet() Snippet { return s }

// Command returns the command of the Snippet that a value embeds, or "".
func Command(h interface{ snippet() Snippet }) string {
	if command := h.snippet().command; command != nil {
		return *command
	}
	return ""
}
