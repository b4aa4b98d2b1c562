package opencode

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/trait"
)

// An agent's list is built when it is wanted, so that many agents do not multiply the top-level rules.
type agent struct {
	Agent
	builtIn, own []Rule
	purpose      purpose
	parts        [][]Rule // of the list that the files give
	isExported   bool
	exported     []rulespool.Rule // the list that a server gives in place of that
	err          error            // why it has no list, if a limit was passed in making one
}

// rules returns the agent's list. The exported rules at either end of it that the files give in the same place get the files' origins.
func (a *agent) rules() []Rule {
	known := slices.Concat(a.parts...)
	if !a.isExported {
		return known
	}
	rules := make([]Rule, len(a.exported))
	for i, r := range a.exported {
		rules[i].Rule = r
	}
	start, shorter := 0, min(len(rules), len(known))
	for ; start < shorter && rules[start].Rule == known[start].Rule; start++ {
		rules[start] = known[start]
	}
	for end := 1; end <= shorter-start && rules[len(rules)-end].Rule == known[len(known)-end].Rule; end++ {
		rules[len(rules)-end] = known[len(known)-end]
	}
	return rules
}

// project applies the sources in order.
func (l *loader) project() (*Project, error) {
	configured := l.sources
	if at := l.files.SwitchedOff(configPlugin); at != nil {
		configured = nil
		l.report(Dropped, originOf(*at), "this switches off the plugin "+configPlugin,
			"OpenCode drops every configured rule and agent", "remove it")
	}
	var top, tail []Rule
	for _, s := range configured {
		top = append(top, s.rules...)
	}
	if l.files.SwitchedOff(browserPlugin) == nil {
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
		a.parts = [][]Rule{baseRules, a.builtIn, top, a.own, tail}
		if len(a.builtIn)+len(a.own) > len(longest) {
			longest = slices.Concat(a.builtIn, a.own)
		}
	}
	l.checkLayer(slices.Concat(baseRules, tail, longest, top))
	l.diagnostics = l.sortedDiagnostics()
	return l.newProject(agents, top)
}

// newProject joins finished agents to the settings of the sources.
func (l *loader) newProject(agents []*agent, top []Rule) (*Project, error) {
	policies := l.policyRules()
	if l.Err != nil {
		return nil, loadError(l.Err)
	}
	p := &Project{loaded: l.loaded, top: top, policies: newPolicySet(policies)}
	p.setAgents(agents)
	p.absentTools, p.subagentDepth, p.servers = p.findAbsentTools(), p.findSubagentDepth(), p.findServers()
	return p, nil
}

// setAgents gives p its agents, and forgets all that it knew of any others.
func (p *Project) setAgents(agents []*agent) {
	facts := &trait.Facts{Texts: map[string][]string{}, Filled: p.filledIn(), Switches: p.switches}
	p.agents, p.byID, p.traits = agents, make(map[string]*agent, len(agents)), trait.NewTable(facts)
	p.cache = &cache{skills: sync.OnceValues(p.findSkills), shell: sync.OnceValue(p.findShell), origins: sync.OnceValue(p.originsByLabel)}
	facts.Release = p.cache.layers.clear
	for _, a := range agents {
		p.byID[a.ID] = a
		facts.Texts[a.ID] = []string{a.purpose.description, a.purpose.prompt}
	}
}

// filledIn returns the values that {env:} and {file:} put into patterns, and that may be secret.
// The folders that a report names anyway are not, and nor is a value too short to tell from other text.
func (p *Project) filledIn() (filled []secret.Filling) {
	const shortest = 4
	for _, s := range p.sources {
		if s.Tokens.Count() == 0 {
			continue
		}
		var patterns strings.Builder
		for _, r := range s.written() {
			patterns.WriteString(r.Resource + "\x00")
		}
		for _, f := range s.Tokens.Fillings() {
			isKnown := f.Value == p.host.Home || f.Value == p.host.Directory || slices.Contains(filled, f)
			if len(f.Value) >= shortest && !isKnown && strings.Contains(patterns.String(), f.Value) {
				filled = append(filled, f)
			}
		}
	}
	return filled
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
