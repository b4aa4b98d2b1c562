package opencode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

const maxExportMiB = 256

var errExportTooLarge = fmt.Errorf("size is %w of %d MiB", rulespool.ErrLimit, maxExportMiB)

// ErrUnknownAgent means an agent that does not exist or is disabled.
// OpenCode denies such an agent's requests.
var ErrUnknownAgent = errors.New("unknown agent")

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

// validate returns the error that layer would cause under the given name.
func validate(layer rulespool.Layer, name rulespool.LayerName) error {
	switch name {
	case rulespool.Saved:
		return rulespool.Snapshot{Saved: layer}.Validate()
	case rulespool.Session:
		return rulespool.Snapshot{Session: layer}.Validate()
	}
	return rulespool.Snapshot{Agent: layer}.Validate()
}

// A record has the fields that matter of any object that OpenCode exports.
type record struct {
	ID          string           `json:"id,omitempty"`
	ProjectID   string           `json:"projectID,omitempty"`
	ParentID    string           `json:"parentID,omitempty"`
	Agent       json.RawMessage  `json:"agent,omitempty"`
	Location    *location        `json:"location,omitempty"`
	Permissions []rulespool.Rule `json:"permissions,omitempty"`
	Action      *string          `json:"action,omitempty"`
	Resource    *string          `json:"resource,omitempty"`
	Effect      rulespool.Effect `json:"effect,omitempty"`
	Mode        json.RawMessage  `json:"mode,omitempty"`
	Hidden      json.RawMessage  `json:"hidden,omitempty"`
	Resources   present          `json:"resources,omitempty"`
	Tag         present          `json:"_tag,omitempty"`
}

type location struct {
	Directory string `json:"directory,omitempty"`
}

// present records that a field is there, whatever it holds.
type present bool

func (p *present) UnmarshalJSON([]byte) error { *p = true; return nil }

// An item is a record, or a wrapper around one.
type item struct {
	record
	Info *record `json:"info,omitempty"`
}

// A payload is one item or an array of them.
type payload struct {
	items []item
	array bool
}

func (p *payload) UnmarshalJSON(data []byte) error {
	p.array = isArray(data)
	if p.array {
		return strictjson.UnmarshalKnown(data, &p.items)
	}
	p.items = make([]item, 1)
	return strictjson.UnmarshalKnown(data, &p.items[0])
}

func isArray(data []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) }

// An envelope is a whole export, in the form that the API gives it.
type envelope struct {
	item
	Data payload `json:"data,omitzero"`
	bare bool    // Data was the whole text
}

func readEnvelope(export []byte) (e envelope, err error) {
	if len(export) > maxExportMiB<<20 {
		return e, errExportTooLarge
	}
	export, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), export)
	if err != nil {
		return e, err
	}
	if isArray(export) {
		e.bare = true
		return e, e.Data.UnmarshalJSON(export)
	}
	err = strictjson.UnmarshalKnown(export, &e)
	if err == nil && (e.Data.items == nil || e.Tag) {
		e.Data, e.bare = payload{items: []item{e.item}}, true
	}
	return e, err
}

// The kinds of export, as errors name them.
const (
	kindAgents  = "agents"
	kindSession = "a session"
	kindSaved   = "saved approvals"
	kindRules   = "an array of rules"
)

func (it item) kind() string {
	switch {
	case bool(it.Tag):
		return "an error reply from the server"
	case bool(it.Resources):
		return "pending requests"
	case it.Action != nil || it.Resource != nil:
		if it.Effect == 0 && it.ID+it.ProjectID != "" {
			return kindSaved
		}
		return kindRules
	case it.Info != nil && it.Info.ID != "":
		return item{record: *it.Info}.kind()
	case it.Info != nil || it.ID == "" && it.Permissions != nil:
		return "configuration, which lacks the built-in rules (see Load)"
	case it.ID != "" && (it.ProjectID != "" || strings.HasPrefix(it.ID, "ses_") && it.Mode == nil):
		return kindSession
	case it.ID != "" && (it.Permissions != nil || it.Mode != nil):
		return kindAgents
	}
	return "something else"
}

// holds returns an error unless every item of e is of the kind want.
func (e envelope) holds(want string) error {
	for _, it := range e.Data.items {
		if got := it.kind(); got != want {
			return fmt.Errorf("got %s, want %s", got, want)
		}
	}
	return nil
}

func (e envelope) isRules() bool {
	return e.bare && e.Data.array && (len(e.Data.items) == 0 || e.Data.items[0].kind() == kindRules)
}

// rules reads each item as a rule. An item without an effect gets implied, if that is one.
func (e envelope) rules(implied rulespool.Effect) ([]rulespool.Rule, error) {
	rules := make([]rulespool.Rule, len(e.Data.items))
	for i, it := range e.Data.items {
		effect := max(it.Effect, implied)
		switch {
		case it.Action == nil:
			return nil, e.missing(i, "action")
		case it.Resource == nil:
			return nil, e.missing(i, "resource")
		case effect == 0:
			return nil, e.missing(i, "effect")
		}
		rules[i] = rulespool.Rule{Action: *it.Action, Resource: *it.Resource, Effect: effect}
	}
	return rules, nil
}

// missing returns the error for a field that item i lacks.
func (e envelope) missing(i int, field string) error {
	path := "data"
	if e.bare {
		path = ""
	}
	if e.Data.array {
		path += fmt.Sprintf("[%d]", i)
	}
	return &rulespool.JSONError{Path: strings.TrimPrefix(path+"."+field, "."), Err: rulespool.ErrMissingField}
}

func (e envelope) agentRules(id string) ([]rulespool.Rule, error) {
	agents := e.Data.items
	if e.isRules() && (len(agents) > 0 || id == "") { // "[]" is also a list of no agents
		return e.rules(0)
	}
	if err := e.holds(kindAgents); err != nil {
		return nil, err
	}
	ids := make([]string, len(agents))
	for i, a := range agents {
		ids[i] = a.ID
	}
	i := slices.Index(ids, id)
	if id == "" && (len(ids) == 1 || len(ids) > 1 && !e.bare) {
		i = 0
	}
	switch {
	case i < 0:
		return nil, unknownAgent(id, ids)
	case agents[i].Permissions == nil:
		return nil, e.missing(i, "permissions")
	}
	return agents[i].Permissions, nil
}

func unknownAgent(id string, ids []string) error {
	choices := "there are no agents"
	if len(ids) > 0 {
		const most = 100
		var words []string
		for _, other := range ids[:min(len(ids), most)] {
			words = append(words, text.Word(fmt.Sprintf("%.200s", other)))
		}
		if len(ids) > most {
			words = append(words, fmt.Sprintf("one of %d more", len(ids)-most))
		}
		choices = "want " + text.List(words, "or")
	}
	if id == "" {
		return fmt.Errorf("%w: none is known to be the default: %s", ErrUnknownAgent, choices)
	}
	return fmt.Errorf("%w %s: %s", ErrUnknownAgent, text.Quote(id), choices)
}

func (e envelope) session() (record, error) {
	if e.isRules() {
		rules, err := e.rules(0)
		return record{Permissions: rules}, err
	}
	if err := e.holds(kindSession); err != nil {
		return record{}, err
	}
	if e.Data.array {
		return record{}, errors.New("got a list, want one session")
	}
	session := e.Data.items[0]
	if session.Info != nil {
		return *session.Info, nil
	}
	return session.record, nil
}

func (e envelope) savedRules() ([]rulespool.Rule, error) {
	if e.isRules() {
		return e.rules(0)
	}
	if err := e.holds(kindSaved); err != nil {
		return nil, err
	}
	rows := e.Data.items
	if len(rows) == 0 && e.Location != nil {
		return nil, errors.New("got an empty list of agents or pending requests, want " + kindSaved)
	}
	if slices.ContainsFunc(rows, func(it item) bool { return it.ProjectID != rows[0].ProjectID }) {
		return nil, errors.New("got the approvals of several projects, want those of one")
	}
	return e.rules(rulespool.Allow)
}
