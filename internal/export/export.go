// Package export is the one reader of the agents, sessions and saved approvals that
// OpenCode prints or serves. It tells those kinds apart, and finds the rules in each.
package export

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// ErrNotJSON means text that does not even start as an export does.
var ErrNotJSON = errors.New("want a JSON object or array")

// A Document is a whole export.
type Document struct {
	records []Record
	isList  bool
	// FromAPI reports whether the records stood under "data", as the API gives them.
	FromAPI bool
	located bool // the reply names a location, as one for a directory does
}

// Read reads an export as a stream of UTF-8, or of UTF-16 with a byte order mark.
// It passes over a session's messages. Every error is a [*rulespool.JSONError].
func Read(r io.Reader) (Document, error) { return newDecoder(r).document() }

// ReadWithMessages is [Read], but keeps those of a session's messages that bear on its calls.
func ReadWithMessages(r io.Reader) (Document, error) {
	d := newDecoder(r)
	d.withMessages = true
	return d.document()
}

func (d *decoder) document() (Document, error) {
	var doc Document
	switch {
	case d.next('['):
		d.payload(&doc)
	case d.next('{'):
		doc = d.reply()
	default:
		d.fail(d.notJSON())
	}
	d.end()
	if d.err != nil {
		return Document{}, strictjson.Under("", d.err)
	}
	return doc, nil
}

func (d *decoder) notJSON() error {
	t, err := d.json.ReadToken()
	switch {
	case d.source.err != nil:
		return d.source.err
	case errors.Is(err, io.EOF):
		return fmt.Errorf("unexpected end of the text: %w", ErrNotJSON)
	case err == nil:
		return fmt.Errorf("got %v: %w", t.Kind(), ErrNotJSON)
	}
	return ErrNotJSON
}

// reply reads an object that holds the records under "data", or else is the record itself.
func (d *decoder) reply() (doc Document) {
	var top Record
	d.object(func(key string) {
		doc.located = doc.located || key == "location"
		if key == "data" {
			doc.FromAPI = true
			d.payload(&doc)
		} else {
			d.member(&top, key)
		}
	})
	if !doc.FromAPI || top.isError {
		return Document{records: []Record{top}}
	}
	return doc
}

// payload reads one record, or a list of them.
func (d *decoder) payload(doc *Document) {
	add := func() { doc.records = append(doc.records, d.record()) }
	doc.isList = d.next('[')
	if doc.isList {
		d.list(add)
	} else {
		add()
	}
}

// holds returns an error unless every record is of the kind want.
func (doc Document) holds(want string) error {
	for i := range doc.records {
		if got := doc.records[i].kind(); got != want {
			return fmt.Errorf("got %s, want %s", got, want)
		}
	}
	return nil
}

// under returns err with the path of record i before its own.
func (doc Document) under(i int, err error) error {
	if doc.isList {
		err = strictjson.Under(fmt.Sprintf("[%d]", i), err)
	}
	if doc.FromAPI {
		err = strictjson.Under("data", err)
	}
	return err
}

// IsRules reports whether the document is a bare array of rules, which may stand for any layer.
func (doc Document) IsRules() bool {
	return !doc.FromAPI && doc.isList && (len(doc.records) == 0 || doc.records[0].kind() == kindRules)
}

// Rules returns each record as a rule.
func (doc Document) Rules() ([]rulespool.Rule, error) { return doc.rules(0) }

// rules is Rules, where a record without an effect gets implied.
func (doc Document) rules(implied rulespool.Effect) ([]rulespool.Rule, error) {
	rules := make([]rulespool.Rule, len(doc.records))
	for i := range doc.records {
		partial := doc.records[i].rule
		partial.effect = max(partial.effect, implied)
		rule, err := partial.complete()
		if err != nil {
			return nil, doc.under(i, err)
		}
		rules[i] = rule
	}
	return rules, nil
}

// Agents returns the agents of the document, each of which has its rules.
func (doc Document) Agents() ([]Record, error) {
	if err := doc.holds(kindAgents); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(doc.records, func(r Record) bool { return r.Permissions == nil }); i >= 0 {
		return nil, doc.under(i, strictjson.Under("permissions", rulespool.ErrMissingField))
	}
	return doc.records, nil
}

// Session returns the one session of the document. A bare array of rules gives only the Permissions.
func (doc Document) Session() (Record, error) {
	if doc.IsRules() {
		rules, err := doc.Rules()
		return Record{Permissions: rules}, err
	}
	if err := doc.holds(kindSession); err != nil {
		return Record{}, err
	}
	if doc.isList {
		return Record{}, errors.New("got a list, want one session")
	}
	session := doc.records[0]
	if session.info != nil {
		session = *session.info
		session.Messages = doc.records[0].Messages
	}
	if session.agentError != nil {
		return Record{}, strictjson.Under("agent", session.agentError)
	}
	return session, nil
}

// Approvals returns the saved approvals of one project, and the ID of each, or "" where it has none.
func (doc Document) Approvals() (rules []rulespool.Rule, ids []string, err error) {
	for i := range doc.records {
		ids = append(ids, doc.records[i].ID)
	}
	if doc.IsRules() {
		rules, err = doc.Rules()
		return rules, ids, err
	}
	if err := doc.holds(kindSaved); err != nil {
		return nil, nil, err
	}
	if len(doc.records) == 0 && doc.located {
		return nil, nil, errors.New("got an empty list of agents or pending requests, want " + kindSaved)
	}
	if slices.ContainsFunc(doc.records, func(r Record) bool { return r.projectID != doc.records[0].projectID }) {
		return nil, nil, errors.New("got the approvals of several projects, want those of one")
	}
	rules, err = doc.rules(rulespool.Allow)
	return rules, ids, err
}
