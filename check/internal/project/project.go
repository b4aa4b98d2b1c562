package project

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/trait"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// A Project is the configuration of one folder in which OpenCode may work.
type Project struct {
	*Meter
	Config *opencode.Project
	Host   opencode.Host
	// Agents holds those that can act, at the top level, the default one first.
	Agents []*Agent
	// Top holds the rules that the files give to all agents, and Policies those of every kind.
	Top, Policies []opencode.Rule
	// SessionRules and Approvals are those of every session: see [OfSession].
	SessionRules []opencode.Rule
	Approvals    rulespool.Layer
	// Nested means that the folder lies below the one that was asked for.
	Nested bool

	isEdited bool // its positions have no excerpts, which cost a second parse and are seldom shown
	inherits func(file string) bool
	byID     map[string]*Agent
	start    session.Session // lends its workspace and its layers to each agent's session
	lists    map[uint64][]*List
	memos    map[any]any
	kept     map[any]any // the memos that outlast Release
}

// Load reads the project of a host. Its errors are those of [opencode.Load].
func Load(m *Meter, host opencode.Host) (*Project, error) {
	config, err := opencode.Load(host)
	if err != nil {
		return nil, err
	}
	return New(m, config), m.Err()
}

// New returns the project with a configuration, whose sessions have no rules or approvals of their own.
func New(m *Meter, config *opencode.Project) *Project {
	p := &Project{
		Meter: m, Config: config, Host: config.Host(), Policies: config.PolicyRules(),
		byID: map[string]*Agent{}, lists: map[uint64][]*List{}, memos: map[any]any{}, kept: map[any]any{},
	}
	for _, info := range config.Agents() {
		a := &Agent{Agent: info, Project: p, Top: info.ID, Start: rulespool.Allow}
		p.byID[a.ID] = a
		if !a.Internal {
			p.Agents = append(p.Agents, a)
		}
	}
	written := config.Written()
	p.Spend(stepsPerRule * len(written))
	for _, r := range written {
		if r.Agent == "" {
			p.Top = append(p.Top, r)
		} else if a := p.byID[r.Agent]; a != nil {
			a.Own = append(a.Own, r)
		}
	}
	m.Filled = list.AppendNew(m.Filled, trait.Filled(config)...)
	for _, content := range p.Texts() {
		p.Spend(stepsPerRule + stepsPerByte*len(content))
	}
	return p
}

// OfSession returns the agent of a session, in a project whose agents all have that session's
// rules and approvals. A layer that is Unknown counts as empty. The session must not be zero.
func OfSession(m *Meter, s session.Session) *Agent {
	if s.Snapshot().Session.State() == rulespool.Unknown {
		s = s.WithRules(rulespool.EmptyLayer())
	}
	if s.Snapshot().Saved.State() == rulespool.Unknown {
		s = s.WithSaved(rulespool.EmptyLayer())
	}
	p := New(m, s.Project())
	p.start, p.Approvals = s, s.Snapshot().Saved
	for _, r := range s.Snapshot().Session.Rules() {
		p.SessionRules = append(p.SessionRules, opencode.Rule{Rule: r})
	}
	if p.byID[s.Agent()] == nil { // a bare export stands for an agent of any name
		p.byID[s.Agent()] = &Agent{Agent: opencode.Agent{ID: s.Agent()}, Project: p, Top: s.Agent(), Start: rulespool.Allow}
	}
	return p.byID[s.Agent()]
}

// WithTexts returns the project as it would be if some files, named as in findings, held other text.
func (p *Project) WithTexts(texts map[string]string) (*Project, error) {
	byOrigin := map[string]string{}
	for name, content := range texts {
		byOrigin[p.OriginName(name)] = content
	}
	config, err := p.Config.WithTexts(byOrigin)
	if err != nil {
		return nil, err
	}
	edited := New(p.Meter, config)
	edited.Nested, edited.inherits, edited.isEdited = p.Nested, p.inherits, true
	return edited, nil
}

// Agent returns an agent at the top level, or the default one for "". It is nil if there is none.
func (p *Project) Agent(id string) *Agent {
	if id == "" && len(p.Agents) > 0 && p.Agents[0].Default {
		return p.Agents[0]
	}
	return p.byID[id]
}

// Distinct returns the agents that can act, but of those that have only the top-level rules just the first.
func (p *Project) Distinct() []*Agent {
	first := slices.IndexFunc(p.Agents, (*Agent).IsPlain)
	return list.Filter(p.Agents, func(a *Agent) bool { return !a.IsPlain() || a == p.Agents[first] })
}

// Written returns the rules that the files give to the agents which can act, any of the session, and then the policies.
func (p *Project) Written() []opencode.Rule {
	rules := slices.Clone(p.Top)
	for _, a := range p.Agents {
		rules = append(rules, a.Own...)
	}
	return slices.Concat(rules, p.SessionRules, p.Policies)
}

// Texts returns the content of each file that the project is read from.
func (p *Project) Texts() []string {
	var all []string
	for _, file := range p.Config.Sources() {
		content, _ := p.Config.Text(file)
		all = append(all, content)
	}
	return all
}

// Inherits reports whether a file, named as in findings, was checked already from a folder above.
func (p *Project) Inherits(file string) bool { return p.Nested && p.inherits(file) }

// Matches reports whether a pattern matches a value on the project's platform.
func (p *Project) Matches(pattern, value string) bool {
	return p.Spend(1+len(value)/64) && rulespool.Match(pattern, value, p.Host.Platform)
}

// IsUsed reports whether a pattern can match the action of a built-in tool or of an MCP server's.
func (p *Project) IsUsed(pattern string) bool {
	isTools := slices.ContainsFunc(action.Tools, func(tool action.Tool) bool { return p.Matches(pattern, tool.Action) })
	if isTools || p.Matches(pattern, ExternalDirectory) {
		return true
	}
	fixed := pattern[:strings.IndexAny(pattern+"*", "*?")]
	return slices.ContainsFunc(p.Config.Servers(), func(s opencode.MCPServer) bool {
		prefix := action.ServerPrefix(s.Name)
		return strings.HasPrefix(fixed, prefix) || fixed != pattern && strings.HasPrefix(prefix, fixed)
	})
}

// ExternalDirectory is the action under which any tool asks for a folder outside the project.
const ExternalDirectory = "external_directory"

// Memo returns what compute gives, and calls it only once for each project and key.
// As with the keys of a context, each use should have a type of its own.
func Memo[K comparable, V any](p *Project, key K, compute func() V) V {
	return memo(p.memos, key, compute)
}

// Keep is [Memo] for a small result that outlasts [Project.Release].
func Keep[K comparable, V any](p *Project, key K, compute func() V) V {
	return memo(p.kept, key, compute)
}

func memo[K comparable, V any](memos map[any]any, key K, compute func() V) V {
	if v, known := memos[key]; known {
		return v.(V)
	}
	v := compute()
	memos[key] = v
	return v
}

// Release says that the run moves on to another folder. A nested project then forgets what it has
// worked out, and the meter is refilled, so that a checkout may have many. It still answers as before.
func (p *Project) Release() {
	if !p.Nested {
		return
	}
	clear(p.memos)
	clear(p.lists)
	trait.Release(p.Config)
	for _, a := range p.Agents {
		a.session, a.rules, a.reach = session.Session{}, nil, nil
	}
	p.refill()
}
