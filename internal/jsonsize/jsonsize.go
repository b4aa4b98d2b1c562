// Package jsonsize bounds the JSON of results before it is written. They repeat a
// rule in full each time that they name it, and one character can take six bytes.
package jsonsize

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
)

// A Tally is about the most bytes that some values take as JSON.
// Adding to it takes little work once its limit is passed.
type Tally struct {
	MaxMiB int
	size   int
}

func (t *Tally) over() bool { return t.size > t.MaxMiB<<20 }

// AddBytes counts n bytes.
func (t *Tally) AddBytes(n int) {
	if !t.over() { // or else it could overflow
		t.size += n
	}
}

// AddText counts strings.
func (t *Tally) AddText(texts ...string) {
	for _, s := range texts {
		t.AddBytes(len(`"",`) + len(s))
		if t.over() {
			return
		}
		for _, r := range s {
			if r < ' ' || r > '~' || strings.ContainsRune(`"\<>&[`, r) {
				t.size += len(`\u0000`) - 1
			}
		}
	}
}

// AddRules counts rules, with their places and origins.
func (t *Tally) AddRules(refs ...rulespool.RuleRef) {
	for _, ref := range refs {
		t.AddBytes(len(`{"layer":"session","index":0,"rule":{"action":"resource":"effect":"allow"}}`))
		t.AddText(ref.Rule.Action, ref.Rule.Resource, ref.Origin)
	}
}

// Err returns an error that wraps [rulespool.ErrLimit] if the values take too much.
func (t *Tally) Err() error {
	if t.over() {
		return fmt.Errorf("with each rule written out wherever it counts, the JSON is %w of %d MiB", rulespool.ErrLimit, t.MaxMiB)
	}
	return nil
}
