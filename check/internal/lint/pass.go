package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/slip"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Pass is one search of a project for mistakes.
type Pass struct {
	*project.Project
	written       []opencode.Rule       // see [project.Project.Written]
	rank          map[opencode.Rule]int // a rule's place in written, from 1; 0 for a built-in one
	distinct      []*project.Agent      // see [project.Project.Distinct]
	top, policies *project.List
	facts         *slip.Facts

	explained          map[opencode.Rule]bool   // the rules that a finding is about already; a check may add to it, and ask
	unused             map[opencode.Origin]bool // the rules that no request can meet
	takenByBroaderRule map[report.Position]bool // the denies that lose to one in a later file

	codes  []report.Code // of the check that is running
	groups map[groupKey][]report.Finding
	order  []groupKey // as they were first reported
}

func newPass(p *project.Project) *Pass {
	pass := &Pass{
		Project: p, written: p.Written(), distinct: p.Distinct(), top: p.NewList(p.Top), policies: p.PolicyList(),
		rank: map[opencode.Rule]int{}, explained: map[opencode.Rule]bool{}, unused: map[opencode.Origin]bool{},
		takenByBroaderRule: map[report.Position]bool{}, groups: map[groupKey][]report.Finding{},
	}
	pass.facts = pass.newFacts()
	for i, r := range pass.written {
		pass.rank[r] = i + 1
	}
	return pass
}

// Finding returns a warning about a rule, for a check to complete and report. If
// one rule can have several mistakes of a code, more says which one this is.
func (p *Pass) Finding(code report.Code, r opencode.Rule, more ...string) report.Finding {
	return p.FindingAt(code, r.Origin, r.Agent, append([]string{r.Action, r.Resource, r.Effect.String()}, more...)...)
}

// FindingAt is [Pass.Finding] for what is not a rule. Among the mistakes of one code, agent and file, key says which it is.
func (p *Pass) FindingAt(code report.Code, at opencode.Origin, agent string, key ...string) report.Finding {
	key = slices.Concat([]string{agent}, key)
	for i, part := range key {
		// The ID must be the same on this machine as in a checkout, whose home folder is made up.
		key[i] = strings.ReplaceAll(part, p.Host.Home+"/", project.CheckoutHome+"/")
		if rest, atHome := strings.CutPrefix(key[i], project.CheckoutHome); atHome {
			key[i] = "~" + rest
		} else if rest, atHome := strings.CutPrefix(part, p.Host.Home); atHome {
			key[i] = "~" + rest
		}
	}
	part := report.Part{ID: project.ID(code, append(key, p.FileKey(at.File))...), Content: project.ID(code, key[1:]...)}
	return report.Finding{Code: code, Severity: report.Warning, Position: p.Position(at), Parts: []report.Part{part}}
}

// Show says that a mistake touches some agents. A call by the first is its witness, and a fix must give that the effect meant.
// If the call has that effect already, f.Witness stays nil.
func (p *Pass) Show(f *report.Finding, agents []*project.Agent, call toolcall.Call, meant rulespool.Effect) {
	for _, a := range agents {
		f.Agents = append(f.Agents, a.Alike()...)
	}
	if len(agents) == 0 || call.Tool == "" {
		return
	}
	w := agents[0].Confirm(call)
	f.Parts[0].Witness, f.Parts[0].Meant = w, meant
	if w != nil && w.Effect != meant {
		f.Witness = w
	}
}

// Report adds a mistake. Those of one code and severity that have the same cause become one finding,
// except that those with Proposals stay apart from those without. Nobody sees the cause: "" joins them all.
func (p *Pass) Report(f report.Finding, cause string) { p.reportAmong(f.Severity, f, cause) }

// reportAmong is [Pass.Report] for a mistake that is joined and named as those of another severity are.
// An ID depends on the severity, so this is how one is raised without ending the waivers that teams have stored.
func (p *Pass) reportAmong(severity report.Severity, f report.Finding, cause string) {
	const stepsPerName = 20 // which bounds the size of a report
	if !slices.Contains(p.codes, f.Code) {
		p.Fail(fmt.Errorf("check: the code %q is not among those of its check", f.Code))
	}
	if !p.Spend(stepsPerName * len(f.Agents)) {
		return
	}
	key := groupKey{f.Code, severity, cause, f.Proposals != nil}
	if p.groups[key] == nil {
		p.order = append(p.order, key)
	}
	p.groups[key] = append(p.groups[key], f)
}

// agentsWith returns the agents that a rule or a policy reaches. One stands for all that are alike.
func (p *Pass) agentsWith(r opencode.Rule) []*project.Agent {
	if r.Agent == "" {
		return p.distinct
	}
	return []*project.Agent{p.Agent(r.Agent)}
}

// isPolicy reports whether r is one of the project's policies.
func (p *Pass) isPolicy(r opencode.Rule) bool { return p.rank[r] > len(p.written)-len(p.Policies) }

// covers reports whether a matches what b does, whatever the wildcards of b stand for.
func (p *Pass) covers(a, b rulespool.Rule) bool {
	return p.Matches(a.Action, search.AnyOf(b.Action)) && p.Matches(a.Resource, search.AnyOf(b.Resource))
}

// builtIn returns the built-in rules that start an agent's list. Those for the browser follow all others.
func builtIn(a *project.Agent) *project.List {
	type key struct{ agent string }
	return project.Memo(a.Project, key{a.ID}, func() *project.List {
		rules := a.Rules().Rules
		end := slices.IndexFunc(rules, func(r opencode.Rule) bool { return !r.Origin.BuiltIn || r.Action == "browser" })
		if end >= 0 {
			rules = rules[:end]
		}
		return a.Project.NewList(rules)
	})
}
