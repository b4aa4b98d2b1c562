package search

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A side is an agent as it meets one family of calls. A question has one side, or two to compare.
type side struct {
	agent  *project.Agent
	family *family
	sideKey
}

// A sideKey is all that the answers for a side depend on, beside its family.
// Agents that differ only in other rules have the same key, and so share their answers.
type sideKey struct {
	absent bool          // the agent lacks the family, or is too deep to start a subagent
	own    *project.List // its rules for the family
	other  *project.List // those for the other requests that its calls can raise; nil if there are none
}

func newSide(a *project.Agent, f *family) side {
	s := side{agent: a, family: f}
	s.absent = lacks(a, f) || f.action == "subagent" && len(a.Via) >= a.Project.Config.SubagentDepth()
	s.own = rulesFor(a, f)
	switch {
	case f.action == project.ExternalDirectory:
		s.other = a.Rules().Shared()
	case f.action == "shell", f.outside != nil:
		s.other = rulesFor(a, familyOf(a, project.ExternalDirectory))
	}
	return s
}

// lacks reports whether an agent has no tool for the calls of a family.
func lacks(a *project.Agent, f *family) bool { return f.absent || f.inExecute && !a.Has("execute") }

// rulesFor returns an agent's rules that can match a call of a family. If it
// lacks the family, that is one rule which denies everything.
func rulesFor(a *project.Agent, f *family) *project.List {
	type key struct {
		whole  *project.List
		family *family
	}
	p, whole := a.Project, a.Rules().Shared()
	return project.Memo(p, key{whole, f}, func() *project.List {
		switch {
		case lacks(a, f):
			return p.NewList([]opencode.Rule{{Rule: rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Deny}}}).Shared()
		case f.isServer:
			return whole.With(list.Filter(whole.Rules, func(r opencode.Rule) bool { return p.Matches(r.Resource, "*") })).Shared()
		}
		own := list.Filter(whole.Rules, func(r opencode.Rule) bool { return p.Matches(r.Action, f.action) })
		return whole.With(own[lastCatchAll(own):]).Shared()
	})
}

// lastCatchAll returns the index of the last rule for every resource, or 0. The rules before
// it decide nothing. Without them, most edits leave an agent that has one with the same list.
func lastCatchAll(rules []opencode.Rule) int {
	for i, r := range slices.Backward(rules) {
		if r.Resource == "*" {
			return i
		}
	}
	return 0
}

// A decider is the rule or policy that decides a request, wherever it is written. It is zero where none does.
type decider struct {
	rule     rulespool.Rule
	byPolicy bool
}

func (d decider) effect() rulespool.Effect { return cmp.Or(d.rule.Effect, rulespool.Ask) }

// policyFor returns the policy that denies a request. It is zero if none does.
func (s side) policyFor(r rulespool.Request) rulespool.RuleRef {
	p := s.agent.Project
	_, denials, _ := policy.Apply(p.Config.Policies(), p.Host.Platform, r, rulespool.Decision{}) // Load has accepted them
	if len(denials) == 0 {
		return rulespool.RuleRef{}
	}
	return denials[0].Policy
}

// decider returns what decides a request of the family, which has one resource.
func (s side) decider(r rulespool.Request) decider {
	if ref := s.policyFor(r); !ref.IsZero() {
		return decider{ref.Rule, true}
	}
	return decider{rule: s.own.Winner(r.Action, r.Resources[0]).Rule}
}

// rule returns the agent's own rule or policy behind an example, with its origin.
// It is zero where the call does not exist, or no rule matches.
func (s side) rule(e example, absent bool) opencode.Rule {
	rules := s.agent.Rules()
	switch {
	case absent:
		return opencode.Rule{}
	case e.silent:
		return rules.Rule(rules.Snapshot.LastFor(e.request.Action))
	}
	if ref := s.policyFor(e.request); !ref.IsZero() {
		return s.agent.Project.Config.Policy(ref)
	}
	return rules.Winner(e.request.Action, e.request.Resources[0])
}

// evaluate returns the effect that the agent's session gives a call. One that does not exist counts as denied.
func (s side) evaluate(c toolcall.Call) (rulespool.Effect, error) {
	if s.absent {
		return rulespool.Deny, nil
	}
	return s.agent.Evaluate(c)
}

// judge returns the effect of a listed call and what decides it. If the session
// has no answer, the effect is that of the rules alone and is not proven.
func (s side) judge(l listedCall) (effect rulespool.Effect, by decider, proven bool) {
	if l.absent || s.absent {
		return rulespool.Deny, decider{}, true
	}
	by = s.decider(s.request(l))
	if l.silent {
		by = decider{rule: rulespool.Rule{Effect: rulespool.Allow}}
		if withholder := policy.Withholder(s.own.Snapshot, s.family.action); !withholder.IsZero() {
			by.rule = withholder.Rule
		}
	}
	effect, err := s.evaluate(l.call)
	if err != nil {
		return by.effect(), by, false
	}
	return effect, by, true
}

func (s side) request(l listedCall) rulespool.Request {
	return rulespool.Request{Action: s.family.action, Resources: []string{l.resource}}
}

// witness returns the agent's witness of an example, or nil if that is unproven.
func (s side) witness(e example, effect rulespool.Effect) *report.Witness {
	if e.unproven {
		return nil
	}
	return s.agent.Witness(e.call, effect)
}
