package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/live"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A fixSample is a model-labelled slip, with the effects that its mend must give.
type fixSample struct {
	Name     string
	Files    map[string]string
	AfterFix []Witness
}

func fixSamples(t testing.TB) []fixSample {
	data, err := os.ReadFile("testdata/mistakes.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var samples []fixSample
	for line := range bytes.Lines(data) {
		var s fixSample
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	return samples
}

func planFor(t testing.TB, host opencode.Host, o MendOptions) *Plan {
	t.Helper()
	plan, err := Mend(t.Context(), host, o)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// effectIn returns what the files do to a witness's call.
func effectIn(t testing.TB, files map[string]string, w Witness) rulespool.Effect {
	t.Helper()
	host := routeHost(files)
	if w.Directory != "" {
		host.Directory = w.Directory
	}
	project, err := load(host)
	if err != nil {
		t.Fatal(err)
	}
	a, err := project.Actor(w.Agent)
	if err != nil {
		t.Fatal(err)
	}
	d, err := a.Session.Evaluate(w.call())
	if err != nil {
		t.Fatal(err)
	}
	return d.Effect
}

func TestFixSamples(t *testing.T) {
	for _, s := range fixSamples(t) {
		after := mended(t, s.Files, MendOptions{})
		for _, w := range s.AfterFix {
			if got := effectIn(t, after, w); got != w.Effect {
				t.Errorf("%s: want %v, got %v from %q", s.Name, w, got, after)
			}
		}
		if strings.HasPrefix(s.Name, "clean-") && !maps.Equal(after, s.Files) {
			t.Errorf("%s: there is nothing to mend, but got %q", s.Name, after)
		}
		if again := planFor(t, routeHost(after), MendOptions{}); len(again.Edits) > 0 {
			t.Errorf("%s: a second run makes %v", s.Name, again.Edits)
		}
		for _, f := range planFor(t, routeHost(s.Files), MendOptions{}).Findings {
			if f.Fix == nil {
				continue
			}
			for _, c := range f.Fix.Changes {
				if effectIn(t, s.Files, c.Witness) != c.Before || effectIn(t, after, c.Witness) != c.Witness.Effect {
					t.Errorf("%s: it is not so that %v, and got %v before", s.Name, c.Witness, c.Before)
				}
			}
		}
	}
}

func TestFixesThatAreLeft(t *testing.T) {
	const deadAsk = `{"permission": {"bash": {"git push *": "ask", "git push -f *": "deny", "git *": "allow", "git push -f *x": "deny"}}}`
	for _, tt := range []struct {
		why    string
		files  map[string]string
		reason string
	}{
		{"an allow comes to count", map[string]string{"opencode.json": `{"permission": {"bash": {"*": "ask", "ls *": "Allow"}}}`}, "needs -only"},
		{
			"it loosens only in a folder below",
			map[string]string{
				".opencode/opencode.json": `{"permission": {"bash": {"ls -l *": "Ask"}}}`,
				"api/opencode.json":       `{"permission": {"bash": {"ls *": "deny", "cat *": "deny"}}}`,
			},
			"needs -only",
		},
		{
			"it offers a tool that was withheld",
			map[string]string{"opencode.json": `{"permission": {"bash": {"*": "deny", "rm *": "Deny"}}}`},
			"needs -only",
		},
		{
			"it cancels a policy",
			map[string]string{"opencode.json": `{"policies": [{"action": "tool.use", "resource": "shell:git *", "effect": "deny"},
				{"action": "tool.use", "resource": "shell:git log *", "effect": "Allow"}]}`},
			"needs -only",
		},
		{
			"a new agent can do more than the default one",
			map[string]string{
				"opencode.json":         `{"permission": {"webfetch": "deny"}}`,
				".opencode/agents/a.md": "---\npermission:\n  webfetch: allow\n  edit: Deny\n---\n",
			},
			"needs -only",
		},
		{
			"a case would fail",
			map[string]string{
				"opencode.json":   `{"permission": {"bash": {"rm *": "Deny"}}}`,
				"rulespool.jsonc": `{"cases": [{"tool": "shell", "input": "rm x", "expect": "allow"}]}`,
			},
			"new finding, case-fails",
		},
		{
			"the rule comes from a file",
			map[string]string{"opencode.json": `{"permission": {"bash": {"{file:p}": "deny", "*": "ask"}}}`, "p": "rm *"},
			"{env:} or {file:}",
		},
	} {
		plan := planFor(t, routeHost(tt.files), MendOptions{})
		if out := planText(t, plan); len(plan.Edits) > 0 || !strings.Contains(out, tt.reason) {
			t.Errorf("%s: want no edit, and %q in:\n%s", tt.why, tt.reason, out)
			continue
		}
		if tt.reason == "needs -only" {
			named := planFor(t, routeHost(tt.files), MendOptions{Only: []string{plan.Findings[0].ID}})
			if len(named.Edits) == 0 || !named.Findings[0].Fix.Loosens {
				t.Errorf("%s: with its id, got\n%s", tt.why, planText(t, named))
			}
		}
	}

	files := map[string]string{"opencode.json": deadAsk}
	id := planFor(t, routeHost(files), MendOptions{}).Mends[0]
	files["rulespool.jsonc"] = fmt.Sprintf(`{"waivers": [{"id": %q, "because": "meant"}]}`, id)
	if plan := planFor(t, routeHost(files), MendOptions{}); len(plan.Edits) > 0 || len(plan.Waived) != 1 {
		t.Errorf("a waived finding gives\n%s", planText(t, plan))
	}
}

func TestFixMovesTheDeniesAndLeavesTheAllows(t *testing.T) {
	files := map[string]string{"opencode.json": `{"permission": {"bash": {"ls *": "allow", "rm *": "deny", "*": "ask"}}}`}
	const want = `{"permission": {"bash": {"ls *": "allow", "*": "ask", "rm *": "deny"}}}`
	if got := mended(t, files, MendOptions{})["opencode.json"]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// On a whole machine, a finding has the ID that it has in the bare checkout, whatever home and global rules there are.
func TestFixKeepsTheIDsOfCheck(t *testing.T) {
	const config = `{"permission": {"read": {"~/.aws/key": "deny", "*": "ask"}}}`
	report, err := Run(t.Context(), routeHost(map[string]string{"opencode.json": config}), Options{})
	if err != nil {
		t.Fatal(err)
	}
	id := report.Findings[0].ID
	for _, global := range []string{"{}", `{"permission": {"read": {"*.pem": "deny"}}}`} {
		files := map[string]string{"work/opencode.json": config, "users/a/.config/opencode/opencode.json": global}
		machine := func() opencode.Host {
			return opencode.Host{FS: routeHost(files).FS, Home: "/users/a", Directory: "/work"}
		}
		if plan := planFor(t, machine(), MendOptions{}); !slices.Contains(plan.Mends, id) {
			t.Errorf("with %s, want %s in\n%s", global, id, planText(t, plan))
		}
		if plan := planFor(t, machine(), MendOptions{Only: []string{id}}); !slices.Equal(plan.Mends, []string{id}) {
			t.Errorf("with %s, -only gives\n%s", global, planText(t, plan))
		}
		files["work/rulespool.jsonc"] = fmt.Sprintf(`{"waivers": [{"id": %q, "because": "meant"}]}`, id)
		if plan := planFor(t, machine(), MendOptions{}); slices.Contains(plan.Mends, id) || len(plan.Waived) != 1 {
			t.Errorf("with %s, a waiver gives\n%s", global, planText(t, plan))
		}
	}
}

func planText(t testing.TB, p *Plan) string {
	var out strings.Builder
	if err := p.Write(&out, WriteOptions{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// generatedProject returns small files in every form, whose rules often overlap and slip.
func generatedProject(seed uint64) map[string]string {
	r := rand.New(rand.NewPCG(seed, 14))
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	effect := func() string { return pick("allow", "allow", "ask", "ask", "deny", "deny", "deny", "deny", "Deny") }
	pattern := func(action string) string {
		if action == "read" || action == "edit" || action == "write" {
			return pick("*", "*.env", "**/.env", "src/*", "./src/*", "src/a.go", "*.{go,md}", "docs", "7")
		}
		return pick("*", "git *", "git push *", "git push -f *", "git log *", "rm", "rm *", "* -f *", "npm run:*", "7")
	}
	some := func(item func() string) string {
		items := make([]string, 1+r.IntN(4))
		for i := range items {
			items[i] = item()
		}
		return strings.Join(items, pick(", ", ",\n", ", // why\n"))
	}
	v1 := func() string {
		return "{" + some(func() string {
			action := pick("bash", "bash", "shell", "read", "edit", "write", "*")
			if action == "*" || r.IntN(4) == 0 {
				return fmt.Sprintf("%q: %q", action, effect())
			}
			return fmt.Sprintf("%q: {%s}", action, some(func() string { return fmt.Sprintf("%q: %q", pattern(action), effect()) }))
		}) + "}"
	}
	v2 := func() string {
		return "[" + some(func() string {
			action := pick("shell", "shell", "shell", "bash", "read", "edit", "*")
			return fmt.Sprintf(`{"action": %q, "resource": %q, "effect": %q}`, action, pattern(action), effect())
		}) + "]"
	}
	config := func() string {
		return "{" + pick(`"permission": `+v1(), `"permissions": `+v2()) + pick("", "", `, "tools": {"bash": false, "write": true}`) +
			pick("", `, "agent": {"a": {"tools": {"edit": false}, "permission": `+v1()+"}}", `, "agents": {"plan": {"permissions": `+v2()+"}}") +
			pick("", "", `, "policies": [{"action": "tool.use", "resource": "shell:git push *", "effect": "deny"}]`) + "}\n"
	}
	files := map[string]string{"opencode.jsonc": config(), "docs/a.md": "", ".env": "", "sub/x": ""}
	if r.IntN(3) == 0 {
		files[pick(".opencode/opencode.json", "sub/opencode.json")] = config()
	}
	if r.IntN(3) == 0 {
		front := "---\npermission:\n  bash:\n"
		for _, p := range []string{"git push *", pick("git *", "rm *"), pick("*", "git log *")} {
			front += fmt.Sprintf("    %q: %s\n", p, effect())
		}
		files[".opencode/agents/a.md"] = front + "---\n"
	}
	return files
}

// generatedCalls are tried one by one, as a witness that owes nothing to the proofs.
func generatedCalls() []toolcall.Call {
	about := func(tool, subject string) toolcall.Call {
		call, _ := toolcall.NewCall(tool, subject) // each of these has a subject
		return call
	}
	var calls []toolcall.Call
	for _, command := range []string{"git", "git push", "git push -f x", "git log -f x", "git status", "rm", "rm -f x", "ls", "7", "npm run:x", "npm run x", "cd src"} {
		calls = append(calls, toolcall.Command(command))
	}
	for _, path := range []string{".env", "a/.env", "src/a.go", "src/b.env", "x.{go,md}", "README.md", "docs", "docs/a.md", "7", "x"} {
		calls = append(calls, about("read", path), about("edit", path))
	}
	return append(calls, about("webfetch", "https://example.com/"), about("subagent", "general"))
}

// eachVerdict calls f with the effects of each call, for each agent that two sets of files both have.
func eachVerdict(t *testing.T, before, after opencode.Host, f func(what string, was, now rulespool.Effect)) {
	for _, dir := range []string{".", "sub"} {
		before.Directory, after.Directory = dir, dir
		x, errBefore := load(before)
		y, errAfter := load(after)
		if err := errors.Join(errBefore, errAfter); err != nil {
			t.Fatal(err)
		}
		for _, a := range x.Actors() {
			b, err := y.Actor(a.Agent)
			if err != nil {
				t.Fatal(err)
			}
			for _, call := range generatedCalls() {
				was, _ := a.Session.Evaluate(call)
				now, _ := b.Session.Evaluate(call)
				f(fmt.Sprint(call, " by ", a.Agent, " in ", dir), was.Effect, now.Effect)
			}
		}
	}
}

func TestNoDefaultFixLoosens(t *testing.T) {
	changed := 0
	for seed := range uint64(*mendSeeds) {
		before := generatedProject(seed)
		after := mended(t, before, MendOptions{})
		if maps.Equal(before, after) {
			continue
		}
		changed++
		eachVerdict(t, routeHost(before), routeHost(after), func(what string, was, now rulespool.Effect) {
			if now < was {
				t.Fatalf("seed %d: %s goes from %v to %v\n%q\n%q", seed, what, was, now, before, after)
			}
		})
		if again := mended(t, after, MendOptions{}); !maps.Equal(again, after) {
			t.Fatalf("seed %d: a second run changes more\n%q\n%q\n%q", seed, before, after, again)
		}
		if strings.Count(fmt.Sprint(after), "// why") != strings.Count(fmt.Sprint(before), "// why") && after[".opencode/agents/a.md"] == "" {
			t.Fatalf("seed %d: the comments differ\n%q\n%q", seed, before, after)
		}
	}
	if changed < *mendSeeds/3 {
		t.Errorf("only %d projects were mended", changed)
	}
}

func TestNoSimplificationChangesAVerdict(t *testing.T) {
	changed := 0
	for seed := range uint64(*mendSeeds) {
		before := generatedProject(seed)
		after := mended(t, before, MendOptions{Simplify: true})
		if maps.Equal(before, after) {
			continue
		}
		changed++
		was, now := routeHost(before), routeHost(after)
		was.Global = opencode.Folder{FS: routeHost(map[string]string{"g/opencode.json": generatedProject(^seed)["opencode.jsonc"]}).FS, Path: "/g"}
		now.Global = was.Global
		eachVerdict(t, was, now, func(what string, was, now rulespool.Effect) {
			if now != was {
				t.Fatalf("seed %d: %s goes from %v to %v\n%q\n%q", seed, what, was, now, before, after)
			}
		})
		x, _ := load(was)
		y, _ := load(now)
		for _, a := range x.Actors() {
			b, _ := y.Actor(a.Agent)
			if changes, err := analysis.Diff(t.Context(), a.Session.Snapshot(), b.Session.Snapshot()); err != nil || len(changes) > 0 {
				t.Fatalf("seed %d: %v, %v\n%q\n%q", seed, changes, err, before, after)
			}
		}
		if again := mended(t, after, MendOptions{Simplify: true}); !maps.Equal(again, after) {
			t.Fatalf("seed %d: a second run changes more\n%q\n%q\n%q", seed, before, after, again)
		}
	}
	if changed < *mendSeeds/3 {
		t.Errorf("only %d projects were simplified", changed)
	}
}

// onDisk writes files to a new folder, and returns it with its host.
func onDisk(t *testing.T, files map[string]string) (string, opencode.Host) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, routeHost(files).FS); err != nil {
		t.Fatal(err)
	}
	host, err := opencode.CheckoutHost(dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir, host
}

func wantOnDisk(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, name))
			got[name] = string(data)
		}
		return err
	})
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("the files are %q, %v; want %q", got, err, want)
	}
}

func TestGitTakesThePatch(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	const (
		dead   = "\"permission\": {\"bash\": {\n\"rm *\": \"deny\",\n\"*\": \"ask\"}}"
		secret = `"provider": {"p": {"options": {"apiKey": "canary"}}}`
		front  = "---\npermission:\n  edit: Deny\n---\n"
	)
	projects := []map[string]string{
		{"opencode.json": "\uFEFF{" + strings.ReplaceAll(dead, "\n", "\r\n") + "}"},
		{"opencode.json": "{" + secret + ",\n" + dead + ",\n\"model\": \"a/b\",\n" + secret + "}\n"},
		{"opencode.json": "{" + dead + ",\n" + secret + "}\n"},
		{"opencode.json": "{" + dead + "\n// canary\n}\n"},
		{"opencode.json": "{" + secret + "," + strings.ReplaceAll(dead, "\n", "") + "}"},
		{"opencode.json": "{" + dead + " // \x1b[2J ##[canary] \xff\n}"},
		{"rulespool.jsonc": `{"claims": [{"action": "websearch", "resource": "*", "atLeast": "ask"}]}`, ".opencode/agents/a.md": front},
		{".opencode/agents/a é #1.md": front},
	}
	if runtime.GOOS != "windows" {
		projects = append(projects, map[string]string{".opencode/agents/\"a\\\n--- b.md": front})
	}
	for seed := range uint64(10) {
		projects = append(projects, generatedProject(seed))
	}
	for _, files := range projects {
		dir, host := onDisk(t, files)
		plan := planFor(t, host, MendOptions{})
		patch := planText(t, plan)
		if len(plan.Edits) == 0 && files["docs/a.md"] == "" && len(files) > 2 {
			continue
		}
		var data bytes.Buffer
		if err := plan.Write(&data, WriteOptions{Format: JSON}); err != nil || strings.Contains(plan.Patch()+data.String(), "canary") {
			t.Errorf("a secret shows, or %v:\n%s", err, patch)
		}
		apply := exec.CommandContext(t.Context(), "git", "-c", "core.autocrlf=false", "apply")
		apply.Dir, apply.Stdin = dir, strings.NewReader(patch)
		if out, err := apply.CombinedOutput(); err != nil {
			t.Errorf("git apply: %s\n%s", out, patch)
		}
		wantOnDisk(t, dir, mended(t, files, MendOptions{}))
	}
}

func TestApply(t *testing.T) {
	files := map[string]string{
		"opencode.json": `{"permission": {"edit": "Deny"}}`, ".opencode/agents/a.md": "---\npermission:\n  webfetch: Deny\n---\n",
	}
	dir, host := onDisk(t, files)
	config := filepath.Join(dir, "opencode.json")
	plan := planFor(t, host, MendOptions{})
	meanwhile := maps.Clone(files)
	meanwhile["opencode.json"] += "\n"
	if err := os.WriteFile(config, []byte(meanwhile["opencode.json"]), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := plan.Apply(dir); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
	wantOnDisk(t, dir, meanwhile)

	if err := os.Chmod(config, 0o640); err != nil {
		t.Fatal(err)
	}
	plan = planFor(t, host, MendOptions{})
	if err := plan.Apply(dir); err != nil || plan.Failed() || len(plan.Fixed) == 0 {
		t.Errorf("got %v, and\n%s", err, planText(t, plan))
	}
	wantOnDisk(t, dir, mended(t, meanwhile, MendOptions{}))
	if info, err := os.Stat(config); err != nil || info.Mode() != 0o640 && runtime.GOOS != "windows" {
		t.Errorf("the mode is not kept: %v, %v", info.Mode(), err)
	}

	dir, host = onDisk(t, files)
	plan = planFor(t, host, MendOptions{})
	moved := filepath.Join(t.TempDir(), "moved")
	if err := errors.Join(os.Rename(filepath.Join(dir, ".opencode"), moved), os.Symlink(moved, filepath.Join(dir, ".opencode"))); err != nil {
		t.Skip(err)
	}
	if _, err := os.Readlink(filepath.Join(dir, ".opencode")); err != nil {
		t.Skip("Wine reports a link as made, and makes none:", err)
	}
	if err := plan.Apply(dir); err == nil || !strings.Contains(err.Error(), "link") {
		t.Errorf("a folder became a link, but got %v", err)
	}
}

// TestLiveMendedFiles has the real server build each agent's rules from mended and from simplified files.
func TestLiveMendedFiles(t *testing.T) {
	home := t.TempDir()
	server := live.Start(t, home)
	samples := fixSamples(t)
	for seed := range uint64(20) {
		samples = append(samples, fixSample{Name: fmt.Sprint("seed", seed), Files: generatedProject(seed)})
	}
	for i, s := range samples {
		files := mended(t, s.Files, MendOptions{})
		if i%2 == 0 {
			files = mended(t, files, MendOptions{Simplify: true})
		}
		if maps.Equal(files, s.Files) {
			continue
		}
		dir := filepath.Join(home, s.Name)
		if err := os.CopyFS(dir, routeHost(files).FS); err != nil {
			t.Fatal(err)
		}
		host := routeHost(files)
		host.Home = home
		project, err := load(host)
		if err != nil {
			t.Fatal(err)
		}
		export := server.Agents(dir)
		for _, a := range project.Actors() {
			built, err := opencode.AgentLayer(export, a.Agent)
			if want := a.Session.Snapshot().Agent; err != nil || !slices.Equal(built.Rules(), want.Rules()) {
				t.Errorf("%s: for %s the server builds %v, %v; want %v", s.Name, a.Agent, built, err, want)
			}
		}
		for _, w := range s.AfterFix {
			if got := effectIn(t, files, w); got != w.Effect {
				t.Errorf("%s: want %v, got %v", s.Name, w, got)
			}
		}
	}
}
