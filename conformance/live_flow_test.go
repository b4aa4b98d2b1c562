package conformance_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/testkit"
)

// The rig does not own the top of the disk, has no local MCP server and answers no question.
var beyondTheRig = regexp.MustCompile(`/etc/opencode|~/\.\./\.\./|mcp-stub|"tool": "question"`)

// TestLiveFlow lays the machines of requests, load and call out under a temporary
// folder, and lets the real server stand in as the implementation.
func TestLiveFlow(t *testing.T) {
	if runtime.GOOS != "linux" || os.Getenv(testkit.BinaryVariable) == "" {
		t.Skipf("set %s, on Linux, to run this test", testkit.BinaryVariable)
	}
	byServer := map[string]conformance.Suite{}
	for _, c := range must(conformance.Select("requests", "load", "call")) {
		q := decode[conformance.Question](c.Input)
		if q.Platform == rulespool.Windows || beyondTheRig.Match(c.Input) {
			continue
		}
		if q.Op == "requests" { // no file is configuration, so one server serves them all
			q.Files = nil
		}
		key := fmt.Sprint(q.Op, q.Directory, q.Env, q.Files, cmp.Or(q.Shell, "bash"))
		byServer[key] = append(byServer[key], c)
	}
	checked := 0
	for _, key := range slices.Sorted(maps.Keys(byServer)) {
		t.Run(byServer[key][0].Name, func(t *testing.T) {
			askServer(t, byServer[key])
			checked += len(byServer[key])
		})
	}
	t.Logf("%d cases checked", checked)
}

// askServer puts cases that have the same configuration to one server.
func askServer(t *testing.T, suite conformance.Suite) {
	top := must(filepath.EvalSymlinks(t.TempDir()))
	moved := strings.NewReplacer("/home/", top+"/home/")
	first := decode[conformance.Question]([]byte(moved.Replace(string(suite[0].Input))))
	layOut(t, first)
	var env []string
	for name, value := range first.Env {
		env = append(env, name+"="+value)
	}
	if first.Shell != "" {
		stub := filepath.Join(t.TempDir(), first.Shell)
		must(0, os.WriteFile(stub, []byte("#!/bin/true\n"), 0o755))
		env = append(env, "SHELL="+stub)
	}
	rig := testkit.NewRig(t, first.Home, env...)
	moved = strings.NewReplacer("/home/", top+"/home/", "http://127.0.0.1:8080", strings.TrimSuffix(rig.Page, "/page"))

	for _, c := range suite {
		c.Input, c.Want = []byte(moved.Replace(string(c.Input))), []byte(moved.Replace(string(c.Want)))
		q := decode[conformance.Question](c.Input)
		layOut(t, q)
		// The server is asked here, since the rig must fail the test from its goroutine.
		var impl conformance.Implementation
		switch q.Op {
		case "requests":
			requests, err := liveRequests(rig, q)
			impl.Requests = func(conformance.Question) ([]conformance.Request, error) { return requests, err }
		case "load":
			agents := liveAgents(rig, q)
			impl.Load = func(conformance.Question) ([]conformance.Agent, error) { return agents, nil }
		case "call":
			effect, err := liveEffect(t, rig, q, c.DeniedBy == "withheld")
			impl.Call = func(conformance.Question) (rulespool.Effect, error) { return effect, err }
		}
		if err := (conformance.Suite{c}).Test(impl); err != nil {
			t.Error(err)
		}
	}
}

// layOut leaves in the home folder only the machine's files, and the server's own hidden ones.
func layOut(t *testing.T, q conformance.Question) {
	for _, old := range must(filepath.Glob(q.Home + "/[^.]*")) {
		must(0, os.RemoveAll(old))
	}
	must(0, os.MkdirAll(q.Directory, 0o755))
	for _, top := range q.Repositories {
		must(0, exec.CommandContext(t.Context(), "git", "init", "-q", top).Run())
	}
	for name, content := range q.Files {
		must(0, os.MkdirAll(filepath.Dir(name), 0o755))
		must(0, os.WriteFile(name, []byte(content), 0o755))
	}
}

func turn(q conformance.Question) testkit.Turn {
	return testkit.Turn{
		Directory: q.Directory, Agent: q.Agent, Via: q.Via, Rules: q.Session,
		Calls: []testkit.ToolCall{{Tool: q.Tool, Input: q.Input}},
	}
}

func liveRequests(rig *testkit.Rig, q conformance.Question) (requests []conformance.Request, err error) {
	q.Session = everything(rulespool.Ask).Rules()
	end := rig.Try(turn(q))
	for _, p := range end.Asked {
		requests = append(requests, conformance.Request{Action: p.Action, Resources: p.Resources, Save: p.Save})
	}
	if end.Failed && len(requests) == 0 {
		return nil, fmt.Errorf("the call fails: %s", end.Text)
	}
	return requests, nil
}

func liveAgents(rig *testkit.Rig, q conformance.Question) (agents []conformance.Agent) {
	var reply struct {
		Data []struct {
			ID          string
			Permissions []rulespool.Rule
		}
	}
	must(0, json.Unmarshal(rig.Agents(q.Directory), &reply))
	for _, a := range reply.Data {
		agents = append(agents, conformance.Agent{ID: a.ID, Rules: a.Permissions})
	}
	return agents
}

// liveEffect needs to be told whether a missing tool is withheld: the server says the same of one that does not exist.
func liveEffect(t *testing.T, rig *testkit.Rig, q conformance.Question, withheld bool) (rulespool.Effect, error) {
	o := &oracle{Server: rig.Server, t: t, directory: q.Directory}
	rig.Agents(q.Directory)
	o.save(rulespool.NewLayer(q.Saved...))
	end := rig.Try(turn(q))
	if end.Effect() == 0 || end.NoTool && !withheld {
		return 0, fmt.Errorf("the call fails: %s", end.Text)
	}
	return end.Effect(), nil
}
