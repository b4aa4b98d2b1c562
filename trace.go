package rulespool

import (
	"errors"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/text"
)

// An Explanation is a decision with its reasons. Its JSON form is stable.
// Its String form is for people, and its wording may change.
type Explanation struct {
	Platform   Platform        `json:"platform"`
	Action     string          `json:"action"`
	Decision   Decision        `json:"decision"`   // always what [Evaluate] returns
	Configured Effect          `json:"configured"` // the result before saved approvals
	SavedStage SavedStage      `json:"savedStage"`
	Resources  []ResourceTrace `json:"resources"` // in the request's order
	Coverage   []Coverage      `json:"coverage"`  // agent, session, saved
}

// A ResourceTrace says how one resource of a request was decided.
type ResourceTrace struct {
	Resource   string `json:"resource"`
	Effect     Effect `json:"effect"`
	Configured Effect `json:"configured"` // the effect before saved approvals
	// Overridden holds the rules that matched and lost, in the order that they apply.
	Overridden []RuleRef `json:"overridden,omitempty"`
	// Winner is the rule that decided. It is zero if no rule matched, and Effect is then Ask.
	Winner RuleRef `json:"winner,omitzero"`
	// Skipped holds the saved approvals that match but that a deny kept from being read.
	Skipped []RuleRef `json:"skipped,omitempty"`
}

// A RuleRef is a rule and its place in a snapshot. The zero RuleRef stands for no rule.
type RuleRef struct {
	Layer  LayerName `json:"layer,omitzero"`
	Index  int       `json:"index"` // position in the layer, from 0
	Rule   Rule      `json:"rule,omitzero"`
	Origin string    `json:"origin,omitempty"` // see [Layer.WithOrigins]
}

// IsZero reports whether r stands for no rule.
func (r RuleRef) IsZero() bool { return r.Layer == 0 }

// Result returns the effect that r gives when it wins: its rule's, or Ask for no rule.
func (r RuleRef) Result() Effect {
	if r.IsZero() {
		return Ask
	}
	return r.Rule.Effect
}

// String returns "no rule", or the place, the rule and any origin, as in
//
//	agent[7] shell "git push *" deny (opencode.json:12:5)
func (r RuleRef) String() string {
	if r.IsZero() {
		return "no rule"
	}
	s := r.Layer.String() + "[" + strconv.Itoa(r.Index) + "] " + r.Rule.String()
	if r.Origin != "" {
		s += " (" + text.Line(r.Origin) + ")"
	}
	return s
}

// Refs returns a RuleRef for each rule of the named layer, in order.
func (s Snapshot) Refs(name LayerName) []RuleRef {
	refs := make([]RuleRef, s.Layer(name).len())
	for i := range refs {
		refs[i] = s.ref(place{name, i})
	}
	return refs
}

func (s Snapshot) ref(at place) RuleRef {
	l := s.Layer(at.layer).list
	if l == nil {
		return RuleRef{}
	}
	ref := RuleRef{Layer: at.layer, Index: at.index, Rule: l.rule(at.index)}
	if l.origins != nil {
		ref.Origin = l.origins[at.index]
	}
	return ref
}

// A SavedStage says what part saved approvals took in a decision.
// The zero SavedStage is invalid.
type SavedStage uint8

// A deny skips the saved stage whatever the state of its layer.
const (
	SavedSkipped   SavedStage = iota + 1 // a configured deny ended the decision first
	SavedConsulted                       // the approvals were read, whether or not one matched
	SavedEmpty                           // the stage was reached, and there are no approvals
	SavedUnknown                         // the stage was reached, and nobody has looked
)

var stageNames = enum.Names[SavedStage]{Type: "SavedStage", Words: []string{"", "skipped", "consulted", "empty", "unknown"}, Invalid: errors.New("invalid saved stage")}

// String returns "skipped", "consulted", "empty" or "unknown".
func (s SavedStage) String() string { return stageNames.String(s) }

// MarshalText writes what String returns.
func (s SavedStage) MarshalText() ([]byte, error) { return stageNames.Marshal(s) }

// UnmarshalText reads what MarshalText writes.
func (s *SavedStage) UnmarshalText(name []byte) error { return stageNames.Unmarshal(name, s) }

// Trace decides a request as [Evaluate] does, with the same errors, and says why.
// It tries every rule, so its time grows with their number.
func Trace(s Snapshot, r Request) (Explanation, error) {
	outcomes := make([]outcome, len(r.Resources))
	d, err := decide(s, r.Action, r.Resources, outcomes)
	if err != nil {
		return Explanation{}, err
	}
	x := Explanation{
		Platform:   s.Platform,
		Action:     r.Action,
		Decision:   d,
		SavedStage: SavedSkipped,
		Resources:  make([]ResourceTrace, len(outcomes)),
		Coverage:   make([]Coverage, 0, Saved),
	}
	open, _ := CouldChange(s, r) // decide has checked s and r
	for name := Agent; name <= Saved; name++ {
		x.Coverage = append(x.Coverage, Coverage{name, s.Layer(name).State(), slices.Contains(open, name)})
	}
	if d.Effect != Deny {
		x.SavedStage = [...]SavedStage{Unknown: SavedUnknown, Empty: SavedEmpty, Supplied: SavedConsulted}[s.Saved.State()]
	}
	for i, o := range outcomes {
		t := &x.Resources[i]
		t.Resource, t.Winner = r.Resources[i], s.ref(o.winner)
		t.Effect, t.Configured = t.Winner.Result(), s.ref(o.configured).Result()
		x.Configured = max(x.Configured, t.Configured)
		for name := Agent; name <= Saved; name++ {
			if name == Saved && x.SavedStage == SavedSkipped {
				t.Skipped = s.appendMatches(nil, name, r.Action, t.Resource, o.winner)
			} else {
				t.Overridden = s.appendMatches(t.Overridden, name, r.Action, t.Resource, o.winner)
			}
		}
	}
	return x, nil
}

// appendMatches appends, in order, the named layer's rules that match, except the winner.
func (s Snapshot) appendMatches(refs []RuleRef, name LayerName, action, resource string, winner place) []RuleRef {
	l, start := s.Layer(name), len(refs)
	i := l.len()
	if winner.layer == name {
		i = winner.index
	}
	for i > 0 {
		if i = l.list.Scan(i, action, resource, s.Platform == Windows).Index(); i >= 0 {
			refs = append(refs, s.ref(place{name, i}))
		}
	}
	slices.Reverse(refs[start:])
	return refs
}
