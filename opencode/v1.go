package opencode

import (
	"fmt"
	"io"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/hostfs"
	v1 "github.com/rulespool/rulespool/opencode/internal/v1"
)

// A V1Export is what OpenCode 1 says of its agents.
type V1Export struct {
	Agents []V1Agent
	// Partial means that there may be other agents, as with "opencode debug agent".
	Partial bool
}

// A V1Agent is an agent of OpenCode 1.
type V1Agent struct {
	Name string
	Mode string // "primary", "subagent" or "all"
	// Rules is its finished list, with the names of version 1 for actions, such as "bash".
	Rules []rulespool.Rule
}

// ReadV1 reads the output of OpenCode 1's "opencode agent list", GET /agent or
// "opencode debug agent NAME". It may be UTF-8, or UTF-16 with a byte order mark.
// One that is cut off or of another kind is an error.
func ReadV1(r io.Reader) (*V1Export, error) {
	agents, partial, err := v1.Read(r)
	if err != nil {
		return nil, fmt.Errorf("opencode: version 1 export: %w", err)
	}
	e := &V1Export{Partial: partial}
	for _, a := range agents {
		e.Agents = append(e.Agents, V1Agent(a))
	}
	return e, nil
}

// Home returns the home folder that the export was made in, with forward slashes,
// or "" if it does not show one, as when XDG_DATA_HOME is set.
func (e *V1Export) Home() string {
	for _, a := range e.Agents {
		for _, r := range a.Rules {
			home, found := strings.CutSuffix(hostfs.Slashes(r.Resource), "/.local/share/opencode/tool-output/*")
			if found && r.Action == "external_directory" {
				return home
			}
		}
	}
	return ""
}

// AsV1 returns p with the agents of an export and no policies. Their rules are
// restated so that a request of 2.2.5 gets the effect that version 1 gave its own.
// The Line of such a rule's origin is its number in the exported list, from 1.
//
// OpenCode works in directory, in a project whose top is root. Version 1 names
// files relative to base: the git root, or "/" where there is no repository.
// All three are absolute, with forward slashes.
//
// Once the restated rules pass the limits of [Load], [Project.Snapshot] and
// [Project.Rules] give [rulespool.ErrLimit] for each further agent.
func (p *Project) AsV1(e *V1Export, directory, root, base string) *Project {
	if p.cache == nil {
		return new(Project)
	}
	t := v1.NewTranslator(directory, root, base, p.host.Platform)
	var agents []*agent
	exported := map[string]bool{}
	for _, old := range e.Agents {
		restated, err := t.Restate(old.Rules)
		rules := make([]Rule, len(restated))
		for i, r := range restated {
			rules[i] = Rule{Rule: r.Rule, Origin: Origin{Line: r.Number}}
		}
		agents = append(agents, &agent{Agent: Agent{ID: old.Name, Mode: old.Mode}, parts: [][]Rule{rules}, err: err})
		exported[old.Name] = true
	}
	for _, a := range p.agents {
		if e.Partial && !exported[a.ID] { // it is there to be started
			unchanged := *a
			unchanged.own = nil // Written gives no rule of 2.2.5 as one that an agent of version 1 has
			agents = append(agents, &unchanged)
		}
	}
	old := *p
	old.setAgents(agents)
	old.policies, old.absentTools, old.upgraded = policySet{layer: rulespool.EmptyLayer()}, nil, p
	return &old
}
