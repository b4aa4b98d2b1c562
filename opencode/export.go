package opencode

import (
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

const maxExportMiB = 256

// decodeExport returns an export as UTF-8, without a byte order mark.
func decodeExport(export []byte) ([]byte, error) {
	if len(export) > maxExportMiB<<20 {
		return nil, fmt.Errorf("size is %w of %d MiB", rulespool.ErrLimit, maxExportMiB)
	}
	export, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), export)
	return export, err
}

// AgentLayer returns the rules of the agent called id, from the output of
// "opencode debug agents", GET /api/agent or GET /api/agent/{id}, or from a bare
// array of rules. An empty id means the only agent, or else the default one,
// which GET /api/agent alone reveals. An absent agent is [ErrUnknownAgent].
//
// An export may be UTF-8, or UTF-16 with a byte order mark, of up to 256 MiB.
// One that is cut off, of another kind or an error reply is an error, and every
// error comes with an Unknown layer.
func AgentLayer(export []byte, id string) (rulespool.Layer, error) {
	return readLayer(export, rulespool.Agent, func(e envelope) ([]rulespool.Rule, error) { return e.agentRules(id) })
}

// SessionLayer returns a session's own rules, from the output of "opencode
// session export", GET /api/session/{id} or its export route, or from a bare
// array of rules. A session without rules is Empty. Errors are as for [AgentLayer].
func SessionLayer(export []byte) (rulespool.Layer, error) {
	info, err := ReadSession(export)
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
func ReadSession(export []byte) (SessionInfo, error) {
	var session record
	layer, err := readLayer(export, rulespool.Session, func(e envelope) (rules []rulespool.Rule, err error) {
		session, err = e.session()
		return session.Permissions, err
	})
	if err != nil {
		return SessionInfo{}, err
	}
	info := SessionInfo{ParentID: session.ParentID, Rules: layer}
	if session.Location != nil {
		info.Directory = session.Location.Directory
	}
	if session.Agent != nil {
		if err := strictjson.Unmarshal(session.Agent, &info.Agent); err != nil {
			return SessionInfo{}, fmt.Errorf("opencode: session export: agent: %w", err)
		}
	}
	return info, nil
}

// SavedLayer returns a project's saved approvals, from the output of GET
// /api/permission/saved or from a bare array of allow rules. Errors are as for [AgentLayer].
func SavedLayer(export []byte) (rulespool.Layer, error) {
	return readLayer(export, rulespool.Saved, envelope.savedRules)
}

func readLayer(export []byte, name rulespool.LayerName, pick func(envelope) ([]rulespool.Rule, error)) (rulespool.Layer, error) {
	var rules []rulespool.Rule
	e, err := readEnvelope(export)
	if err == nil {
		rules, err = pick(e)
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
