package opencode

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
)

// The limits on a whole load. They bound its time and memory, whatever its aliases,
// links and long names repeat, and however many files share the work.
const (
	maxMade        = 500_000 // rules, agents and servers
	maxDiagnostics = 50_000
	maxMarks       = 500_000 // separators in JSON and YAML, each of which may stand for a value
	maxTextMiB     = 32      // of rules and diagnostics, each with its own copy of its action, file and agent
)

// maxListed is the limit on the agents, skills, servers or plugins of an export.
const maxListed = 100_000

var errTooMuchText = fmt.Errorf("written out one by one, the size of the rules is %w of %d MiB", rulespool.ErrLimit, maxTextMiB)

// A tally is what a load has used of its limits.
type tally struct {
	made, marks int
	text        int64
}

// count counts n rules, agents or servers.
func (l *loader) count(at Origin, n int) {
	l.used.made += n
	if l.used.made > maxMade && l.err == nil {
		l.fail(at, fmt.Errorf("the number of rules and agents is %w of %d", rulespool.ErrLimit, maxMade))
	}
}

// countText counts n copies of a text of the given size.
func (l *loader) countText(at Origin, n, size int) {
	l.used.text += int64(n) * int64(size)
	if l.used.text > maxTextMiB<<20 && l.err == nil {
		l.fail(at, errTooMuchText)
	}
}

// countDiagnostic counts one that is about to be added.
func (l *loader) countDiagnostic(d *Diagnostic) {
	l.countText(d.Origin, 1, len(d.Origin.File)+len(d.Agent)+len(d.Cause)+len(d.Lost)+len(d.Remedy))
	if len(l.diagnostics) >= maxDiagnostics && l.err == nil {
		l.fail(d.Origin, fmt.Errorf("the number of diagnostics is %w of %d", rulespool.ErrLimit, maxDiagnostics))
	}
}

// countMarks counts the separators of a text that is parsed.
func (l *loader) countMarks(n int) error {
	l.used.marks += n
	if l.used.marks > maxMarks {
		return fmt.Errorf("the number of values in all files is %w of %d", rulespool.ErrLimit, maxMarks)
	}
	return nil
}

// jsonMarks returns the most values that JSON text can hold, besides its root.
func jsonMarks(text string) int {
	return strings.Count(text, ",") + strings.Count(text, "[") + strings.Count(text, "{")
}

// exportedLayer returns exported rules as a layer, and an error unless it can be the named one.
func exportedLayer(rules []rulespool.Rule, name rulespool.LayerName) (rulespool.Layer, error) {
	size := 0
	for _, r := range rules {
		size += len(r.Action) + len(r.Resource)
	}
	if size > maxTextMiB<<20 {
		return rulespool.UnknownLayer(), errTooMuchText
	}
	layer := rulespool.NewLayer(rules...)
	return layer, validate(layer, name)
}

// checkListed returns an error if an export lists too many things.
func checkListed(n int) error {
	if n > maxListed {
		return fmt.Errorf("a list of %d items is %w of %d", n, rulespool.ErrLimit, maxListed)
	}
	return nil
}
