// Package trait gives package check four facts about a project: enough to know an agent again under another name,
// the values that it must not print, what a snippet runs, and which rules were written as switches.
//
// opencode.Project does not export those. It embeds a [Table], which only this package can read.
package trait

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/rulespool/rulespool/internal/secret"
)

// A Table holds the description and the prompt of each agent, what is filled into rules, and the snippets.
// The zero Table is empty.
type Table struct {
	byAgent  map[string][]string
	filled   []secret.Filling
	snippets *sync.Map // commands by their digests, which are noted when the project's code is listed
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

// KeepSnippets readies a Table for [SetSnippet], which otherwise does nothing.
func KeepSnippets(h Holder) { h.table().snippets = new(sync.Map) }

// SetSnippet notes the command of the snippet that has a digest. It is safe for concurrent use.
func SetSnippet(h Holder, digest, command string) {
	if all := h.table().snippets; all != nil {
		all.Store(digest, command)
	}
}

// Snippet returns what [SetSnippet] was given for a digest, or "".
func Snippet(h Holder, digest string) (command string) {
	if all := h.table().snippets; all != nil {
		found, _ := all.Load(digest)
		command, _ = found.(string)
	}
	return command
}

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
