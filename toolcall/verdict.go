package toolcall

import (
	"errors"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// A Verdict is the decision on a whole tool call, with its reasons. It counts the
// policies of the workspace's [Catalog], and comes before plugins' hooks.
// The zero Verdict allows nothing. Its JSON form is stable.
type Verdict struct {
	Tool    string  `json:"tool"`
	Outcome Outcome `json:"outcome"`
	// Decision has the strictest effect of the call's requests. Its Possible is
	// exact for the whole call, and counts an Unknown layer that could withhold the tool.
	Decision rulespool.Decision `json:"decision"`
	// PoliciesApplied reports whether the workspace had a Catalog. If not, a policy can still deny the call.
	PoliciesApplied bool `json:"policiesApplied,omitempty"`
	// WithheldBy is the rule that takes the tool away, if Outcome is [Withheld].
	WithheldBy rulespool.RuleRef `json:"withheldBy,omitzero"`
	// Steps holds every request of the call in order, each decided on the same
	// snapshot. OpenCode stops at the first that is denied or rejected.
	Steps []Step `json:"steps,omitempty"`
	// Fails says why the call would fail even once its requests were granted, if it would.
	Fails string `json:"fails,omitempty"`

	// Approvals holds what is newly saved if the user answers "always" to every
	// prompt. A request gives no prompt if it is allowed, if an earlier answer
	// covers it, or if a deny has ended the call. If a policy denies it, there are none.
	Approvals []rulespool.Rule `json:"approvals,omitempty"`
	// Always is the saved layer that results: the snapshot's, then Approvals.
	// It is Unknown if the snapshot's is.
	Always rulespool.Layer `json:"always"`
}

// MarshalJSON writes the verdict's fields, with nothing in their text that a terminal or a CI runner would act on.
func (v Verdict) MarshalJSON() ([]byte, error) {
	type fields Verdict // which has no methods
	return strictjson.Marshal(fields(v), "")
}

// UnmarshalJSON reads what [encoding/json.Marshal] writes for a Verdict.
func (v *Verdict) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, v) }

// A Step is one request of a call, and how it was decided.
type Step struct {
	Request Request               `json:"request"`
	Trace   rulespool.Explanation `json:"trace"` // of the rules alone
	// Denials holds the policies that deny its resources, whatever the rules say.
	Denials []Denial `json:"denials,omitempty"`
}

// A Denial is the policy that denies one resource.
type Denial struct {
	Resource string            `json:"resource"`
	Policy   rulespool.RuleRef `json:"policy"` // its Index is in [Catalog].Policies
}

// DeniedByPolicy reports whether a policy denies any request of the call.
func (v Verdict) DeniedByPolicy() bool {
	return slices.ContainsFunc(v.Steps, func(s Step) bool { return len(s.Denials) > 0 })
}

// An Outcome says what settled a call. The zero Outcome is invalid.
type Outcome uint8

// The three outcomes.
const (
	Decided   Outcome = iota + 1 // the rules decided its requests
	NoRequest                    // it raises no request, so it runs
	Withheld                     // a final deny on "*" means that the model is not given the tool
)

var outcomeNames = enum.Names[Outcome]{
	Type:    "Outcome",
	Words:   []string{"", "decided", "no-request", "withheld"},
	Invalid: errors.New("invalid outcome"),
}

// String returns "decided", "no-request" or "withheld".
func (o Outcome) String() string { return outcomeNames.String(o) }

// MarshalText writes what String returns.
func (o Outcome) MarshalText() ([]byte, error) { return outcomeNames.Marshal(o) }

// UnmarshalText reads what MarshalText writes.
func (o *Outcome) UnmarshalText(name []byte) error { return outcomeNames.Unmarshal(name, o) }
