package toolcall_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

// A rig is a real OpenCode whose model is a mock that makes the calls that a
// test hands it. Its shell has the name of a real one, but runs nothing. Unlike
// a testkit.Rig, it makes a hundred calls at once and can reject their prompts.
type rig struct {
	t       *testing.T
	server  *testkit.Server
	top     string // holds a copy of disk
	mu      sync.Mutex
	batches []batch
}

// A batch is the calls of one session.
type batch struct {
	calls   []testkit.ModelCall
	results chan map[int]string // by the index of the call
}

// newRig starts a rig for the shell of a name, or for bash if that is "".
func newRig(t *testing.T, shell string) *rig {
	if os.Getenv(testkit.BinaryVariable) == "" {
		t.Skipf("set %s to run this test", testkit.BinaryVariable)
	}
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	r := &rig{t: t, top: top}
	model := httptest.NewServer(r)
	t.Cleanup(model.Close)

	home := top + "/home/user"
	must(t, os.CopyFS(top, disk))
	for _, repository := range []string{"/project", "/other"} {
		must(t, exec.Command("git", "init", "-q", home+repository).Run())
	}
	stub := shellPath(home, shell)
	must(t, os.MkdirAll(filepath.Dir(stub), 0o755))
	must(t, os.WriteFile(stub, []byte("#!/bin/sh\necho stub\n"), 0o755))
	r.server = testkit.Start(t, home, "TOOLS="+project.Env["TOOLS"], "SHELL="+stub, testkit.ModelSetting(model.URL))
	if got := r.record([]call{shellCall("echo real")}, askAll, "once"); !strings.HasPrefix(got[0], "stub") {
		t.Fatalf("the stub is not the shell: %q", got[0])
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
	return toolcall.Workspace{FS: os.DirFS("/"), Home: home, Root: home + "/project", Directory: home + "/project", Env: project.Env}
}

var batchMark = regexp.MustCompile(`BATCH#(\d+)#`)

// ServeHTTP is the model: it makes the calls of the batch that the prompt names, and then takes
// their results. Its reply depends on the request alone, as OpenCode repeats a request that failed.
func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var chat struct {
		Messages []struct {
			ID      string `json:"tool_call_id"`
			Content json.RawMessage
		}
	}
	if err := json.NewDecoder(req.Body).Decode(&chat); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	var b batch
	results := map[int]string{}
	for _, m := range chat.Messages {
		if mark := batchMark.FindSubmatch(m.Content); mark != nil {
			n, _ := strconv.Atoi(string(mark[1]))
			r.mu.Lock()
			b = r.batches[n]
			r.mu.Unlock()
		}
		var content string
		if i := b.index(m.ID); i >= 0 && json.Unmarshal(m.Content, &content) == nil {
			results[i] = content
		}
	}
	if len(results) == 0 {
		testkit.Reply(w, b.calls...)
		return
	}
	select {
	case b.results <- results:
	default: // a background command woke a session that had given its results
	}
	testkit.Reply(w)
}

// add keeps calls for the model, and returns the prompt that asks for them.
func (r *rig) add(calls []call) (b batch, prompt string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := len(r.batches)
	b.results = make(chan map[int]string, 1)
	for i, c := range calls {
		b.calls = append(b.calls, testkit.ModelCall{ID: fmt.Sprintf("%d-%d", n, i), ToolCall: c.forModel()})
	}
	r.batches = append(r.batches, b)
	return b, fmt.Sprintf("BATCH#%d#", n)
}

func (b batch) index(id string) int {
	return slices.IndexFunc(b.calls, func(c testkit.ModelCall) bool { return c.ID == id })
}

func (c call) forModel() testkit.ToolCall { return testkit.ToolCall{Tool: c.Tool, Input: c.Input} }

var askAll = []rulespool.Rule{{Action: "*", Resource: "*", Effect: rulespool.Ask}}

// record makes calls in one session, fills in the requests that prompt, and
// returns the results. A request that can do no harm gets the answer grant. Any
// other is rejected, which ends the session's other calls too: make it alone.
func (r *rig) record(calls []call, rules []rulespool.Rule, grant string) map[int]string {
	turn := testkit.Turn{Directory: r.workspace().Directory, Rules: rules, Calls: []testkit.ToolCall{calls[0].forModel()}}
	if calls[0].Directory != "" {
		turn.Directory = r.top + calls[0].Directory
	}
	b, prompt := r.add(calls)
	session := "/api/session/" + r.server.Send(turn, prompt)
	const patience = 2 * time.Minute // for the next sign of life, as a busy machine takes longer over a whole batch
	for stalled := time.NewTimer(patience); ; {
		for _, p := range testkit.Call[[]testkit.Prompt](r.server, http.MethodGet, session+"/permission", "") {
			stalled.Reset(patience)
			i := b.index(p.Source.ID)
			asked := rulespool.Request{Action: p.Action, Resources: p.Resources}
			calls[i].Requests = append(calls[i].Requests, toolcall.Request{Request: asked, Save: p.Save})
			reply := map[string]string{"decision": "reject", "message": "No."}
			if slices.Contains([]string{"external_directory", "read", "shell"}, p.Action) {
				reply = map[string]string{"decision": grant}
			}
			testkit.Call[struct{}](r.server, http.MethodPost, session+"/permission/"+p.ID+"/reply", reply)
		}
		select {
		case results := <-b.results:
			return results
		case <-stalled.C:
			messages, err := r.server.Do(http.MethodGet, session+"/message", nil)
			must(r.t, err)
			r.t.Fatalf("the calls of this session have no results: %s", messages)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// replay returns calls, moved under the rig's top, with what OpenCode makes of them now.
func (r *rig) replay(calls []call) []call {
	calls = slices.Clone(calls)
	for i, c := range calls {
		input := strings.ReplaceAll(string(c.Input), "/home/user", r.top+"/home/user")
		calls[i] = call{Tool: c.Tool, Input: []byte(input), Directory: c.Directory, Shell: c.Shell}
	}
	for rest := calls; len(rest) > 0; {
		n := 1
		for n < min(len(rest), 100) && rest[0].Tool == "shell" && rest[n].Tool == "shell" && rest[n].Directory == rest[0].Directory {
			n++
		}
		results := r.record(rest[:n], askAll, "once")
		for i := range rest[:n] {
			c, result := &rest[i], results[i]
			asked := len(c.Requests) > 0 && c.Requests[len(c.Requests)-1].Action != "external_directory"
			if !asked && !strings.HasPrefix(result, "stub") && !strings.Contains(result, "Working directory") {
				var failure struct{ Error struct{ Message string } }
				must(r.t, json.Unmarshal([]byte(result), &failure))
				c.Error = fmt.Sprintf("%.100s", failure.Error.Message)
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
	byShell := map[string][]call{}
	for _, c := range testkit.Records[call](name) {
		byShell[c.Shell] = append(byShell[c.Shell], c)
	}
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	for _, shell := range slices.Sorted(maps.Keys(byShell)) {
		r := newRig(t, shell)
		for _, c := range r.replay(byShell[shell]) {
			line, err := json.Marshal(c)
			must(t, err)
			_, err = fmt.Fprintln(zipped, strings.ReplaceAll(string(line), r.top, ""))
			must(t, err)
		}
	}
	must(t, zipped.Close())
	must(t, os.WriteFile(name, file.Bytes(), 0o644))
}

// A sample of the recorded calls, and the commands at the limits, agree with OpenCode on a real disk.
func TestLiveRequests(t *testing.T) {
	r := newRig(t, "")
	calls := testkit.Records[call]("testdata/everyday.jsonl.gz")[:220]
	for _, pair := range nestings {
		calls = append(calls, shellCall(nest(pair, 32)), shellCall(nest(pair, 33)))
	}
	calls = append(calls, shellCall("a "+strings.Repeat("é", 65534)), shellCall("a "+strings.Repeat("😀", 32768)))
	calls = append(calls, shellCall("cd ~root ~bin/a"))
	for i, c := range testkit.Records[call]("testdata/tools.jsonl.gz") {
		if i%7 == 0 {
			calls = append(calls, c)
		}
	}
	answered := 0
	for _, c := range r.replay(calls) {
		if agrees(t, r.workspace(), c) {
			answered++
		}
	}
	if answered < len(calls)*95/100 {
		t.Errorf("only %d of %d calls have an answer", answered, len(calls))
	}
}

// So does a sample of the recorded commands of each other shell.
func TestLiveDialects(t *testing.T) {
	for _, name := range []string{"zsh", "posix", "powershell"} {
		t.Run(name, func(t *testing.T) {
			var calls []call
			for i, c := range testkit.Records[call]("testdata/" + name + ".jsonl.gz") {
				if i%10 == 0 {
					calls = append(calls, c)
				}
			}
			if name == "powershell" {
				for _, pair := range powerShellNestings {
					for _, depth := range []int{31, 32} {
						calls = append(calls, call{Tool: "shell", Input: shellCall(nest(pair, depth)).Input, Shell: "pwsh"})
					}
				}
			}
			r := newRig(t, calls[0].Shell)
			answered := 0
			for _, c := range r.replay(calls) {
				if agrees(t, r.workspace(), c) {
					answered++
				}
			}
			if answered < len(calls)*90/100 {
				t.Errorf("only %d of %d calls have an answer", answered, len(calls))
			}
		})
	}
}

func TestLiveVerdicts(t *testing.T) {
	r := newRig(t, "")
	w := r.workspace()
	for _, tt := range verdicts {
		s := known(t, tt.rules)
		v, err := toolcall.TraceShell(s, w, tt.command)
		must(t, err)
		result := r.record([]call{shellCall(tt.command)}, append(s.Agent.Rules(), s.Session.Rules()...), "always")[0]
		ran, withheld := strings.HasPrefix(result, "stub"), strings.Contains(result, "No tool named")
		if ran != (v.Decision.Effect != rulespool.Deny) || withheld != (v.Outcome == toolcall.Withheld) {
			t.Errorf("%s: OpenCode says %q, but the verdict is %v", tt.why, result, v)
		}
		var saved []rulespool.Rule
		type approval struct{ ID, Action, Resource string }
		for _, a := range testkit.Call[[]approval](r.server, http.MethodGet, testkit.In(w.Directory, "/api/permission/saved"), "") {
			saved = append(saved, rulespool.Rule{Action: a.Action, Resource: a.Resource, Effect: rulespool.Allow})
			testkit.Call[struct{}](r.server, http.MethodDelete, testkit.In(w.Directory, "/api/permission/saved/"+a.ID), "")
		}
		if !slices.Equal(saved, v.Approvals) {
			t.Errorf("%s: OpenCode saves %v, but Approvals is %v", tt.why, saved, v.Approvals)
		}
	}
}
