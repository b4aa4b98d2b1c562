package session_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

var (
	liveProjects = flag.Int("live.projects", 8, "the number of generated projects to compare with the real OpenCode")
	liveSeed     = flag.Uint64("live.seed", 1, "the seed of those projects")
)

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }

func generateRules(rng *rand.Rand, most int) []rulespool.Rule {
	patterns := map[string][]string{
		"shell": {"*", "git *", "git push *", "make *", "ls", "cd *"}, "edit": {"*", "src/*", "*.lock"}, "read": {"*", "*.md"},
		"external_directory": {"*", "*/notes/*"}, "subagent": {"*", "aide", "general"}, "skill": {"*", "lint"},
		"hub_*": {"*", "x"}, "hub_create_issue": {"*"}, "execute": {"*"}, "webfetch": {"*"}, "todowrite": {"*"}, "opencode_*": {"*"}, "*": {"*"},
	}
	actions := []string{"shell", "shell", "edit", "read", "external_directory", "subagent", "skill", "hub_*", "hub_create_issue",
		"execute", "webfetch", "todowrite", "opencode_*", "*"}
	rules := []rulespool.Rule{}
	for range rng.IntN(most + 1) {
		action := pick(rng, actions...)
		effect := pick(rng, rulespool.Allow, rulespool.Ask, rulespool.Ask, rulespool.Deny)
		rules = append(rules, rulespool.Rule{Action: action, Resource: pick(rng, patterns[action]...), Effect: effect})
	}
	return rules
}

func generateConfig(rng *rand.Rand, mcp string) string {
	asJSON := func(rules []rulespool.Rule) []byte {
		data, _ := json.Marshal(rules)
		return data
	}
	var policies []rulespool.Rule
	for range rng.IntN(3) {
		action, resource, _ := strings.Cut(pick(rng, "tool.use shell:git *", "tool.use shell:git status", "tool.use edit:*.lock",
			"tool.use hub_get_issue:*", "tool.use subagent:aide", "skill.use l*", "integration.use skill:lint", "mcp.use hub"), " ")
		policies = append(policies, rulespool.Rule{Action: action, Resource: resource, Effect: pick(rng, rulespool.Allow, rulespool.Deny, rulespool.Deny)})
	}
	return fmt.Sprintf(`{"permissions": %s, "policies": %s, "skills": ["team"], "plugins": [%s],
		"agents": {"aide": {"mode": %q, "permissions": %s}}, "experimental": {"subagent_depth": %d, "todo": %t},
		"mcp": {"servers": {"hub": {"type": "remote", "url": %q, "oauth": false, "codemode": %t}}}}`,
		asJSON(generateRules(rng, 8)), asJSON(append([]rulespool.Rule{}, policies...)),
		pick(rng, "", "", `"-opencode.tool.write"`, `"-opencode.tools"`), pick(rng, "subagent", "all", "primary"),
		asJSON(generateRules(rng, 4)), pick(rng, 0, 1, 1, 2), rng.IntN(2) == 0, mcp, rng.IntN(2) == 0)
}

func generateCall(t *testing.T, rng *rand.Rand, page string) toolcall.Call {
	tool, subject, _ := strings.Cut(pick(rng,
		"shell git status && git push origin", "shell git status", "shell CI=1 make test", "shell make | ls", "shell cd src", "shell cd ../notes; ls",
		"read README.md", "read ../notes/a.txt", "edit src/new.go", "edit go.lock", "edit ../notes/b.txt", "skill lint", "skill nobody",
		"subagent aide", "subagent general", "todowrite", "webfetch "+page, "execute return 1", "execute await fetch('"+page+"')",
		"execute return await tools.hub.get_issue({})", "execute await tools.hub.create_issue({title: 'a'})",
		"execute return await tools.opencode.session_rename({title: 'a'})"), " ")
	call, err := toolcall.NewCall(tool, subject)
	must(t, err)
	return call
}

// On generated projects, a session from the files and one from the server both foretell each call.
func TestLiveGeneratedProjects(t *testing.T) {
	home := realTempDir(t)
	rig := testkit.NewRig(t, home)
	server := httpServer(rig)
	server.Host = func(directory string) (opencode.Host, error) { return rigHost(t, rig, home, directory), nil }
	rng := rand.New(rand.NewPCG(*liveSeed, 0))
	for i := range *liveProjects {
		directory := fmt.Sprintf("%s/project%d", home, i)
		config := generateConfig(rng, rig.MCP)
		writeFiles(t, directory, map[string]string{"opencode.json": config, "README.md": "a\n", "src/a.go": "a\n", "../notes/a.txt": "a\n",
			"team/lint/SKILL.md": "---\ndescription: Lints\n---\nSteps.\n"})
		rig.AwaitServers(directory)
		project, err := opencode.Load(rigHost(t, rig, home, directory))
		must(t, err)
		fromFiles, err := session.New(project, "")
		must(t, err)
		fromServer, err := server.New(t.Context(), directory, "")
		must(t, err)

		for range 20 {
			call := generateCall(t, rng, rig.Page)
			turn := testkit.Turn{
				Directory: directory, Agent: pick(rng, "build", "build", "plan", "aide"), Rules: generateRules(rng, 2),
				Via: pick(rng, nil, nil, nil, []string{"general"}, []string{"aide", "explore"}), Calls: []testkit.ToolCall{testkit.ToolCall(call)},
			}
			ending := rig.Try(turn)
			for source, s := range map[string]session.Session{"files": fromFiles.WithSaved(rulespool.EmptyLayer()), "server": fromServer} {
				d, err := foretell(s, turn, call)
				failed := err != nil && len(ending.Asked) == 0 && (ending.Failed || ending.NoTool)
				if !failed && (!d.Certain() || d.Effect != ending.Effect()) {
					t.Errorf("from the %s, %v as %s via %v under %v gets %v, %v, but OpenCode gives %v %s\n%s",
						source, call, turn.Agent, turn.Via, turn.Rules, d, err, ending.Effect(), ending.Text, config)
				}
			}
		}
	}
}

func foretell(s session.Session, turn testkit.Turn, call toolcall.Call) (rulespool.Decision, error) {
	s, err := s.WithRules(rulespool.NewLayer(turn.Rules...)).WithAgent(turn.Agent)
	for _, id := range turn.Via {
		if err == nil {
			s, err = s.Child(id)
		}
	}
	if err != nil {
		return rulespool.Decision{}, err
	}
	return s.Evaluate(call)
}

func httpServer(rig *testkit.Rig) session.Server {
	address, password := rig.URL()
	return session.HTTP(nil, address, password)
}

func rigHost(t *testing.T, rig *testkit.Rig, home, directory string) opencode.Host {
	host, err := opencode.LocalHost(directory)
	must(t, err)
	host.Home, host.Env = home, rig.Env
	return host
}

// A subagent's pending request is explained from its own directory, which is not the server's.
func TestLivePending(t *testing.T) {
	home := realTempDir(t)
	rig := testkit.NewRig(t, home)
	directory := filepath.Join(home, "my project & more")
	writeFiles(t, directory, map[string]string{"opencode.json": `{"permission": {"bash": "ask"},
		"policies": [{"action": "tool.use", "resource": "shell:curl *", "effect": "deny"}]}`})
	must(t, exec.Command("git", "init", "-q", directory).Run())
	command := func(text string) []testkit.ToolCall {
		return []testkit.ToolCall{testkit.ToolCall(toolcall.Command(text))}
	}
	rig.Finish(directory, rig.Begin(testkit.Turn{Directory: directory, Calls: command("npm test")}), "always")
	rules := []rulespool.Rule{{Action: "shell", Resource: "ls *", Effect: rulespool.Allow}}
	rig.Begin(testkit.Turn{Directory: directory, Agent: "plan", Rules: rules, Via: []string{"general"}, Calls: command("ls; npm test; make")})
	for len(rig.Pending(directory)) == 0 {
		time.Sleep(10 * time.Millisecond)
	}

	address, password := rig.URL()
	t.Setenv("HOME", home)
	t.Setenv("SHELL", "bash")
	t.Setenv("OPENCODE_SERVER_PASSWORD", password)
	remote := httpServer(rig)
	for name, server := range map[string]session.Server{"HTTP": remote, "CLI": session.CLI(os.Getenv(testkit.BinaryVariable), "--server", address)} {
		pending, err := server.Pending(t.Context(), directory)
		if err != nil || len(pending) != 1 {
			t.Fatalf("%s: got %d pending requests and error %v", name, len(pending), err)
		}
		s, v := pending[0].Session, pending[0].Verdict
		var layers []string
		for _, r := range v.Steps[0].Trace.Resources {
			layers = append(layers, r.Winner.Layer.String())
		}
		if got := fmt.Sprint(s.Agent(), " ", v.Decision, layers); got != "general ask [session saved agent]" {
			t.Errorf("%s: got %s\n%v", name, got, v)
		}
		curl := toolcall.Request{Request: rulespool.Request{Action: "shell", Resources: []string{"curl x"}}}
		if v, err := s.TraceRequest(curl); err != nil || !v.DeniedByPolicy() {
			t.Errorf("%s: curl gets %v, %v, want a policy's deny", name, v.LogValue(), err)
		}
		if _, err := s.Child("explore"); err == nil {
			t.Errorf("%s: a child can start another", name)
		}
		if _, err := s.Evaluate(toolcall.Command("ls")); (err == nil) != (server.Host != nil) {
			t.Errorf("%s: a command gives the error %v, but needs a Host to know the shell", name, err)
		}
	}
}
