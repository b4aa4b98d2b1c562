package session_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/port"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// A scenario is a model-written project, and what the real OpenCode did with some calls in it.
type scenario struct {
	Name, Directory   string
	Env, Files, Links map[string]string
	GitRoots          []string
	Calls             []recordedCall
}

type recordedCall struct {
	Agent          string
	Via            []string
	Session, Saved []rulespool.Rule
	Tool           string
	Input          json.RawMessage
	Effect         string // or "fails", if no rule could let it through
	Refusal        string
	Asked          []conformance.Request
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFiles(t testing.TB, top string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(content), 0o644))
		if strings.HasPrefix(content, "#!") {
			must(t, os.Chmod(name, 0o755))
		}
	}
}

func realTempDir(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return dir
}

// load lays a scenario out under home, and loads it as a user's machine.
func (sc scenario) load(t *testing.T, home string) *opencode.Project {
	writeFiles(t, "/", sc.Files)
	for _, root := range sc.GitRoots {
		writeFiles(t, root, map[string]string{".git/HEAD": "ref: refs/heads/main\n", ".git/objects/a": "", ".git/refs/a": ""})
	}
	for name, target := range sc.Links {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.Symlink(target, name))
	}
	must(t, os.MkdirAll(sc.Directory, 0o755))
	host, err := opencode.LocalHost(sc.Directory)
	must(t, err)
	host.Home, host.Env, host.SystemDirectory = home, sc.Env, home+"/etc"
	p, err := opencode.Load(host)
	must(t, err)
	return p
}

func (c recordedCall) trace(t *testing.T, p *opencode.Project) (toolcall.Verdict, error) {
	s, err := session.New(p, c.Agent)
	s = s.WithRules(rulespool.NewLayer(c.Session...)).WithSaved(rulespool.NewLayer(c.Saved...))
	for _, child := range c.Via {
		if err == nil {
			s, err = s.Child(child)
		}
	}
	if err != nil {
		return toolcall.Verdict{}, err
	}
	call := toolcall.Call{Tool: c.Tool, Input: c.Input}
	v, err := s.Trace(call)
	if d, other := s.Evaluate(call); d != v.Decision || (err == nil) != (other == nil) {
		t.Errorf("%v: Evaluate gives %v, %v, but Trace gives %v, %v", call, d, other, v.Decision, err)
	}
	return v, err
}

func TestConformance(t *testing.T) { must(t, port.Test("call")) }

// suiteScenarios returns the conformance suite's cases of call as scenarios in JSON, so
// that they are also tried on a real disk, and for the reasons that the suite does not compare.
func suiteScenarios(t *testing.T) (lines []string) {
	suite, err := conformance.Select("call")
	must(t, err)
	for _, c := range suite {
		var q conformance.Question
		call := recordedCall{Effect: "fails", Refusal: c.DeniedBy, Asked: c.Asked}
		must(t, errors.Join(json.Unmarshal(c.Input, &q), json.Unmarshal(c.Input, &call), json.Unmarshal(c.Want, &call)))
		line, err := json.Marshal(scenario{
			Name: c.Name, Directory: q.Directory, Env: q.Env, Files: q.Files, GitRoots: q.Repositories, Calls: []recordedCall{call},
		})
		must(t, err)
		lines = append(lines, string(line))
	}
	return lines
}

// Every recorded call gets the server's effect, for the server's reason, and each that the server failed is an error.
func TestRecorded(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the calls were recorded on Linux")
	}
	for _, line := range append(testkit.Lines("testdata/calls.jsonl.gz"), suiteScenarios(t)...) {
		home := realTempDir(t)
		var sc scenario
		must(t, json.Unmarshal([]byte(strings.ReplaceAll(line, "/home/user", home)), &sc))
		t.Run(sc.Name, func(t *testing.T) {
			p := sc.load(t, home)
			for _, c := range sc.Calls {
				v, err := c.trace(t, p)
				switch {
				case c.Effect == "fails":
					if err == nil || errors.Is(err, toolcall.ErrWorkspace) {
						t.Errorf("%s %s: got %v, %v, but OpenCode fails it", c.Tool, c.Input, v.Decision, err)
					}
				case err != nil || !v.Decision.Certain() || v.Decision.String() != c.Effect:
					t.Errorf("%s %s %s: got %v, %v, want %s", c.Agent, c.Tool, c.Input, v.Decision, err, c.Effect)
				case (v.Outcome == toolcall.Withheld) != (c.Refusal == "withheld") || v.DeniedByPolicy() != (c.Refusal == "policy"):
					t.Errorf("%s %s: got %v, but the refusal was %q", c.Tool, c.Input, v.LogValue(), c.Refusal)
				case c.Effect == "ask":
					c.checkPrompts(t, v)
				}
			}
		})
	}
}

func (c recordedCall) checkPrompts(t *testing.T, v toolcall.Verdict) {
	var got []conformance.Request
	for _, step := range v.Steps {
		if step.Trace.Decision.Effect == rulespool.Ask {
			r := step.Request
			got = append(got, conformance.Request{Action: r.Action, Resources: r.Resources, Save: r.Save})
		}
	}
	if diff := cmp.Diff(c.Asked, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s %s (-OpenCode +got):\n%s", c.Tool, c.Input, diff)
	}
}
