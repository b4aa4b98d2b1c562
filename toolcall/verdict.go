package toolcall

import (
	"errors"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// A Verdict is the decision on a whole tool call, with its reasons. Like a
// [rulespool.Decision], it comes before plugins' hooks and managed policies.
// The zero Verdict allows nothing. Its JSON form is stable.
type Verdict struct {
	Tool    string  `json:"tool"`
	Outcome Outcome `json:"outcome"`
	// Decision has the strictest effect of the call's requests. Its Possible is
	// exact for the whole call, and counts an Unknown layer that could withhold the tool.
	Decision rulespool.Decision `json:"decision"`
	// WithheldBy is the rule that takes the tool away, if Outcome is [Withheld].
	WithheldBy rulespool.RuleRef `json:"withheldBy,omitzero"`
	// Steps holds every request of the call in order, each decided on the same
	// snapshot. OpenCode stops at the first that is denied or rejected.
	Steps []Step `json:"steps,omitempty"`

	// Approvals holds what is newly saved if the user answers "always" to every
	// prompt. A request gives no prompt if it is allowed, if an earlier answer
	// covers it, or if a deny has ended the call.
	Approvals []rulespool.Rule `json:"approvals,omitempty"`
	// Always is the saved layer that results: the snapshot's, then Approvals.
	// It is Unknown if the snapshot's is.
	Always rulespool.Layer `json:"always"`
}

// UnmarshalJSON reads what [encoding/json.Marshal] writes for a Verdict.
func (v *Verdict) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, v) }

// A Step is one request of a call, and how it was decided.
type Step struct {
	Request Request               `json:"request"`
	Trace   rulespool.Explanation `json:"trace"`
}

// An Outcome says what settled a call. The zero Outcome is invalid.
type Outcome uint8

// The three outcomes.
const (
	Decided   Outcome = iota + 1 // the rules decided its requests
	NoRequest                    // it raises no request, so it runs
	Withheld                     // a final deny on "*" means that the model is not given the tool
)

var outcomeNames = enum.Names[Outcome]{Type: "Outcome", Words: []string{"", "decided", "no-request", "withheld"}, Invalid: errors.New("invalid outcome")}

// String returns "decided", "no-request" or "withheld".
func (o Outcome) String() string { return outcomeNames.String(o) }

// MarshalText writes what String returns.
func (o Outcome) MarshalText() ([]byte, error) { return outcomeNames.Marshal(o) }

// UnmarshalText reads what MarshalText writes.
func (o *Outcome) UnmarshalText(name []byte) error { return outcomeNames.Unmarshal(name, o) }

// Trace decides a whole tool call on a snapshot, and says why. Its errors are
// those of [Requests] and [rulespool.Snapshot.Validate]. A snapshot for Windows
// counts as a Workspace on Windows.
func Trace(s rulespool.Snapshot, w Workspace, tool string, input []byte) (Verdict, error) {
	w.Platform = max(w.Platform, s.Platform)
	requests, err := Requests(w, tool, input)
	if err != nil {
		return Verdict{}, err
	}
	return decide(s, tool, requests)
}

// TraceShell is [Trace] for a call of the shell tool that has only a command.
func TraceShell(s rulespool.Snapshot, w Workspace, command string) (Verdict, error) {
	w.Platform = max(w.Platform, s.Platform)
	requests, err := Shell(w, command)
	if err != nil {
		return Verdict{}, err
	}
	return decide(s, "shell", requests)
}

func decide(s rulespool.Snapshot, tool string, requests []Request) (Verdict, error) {
	if err := s.Validate(); err != nil {
		return Verdict{}, err
	}
	v := Verdict{Tool: tool, Outcome: Decided}
	last, open := lastRule(s, tools[tool].action)
	v.Decision.Effect = rulespool.Allow // as to whether the model is given the tool
	if last.Rule.Resource == "*" && last.Rule.Effect == rulespool.Deny {
		v.Decision.Effect, v.WithheldBy = rulespool.Deny, last
	}
	if v.Decision.Possible = rulespool.NewEffectSet(v.Decision.Effect); open {
		v.Decision.Possible = rulespool.NewEffectSet(rulespool.Allow, rulespool.Deny)
	}
	for _, r := range requests {
		x, err := rulespool.Trace(s, r.Request)
		if err != nil {
			return Verdict{}, err
		}
		v.Steps, v.Decision = append(v.Steps, Step{r, x}), both(v.Decision, x.Decision)
	}
	switch {
	case !v.WithheldBy.IsZero():
		v.Outcome = Withheld
	case len(requests) == 0:
		v.Outcome = NoRequest
	default:
		v.Approvals = approvals(s, v.Steps)
	}
	v.Always = extend(s, v.Approvals)
	return v, nil
}

// lastRule returns the last configured rule for an action, if there is one, and
// reports whether an Unknown layer could hold a later one.
func lastRule(s rulespool.Snapshot, action string) (last rulespool.RuleRef, open bool) {
	for _, name := range [...]rulespool.LayerName{rulespool.Session, rulespool.Agent} {
		open = open || s.Layer(name).State() == rulespool.Unknown
		for _, ref := range slices.Backward(s.Refs(name)) {
			if rulespool.Match(ref.Rule.Action, action, s.Platform) {
				return ref, open
			}
		}
	}
	return last, open
}

// extend returns the saved layer of s with more approvals. It keeps the layer's origins, and an Unknown layer unknown.
func extend(s rulespool.Snapshot, approvals []rulespool.Rule) rulespool.Layer {
	if len(approvals) == 0 || s.Saved.State() == rulespool.Unknown {
		return s.Saved
	}
	refs := append(s.Refs(rulespool.Saved), make([]rulespool.RuleRef, len(approvals))...)
	return rulespool.NewLayer(append(s.Saved.Rules(), approvals...)...).WithOrigins(func(i int) string { return refs[i].Origin })
}

// both returns the decision on a call that needs a and b. Any pair of their
// possible effects can be counted: an Unknown layer that gives the stricter one
// to its request can give the other request the mildest that it may have.
func both(a, b rulespool.Decision) rulespool.Decision {
	d := rulespool.Decision{Effect: max(a.Effect, b.Effect)}
	for x := rulespool.Allow; x <= rulespool.Deny; x++ {
		for y := rulespool.Allow; y <= rulespool.Deny; y++ {
			if a.Possible.Has(x) && b.Possible.Has(y) {
				d.Possible |= rulespool.NewEffectSet(max(x, y))
			}
		}
	}
	return d
}

// approvals answers "always" to each prompt in turn, and returns what is newly saved.
func approvals(s rulespool.Snapshot, steps []Step) []rulespool.Rule {
	var added []rulespool.Rule
	var saved map[rulespool.Rule]bool
	for _, step := range steps {
		action := step.Request.Action
		if step.Trace.Decision.Effect == rulespool.Deny {
			break
		}
		asks := slices.ContainsFunc(step.Trace.Resources, func(t rulespool.ResourceTrace) bool {
			return t.Effect == rulespool.Ask && !slices.ContainsFunc(added, func(r rulespool.Rule) bool {
				return r.Action == action && rulespool.Match(r.Resource, t.Resource, s.Platform)
			})
		})
		if !asks {
			continue
		}
		if saved == nil {
			saved = map[rulespool.Rule]bool{}
			for _, r := range s.Saved.Rules() {
				saved[r] = true
			}
		}
		for _, pattern := range step.Request.Save {
			if r := (rulespool.Rule{Action: action, Resource: pattern, Effect: rulespool.Allow}); !saved[r] {
				saved[r], added = true, append(added, r)
			}
		}
	}
	return added
}
