package testkit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
)

// A Rig is a real OpenCode whose model is a mock that makes the calls that a test
// hands it. Its $SHELL is named bash, but runs nothing.
type Rig struct {
	*Server
	// Env is the server's environment, as far as it bears on calls.
	Env map[string]string
	// Page is the URL of a web page. MCP is that of a remote MCP server with the
	// tools get_issue, create_issue and write_file.
	Page, MCP string

	mu      sync.Mutex
	scripts [][]ToolCall
}

// A ToolCall is what the model asks for.
type ToolCall struct {
	Tool  string
	Input json.RawMessage
}

// NewRig starts a rig as [Start] starts a server.
func NewRig(t testing.TB, home string, env ...string) *Rig {
	t.Helper()
	r := &Rig{Env: map[string]string{}}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/", r.serveModel)
	mux.HandleFunc("POST /mcp", serveMCP)
	mux.HandleFunc("GET /page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "page") })
	mock := httptest.NewServer(mux)
	t.Cleanup(mock.Close)
	r.Page, r.MCP = mock.URL+"/page", mock.URL+"/mcp"

	shell := filepath.Join(t.TempDir(), "bash")
	if err := os.WriteFile(shell, []byte("#!/bin/sh\necho stub\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	env = append([]string{"SHELL=" + shell, ModelSetting(mock.URL + "/v1")}, env...)
	for _, setting := range env {
		name, value, _ := strings.Cut(setting, "=")
		r.Env[name] = value
	}
	r.Server = Start(t, home, env...)
	return r
}

// A Turn is one prompt, in a new session.
type Turn struct {
	Directory, Agent string
	Rules            []rulespool.Rule // of the session
	// Via holds the subagents that Agent starts, one from the other. The last makes the calls.
	Via   []string
	Calls []ToolCall // made one after another; if the first is a patch, the model has no edit or write
}

// A Prompt is a request that was put to the user.
type Prompt struct {
	ID, SessionID, Action string
	Resources, Save       []string
	Source                struct{ ID string }
}

// Call returns the index in Turn.Calls of the call that raised p, or -1 for the start of a subagent.
func (p Prompt) Call() int {
	id, isCall := strings.CutPrefix(p.Source.ID, "call-")
	index, _, _ := strings.Cut(id, "-")
	if i, err := strconv.Atoi(index); isCall && err == nil {
		return i
	}
	return -1
}

// Begin starts a turn, and returns the ID of its session.
func (r *Rig) Begin(turn Turn) string {
	r.t.Helper()
	prompt := r.script(turn.Calls)
	for i := len(turn.Via) - 1; i >= 0; i-- {
		input := fmt.Sprintf(`{"agent": %q, "description": "start", "prompt": %q}`, turn.Via[i], prompt)
		prompt = r.script([]ToolCall{{"subagent", []byte(input)}}) + "START"
	}
	return r.Send(turn, prompt)
}

// Send gives the mock model a prompt in a new session for a turn, and returns the session's ID.
func (s *Server) Send(turn Turn, prompt string) string {
	s.t.Helper()
	type model struct {
		ProviderID string `json:"providerID"`
		ID         string `json:"id"`
	}
	body := struct {
		Title       string            `json:"title"`
		Agent       string            `json:"agent,omitempty"`
		Permissions []rulespool.Rule  `json:"permissions,omitempty"`
		Location    map[string]string `json:"location"`
		Model       model             `json:"model"`
	}{"test", turn.Agent, turn.Rules, map[string]string{"directory": turn.Directory}, model{"mock", "plain"}}
	if turn.Calls[0].Tool == "patch" {
		body.Model.ID = "gpt-5"
	}
	s.Agents(turn.Directory)
	id := Call[struct{ ID string }](s, http.MethodPost, "/api/session", body).ID
	Call[struct{}](s, http.MethodPost, "/api/session/"+id+"/prompt", map[string]string{"text": prompt})
	return id
}

// AwaitServers waits until the MCP servers of a directory have their tools.
func (r *Rig) AwaitServers(directory string) {
	r.t.Helper()
	r.Agents(directory)
	deadline := time.Now().Add(patience)
	for strings.Contains(string(r.await(In(directory, "/api/mcp"))), `"pending"`) {
		if time.Now().After(deadline) {
			r.t.Fatalf("the MCP servers of %s do not connect", directory)
		}
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(2 * time.Second) // the tools are registered a little later, and no route lists them
}

// Pending returns the prompts that wait in a directory.
func (r *Rig) Pending(directory string) []Prompt {
	return Call[[]Prompt](r.Server, http.MethodGet, In(directory, "/api/permission/request"), "")
}

// Finish gives each prompt an answer, "once" or "always", until the turn of a
// session ends. It returns the prompts.
func (r *Rig) Finish(directory, session, answer string) []Prompt {
	r.t.Helper()
	return r.FinishIn(session, answer, directory)
}

// FinishIn is [Rig.Finish] for a session that moves among directories.
func (r *Rig) FinishIn(session, answer string, directories ...string) []Prompt {
	r.t.Helper()
	var prompts []Prompt
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		var pending []Prompt
		for _, directory := range directories {
			pending = append(pending, r.Pending(directory)...)
		}
		for _, p := range pending {
			prompts = append(prompts, p)
			route := "/api/session/" + p.SessionID + "/permission/" + p.ID + "/reply"
			Call[struct{}](r.Server, http.MethodPost, route, map[string]string{"decision": answer})
		}
		if Call[struct{ Outcome string }](r.Server, http.MethodGet, "/api/session/"+session, "").Outcome != "" {
			return prompts
		}
	}
	r.t.Fatalf("the turn of session %s does not end", session)
	return nil
}

var (
	deniedText   = regexp.MustCompile(`(Permission|Subagent) denied|outside the Plan directory|Blocked by configuration policy`)
	withheldText = regexp.MustCompile(`No tool named|Tool is not available|Unknown tool`)
)

// An Ending says how a call ended. At most one of its flags is set.
type Ending struct {
	Asked []Prompt
	// Denied means by a rule or a policy. NoTool means that the tool is withheld or
	// does not exist. Failed is any other failure, or a subagent that did not start.
	Denied, NoTool, Failed bool
	Text                   string // the failure
}

// Effect returns Deny for a call that was denied or had no tool, Ask for one that
// prompted, Allow for one that completed without, and 0 for any other.
func (e Ending) Effect() rulespool.Effect {
	switch {
	case e.Denied || e.NoTool:
		return rulespool.Deny
	case len(e.Asked) > 0:
		return rulespool.Ask
	case e.Failed:
		return 0
	}
	return rulespool.Allow
}

// Try makes the one call of a turn, and answers each prompt with "once".
func (r *Rig) Try(turn Turn) Ending {
	r.t.Helper()
	var e Ending
	session := r.Begin(turn)
	for _, p := range r.Finish(turn.Directory, session, "once") {
		if p.Call() >= 0 {
			e.Asked = append(e.Asked, p)
		}
	}
	var state callState
	for range len(turn.Via) + 1 {
		if session == "" {
			return Ending{Failed: true, Text: "a subagent did not start: " + string(state.Error)}
		}
		state = r.firstCall(session)
		session = state.Metadata.SessionID
	}
	if state.Status == "completed" && !state.Metadata.Error { // execute completes whatever becomes of its code
		return e
	}
	e.Text = string(state.Error) + string(state.Content)
	e.Denied = deniedText.MatchString(e.Text)
	e.NoTool = !e.Denied && withheldText.MatchString(e.Text)
	e.Failed = !e.Denied && !e.NoTool
	return e
}

type callState struct {
	Status         string
	Error, Content json.RawMessage
	Metadata       struct {
		SessionID string
		Error     bool
	}
}

func (r *Rig) firstCall(session string) callState {
	type export struct {
		Messages []struct {
			Content []struct{ State *callState }
		}
	}
	for _, m := range Call[export](r.Server, http.MethodGet, "/api/experimental/session/"+session+"/export", "").Messages {
		for _, c := range m.Content {
			if c.State != nil {
				return *c.State
			}
		}
	}
	return callState{}
}
