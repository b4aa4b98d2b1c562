package opencode

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool/internal/tree"
)

// An MCPServer is an MCP server. Its tools ask under the action "server_tool", with
// each character of either name that is not a letter, a digit or "-" as "_".
type MCPServer struct {
	Name   string
	Origin Origin
	Direct bool // its tools are offered to the model one by one, and not inside execute
	// Absent says, for people, why the server's tools do not exist. It is "" if they do.
	Absent string
	// Disabled means that it is absent by its own setting, and that no policy removes it.
	Disabled bool
}

// Servers returns the configured MCP servers, those that are switched off included.
func (p *Project) Servers() []MCPServer { return slices.Clone(p.servers) }

func (p *Project) findServers() []MCPServer {
	var servers []MCPServer
	index := map[string]int{}
	for _, s := range p.sources {
		for _, server := range s.servers {
			if i, seen := index[server.Name]; seen {
				servers[i] = server
			} else {
				index[server.Name] = len(servers)
				servers = append(servers, server)
			}
		}
	}
	removal, off := p.remover(mcpUse), p.whyOff("opencode.config.mcp")
	for i := range servers {
		if why := cmp.Or(off, removal(servers[i].Name)); why != "" {
			servers[i].Absent, servers[i].Disabled = why, false
		}
	}
	return servers
}

// readServers reads the "mcp" field: V1 entries directly in it, then V2 ones under "servers".
func (s sourceReader) readServers(field tree.Member) {
	var v2 tree.Member
	for _, m := range s.members(field, tree.Object) {
		isEntry := m.Get("type").Is(tree.String)
		switch {
		case m.Key == "servers" && !isEntry:
			v2 = m
		case m.Key == "timeout" && !isEntry:
		default:
			s.readServer(m, "enabled", false)
		}
	}
	for _, m := range s.members(v2, tree.Object) {
		s.readServer(m, "disabled", true)
	}
}

// readServer reads one entry, which is switched off if the field called key is off.
// OpenCode drops an invalid one, and so allows nothing more: that needs no diagnostic.
func (s sourceReader) readServer(m tree.Member, key string, off bool) {
	if !isServer(m.Value, key) {
		return
	}
	server := MCPServer{Name: m.Key, Origin: s.at(m.KeyAt)}
	if field := m.Get("codemode"); field.Value != nil {
		server.Direct = !field.Bool
	}
	if field := m.Get(key); field.Value != nil && field.Bool == off {
		server.Absent, server.Disabled = "the server is disabled ("+s.at(field.KeyAt).String()+")", true
	}
	s.keep(server.Origin, 0)
	s.servers = append(s.servers, server)
}

func isServer(v *tree.Value, switchKey string) bool {
	optional := func(key string, fits func(*tree.Value) bool) bool {
		return v.Get(key).Value == nil || fits(v.Get(key).Value)
	}
	texts := func(v *tree.Value) bool { return isMap(v) && v.All(tree.IsText) }
	duration := func(v *tree.Value) bool { return isCount(v) || isMap(v) }
	kind, command := v.Get("type"), v.Get("command")
	commonFieldsFit := optional(switchKey, aBool.fits) && optional("codemode", aBool.fits) && optional("timeout", duration)
	switch {
	case !kind.Is(tree.String) || !commonFieldsFit:
		return false
	case kind.Text == "local":
		return command.Is(tree.Array) && command.All(tree.IsText) &&
			optional("environment", texts) && optional("cwd", tree.IsText)
	}
	return kind.Text == "remote" && v.Get("url").Is(tree.String) && optional("headers", texts)
}
