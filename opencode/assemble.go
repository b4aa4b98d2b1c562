package opencode

import (
	"slices"
	"sync"

	"github.com/rulespool/rulespool"
)

// An agent's list is built when it is first wanted, so that many agents do not
// multiply the top-level rules.
type agent struct {
	Agent
	builtIn, own []rule
	layer        func() rulespool.Layer
}

// project applies the sources in order.
func (l *loader) project() (*Project, error) {
	p := &Project{platform: l.Platform, checkout: l.Checkout, byID: map[string]*agent{}, files: map[string]bool{}}
	for _, s := range l.sources {
		if !p.files[s.file] {
			p.sources, p.files[s.file] = append(p.sources, s.file), true
		}
	}
	configured := l.sources
	if at := l.switchedOff(configPlugin); at != nil {
		configured = nil
		l.report(Dropped, *at, "this switches off the plugin "+configPlugin, "OpenCode drops every configured rule and agent", "remove it")
	}
	var top, tail []rule
	for _, s := range configured {
		top = append(top, s.rules...)
	}
	if l.switchedOff(browserPlugin) == nil {
		tail = browserRules
		for _, at := range l.browserUses {
			l.report(Ineffective, at, "a built-in deny for the browser follows every configured rule", "this rule never decides", "make it a session rule")
		}
	}

	p.agents = l.chooseDefault(l.applyEntries(configured), configured)
	var longest []rule
	for _, a := range p.agents {
		p.byID[a.ID] = a
		a.layer = sync.OnceValue(func() rulespool.Layer { return labelled(slices.Concat(baseRules, a.builtIn, top, a.own, tail)) })
		if len(a.builtIn)+len(a.own) > len(longest) {
			longest = slices.Concat(a.builtIn, a.own)
		}
	}
	l.checkLayer(slices.Concat(baseRules, tail, longest, top))
	p.policies = l.policies()
	if l.err == nil {
		l.checkUndoneDenies(p.byID, top)
	}
	if l.err != nil {
		return nil, l.err
	}
	p.diagnostics = l.sortedDiagnostics()
	return p, nil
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
				delete(current, e.id)
				continue
			}
			if a == nil {
				a = &agent{Agent: Agent{ID: e.id, Mode: "primary"}}
				agents, current[e.id] = append(agents, a), a
				if lost[e.id] {
					l.report(Surprising, e.origin, "this revives the disabled agent "+quote(e.id), "it comes back without its built-in and earlier rules", "remove this entry, or the one that disables it")
				}
			}
			if e.mode != "" {
				a.Mode = e.mode
			}
			if e.hidden != nil {
				a.Hidden = *e.hidden
			}
			a.own = append(a.own, e.rules...)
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
			if i = named(e.id); i < 0 {
				l.report(Ineffective, e.origin, "default_agent names no visible primary agent", "another agent's rules apply by default", "name one that exists and is neither hidden nor a subagent")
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

// policies returns the tool.use policies from weakest to strongest: the other
// sources in reverse, then the system's in order.
func (l *loader) policies() rulespool.Layer {
	rules := allow(toolUse)
	for _, s := range slices.Backward(l.sources) {
		if !s.system {
			rules = append(rules, s.policies...)
		}
	}
	for _, s := range l.sources {
		if s.system {
			rules = append(rules, s.policies...)
		}
	}
	l.checkLayer(rules)
	return labelled(rules)
}
