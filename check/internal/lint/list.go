package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// openLists finds a list of allows with no catch-all before it. OpenCode starts by allowing everything, so they limit nothing.
var openLists = Check{Codes: []report.Code{report.OpenList}, Run: findOpenLists}

// A listedAction is one that people keep lists of allows for.
type listedAction struct {
	name, others string
	unlisted     []string // resources that such a list seldom has
}

var listedActions = []listedAction{
	{"shell", "every other command runs", []string{"rm -rf src", "ssh example.com", "whoami"}},
	{"edit", "every other file can be edited", []string{"Makefile", "notes.txt"}},
	{"webfetch", "every other URL can be fetched", []string{"https://other.test/"}},
	{project.ExternalDirectory, "every other outside folder is open", []string{"/srv/other/*", "/etc/*"}},
}

func findOpenLists(p *Pass) {
	for _, action := range listedActions {
		if p.openList(action, p.Top, p.distinct) {
			continue // its mend serves the agents' lists too
		}
		for _, a := range p.Agents {
			p.openList(action, a.Own, []*project.Agent{a})
		}
	}
}

// openList reports whether some rules hold an open list for some agents.
func (p *Pass) openList(action listedAction, rules []opencode.Rule, agents []*project.Agent) bool {
	rules = list.Filter(rules, func(r opencode.Rule) bool { return r.Action == action.name })
	allows := list.Filter(rules, p.isIdleAllow)
	if len(allows) <= len(list.Filter(rules, func(r opencode.Rule) bool { return r.Effect != rulespool.Allow })) {
		return false // whoever lists mostly what to stop knows that the rest runs
	}
	if len(allows) == 1 && len(p.restrictions(action.name, allows[0].Agent).Rules) > 0 {
		return false // an agent's one allow is likely meant as an exception to those
	}
	agents = list.Filter(agents, func(a *project.Agent) bool { return isByDefault(a, action.name, search.AnyOf("*")) })
	if len(agents) == 0 {
		return false
	}
	var call toolcall.Call
	for _, resource := range slices.Backward(action.unlisted) {
		c := search.SampleCall(rulespool.Rule{Action: action.name, Resource: resource})
		if isByDefault(agents[0], action.name, resource) && agents[0].Effect(c) == rulespool.Allow {
			call = c
		}
	}
	if call.Tool == "" {
		return false // as when a policy denies the rest
	}

	allow := allows[0]
	first := rules[slices.IndexFunc(rules, func(r opencode.Rule) bool { return r.Origin.File == allow.Origin.File })]
	f := p.FindingAt(report.OpenList, allow.Origin, allow.Agent, action.name)
	p.Show(&f, agents, call, rulespool.Ask)
	f.Message = fmt.Sprintf(`%v has no catch-all before it, so %s too, with no prompt; start the list with an ask or a deny for "*"`,
		p.AsWritten(allow.Rule), action.others)
	ask := []rulespool.Rule{{Action: action.name, Resource: "*", Effect: rulespool.Ask}}
	insert := []opencode.Amendment{{Op: opencode.InsertBefore, At: first.Origin, Agent: allow.Agent, Rules: ask}}
	f.Proposals = [][]opencode.Amendment{insert}
	if denies := p.keptDenied(opencode.Rule{Rule: ask[0], Agent: allow.Agent}, ask); denies != nil {
		f.Proposals = append(f.Proposals, slices.Concat(insert, denies))
	}
	p.Report(f, action.name)
	return true
}

// isByDefault reports whether the built-in allow for everything decides a resource.
func isByDefault(a *project.Agent, action, resource string) bool {
	by := a.Winner(action, resource)
	return by.Origin.BuiltIn && by.Effect == rulespool.Allow
}

// isIdleAllow reports whether r is a narrow allow that is no exception to a deny or an ask of the user's.
func (p *Pass) isIdleAllow(r opencode.Rule) bool {
	isForPlan := r.Action == "edit" && r.Agent == "" && strings.Contains(r.Resource, "plan") // so it lifts that agent's deny
	if r.Effect != rulespool.Allow || search.IsCatchAll(r.Resource) || isForPlan {
		return false
	}
	return p.restrictions(r.Action, r.Agent).Winner(r.Action, search.SampleOf(r.Rule)).Effect == 0
}

// restrictions returns the denies and asks for an action at the top level, and then those of an agent unless that is "".
func (p *Pass) restrictions(action, agent string) *project.List {
	type key struct{ action, agent string }
	return project.Memo(p.Project, key{action, agent}, func() *project.List {
		rules := p.Top
		if agent != "" {
			rules = slices.Concat(rules, p.Agent(agent).Own)
		}
		restricts := func(r opencode.Rule) bool { return r.Effect != rulespool.Allow && p.Matches(r.Action, action) }
		return p.NewList(list.Filter(rules, restricts))
	})
}
