package rulespool

import (
	"errors"

	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/text"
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

// A LayerState says how much is known of a [Layer].
type LayerState uint8

// Unknown and Empty both add no rules to [Decision].Effect. They differ in [Decision].Possible.
const (
	Unknown  LayerState = iota // nobody looked
	Empty                      // there are no rules
	Supplied                   // there are rules, and these are all of them
)

var stateNames = enum.Names[LayerState]{Type: "LayerState", Words: []string{"unknown", "empty", "supplied"}, Invalid: errors.New("invalid layer state")}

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

var layerNames = enum.Names[LayerName]{Type: "LayerName", Words: []string{"", "agent", "session", "saved"}, Invalid: errors.New("invalid layer name")}

// String returns "agent", "session" or "saved".
func (n LayerName) String() string { return layerNames.String(n) }

// MarshalText writes what String returns.
func (n LayerName) MarshalText() ([]byte, error) { return layerNames.Marshal(n) }

// UnmarshalText reads what MarshalText writes.
func (n *LayerName) UnmarshalText(name []byte) error { return layerNames.Unmarshal(name, n) }

// An EffectSet is a set of effects. The zero EffectSet is empty.
type EffectSet uint8

// NewEffectSet returns the set of the given effects, leaving out invalid ones.
func NewEffectSet(effects ...Effect) (s EffectSet) {
	for _, e := range effects {
		if effectNames.Valid(e) {
			s |= only(e)
		}
	}
	return s
}

func only(e Effect) EffectSet { return 1 << e }

// Has reports whether e is in the set.
func (s EffectSet) Has(e Effect) bool { return effectNames.Valid(e) && s&only(e) != 0 }

// String lists the effects from least to most strict, as in "allow or ask".
func (s EffectSet) String() string {
	if s == 0 {
		return "none"
	}
	return text.List(s.names(), "or")
}

func (s EffectSet) names() []string {
	names := make([]string, 0, Deny)
	for e := Allow; e <= Deny; e++ {
		if s.Has(e) {
			names = append(names, e.String())
		}
	}
	return names
}

// Coverage says what was known of one layer when a request was decided.
type Coverage struct {
	Layer       LayerName  `json:"layer"`
	State       LayerState `json:"state"`
	CouldChange bool       `json:"couldChange"` // [CouldChange] lists the layer
}

// CouldChange returns the Unknown layers in which some rule, with no help from
// another Unknown layer, would change the effect of r. There are none exactly
// when the decision is certain. The errors are those of [Evaluate].
func CouldChange(s Snapshot, r Request) ([]LayerName, error) {
	if d, err := Evaluate(s, r); err != nil || d.Certain() {
		return nil, err
	}
	names := make([]LayerName, 0, Saved)
	for name := Agent; name <= Saved; name++ {
		if s.Layer(name).State() != Unknown {
			continue
		}
		known := func(other LayerName) Layer {
			if other != name && s.Layer(other).State() == Unknown {
				return EmptyLayer()
			}
			return s.Layer(other)
		}
		if d, _ := Evaluate(Snapshot{s.Platform, known(Agent), known(Session), known(Saved)}, r); !d.Certain() {
			names = append(names, name)
		}
	}
	return names, nil
}

// Allowed reports whether the effect is Allow, whatever the Unknown layers hold.
// It is false for the zero Decision, which comes with every error.
func (d Decision) Allowed() bool { return d.Effect == Allow && d.Certain() }
