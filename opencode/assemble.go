package opencode

import (
	"cmp"
	"slices"
	"sync"
)

// An agent's list is built when it is wanted, so that many agents do not multiply the top-level rules.
type agent struct {
	Agent
	builtIn, own []Rule
	purpose      purpose
	rules        func() []Rule
	err          error // why it has no list, if a limit was passed in making one
}

// project applies the sources in order.
func (l *loader) project() (*Project, error) {
	configured := l.sources
	if at := l.switchedOff(configPlugin); at != nil {
		configured = nil
		l.report(Dropped, *at, "this switches off the plugin "+configPlugin,
			"OpenCode drops every configured rule and agent", "remove it")
	}
	var top, tail []Rule
	for _, s := range configured {
		top = append(top, s.rules...)
	}
	if l.switchedOff(browserPlugin) == nil {
		tail = browserRules
		for _, r := range l.browserUses {
			d := l.reportAs("browser-rule", Ineffective, r.Origin,
				"a built-in deny for the browser follows every configured rule",
				"this rule never decides", "make it a session rule")
			d.Agent, d.Meant = r.Agent, r.Rule
		}
	}

	agents := l.chooseDefault(l.applyEntries(configured), configured)
	var longest []Rule
	for _, a := range agents {
		a.rules = func() []Rule { return slices.Concat(baseRules, a.builtIn, top, a.own, tail) }
		if len(a.builtIn)+len(a.own) > len(longest) {
			longest = slices.Concat(a.builtIn, a.own)
		}
	}
	l.checkLayer(slices.Concat(baseRules, tail, longest, top))
	p := l.newProject(agents, top)
	if l.err != nil {
		return nil, l.err
	}
	p.diagnostics = l.sortedDiagnostics()
	return p, nil
}

// newProject joins finished agents to the settings of the sources.
func (l *loader) newProject(agents []*agent, top []Rule) *Project {
	p := &Project{loaded: l, top: top}
	p.setAgents(agents)
	p.policies = newPolicySet(l.policyRules())
	p.absentTools = l.absentTools()
	p.subagentDepth = l.subagentDepth()
	p.servers = p.findServers()
	p.skills = sync.OnceValues(p.findSkills)
	p.shell = sync.OnceValues(func() (string, error) { return p.findShell(), nil })
	p.origins = sync.OnceValue(p.originsByLabel)
	p.excerpts = new(sync.Map)
	return p
}

func (p *Project) setAgents(agents []*agent) {
	p.agents, p.byID = agents, make(map[string]*agent, len(agents))
	ids := make([]string, len(agents))
	for i, a := range agents {
		p.byID[a.ID], ids[i] = a, a.ID
	}
	p.layers = new(layerCache)
	p.choices = sync.OnceValue(func() string { return agentChoices(ids) })
}

// applyEntries returns the agents that exist in the end, in order of creation.
func (l *loader) applyEntries(sources []*source) []*agent {
	agents := l.builtInAgents()
	current, lost := map[string]*agent{}, map[string]bool{}
	for _, a := range agents {
		current[a.ID] = a
	}
	for _, s := range sources {
		for _, e := range s.entries {
			a := current[e.id]
			if e.disabled {
				lost[e.id] = lost[e.id] || a != nil && len(a.builtIn)+len(a.own) > 0
				l.lostAgents[e.id] = e.origin.String() + ": this entry disables it"
				delete(current, e.id)
				continue
			}
			if a == nil {
				a = &agent{Agent: Agent{ID: e.id, Mode: "primary", Origin: e.origin}}
				agents, current[e.id] = append(agents, a), a
				if lost[e.id] {
					d := l.reportAs("revived-agent", Surprising, e.origin, "this revives the disabled agent "+quote(e.id),
						"it comes back without its built-in and earlier rules", "remove this entry, or the one that disables it")
					d.Agent = e.id
				}
			}
			if e.mode != "" {
				a.Mode = e.mode
			}
			if e.hidden != nil {
				a.Hidden = *e.hidden
			}
			a.Internal = a.Internal && a.Hidden && a.Mode == "primary"
			a.own = append(a.own, e.rules...)
			a.purpose.description = cmp.Or(e.purpose.description, a.purpose.description)
			a.purpose.prompt = cmp.Or(e.purpose.prompt, a.purpose.prompt)
		}
	}
	return slices.DeleteFunc(agents, func(a *agent) bool { return current[a.ID] != a })
}

// chooseDefault marks the default agent, if any can be, and moves it to the front.
func (l *loader) chooseDefault(agents []*agent, sources []*source) []*agent {
	eligible := func(a *agent) bool { return !a.Hidden && a.Mode != "subagent" }
	named := func(id string) int {
		return slices.IndexFunc(agents, func(a *agent) bool { return a.ID == id && eligible(a) })
	}
	i := -1
	for _, s := range slices.Backward(sources) {
		if e := s.defaultAgent; e != nil {
			i = named(e.id)
			if i < 0 {
				l.reportAs("default-agent", Ineffective, e.origin, "default_agent names no visible primary agent",
					"another agent's rules apply by default", "name one that exists and is neither hidden nor a subagent")
			}
			break
		}
	}
	if i < 0 {
		i = named("build")
	}
	if i < 0 {
		i = slices.IndexFunc(agents, eligible)
	}
	if i < 0 {
		return agents
	}
	agents[i].Default = true
	return slices.Concat(agents[i:i+1], agents[:i], agents[i+1:])
}
