package session

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/wildcard"
)

// maxMeetSteps is the work that one [Session.Restrict] may spend on patterns. The patterns
// in which two others meet can be exponentially many in the number of their stars.
const maxMeetSteps = 20_000_000

var errMeetLimit = fmt.Errorf("the work to combine the task's patterns with the agent's is %w of %d steps: "+
	"use fewer rules, or patterns with fewer stars", rulespool.ErrLimit, maxMeetSteps)

// A meeter intersects patterns and rules. Once err is set, its results mean nothing.
type meeter struct {
	fold  bool // case is ignored
	steps int
	err   error
}

// spend counts work, and reports whether to go on.
func (m *meeter) spend(steps int) bool {
	m.steps += steps
	if m.err == nil && m.steps > maxMeetSteps {
		m.err = errMeetLimit
	}
	return m.err == nil
}

// rules returns rules that together match just the requests that both a and b do, with the stricter effect.
func (m *meeter) rules(a, b rulespool.Rule) []rulespool.Rule {
	actions := m.patterns(a.Action, b.Action)
	if len(actions) == 0 {
		return nil
	}
	var both []rulespool.Rule
	for _, resource := range m.patterns(a.Resource, b.Resource) {
		for _, action := range actions {
			both = append(both, rulespool.Rule{Action: action, Resource: resource, Effect: max(a.Effect, b.Effect)})
		}
	}
	m.spend(len(both) * stepsPerRule)
	return both
}

// stepsPerRule keeps the rules that are made in all to about a million.
const stepsPerRule = 20

// patterns returns patterns that together match just the texts that both a and b do.
// It gives "*" only if both are written so, since that spelling can withhold a tool.
func (m *meeter) patterns(a, b string) []string {
	switch {
	case a == "*":
		return []string{b}
	case b == "*" || m.covers(b, a):
		return []string{a}
	case m.covers(a, b):
		return []string{b}
	case !strings.ContainsAny(a, "*?") || !strings.ContainsAny(b, "*?"):
		return nil // one text, which the other pattern does not cover
	case !headOf(a, m.fold).agrees(headOf(b, m.fold)):
		return nil
	}

	var found []string
	for _, x := range m.forms(a) {
		for _, y := range m.forms(b) {
			w := walk{meeter: m, a: x, b: y, failed: map[[2]int]bool{}}
			w.from(0, 0, nil)
			found = append(found, w.found...)
		}
	}
	for i, p := range found {
		_, optional := wildcard.Bare(p)
		if optional && (!m.covers(a, p) || !m.covers(b, p)) {
			found[i] += "*" // the same ending, without its option
		}
	}

	var widest []string
	for _, p := range found {
		if !slices.ContainsFunc(widest, func(q string) bool { return m.covers(q, p) }) {
			widest = append(slices.DeleteFunc(widest, func(q string) bool { return m.covers(p, q) }), p)
		}
		if m.err != nil {
			return nil
		}
	}
	return widest
}

// covers reports whether p matches all that q does, as far as reading q as a text
// shows it. It is exact if q has no wildcard, and otherwise may miss a cover.
func (m *meeter) covers(p, q string) bool {
	m.spend(1 + (len(p)+len(q))/64)
	if p == q {
		return true
	}
	if strings.Contains(p, "?") && strings.Contains(q, "*") {
		return false // the star would be taken for one unit
	}
	bare, optional := wildcard.Bare(q)
	return wildcard.Match(p, q, m.fold) && (!optional || wildcard.Match(p, bare, m.fold))
}

// A head is the units that start every text which a pattern matches.
type head []uint16

func headOf(pattern string, fold bool) head {
	pattern, _ = wildcard.Bare(pattern)
	if i := strings.IndexAny(pattern, "*?"); i >= 0 {
		pattern = pattern[:i]
	}
	return wildcard.Units(pattern, fold)
}

// agrees reports whether one text can start with both heads.
func (h head) agrees(other head) bool {
	n := min(len(h), len(other))
	return slices.Equal(h[:n], other[:n])
}

// A form is a pattern with no optional ending: its units as they are shown, and as they are compared.
type form struct{ shown, units []uint16 }

func (f form) starAt(i int) bool { return i < len(f.units) && f.units[i] == wildcard.Star }

// forms returns the one or two forms that make up a pattern.
func (m *meeter) forms(pattern string) []form {
	newForm := func(p string) form {
		for strings.Contains(p, "**") {
			p = strings.ReplaceAll(p, "**", "*")
		}
		return form{wildcard.Units(p, false), wildcard.Units(p, m.fold)}
	}
	forms := []form{newForm(pattern)}
	if bare, optional := wildcard.Bare(pattern); optional {
		forms = append(forms, newForm(bare))
	}
	return forms
}

// A walk goes through two forms side by side, and finds one pattern for each way to line them up.
type walk struct {
	*meeter
	a, b   form
	failed map[[2]int]bool // pairs of offsets from which there is no way
	found  []string
}

// from goes on from offset i of a and j of b, with the pattern so far. It reports whether there was a way.
func (w *walk) from(i, j int, pattern []uint16) bool {
	const stepsPerPlace = 8
	if w.failed[[2]int{i, j}] || !w.spend(stepsPerPlace) {
		return false
	}
	moreA, moreB := i < len(w.a.units), j < len(w.b.units)
	var first, second bool
	switch {
	case w.a.starAt(i) && w.b.starAt(j): // they share a run, until one of them ends
		first = w.from(i+1, j, append(pattern, wildcard.Star))
		second = w.from(i, j+1, append(pattern, wildcard.Star))
	case w.a.starAt(i): // it ends, or takes the other's unit
		first = w.from(i+1, j, pattern)
		second = moreB && w.from(i, j+1, append(pattern, w.b.shown[j]))
	case w.b.starAt(j):
		first = w.from(i, j+1, pattern)
		second = moreA && w.from(i+1, j, append(pattern, w.a.shown[i]))
	case !moreA && !moreB:
		w.found = append(w.found, string(utf16.Decode(pattern)))
		return w.spend(len(pattern))
	case !moreA || !moreB:
	case w.a.units[i] == wildcard.One:
		first = w.from(i+1, j+1, append(pattern, w.b.shown[j]))
	case w.b.units[j] == wildcard.One || w.a.units[i] == w.b.units[j]:
		first = w.from(i+1, j+1, append(pattern, w.a.shown[i]))
	}
	if !first && !second {
		w.failed[[2]int{i, j}] = true
	}
	return first || second
}
