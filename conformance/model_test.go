package conformance_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
)

// This file is a slow, plain implementation that shares no logic with the
// library. It checks the Windows answers, and each wrong implementation is this
// one with a part replaced.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// recorded returns the lines of a file of the real OpenCode's answers.
func recorded(name string) []string { return testkit.Lines("../testdata/" + name + ".gz") }

var classes = sync.OnceValue(func() map[rune]rune {
	first := map[rune]rune{}
	for _, line := range recorded("windows-case-classes.txt") {
		if strings.HasPrefix(line, "#") {
			continue
		}
		class := strings.Fields(line)
		for _, hex := range class {
			first[rune(must(strconv.ParseUint(hex, 16, 16)))] = rune(must(strconv.ParseUint(class[0], 16, 16)))
		}
	}
	return first
})

// fold replaces each character with the first of its recorded Windows class.
func fold(s string) string {
	return strings.Map(func(r rune) rune {
		if first, ok := classes()[r]; ok {
			return first
		}
		return r
	}, s)
}

type matcher struct {
	slash func(string) string
	fold  func(string) string // on Windows only
	units func(string) []rune
	forms func(pattern string) []string // the patterns that one stands for
	glob  func(pattern, value []rune) bool
}

func plainMatcher() matcher {
	return matcher{
		slash: func(s string) string { return strings.ReplaceAll(s, `\`, "/") },
		fold:  fold,
		units: func(s string) (units []rune) {
			for _, u := range utf16.Encode([]rune(s)) {
				units = append(units, rune(u))
			}
			return units
		},
		forms: func(p string) []string { return []string{p, strings.TrimSuffix(p, " *")} },
		glob:  globber(func(rune) bool { return true }, func(p, v rune) bool { return p == v }),
	}
}

// globber returns a matcher whose wildcards take the units that are wild.
func globber(wild func(rune) bool, equal func(p, v rune) bool) (glob func(p, v []rune) bool) {
	return func(p, v []rune) bool {
		switch {
		case len(p) == 0:
			return len(v) == 0
		case p[0] == '*':
			return glob(p[1:], v) || len(v) > 0 && wild(v[0]) && glob(p, v[1:])
		}
		return len(v) > 0 && (p[0] == '?' && wild(v[0]) || equal(p[0], v[0])) && glob(p[1:], v[1:])
	}
}

func (m matcher) match(pattern, value string, platform rulespool.Platform) bool {
	pattern, value = m.slash(pattern), m.slash(value)
	if platform == rulespool.Windows {
		pattern, value = m.fold(pattern), m.fold(value)
	}
	return slices.ContainsFunc(m.forms(pattern), func(p string) bool { return m.glob(m.units(p), m.units(value)) })
}

// matching returns the effects of the rules that match, in order.
func matching(p rulespool.Platform, action, resource string, layers ...rulespool.Layer) (effects []rulespool.Effect) {
	m := plainMatcher()
	for _, l := range layers {
		for _, r := range l.Rules() {
			if m.match(r.Action, action, p) && m.match(r.Resource, resource, p) {
				effects = append(effects, r.Effect)
			}
		}
	}
	return effects
}

type (
	// A verdict gives one resource's effect from those of its matching rules.
	verdict func(configured, saved []rulespool.Effect) rulespool.Effect
	// A judge gives a request's effect when no layer is Unknown.
	judge     func(rulespool.Snapshot, rulespool.Request) rulespool.Effect
	evaluator func(rulespool.Snapshot, rulespool.Request) (rulespool.Decision, error)
)

func plainVerdict(configured, saved []rulespool.Effect) rulespool.Effect {
	effect := rulespool.Ask
	if len(configured) > 0 {
		effect = configured[len(configured)-1]
	}
	if effect == rulespool.Ask && len(saved) > 0 {
		return rulespool.Allow
	}
	return effect
}

func (v verdict) judge(s rulespool.Snapshot, r rulespool.Request) (strictest rulespool.Effect) {
	for _, resource := range r.Resources {
		strictest = max(strictest, v(matching(s.Platform, r.Action, resource, s.Agent, s.Session), matching(s.Platform, r.Action, resource, s.Saved)))
	}
	return strictest
}

var plainJudge judge = verdict(plainVerdict).judge

func (j judge) evaluate(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
	if err := errors.Join(s.Validate(), r.Validate()); err != nil {
		return rulespool.Decision{}, err
	}
	return j.decide(s, r), nil
}

// decide asks j once for each filling of the Unknown layers.
func (j judge) decide(s rulespool.Snapshot, r rulespool.Request) rulespool.Decision {
	var effects []rulespool.Effect
	for _, filled := range fillings(s) {
		effects = append(effects, j(filled, r))
	}
	return rulespool.Decision{Effect: effects[0], Possible: rulespool.NewEffectSet(effects...)}
}

func everything(e rulespool.Effect) rulespool.Layer {
	return rulespool.NewLayer(rulespool.Rule{Action: "*", Resource: "*", Effect: e})
}

// fillings returns s with each Unknown layer replaced, in every combination, by
// no rules or by one rule for everything. No other content can give another
// effect, because a request takes the strictest effect of its resources. The
// first filling adds no rules.
func fillings(s rulespool.Snapshot) (all []rulespool.Snapshot) {
	contents := []rulespool.Layer{rulespool.EmptyLayer(), everything(rulespool.Allow), everything(rulespool.Ask), everything(rulespool.Deny)}
	choices := func(l rulespool.Layer, contents []rulespool.Layer) []rulespool.Layer {
		if l.State() == rulespool.Unknown {
			return contents
		}
		return []rulespool.Layer{l}
	}
	for _, saved := range choices(s.Saved, contents[:2]) {
		for _, agent := range choices(s.Agent, contents) {
			for _, session := range choices(s.Session, contents) {
				all = append(all, rulespool.Snapshot{Platform: s.Platform, Agent: agent, Session: session, Saved: saved})
			}
		}
	}
	return all
}
