package mistake

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

const codeUndoneDeny = "undone-deny"

// A restraint is a built-in deny that people rely on.
type restraint struct {
	action, verb string
	agents       []string
}

var restraints = []restraint{
	{"edit", "edit", []string{"plan", "explore"}},
	{"subagent", "start subagents", []string{"explore", "general"}},
}

// undoneDenies reports the rules that lift a restraint without naming both its agent and its action.
func (in *inspection) undoneDenies() {
	for _, lifted := range restraints {
		if lifted.action == "subagent" && in.Project.SubagentDepth() < 2 {
			continue // a subagent can start none anyway
		}
		for _, r := range in.written {
			deliberate := r.Agent != "" && r.Action == lifted.action
			if r.Effect != rulespool.Deny && !deliberate && in.Matches(r.Action, lifted.action) {
				in.undoneBy(r, lifted)
			}
		}
	}
}

func (in *inspection) undoneBy(r opencode.Rule, lifted restraint) {
	use := rulespool.Rule{Action: lifted.action, Resource: r.Resource, Effect: rulespool.Deny}
	m := mistake{
		Code: codeUndoneDeny, Level: Doubtful, At: r.Origin, Key: append(keyOf(r), lifted.action), group: lifted.action,
		call: search.SampleCall(use), meant: rulespool.Deny,
	}
	var agents []string
	var mends, narrow []opencode.Amendment
	for _, agent := range lifted.agents {
		s := in.setOf[agent]
		if s == nil || in.winner(s, use.Action, search.SampleOf(use)) != r {
			continue
		}
		if in.winner(s.builtIn, use.Action, search.SampleOf(use)).Effect == rulespool.Deny {
			m.sets = append(m.sets, s)
			agents = append(agents, agent)
			mends = append(mends, in.denyAgain(agent, use.Action))
			narrow = append(narrow, opencode.Amendment{Op: opencode.Append, Agent: agent, Rules: []rulespool.Rule{use}})
		}
	}
	if agents == nil {
		return
	}
	how := "may"
	if r.Effect == rulespool.Ask {
		how = "may ask to"
	}
	m.Message = fmt.Sprintf("%v comes after the built-in denies, so %s %s %s; deny %s again in the agent's own rules",
		r.Rule, text.List(agents, "and"), how, lifted.verb, lifted.action)
	m.intents, m.mendKey = [][]opencode.Amendment{mends}, fmt.Sprint(agents)
	if r.Effect == rulespool.Ask && strings.HasPrefix(r.Resource, "*") && !search.IsCatchAll(r.Resource) {
		// It reaches into the built-in exceptions, so repeating those would loosen.
		m.intents, m.mendKey = [][]opencode.Amendment{narrow}, fmt.Sprint(agents, use)
	}
	// People count on plan to change nothing. A subagent that has to ask first surprises them less.
	if in.isException(r, use) || r.Effect == rulespool.Ask && agents[0] != "plan" {
		m.Level = Harmless
	}
	in.found = append(in.found, m)
}

// denyAgain returns the mend that repeats an agent's built-in deny. Its exceptions keep the effect
// that they have now, and the top-level denies that could reach into them are repeated too.
func (in *inspection) denyAgain(agent, action string) opencode.Amendment {
	s, rules := in.setOf[agent], []rulespool.Rule{{Action: action, Resource: "*", Effect: rulespool.Deny}}
	if in.spend(search.StepsPerRule*len(in.top)) != nil {
		return opencode.Amendment{}
	}
	for _, exception := range s.builtInFor(action) {
		if exception.Action != action || exception.Effect != rulespool.Allow {
			continue
		}
		now := in.winner(s, action, search.AnyOf(exception.Resource))
		if now.Effect == rulespool.Deny {
			continue
		}
		rules = append(rules, rulespool.Rule{Action: action, Resource: exception.Resource, Effect: now.Effect})
		for _, r := range in.top[min(in.rank[now], len(in.top)):] {
			if r.Action == action && r.Effect == rulespool.Deny && strings.HasPrefix(r.Resource, "*") {
				rules = append(rules, r.Rule)
			}
		}
	}
	return opencode.Amendment{Op: opencode.Append, Agent: agent, Rules: rules}
}

// isException reports whether r is a narrow rule after a top-level deny for everything.
func (in *inspection) isException(r opencode.Rule, use rulespool.Rule) bool {
	if in.Matches(r.Resource, search.AnyOf("*")) || in.spend(search.StepsPerRule*len(in.top)) != nil {
		return false
	}
	return slices.ContainsFunc(in.top, func(earlier opencode.Rule) bool {
		return in.rank[earlier] < in.rank[r] && earlier.Effect == rulespool.Deny && in.covers(earlier.Rule, use)
	})
}

// builtInFor returns the built-in rules of s for an action, and for all actions.
func (s *ruleSet) builtInFor(action string) []opencode.Rule {
	var rules []opencode.Rule
	for _, r := range s.builtIn.shared {
		if r.Action == action || r.Action == "*" {
			rules = append(rules, r)
		}
	}
	return rules
}
