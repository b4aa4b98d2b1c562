package search

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Witness is a call by an actor, and the effect that the actor's session gives it.
type Witness struct {
	Agent  string
	Via    []string
	Call   toolcall.Call // zero if none was found
	Effect rulespool.Effect
}

// Witness returns the actor's witness of a call whose effect is known.
func (a Actor) Witness(c toolcall.Call, effect rulespool.Effect) Witness {
	return Witness{Agent: a.Agent, Via: a.Via, Call: c, Effect: effect}
}

// Confirm puts a call to the actor's session, and returns it as a witness.
func (a Actor) Confirm(c toolcall.Call) (Witness, error) {
	d, err := a.Session.Evaluate(c)
	if err != nil {
		return Witness{}, err
	}
	return a.Witness(c, d.Effect), nil
}

// DecidingRule returns the rule or policy that gives a call its effect, if one does.
func (a Actor) DecidingRule(c toolcall.Call) (opencode.Rule, bool) {
	v, err := a.Session.Trace(c)
	if err != nil {
		return opencode.Rule{}, false
	}
	if v.Outcome == toolcall.Withheld {
		return a.Session.Rule(v.WithheldBy), true
	}
	for _, step := range v.Steps {
		if len(step.Denials) > 0 {
			return a.Session.Project().Policy(step.Denials[0].Policy), true
		}
		for _, resource := range step.Trace.Resources {
			if resource.Effect == v.Decision.Effect && !resource.Winner.IsZero() {
				return a.Session.Rule(resource.Winner), true
			}
		}
	}
	return opencode.Rule{}, false
}

// A Remark is something to say about a place in a file. At is zero if there is no such place.
type Remark struct {
	At   opencode.Origin
	Text string
}

// About returns a remark that names a rule, and then says what it does.
func About(r opencode.Rule, does string) Remark {
	if r.Origin.BuiltIn {
		return Remark{Text: fmt.Sprintf("the built-in rule %v %s", r.Rule, does)}
	}
	return Remark{r.Origin, "this rule " + does}
}
