package toolcall_test

import (
	stdcmp "cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/sebdah/goldie/v2"

	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/port"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// disk holds the files among which the recorded calls were made.
var disk = func() fstest.MapFS {
	files := fstest.MapFS{}
	for name, content := range map[string]string{
		"project/.git/HEAD": "ref: refs/heads/main\n", "other/.git/HEAD": "ref: refs/heads/main\n", "mercury/.hg/requires": "",
		"project/lines.txt":                               "one\n  two  \n\nthree \u2014 \u201cfour\u201d\none\nfive\n",
		"project/windows.txt":                             "\uFEFFone\r\ntwo\r\n",
		"project/empty.txt":                               "",
		"project/unended.txt":                             "one\ntwo",
		"project/.opencode/skills/release/SKILL.md":       "---\nname: release\ndescription: Cut a release\n---\nSteps.\n",
		"project/.opencode/skills/release/inner/SKILL.md": "Hidden by its parent.\n",
		"project/.opencode/skill/flat.md":                 "No frontmatter.\n",
		"project/.opencode/skill/group/deep/SKILL.md":     "---\nname: other-name\n---\nSteps.\n",
		"project/.opencode/skill/group/loose.md":          "Not at the top.\n",
		"project/.opencode/skill/blank/SKILL.md":          "",
		"project/.opencode/skill/numbered/SKILL.md":       "---\nname: 12\n---\nSteps.\n",
		"project/.opencode/skill/broken/SKILL.md":         "---\nname: [a\n  b: {\n---\nSteps.\n",
		"project/.opencode/skill/colon/SKILL.md":          "---\ndescription: Use when: it rains\n---\nSteps.\n",
		"project/.agents/skills/shared/SKILL.md":          "---\ndescription: >\n  Shared\nmetadata:\n  a: 1\n---\nSteps.\n",
		".claude/skills/personal/SKILL.md":                "---\ndescription: Mine\n---\nSteps.\n",
		"project/.opencode/agents/reviewer.md":            "---\nmode: subagent\n---\nReview.\n",
		"project/.opencode/agents/lead.md":                "---\nmode: primary\n---\nLead.\n",
		"project/.opencode/agents/modeless.md":            "---\ndescription: Any\n---\nWork.\n",
	} {
		files["home/user/"+name] = &fstest.MapFile{Data: []byte(content)}
	}
	for _, name := range []string{
		"project/README.md", "project/.env", "project/src/main.go", "project/src/util/a.go", "project/docs/guide.md",
		"project/docs/it\u2019s.md", "project/docs/cafe\u0301.md", "project/docs/a\u00a0b.md", "project/docs/a\u202fb.md",
		"secret/9\u202fAM.txt", "secret/.env", "secret/keys/a.txt", "other/README.md", "other/lib/x.go", "mercury/lib/x.go",
		"project-old/a.txt", "notes.txt", "plain/a.txt", "plain/sub/b.txt",
	} {
		files["home/user/"+name] = &fstest.MapFile{Data: []byte("old\n")}
	}
	for name, to := range map[string]string{"project/shared": "../secret", "shortcut": "other/lib", "dangling": "nowhere"} {
		files["home/user/"+name] = &fstest.MapFile{Data: []byte(to), Mode: fs.ModeSymlink}
	}
	return files
}()

var project = toolcall.Workspace{
	FS: disk, Home: "/home/user", Root: "/home/user/project", Directory: "/home/user/project",
	Env: map[string]string{"TOOLS": "/opt/tools"},
}

// shellPath returns where the shell of a name lay for the recordings, given the home.
func shellPath(home, name string) string {
	return path.Join(home, "../../opt/shells", stdcmp.Or(name, "bash"))
}

// A call is a tool call, and what the real OpenCode made of it.
type call struct {
	Tool      string             `json:"tool"`
	Input     json.RawMessage    `json:"input"`
	Directory string             `json:"directory,omitempty"` // if not the project's
	Shell     string             `json:"shell,omitempty"`     // if not bash
	Requests  []toolcall.Request `json:"requests"`
	Error     string             `json:"error,omitempty"` // why it failed before its last request
}

// agrees fails the test on a wrong answer, and reports whether c got more than "no answer".
func agrees(t *testing.T, w toolcall.Workspace, c call) bool {
	t.Helper()
	w.Shell = shellPath(w.Home, c.Shell)
	if c.Directory != "" {
		w.Directory, w.Root = strings.Replace(c.Directory, "/home/user", w.Home, 1), ""
	}
	got, err := toolcall.Requests(w, c.Tool, c.Input)
	if c.Tool == "skill" || c.Tool == "subagent" {
		got, err = inSession(t, w).Requests(toolcall.Call{Tool: c.Tool, Input: c.Input})
	}
	_, typed := errors.AsType[*toolcall.Error](err)
	switch {
	case err != nil && (!typed || got != nil):
		t.Errorf("%s %s = %v, %#v; want only an *Error", c.Tool, c.Input, got, err)
	case c.Error != "" && err == nil:
		t.Errorf("%s %s = %q, but OpenCode says %q", c.Tool, c.Input, got, c.Error)
	case c.Error == "" && errors.Is(err, toolcall.ErrRefused):
		t.Errorf("%s %s: %v, but OpenCode raises %q", c.Tool, c.Input, err, c.Requests)
	case c.Error == "" && err != nil:
		t.Logf("%s %s: %v", c.Tool, c.Input, err)
		return false
	case err == nil && !cmp.Equal(c.Requests, got, cmpopts.EquateEmpty()):
		t.Errorf("%s %s (-OpenCode +got):\n%s", c.Tool, c.Input, cmp.Diff(c.Requests, got))
	}
	return true
}

// inSession returns a session in w, which knows its skills and agents.
func inSession(t *testing.T, w toolcall.Workspace) session.Session {
	p, err := opencode.Load(opencode.Host{FS: w.FS, Home: w.Home, Directory: w.Directory})
	must(t, err)
	s, err := session.New(p, "")
	must(t, err)
	return s
}

func TestConformance(t *testing.T) { must(t, port.Test("requests")) }

// recordedCalls returns the calls of a file in testdata. The plainest calls are cases of the
// conformance suite, so "basics" also has those of its cases that call a shell in the project.
func recordedCalls(t *testing.T, name string) []call {
	calls := testkit.Records[call]("testdata/" + name + ".jsonl.gz")
	if name != "basics" {
		return calls
	}
	suite, err := conformance.Select("requests")
	must(t, err)
	for _, c := range suite {
		var q conformance.Question
		must(t, json.Unmarshal(c.Input, &q))
		if q.Tool == "shell" && q.Directory == project.Directory {
			next := call{Tool: q.Tool, Input: q.Input, Shell: strings.TrimPrefix(q.Shell, "bash")}
			must(t, json.Unmarshal(c.Want, &next))
			calls = append(calls, next)
		}
	}
	return calls
}

// No recorded call may get a wrong answer. Those that get none are listed in testdata/unanswered.
func TestRecorded(t *testing.T) {
	for _, name := range []string{"basics", "everyday", "generated", "tools", "zsh", "posix", "powershell"} {
		t.Run(name, func(t *testing.T) {
			calls := testkit.Records[call]("testdata/" + name + ".jsonl.gz")
			var unanswered strings.Builder
			for i, c := range calls {
				if !agrees(t, project, c) {
					fmt.Fprintf(&unanswered, "%d %s %.100s\n", i+1, c.Tool, readable.Replace(string(c.Input)))
				}
			}
			fmt.Fprintf(&unanswered, "of %d calls\n", len(calls))
			goldie.New(t, goldie.WithFixtureDir("testdata/unanswered")).Assert(t, name, []byte(unanswered.String()))
		})
	}
}

var readable = strings.NewReplacer(`\u0026`, "&", `\u003c`, "<", `\u003e`, ">")
