package review

import (
	"errors"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/enum"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// A Result is what a change does to one case.
type Result struct {
	Case
	Outcome Outcome            `json:"outcome"`
	Before  rulespool.Decision `json:"before"`
	After   rulespool.Decision `json:"after"`
	// BeforeWinners and AfterWinners hold the winning rule for each resource.
	// See [rulespool.Winners].
	BeforeWinners []rulespool.RuleRef `json:"beforeWinners"`
	AfterWinners  []rulespool.RuleRef `json:"afterWinners"`

	Expectation Expectation `json:"expectation"`
	// CouldChange lists the Unknown layers that could change After.
	CouldChange []rulespool.LayerName `json:"couldChange,omitempty"`
	// MaskedBy is set if the edit to the agent layer would have changed the effect,
	// but for these session rules or saved approvals.
	MaskedBy []rulespool.RuleRef `json:"maskedBy,omitempty"`
}

// UnmarshalJSON reads what [encoding/json.Marshal] writes for a Result.
func (r *Result) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, r) }

// An Outcome says how a case changed. The zero Outcome is invalid.
type Outcome uint8

// A rule that only moved within its layer is still the same rule.
const (
	EffectChanged Outcome = iota + 1
	RuleChanged           // the same effect, from another rule
	Unchanged
)

var outcomeNames = enum.Names[Outcome]{
	Type:    "Outcome",
	Words:   []string{"", "effect-changed", "rule-changed", "unchanged"},
	Invalid: errors.New("invalid outcome"),
}

// String returns "effect-changed", "rule-changed" or "unchanged".
func (o Outcome) String() string { return outcomeNames.String(o) }

// MarshalText writes what String returns.
func (o Outcome) MarshalText() ([]byte, error) { return outcomeNames.Marshal(o) }

// UnmarshalText reads what MarshalText writes.
func (o *Outcome) UnmarshalText(name []byte) error { return outcomeNames.Unmarshal(name, o) }

// An Expectation says whether a case has its expected effect after the change.
type Expectation uint8

// The zero Expectation is NoExpectation.
const (
	NoExpectation Expectation = iota // the case asserts nothing
	Met                              // whatever the Unknown layers hold
	MetSoFar                         // on the supplied layers; see [Result].CouldChange
	Failed
)

var expectationNames = enum.Names[Expectation]{
	Type:    "Expectation",
	Words:   []string{"none", "met", "met-so-far", "failed"},
	Invalid: errors.New("invalid expectation"),
}

// String returns "none", "met", "met-so-far" or "failed".
func (e Expectation) String() string { return expectationNames.String(e) }

// MarshalText writes what String returns.
func (e Expectation) MarshalText() ([]byte, error) { return expectationNames.Marshal(e) }

// UnmarshalText reads what MarshalText writes.
func (e *Expectation) UnmarshalText(name []byte) error { return expectationNames.Unmarshal(name, e) }

// checked returns the result of a call whose arguments validate has passed.
func checked[T any](v T, _ error) T { return v }

func newResult(before, after rulespool.Snapshot, c Case) Result {
	r := Result{
		Case:          c,
		Outcome:       Unchanged,
		Before:        checked(rulespool.Evaluate(before, c.Request)),
		After:         checked(rulespool.Evaluate(after, c.Request)),
		BeforeWinners: checked(rulespool.Winners(before, c.Request)),
		AfterWinners:  checked(rulespool.Winners(after, c.Request)),
		CouldChange:   checked(rulespool.CouldChange(after, c.Request)),
	}
	r.MaskedBy = maskedBy(before.Agent, after, c.Request, r.AfterWinners)
	isAsBefore := func(was, is rulespool.RuleRef) bool {
		isSameRule := was.Layer == is.Layer && was.Rule == is.Rule
		return isSameRule || !decides(was, r.Before) && !decides(is, r.After)
	}
	switch {
	case r.Before.Effect != r.After.Effect:
		r.Outcome = EffectChanged
	case !slices.EqualFunc(r.BeforeWinners, r.AfterWinners, isAsBefore):
		r.Outcome = RuleChanged
	}
	switch {
	case c.Expect == 0:
	case c.Expect != r.After.Effect:
		r.Expectation = Failed
	case r.After.Certain():
		r.Expectation = Met
	default:
		r.Expectation = MetSoFar
	}
	return r
}

// decides reports whether a resource's winner is one that the request's effect comes from.
func decides(winner rulespool.RuleRef, d rulespool.Decision) bool { return winner.Result() == d.Effect }

// deciders returns, once each, the winners that the request's effect comes from.
func deciders(d rulespool.Decision, winners []rulespool.RuleRef) []rulespool.RuleRef {
	var set refSet
	for _, winner := range winners {
		if decides(winner, d) {
			set.add(winner)
		}
	}
	return set.refs
}
