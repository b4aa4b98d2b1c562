package rulespool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// The limits on a layer.
const (
	maxRules        = 100_000
	maxPatternUnits = 4096
)

// A list is the content of a Layer that is not Unknown.
type list struct {
	rules    []Rule
	origins  []string // nil, or one for each rule
	unusable int      // 1 + the index of the first rule that no layer may hold, or 0
	notAllow int      // 1 + the index of the first rule that the saved layer may not hold, or 0
}

var emptyList list

// newList takes ownership of its arguments.
func newList(rules []Rule, origins []string) *list {
	if len(rules) == 0 {
		return &emptyList
	}
	l := &list{rules: rules, origins: origins}
	for i := range rules {
		r := &rules[i]
		if r.Effect != Allow && l.notAllow == 0 {
			l.notAllow = i + 1
		}
		suspect := r.Effect < Allow || r.Effect > Deny || i == maxRules || len(r.Action)+len(r.Resource) > maxPatternUnits
		if suspect && l.flaw(i) != nil {
			l.unusable = i + 1
			break
		}
	}
	return l
}

// flaw returns the reason that no layer may hold rule i, if there is one.
func (l *list) flaw(i int) error {
	r := l.rules[i]
	if i == maxRules {
		return fmt.Errorf("layer has %d rules, %w of %d", len(l.rules), ErrLimit, maxRules)
	}
	if n := max(wildcard.Len(r.Action), wildcard.Len(r.Resource)); n > maxPatternUnits {
		return fmt.Errorf("pattern has %d UTF-16 units, %w of %d", n, ErrLimit, maxPatternUnits)
	}
	return effectNames.Check(r.Effect)
}

func (l Layer) validate(name LayerName) error {
	switch {
	case l.list == nil:
		return nil
	case l.list.unusable > 0:
		i := l.list.unusable - 1
		return &RuleError{name, i, l.list.flaw(i)}
	case l.list.notAllow > 0 && name == Saved:
		i := l.list.notAllow - 1
		return &RuleError{name, i, fmt.Errorf("effect is %v, but %w", l.list.rules[i].Effect, ErrSavedNotAllow)}
	}
	return nil
}

// last returns the index of the last rule that matches, or -1.
func (l *list) last(action, resource string, platform Platform) int {
	return l.scan(len(l.rules), action, resource, platform)
}

// scan returns the index of the last rule before end that matches, or -1.
func (l *list) scan(end int, action, resource string, platform Platform) int {
	for i := end - 1; i >= 0; i-- {
		if r := &l.rules[i]; Match(r.Action, action, platform) && Match(r.Resource, resource, platform) {
			return i
		}
	}
	return -1
}

// Rules returns a copy of the rules in order, or nil if there are none.
func (l Layer) Rules() []Rule { return slices.Clone(l.rules()) }

func (l Layer) rules() []Rule {
	if l.list == nil {
		return nil
	}
	return l.list.rules
}

// Move returns a layer in which the rule that was at index from is at index to.
// The other rules keep their order. An index outside the layer is an error,
// which comes with l itself.
func (l Layer) Move(from, to int) (Layer, error) {
	if n := len(l.rules()); min(from, to) < 0 || max(from, to) >= n {
		return l, fmt.Errorf("rulespool: cannot move rule %d to %d: index out of range in a layer of %d (%v)", from, to, n, l.State())
	}
	return Layer{newList(moved(l.list.rules, from, to), moved(l.list.origins, from, to))}, nil
}

func moved[E Rule | string](s []E, from, to int) []E {
	if s == nil {
		return nil
	}
	return slices.Insert(slices.Delete(slices.Clone(s), from, from+1), to, s[from])
}

// WithOrigins returns a layer with the same rules, each labelled with where it
// came from, such as "opencode.json:12:5". It calls origin once for each index.
//
// Origins are for people: every [RuleRef] carries its rule's, so traces and
// reports show them. They take no part in decisions, in Equal or in a layer's JSON.
func (l Layer) WithOrigins(origin func(index int) string) Layer {
	if l.State() != Supplied {
		return l
	}
	origins := make([]string, len(l.list.rules))
	for i := range origins {
		origins[i] = origin(i)
	}
	return Layer{newList(l.list.rules, origins)}
}

// Equal reports whether both layers have the same state and the same rules in the same order.
func (l Layer) Equal(other Layer) bool {
	return l.list == other.list || l.State() == other.State() && slices.Equal(l.rules(), other.rules())
}

// String returns "unknown", "empty", or the rules in brackets.
func (l Layer) String() string {
	if l.State() != Supplied {
		return l.State().String()
	}
	rules := make([]string, len(l.list.rules))
	for i, r := range l.list.rules {
		rules[i] = r.String()
	}
	return "[" + strings.Join(rules, ", ") + "]"
}
