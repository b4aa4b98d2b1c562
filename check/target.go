package check

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// A target is a project that is being checked. It is not safe for concurrent use.
type target struct {
	project  *opencode.Project
	host     opencode.Host
	last     session.Session // lends its workspace to the next, so that the disk is searched once
	acting   []actor
	reaches  map[string][]actor // by the agent that they start from
	children map[childKey]session.Session

	// budget bounds all the searches of a run. Give a second target the first one's.
	budget *analysis.Budget
	cache  searchCache
}

type childKey struct {
	agent string
	depth int
}

// An actor is a session with no saved approvals, and the way that it is reached.
type actor struct {
	session session.Session
	agent   string           // that the user works with
	via     []string         // the subagents between that agent and session, its own last
	start   rulespool.Effect // the strictest effect of starting them: Allow if there are none
}

// What every report takes for granted.
var assumptions = []string{"no saved approvals", "no session rules"}

func load(host opencode.Host) (*target, error) {
	project, err := opencode.Load(host)
	if err != nil {
		return nil, err
	}
	return newTarget(project), nil
}

func newTarget(project *opencode.Project) *target {
	return &target{
		project: project, host: project.Host(), budget: analysis.NewBudget(stepsPerRun),
		reaches: map[string][]actor{}, children: map[childKey]session.Session{},
	}
}

// sibling returns a target for another project, which draws on the budget of t.
func (t *target) sibling(project *opencode.Project) *target {
	other := newTarget(project)
	other.budget = t.budget
	return other
}

// actor returns the named agent, or the default one for "", at the top level.
func (t *target) actor(agent string) (actor, error) {
	var s session.Session
	var err error
	if t.last.Project() == nil {
		s, err = session.New(t.project, agent)
	} else {
		s, err = t.last.WithAgent(agent)
	}
	if err == nil {
		t.last = s
	}
	return actor{session: s.WithSaved(rulespool.EmptyLayer()), agent: s.Agent(), start: rulespool.Allow}, err
}

// actors returns each agent that can act, at the top level, the default one first.
// That builds every agent's list, which costs the agents times the rules. If the
// budget cannot pay for that, it returns the first alone, and every search fails.
func (t *target) actors() []actor {
	if t.acting != nil {
		return t.acting
	}
	agents := t.project.Agents()
	for _, agent := range agents {
		if agent.Internal {
			continue
		}
		if len(t.acting) == 1 {
			rules := len(t.acting[0].session.Snapshot().Agent.Rules())
			if t.budget.Spend(stepsPerKeptRule*len(agents)*rules) != nil {
				break
			}
		}
		a, _ := t.actor(agent.ID) // the agent exists
		t.acting = append(t.acting, a)
	}
	return t.acting
}

// reach returns the top-level actor a, and then each subagent that it can start
// within the project's depth. Each comes by a way that asks only if all ways do.
func (t *target) reach(a actor) []actor {
	if known := t.reaches[a.agent]; known != nil {
		return known
	}
	var subagents []string
	for _, agent := range t.project.Agents() {
		if agent.Mode != "primary" {
			subagents = append(subagents, agent.ID)
		}
	}
	all, index := []actor{a}, map[string]int{a.agent: 0}
	for queue := []actor{a}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		if len(parent.via) >= t.project.SubagentDepth() {
			continue
		}
		for _, id := range subagents {
			i, seen := index[id]
			if seen && all[i].start <= parent.start {
				continue
			}
			child, ok := parent.child(id)
			if ok {
				child.session = t.sharedSession(child)
			}
			switch {
			case !ok || seen && all[i].start <= child.start:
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
	t.reaches[a.agent] = all
	return all
}

// sharedSession returns one session for all the actors of a subagent at one
// depth. They do not differ, and each session keeps its own copy of the rules.
func (t *target) sharedSession(child actor) session.Session {
	key := childKey{child.session.Agent(), len(child.via)}
	if _, known := t.children[key]; !known {
		t.children[key] = child.session
	}
	return t.children[key]
}

// child returns the subagent that a starts, if it can.
func (a actor) child(id string) (actor, bool) {
	call, _ := toolcall.NewCall("subagent", id) // the tool has a subject
	d, err := a.session.Evaluate(call)
	if err != nil || d.Effect == rulespool.Deny {
		return actor{}, false
	}
	s, err := a.session.Child(id)
	return actor{s, a.agent, append(slices.Clip(a.via), id), max(a.start, d.Effect)}, err == nil
}

// confirm returns a call as a witness, with the effect that the actor's session gives it.
func (t *target) confirm(a actor, c toolcall.Call) (Witness, error) {
	d, err := a.session.Evaluate(c)
	if err != nil {
		return Witness{}, err
	}
	return t.witness(a, c, d.Effect), nil
}

// witness returns the actor's witness of a call whose effect is known.
func (t *target) witness(a actor, c toolcall.Call, effect rulespool.Effect) Witness {
	w := Witness{Agent: a.agent, Via: a.via, Tool: c.Tool, Input: c.Input, Effect: effect}
	if t.host.Checkout && t.host.Directory != "." {
		w.Directory = t.host.Directory
	}
	return w
}

// position returns an origin as findings give it. A built-in rule has the zero Position.
func (t *target) position(origin opencode.Origin) Position {
	if origin.File == "" {
		return Position{}
	}
	p := Position{File: t.fileName(origin.File), Line: origin.Line, Column: origin.Column}
	p.Excerpt, p.Caret = t.project.Excerpt(origin)
	return p
}

// fileName returns the name in findings of a file that an origin names.
func (t *target) fileName(file string) string {
	if t.host.Checkout {
		return file
	}
	top := strings.TrimSuffix(filepath.ToSlash(t.host.Directory), "/") + "/"
	if name, inside := strings.CutPrefix(filepath.ToSlash(file), top); inside {
		return name
	}
	return file
}
