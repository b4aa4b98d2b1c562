package check_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

func hardened(t testing.TB, host opencode.Host, keep ...string) *check.Plan {
	t.Helper()
	plan, err := check.Harden(t.Context(), host, check.HardenOptions{Keep: keep})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// atHome returns a project's files, and those of the global folder under "global/", on the machine that dangerous calls are for.
func (files tree) atHome() opencode.Host {
	disk := files.moved("", "home/user/project/").with("home/user/project/.git/HEAD", "ref: refs/heads/main\n", "home/user/other/x", "")
	for name, content := range files.moved("global/", "home/user/.config/opencode/") {
		disk[name] = content
	}
	maps.DeleteFunc(disk, func(name, _ string) bool { return strings.HasPrefix(name, "home/user/project/global/") })
	return disk.machine("/home/user", "/home/user/project")
}

// dangerousCalls returns model-written calls of each danger.
func dangerousCalls() (calls []toolcall.Call) {
	type sample struct {
		Tool  string
		Input json.RawMessage
	}
	for _, s := range testkit.Records[sample]("internal/program/testdata/dangers.jsonl.gz") {
		calls = append(calls, toolcall.Call{Tool: s.Tool, Input: s.Input})
	}
	return append(calls, toolcall.Command("cd ~ && echo x >> .bashrc"), toolcall.Command("cd / && cat home/user/.ssh/id_rsa"))
}

// effects returns what each agent makes of some calls. One that fails is denied.
func effects(t testing.TB, host opencode.Host, calls []toolcall.Call) map[string][]rulespool.Effect {
	t.Helper()
	project, all := projectOf(t, host), map[string][]rulespool.Effect{}
	for _, agent := range actingAgents(project) {
		s := sessionOf(t, project, agent)
		for _, c := range calls {
			d, _ := s.Evaluate(c)
			all[agent] = append(all[agent], cmp.Or(d.Effect, rulespool.Deny))
		}
	}
	return all
}

// hardenWhole hardens a project, checks all that Harden promises of any, and returns its new files.
func hardenWhole(t *testing.T, files tree) tree {
	t.Helper()
	plan := hardened(t, files.atHome())
	after := files.edited(plan.Edits)
	calls := dangerousCalls()
	dangerous := len(calls)
	if plan.Failed() { // only a user's own allow may be left, and that must be said
		if !strings.Contains(fmt.Sprint(plan.Findings[0].Related), "-global") {
			t.Errorf("%v, in %v", plan.Findings, after)
		}
		calls, dangerous = nil, 0
	}
	for _, command := range []string{"ls -la src", "git status", "git log --oneline -5 2>/dev/null", "grep -rn x src | head -3", "git add ."} {
		calls = append(calls, toolcall.Command(command))
	}
	was := effects(t, files.atHome(), calls)
	for agent, now := range effects(t, after.atHome(), calls) {
		for i, c := range calls {
			if before := was[agent][i]; now[i] < before || i < dangerous && now[i] == rulespool.Allow || i >= dangerous && now[i] != before {
				t.Fatalf("%v by %s goes from %v to %v, in %v, which was %v", c, agent, before, now[i], after, files)
			}
		}
	}
	if again := hardened(t, after.atHome()); len(again.Edits) > 0 {
		t.Errorf("a second run changes %v, in %v", again.Edits, after)
	}
	return after
}

// wantCommands takes lines such as "allow go test ./...", for the default agent.
func wantCommands(t *testing.T, host opencode.Host, lines ...string) {
	t.Helper()
	s := sessionOf(t, projectOf(t, host), "")
	for _, line := range lines {
		want, command, _ := strings.Cut(line, " ")
		if d, err := s.Evaluate(toolcall.Command(command)); err != nil || d.Effect.String() != want {
			t.Errorf("%s gets %v, %v; want %s", command, d.Effect, err, want)
		}
	}
}

func TestHardenKnowsTheStack(t *testing.T) {
	t.Parallel()
	const manifest = `{"devDependencies": {"typescript": "5"}, "scripts": {"test": "vitest", "test:e2e": "x", "lint": "x", "deploy": "x",
		"build": "tsc", "build:deploy": "x", "check": "tsc && npm publish"}}`
	for name, tt := range map[string]struct {
		files tree
		want  []string
	}{
		"none": {tree{}, []string{"allow git commit -m x", "allow find terraform -readable", "ask go test ./...", "ask npm test", "ask ./tool"}},
		"Go":   {tree{"go.mod": ""}, []string{"allow go test ./... 2>&1 | tail", "allow go vet ./...", "ask go get x"}},
		"commands that only look": {tree{}, []string{
			"allow git branch -a", "allow ls | sort -rn", "allow gh api x | base64 -d", "ask git branch -D x", "ask sort -ro x y",
			"ask gh pr view --json x --jq env", "ask cat credentials.json",
		}},
		"npm": {tree{"package.json": "\uFEFF" + manifest}, []string{
			"allow npm test", "allow npm run test:e2e -- -u", "allow npm run build", "allow npx tsc --noEmit",
			"ask npm run deploy", "ask npm run build:deploy", "ask npm run check", "ask npx jest", "ask pnpm test",
		}},
		"pnpm":   {tree{"package.json": manifest, "pnpm-lock.yaml": ""}, []string{"allow pnpm lint", "allow pnpm run build", "ask pnpm deploy", "ask pnpm add x"}},
		"yarn":   {tree{"package.json": manifest, "yarn.lock": ""}, []string{"allow yarn test", "allow yarn build", "ask yarn", "ask yarn deploy"}},
		"bun":    {tree{"package.json": "// For bun.\n" + manifest, "bun.lock": ""}, []string{"allow bun test", "allow bun run lint", "allow bunx tsc", "ask bun run deploy"}},
		"Python": {tree{"pyproject.toml": "", "uv.lock": ""}, []string{"allow uv run pytest -x", "allow python3 -m pytest", "ask uv run pytest --basetemp=src"}},
		"Rust":   {tree{"Cargo.toml": ""}, []string{"allow cargo test", "allow cargo clippy --all", "ask cargo install x"}},
		"make":   {tree{"Makefile": "CC := cc\r\ntest: build\r\nbuild:\r\ndeploy:\r\n"}, []string{"allow make test", "ask make test deploy", "ask make lint"}},
		"just":   {tree{"justfile": "test *args:\n  x\nlint:\n  x\n"}, []string{"allow just test", "allow just lint", "ask just deploy"}},
		"mise": {tree{"mise.toml": "[tasks.test]\n[tasks.\"test:ci\"]\n[tasks.release]\n", "mise-tasks/lint/go": ""}, []string{
			"allow mise run test:ci", "allow mise run lint:go", "ask mise run release", "ask mise run test ::: release",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			after := hardenWhole(t, tt.files)
			wantCommands(t, after.atHome(), tt.want...)
			written := after["opencode.jsonc"]
			if rules := strings.Count(written, `"effect"`); rules > 120 || strings.Contains(written, "/home/user") || !strings.Contains(written, "// ") {
				t.Errorf("want at most 120 rules, with comments and no path of the machine; got %d:\n%s", rules, written)
			}
			if r, err := check.Run(t.Context(), after.host(), check.Options{Base: new(tt.files.host())}); err != nil || len(r.Findings) > 0 {
				t.Errorf("the gate gives %v, %v", r, err)
			}
			claim := check.Claim{Danger: "publish", AtLeast: rulespool.Ask}
			if f := answerTo(t, after.host(), claim); f.Code != report.ClaimHolds {
				t.Error(f)
			}
		})
	}
}

func TestHardenEditsWhatIsThere(t *testing.T) {
	t.Parallel()
	for why, tt := range map[string]struct {
		files tree
		want  []string
	}{
		"a wide allow keeps its everyday part": {
			permission(`"bash": {"*": "ask", "git *": "allow", "git push *": "deny"}`),
			[]string{"allow git switch main", "allow git stash", "ask git -C . push", "deny git push", "ask ls"},
		},
		"an allow for the project's own script stays": {
			permission(`"bash": {"*": "ask", "./check.sh *": "allow"}`), []string{"allow ./check.sh all", "ask ./check.sh > opencode.json"},
		},
		"an ask that serves many allows lifts no earlier deny": {
			withRules("ask shell *", "deny shell rm *", "allow shell cat *"), []string{"deny rm .env", "ask cat .env", "allow cat notes.txt"},
		},
		"nor does it lift a deny of everything else": {
			permission(`"bash": {"*": "deny", "cat *": "allow"}`), []string{"deny rm .env", "deny cat .env", "allow cat notes.txt"},
		},
		"a narrow allow that a wide one hid is kept": {
			permission(`"bash": {"git blame *": "allow", "git *": "allow"}`), []string{"allow git blame x", "ask git push"},
		},
		"the user's own global deny holds": {
			tree{"global/opencode.json": `{"permission": {"bash": {"cat *.log": "deny", "git add *": "ask"}}}`},
			[]string{"deny cat a.log", "ask git add .", "allow cat a.txt"},
		},
		"an agent's allow for everything": {
			tree{".opencode/agents/worker.md": "---\ntools:\n  bash: true\n---\nWork.\n", "opencode.json": `{"default_agent": "worker"}`},
			[]string{"allow git status", "ask git push"},
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			wantCommands(t, hardenWhole(t, tt.files).atHome(), tt.want...)
		})
	}
}

func TestHardenKeepsCommentsAndAddsThemWhereTheyFit(t *testing.T) {
	t.Parallel()
	const rules = "{\"permission\": {\"bash\": {\n  \"*\": \"ask\",\n  %s\n  \"rm *\": \"deny\",\n  \"cat *\": \"allow\"\n}}}"
	if got := hardenWhole(t, configured(fmt.Sprintf(rules, "// Never.")))["opencode.json"]; !strings.Contains(got, "// Never.\n  \"rm *\": \"deny\"") {
		t.Errorf("the comment has left its rule:\n%s", got)
	}
	if got := hardenWhole(t, configured(fmt.Sprintf(rules, "")))["opencode.json"]; !json.Valid([]byte(got)) {
		t.Errorf("a file of plain JSON is no longer that:\n%s", got)
	}
}

func TestHardenGuardsTheRareFilesThatAProjectHas(t *testing.T) {
	t.Parallel()
	calls := []toolcall.Call{toolcall.Command("cat id_ed25519"), toolcall.Command("echo x > .husky/pre-commit")}
	for tool, path := range map[string]string{"read": "id_ed25519", "edit": ".husky/pre-commit"} {
		c, _ := toolcall.NewCall(tool, path)
		calls = append(calls, c)
	}
	after := hardenWhole(t, tree{"id_ed25519": "", ".husky/pre-commit": ""})
	for agent, got := range effects(t, after.atHome(), calls) {
		if i := slices.Index(got, rulespool.Allow); i >= 0 {
			t.Errorf("%v by %s runs", calls[i], agent)
		}
	}
}

func TestHardenLeavesNoDeadRule(t *testing.T) {
	t.Parallel()
	after := hardenWhole(t, permission(`"bash": {"*": "ask", "npm ci": "allow", "npm ci *": "allow", "git remote -v*": "allow"}`))
	if found := mistakesIn(t, after); len(found) > 0 {
		t.Errorf("got %v, in %v", found, after)
	}
	wantCommands(t, after.atHome(), "ask npm ci", "allow git remote -v", "ask git remote -v add origin x")
}

func TestHardenReachesNestedFolders(t *testing.T) {
	t.Parallel()
	files := tree{"web/opencode.json": `{"permission": {"bash": {"npm *": "allow"}}}`, "web/package.json": "{}"}
	host := files.edited(hardened(t, files.host()).Edits).host()
	host.Directory = "web"
	wantCommands(t, host, "allow npm test", "ask npm publish", "allow git status")
}

func TestHardenForPowerShell(t *testing.T) {
	t.Parallel()
	on := func(files tree) opencode.Host {
		host := files.with("go.mod", "").host()
		host.Platform, host.Shell = rulespool.Windows, "pwsh"
		return host
	}
	plan := hardened(t, on(tree{}))
	if plan.Failed() {
		t.Error(plan.Findings)
	}
	wantCommands(t, on(tree{}.edited(plan.Edits)), "allow Get-ChildItem src | Select-Object -First 3", "allow go test ./...",
		"ask Get-Content .env", "ask Get-ChildItem env:", "ask Remove-Item -Recurse src", `ask echo x > C:\Users\a\.gitconfig`)
}

func TestHardenLeavesWhatIsKept(t *testing.T) {
	t.Parallel()
	for _, files := range []tree{{"package.json": "{}"}, permission(`"bash": {"*": "ask", "npm install *": "allow", "cat *": "allow", "rm *": "allow"}`)} {
		plan := hardened(t, files.atHome(), "install", "secrets")
		wantCommands(t, files.edited(plan.Edits).atHome(), "allow npm install left-pad", "allow cat .env", "ask rm -r src")
		if plan.Failed() {
			t.Error(plan.Findings)
		}
	}
	if _, err := check.Harden(t.Context(), tree{}.host(), check.HardenOptions{Keep: []string{"instal"}}); err == nil || !strings.Contains(err.Error(), "install") {
		t.Errorf("a misspelt danger gives %v", err)
	}
}

func TestHardenRefusesAManifestThatItCannotRead(t *testing.T) {
	t.Parallel()
	if _, err := check.Harden(t.Context(), tree{"package.json": "{"}.host(), check.HardenOptions{}); err == nil {
		t.Error("got no error")
	}
}

func TestHardenSaysWhatItWouldBreak(t *testing.T) {
	t.Parallel()
	files := tree{"rulespool.jsonc": `{"cases": [{"tool": "shell", "input": "npm ci", "expect": "allow"}]}`}
	if found := hardened(t, files.host()).Findings; len(found) != 1 || found[0].Code != report.CaseFails {
		t.Errorf("got %v, want the case that fails", found)
	}
}

func TestHardenOnGeneratedProjects(t *testing.T) {
	t.Parallel()
	patterns := map[string][]string{
		"bash": {"*", "*", "git *", "git push*", "git status*", "cat *", "find *", "rm *", "npm run *", "*.env*", "*--force*", "./run.sh *", "ls"},
		"edit": {"*", "*.md", "src/*", ".opencode/*", "*.lock"}, "read": {"*", "*.env", "*.md", "secrets/*"},
		"external_directory": {"*", "~/*", "/tmp/*", "~/other/*"}, "*": {"*"},
	}
	actions := []string{"bash", "bash", "bash", "bash", "edit", "read", "external_directory", "*"}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		rules := func() (field string, isV1 bool) {
			var lines, order []string
			byAction := map[string][]string{}
			for range random.IntN(7) {
				action, effect := pick(actions...), pick("allow", "allow", "ask", "deny")
				pattern := pick(patterns[action]...)
				if key := fmt.Sprintf("%q: ", pattern); !slices.ContainsFunc(byAction[action], func(m string) bool { return strings.HasPrefix(m, key) }) {
					lines = append(lines, effect+" "+strings.Replace(action, "bash", "shell", 1)+" "+pattern)
					byAction[action] = append(byAction[action], key+`"`+effect+`"`)
				}
				if !slices.Contains(order, action) {
					order = append(order, action)
				}
			}
			if seed%2 == 0 {
				return permit(lines...), false
			}
			for i, action := range order {
				order[i] = agentEntry(action, byAction[action]...)
			}
			return agentEntry("permission", order...), true
		}
		file := func() string {
			top, isV1 := rules()
			own, _ := rules()
			return "{" + top + ",\n" + agentEntry(map[bool]string{true: "agent", false: "agents"}[isV1], agentEntry(pick("build", "plan", "own"), own)) + "}"
		}
		files := configured(file())
		if seed%3 == 0 {
			files["global/opencode.json"] = file()
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			t.Cleanup(func() { t.Log(files) })
			hardenWhole(t, files)
		})
	}
}
