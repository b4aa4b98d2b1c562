package opencode_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
)

var (
	liveSeed     = flag.Uint64("live.seed", 0, "the seed of the first generated project")
	liveProjects = flag.Uint64("live.projects", 30, "how many projects to generate")
	liveAgents   = flag.Int("live.agents", 40, "how many markdown agents each has")
)

// write puts f in dir.
func (f files) write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range f {
		name = filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = os.Symlink(target, name)
			if err == nil {
				_, err = os.Lstat(name) // Wine reports success, and makes nothing
			}
			if err != nil {
				t.Skip(err)
			}
		} else if err == nil {
			err = os.WriteFile(name, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// A rival is the real server, and the host that it runs on.
type rival struct {
	*testkit.Server
	host opencode.Host
}

func startRival(t *testing.T, global files) rival {
	home := global.write(t, t.TempDir())
	var env []string
	for name, value := range generatedEnv {
		env = append(env, name+"="+value)
	}
	host := must(opencode.LocalHost(home))
	host.Home, host.Env = home, generatedEnv
	return rival{testkit.Start(t, home, env...), host}
}

// compare checks Load against the server on f, working in the folder "sub".
func (r rival) compare(t *testing.T, name string, f files) *opencode.Project {
	r.host.Directory = filepath.Join(f.write(t, filepath.Join(r.host.Home, name)), "sub")
	if err := os.MkdirAll(r.host.Directory, 0o700); err != nil {
		t.Fatal(err)
	}
	p, err := opencode.Load(r.host)
	if err != nil {
		t.Fatal(err)
	}
	export := r.Agents(r.host.Directory)
	var reply struct {
		Data []struct {
			opencode.Agent
			Permissions rulespool.Layer
		}
	}
	if err := json.Unmarshal(export, &reply); err != nil {
		t.Fatal(err)
	}

	want, got := map[string]string{}, map[string]string{}
	var wantOrder, gotOrder []string
	for _, a := range reply.Data {
		wantOrder, want[a.ID] = append(wantOrder, a.ID), fmt.Sprint(a.Mode, a.Hidden, a.Permissions)
	}
	for _, a := range p.Agents() {
		gotOrder, got[a.ID] = append(gotOrder, a.ID), fmt.Sprint(a.Mode, a.Hidden, must(p.Snapshot(a.ID)).Agent)
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(wantOrder, gotOrder)))) {
		if want[id] != got[id] {
			t.Errorf("%s: agent %s:\nserver %s\nLoad   %s", name, id, want[id], got[id])
			for file, content := range f {
				if strings.HasSuffix(file, "/"+id+".md") {
					t.Logf("%s: %+q", file, content)
				}
			}
		}
	}
	if maps.Equal(want, got) && !slices.Equal(wantOrder, gotOrder) {
		t.Errorf("%s: order (-server +Load):\n%s", name, cmp.Diff(wantOrder, gotOrder))
	}
	if s, err := p.Snapshot(""); err == nil && !t.Failed() {
		if !s.Agent.Equal(must(opencode.AgentLayer(export, ""))) {
			t.Errorf("%s: AgentLayer and Load differ on the default agent", name)
		}
		r.compareVerdicts(t, p, s)
	}
	return p
}

func (r rival) compareVerdicts(t *testing.T, p *opencode.Project, s rulespool.Snapshot) {
	type location struct {
		Directory string `json:"directory"`
	}
	session := "/api/session/" + testkit.Call[struct{ ID string }](r.Server, http.MethodPost, "/api/session", map[string]location{"location": {r.host.Directory}}).ID
	s.Session = must(opencode.SessionLayer(must(r.Do(http.MethodGet, session, nil))))
	s.Saved = must(opencode.SavedLayer(must(r.Do(http.MethodGet, testkit.In(r.host.Directory, "/api/permission/saved"), nil))))
	for _, request := range []rulespool.Request{
		{Action: "shell", Resources: []string{"git status"}},
		{Action: "shell", Resources: []string{"ls", "git push"}},
		{Action: "read", Resources: []string{"a"}},
	} {
		want := testkit.Call[struct{ Effect rulespool.Effect }](r.Server, http.MethodPost, session+"/permission", request).Effect
		if got := must(p.Explain(s, request)); got.Decision.Effect != want {
			t.Errorf("%s: the server says %v, and Explain:\n%v", r.host.Directory, want, got)
		}
	}
}

func TestLiveGenerated(t *testing.T) {
	r := startRival(t, files{".config/opencode/opencode.json": `{"permission": {"read": {"~/.ssh/*": "deny"}}}`})
	total, refused := 0, 0
	for seed := *liveSeed; seed < *liveSeed+*liveProjects; seed++ {
		f := newGenerator(seed).project(*liveAgents)
		total += len(f)
		maps.DeleteFunc(f, func(name, content string) bool {
			_, err := opencode.Load(checkout(files{strings.TrimPrefix(name, "sub/"): content}))
			if errors.Is(err, opencode.ErrUnknowable) || errors.Is(err, rulespool.ErrLimit) {
				t.Logf("refused: %v", err)
				refused++
				return true
			}
			return false
		})
		r.compare(t, fmt.Sprint("seed", seed), f)
	}
	if t.Logf("%d files, of which %d were refused", total, refused); refused > total/25 {
		t.Error("too many were refused")
	}
}

func checkout(f files) opencode.Host {
	return opencode.Host{FS: f.disk(), Home: "/home/user", Directory: ".", Checkout: true}
}

// TestLiveCorners asks about what the generator seldom or never writes.
func TestLiveCorners(t *testing.T) {
	const rules = "permission:\n  edit: deny\n"
	agents := files{".opencode/agent/empty.md": "", ".opencode/agent/bom.md": "\uFEFF", ".opencode/agent/x.MD": "x"}
	for _, id := range []string{"__proto__", "😀", "\uFF5E", "a b", "a/b", "a-b", "a.md/c", ".hidden/d", "agents/e", "10", "9"} {
		agents[".opencode/agent/"+id+".md"] = "---\n" + rules + "---\n"
	}
	for i, front := range []string{
		"permission:\n  __proto__: deny\n  bash:\n    __proto__: ask\n", "__proto__: 1\n" + rules,
		"permission:\n  bash: {\n  \"*\": \"deny\",\n\"ls\": \"ask\"\n}\n", "permission: {\n\tedit: deny,\n\tbash: ask\n}\n",
		"permission:\n  edit: \"deny\"# why\n  bash: 'ask'# why\n", rules + "\tbash: deny\n", rules + "\t\n  bash: deny\n\t# why\n",
		"description: |\n  a\n  \tb\n" + rules, "description: a\n  \tb\n" + rules, "description: Use when: x\n  more\n" + rules,
		"description: \"\\ud83d\\ude00\"\npermission:\n  bash:\n    \"\\ud83d\\ude00\": deny\n    '\\ud83d\\ude00': ask\n",
		"description: Examples: <e>user: \"hi\" assistant: \"ho\"</e>" + strings.Repeat(" and so on", 200) + "\n" + rules,
		"description: " + strings.Repeat("word ", 300) + "then: this\n" + rules, "description: \"a\" b\n" + rules, "description: {{name}}\n" + rules,
		"description: !a\n" + rules, "description: !!str a\n" + rules, "description: `a` b\n" + rules, "description: - a\n" + rules, "x: {{name}}\n" + rules,
		"permission:\n  bash:\n    [a, b]: deny\n    ? c\n    : ask\n", "permission: 2020-01-02\n", "tools: 2020-01-02\n" + rules, "options: 2020-01-02\n" + rules,
		"request: 2020-01-02\n", "request: {body: {a: 2020-01-02}}\n", "request: {body: {a: [.inf]}}\n", "request: {headers: 2020-01-02}\n", "tools: [Read, Grep]\n", "tools: Read, Grep\n",
		"model: a/b\nvariant: 1\n", "model: a/\nvariant: b\n", "system: 1\n", "prompt: 1\n" + rules, "name: 1\n" + rules, "steps: 1:30\n", "steps: 0o7\n",
		"permission: {bash:{ls: deny}, edit:{}}\n", "x: {a:[b]}\n" + rules, "description:\n|\n  a\n", "name\u00a0: a: b\n" + rules,
		"text\n", "- a\n", "~\n", "# only\n", "#\n", "  " + "description: a\n  mode: all\n", "%YAML 1.1\n", rules + "...\n", rules + "...\nx: y\n",
	} {
		agents[fmt.Sprintf(".opencode/agent/front%d.md", i)] = "---\n" + front + "---\n"
	}
	for i, whole := range []string{"---", "---\n", "---x", "---xy", "---toml\n---\n", "---toml\na = 1\n---\n", "---YML\n" + rules, "---JSON\n{}\n---", "--- # c\n" + rules + "---\n",
		"---js\n# nothing\n---\n", "\uFEFF\uFEFF---\n" + rules, "---\r" + strings.ReplaceAll(rules, "\n", "\r") + "---\r", "---json\n{\"permission\": {\"__proto__\": \"deny\"}}\n---", "---json\n{\"a\": 1,}\n---", "---json\nnull\n---"} {
		agents[fmt.Sprintf(".opencode/agent/whole%d.md", i)] = whole
	}

	r := startRival(t, files{".config/opencode/opencode.json": `{"permission": {"glob": "ask"}}`})
	for name, f := range map[string]files{
		"markdown": agents,
		"links": {
			"common/x.md": "---\n" + rules, "common/c.json": `{"permission": {"bash": {"{file:note}": "deny"}}}`, "note": "here", "common/note": "there",
			"opencode.json": "-> common/c.json", "opencode.jsonc": "-> nowhere", "sub/opencode.json": "-> ../../.config/opencode/opencode.json",
			".opencode/agents/one": "-> ../../common", ".opencode/agents/two": "-> one", ".opencode/agents/y.md": "-> two/x.md", ".opencode/agents/z.md": "-> nowhere",
			".opencode/mode": "-> ../common", "sub/.opencode": "-> ../../.config/opencode",
		},
		"files for folders": {".opencode": "x", "sub/.opencode/agent": "x", "sub/.opencode/plugins": "x", "sub/.opencode/modes/a.md/b.md": "x"},
		"no default":        {"opencode.json": `{"agents": {"build": {"disabled": true}, "plan": {"hidden": true}}}`},
		"bare dash":         {"opencode.json": `{"plugins": ["-"]}`},
		"plugin forms":      {"opencode.json": `{"plugin": ["-*", ["opencode.plan", {}], ["opencode.agent"]], "plugins": [{"package": "opencode.config.*"}, {"package": "opencode.browser", "options": 1}]}`},
		"tokens":            {"opencode.json": "{\"permission\": {\"bash\": {\"{env:HOME}\": \"ask\", \"{file:~/none}{file:a}\": \"{env:WORD}\", \"{env:{env:WORD}}\": \"ask\"}}}", "a": "\uFEFF\u00a0x\u2028y\xff\u0085\n"},
	} {
		t.Run(name, func(t *testing.T) { r.compare(t, name, f) })
	}
}
