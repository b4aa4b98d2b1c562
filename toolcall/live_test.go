package toolcall_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/live"
	"github.com/rulespool/rulespool/toolcall"
)

// A rig is a real OpenCode whose model is a mock that makes the calls that a
// test hands it. Its shell is named bash, but runs nothing.
type rig struct {
	t       *testing.T
	server  *live.Server
	top     string // holds a copy of disk
	calls   chan []call
	results chan map[string]string // by the index of the call
}

func newRig(t *testing.T) *rig {
	if os.Getenv(live.BinaryVariable) == "" {
		t.Skipf("set %s to run this test", live.BinaryVariable)
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{t: t, top: top, calls: make(chan []call, 1), results: make(chan map[string]string, 1)}
	model := httptest.NewServer(r)
	t.Cleanup(model.Close)

	home := top + "/home/user"
	must(t, os.CopyFS(top, disk))
	for _, repository := range []string{"/project", "/other"} {
		must(t, exec.Command("git", "init", "-q", home+repository).Run())
	}
	must(t, os.WriteFile(top+"/bash", []byte("#!/bin/sh\necho stub\n"), 0o755))
	r.server = live.Start(t, home, `OPENCODE_CONFIG_CONTENT={"shell": "`+top+`/bash", "snapshots": false, "providers": {"mock": {
		"package": "@opencode/ai/providers/openai-compatible", "settings": {"baseURL": "`+model.URL+`", "apiKey": "none"},
		"models": {"plain": {"limit": {"context": 99000000}}, "gpt-5": {}}}}}`)
	if got := r.record([]call{shellCall("echo real")}, askAll, "once"); !strings.HasPrefix(got["0"], "stub") {
		t.Fatalf("the stub is not the shell: %q", got)
	}
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shellCall(command string) call {
	input, _ := json.Marshal(map[string]string{"command": command})
	return call{Tool: "shell", Input: input}
}

func (r *rig) workspace() toolcall.Workspace {
	home := r.top + "/home/user"
	return toolcall.Workspace{FS: os.DirFS("/"), Home: home, Root: home + "/project", Directory: home + "/project"}
}

// ServeHTTP is the model: it makes the calls, and then takes their results.
func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var chat struct {
		Messages []struct {
			ID      string `json:"tool_call_id"`
			Content json.RawMessage
		}
	}
	if err := json.NewDecoder(req.Body).Decode(&chat); err != nil {
		r.t.Error(err)
	}
	results := map[string]string{}
	for _, m := range chat.Messages {
		var content string
		if m.ID != "" && json.Unmarshal(m.Content, &content) == nil {
			results[m.ID] = content
		}
	}
	delta, reason := `{"content": "Done."}`, "stop"
	if len(results) > 0 {
		r.results <- results
	} else if len(r.calls) > 0 {
		var list []string
		for i, c := range <-r.calls {
			arguments, _ := json.Marshal(string(c.Input))
			list = append(list, fmt.Sprintf(`{"index": %d, "id": "%[1]d", "type": "function", "function": {"name": %q, "arguments": %s}}`, i, c.Tool, arguments))
		}
		delta, reason = `{"tool_calls": [`+strings.Join(list, ",")+`]}`, "tool_calls"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: {\"choices\": [{\"index\": 0, \"delta\": %s, \"finish_reason\": %q}]}\n\ndata: [DONE]\n\n", delta, reason)
}

var askAll = []rulespool.Rule{{Action: "*", Resource: "*", Effect: rulespool.Ask}}

type prompt struct {
	ID, Action      string
	Resources, Save []string
	Source          struct{ ID string }
}

// record makes calls in one session, fills in the requests that prompt, and
// returns the results. A request that can do no harm gets the answer grant. Any
// other is rejected, which ends the session's other calls too: make it alone.
func (r *rig) record(calls []call, rules []rulespool.Rule, grant string) map[string]string {
	directory, model := r.workspace().Directory, "plain"
	if calls[0].Directory != "" {
		directory = r.top + calls[0].Directory
	}
	if calls[0].Tool == "patch" {
		model = "gpt-5"
	}
	r.server.Agents(directory)
	session := "/api/session/" + live.Call[struct{ ID string }](r.server, http.MethodPost, "/api/session", map[string]any{
		"title": "test", "permissions": rules,
		"location": map[string]string{"directory": directory}, "model": map[string]string{"providerID": "mock", "id": model},
	}).ID
	r.calls <- calls
	live.Call[struct{}](r.server, http.MethodPost, session+"/prompt", map[string]string{"text": "Go."})
	for deadline := time.After(2 * time.Minute); ; {
		for _, p := range live.Call[[]prompt](r.server, http.MethodGet, session+"/permission", "") {
			i, err := strconv.Atoi(p.Source.ID)
			must(r.t, err)
			calls[i].Requests = append(calls[i].Requests, toolcall.Request{Request: rulespool.Request{Action: p.Action, Resources: p.Resources}, Save: p.Save})
			reply := map[string]string{"decision": "reject", "message": "No."}
			if slices.Contains([]string{"external_directory", "read", "shell"}, p.Action) {
				reply = map[string]string{"decision": grant}
			}
			live.Call[struct{}](r.server, http.MethodPost, session+"/permission/"+p.ID+"/reply", reply)
		}
		select {
		case results := <-r.results:
			return results
		case <-deadline:
			r.t.Fatalf("no result for %s %s", calls[0].Tool, calls[0].Input)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// replay returns calls, moved under the rig's top, with what OpenCode makes of them now.
func (r *rig) replay(calls []call) []call {
	calls = slices.Clone(calls)
	for i, c := range calls {
		calls[i] = call{Tool: c.Tool, Input: []byte(strings.ReplaceAll(string(c.Input), "/home/user", r.top+"/home/user")), Directory: c.Directory}
	}
	for rest := calls; len(rest) > 0; {
		n := 1
		for n < min(len(rest), 100) && rest[0].Tool == "shell" && rest[n].Tool == "shell" && rest[n].Directory == rest[0].Directory {
			n++
		}
		results := r.record(rest[:n], askAll, "once")
		for i := range rest[:n] {
			c, result := &rest[i], results[strconv.Itoa(i)]
			asked := len(c.Requests) > 0 && c.Requests[len(c.Requests)-1].Action != "external_directory"
			if !asked && !strings.HasPrefix(result, "stub") && !strings.Contains(result, "Working directory") {
				c.Error = fmt.Sprintf("%.150s.", result)
			}
		}
		rest = rest[n:]
	}
	return calls
}

// TestRerecord rewrites the file that RULESPOOL_RECORD names, such as one in
// testdata, with what OpenCode makes of its calls.
func TestRerecord(t *testing.T) {
	name := os.Getenv("RULESPOOL_RECORD")
	if name == "" {
		t.Skip("set RULESPOOL_RECORD to a file of calls, to record them anew")
	}
	r := newRig(t)
	var lines strings.Builder
	for _, c := range r.replay(readCalls(t, name)) {
		must(t, json.NewEncoder(&lines).Encode(c))
	}
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	_, err := strings.NewReplacer(r.top, "").WriteString(zipped, lines.String())
	must(t, errors.Join(err, zipped.Close()))
	must(t, os.WriteFile(name, file.Bytes(), 0o644))
}
