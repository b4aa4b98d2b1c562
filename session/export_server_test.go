package session_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/session"
)

// The exports here are the real server's. The session "command" ran ls, make and pwd, and then
// a command started a subagent, which ran the same three. "fork-whole" is a copy of it.
// "fork-before" has its first two calls, and then ran pwd again under the same call ID.
// "fork-of-fork" is a copy of that.

func TestReplayCountsAForksCopiesOnce(t *testing.T) {
	s := startIn(t, "/p", map[string]string{"/p/opencode.json": "{}"})
	for _, tt := range []struct{ why, exports, want string }{
		{"a copy adds nothing", "command fork-whole", "command command command"},
		{"the original keeps its calls, wherever it stands", "fork-whole command", "command command command"},
		{"a fork's own call counts, though its ID was used before", "command fork-before", "command command command fork-before"},
		{"without the original, the copies count", "fork-whole", "fork-whole fork-whole fork-whole"},
		{"two forks share what they copied", "fork-before fork-whole", "fork-before fork-before fork-before fork-whole"},
		{"the fork in between is missing", "fork-of-fork command", "fork-of-fork command command command"},
		{"equal calls of a subagent are no copies", "command command.child", "command command command command.child command.child command.child"},
	} {
		var exports []*session.Export
		names := map[string]string{}
		for name := range strings.FieldsSeq(tt.exports) {
			e := mustRead(t, sampleText(name))
			exports, names[e.ID] = append(exports, e), name
		}
		var got []string
		for past := range s.Replay(exports...) {
			got = append(got, names[past.Export.ID])
		}
		if strings.Join(got, " ") != tt.want {
			t.Errorf("%s: the calls of %s come from %v, want %s", tt.why, tt.exports, got, tt.want)
		}
	}
}

func TestRecentFindsASubagentThatACommandStarted(t *testing.T) {
	id := func(name string) string { return mustRead(t, sampleText(name)).ID }
	const row = `{"id": %q, "location": {"directory": "/p"}}`
	replies := map[string][]byte{
		"/api/location": []byte(`{"project": {"id": "p", "directory": "/p"}}`),
		"/api/session":  fmt.Appendf(nil, `{"data": [`+row+","+row+`]}`, id("fork-whole"), id("command")),
	}
	for _, name := range []string{"command", "command.child", "fork-whole"} {
		replies["/api/experimental/session/"+id(name)+"/export"] = sampleText(name)
	}
	server := session.Server{Get: func(_ context.Context, route string) ([]byte, error) {
		route, _, _ = strings.Cut(route, "?")
		return replies[route], nil
	}}
	exports, err := server.Recent(t.Context(), "/p", 2, nil)
	if err != nil || len(exports) != 3 || exports[2].ID != id("command.child") {
		t.Errorf("got %d exports and %v, want the two sessions and then their one subagent", len(exports), err)
	}
}

func TestLiveCommandsAndForks(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	project := filepath.Join(home, "project")
	const config = `{"commands": {"audit": {"template": "$ARGUMENTS", "agent": "general", "subagent": true}}}`
	if err := os.CopyFS(project, fstest.MapFS{"opencode.json": {Data: []byte(config)}}); err != nil {
		t.Fatal(err)
	}
	id := rig.Begin(testkit.Turn{Directory: project, Calls: []testkit.ToolCall{{Tool: "shell", Input: []byte(`{"command": "ls"}`)}}})
	rig.Finish(project, id, "once")
	post := func(route string, body map[string]string) {
		testkit.Call[struct{}](rig.Server, http.MethodPost, "/api/session/"+id+route, body)
	}
	post("/fork", map[string]string{})
	post("/command", map[string]string{"name": "audit", "text": "SCRIPT#0#"}) // the subagent makes the same call

	address, password := rig.URL()
	server := session.HTTP(nil, address, password)
	var exports []*session.Export
	for deadline := time.Now().Add(30 * time.Second); len(exports) < 3 && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
		var err error
		exports, err = server.Recent(t.Context(), project, 10, nil)
		if err != nil {
			t.Fatal(err)
		}
	}
	got := effects(t, startIn(t, "/p", map[string]string{"/p/opencode.json": "{}"}), exports...)
	if len(exports) != 3 || got != "allow allow" {
		t.Errorf("got %d exports with the calls %q, want 3 with one of the session and one of its subagent", len(exports), got)
	}
}
