package rulespool

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/internal/wildcard"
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
// Those of one Explanation may share their slices.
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

var stageNames = enum.Names[SavedStage]{
	Type:    "SavedStage",
	Words:   []string{"", "skipped", "consulted", "empty", "unknown"},
	Invalid: errors.New("invalid saved stage"),
}

// String returns "skipped", "consulted", "empty" or "unknown".
func (s SavedStage) String() string { return stageNames.String(s) }

// MarshalText writes what String returns.
func (s SavedStage) MarshalText() ([]byte, error) { return stageNames.Marshal(s) }

// UnmarshalText reads what MarshalText writes.
func (s *SavedStage) UnmarshalText(name []byte) error { return stageNames.Unmarshal(name, s) }

// Trace decides a request as [Evaluate] does, and says why. It has the same errors, and
// [ErrLimit] if more than 500,000 rules match and lose, counted over all of r's resources.
func Trace(s Snapshot, r Request) (Explanation, error) {
	outcomes := newOutcomes(len(r.Resources))
	d, err := decide(s, r.Action, r.Resources, outcomes)
	if err != nil {
		return Explanation{}, err
	}
	x := Explanation{
		Platform:   s.Platform,
		Action:     r.Action,
		Decision:   d,
		SavedStage: savedStageOf(s.Saved, d),
		Resources:  make([]ResourceTrace, len(outcomes)),
		Coverage:   s.coverage(outcomes),
	}
	listed := 0
	firstWith := map[string]int{} // by resource
	for i, resource := range r.Resources {
		t := &x.Resources[i]
		if first, seen := firstWith[resource]; seen {
			*t = x.Resources[first]
		} else {
			*t = s.traceResource(r.Action, resource, outcomes[i], x.SavedStage)
			firstWith[resource] = i
		}
		x.Configured = max(x.Configured, t.Configured)
		listed += len(t.Overridden) + len(t.Skipped)
		if listed > limit.TraceRules {
			return Explanation{}, fmt.Errorf("rulespool: the trace of %d resources lists %d matching rules or more, %w of %d",
				len(r.Resources), listed, ErrLimit, limit.TraceRules)
		}
	}
	return x, nil
}

func savedStageOf(saved Layer, d Decision) SavedStage {
	switch {
	case d.Effect == Deny:
		return SavedSkipped
	case saved.State() == Unknown:
		return SavedUnknown
	case saved.State() == Empty:
		return SavedEmpty
	}
	return SavedConsulted
}

func (s Snapshot) traceResource(action, resource string, o outcome, stage SavedStage) ResourceTrace {
	t := ResourceTrace{Resource: resource, Winner: s.ref(o.winner), Configured: s.ref(o.configured).Result()}
	t.Effect = t.Winner.Result()
	t.Overridden = s.appendLosers(nil, Agent, action, resource, o.winner)
	t.Overridden = s.appendLosers(t.Overridden, Session, action, resource, o.winner)
	if stage == SavedSkipped {
		t.Skipped = s.appendLosers(nil, Saved, action, resource, o.winner)
	} else {
		t.Overridden = s.appendLosers(t.Overridden, Saved, action, resource, o.winner)
	}

	// Equal resources share these, so appending to one must not write to the other.
	t.Overridden, t.Skipped = slices.Clip(t.Overridden), slices.Clip(t.Skipped)
	return t
}

// appendLosers appends, in order, the named layer's rules that match, except the winner.
func (s Snapshot) appendLosers(refs []RuleRef, name LayerName, action, resource string, winner place) []RuleRef {
	l := s.Layer(name)
	if l.State() != Supplied {
		return refs
	}
	var few [32]wildcard.Hit
	hits := l.list.AppendAll(few[:0], action, resource, s.Platform == Windows)
	if winner.layer == name {
		hits = hits[:len(hits)-1]
	}
	refs = slices.Grow(refs, len(hits))
	for _, h := range hits {
		refs = append(refs, s.ref(placeOf(name, h)))
	}
	return refs
}
