package opencode

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/trait"
	"github.com/rulespool/rulespool/opencode/internal/config"
)

// A Project is the configuration of one directory, as OpenCode understands it.
// It is immutable and safe to share between goroutines. [Load] makes one.
//
// The zero Project has nothing in it, and each of its methods that can fail does.
type Project struct {
	loaded
	traits
	agents        []*agent
	byID          map[string]*agent
	top           []Rule // the top-level rules of all sources
	policies      policySet
	absentTools   map[string]string
	servers       []MCPServer
	subagentDepth int
	listedSkills  []Skill  // by a server; nil if they are to be looked for
	upgraded      *Project // for the result of AsV1, what it was made from

	cache *cache // nil in the zero Project alone
}

type traits = trait.Table

// loaded is what reading a host's files gave.
type loaded struct {
	host        Host
	files       config.Set
	sources     []*source         // one for each of files.Files
	texts       map[string]string // the bytes of each file that was read, by the name that origins give it
	walk        []string          // the folders that the project's own files were looked for in
	lostAgents  map[string]string // for an agent that does not exist, the cause
	switches    map[string]bool   // the origins of the agents' rules that are a "true" under "tools"
	diagnostics []Diagnostic
	hasPlugins  bool // of the user's own
	autoAccept  Origin
}

// A cache is what a Project works out when it is first wanted.
type cache struct {
	layers   layerCache
	skills   func() ([]Skill, error)
	shell    func() string
	origins  func() map[string]Origin
	excerpts sync.Map // from a file to its func() *secret.File
}

var errZeroProject = errors.New("opencode: the Project was never loaded")

// An Agent is one of a project's agents.
type Agent struct {
	ID      string `json:"id"`
	Mode    string `json:"mode"` // "primary", "subagent" or "all"
	Hidden  bool   `json:"hidden"`
	Default bool   `json:"default"` // a session that names no agent gets this one
	// Internal marks compaction, title and summary, which only write text for OpenCode itself.
	Internal bool   `json:"internal,omitempty"`
	Origin   Origin `json:"origin,omitzero"` // of the entry that created it
}

// A Rule is a rule or a policy, and where it comes from.
type Rule struct {
	rulespool.Rule
	Origin Origin `json:"Origin" strict:"optional"`
	// Agent is the one agent that has the rule, or "" if it reaches them all.
	Agent string `json:"Agent" strict:"optional"`
}

// UnmarshalJSON reads what [encoding/json.Marshal] writes, as strictly as a [rulespool.Rule] is read.
func (r *Rule) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, r) }

// A shownProject is what a Project prints. The texts of its files hold secrets.
type shownProject struct {
	Host    Host
	Sources []string
}

// Format prints only the project's host and the names of its sources.
func (p Project) Format(f fmt.State, verb rune) {
	fmt.Fprintf(f, fmt.FormatString(f, verb), shownProject{p.Host(), p.Sources()})
}

// MarshalJSON writes what Format prints, for logs. It cannot be read back.
func (p Project) MarshalJSON() ([]byte, error) {
	return json.Marshal(shownProject{p.Host(), p.Sources()})
}

// Host returns the host that the project was loaded from.
func (p *Project) Host() Host {
	host := p.host
	host.Env = maps.Clone(host.Env)
	return host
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

// Agent returns the named agent, or the default one for "". An agent that does
// not exist or is disabled is [ErrUnknownAgent], with the cause if the files give
// one, and a list of the others.
func (p *Project) Agent(id string) (Agent, error) {
	a, err := p.agent(id)
	if err != nil {
		return Agent{}, err
	}
	return a.Agent, nil
}

func (p *Project) agent(id string) (*agent, error) {
	switch {
	case p.cache == nil:
		return nil, errZeroProject
	case id == "" && len(p.agents) > 0 && p.agents[0].Default:
		return p.agents[0], nil
	case p.byID[id] != nil:
		return p.byID[id], nil
	}
	ids := make([]string, len(p.agents))
	for i, a := range p.agents {
		ids[i] = a.ID
	}
	err := fmt.Errorf("opencode: %w", unknownAgent(id, ids))
	if cause := p.lostAgents[id]; cause != "" {
		err = fmt.Errorf("%w\n%s", err, cause)
	}
	return nil, err
}

// Snapshot returns the rules of the named agent, or of the default one for "".
// The session and saved layers are Unknown. The error is that of [Project.Agent].
//
// The agent layer is labelled with origins, and is the same value on every call.
// Only a project whose layers pass 64 MiB together makes an equal one anew.
func (p *Project) Snapshot(agent string) (rulespool.Snapshot, error) {
	a, err := p.agent(agent)
	if err != nil {
		return rulespool.Snapshot{}, err
	}
	if a.err != nil {
		return rulespool.Snapshot{}, a.err
	}
	return rulespool.Snapshot{Platform: p.host.Platform, Agent: p.cache.layers.layer(a)}, nil
}

// Rules returns the rules of the agent layer of [Project.Snapshot], in the same
// order, so that the Index of a [rulespool.RuleRef] leads to its origin.
func (p *Project) Rules(agent string) ([]Rule, error) {
	a, err := p.agent(agent)
	if err != nil {
		return nil, err
	}
	return a.rules(), a.err
}

// Written returns each rule that the files give, once: those at the top level,
// and then each agent's own.
func (p *Project) Written() []Rule {
	rules := slices.Clone(p.top)
	for _, a := range p.agents {
		rules = append(rules, a.own...)
	}
	return rules
}

// Origin returns the origin of a rule in one of p's layers, as a trace or a report
// refers to it. It reports false for any other rule, such as a session's.
func (p *Project) Origin(ref rulespool.RuleRef) (Origin, bool) {
	if p.cache == nil {
		return Origin{}, false
	}
	origin, ok := p.cache.origins()[ref.Origin]
	return origin, ok
}

func (p *Project) originsByLabel() map[string]Origin {
	origins := map[string]Origin{}
	for _, r := range slices.Concat(baseRules, p.Written(), p.policies.all) {
		origins[r.Origin.label()] = r.Origin
	}
	return origins
}

// Diagnostics returns what was dropped, could not be seen or does not work, by
// file and line. Unless one is [Unseen], the rules are all that the host's files give.
func (p *Project) Diagnostics() []Diagnostic { return slices.Clone(p.diagnostics) }

// Sources returns the files that were read, dropped ones included, in load order
// and named as in origins. With none, the project has only built-in rules.
func (p *Project) Sources() []string {
	var files []string
	seen := map[string]bool{}
	for _, s := range p.sources {
		if !seen[s.Name] {
			files, seen[s.Name] = append(files, s.Name), true
		}
	}
	return files
}

// Text returns the bytes of one of [Project.Sources] as they were read. They may hold secrets.
func (p *Project) Text(file string) (string, bool) {
	raw, ok := p.texts[file]
	return raw, ok
}

// WithTexts loads the project again as if some files held other bytes, and
// writes nothing. The keys name files as origins do. One that does not exist yet
// counts if it is an opencode.json or opencode.jsonc in a folder that is read.
func (p *Project) WithTexts(texts map[string]string) (*Project, error) {
	return load(p.host, leniency{missingDirectory: true}, p.texts, texts)
}

// In loads the files for another directory of the same host, with any texts that
// [Project.WithTexts] gave p. The directory is written as [Host].Directory is.
// It need not exist: it then has the rules of the folders above it.
func (p *Project) In(directory string) (*Project, error) {
	host := p.host
	host.Directory = directory
	return load(host, leniency{missingDirectory: true}, p.texts)
}

// NotRead names, for people, the kinds of source that OpenCode also reads but that
// lie beyond the host. Any of them may add rules and policies.
func (p *Project) NotRead() []string {
	var kinds []string
	if host := p.host; host.Checkout {
		if host.Global.Path == "" {
			kinds = append(kinds, "the user's global configuration")
		}
		kinds = append(kinds, "folders above the checkout", "environment variables", "the system's configuration")
	}
	return append(kinds, "configuration from a login or from device management")
}

// Excerpt returns the line of a file that origin points at, for people, and the
// column of origin within it. Configuration holds secrets, so a value or a comment is
// left out unless it is part of a rule or of a setting such as "model". So is the far
// part of a long line. The line is "" if there is none, or if its file does not parse.
// It may hold control characters.
func (p *Project) Excerpt(origin Origin) (line string, column int) {
	raw, known := p.Text(origin.File)
	if !known || origin.Line < 1 {
		return "", 0
	}
	read := sync.OnceValue(func() *secret.File { return secret.ReadFile(origin.File, raw) })
	cached, _ := p.cache.excerpts.LoadOrStore(origin.File, read)
	return cached.(func() *secret.File)().Excerpt(origin.place().Pos)
}
