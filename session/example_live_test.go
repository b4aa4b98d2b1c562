package session_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
)

func TestLiveExample(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	project := filepath.Join(home, "project")
	if err := os.Mkdir(project, 0o700); err != nil {
		t.Fatal(err)
	}
	rig.Begin(testkit.Turn{
		Directory: project,
		Rules:     []rulespool.Rule{{Action: "shell", Resource: "make *", Effect: rulespool.Ask}},
		Calls:     []testkit.ToolCall{{Tool: "shell", Input: []byte(`{"command": "ls && make"}`)}},
	})
	for len(rig.Pending(project)) == 0 {
		time.Sleep(10 * time.Millisecond)
	}
	address, password := rig.URL()
	cmd := exec.CommandContext(t.Context(), "go", "run", "../examples/live", address, project)
	cmd.Env = append(os.Environ(), "OPENCODE_SERVER_PASSWORD="+password)
	out, err := cmd.CombinedOutput()
	if want := `shell "make *" ask (a rule of the session)`; err != nil || !strings.Contains(string(out), want) {
		t.Errorf("got error %v and\n%s\nwant %s", err, out, want)
	}
}
