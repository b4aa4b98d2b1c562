// Package trait lets the check of a change know an agent again under another name.
//
// An agent's description and prompt may hold secrets and bear on no rule, so opencode.Project
// does not export them. It embeds a [Table], which only this package can read.
package trait

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// A Table holds the description and the prompt of each agent. The zero Table is empty.
type Table struct{ byAgent map[string][]string }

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
