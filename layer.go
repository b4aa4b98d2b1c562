package rulespool

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/enum"
)

// A Layer is one source of rules, such as an agent or a session.
// The zero Layer is Unknown: nobody has looked, so it may hold any rule.
// Use [EmptyLayer] for a source that was read and had none.
//
// A Layer is immutable, cheap to copy and safe to share between goroutines and
// snapshots. It gets faster with use, so keep it rather than build it again.
type Layer struct{ list *list }

// NewLayer returns a layer that holds a copy of rules. With no rules it is Empty.
//
// A layer may hold 100,000 rules, and a pattern 131,072 UTF-16 units. A rule that
// is past a limit or has no effect is reported when the layer is used.
func NewLayer(rules ...Rule) Layer { return newLayer(rules, nil) }

// UnknownLayer returns the layer of a source that nobody has read.
func UnknownLayer() Layer { return Layer{} }

// EmptyLayer returns the layer of a source that is known to have no rules.
func EmptyLayer() Layer { return Layer{&emptyList} }

// State says how much is known of the layer.
func (l Layer) State() LayerState {
	switch l.list {
	case nil:
		return Unknown
	case &emptyList:
		return Empty
	}
	return Supplied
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
		if l.State() != Supplied {
			continue
		}
		if h := l.list.LastFor(action, s.Platform == Windows); h != 0 {
			return s.ref(placeOf(name, h))
		}
	}
	return RuleRef{}
}

// Move returns a layer in which the rule that was at index from is at index to.
// The other rules keep their order. An index outside the layer is an error,
// which comes with l itself.
func (l Layer) Move(from, to int) (Layer, error) {
	if n := l.len(); min(from, to) < 0 || max(from, to) >= n {
		return l, fmt.Errorf("rulespool: cannot move rule %d to %d: index out of range in a layer of %d (%v)",
			from, to, n, l.State())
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

// A LayerState says how much is known of a [Layer].
type LayerState uint8

// Unknown and Empty both add no rules to [Decision].Effect. They differ in [Decision].Possible.
const (
	Unknown  LayerState = iota // nobody looked
	Empty                      // there are no rules
	Supplied                   // there are rules, and these are all of them
)

var stateNames = enum.Names[LayerState]{
	Type:    "LayerState",
	Words:   []string{"unknown", "empty", "supplied"},
	Invalid: errors.New("invalid layer state"),
}

// String returns "unknown", "empty" or "supplied".
func (s LayerState) String() string { return stateNames.String(s) }

// MarshalText writes what String returns.
func (s LayerState) MarshalText() ([]byte, error) { return stateNames.Marshal(s) }

// UnmarshalText reads what MarshalText writes.
func (s *LayerState) UnmarshalText(name []byte) error { return stateNames.Unmarshal(name, s) }

// A LayerName names one of the layers of a [Snapshot]. The zero LayerName names none.
type LayerName uint8

// The layers, in the order that they apply.
const (
	Agent LayerName = iota + 1
	Session
	Saved
)

var layerNames = enum.Names[LayerName]{
	Type:    "LayerName",
	Words:   []string{"", "agent", "session", "saved"},
	Invalid: errors.New("invalid layer name"),
}

// String returns "agent", "session" or "saved".
func (n LayerName) String() string { return layerNames.String(n) }

// MarshalText writes what String returns.
func (n LayerName) MarshalText() ([]byte, error) { return layerNames.Marshal(n) }

// UnmarshalText reads what MarshalText writes.
func (n *LayerName) UnmarshalText(name []byte) error { return layerNames.Unmarshal(name, n) }
