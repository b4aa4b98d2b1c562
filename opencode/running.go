package opencode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/jsonc"
	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/tree"
)

// Exports are a running server's replies about one directory. Only Agents is
// required: what another would say is otherwise taken from the files.
type Exports struct {
	Agents  []byte // any export that [AgentLayer] takes
	Config  []byte // GET /api/config
	Skills  []byte // GET /api/skill
	Servers []byte // GET /api/mcp
	Plugins []byte // GET /api/plugin
}

// FromExports returns the project that a running server has built, with what its
// plugins and a login have added. A bare array of rules stands for every agent.
//
// The host's files give origins as far as they agree with the exports, and the
// diagnostics. A markdown agent that [Load] calls [ErrUnknowable] is passed over.
// Such a JSON file may hold policies, so it is that error unless there is a Config.
//
// The host needs only a Directory and a Platform. With no FS its files are not read:
// the shell is then known only from the setting or Host.Shell, and skills only from Skills.
func FromExports(host Host, e Exports) (*Project, error) {
	fromFiles, err := filesBeside(host, e.Config != nil)
	if err != nil {
		return nil, err
	}
	agents, err := exportedAgents(e.Agents, fromFiles)
	if err != nil {
		return nil, fmt.Errorf("opencode: agent export: %w", err)
	}
	l := &loader{loaded: fromFiles.loaded, Reader: *fromFiles.files.Here.Reader()}
	if e.Config != nil {
		l.sources, l.files.Files = nil, nil
		if err := l.readExportedConfig(e.Config); err != nil {
			return nil, fmt.Errorf("opencode: configuration export: %w", err)
		}
	}
	p, err := l.newProject(agents, fromFiles.top)
	if err != nil {
		return nil, err
	}
	p.diagnostics = fromFiles.diagnostics
	if sameRules(p.policies.all, fromFiles.policies.all) {
		p.policies = fromFiles.policies
	}
	if err := p.readExportedLists(e); err != nil {
		return nil, fmt.Errorf("opencode: %w", err)
	}
	return p, nil
}

// filesBeside returns what the host's files give, or a project without files if they cannot be had.
func filesBeside(host Host, hasConfig bool) (*Project, error) {
	if host.FS != nil {
		p, err := load(host, leniency{missingDirectory: true, unknowableAgents: true})
		if !errors.Is(err, ErrUnknowable) || !hasConfig {
			return p, err
		}
	}
	return newLoader(host).project()
}

func sameRules(a, b []Rule) bool {
	return slices.EqualFunc(a, b, func(x, y Rule) bool { return x.Rule == y.Rule })
}

func exportedAgents(export []byte, files *Project) ([]*agent, error) {
	e, err := readExport(export)
	if err != nil {
		return nil, err
	}
	if e.IsRules() {
		rules, err := e.Rules()
		if err != nil {
			return nil, err
		}
		var agents []*agent
		for _, a := range files.agents {
			agents = append(agents, exportedAgent(a.Agent, rules, files))
		}
		_, err = exportedLayer(rules, rulespool.Agent)
		return agents, err
	}
	records, err := e.Agents()
	if err != nil {
		return nil, err
	}

	agents := make([]*agent, len(records))
	for i, it := range records {
		if _, err := exportedLayer(it.Permissions, rulespool.Agent); err != nil {
			return nil, fmt.Errorf("agent %s: %w", quote(it.ID), err)
		}
		a := Agent{ID: it.ID, Mode: cmp.Or(it.Mode, "primary"), Hidden: it.Hidden}
		if known := files.byID[it.ID]; known != nil {
			a.Internal, a.Origin = known.Internal, known.Origin
		}
		// Only the API's list has the default agent first.
		a.Default = i == 0 && (len(agents) == 1 || e.FromAPI)
		agents[i] = exportedAgent(a, it.Permissions, files)
	}
	return agents, nil
}

// exportedAgent returns an agent with the given rules, and with what the files say of it.
func exportedAgent(info Agent, exported []rulespool.Rule, files *Project) *agent {
	a := &agent{Agent: info, parts: [][]Rule{baseRules, files.top, browserRules}, isExported: true, exported: exported}
	if known := files.byID[info.ID]; known != nil {
		a.own, a.parts = known.own, known.parts
	}
	return a
}

// readExportedConfig reads the policies and settings of each document. They are
// already in the order in which the first with a matching policy decides.
func (l *loader) readExportedConfig(export []byte) error {
	export, err := decodeExport(export)
	if err != nil {
		return err
	}
	root, failure := tree.JSONC(string(export), tree.Nowhere)
	if failure != nil {
		return failure.Err
	}
	if root.Kind != tree.Array {
		return errors.New("want a list of documents")
	}
	l.diagnostics = nil
	for _, m := range root.Members {
		info := m.Get("info").Value
		if !info.Is(tree.Object) {
			continue
		}
		s := l.newSource("the server's configuration")
		if file := m.Get("path"); file.Is(tree.String) {
			s.Name = file.Text
		}
		s.Folder = l.files.Here
		s.readPolicies(info.Get("policies"))
		s.readPlugins(info.Get("plugins"))
		s.readSettings(info)
	}
	if l.Err != nil {
		return loadError(l.Err)
	}
	return nil
}

// A listed is a skill, an MCP server or a plugin, as the API lists it.
type listed struct {
	ID     string `json:"id,omitempty"`
	Name   string `json:"name,omitempty"`
	Path   string `json:"path,omitempty"`
	Status struct {
		Status string `json:"status,omitempty"`
	} `json:"status,omitzero"`
	Source struct {
		Type string `json:"type,omitempty"`
	} `json:"source,omitzero"`
}

// checkListed returns an error if an export lists more things than a load could keep.
func checkListed(n int) error {
	if n > limit.LoadBytes/jsonc.ValueBytes {
		return jsonc.ErrTooMany
	}
	return nil
}

func readList(kind string, export []byte) ([]listed, error) {
	var reply struct {
		Data []listed `json:"data"`
	}
	if export == nil {
		return nil, nil
	}
	export, err := decodeExport(export)
	if err == nil {
		err = strictjson.UnmarshalKnown(export, &reply)
	}
	if err == nil {
		err = checkListed(len(reply.Data))
	}
	if err != nil {
		return nil, fmt.Errorf("%s export: %w", kind, err)
	}
	return reply.Data, nil
}

func (p *Project) readExportedLists(e Exports) error {
	skills, skillErr := readList("skill", e.Skills)
	servers, serverErr := readList("MCP", e.Servers)
	plugins, pluginErr := readList("plugin", e.Plugins)
	if e.Skills != nil {
		p.listedSkills = make([]Skill, len(skills))
		for i, s := range skills {
			p.listedSkills[i] = Skill{ID: s.ID, Origin: Origin{File: s.Path}}
		}
		slices.SortFunc(p.listedSkills, func(a, b Skill) int { return cmp.Compare(a.ID, b.ID) })
	}
	index := map[string]int{}
	for i, s := range p.servers {
		index[s.Name] = i
	}
	for _, s := range servers {
		i, known := index[s.Name]
		if !known {
			i = len(p.servers)
			index[s.Name] = i
			p.servers = append(p.servers, MCPServer{Name: s.Name})
		}
		p.servers[i].Absent, p.servers[i].Disabled = "", false
		if state := s.Status.Status; state != "connected" && state != "pending" {
			p.servers[i].Absent, p.servers[i].Disabled = "its status is "+quote(state), true
		}
	}
	if e.Plugins != nil {
		p.hasPlugins = slices.ContainsFunc(plugins, func(plugin listed) bool { return plugin.Source.Type != "builtin" })
	}
	return cmp.Or(skillErr, serverErr, pluginErr)
}
