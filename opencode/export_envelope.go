package opencode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// This file tells the kinds of export apart, and finds the rules in each.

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
	export, err = decodeExport(export)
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
		return nil, &unknownAgentError{id: id, choices: agentChoices(ids)}
	case agents[i].Permissions == nil:
		return nil, e.missing(i, "permissions")
	}
	return agents[i].Permissions, nil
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
