package project

import (
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// An Agent is one of a project's agents, at the top level or as a subagent that another has started.
type Agent struct {
	opencode.Agent
	Project *Project
	// Own holds the rules that the files give to it alone.
	Own []opencode.Rule

	Top   string           // the agent that the user works with
	Via   []string         // the subagents that lead from Top to this one, which is the last
	Start rulespool.Effect // the strictest effect of starting those: Allow if there are none

	session session.Session // these three are made when they are first wanted
	rules   *List
	reach   []*Agent
}

// IsPlain reports whether the agent has only the rules that all agents share.
func (a *Agent) IsPlain() bool { return !a.Origin.BuiltIn && len(a.Own) == 0 }

// Alike returns the IDs of the agents that one of [Project.Distinct] stands for.
func (a *Agent) Alike() []string {
	if !a.IsPlain() {
		return []string{a.ID}
	}
	var ids []string
	for _, other := range a.Project.Agents {
		if other.IsPlain() {
			ids = append(ids, other.ID)
		}
	}
	return ids
}

// Session returns the agent's session. After an error of the run it may be zero, and answer nothing.
func (a *Agent) Session() session.Session {
	p := a.Project
	if a.session.Project() != nil || !p.Spend(stepsPerRule*(len(p.Top)+len(a.Own))) {
		return a.session
	}
	var err error
	if p.start.Project() == nil {
		p.start, err = session.New(p.Config, a.ID)
		p.start = p.start.WithSaved(rulespool.EmptyLayer())
	}
	if !p.Fail(err) {
		a.session, err = p.start.WithAgent(a.ID)
		p.Fail(err)
	}
	return a.session
}

// Rules returns the agent's whole list, with any rules of its session at the end.
func (a *Agent) Rules() *List {
	p := a.Project
	switch {
	case a.rules != nil:
	case a.Via != nil:
		a.rules = p.byID[a.ID].Rules()
	case a.Session().Project() == nil:
		a.rules = p.NewList(nil)
	default:
		snapshot := a.session.Snapshot()
		rules, _ := p.Config.Rules(a.ID) // its session has them
		if len(p.SessionRules) > 0 {
			rules = append(rules, p.SessionRules...)
			snapshot.Agent, snapshot.Session = rulespool.NewLayer(Bare(rules)...), rulespool.EmptyLayer()
		}
		a.rules = &List{Rules: rules, Snapshot: snapshot, project: p}
	}
	return a.rules
}

// Winner returns the rule that decides a resource for the agent, policies aside. It is zero if none does.
func (a *Agent) Winner(action, resource string) opencode.Rule {
	return a.Rules().Winner(action, resource)
}

// Has reports whether the agent's rules leave it the tools that ask under an action.
func (a *Agent) Has(action string) bool {
	return policy.Withholder(a.Rules().Snapshot, action).IsZero()
}

func (a *Agent) charge(c toolcall.Call) bool { return a.Project.Spend(stepsPerCall + len(c.Input)) }

// Evaluate returns the effect of a call. Its errors are those of [session.Session.Evaluate], and of the run.
func (a *Agent) Evaluate(c toolcall.Call) (rulespool.Effect, error) {
	if !a.charge(c) {
		return 0, a.Project.Err()
	}
	d, err := a.Session().Evaluate(c)
	return d.Effect, err
}

// Effect returns what happens to a call, the agent's start included. A call that fails is denied.
func (a *Agent) Effect(c toolcall.Call) rulespool.Effect {
	effect, err := a.Evaluate(c)
	if err != nil {
		return rulespool.Deny
	}
	return max(a.Start, effect)
}

// Requests returns the requests that a call raises. Its errors are those of [Agent.Evaluate].
func (a *Agent) Requests(c toolcall.Call) ([]toolcall.Request, error) {
	if !a.charge(c) {
		return nil, a.Project.Err()
	}
	return a.Session().Requests(c)
}

// DecidingRule returns the rule or policy that gives a call its effect. It is zero if none does.
func (a *Agent) DecidingRule(c toolcall.Call) opencode.Rule {
	if !a.charge(c) {
		return opencode.Rule{}
	}
	s := a.Session()
	v, _ := s.Trace(c) // a call with no answer has no steps
	if v.Outcome == toolcall.Withheld {
		return s.Rule(v.WithheldBy)
	}
	for _, step := range v.Steps {
		if len(step.Denials) > 0 {
			return a.Project.Config.Policy(step.Denials[0].Policy)
		}
		for _, resource := range step.Trace.Resources {
			if resource.Effect == v.Decision.Effect && !resource.Winner.IsZero() {
				return s.Rule(resource.Winner)
			}
		}
	}
	return opencode.Rule{}
}

// Confirm puts a call to the agent's session, and returns it as a witness. It is nil if the call has no answer.
func (a *Agent) Confirm(c toolcall.Call) *report.Witness {
	effect, err := a.Evaluate(c)
	if err != nil {
		return nil
	}
	return a.Witness(c, effect)
}

// Witness returns the agent's witness of a call whose effect a session has confirmed.
func (a *Agent) Witness(c toolcall.Call, effect rulespool.Effect) *report.Witness {
	w := &report.Witness{Agent: a.Top, Via: a.Via, Tool: c.Tool, Input: c.Input, Effect: effect}
	if p := a.Project; p.Host.Checkout && p.FileName(p.Host.Directory) != "." {
		w.Directory = p.FileName(p.Host.Directory)
	}
	return w
}
