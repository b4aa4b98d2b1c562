package report

import (
	"github.com/rulespool/rulespool"
)

// A Cited is a rule, and where it comes from. The zero Cited is no rule.
type Cited struct {
	Rule     rulespool.Rule `json:"rule"`
	Source   Source         `json:"source"`
	Position Position       `json:"position,omitzero"` // if it is in a file
}

// A Source says what kind of rule is cited.
type Source string

// The sources of rules.
const (
	FromAgent   Source = "agent"    // the configuration, at its top level or for one agent
	FromBuiltIn Source = "built in" // OpenCode itself
	FromSession Source = "session"  // a rule of the session
	FromSaved   Source = "saved"    // a saved approval
	FromPolicy  Source = "policy"   // a policy of the configuration
)

// String returns the rule and where it is, as in
//
//	shell "*" ask (opencode.json:5:7)
func (c Cited) String() string {
	rule, place := shorten(c.Rule.String()), c.Position.String()
	switch c.Source {
	case "":
		return "no rule"
	case FromPolicy:
		rule = "the policy " + rule
	case FromSaved:
		place = "a saved approval"
	case FromSession:
		place = "a rule of the session"
	case FromBuiltIn:
		place = "built in"
	}
	if place == "" {
		return rule
	}
	return rule + " (" + place + ")"
}
