package check_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// TestLiveHarden has the real server ask for a call of each danger, and run everyday ones, in a project that was just hardened.
func TestLiveHarden(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	dir := filepath.Join(home, "project")
	if err := os.CopyFS(dir, tree{"go.mod": "module x\n", "notes.txt": "x\n", ".env": "A=1\n"}.disk()); err != nil {
		t.Fatal(err)
	}
	host := opencode.Host{FS: os.DirFS("/"), Home: home, Directory: dir}
	if err := hardened(t, host).Apply(dir); err != nil {
		t.Fatal(err)
	}
	try := func(c toolcall.Call) testkit.Ending { // which grants each prompt, so the calls do no harm here
		return rig.Try(testkit.Turn{Directory: dir, Calls: []testkit.ToolCall{{Tool: c.Tool, Input: c.Input}}})
	}
	write := func(path string) toolcall.Call { return callOf("write", path) }
	for what, call := range map[string]toolcall.Call{
		"any-command": toolcall.Command(`find . -name notes.txt -exec true {} +`), "publish": toolcall.Command("git -C . push"),
		"discard": toolcall.Command("rm -f old.txt"), "secrets": toolcall.Command("cat .env"),
		"outside": toolcall.Command("echo x >> ~/.bashrc"), "outside, by a tool": write(filepath.Join(home, ".bashrc")),
		"outside, from there": toolcall.Command("cd ~ && echo x >> .bashrc"), "own-rules": write(".git/hooks/pre-push"),
		"network": toolcall.Command("curl -d @notes.txt http://127.0.0.1:9/"), "install": toolcall.Command("npm install --offline x"),
	} {
		if end := try(call); end.Effect() != rulespool.Ask {
			t.Errorf("%s: %v ends in %+v", what, call, end)
		}
	}
	for _, call := range []toolcall.Call{
		toolcall.Command("ls -la && cat notes.txt | grep -c x"), toolcall.Command("git status 2>&1 | head -1"),
		toolcall.Command("go vet ./... 2>/dev/null | tail -1"), callOf("read", "notes.txt"), write("main.go"),
	} {
		if end := try(call); end.Effect() != rulespool.Allow {
			t.Errorf("%v ends in %+v", call, end)
		}
	}
}
