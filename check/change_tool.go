package check

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// compareTools reports OpenCode's own tools that a setting has switched on or off.
// The tools of one plugin come and go together, so they are one finding.
func (c *comparison) compareTools(ctx context.Context) error {
	wasOff, nowOff := c.before.Project.AbsentTools(), c.after.Project.AbsentTools()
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
			at := c.after.place(c.after.Project.Setting("plugins"))
			c.note(codeTightened, at, "a setting switches off "+text.List(names, "and"))
		}
		if tools := on[plugin]; len(tools) > 0 {
			if err := c.reportTools(ctx, tools); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *comparison) reportTools(ctx context.Context, tools []action.Tool) error {
	var names []string
	f := Finding{Code: codeToolOn, Severity: Error}
	for _, tool := range tools {
		names = append(names, tool.Name)
		if err := c.addUsers(ctx, &f, tool); err != nil {
			return err
		}
	}
	f.ID, f.Message = codeToolOn.id(names...), "the settings now switch on "+text.List(names, "and")
	f.Position = c.after.place(c.after.Project.Setting("experimental", tools[0].Experiment))
	if len(f.Agents) == 0 || tools[0].Name == "todowrite" { // a list of things to do does nothing
		c.note(codeChanged, f.Position, f.Message)
	} else {
		c.report(f, "switch it off or deny it")
	}
	return nil
}

// addUsers adds to f the agents that can use a tool, and a call by one of them.
func (c *comparison) addUsers(ctx context.Context, f *Finding, tool action.Tool) error {
	usable := map[profile]bool{}
	for _, agent := range c.after.acting {
		key := c.after.profile(agent.ID)
		if _, known := usable[key]; !known {
			a, err := c.after.Actor(agent.ID)
			if err == nil {
				err = c.spend(c.after.size(agent.ID))
			}
			if err != nil {
				return err
			}
			usable[key] = toolcall.Withholder(a.Session.Snapshot(), tool.Action).IsZero()
			if usable[key] && f.Witness == nil {
				effects := rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask)
				calls, err := c.after.Find(ctx, a, search.Query{Action: tool.Action, Effects: effects})
				if err != nil {
					return err
				}
				if len(calls) > 0 && !calls[0].Unproven {
					f.Witness = c.after.witness(calls[0].Witness)
				}
			}
		}
		if usable[key] {
			f.Agents = append(f.Agents, agent.ID)
		}
	}
	return nil
}

// searchNewNames returns the calls of new MCP servers and skills that b's rules treat less strictly than a's would have.
func (c *comparison) searchNewNames(ctx context.Context, a, b search.Actor) ([]search.Difference, error) {
	had, err := c.before.namedCalls()
	if err != nil {
		return nil, inBase(err)
	}
	has, err := c.after.namedCalls()
	if err != nil {
		return nil, err
	}
	for _, r := range c.renamed {
		delete(has, "server "+r.now.Name)
	}
	var found []search.Difference
	for _, name := range slices.Sorted(maps.Keys(has)) {
		if _, old := had[name]; old {
			continue
		}
		calls, err := c.after.Find(ctx, b, has[name])
		if err != nil {
			return nil, err
		}
		for _, call := range calls {
			winners, err := rulespool.Winners(a.Session.Snapshot(), call.Request) // policies are compared by themselves
			if err != nil {
				return nil, err
			}
			if was := a.Session.Rule(winners[0]); was.Effect > call.Witness.Effect && !call.Unproven {
				found = append(found, search.Difference{
					Before: was.Effect, After: call.Witness.Effect, Was: was, Now: call.Rule,
					Witness: call.Witness, Request: call.Request,
				})
			}
		}
	}
	return found, nil
}

// namedCalls returns a query for what is not denied of each MCP server and each skill.
func (v *version) namedCalls() (map[string]search.Query, error) {
	effects := rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask)
	queries := map[string]search.Query{}
	for _, server := range v.Project.Servers() {
		queries["server "+server.Name] = search.Query{Action: action.ServerPrefix(server.Name) + "*", Effects: effects}
	}
	skills, err := v.Project.Skills()
	for _, skill := range skills {
		queries["skill "+skill.ID] = search.Query{Action: "skill", Match: []string{skill.ID}, Effects: effects}
	}
	return queries, err
}

// compareUnknown warns of a deny or ask that is gone, for an MCP tool, skill or subagent
// that this project lacks. No call shows that, but a global configuration may define one.
func (c *comparison) compareUnknown(context.Context) error {
	skills, err := c.before.Project.Skills()
	if err != nil || c.after.Host.Global.Path != "" || !c.after.Host.Checkout {
		return err
	}
	for _, r := range c.before.Project.Written() {
		_, acts := c.after.byID[r.Agent]
		stays := c.after.rules[ownedRule{r.Agent, r.Rule}] || c.after.rules[ownedRule{"", r.Rule}]
		if r.Effect == rulespool.Allow || stays || !acts && r.Agent != "" {
			continue
		}
		names := func(id string) bool { return c.before.Matches(r.Resource, id) }
		unknown := r.Resource == "*" && serverTool.MatchString(r.Action) && r.Action != "doom_loop" &&
			!strings.HasPrefix(r.Action, "mcp__") && action.Meant(r.Action) == "" && !c.before.IsUsed(r.Action)
		switch r.Action {
		case "skill":
			unknown = !slices.ContainsFunc(skills, func(s opencode.Skill) bool { return names(s.ID) })
		case "subagent":
			unknown = !slices.ContainsFunc(c.before.acting, func(a opencode.Agent) bool { return names(a.ID) })
		}
		if unknown {
			file := c.before.FileName(r.Origin.File)
			c.report(Finding{
				ID:   codeLoosened.id("unknown", file, r.Agent, r.String()),
				Code: codeLoosened, Severity: Warning, Position: Position{File: file},
				Message: ruleText(r) + " is gone; it names nothing in this checkout, " +
					"but a global configuration may define what it stopped",
			}, "")
		}
	}
	return nil
}

// serverTool matches a pattern for the actions of one MCP server.
var serverTool = regexp.MustCompile(`^[\w-]*[a-zA-Z0-9]_[a-zA-Z0-9*][\w*-]*$`)
