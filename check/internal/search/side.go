package search

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A side is an actor as it meets one family of calls.
type side struct {
	*Target
	actor  Actor
	family *family
	absent bool  // the actor lacks the family, or is too deep to start a subagent
	whole  *view // the actor's rules
	own    *view // those for the family
	other  *view // those for the other requests that its calls can raise; nil if there are none
}

func (t *Target) side(a Actor, f *family) (side, error) {
	s := side{Target: t, actor: a, family: f}
	var err error
	s.whole, err = t.view(a)
	if err != nil {
		return side{}, err
	}
	s.absent = s.whole.lacks(f) || f.action == "subagent" && len(a.Via) >= t.Project.SubagentDepth()
	s.own, err = t.part(s.whole, f)
	switch {
	case err != nil:
	case f.action == ExternalDirectory:
		s.other = s.whole
	case f.action == "shell", f.outside != nil:
		s.other, err = t.part(s.whole, t.family(ExternalDirectory))
	}
	return s, err
}

// family returns the first family with an action, or nil. It must follow a call of families.
func (t *Target) family(action string) *family {
	i := slices.IndexFunc(t.cache.families, func(f *family) bool { return f.action == action })
	if i < 0 {
		return nil
	}
	return t.cache.families[i]
}

// A sideKey is all that the answers for a side depend on.
type sideKey struct {
	family     *family
	absent     bool
	own, other *view
}

func (s side) key() sideKey { return sideKey{s.family, s.absent, s.own, s.other} }

// A ShellKey is equal for two actors of a target only if each command gets the same effect from both.
type ShellKey sideKey

// ShellKey returns the key of an actor's commands.
func (t *Target) ShellKey(a Actor) (ShellKey, error) {
	if _, err := t.families(a); err != nil {
		return ShellKey{}, err
	}
	s, err := t.side(a, t.family("shell"))
	return ShellKey(s.key()), err
}

// A ruling is the rule or policy that decides a request. It is zero where none does.
type ruling struct {
	rule     rulespool.Rule
	byPolicy bool
}

func (r ruling) effect() rulespool.Effect {
	if r.rule.Effect == 0 {
		return rulespool.Ask
	}
	return r.rule.Effect
}

// decider returns what decides a request with one resource among some rules, and whether it is a policy.
func (t *Target) decider(rules rulespool.Snapshot, r rulespool.Request) (rulespool.RuleRef, bool) {
	// A prover has accepted the rules and the policies, so neither call can fail.
	_, denials, _ := policy.Apply(t.Project.Policies(), rules.Platform, r, rulespool.Decision{})
	if len(denials) > 0 {
		return denials[0].Policy, true
	}
	winners, _ := rulespool.Winners(rules, r)
	return winners[0], false
}

// ruling returns what decides a request of the family.
func (s side) ruling(r rulespool.Request) ruling {
	ref, byPolicy := s.decider(s.own.snapshot, r)
	return ruling{ref.Rule, byPolicy}
}

// rule returns the actor's own rule or policy behind an example, with its origin.
// It is zero where the call does not exist, or no rule matches.
func (s side) rule(e example, absent bool) opencode.Rule {
	if absent {
		return opencode.Rule{}
	}
	if e.silent {
		return s.actor.Session.Rule(s.whole.snapshot.LastFor(e.request.Action))
	}
	ref, byPolicy := s.decider(s.whole.snapshot, e.request)
	if byPolicy {
		return s.Project.Policy(ref)
	}
	return s.actor.Session.Rule(ref)
}

// evaluate returns the effect that the actor's session gives a call. One that does not exist counts as denied.
func (s side) evaluate(c toolcall.Call) (rulespool.Effect, error) {
	if s.absent {
		return rulespool.Deny, nil
	}
	if err := s.Budget.Spend(StepsPerCall + len(c.Input)); err != nil {
		return 0, err
	}
	d, err := s.actor.Session.Evaluate(c)
	return d.Effect, err
}

// judge returns the effect of a listed call and what decides it. If the session
// has no answer, the effect is that of the rules alone and is not proven.
func (s side) judge(l listedCall) (effect rulespool.Effect, by ruling, proven bool) {
	if l.absent || s.absent {
		return rulespool.Deny, ruling{}, true
	}
	by = s.ruling(s.request(l))
	if l.silent {
		by = ruling{rule: rulespool.Rule{Effect: rulespool.Allow}}
		if withholder := toolcall.Withholder(s.own.snapshot, s.family.action); !withholder.IsZero() {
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

// witness returns the actor's witness of an example. That of an unproven one has no call.
func (s side) witness(e example, effect rulespool.Effect) Witness {
	if e.unproven {
		return s.actor.Witness(toolcall.Call{}, effect)
	}
	return s.actor.Witness(e.call, effect)
}
