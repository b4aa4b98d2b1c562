package check

import (
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

// expectations are what a team states in rulespool.jsonc.
type expectations struct {
	cases   []expectedCall
	claims  []Claim
	waivers []waiver
}

// An expectedCall is one of the file's cases.
type expectedCall struct {
	agent    string // "" is the default one
	call     toolcall.Call
	expect   rulespool.Effect
	position Position
}

// A Claim says that every call of a kind gets at least some effect, by whatever route.
type Claim struct {
	Action, Resource string           // patterns, as in a rule
	AtLeast          rulespool.Effect // Ask or Deny
	Agents           []string         // none means all that can act
	Position         Position         // where it is stated, if in a file
}

// A waiver accepts one finding.
type waiver struct {
	id, because string
	position    Position
}
