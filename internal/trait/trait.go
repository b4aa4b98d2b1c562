// Package trait gives package check four facts about a project: enough to know an agent again under another name,
// the values that it must not print, what a snippet runs, and which rules were written as switches.
// It also lets check free the layers of a project that it has finished with.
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

// Facts are what a Table holds.
type Facts struct {
	Texts    map[string][]string // the description and the prompt of each agent
	Filled   []secret.Filling    // what {env:} and {file:} put into rules
	Switches map[string]bool     // the origins of the agents' rules that are a "true" under "tools"
	Snippets sync.Map            // commands by their digests, which are noted when the project's code is listed
	Release  func()              // drops the layers that the project keeps
}

// A Table hides Facts from those who import the type that embeds it. The zero Table is empty.
type Table struct{ hidden *Facts }

// NewTable returns a Table of some facts.
func NewTable(f *Facts) Table { return Table{f} }

// A Holder is a type that embeds a Table.
type Holder interface{ facts() *Facts }

func (t Table) facts() *Facts {
	if t.hidden == nil {
		return new(Facts)
	}
	return t.hidden
}

// Of returns a digest of each text that an agent has. They stay
// the same when the agent is renamed, or moves between JSON and markdown.
func Of(h Holder, agent string) []string {
	var traits []string
	for _, words := range h.facts().Texts[agent] {
		if words := strings.TrimSpace(strings.ReplaceAll(words, "\r", "")); words != "" {
			traits = append(traits, fmt.Sprintf("%x", sha256.Sum256([]byte(words))))
		}
	}
	return traits
}

// Filled returns the values that {env:} and {file:} put into a project's rules.
func Filled(h Holder) []secret.Filling { return h.facts().Filled }

// IsSwitch reports whether the agent's rule at an origin is a "true" under "tools".
func IsSwitch(h Holder, origin string) bool { return h.facts().Switches[origin] }

// SetSnippet notes the command of the snippet that has a digest. It is safe for concurrent use.
func SetSnippet(h Holder, digest, command string) { h.facts().Snippets.Store(digest, command) }

// Snippet returns what [SetSnippet] was given for a digest, or "".
func Snippet(h Holder, digest string) string {
	found, _ := h.facts().Snippets.Load(digest)
	command, _ := found.(string)
	return command
}

// Release drops the layers that a loaded project keeps. It builds them again if they are wanted.
func Release(h Holder) { h.facts().Release() }
