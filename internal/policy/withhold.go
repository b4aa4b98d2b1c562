package policy

import "github.com/rulespool/rulespool"

// Withholds reports whether a rule, as the last for an action, keeps that action's tools from the model.
func Withholds(last rulespool.Rule) bool {
	return last.Resource == "*" && last.Effect == rulespool.Deny
}

// Withholder returns the rule that keeps the tools of an action from the model,
// or the zero RuleRef if they are offered.
func Withholder(s rulespool.Snapshot, action string) rulespool.RuleRef {
	if last := s.LastFor(action); Withholds(last.Rule) {
		return last
	}
	return rulespool.RuleRef{}
}
