package search

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// An Actor is a session with no saved approvals, and the way that it is reached.
type Actor struct {
	Session session.Session
	Agent   string           // that the user works with
	Via     []string         // the subagents between that agent and session, its own last
	Start   rulespool.Effect // the strictest effect of starting them: Allow if there are none
}

type childKey struct {
	agent string
	depth int
}

// maxKeptRules bounds the memory of a target, since each of its actors keeps a whole list of rules.
const maxKeptRules = 400_000

// Actor returns the named agent, or the default one for "", at the top level.
func (t *Target) Actor(agent string) (Actor, error) {
	if a, known := t.byName[agent]; known {
		return a, nil
	}
	if t.keptRules > maxKeptRules {
		return Actor{}, fmt.Errorf("the number of rules, over all agents, is %w of %d", rulespool.ErrLimit, maxKeptRules)
	}
	s, err := t.session(agent)
	if err != nil {
		return Actor{}, err
	}
	a := Actor{Session: s.WithSaved(rulespool.EmptyLayer()), Agent: s.Agent(), Start: rulespool.Allow}
	t.last, t.byName[agent] = s, a
	t.keptRules += len(s.Snapshot().Agent.Rules())
	return a, nil
}

func (t *Target) session(agent string) (session.Session, error) {
	if t.last.Project() == nil {
		return session.New(t.Project, agent)
	}
	return t.last.WithAgent(agent)
}

// Actors returns each agent that can act, at the top level, the default one first.
// That builds every agent's list, which costs the agents times the rules. If the
// budget cannot pay for that, it returns only the first few, and every search fails.
func (t *Target) Actors() []Actor {
	if t.acting != nil {
		return t.acting
	}
	agents := t.Project.Agents()
	for _, agent := range agents {
		if agent.Internal {
			continue
		}
		if len(t.acting) == 1 {
			rules := len(t.acting[0].Session.Snapshot().Agent.Rules())
			if t.Budget.Spend(StepsPerKeptRule*len(agents)*rules) != nil {
				break
			}
		}
		a, err := t.Actor(agent.ID)
		if err != nil { // the agent exists, so this is the limit
			_ = t.Budget.Spend(t.Budget.Left() + 1)
			break
		}
		t.acting = append(t.acting, a)
	}
	return t.acting
}

// Reach returns the top-level actor a, and then each subagent that it can start
// within the project's depth. Each comes by a way that asks only if all ways do.
func (t *Target) Reach(a Actor) []Actor {
	if known := t.reaches[a.Agent]; known != nil {
		return known
	}
	subagents := t.subagentIDs()
	all, index := []Actor{a}, map[string]int{a.Agent: 0}
	for queue := []Actor{a}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		if len(parent.Via) >= t.Project.SubagentDepth() {
			continue
		}
		for _, id := range subagents {
			i, seen := index[id]
			if seen && all[i].Start <= parent.Start {
				continue
			}
			child, ok := parent.Child(id)
			if ok {
				child.Session = t.sharedSession(child)
			}
			switch {
			case !ok || seen && all[i].Start <= child.Start:
				continue
			case seen:
				all[i] = child
			default:
				index[id] = len(all)
				all = append(all, child)
			}
			queue = append(queue, child)
		}
	}
	t.reaches[a.Agent] = all
	return all
}

// sharedSession returns one session for all the actors of a subagent at one
// depth. They do not differ, and each session keeps its own copy of the rules.
func (t *Target) sharedSession(child Actor) session.Session {
	key := childKey{child.Session.Agent(), len(child.Via)}
	if _, known := t.children[key]; !known {
		t.children[key] = child.Session
	}
	return t.children[key]
}

// Child returns the subagent that a starts, if it can.
func (a Actor) Child(id string) (Actor, bool) {
	call := PlainCall("subagent", id)
	d, err := a.Session.Evaluate(call)
	if err != nil || d.Effect == rulespool.Deny {
		return Actor{}, false
	}
	s, err := a.Session.Child(id)
	return Actor{s, a.Agent, append(slices.Clip(a.Via), id), max(a.Start, d.Effect)}, err == nil
}

// DistinctAgents returns the agents that can act, but of those with no rules of their own only the first.
func (t *Target) DistinctAgents() []string {
	hasOwn := map[string]bool{}
	for _, r := range t.Project.Written() {
		hasOwn[r.Agent] = true
	}
	var agents []string
	hasPlain := false
	for _, a := range t.Project.Agents() {
		plain := !a.Origin.BuiltIn && !hasOwn[a.ID]
		if !a.Internal && (!plain || !hasPlain) {
			agents, hasPlain = append(agents, a.ID), hasPlain || plain
		}
	}
	return agents
}

// Subagents returns the actors that a top-level actor can start, however deep.
// An agent that is only ever a subagent has used up one level before it begins.
func (t *Target) Subagents(a Actor) ([]Actor, error) {
	depth := t.Project.SubagentDepth()
	if agent, _ := t.Project.Agent(a.Agent); agent.Mode == "subagent" {
		depth--
	}
	if depth <= 0 {
		return nil, nil
	}
	if t.reaches[a.Agent] == nil {
		starts := len(t.subagentIDs())
		if depth > 1 {
			starts *= starts
		}
		if err := t.Budget.Spend(StepsPerCall*starts + len(t.Project.Agents())); err != nil {
			return nil, err
		}
	}
	tooDeep := func(child Actor) bool { return len(child.Via) > depth }
	return slices.DeleteFunc(slices.Clone(t.Reach(a)[1:]), tooDeep), nil
}

// subagentIDs returns the agents that can be started as subagents.
func (t *Target) subagentIDs() []string {
	var ids []string
	for _, agent := range t.Project.Agents() {
		if agent.Mode != "primary" {
			ids = append(ids, agent.ID)
		}
	}
	return ids
}

// Effect returns what happens to a call by the actor, its start included. A call that fails is denied.
func (a Actor) Effect(c toolcall.Call) rulespool.Effect {
	d, err := a.Session.Evaluate(c)
	if err != nil {
		return rulespool.Deny
	}
	return max(a.Start, d.Effect)
}
