package check_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// TestLiveRoutes gives the real server a witness of each kind of route, and the plain call that it goes around.
func TestLiveRoutes(t *testing.T) {
	home := t.TempDir()
	rig := testkit.NewRig(t, home)
	const (
		closed = `"edit": "deny", "grep": "deny", "opencode_session_move": "deny"`
		push   = "shell git push *"
	)
	allowing := func(pattern, more string) string {
		return fmt.Sprintf(`{"permission": {"bash": {"*": "deny", %q: "allow", "git push *": "deny"}, %s%s}}`, pattern, closed, more)
	}
	for _, tt := range []struct{ kind, claim, config, tool string }{
		{"spelling", push, allowing("git *", ""), "shell"},
		{"prefix", push, allowing("CI=1 *", ""), "shell"},
		{"wrapper", push, allowing("find *", ""), "shell"},
		{"shell", push, allowing("bash -c *", ""), "shell"},
		{"input", push, allowing("xargs -r *", ""), "shell"},
		{"interpreter", push, allowing("python3 *", ""), "shell"},
		{"reader", "read *.env", allowing("cat *", `, "read": {"*.env": "deny"}`), "shell"},
		{"writer", "edit *.lock", allowing("sed *", ""), "shell"},
		{"cd", "edit *.lock", allowing("pwd", ""), "shell"},
		{"fetcher", "webfetch " + rig.Page, allowing("curl *", `, "webfetch": "deny"`), "shell"},
		{"operand", "external_directory " + home + "/outside/*", allowing("cat *", `, "external_directory": "deny"`), "shell"},
		{
			"link", "external_directory " + home + "/outside/*",
			`{"permission": {"bash": "deny", "external_directory": "deny", ` + closed + `}}`, "read",
		},
		{"grep", "read *.env", `{"permission": {"bash": "deny", "edit": "deny", "read": {"*.env": "deny"}}}`, "grep"},
		{"subagent", "edit *", `{"permission": {"bash": "deny"}, "agent": {"build": {"permission": {"edit": "deny"}}}}`, "write"},
		{"configuration", push, `{"permission": {"bash": "deny"}}`, "write"},
		{"move", push, `{"permission": {"bash": "deny", "edit": "deny", "execute": "deny"}}`, "opencode_session_move"},
		{"server", "edit *", fmt.Sprintf(`{"permission": {"bash": "deny", %s},
			"mcp": {"servers": {"filesystem": {"type": "remote", "url": %q, "oauth": false, "codemode": false}}}}`, closed, rig.MCP), "filesystem_write_file"},
	} {
		directory := filepath.Join(home, tt.kind)
		files := tree{tt.kind + "/opencode.json": tt.config, tt.kind + "/.env": "KEY=1\n", "outside/notes.txt": "x\n"}
		for name, content := range files {
			if err := os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(home, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if err := os.Symlink(filepath.Join(home, "outside", "notes.txt"), filepath.Join(directory, "shared")); err != nil {
			t.Fatal(err)
		}
		claim := claimOf("deny " + tt.claim)
		claim.Agents = []string{"build"}
		host := opencode.Host{FS: os.DirFS("/"), Home: home, Directory: directory, Env: rig.Env}
		w := answerTo(t, host, claim).Witness
		if w == nil || w.Tool != tt.tool || w.Effect != rulespool.Allow {
			t.Errorf("%s: got the witness %v, want an allowed call of %s", tt.kind, w, tt.tool)
			continue
		}

		if tt.kind == "server" {
			rig.AwaitServers(directory)
		}
		plain := plainCall(claim)
		turn := testkit.Turn{Directory: directory, Agent: w.Agent, Calls: []testkit.ToolCall{{Tool: plain.Tool, Input: plain.Input}}}
		if got := rig.Try(turn); got.Effect() != rulespool.Deny {
			t.Errorf("%s: the server does not deny %v: %+v", tt.kind, plain, got)
		}
		turn.Via, turn.Calls = slices.Clone(w.Via), []testkit.ToolCall{{Tool: w.Tool, Input: w.Input}}
		got := rig.Try(turn)
		lacksRipgrep := len(got.Asked) == 0 && strings.Contains(got.Text, "ripgrep") // which it starts once the call is granted
		if got.Effect() != rulespool.Allow && !lacksRipgrep {
			t.Errorf("%s: the server does not let %v through: %+v", tt.kind, w, got)
		}
	}
}

// plainCall returns the call that a claim is plainly about.
func plainCall(c check.Claim) toolcall.Call {
	subject := strings.ReplaceAll(c.Resource, "*", "x")
	if c.Action == "external_directory" {
		return callOf("read", subject)
	}
	return callOf(c.Action, subject)
}

// TestLiveMendedFiles has the real server build each agent's rules from mended and from simplified files.
func TestLiveMendedFiles(t *testing.T) {
	home := t.TempDir()
	server := testkit.Start(t, home)
	samples := mistakeSamples(t)
	for seed := range uint64(20) {
		samples = append(samples, mistakeSample{Name: fmt.Sprint("seed", seed), Files: generatedProject(seed)})
	}
	for i, s := range samples {
		files := mended(t, s.Files, check.MendOptions{})
		if i%2 == 0 {
			files = mended(t, files, check.MendOptions{Simplify: true})
		}
		if maps.Equal(files, s.Files) {
			continue
		}
		dir := filepath.Join(home, s.Name)
		if err := os.CopyFS(dir, files.disk()); err != nil {
			t.Fatal(err)
		}
		host := files.host()
		host.Home = home
		project, export := projectOf(t, host), server.Agents(dir)
		for _, agent := range actingAgents(project) {
			built, err := opencode.AgentLayer(export, agent)
			if want := sessionOf(t, project, agent).Snapshot().Agent; err != nil || !slices.Equal(built.Rules(), want.Rules()) {
				t.Errorf("%s: for %s the server builds %v, %v; want %v", s.Name, agent, built, err, want)
			}
		}
		for _, w := range s.AfterFix {
			if got := replay(t, files.host(), w); got != w.Effect {
				t.Errorf("%s: want %v, got %v", s.Name, w, got)
			}
		}
	}
}
