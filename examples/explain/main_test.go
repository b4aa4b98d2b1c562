package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "XDG_CONFIG_HOME"} {
		t.Setenv(name, dir)
	}
	config := `{"permission": {"bash": {"git push *": "deny"}},
"policies": [{"action": "tool.use", "resource": "shell:curl *", "effect": "deny"}]}`
	if err := os.WriteFile(filepath.Join(dir, "opencode.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct {
		dir           *string
		agent, action string
		args          []string
		says          string
	}{
		{nil, "", "shell", nil, `WINS        saved[0] shell "*" allow`},
		{nil, "", "shell", []string{"git push origin main"}, "skipped     saved[0]"},
		{&dir, "", "shell", []string{"git status && git push"}, "opencode.json:1:"},
		{&dir, "", "shell", []string{"ls; curl x"}, "Call of shell: deny"},
		{&dir, "plan", "edit", []string{"main.go"}, `edit "*" deny (built in)`},
	} {
		if got, err := explain(tt.dir, tt.agent, tt.action, tt.args); err != nil || !strings.Contains(got, tt.says) {
			t.Errorf("%q: got error %v and\n%s\nwant %s", tt.args, err, got, tt.says)
		}
	}
	if _, err := explain(nil, "plan", "shell", []string{"ls"}); err == nil {
		t.Error("the sample has no agents, but -agent gives no error")
	}
}
