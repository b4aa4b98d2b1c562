package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall"
)

// A Pending is a request that waits for the user's answer.
type Pending struct {
	ID        string           `json:"id"`
	SessionID string           `json:"sessionID"`
	Request   toolcall.Request `json:"request"`
	// CallID names the tool call that raised it, and MessageID the model's message with that call. Both may be "".
	CallID    string `json:"callID,omitempty"`
	MessageID string `json:"messageID,omitempty"`
	// Message is any text for the user that came with it.
	Message string `json:"message,omitempty"`
	// Metadata is what the tool adds, such as an edit's patch: a JSON object, or nil.
	Metadata json.RawMessage `json:"metadata,omitempty"`

	// Session is the one that raised it, which may be a subagent's.
	Session Session `json:"-"`
	// Verdict says why it asks. Its one step holds the request.
	Verdict toolcall.Verdict `json:"verdict,omitzero"`
	// Err says why it cannot be explained, as when its session has been deleted
	// ([ErrNotFound]) or has an unknown agent. Session and Verdict are then zero.
	Err error `json:"-"`
}

// MarshalJSON writes the fields, with the text of any Err as "error".
func (p Pending) MarshalJSON() ([]byte, error) {
	type fields Pending // which has no methods
	whole := struct {
		fields
		Error string `json:"error,omitempty"`
	}{fields: fields(p)}
	if p.Err != nil {
		whole.Error = p.Err.Error()
	}
	return strictjson.Marshal(whole, "")
}

// LogValue logs the request's ID with its verdict or its error on one line, and none of its metadata.
func (p Pending) LogValue() slog.Value {
	if p.Err != nil {
		return slog.StringValue(p.Err.Error())
	}
	return slog.StringValue(fmt.Sprintf("%s of %s: %v", text.Word(p.ID), text.Word(p.SessionID), p.Verdict.LogValue()))
}

// Pending returns the requests that wait in a directory, each with its reasons.
// One that cannot be explained has an Err, and does not keep the others from being returned.
func (srv Server) Pending(ctx context.Context, directory string) ([]Pending, error) {
	host, err := srv.open(ctx, directory)
	if errors.Is(err, errWouldStart) || errors.Is(err, errNoDisk) {
		return []Pending{}, nil // nothing waits in a directory that is not open
	}
	if err != nil {
		return nil, err
	}
	var requests struct {
		Data []json.RawMessage `json:"data"`
	}
	if err := getJSON(ctx, srv, in(host.Directory, "/api/permission/request"), &requests); err != nil {
		return nil, err
	}

	var reasons reasonCount
	pending, sessionFor := make([]Pending, len(requests.Data)), srv.sessions(ctx)
	for i, request := range requests.Data {
		p := explainRequest(request, sessionFor)
		if errors.Is(p.Err, errFollowed) || errors.Is(p.Err, ErrUnauthorized) {
			return nil, p.Err
		}
		if err := errors.Join(ctx.Err(), reasons.add(p.Verdict)); err != nil {
			return nil, fmt.Errorf("session: pending requests: %w", err)
		}
		pending[i] = p
	}
	return pending, nil
}

// Asked explains the request of one "permission.asked" event, which is the JSON
// after "data:" in the stream GET /api/event. It reads the session as it is now.
//
// If the request cannot be explained, the error is the result's Err, and the
// result still has the fields of the event, so that it can be answered.
func (srv Server) Asked(ctx context.Context, event []byte) (Pending, error) {
	var e struct {
		Type string          `json:"type"`
		Data json.RawMessage `json:"data"`
	}
	err := strictjson.UnmarshalKnown(event, &e)
	if err == nil && e.Type != "permission.asked" {
		err = fmt.Errorf(`its type is %s, want "permission.asked"`, text.Start(e.Type, 80))
	}
	if err != nil {
		err = fmt.Errorf("session: event: %w", err)
		return Pending{Err: err}, err
	}
	p := explainRequest(e.Data, srv.sessions(ctx))
	return p, p.Err
}

// explainRequest reads one request as the server gives it, and traces it in its session.
func explainRequest(request []byte, sessionFor func(id string) (Session, error)) Pending {
	var r struct {
		ID        string          `json:"id"`
		SessionID string          `json:"sessionID"`
		Action    string          `json:"action"`
		Resources []string        `json:"resources"`
		Save      []string        `json:"save,omitempty"`
		Message   string          `json:"message,omitempty"`
		Metadata  json.RawMessage `json:"metadata,omitempty"`
		Source    struct {
			ID        string `json:"id,omitempty"`
			MessageID string `json:"messageID,omitempty"`
		} `json:"source,omitzero"`
	}
	err := strictjson.UnmarshalKnown(request, &r)
	p := Pending{
		ID: r.ID, SessionID: r.SessionID, CallID: r.Source.ID, MessageID: r.Source.MessageID,
		Message: r.Message, Metadata: r.Metadata,
		Request: toolcall.Request{
			Request: rulespool.Request{Action: r.Action, Resources: r.Resources}, Save: append([]string{}, r.Save...),
		},
	}
	if err == nil {
		p.Session, err = sessionFor(p.SessionID)
	} else { // it must still be possible to reject it
		_ = json.Unmarshal(strictjson.Member(request, "id"), &p.ID)
		_ = json.Unmarshal(strictjson.Member(request, "sessionID"), &p.SessionID)
	}
	if err == nil {
		p.Verdict, err = p.Session.TraceRequest(p.Request)
	}
	if err != nil {
		p.Session, p.Err = Session{}, fmt.Errorf("session: pending request %s: %w", text.Start(p.ID, 80), err)
	}
	return p
}

// maxFollowed is the limit on the routes that [Server.Pending] asks for to learn about sessions.
const maxFollowed = 10_000

var errFollowed = fmt.Errorf("the number of routes to ask for is %w of %d", rulespool.ErrLimit, maxFollowed)

// sessions returns a function that reads each session, and each directory, only once.
func (srv Server) sessions(ctx context.Context) func(id string) (Session, error) {
	get, asked := srv.Get, 0
	if get != nil {
		srv.Get = func(ctx context.Context, route string) ([]byte, error) {
			asked++
			if asked > maxFollowed {
				return nil, errFollowed
			}
			return get(ctx, route)
		}
	}
	locations, read := map[string]location{}, map[string]func() (Session, error){}
	return func(id string) (Session, error) {
		if read[id] == nil {
			read[id] = sync.OnceValues(func() (Session, error) { return srv.session(ctx, id, locations) })
		}
		return read[id]()
	}
}
