package check_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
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
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

var (
	mendFolder = flag.String("mend", "", "a `folder` with a project for BenchmarkMendFolder")
	mendSeeds  = flag.Int("mend.seeds", 60, "how many projects to generate for fix")
)

func TestFixSamples(t *testing.T) {
	t.Parallel()
	for _, s := range mistakeSamples(t) {
		after := mended(t, s.Files, check.MendOptions{})
		for _, w := range s.AfterFix {
			if got := replay(t, after.host(), w); got != w.Effect {
				t.Errorf("%s: want %v, got %v from %q", s.Name, w, got, after)
			}
		}
		if strings.HasPrefix(s.Name, "clean-") && !maps.Equal(after, s.Files) {
			t.Errorf("%s: there is nothing to mend, but got %q", s.Name, after)
		}
		if again := planOf(t, after.host(), check.MendOptions{}); len(again.Edits) > 0 {
			t.Errorf("%s: a second run makes %v", s.Name, again.Edits)
		}
		for _, f := range planOf(t, s.Files.host(), check.MendOptions{}).Findings {
			if f.Fix == nil {
				continue
			}
			for _, c := range f.Fix.Changes {
				if replay(t, s.Files.host(), c.Witness) != c.Before || replay(t, after.host(), c.Witness) != c.Witness.Effect {
					t.Errorf("%s: it is not so that %v, and got %v before", s.Name, c.Witness, c.Before)
				}
			}
		}
	}
}

func TestFixesThatAreLeft(t *testing.T) {
	t.Parallel()
	const deadAsk = `{"permission": {"bash": {"git push *": "ask", "git push -f *": "deny", "git *": "allow", "git push -f *x": "deny"}}}`
	for _, tt := range []struct {
		why    string
		files  tree
		reason string
	}{
		{"an allow comes to count", configured(`{"permission": {"bash": {"*": "ask", "ls *": "Allow"}}}`), "needs -only"},
		{
			"it loosens only in a folder below",
			tree{
				".opencode/opencode.json": `{"permission": {"bash": {"ls -l *": "Ask"}}}`,
				"api/opencode.json":       `{"permission": {"bash": {"ls *": "deny", "cat *": "deny"}}}`,
			},
			"needs -only",
		},
		{
			"it offers a tool that was withheld",
			configured(`{"permission": {"bash": {"*": "deny", "rm *": "Deny"}}}`),
			"needs -only",
		},
		{
			"it cancels a policy",
			configured(`{"policies": [{"action": "tool.use", "resource": "shell:git *", "effect": "deny"},
				{"action": "tool.use", "resource": "shell:git log *", "effect": "Allow"}]}`),
			"needs -only",
		},
		{
			"a new agent can do more than the default one",
			tree{
				"opencode.json":         `{"permission": {"webfetch": "deny"}}`,
				".opencode/agents/a.md": "---\npermission:\n  webfetch: allow\n  edit: Deny\n---\n",
			},
			"needs -only",
		},
		{
			"a case would fail",
			tree{
				"opencode.json":   `{"permission": {"bash": {"rm *": "Deny"}}}`,
				"rulespool.jsonc": `{"cases": [{"tool": "shell", "input": "rm x", "expect": "allow"}]}`,
			},
			"new finding, case-fails",
		},
		{
			"the rule comes from a file",
			tree{"opencode.json": `{"permission": {"bash": {"{file:p}": "deny", "*": "ask"}}}`, "p": "rm *"},
			"{env:} or {file:}",
		},
	} {
		plan := planOf(t, tt.files.host(), check.MendOptions{})
		if out := textOf(t, plan); len(plan.Edits) > 0 || !strings.Contains(out, tt.reason) {
			t.Errorf("%s: want no edit, and %q in:\n%s", tt.why, tt.reason, out)
			continue
		}
		if tt.reason == "needs -only" {
			named := planOf(t, tt.files.host(), check.MendOptions{Only: []string{plan.Findings[0].ID}})
			if len(named.Edits) == 0 || !named.Findings[0].Fix.Loosens {
				t.Errorf("%s: with its id, got\n%s", tt.why, textOf(t, named))
			}
		}
	}

	files := configured(deadAsk)
	id := planOf(t, files.host(), check.MendOptions{}).Mends[0]
	files["rulespool.jsonc"] = fmt.Sprintf(`{"waivers": [{"id": %q, "because": "meant"}]}`, id)
	if plan := planOf(t, files.host(), check.MendOptions{}); len(plan.Edits) > 0 || len(plan.Waived) != 1 {
		t.Errorf("a waived finding gives\n%s", textOf(t, plan))
	}
}

func TestPlanSaysWhenThereIsNothingToDo(t *testing.T) {
	t.Parallel()
	plan := planOf(t, withRules("deny shell git push *").host(), check.MendOptions{})
	if text := textOf(t, plan); plan.Patch() != "" || !strings.Contains(text, "Nothing to change") {
		t.Errorf("got:\n%s", text)
	}
}

func TestFixMovesTheDeniesAndLeavesTheAllows(t *testing.T) {
	t.Parallel()
	files := configured(`{"permission": {"bash": {"ls *": "allow", "rm *": "deny", "*": "ask"}}}`)
	const want = `{"permission": {"bash": {"ls *": "allow", "*": "ask", "rm *": "deny"}}}`
	if got := mended(t, files, check.MendOptions{})["opencode.json"]; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// On a whole machine, a finding has the ID that it has in the bare checkout, whatever home and global rules there are.
func TestFixKeepsTheIDsOfCheck(t *testing.T) {
	t.Parallel()
	const config = `{"permission": {"read": {"~/.aws/key": "deny", "*": "ask"}}}`
	id := mistakesIn(t, configured(config))[0].ID
	for _, global := range []string{"{}", `{"permission": {"read": {"*.pem": "deny"}}}`} {
		files := tree{"work/opencode.json": config, "users/a/.config/opencode/opencode.json": global}
		machine := func() opencode.Host { return files.machine("/users/a", "/work") }
		if plan := planOf(t, machine(), check.MendOptions{}); !slices.Contains(plan.Mends, id) {
			t.Errorf("with %s, want %s in\n%s", global, id, textOf(t, plan))
		}
		if plan := planOf(t, machine(), check.MendOptions{Only: []string{id}}); !slices.Equal(plan.Mends, []string{id}) {
			t.Errorf("with %s, -only gives\n%s", global, textOf(t, plan))
		}
		files["work/rulespool.jsonc"] = fmt.Sprintf(`{"waivers": [{"id": %q, "because": "meant"}]}`, id)
		if plan := planOf(t, machine(), check.MendOptions{}); slices.Contains(plan.Mends, id) || len(plan.Waived) != 1 {
			t.Errorf("with %s, a waiver gives\n%s", global, textOf(t, plan))
		}
	}
}

// generatedProject returns small files in every form, whose rules often overlap and slip.
func generatedProject(seed uint64) tree {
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
	files := tree{"opencode.jsonc": config(), "docs/a.md": "", ".env": "", "sub/x": ""}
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
	var calls []toolcall.Call
	for _, command := range []string{"git", "git push", "git push -f x", "git log -f x", "git status", "rm", "rm -f x", "ls", "7", "npm run:x", "npm run x", "cd src"} {
		calls = append(calls, toolcall.Command(command))
	}
	for _, path := range []string{".env", "a/.env", "src/a.go", "src/b.env", "x.{go,md}", "README.md", "docs", "docs/a.md", "7", "x"} {
		calls = append(calls, callOf("read", path), callOf("edit", path))
	}
	return append(calls, callOf("webfetch", "https://example.com/"), callOf("subagent", "general"))
}

// eachVerdict calls f with the effects of each call, for each agent that two sets of files both have.
func eachVerdict(t *testing.T, before, after opencode.Host, f func(what string, was, now rulespool.Effect)) {
	for _, dir := range []string{".", "sub"} {
		before.Directory, after.Directory = dir, dir
		x, y := projectOf(t, before), projectOf(t, after)
		for _, agent := range actingAgents(x) {
			a, b := sessionOf(t, x, agent), sessionOf(t, y, agent)
			for _, call := range generatedCalls() {
				was, _ := a.Evaluate(call)
				now, _ := b.Evaluate(call)
				f(fmt.Sprint(call, " by ", agent, " in ", dir), was.Effect, now.Effect)
			}
		}
	}
}

func TestNoDefaultFixLoosens(t *testing.T) {
	t.Parallel()
	changed := 0
	for seed := range uint64(*mendSeeds) {
		before := generatedProject(seed)
		after := mended(t, before, check.MendOptions{})
		if maps.Equal(before, after) {
			continue
		}
		changed++
		eachVerdict(t, before.host(), after.host(), func(what string, was, now rulespool.Effect) {
			if now < was {
				t.Fatalf("seed %d: %s goes from %v to %v\n%q\n%q", seed, what, was, now, before, after)
			}
		})
		if again := mended(t, after, check.MendOptions{}); !maps.Equal(again, after) {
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
	t.Parallel()
	changed := 0
	for seed := range uint64(*mendSeeds) {
		before := generatedProject(seed)
		after := mended(t, before, check.MendOptions{Simplify: true})
		if maps.Equal(before, after) {
			continue
		}
		changed++
		global := configured(generatedProject(^seed)["opencode.jsonc"])
		was, now := before.hostWith(global), after.hostWith(global)
		eachVerdict(t, was, now, func(what string, was, now rulespool.Effect) {
			if now != was {
				t.Fatalf("seed %d: %s goes from %v to %v\n%q\n%q", seed, what, was, now, before, after)
			}
		})
		x, y := projectOf(t, was), projectOf(t, now)
		for _, agent := range actingAgents(x) {
			a, b := sessionOf(t, x, agent), sessionOf(t, y, agent)
			if changes, err := analysis.Diff(t.Context(), a.Snapshot(), b.Snapshot()); err != nil || len(changes) > 0 {
				t.Fatalf("seed %d: %v, %v\n%q\n%q", seed, changes, err, before, after)
			}
		}
		if again := mended(t, after, check.MendOptions{Simplify: true}); !maps.Equal(again, after) {
			t.Fatalf("seed %d: a second run changes more\n%q\n%q\n%q", seed, before, after, again)
		}
	}
	if changed < *mendSeeds/3 {
		t.Errorf("only %d projects were simplified", changed)
	}
}

// onDisk writes files to a new folder, and returns it with its host.
func onDisk(t *testing.T, files tree) (string, opencode.Host) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, files.disk()); err != nil {
		t.Fatal(err)
	}
	host, err := opencode.CheckoutHost(dir)
	if err != nil {
		t.Fatal(err)
	}
	return dir, host
}

func wantOnDisk(t *testing.T, dir string, want tree) {
	t.Helper()
	got := tree{}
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
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	const (
		dead   = "\"permission\": {\"bash\": {\n\"rm *\": \"deny\",\n\"*\": \"ask\"}}"
		secret = `"provider": {"p": {"options": {"apiKey": "canary"}}}`
		front  = "---\npermission:\n  edit: Deny\n---\n"
		claim  = `{"claims": [{"action": "websearch", "resource": "*", "atLeast": "ask"}]}`
	)
	type row struct {
		why   string
		files tree
		// unshowable means that git needs a line which must not be shown, so the answer may point to -write.
		unshowable bool
	}
	rows := []row{
		{"a BOM and CRLF", configured("\uFEFF{" + strings.ReplaceAll(dead, "\n", "\r\n") + "}"), false},
		{"secrets lie near the edit", settings(secret, dead, `"model": "a/b"`, secret), false},
		{"a secret follows it", configured("{" + dead + ",\n" + secret + "}\n"), true},
		{"a comment follows it", configured("{" + dead + "\n// canary\n}\n"), true},
		{"a secret is on its line", configured("{" + secret + "," + strings.ReplaceAll(dead, "\n", "") + "}"), true},
		{"its line would command a terminal", configured("{" + dead + " // \x1b[2J ##[canary] \xff\n}"), true},
		{"a file is made", tree{"rulespool.jsonc": claim, ".opencode/agents/a.md": front}, false},
		{"a name with spaces", tree{".opencode/agents/a é #1.md": front}, false},
	}
	if runtime.GOOS != "windows" {
		rows = append(rows, row{"a name like a patch's header", tree{".opencode/agents/\"a\\\n--- b.md": front}, false})
	}
	for seed := range uint64(10) {
		if files := generatedProject(seed); !maps.Equal(mended(t, files, check.MendOptions{}), files) {
			rows = append(rows, row{fmt.Sprint("generated from ", seed), files, false})
		}
	}
	for _, tt := range rows {
		t.Run(tt.why, func(t *testing.T) {
			dir, host := onDisk(t, tt.files)
			plan := planOf(t, host, check.MendOptions{})
			text := textOf(t, plan)
			if strings.Contains(plan.Patch()+written(t, plan, check.WriteOptions{Format: check.JSON}), "canary") {
				t.Errorf("a secret shows:\n%s", text)
			}
			isLeftOut := func(e check.Edit) bool { return !strings.Contains(plan.Patch(), " b/"+e.File+"\n") }
			if i := slices.IndexFunc(plan.Edits, isLeftOut); tt.unshowable && i >= 0 {
				if !strings.Contains(text, plan.Edits[i].File) || !strings.Contains(text, "-write") {
					t.Errorf("the patch lacks %s, and nothing says to use -write:\n%s", plan.Edits[i].File, text)
				}
				return
			}
			apply := exec.CommandContext(t.Context(), "git", "-c", "core.autocrlf=false", "apply")
			apply.Dir, apply.Stdin = dir, strings.NewReader(text)
			if out, err := apply.CombinedOutput(); err != nil {
				t.Errorf("git apply: %s\n%s", out, text)
			}
			wantOnDisk(t, dir, mended(t, tt.files, check.MendOptions{}))
		})
	}
}

func TestApply(t *testing.T) {
	t.Parallel()
	files := tree{
		"opencode.json": `{"permission": {"edit": "Deny"}}`, ".opencode/agents/a.md": "---\npermission:\n  webfetch: Deny\n---\n",
	}
	dir, host := onDisk(t, files)
	config := filepath.Join(dir, "opencode.json")
	plan := planOf(t, host, check.MendOptions{})
	meanwhile := maps.Clone(files)
	meanwhile["opencode.json"] += "\n"
	if err := os.WriteFile(config, []byte(meanwhile["opencode.json"]), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := plan.Apply(dir); !errors.Is(err, check.ErrChanged) {
		t.Errorf("got %v, want ErrChanged", err)
	}
	wantOnDisk(t, dir, meanwhile)

	if err := os.Chmod(config, 0o640); err != nil {
		t.Fatal(err)
	}
	plan = planOf(t, host, check.MendOptions{})
	if err := plan.Apply(dir); err != nil || plan.Failed() || len(plan.Fixed) == 0 {
		t.Errorf("got %v, and\n%s", err, textOf(t, plan))
	}
	wantOnDisk(t, dir, mended(t, meanwhile, check.MendOptions{}))
	if info, err := os.Stat(config); err != nil || info.Mode() != 0o640 && runtime.GOOS != "windows" {
		t.Errorf("the mode is not kept: %v, %v", info.Mode(), err)
	}

	dir, host = onDisk(t, files)
	plan = planOf(t, host, check.MendOptions{})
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

func BenchmarkMendFolder(b *testing.B) {
	if *mendFolder == "" {
		b.Skip("give -mend")
	}
	host, err := opencode.CheckoutHost(*mendFolder)
	if err != nil {
		b.Fatal(err)
	}
	b.Run("check", func(b *testing.B) {
		for b.Loop() {
			if _, err := check.Run(b.Context(), host, check.Options{}); err != nil {
				b.Fatal(err)
			}
		}
	})
	for name, o := range map[string]check.MendOptions{"fix": {}, "simplify": {Simplify: true}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := check.Mend(b.Context(), host, o); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestPlanFromJSONDoesNotPanic(t *testing.T) {
	t.Parallel()
	plan, err := check.Mend(t.Context(), withRules("deny shell git push *", "allow shell git *").host(), check.MendOptions{})
	if err != nil {
		t.Fatal(err)
	}
	var written bytes.Buffer
	var read check.Plan
	if err := errors.Join(plan.Write(&written, check.WriteOptions{Format: check.JSON}), json.Unmarshal(written.Bytes(), &read)); err != nil {
		t.Fatal(err)
	}
	for _, format := range []check.Format{check.Text, check.JSON, check.Markdown, check.SARIF, check.GitHub} {
		if err := read.Write(io.Discard, check.WriteOptions{Format: format}); err != nil {
			t.Errorf("as %v: %v", format, err)
		}
	}
	if !strings.Contains(read.Patch(), "opencode.json") {
		t.Errorf("the patch does not name the file: %q", read.Patch())
	}
	if err := read.Apply(t.TempDir()); err == nil {
		t.Error("edits that were verified on unknown files were applied")
	}
	if err := new(check.Plan).Apply(t.TempDir()); err != nil {
		t.Errorf("a plan with no edits: %v", err)
	}
}
