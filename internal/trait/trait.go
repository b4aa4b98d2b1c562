// Package trait gives package check what it must know of a project's secrets: enough to know
// an agent again under another name, and the values that it must not print. It also says which rules were written as switches.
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
	byAgent  map[string][]string
	filled   []secret.Filling
	switches map[string]bool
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

// SetSwitch notes that the agent's rule at an origin is a "true" under "tools".
func SetSwitch(h Holder, origin string) {
	t := h.table()
	if t.switches == nil {
		t.switches = map[string]bool{}
	}
	t.switches[origin] = true
}

// IsSwitch reports whether [SetSwitch] was given an origin.
func IsSwitch(h Holder, origin string) bool { return h.table().switches[origin] }
