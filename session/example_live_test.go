package session_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/toolcall"
)

// The model tries the task's limits, the agent's own and a subagent. Only what was allowed leaves a file.
func TestLiveExample(t *testing.T) {
	call := func(tool, subject string) testkit.ToolCall {
		c, err := toolcall.NewCall(tool, subject)
		must(t, err)
		return testkit.ToolCall(c)
	}
	own := []testkit.ToolCall{
		call("edit", "src/allowed"), call("edit", "outside-the-task"), call("edit", "src/denied.lock"),
		call("shell", "touch approved"), call("shell", "touch rejected"), call("subagent", "explore"), call("subagent", "general"),
	}
	subagents := []testkit.ToolCall{call("shell", "touch approved-for-general")}
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var chat struct {
			Tools    []json.RawMessage
			Messages []struct {
				Role    string
				Content json.RawMessage
			}
		}
		if err := json.NewDecoder(r.Body).Decode(&chat); err != nil {
			t.Error(err)
		}
		calls, made := subagents, 0
		for _, m := range chat.Messages {
			switch {
			case m.Role == "user" && strings.Contains(string(m.Content), "Begin."):
				calls = own
			case m.Role == "tool":
				made++
			}
		}
		if made >= len(calls) || len(chat.Tools) == 0 { // the title is asked for with no tools
			testkit.Reply(w)
			return
		}
		testkit.Reply(w, testkit.ModelCall{ID: "call-" + strings.Repeat("i", made), ToolCall: calls[made]})
	}))
	defer model.Close()

	home := realTempDir(t)
	server := testkit.Start(t, home, testkit.ModelSetting(model.URL))
	project := filepath.Join(home, "project")
	writeFiles(t, project, map[string]string{
		"opencode.json":          `{"model": "mock/plain", "agent": {"build": {"permission": {"edit": {"*.lock": "deny"}}}}}`,
		".opencode/plugins/a.ts": `export default {id: "a", setup() {}}`,
	})
	address, password := server.URL()
	cmd := exec.CommandContext(t.Context(), "go", "run", "../examples/live", address, project, "Begin.")
	cmd.Env, cmd.Stdin = append(os.Environ(), "OPENCODE_SERVER_PASSWORD="+password), strings.NewReader("y\nn\ny\n")
	out, err := cmd.CombinedOutput()
	if want := `shell "*" ask`; err != nil || strings.Count(string(out), want) != 3 {
		t.Errorf("got error %v and\n%s\nwant three prompts by %s", err, out, want)
	}
	got := slices.DeleteFunc(
		[]string{"src/allowed", "outside-the-task", "src/denied.lock", "approved", "rejected", "approved-for-general"},
		func(name string) bool { _, err := os.Stat(filepath.Join(project, name)); return err != nil })
	if want := []string{"src/allowed", "approved", "approved-for-general"}; !slices.Equal(got, want) {
		t.Errorf("the task leaves %q, want %q", got, want)
	}
}
