// Package policy holds the two ways in which OpenCode denies a call besides by
// a winning rule: the one step that applies policies, and withholding a tool.
package policy

import "github.com/rulespool/rulespool"

// ToolUse is the action of the policies that act on requests.
const ToolUse = "tool.use"

// A Denial is the policy that denies one resource.
type Denial struct {
	Resource string
	Policy   rulespool.RuleRef // its Index is in the layer of policies
}

// Apply returns what becomes of d, the rules' decision on r. For each resource
// the last tool.use policy that matches "action:resource" decides. Any deny makes
// the result a certain Deny; nothing else changes it. An Unknown layer has no policies.
func Apply(
	policies rulespool.Layer, platform rulespool.Platform, r rulespool.Request, d rulespool.Decision,
) (rulespool.Decision, []Denial, error) {
	if policies.State() != rulespool.Supplied {
		return d, nil, nil
	}
	uses := make([]string, len(r.Resources))
	for i, resource := range r.Resources {
		uses[i] = r.Action + ":" + resource
	}
	s := rulespool.Snapshot{Platform: platform, Agent: policies}
	winners, err := rulespool.Winners(s, rulespool.Request{Action: ToolUse, Resources: uses})
	if err != nil {
		return rulespool.Decision{}, nil, err
	}
	var denials []Denial
	for i, winner := range winners {
		if winner.Rule.Effect == rulespool.Deny {
			denials = append(denials, Denial{r.Resources[i], winner})
			d = rulespool.Decision{Effect: rulespool.Deny, Possible: rulespool.NewEffectSet(rulespool.Deny)}
		}
	}
	return d, denials, nil
}
