package rulespool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/wildcard"
)

// The limits on a layer.
const (
	maxRules        = 100_000
	maxPatternUnits = 1 << 17 // above all that a call can save: a command has at most 1 << 16
)

// A list is the content of a Layer that is not Unknown. Each rule's tag is its effect.
type list struct {
	wildcard.List
	origins  []string // nil, or one for each rule
	unusable int      // 1 + the index of the first rule that no layer may hold, or 0
	notAllow int      // 1 + the index of the first rule that is not an allow, or 0
}

var emptyList list

// newLayer copies rules, and takes origins as it is.
func newLayer(rules []Rule, origins []string) Layer {
	if len(rules) == 0 {
		return EmptyLayer()
	}
	l := &list{origins: origins}
	l.Rules = make([]wildcard.Rule, len(rules))
	for i := len(rules) - 1; i >= 0; i-- {
		r, to := &rules[i], &l.Rules[i]
		to.Action, to.Resource, to.Tag = r.Action, r.Resource, uint8(r.Effect)
		if r.Effect != Allow {
			l.notAllow = i + 1
		}
		suspect := r.Effect < Allow || r.Effect > Deny || i == maxRules || len(r.Action)+len(r.Resource) > maxPatternUnits
		if suspect && l.flaw(i) != nil {
			l.unusable = i + 1
		}
	}
	return Layer{l}
}

func (l *list) rule(i int) Rule {
	r := &l.Rules[i]
	return Rule{r.Action, r.Resource, Effect(r.Tag)}
}

// flaw returns the reason that no layer may hold rule i, if there is one.
func (l *list) flaw(i int) error {
	r := l.rule(i)
	if i == maxRules {
		return fmt.Errorf("layer has %d rules, %w of %d", len(l.Rules), ErrLimit, maxRules)
	}
	if n := max(wildcard.Len(r.Action), wildcard.Len(r.Resource)); n > maxPatternUnits {
		return fmt.Errorf("pattern has %d UTF-16 units, %w of %d", n, ErrLimit, maxPatternUnits)
	}
	return effectNames.Check(r.Effect)
}

// usableAs reports whether l can be the named layer of a snapshot.
func (l Layer) usableAs(name LayerName) bool {
	return l.list == nil || l.list.unusable == 0 && (name != Saved || l.list.notAllow == 0)
}

// refusal says why l cannot be the named layer of a snapshot.
func (l Layer) refusal(name LayerName) error {
	if i := l.list.unusable - 1; i >= 0 {
		return &RuleError{name, i, l.list.flaw(i)}
	}
	i := l.list.notAllow - 1
	return &RuleError{name, i, fmt.Errorf("effect is %v, but %w", l.list.rule(i).Effect, ErrSavedNotAllow)}
}

// last returns the last rule that matches, or 0.
func (l Layer) last(action, resource string, fold bool) wildcard.Hit {
	if l.list == nil || l.list == &emptyList {
		return 0
	}
	return l.list.Last(action, resource, fold)
}

func (l Layer) len() int {
	if l.list == nil {
		return 0
	}
	return len(l.list.Rules)
}

// Rules returns a copy of the rules in order, or nil if there are none.
func (l Layer) Rules() []Rule {
	rules := slices.Grow([]Rule(nil), l.len())
	for i := range l.len() {
		rules = append(rules, l.list.rule(i))
	}
	return rules
}

// Append returns a layer with the rules of l and then more. It keeps the origins
// of l. Nothing can be said of rules that follow unread ones, so an Unknown layer
// is an error, which comes with l itself.
func (l Layer) Append(more ...Rule) (Layer, error) {
	if l.State() == Unknown {
		return l, errors.New("rulespool: cannot append to an unknown layer: read it, or start from EmptyLayer")
	}
	if len(more) == 0 {
		return l, nil
	}
	origins := l.list.origins
	if origins != nil {
		origins = slices.Concat(origins, make([]string, len(more)))
	}
	return newLayer(append(l.Rules(), more...), origins), nil
}

// LastFor returns the last agent or session rule whose action pattern matches
// action, whatever its resource, or the zero [RuleRef] if there is none.
// OpenCode withholds a tool from the model if that rule denies exactly "*".
func (s Snapshot) LastFor(action string) RuleRef {
	for _, name := range [...]LayerName{Session, Agent} {
		l := s.Layer(name)
		for i := l.len() - 1; i >= 0; i-- {
			if pattern := l.list.Rules[i].Action; pattern == action || Match(pattern, action, s.Platform) {
				return s.ref(place{name, i})
			}
		}
	}
	return RuleRef{}
}

// Move returns a layer in which the rule that was at index from is at index to.
// The other rules keep their order. An index outside the layer is an error,
// which comes with l itself.
func (l Layer) Move(from, to int) (Layer, error) {
	if n := l.len(); min(from, to) < 0 || max(from, to) >= n {
		return l, fmt.Errorf("rulespool: cannot move rule %d to %d: index out of range in a layer of %d (%v)", from, to, n, l.State())
	}
	return newLayer(moved(l.Rules(), from, to), moved(l.list.origins, from, to)), nil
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
	origins := make([]string, l.len())
	for i := range origins {
		origins[i] = origin(i)
	}
	labelled := &list{origins: origins, unusable: l.list.unusable, notAllow: l.list.notAllow}
	labelled.Rules = l.list.Rules // they never change, so they need no copy and no second check
	return Layer{labelled}
}

// Equal reports whether both layers have the same state and the same rules in the same order.
func (l Layer) Equal(other Layer) bool {
	return l.list == other.list || l.State() == other.State() && slices.Equal(l.list.Rules, other.list.Rules)
}

// String returns "unknown", "empty", or the rules in brackets.
func (l Layer) String() string {
	if l.State() != Supplied {
		return l.State().String()
	}
	rules := make([]string, l.len())
	for i, r := range l.Rules() {
		rules[i] = r.String()
	}
	return "[" + strings.Join(rules, ", ") + "]"
}
