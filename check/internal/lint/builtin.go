package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// undoneDenies finds the rules that lift a built-in deny without naming both its agent and its action.
var undoneDenies = Check{Codes: []report.Code{report.UndoneDeny}, Run: findUndoneDenies}

// A builtInDeny is one that people rely on.
type builtInDeny struct {
	action, verb string
	agents       []string
}

var builtInDenies = []builtInDeny{
	{"edit", "edit", []string{"plan", "explore"}},
	{"subagent", "start subagents", []string{"explore", "general"}},
}

func findUndoneDenies(p *Pass) {
	for _, lifted := range builtInDenies {
		if lifted.action == "subagent" && p.Config.SubagentDepth() < 2 {
			continue // a subagent can start none anyway
		}
		for _, r := range p.written {
			deliberate := r.Agent != "" && r.Action == lifted.action
			if r.Effect != rulespool.Deny && !deliberate && p.Matches(r.Action, lifted.action) {
				p.undoneBy(r, lifted)
			}
		}
	}
}

func (p *Pass) undoneBy(r opencode.Rule, lifted builtInDeny) {
	use := rulespool.Rule{Action: lifted.action, Resource: r.Resource, Effect: rulespool.Deny}
	sample := search.SampleOf(use)
	var agents []*project.Agent
	var again, narrow []opencode.Amendment
	for _, id := range lifted.agents {
		a := p.Agent(id)
		if a != nil && a.Winner(use.Action, sample) == r && builtIn(a).Winner(use.Action, sample).Effect == rulespool.Deny {
			agents = append(agents, a)
			again = append(again, p.denyAgain(a, use.Action))
			narrow = append(narrow, opencode.Amendment{Op: opencode.Append, Agent: id, Rules: []rulespool.Rule{use}})
		}
	}
	if agents == nil {
		return
	}
	f := p.Finding(report.UndoneDeny, r, lifted.action)
	p.Show(&f, agents, search.SampleCall(use), rulespool.Deny)
	how := "may"
	if r.Effect == rulespool.Ask {
		how = "may ask to"
	}
	f.Message = fmt.Sprintf("%v comes after the built-in denies, so %s %s %s; deny %s again in the agent's own rules",
		r.Rule, text.List(f.Agents, "and"), how, lifted.verb, lifted.action)
	switch {
	case search.IsCatchAll(r.Resource):
		f.Proposals = [][]opencode.Amendment{again}
	case r.Effect == rulespool.Ask && strings.HasPrefix(r.Resource, "*"):
		// It reaches into the built-in exceptions, so repeating those would loosen.
		f.Proposals = [][]opencode.Amendment{narrow}
	default:
		f.Proposals = [][]opencode.Amendment{again, narrow}
	}
	// People count on plan to change nothing. A subagent that has to ask first surprises them less.
	isPlan := agents[0].ID == "plan"
	if p.isException(r, use) || r.Effect == rulespool.Ask && !isPlan {
		f.Severity = report.Note
	}
	usual := f.Severity
	if isPlan && f.Witness != nil && r.Effect == rulespool.Allow && !notSource.MatchString(r.Resource) {
		f.Severity = report.Warning
	}
	p.reportAmong(usual, f, lifted.action)
}

// notSource matches the patterns for prose, templates, scratch folders and outside paths, which plan may well be meant to write.
var notSource = regexp.MustCompile(`(?i)\.(mdx?|txt|rst|adoc|example|sample|template)$|` +
	`(^|[/*])\.?(docs?|plans?|notes?|specs?|te?mp)/|^([/~]|[a-z]:)`)

// denyAgain returns the edit that repeats an agent's built-in deny. Its exceptions keep the effect
// that they have now, and the top-level denies that could reach into them are repeated too.
func (p *Pass) denyAgain(a *project.Agent, action string) opencode.Amendment {
	rules := []rulespool.Rule{{Action: action, Resource: "*", Effect: rulespool.Deny}}
	for _, exception := range builtIn(a).Rules {
		if exception.Action != action || exception.Effect != rulespool.Allow {
			continue
		}
		now := a.Winner(action, search.AnyOf(exception.Resource))
		if now.Effect == rulespool.Deny {
			continue
		}
		rules = append(rules, rulespool.Rule{Action: action, Resource: exception.Resource, Effect: now.Effect})
		for _, r := range p.Top[min(p.rank[now], len(p.Top)):] {
			if r.Action == action && r.Effect == rulespool.Deny && strings.HasPrefix(r.Resource, "*") {
				rules = append(rules, r.Rule)
			}
		}
	}
	return opencode.Amendment{Op: opencode.Append, Agent: a.ID, Rules: rules}
}

// isException reports whether r is a narrow rule after a top-level deny for everything.
func (p *Pass) isException(r opencode.Rule, use rulespool.Rule) bool {
	if p.Matches(r.Resource, search.AnyOf("*")) {
		return false
	}
	return slices.ContainsFunc(p.Top, func(earlier opencode.Rule) bool {
		return p.rank[earlier] < p.rank[r] && earlier.Effect == rulespool.Deny && p.covers(earlier.Rule, use)
	})
}
