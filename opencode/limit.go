package opencode

import (
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/tree"
)

// The limits on a whole load. They bound its time and memory, whatever its aliases,
// links and long names repeat, and however many files share the work.
const (
	maxMade        = 300_000 // rules, agents and servers
	maxFiles       = 12_000
	maxDiagnostics = 50_000
	maxMarks       = 250_000 // separators in JSON and YAML, each of which may stand for a value, and tokens
	maxTotalMiB    = 64      // of files, which links can repeat without end
	maxTextMiB     = 32      // of rules and diagnostics, each with its own copy of its action, file and agent
)

// maxListed is the limit on the agents, skills, servers or plugins of an export.
const maxListed = 100_000

var errTooMuchText = fmt.Errorf("written out one by one, the size of the rules is %w of %d MiB", rulespool.ErrLimit, maxTextMiB)

// A tally is what a load has used of its limits.
type tally struct {
	made, marks, matter int
	text                int64
}

// count counts n rules, agents or servers. Each may come to be labelled with its origin.
func (l *loader) count(at Origin, n int) {
	l.countText(at, n, len(at.File))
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

// countMarks counts the separators or the tokens of a text.
func (l *loader) countMarks(at Origin, n int) {
	l.used.marks += n
	if l.used.marks > maxMarks {
		l.fail(at, fmt.Errorf("the number of values in all files is %w of %d", rulespool.ErrLimit, maxMarks))
	}
}

// countFrontmatter counts the work that parsing some frontmatter took.
func (l *loader) countFrontmatter(at Origin, front tree.Frontmatter) {
	l.used.matter += front.Cost
	if l.used.matter > limit.LoadBytes {
		l.fail(at, fmt.Errorf("the size of all frontmatter is %w of %d MiB", rulespool.ErrLimit, limit.LoadBytes>>20))
	}
}

// checkListed returns an error if an export lists too many things.
func checkListed(n int) error {
	if n > maxListed {
		return fmt.Errorf("a list of %d items is %w of %d", n, rulespool.ErrLimit, maxListed)
	}
	return nil
}

// checkLimits fails the load unless a layer can hold rules.
func (l *loader) checkLimits(rules []Rule) {
	l.checkLayer(rules)
	for _, r := range rules {
		l.count(r.Origin, 1)
		l.countText(r.Origin, 1, len(r.Resource)+len(r.Agent)) // a repeated action is counted as it is read
		if l.err == nil && (!utf8.ValidString(r.Action) || !utf8.ValidString(r.Resource)) {
			l.fail(r.Origin, errors.New("a pattern holds half a surrogate pair, which a Go string cannot"))
		}
	}
}

func (l *loader) checkLayer(rules []Rule) {
	tooBig, ok := errors.AsType[*rulespool.RuleError](validate(layerOf(rules), rulespool.Agent))
	if ok {
		l.fail(rules[tooBig.Index].Origin, tooBig.Err)
	}
}
