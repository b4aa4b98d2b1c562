package toolcall_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

// The requests in this file's tables are those that the real OpenCode raised.

func TestRepairOfInputs(t *testing.T) {
	const fails = ""
	const question = `{"questions": [{"question": "a", "header": "b", %s}]}`
	for _, tt := range []struct{ tool, input, repaired, unrepaired string }{
		{"shell", `{"command": "ls", "timeout": "5"}`, `[shell "ls"]`, fails},
		{"shell", `{"command": "ls", "limit": "5"}`, `[shell "ls"]`, `[shell "ls"]`},
		{"shell", `{"command": "ls", "workdir": null}`, `[shell "ls"]`, fails},
		{"read", `{"path": "a.txt", "limit": "5"}`, `[read "a.txt"]`, fails},
		{"read", `{"path": "a.txt", "limit": null}`, `[read "a.txt"]`, fails},
		{"read", `{"path": "a.txt", "timeout": "5"}`, `[read "a.txt"]`, `[read "a.txt"]`},
		{"grep", `{"pattern": "a", "path": null}`, `[grep "a"]`, fails},
		{"grep", `{"pattern": "a", "hidden": "true"}`, `[grep "a"]`, `[grep "a"]`},
		{"opencode_worktree_remove", `{"directory": "wt", "force": "true"}`, `[edit "wt"]`, fails},
		{"question", fmt.Sprintf(question, `"options": [1]`), fails, fails},
		{"todowrite", `{"todos": [1]}`, fails, fails},
	} {
		on := toolcall.Workspace{}
		off := toolcall.Workspace{Catalog: &toolcall.Catalog{Absent: map[string]string{"bash": "its plugin is off"}}}
		if got := requestsOrNone(on, tt.tool, tt.input); got != tt.repaired {
			t.Errorf("with the repair, %s %s raises %q, want %q", tt.tool, tt.input, got, tt.repaired)
		}
		if got := requestsOrNone(off, tt.tool, tt.input); got != tt.unrepaired {
			t.Errorf("without the repair, %s %s raises %q, want %q", tt.tool, tt.input, got, tt.unrepaired)
		}
	}
}

func TestItemsOfInputs(t *testing.T) {
	const fails = ""
	const question = `{"questions": [{"question": "a", "header": "b", %s}]}`
	for _, tt := range []struct{ tool, input, want string }{
		{"question", fmt.Sprintf(question, `"options": [{"label": "a", "description": "b"}]`), `[question "*"]`},
		{"question", fmt.Sprintf(question, `"options": [{"label": "a"}]`), fails},
		{"question", fmt.Sprintf(question, `"options": [], "multiple": "x"`), fails},
		{"todowrite", `{"todos": [{"content": "a", "status": "pending", "priority": "x"}]}`, `[todowrite "*"]`},
		{"todowrite", `{"todos": [{"content": "a", "status": "x"}]}`, fails},
		{"todowrite", `{"todos": [{"content": "a"}]}`, fails},
	} {
		if got := requestsOrNone(toolcall.Workspace{}, tt.tool, tt.input); got != tt.want {
			t.Errorf("%s %s raises %q, want %q", tt.tool, tt.input, got, tt.want)
		}
	}
}

// requestsOrNone returns the requests of a call as text, or "" for an error.
func requestsOrNone(w toolcall.Workspace, tool, input string) string {
	requests, err := toolcall.Requests(w, tool, []byte(input))
	if err != nil {
		return ""
	}
	return fmt.Sprint(requests)
}

func TestExecuteGivesNoWrongRequests(t *testing.T) {
	const read = "return await tools.opencode.read_mcp_resource"
	const both = `[hub_get_issue "*" hub_create_issue "*"]`
	w := toolcall.Workspace{Catalog: &toolcall.Catalog{Servers: []toolcall.MCPServer{{Name: "hub"}}}}
	for _, tt := range []struct {
		code, want string
		mayNotKnow bool
	}{
		{"return await tools.hub.get_issue({})\n  + await tools.hub.create_issue({})", both, true},
		{"return tools.hub.get_issue({})\n  .then(() => tools.hub.create_issue({}))", both, true},
		{`return await fetch("http://127.0.0.1:8080/a".length)`, `[webfetch "23"]`, true},
		{`return await fetch("HTTP://127.0.0.1:8080")`, `[webfetch "HTTP://127.0.0.1:8080"]`, false},
		{read + `({server: 'hub', uri: 'doc://a","x":"b'})`, `[opencode_read_mcp_resource "hub:doc://a\",\"x\":\"b"]`, false},
		{read + `({server: 'hub', uri: 'doc://it\'s'})`, `[opencode_read_mcp_resource "hub:doc://it's"]`, false},
		{read + `({server: 'hub', uri: 'doc://a',})`, `[opencode_read_mcp_resource "hub:doc://a"]`, false},
	} {
		input, _ := json.Marshal(map[string]string{"code": tt.code})
		got, err := toolcall.Requests(w, "execute", input)
		unknown := tt.mayNotKnow && errors.Is(err, toolcall.ErrUnsupported)
		if !unknown && fmt.Sprint(got) != tt.want {
			t.Errorf("%s raises %v, %v, want %s", tt.code, got, err, tt.want)
		}
	}
}

// The Windows build matches rules in any case, as the conformance suite's Windows cases show.
func TestWindowsWorkspaceMatchesInAnyCase(t *testing.T) {
	s := known(t, "read|*|allow,read|.env|deny") // its Platform is left out
	d, err := toolcall.Evaluate(s, shop, "read", []byte(`{"path": ".ENV"}`))
	if err != nil || d.Effect != rulespool.Deny {
		t.Errorf("reading .ENV on Windows gives %v, %v, want deny", d, err)
	}
}

// An input that has only a command takes a shorter way, unless a space follows its brace.
func FuzzSpellingsOfAnInput(f *testing.F) {
	for _, value := range []string{
		`"ls"`, ` "ls"`, `"ls" `, `""`, `"a\n\u0026\/\ud83d\ude00"`, // valid
		`"ls","workdir":"a"`, `"ls","command":"rm"`, `"ls","Command":"rm"`, `"ls"}{"command":"rm"`, // more follows
		`"\ud83d"`, `"\ude00\ud83d"`, "\"\xff\"", "\"a\nb\"", `"\x"`, `"\u12"`, `"ls`, `"ls\"`, `null`, `1`, ``, // invalid
	} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		short, long := `{"command":`+value+`}`, `{ "command":`+value+`}`
		if got, want := requestsOrNone(project, "shell", short), requestsOrNone(project, "shell", long); got != want {
			t.Errorf("%q raises %s, but %q raises %s", short, got, long, want)
		}
	})
}
