package change

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// compareTools reports OpenCode's own tools that a setting has switched on or off.
// The tools of one plugin come and go together, so they are one finding.
func (c *comparison) compareTools() {
	wasOff, nowOff := c.before.Config.AbsentTools(), c.after.Config.AbsentTools()
	var plugins []string
	on, off := map[string][]action.Tool{}, map[string][]string{}
	for _, tool := range action.Tools {
		switch was, now := wasOff[tool.Name] != "", nowOff[tool.Name] != ""; {
		case was && !now:
			on[tool.Plugin] = append(on[tool.Plugin], tool)
		case now && !was:
			off[tool.Plugin] = append(off[tool.Plugin], tool.Name)
		}
		if !slices.Contains(plugins, tool.Plugin) {
			plugins = append(plugins, tool.Plugin)
		}
	}
	for _, plugin := range plugins {
		if names := off[plugin]; len(names) > 0 {
			at := c.after.Place(c.after.Config.Setting("plugins"))
			c.note(report.Tightened, at, "a setting switches off "+text.List(names, "and"))
		}
		if tools := on[plugin]; len(tools) > 0 {
			c.reportTools(tools)
		}
	}
}

func (c *comparison) reportTools(tools []action.Tool) {
	var names []string
	f := report.Finding{Code: report.ToolSwitchedOn, Severity: report.Error}
	for _, tool := range tools {
		names = append(names, tool.Name)
		c.addUsers(&f, tool)
	}
	f.ID, f.Message = project.ID(report.ToolSwitchedOn, names...), "the settings now switch on "+text.List(names, "and")
	f.Position = c.after.Place(c.after.Config.Setting("experimental", tools[0].Experiment))
	if len(f.Agents) == 0 || tools[0].Name == "todowrite" { // a list of things to do does nothing
		c.note(report.Changed, f.Position, f.Message)
	} else {
		c.report(f, "switch it off or deny it")
	}
}

var notDenied = search.MilderThan(rulespool.Deny)

// addUsers adds to f the agents that can use a tool, and a call by one of them.
func (c *comparison) addUsers(f *report.Finding, tool action.Tool) {
	for _, a := range c.after.Distinct() {
		if !a.Has(tool.Action) {
			continue
		}
		f.Agents = append(f.Agents, a.Alike()...)
		if f.Witness != nil {
			continue
		}
		if calls := search.Find(a, search.Query{Action: tool.Action, Effects: notDenied}); len(calls) > 0 {
			f.Witness = calls[0].Witness
		}
	}
}

// searchNewNames returns the calls of new MCP servers and skills that b's rules treat less strictly than a's would have.
func (c *comparison) searchNewNames(a, b *project.Agent) []search.Difference {
	had, has := namedCalls(c.before), namedCalls(c.after)
	for _, r := range c.renamed {
		delete(has, "server "+r.now.Name)
	}
	var found []search.Difference
	for _, name := range slices.Sorted(maps.Keys(has)) {
		if _, old := had[name]; old {
			continue
		}
		for _, call := range search.Find(b, has[name]) {
			was := a.Winner(call.Request.Action, call.Request.Resources[0]) // policies are compared by themselves
			if call.Witness != nil && was.Effect > call.Witness.Effect {
				found = append(found, search.Difference{
					Before: was.Effect, After: call.Witness.Effect, Was: was, Now: call.Rule,
					Witness: call.Witness, Request: call.Request,
				})
			}
		}
	}
	return found
}

// namedCalls returns a query for what is not denied of each MCP server and each skill.
func namedCalls(p *project.Project) map[string]search.Query {
	queries := map[string]search.Query{}
	for _, server := range p.Config.Servers() {
		queries["server "+server.Name] = search.Query{Action: action.ServerPrefix(server.Name) + "*", Effects: notDenied}
	}
	skills, err := p.Config.Skills()
	for _, skill := range skills {
		queries["skill "+skill.ID] = search.Query{Action: "skill", Match: []string{skill.ID}, Effects: notDenied}
	}
	p.Fail(err)
	return queries
}

// compareUnknown warns of a deny or ask that is gone, for an MCP tool, skill or subagent
// that this project lacks. No call shows that, but a global configuration may define one.
func (c *comparison) compareUnknown() {
	skills, err := c.before.Config.Skills()
	if c.after.Fail(project.InBase(err)) || c.after.Host.Global.Path != "" || !c.after.Host.Checkout {
		return
	}
	for _, r := range c.before.Config.Written() {
		stays := written(c.after)[ownedRule{r.Agent, r.Rule}] || written(c.after)[ownedRule{"", r.Rule}]
		if r.Effect == rulespool.Allow || stays || r.Agent != "" && acting(c.after, r.Agent) == nil {
			continue
		}
		names := func(id string) bool { return c.before.Matches(r.Resource, id) }
		unknown := r.Resource == "*" && serverTool.MatchString(r.Action) && r.Action != "doom_loop" &&
			!strings.HasPrefix(r.Action, "mcp__") && action.Meant(r.Action) == "" && !c.before.IsUsed(r.Action)
		switch r.Action {
		case "skill":
			unknown = !slices.ContainsFunc(skills, func(s opencode.Skill) bool { return names(s.ID) })
		case "subagent":
			unknown = !slices.ContainsFunc(c.before.Agents, func(a *project.Agent) bool { return names(a.ID) })
		}
		if unknown {
			file := c.before.FileName(r.Origin.File)
			c.report(report.Finding{
				ID:   project.ID(report.Loosened, "unknown", file, r.Agent, r.String()),
				Code: report.Loosened, Severity: report.Warning, Position: report.Position{File: file},
				Message: ruleText(r) + " is gone; it names nothing in this checkout, " +
					"but a global configuration may define what it stopped",
			}, "")
		}
	}
}

// serverTool matches a pattern for the actions of one MCP server.
var serverTool = regexp.MustCompile(`^[\w-]*[a-zA-Z0-9]_[a-zA-Z0-9*][\w*-]*$`)
