package opencode

import (
	"bytes"
	"fmt"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/export"
	"github.com/rulespool/rulespool/internal/limit"
)

var errLargeExport = fmt.Errorf("size is %w of %d MiB", rulespool.ErrLimit, limit.ExportBytes>>20)

// decodeExport returns an export as UTF-8, without a byte order mark.
func decodeExport(data []byte) ([]byte, error) {
	if len(data) > limit.ExportBytes {
		return nil, errLargeExport
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// readExport reads agents, a session or saved approvals.
func readExport(data []byte) (export.Document, error) {
	if len(data) > limit.ExportBytes {
		return export.Document{}, errLargeExport
	}
	return export.Read(bytes.NewReader(data))
}

// AgentLayer returns the rules of the agent called id, from the output of
// "opencode debug agents", GET /api/agent or GET /api/agent/{id}, or from a bare
// array of rules. An empty id means the only agent, or else the default one,
// which GET /api/agent alone reveals. An absent agent is [ErrUnknownAgent].
//
// An export may be UTF-8, or UTF-16 with a byte order mark, of up to 256 MiB.
// One that is cut off, of another kind or an error reply is an error, and every
// error comes with an Unknown layer.
func AgentLayer(data []byte, id string) (rulespool.Layer, error) {
	return readLayer(data, rulespool.Agent, func(doc export.Document) ([]rulespool.Rule, error) { return agentRules(doc, id) })
}

func agentRules(doc export.Document, id string) ([]rulespool.Rule, error) {
	if doc.IsRules() {
		rules, err := doc.Rules()
		if err != nil || len(rules) > 0 || id == "" { // "[]" is also a list of no agents
			return rules, err
		}
	}
	agents, err := doc.Agents()
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(agents))
	for i, a := range agents {
		ids[i] = a.ID
	}
	i := slices.Index(ids, id)
	if id == "" && (len(ids) == 1 || len(ids) > 1 && doc.FromAPI) {
		i = 0
	}
	if i < 0 {
		return nil, unknownAgent(id, ids)
	}
	return agents[i].Permissions, nil
}

// SessionLayer returns a session's own rules, from the output of "opencode
// session export", GET /api/session/{id} or its export route, or from a bare
// array of rules. A session without rules is Empty. Errors are as for [AgentLayer].
func SessionLayer(data []byte) (rulespool.Layer, error) {
	info, err := ReadSession(data)
	return info.Rules, err
}

// SessionInfo is what an export says of a session as it last was.
type SessionInfo struct {
	Agent     string // "" for the default one
	ParentID  string // "" unless it is a subagent's
	Directory string
	Rules     rulespool.Layer
}

// ReadSession is [SessionLayer], with the rest that bears on the session's calls.
// A bare array of rules gives only the Rules.
func ReadSession(data []byte) (SessionInfo, error) {
	var s export.Record
	layer, err := readLayer(data, rulespool.Session, func(doc export.Document) (rules []rulespool.Rule, err error) {
		s, err = doc.Session()
		return s.Permissions, err
	})
	if err != nil {
		return SessionInfo{}, err
	}
	return SessionInfo{Agent: s.Agent, ParentID: s.ParentID, Directory: s.Site.Directory, Rules: layer}, nil
}

// SavedLayer returns a project's saved approvals, from the output of GET
// /api/permission/saved or from a bare array of allow rules. Errors are as for [AgentLayer].
func SavedLayer(data []byte) (rulespool.Layer, error) {
	return readLayer(data, rulespool.Saved, func(doc export.Document) ([]rulespool.Rule, error) {
		rules, _, err := doc.Approvals()
		return rules, err
	})
}

func readLayer(data []byte, name rulespool.LayerName, pick func(export.Document) ([]rulespool.Rule, error)) (rulespool.Layer, error) {
	var rules []rulespool.Rule
	doc, err := readExport(data)
	if err == nil {
		rules, err = pick(doc)
	}
	var layer rulespool.Layer
	if err == nil {
		layer, err = exportedLayer(rules, name)
	}
	if err != nil {
		return rulespool.UnknownLayer(), fmt.Errorf("opencode: %v export: %w", name, err)
	}
	return layer, nil
}
