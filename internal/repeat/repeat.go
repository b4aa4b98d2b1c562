// Package repeat bounds the JSON of results, which write a rule out in full each
// time that they name it. One long rule can match every resource.
package repeat

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
)

// A Tally is about the most bytes that some rules take as JSON.
type Tally struct {
	MaxMiB int
	size   int
}

// Add counts refs. It does no work once the limit is passed.
func (t *Tally) Add(refs ...rulespool.RuleRef) {
	for _, ref := range refs {
		if t.size > t.MaxMiB<<20 {
			return
		}
		t.size += len(`{"layer":"session","index":0,"rule":{"action":"","resource":"","effect":"allow"}},`)
		t.size += escaped(ref.Rule.Action) + escaped(ref.Rule.Resource) + escaped(ref.Origin)
	}
}

// Err returns an error that wraps [rulespool.ErrLimit] if the rules take too much.
func (t *Tally) Err() error {
	if t.size > t.MaxMiB<<20 {
		return fmt.Errorf("written out for each resource, the size of the rules is %w of %d MiB", rulespool.ErrLimit, t.MaxMiB)
	}
	return nil
}

func escaped(s string) int {
	size := 0
	for _, r := range s {
		if r < ' ' || r > '~' || strings.ContainsRune(`"\<>&[`, r) {
			size += len(`\u0000`)
		} else {
			size++
		}
	}
	return size
}
