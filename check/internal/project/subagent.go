package project

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// Child returns the subagent that a starts, or nil if it cannot.
func (a *Agent) Child(id string) *Agent {
	call, _ := toolcall.NewCall("subagent", id) // that tool takes any text
	effect, err := a.Evaluate(call)
	if err != nil || effect == rulespool.Deny || a.Project.byID[id] == nil {
		return nil
	}
	own := a.Project.byID[id]
	return &Agent{
		Agent: own.Agent, Project: a.Project, Own: own.Own, session: a.childSession(own),
		Top: a.Top, Via: append(slices.Clip(a.Via), id), Start: max(a.Start, effect),
	}
}

// childSession returns the session of a subagent that a can start. Only its depth comes from a, so parents share it.
func (a *Agent) childSession(child *Agent) session.Session {
	type key struct {
		child *Agent
		depth int
	}
	return Memo(a.Project, key{child, len(a.Via)}, func() session.Session {
		child.Session() // pays for its rules
		s, err := a.Session().Child(child.ID)
		a.Project.Fail(err)
		return s
	})
}

// Reach returns the top-level agent a, and then each subagent that it can start
// within the project's depth. Each comes by a way that asks only if all ways do.
func (a *Agent) Reach() []*Agent {
	if a.reach != nil {
		return a.reach
	}
	subagents := a.Project.SubagentIDs()
	all, index := []*Agent{a}, map[string]int{a.ID: 0}
	for queue := []*Agent{a}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		if len(parent.Via) >= a.Project.Config.SubagentDepth() || !a.Project.Spend(len(subagents)) {
			continue
		}
		for _, id := range subagents {
			i, seen := index[id]
			if seen && all[i].Start <= parent.Start {
				continue
			}
			child := parent.Child(id)
			switch {
			case child == nil, seen && all[i].Start <= child.Start:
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
	a.reach = all
	return all
}

// Subagents returns those that the top-level agent a can start, however deep.
// An agent that is only ever a subagent has used up one level before it begins.
func (a *Agent) Subagents() []*Agent {
	depth := a.Project.Config.SubagentDepth()
	if a.Mode == "subagent" {
		depth--
	}
	if depth <= 0 {
		return nil
	}
	return list.Filter(a.Reach()[1:], func(child *Agent) bool { return len(child.Via) <= depth })
}

// SubagentIDs returns the agents that can be started as subagents.
func (p *Project) SubagentIDs() []string {
	var ids []string
	for _, agent := range p.Config.Agents() {
		if agent.Mode != "primary" {
			ids = append(ids, agent.ID)
		}
	}
	return ids
}

// EffectOf returns what p does with a witness from another state of the project. The default
// agent stands in for one that p lacks, and any agent within reach for a subagent that it lacks.
func (p *Project) EffectOf(w *report.Witness) rulespool.Effect {
	top := cmp.Or(p.Agent(w.Agent), p.Agent(""))
	a := top
	for _, id := range w.Via {
		if a == nil {
			break
		}
		if p.Agent(id) == nil {
			mildest := rulespool.Deny
			for _, other := range top.Reach() {
				mildest = min(mildest, other.Effect(w.Call()))
			}
			return mildest
		}
		a = a.Child(id)
	}
	if a == nil {
		return rulespool.Deny
	}
	return a.Effect(w.Call())
}
