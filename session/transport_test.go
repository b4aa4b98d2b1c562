package session_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// waitingServer returns the address of a server with the password "pw", on which "make" waits in /work.
func waitingServer(t *testing.T) string {
	t.Helper()
	replies := map[string]string{
		"/api/permission/request": `{"data": [{"id": "per_1", "sessionID": "ses_1", "action": "shell", "resources": ["make"]}]}`,
		"/api/session/ses_1":      `{"data": {"id": "ses_1", "agent": "build", "location": {"directory": "/work"}}}`,
		"/api/agent": `{"data": [{"id": "build", "mode": "primary", "permissions": [
			{"action": "*", "resource": "*", "effect": "ask"}]}]}`,
		"/api/config": `[]`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "pw" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		reply, known := replies[r.URL.Path]
		if !known {
			reply = `{"data": []}`
		}
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestPendingNeedsNoHost(t *testing.T) {
	pending, err := session.HTTP(nil, waitingServer(t), "pw").Pending(t.Context(), "/work")
	if err != nil || len(pending) != 1 || pending[0].Verdict.Decision.Effect != rulespool.Ask {
		t.Fatalf("got %v and error %v, want one request that asks", pending, err)
	}
	for _, tool := range []string{"shell", "read", "edit", "grep", "glob", "skill", "webfetch", "subagent"} {
		call, err := toolcall.NewCall(tool, "x")
		if err != nil {
			t.Fatal(err)
		}
		v, err := pending[0].Session.Trace(call)
		if err == nil && v.Decision.Effect != rulespool.Ask {
			t.Errorf("%s: got %v, want ask or an error", tool, v.Decision)
		}
	}
}

func TestHTTPSaysWhatToMend(t *testing.T) {
	address := waitingServer(t)
	for _, tt := range []struct{ address, password, want string }{
		{address, "", "OPENCODE_SERVER_PASSWORD"},
		{strings.TrimPrefix(address, "http://"), "pw", `must start with "http://"`},
	} {
		_, err := session.HTTP(nil, tt.address, tt.password).Pending(t.Context(), "/work")
		if err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: error %v, want %q", tt.address, err, tt.want)
		}
	}
}

func TestRelease(t *testing.T) {
	for _, tt := range []struct{ why, reply, want string }{
		{"a later release", `{"version": "2.6.7", "pid": 1}`, "2.6.7"},
		{"no version is an error", `{"data": []}`, ""},
	} {
		server := session.Server{Get: func(context.Context, string) ([]byte, error) { return []byte(tt.reply), nil }}
		if got, err := server.Release(t.Context()); got != tt.want || (err != nil) != (tt.want == "") {
			t.Errorf("%s: got %q, %v, want %q", tt.why, got, err, tt.want)
		}
	}
}
