package opencode

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
)

// A Project is the configuration of one directory, as OpenCode understands it.
// It is immutable and safe to share between goroutines. [Load] makes one.
type Project struct {
	platform    rulespool.Platform
	checkout    bool
	agents      []*agent
	byID        map[string]*agent
	sources     []string
	files       map[string]bool // the same, as a set
	policies    rulespool.Layer
	diagnostics []Diagnostic
}

// An Agent is one of a project's agents.
type Agent struct {
	ID      string `json:"id"`
	Mode    string `json:"mode"` // "primary", "subagent" or "all"
	Hidden  bool   `json:"hidden"`
	Default bool   `json:"default"` // a session that names no agent gets this one
}

// Agents returns the agents that exist and are not disabled: the default one
// first, and the rest in order of creation.
func (p *Project) Agents() []Agent {
	agents := make([]Agent, len(p.agents))
	for i, a := range p.agents {
		agents[i] = a.Agent
	}
	return agents
}

// Snapshot returns the rules of the named agent, or of the default one for "".
// The agent layer is labelled with origins, and is the same value on every call.
// The session and saved layers are Unknown. An agent that does not exist or is
// disabled is [ErrUnknownAgent], with a list of the others.
func (p *Project) Snapshot(agent string) (rulespool.Snapshot, error) {
	a := p.byID[agent]
	if agent == "" && len(p.agents) > 0 && p.agents[0].Default {
		a = p.agents[0]
	}
	if a == nil {
		var ids []string
		for _, other := range p.agents {
			ids = append(ids, other.ID)
		}
		return rulespool.Snapshot{}, fmt.Errorf("opencode: %w", unknownAgent(agent, ids))
	}
	return rulespool.Snapshot{Platform: p.platform, Agent: a.layer()}, nil
}

// Origin returns the origin of a rule in one of p's layers, as a trace or a report
// refers to it. It reports false for any other rule, such as a session's.
func (p *Project) Origin(ref rulespool.RuleRef) (Origin, bool) {
	if own := (Origin{BuiltIn: true}); ref.Origin == own.label() {
		return own, true
	}
	var o Origin
	file := ref.Origin
	for _, n := range []*int{&o.Column, &o.Line} {
		i := strings.LastIndexByte(file, ':')
		*n, _ = strconv.Atoi(file[i+1:]) // checked below
		file = file[:max(i, 0)]
	}
	if o.File = file; !p.files[file] || o.label() != ref.Origin {
		return Origin{}, false
	}
	return o, true
}

// Diagnostics returns what was dropped, could not be seen or does not work, by
// file and line. Unless one is [Unseen], the rules are all that the host's files give.
func (p *Project) Diagnostics() []Diagnostic { return slices.Clone(p.diagnostics) }

// Sources returns the files that were read, dropped ones included, in load order
// and named as in origins. With none, the project has only built-in rules.
func (p *Project) Sources() []string { return slices.Clone(p.sources) }

// NotRead names, for people, the kinds of source that OpenCode also reads but that
// lie beyond the host. Any of them may add rules and policies.
func (p *Project) NotRead() []string {
	var kinds []string
	if p.checkout {
		kinds = []string{"the user's global configuration", "folders above the checkout", "environment variables", "the system's configuration"}
	}
	return append(kinds, "configuration from a login or from device management")
}
