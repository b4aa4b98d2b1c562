package amend

import (
	"errors"
	"slices"

	"github.com/rulespool/rulespool/internal/schema"
	"github.com/rulespool/rulespool/internal/text"
)

// A policy is written as a V2 rule is. But among the rules it would load and never
// apply, and OpenCode drops a rule from among the policies.

var (
	errNotPolicy   = errors.New(`only a policy can stand among the policies: write the action "tool.use", with a resource such as "shell:git push *"`)
	errPolicyAsks  = errors.New("a policy cannot ask")
	errAgentPolicy = errors.New("a policy holds for every agent, so name none")
)

func (r ruleText) isPolicy() bool { return slices.Contains(schema.PolicyActions, r.action) }

// checkKind returns an error unless each of some rules would work beside this one.
func (at spot) checkKind(rules ...ruleText) error {
	list := at.item.Parent.Owner
	amongPolicies := at.form == asElement && list != nil && list.Key == "policies"
	for _, r := range rules {
		switch {
		case r.isPolicy() && !amongPolicies:
			return errors.New(text.Brief(r.action) + " is the action of a policy, which does nothing among rules: append it instead")
		case !r.isPolicy() && amongPolicies:
			return errNotPolicy
		case r.isPolicy() && r.effect == "ask":
			return errPolicyAsks
		}
	}
	return nil
}

// policyHolder returns the place for a policy that must outrank the project's
// others. Among files, the policies of the first to load are the strongest.
func (a *Amender) policyHolder(agent string, r ruleText) (holder, error) {
	switch {
	case agent != "":
		return holder{}, errAgentPolicy
	case r.effect == "ask":
		return holder{}, errPolicyAsks
	}
	for _, f := range a.project.Files {
		if f.HasPolicies && a.isOwn(f) {
			return a.topOf(f.Name)
		}
	}
	return a.lastHolder("")
}
