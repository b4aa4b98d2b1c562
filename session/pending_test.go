package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func TestPendingGivesTheRest(t *testing.T) {
	srv := mockServer(map[string]string{
		"/api/permission/request": `{"data": [
			{"id": "deleted", "sessionID": "ses_gone", "action": "shell", "resources": ["a"]},
			{"id": "unknown agent", "sessionID": "ses_2", "action": "shell", "resources": ["a"]},
			{"id": "no resources", "sessionID": "ses_1", "action": "shell", "resources": []},
			{"id": "no action", "sessionID": "ses_1", "resources": ["a"]},
			{"id": "whole", "sessionID": "ses_1", "action": "edit", "resources": ["a"], "save": ["*"], "message": "Hello",
				"metadata": {"patch":"+secret"}, "source": {"type": "tool", "messageID": "msg_1", "id": "call_1"}}]}`,
		"/api/session/ses_2": `{"data": {"id": "ses_2", "agent": "nobody", "location": {"directory": "/work"}}}`,
	})
	pending, err := srv.Pending(t.Context(), "/work")
	if err != nil || len(pending) != 5 {
		t.Fatalf("got %d requests and the error %v, want five", len(pending), err)
	}
	for i, want := range []error{session.ErrNotFound, opencode.ErrUnknownAgent, rulespool.ErrNoResources, rulespool.ErrMissingField, nil} {
		p := pending[i]
		if p.ID == "" || !errors.Is(p.Err, want) || (p.Verdict.Decision.Effect == rulespool.Ask) != (want == nil) {
			t.Errorf("request %d, %q: got %v and the error %v, want %v", i, p.ID, p.Verdict.Decision, p.Err, want)
		}
	}

	data, err := json.Marshal(pending)
	const fields = `"request":{"action":"edit","resources":["a"],"save":["*"]},"callID":"call_1","messageID":"msg_1",` +
		`"message":"Hello","metadata":{"patch":"+secret"},"verdict":`
	if err != nil || !strings.Contains(string(data), fields) || strings.Count(string(data), `"error":`) != 4 {
		t.Errorf("got %s, %v, want four errors and %s", data, err, fields)
	}

	var out strings.Builder
	whole := pending[4]
	slog.New(slog.NewJSONHandler(&out, nil)).Info("m", "a", pending[0], "b", whole, "c", whole.Verdict.Steps[0].Trace)
	if line := out.String(); strings.Count(line, "ask, by agent[0]") != 2 || !strings.Contains(line, "404") || strings.Contains(line, "secret") {
		t.Errorf("the log has %s, want the error, the deciding rule twice and no metadata", line)
	}
}

func TestPendingFailsWhole(t *testing.T) {
	srv := mockServer(map[string]string{
		"/api/permission/request": `{"data": [{"id": "a", "sessionID": "ses_1", "action": "shell", "resources": ["a"]}]}`,
	})
	get := srv.Get
	for _, want := range []error{session.ErrUnauthorized, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		srv.Get = func(ctx context.Context, route string) ([]byte, error) {
			if route != "/api/session/ses_1" {
				return get(ctx, route)
			}
			if errors.Is(want, context.Canceled) {
				cancel()
			}
			return nil, want
		}
		if _, err := srv.Pending(ctx, "/work"); !errors.Is(err, want) {
			t.Errorf("got %v, want %v, which is no fault of one request", err, want)
		}
		cancel()
	}
}

func TestAskedErrors(t *testing.T) {
	for _, tt := range []struct{ why, event, id, want string }{
		{"another event", `{"type": "server.connected", "data": {}}`, "", `"server.connected"`},
		{"the stream's prefix", `data: {"type": "permission.asked", "data": {}}`, "", "event"},
		{"no request", `{"type": "permission.asked", "data": {}}`, "", "missing"},
		{
			"a deleted session, whose request can still be named",
			`{"type": "permission.asked", "data": {"id": "per_1", "sessionID": "ses_9", "action": "a", "resources": ["a"]}}`, "per_1", "404",
		},
	} {
		p, err := mockServer(nil).Asked(t.Context(), []byte(tt.event))
		if err == nil || !strings.Contains(err.Error(), tt.want) || !errors.Is(err, p.Err) || p.ID != tt.id {
			t.Errorf("%s: got the request %q and %v, want %q and %s", tt.why, p.ID, err, tt.id, tt.want)
		}
	}
}

// The server goes on listing the request of a session that has been deleted.
func TestLivePendingGivesTheRest(t *testing.T) {
	home := realTempDir(t)
	rig := testkit.NewRig(t, home)
	directory := filepath.Join(home, "project")
	writeFiles(t, directory, map[string]string{"opencode.json": `{"permission": "ask"}`})
	write := testkit.ToolCall{Tool: "write", Input: []byte(`{"path": "a.txt", "content": "new line"}`)}
	writer := rig.Begin(testkit.Turn{Directory: directory, Calls: []testkit.ToolCall{write}})
	body := map[string]map[string]string{"location": {"directory": directory}}
	route := "/api/session/" + testkit.Call[struct{ ID string }](rig.Server, http.MethodPost, "/api/session", body).ID
	testkit.Call[struct{}](rig.Server, http.MethodPost, route+"/permission", rulespool.Request{Action: "shell", Resources: []string{"a"}})
	testkit.Call[struct{}](rig.Server, http.MethodDelete, route, "")
	for len(rig.Pending(directory)) < 2 {
		time.Sleep(10 * time.Millisecond)
	}

	address, password := rig.URL()
	t.Setenv("HOME", home)
	for name, connect := range map[string]func(password string) session.Server{
		"HTTP": func(password string) session.Server { return session.HTTP(nil, address, password) },
		"CLI": func(password string) session.Server {
			t.Setenv("OPENCODE_SERVER_PASSWORD", password)
			return session.CLI(os.Getenv(testkit.BinaryVariable), "--server", address)
		},
	} {
		pending, err := connect(password).Pending(t.Context(), directory)
		if err != nil || len(pending) != 2 {
			t.Fatalf("%s: got %d requests and the error %v, want two", name, len(pending), err)
		}
		for _, p := range pending {
			switch {
			case p.SessionID != writer && !errors.Is(p.Err, session.ErrNotFound):
				t.Errorf("%s: the deleted session's request has the error %v, want ErrNotFound", name, p.Err)
			case p.SessionID != writer:
			case p.Err != nil || p.CallID != "call-0-0" || p.MessageID == "" || !strings.Contains(string(p.Metadata), "+new line"):
				t.Errorf("%s: the write has the call %q, the message %q, %s and the error %v", name, p.CallID, p.MessageID, p.Metadata, p.Err)
			}
		}
		if _, err := connect("wrong").Pending(t.Context(), directory); !errors.Is(err, session.ErrUnauthorized) {
			t.Errorf("%s: a wrong password gives %v, want ErrUnauthorized", name, err)
		}
	}
}
