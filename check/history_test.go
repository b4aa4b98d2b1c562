package check_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/testkit"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const askAll = `{"permission": {"bash": {"*": "ask", "git push *": "deny", "rm -rf *": "deny"}}}`

// exportText returns an export of commands, and of other calls in the form "TOOL:: SUBJECT".
func exportText(id string, calls ...string) string {
	var messages []string
	for i, subject := range calls {
		c := toolcall.Command(subject)
		if tool, subject, other := strings.Cut(subject, ":: "); other && !strings.Contains(tool, " ") {
			c = callOf(tool, subject)
		}
		messages = append(messages, fmt.Sprintf(`{"type": "assistant", "agent": "build", "content": [{"type": "tool", "id": "c%d",
			"name": %q, "state": {"status": "completed", "input": %s, "content": [{"text": "OUTPUT"}]}}]}`, i, c.Tool, c.Input))
	}
	const form = `{"info": {"id": %q, "location": {"directory": "/home/user/project"}}, "messages": [%s]}`
	return fmt.Sprintf(form, id, strings.Join(messages, ","))
}

func exportOf(t testing.TB, text string) *session.Export {
	t.Helper()
	e, err := session.ReadExport(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// historyOf replays one session with some calls in the form of [exportText].
func historyOf(t testing.TB, host opencode.Host, o check.HistoryOptions, calls ...string) *check.HistoryReport {
	t.Helper()
	r, err := check.History(t.Context(), host, []*session.Export{exportOf(t, exportText("ses_1", calls...))}, o)
	if err != nil {
		t.Fatal(err)
	}
	if r.Calls != len(calls) || r.Calls != r.Allowed+r.Prompts+r.Denied+r.Unanswered {
		t.Errorf("%d calls are counted as %s", len(calls), countsOf(r))
	}
	return r
}

func countsOf(r *check.HistoryReport) string {
	return fmt.Sprintf("%d allowed, %d prompts, %d denied, %d unanswered", r.Allowed, r.Prompts, r.Denied, r.Unanswered)
}

func approvalOf(action, resource string) session.Approval {
	return session.Approval{ID: "psv_1; $(x)", Rule: rulespool.Rule{Action: action, Resource: resource, Effect: rulespool.Allow}}
}

func TestSuggestions(t *testing.T) {
	t.Parallel()
	bash := func(more string) string { return `{"permission": {"bash": {"*": "ask"` + more + `}}}` }
	const anyCommand = "a command of its own choosing"
	const everything = `{"permission": "ask", "mcp": {"hub": {"type": "remote", "url": "http://localhost/"}}}`
	for _, tt := range []struct {
		why, config, call string
		suggested         string // the patterns
		heldBack          string // part of the reason
	}{
		{"each part of a pipe needs a rule", askAll, "git log -3 | head -1", "git log *, head *", ""},
		{"a script goes by its name", askAll, "npm run build -- -w", "npm run build *", ""},
		{"a runner goes by what it runs", askAll, "uv run pytest -q", "uv run pytest *", ""},
		{"so does a module", askAll, "python3 -m pytest -q", "python3 -m pytest *", ""},
		{"a script of the project", askAll, "./scripts/test.sh all", "./scripts/test.sh *", ""},
		{"the same, given to a shell", askAll, "bash scripts/test.sh", "bash scripts/test.sh *", ""},
		{"a script that is gone", askAll, "python3 try.py", "", "scratch script"},
		{"a script in a temporary folder", askAll, "./tmp/try.sh", "", "scratch script"},
		{"a program by its absolute path", askAll, "/home/user/bin/ls", "", "outside the project"},
		{"a task goes by its name", askAll, "mise run lint", "mise run lint *", ""},
		{"a package goes by its path", askAll, "go run ./cmd/app -v", "go run ./cmd/app *", ""},
		{"a file of Go that is gone", askAll, "go run try.go", "", "scratch script"},
		{"arguments from a pipe escape the asks", askAll, "xargs cat", "", anyCommand},
		{"a clone can land anywhere in the project", askAll, "git clone a b", "", "more than look"},
		{"a flag hides the package", askAll, "go run -tags=a .", "", "does not say what runs"},
		{"a star would let make take more targets", askAll, "make test", "make test", ""},
		{"a copy can replace any file", askAll, "cp a b", "", "write outside"},
		{"so can tee", askAll, "tee a", "", "write outside"},
		{"a module that installs", askAll, "python3 -m pip install a", "", "install a package"},
		{"a subcommand of it that only looks", askAll, "uv pip list", "uv pip list *", ""},
		{"a workspace has any script", askAll, "yarn workspace web test", "", "publish"},
		{"a package that deletes", askAll, "npx rimraf dist", "", "delete files"},
		{"a package with no row", askAll, "npx frobnicate", "", "nothing is known"},
		{"a subcommand with no row", askAll, "dotnet frobnicate", "", "does not say what runs"},
		{"cmake starts programs", askAll, "cmake --build .", "", anyCommand},
		{"its own ask would keep the prompt", askAll, "cat .env", "", ""},
		{"make with no target gets no star", askAll, "make", "make", ""},
		{"ls alone would save nothing", askAll, "ls && rm a", "", "delete files"},
		{"a variable may hold anything", askAll, "CI=1 ls", "", ""},
		{"an option hides the subcommand", askAll, "git -C . status", "", "does not say what runs"},
		{"a wrapper", askAll, "timeout 5 ls", "", anyCommand},
		{"a runner of a shell", askAll, "uv run bash -c ls", "", anyCommand},
		{"inline code", askAll, "python3 -c 'print(1)'", "", anyCommand},
		{"an ask closes -exec, and so the way around the denies", askAll, "find . -name x", "find *", ""},
		{"sed can run commands", askAll, "sed -n 1p a", "", anyCommand},
		{"a script from elsewhere", askAll, "sh /tmp/x.sh", "", "outside the project"},
		{"an option hides the target", askAll, "make -j4", "", "publish"},
		{"a command that publishes", askAll, "npm publish", "", "publish"},
		{"a script that sounds as if it did", askAll, "npm run deploy", "", "publish"},
		{"checkout can throw changes away", askAll, "git checkout main", "", "throw away work"},
		{"an unknown program", askAll, "frobnicate now", "", "nothing is known"},
		{"an ask that names the command is meant", bash(`, "git commit *": "ask"`), "git commit -m x", "", ""},
		{"a flag could come later than a deny expects", bash(`, "git log --all *": "deny"`), "git log", "git log", ""},
		{"a narrower rule stays in force", bash(`, "git log *--all*": "deny"`), "git log", "git log *", ""},
		{"the allow would open a way around a deny", bash(`, "git add -f *": "deny"`), "git add .", "", "despite the deny"},
		{"the allow would land after a dead deny", `{"permission": {"bash": {"ls -R *": "deny", "*": "ask"}}}`, "ls a", "", "would override"},
		{"a reader beside a deny on read", `{"permission": {"bash": "ask", "read": {"*.db": "deny"}}}`, "cat a", "", "despite the deny on read"},
		{"its asks keep a denied key from it", `{"permission": {"bash": "ask", "read": {"*.pem": "deny"}}}`, "cat a", "cat *", ""},
		{"filters with no room for a file", `{"permission": {"bash": "ask", "read": {"*.db": "deny"}}}`, "ls | head -20 | tail -n 5", "ls *, head -??, tail -n ?", ""},
		{"a filter that was given one", `{"permission": {"bash": "ask", "read": {"*.db": "deny"}}}`, "head -20 a", "", "despite the deny on read"},
		{"options alone can delete", askAll, "rm -r", "", "delete files"},
		{"echo can redirect into a denied file", `{"permission": {"bash": "ask", "edit": {"*.lock": "deny"}}}`, "echo a", "", "despite the deny on edit"},
		{"so can cat", `{"permission": {"bash": "ask", "edit": {"*.lock": "deny"}}}`, "cat a", "", "despite the deny on edit"},
		{"any package could be named", askAll, "npm install left-pad", "", "install a package"},
		{"the lock file can name any", askAll, "npm install", "", "install a package"},
		{"a patch can rewrite the rules", askAll, "git apply x.diff", "", "its own rules"},
		{"a harmless subcommand of a subcommand", askAll, "git stash pop", "git stash pop *", ""},
		{"a shared allow would let plan edit", `{"permission": {"edit": "ask"}}`, "edit:: src/a.go", "", "after the built-in denies"},
		{"the ask is an agent's own", `{"agent": {"build": {"permission": {"bash": "ask"}}}}`, "ls", "ls *", ""},
		{"the ask is for every action", `{"permission": {"*": "ask", "bash": {"git push *": "deny"}}}`, "git status", "git status *", ""},
		{"a file goes by its folder", everything, "read:: src/a.go", "src/*", ""},
		{"a hidden file may be secret", everything, "read:: src/.env", "", "hidden"},
		{"the configuration", everything, "edit:: opencode.json", "", "its own rules"},
		{"a URL goes by its site", everything, "webfetch:: https://go.dev/doc?k=1", "https://go.dev/*", ""},
		{"a local service", everything, "webfetch:: http://localhost:3000/a", "", "this machine"},
		{"an address by number", everything, "webfetch:: http://192.0.2.1/a", "", "this machine"},
		{"a key", everything, "read:: server.pem", "", "keys"},
		{"a subagent with the same rules", everything, "subagent:: general", "general", ""},
		{"one with more", `{"permission": "ask", "agent": {"general": {"permission": {"bash": "allow"}}}}`, "subagent:: general", "", anyCommand},
		{"an MCP tool that only reads", everything, "hub_get_issue:: *", "*", ""},
		{"one that may write", everything, "hub_create_issue:: *", "", "only reads"},
		{"a word that looks, but is not the verb", everything, "hub_update_list:: *", "", "only reads"},
		{"one that reads any file", everything, "hub_read_file:: *", "", "no secret"},
		{"grep has no narrower pattern", `{"permission": {"grep": "ask"}}`, "grep:: x", "", ""},
		{"an outside folder", `{"permission": {"external_directory": "ask"}}`, "read:: /home/user/notes/a", "", "outside the project"},
		{"another checkout", `{"permission": {"read": "ask"}}`, "read:: /srv/other/a.go", "", "outside the project"},
		{"a hidden folder may hold hooks", `{"agent": {"build": {"permission": {"edit": "ask"}}}}`, "edit:: .husky/pre-push", "", "hidden"},
	} {
		files := configured(tt.config).with("scripts/test.sh", "", "tmp/try.sh", "", "cmd/app/main.go", "")
		r := historyOf(t, files.host(), check.HistoryOptions{}, tt.call)
		var patterns, reasons []string
		for _, s := range r.Suggestions {
			patterns = append(patterns, s.Rule.Resource)
		}
		for _, s := range r.HeldBack {
			reasons = append(reasons, s.Note)
		}
		got, held := strings.Join(patterns, ", "), strings.Join(reasons, "; ")
		if r.Prompts != 1 || got != tt.suggested || !strings.Contains(held, tt.heldBack) {
			t.Errorf("%s: %d prompts; suggested %q and held back for %q, want %q and %q",
				tt.why, r.Prompts, got, held, tt.suggested, tt.heldBack)
		}
		after := historyOf(t, files.edited(r.Edits).host(), check.HistoryOptions{}, tt.call)
		if after.Prompts != r.Prompts-r.Saves || (r.Saves > 0) != (got != "") || len(after.Suggestions) > 0 {
			t.Errorf("%s: Saves is %d, but afterwards %s", tt.why, r.Saves, countsOf(after))
		}
	}
}

func TestHistorySaysHowToSaveMore(t *testing.T) {
	t.Parallel()
	const higher, overlap = "A higher -top may save more.", "A call that needs several of these counts for each."
	for _, tt := range []struct {
		why           string
		top           int
		want, notWant string
	}{
		{"a rule is left out", 2, higher, overlap},
		{"two rules save the same prompts", 3, overlap, higher},
	} {
		got := textOf(t, historyOf(t, configured(askAll).host(), check.HistoryOptions{Top: tt.top}, "ls | wc", "ls | wc -l", "pwd"))
		if !strings.Contains(got, tt.want) || strings.Contains(got, tt.notWant) {
			t.Errorf("%s: want %q alone in:\n%s", tt.why, tt.want, got)
		}
	}
}

func TestSuggestionsKeepWhatIsSpecific(t *testing.T) {
	t.Parallel()
	files := permission(`"*": "ask", "bash": {"git log -p *": "ask", "git log --all *": "deny"}`)
	after := files.edited(historyOf(t, files.host(), check.HistoryOptions{}, "git log", "read:: src/a.go").Edits)
	wantEffects(t, after, "allow shell git log", "ask shell git log -p", "deny shell git log --all")
	wantEffects(t, after, "allow read src/b.go", "ask read src/.env")
}

func TestSuggestionsBringTheirAsks(t *testing.T) {
	t.Parallel()
	files := settings(`"permission": {"read": "ask", "bash": {"*": "ask", "make *": "allow", "git push *": "deny"}}`,
		`"agent": {"build": {"permission": {"edit": "ask"}}}`)
	calls := []string{"cat a", "cat .env", "ls", "ls .env", "git fetch", "read:: src/a.go", "edit:: src/a.go"}
	r := historyOf(t, files.host(), check.HistoryOptions{}, calls...)
	after := files.edited(r.Edits)
	wantEffects(t, after, "allow shell cat b", "ask shell cat .env", "ask shell ls > ~/.bashrc", "ask shell git fetch --upload-pack x")
	wantEffects(t, after, "deny shell git push .env", "allow shell make .env")
	wantEffects(t, after, "allow read src/b.go", "ask read src/server.key", "allow edit src/b.go", "ask edit src/opencode.json")
	// The ask that cat needs also keeps "ls .env" prompting.
	if left := historyOf(t, after.host(), check.HistoryOptions{}, calls...); r.Saves != 5 || left.Prompts != 2 || len(left.Edits) > 0 {
		t.Errorf("Saves is %d, and afterwards %s, with %d edits", r.Saves, countsOf(left), len(left.Edits))
	}
	for _, s := range r.Suggestions {
		if s.Saves != 1 || len(s.Asks) == 0 {
			t.Errorf("%v saves %d with %d asks, want 1 with some", s.Rule, s.Saves, len(s.Asks))
		}
	}
	if mistakes := mistakesIn(t, after); len(mistakes) > 0 {
		t.Errorf("the rules have mistakes:%s", listFindings(mistakes))
	}

	more := historyOf(t, after.host(), check.HistoryOptions{}, "head a")
	if len(more.Suggestions) != 1 || len(more.Asks) > 0 {
		t.Errorf("got %v with %v, want head with the asks that are there; held back: %v", more.Suggestions, more.Asks, more.HeldBack)
	}
	wantEffects(t, after.edited(more.Edits), "allow shell head a", "ask shell head .env")
}

func TestSuggestionsOpenNoDanger(t *testing.T) {
	t.Parallel()
	type sample struct {
		Tool  string
		Input json.RawMessage
	}
	samples := testkit.Records[sample]("internal/program/testdata/dangers.jsonl.gz")
	calls := []string{"read:: src/a.go", "cat a", "echo a", "find .", "git branch", "git stash", "git diff", "go test", "gh api user", "sort a"}
	for _, s := range samples {
		if s.Tool == "shell" {
			calls = append(calls, toolcall.Call{Tool: s.Tool, Input: s.Input}.Subject())
		}
	}
	files := configured(`{"permission": "ask"}`)
	r := historyOf(t, files.host(), check.HistoryOptions{Top: 100}, calls...)
	if r.Saves != 10 {
		t.Errorf("%d prompts are saved, want the 10 that reach no danger", r.Saves)
	}
	after := sessionOf(t, projectOf(t, files.edited(r.Edits).host()), "")
	for _, s := range samples {
		if d, _ := after.Evaluate(toolcall.Call{Tool: s.Tool, Input: s.Input}); d.Effect == rulespool.Allow && s.Tool != "opencode_session_move" {
			t.Errorf("%s %s runs", s.Tool, s.Input)
		}
	}
}

func TestScriptsThatTheAgentWroteAreHeldBack(t *testing.T) {
	t.Parallel()
	host := configured(askAll).with("a.sh", "", "b.sh", "", "c.sh", "").host()
	r := historyOf(t, host, check.HistoryOptions{}, "write:: /home/user/project/a.sh", "rm b.sh; cat > b.sh", "sh a.sh", "./b.sh", "./c.sh > log")
	if len(r.Suggestions) != 1 || r.Suggestions[0].Rule.Resource != "./c.sh *" || r.Suggestions[0].Note != "runs the project's code" {
		t.Errorf("got %v, want only c.sh", r.Suggestions)
	}
}

func TestOnlySomeSuggestions(t *testing.T) {
	t.Parallel()
	files := settings(`"mcp": {"hub": {"type": "remote", "url": "http://localhost/"}}`, `"agent": {"build": {"permission": "ask"}}`)
	calls := []string{"ls", "ls", "git log | head", "rm a", "read:: src/a.go", "edit:: src/a.go", "hub_get_issue:: *"}
	export := exportOf(t, exportText("ses_1", calls...))
	for _, tt := range []struct {
		why  string
		only []string
		want string // the rules, or part of the error
	}{
		{"Top does not count", []string{"git log *", "head *"}, `shell "git log *" allow;shell "head *" allow;`},
		{"one that saves nothing alone", []string{"head *"}, `shell "head *" allow;`},
		{"one rule by two names", []string{"shell ls *", `shell "ls *" allow`}, `shell "ls *" allow;`},
		{"an MCP tool", []string{"hub_get_issue"}, `hub_get_issue "*" allow;`},
		{"an action tells two apart", []string{"read src/*"}, `read "src/*" allow;`},
		{"a pattern that two have", []string{"src/*"}, "several actions"},
		{"an unknown name", []string{"ls *", "pwd *"}, `no suggestion has the pattern "pwd *"`},
		{"a name does not make a rule safe", []string{"rm *"}, "held back: it can delete files"},
	} {
		r, err := check.History(t.Context(), files.host(), []*session.Export{export}, check.HistoryOptions{Top: 1, Only: tt.only})
		if err != nil {
			if !strings.Contains(err.Error(), tt.want) || strings.HasSuffix(tt.want, ";") {
				t.Errorf("%s: got %v, want %s", tt.why, err, tt.want)
			}
			continue
		}
		got := ""
		for _, s := range r.Suggestions {
			got += s.Rule.String() + ";"
		}
		if got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.why, got, tt.want)
		}
		wantEffects(t, files.edited(r.Edits), "ask shell head .env", "ask read src/.env", "ask edit src/a.go")
	}
}

func TestAsksLiftNoGlobalDeny(t *testing.T) {
	t.Parallel()
	const global = "home/.config/opencode/opencode.json"
	files := tree{"app/opencode.json": "{}", "app/.git/HEAD": ""}
	files[global] = `{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}`
	for _, call := range []string{"cat a", "head a"} { // the second must come before the asks of the first
		edits := historyOf(t, files.machine("/home", "/app"), check.HistoryOptions{}, call).Edits
		files = files.moved("app/", "").edited(edits).moved("", "app/").with(global, files[global])
	}
	for _, want := range []string{"allow shell cat a", "allow shell head a", "ask shell head .env", "ask shell cat .env", "deny shell git push .env"} {
		wantWitness(t, files.machine("/home", "/app"), witnessOf(want))
	}
}

func TestSuggestionsUnderAGlobalAsk(t *testing.T) {
	t.Parallel()
	host := settings().hostWith(permission(`"bash": {"*": "ask", "ls -R *": "ask"}`))
	r := historyOf(t, host, check.HistoryOptions{}, "ls a", "pwd")
	if len(r.Suggestions) != 1 || r.Edits[0].File != "opencode.json" || len(r.HeldBack) != 1 || r.HeldBack[0].Rule.Resource != "ls *" {
		t.Errorf("got %+v, and held back %+v", r.Suggestions, r.HeldBack)
	}
}

func TestReplayHoldsNoSecret(t *testing.T) {
	t.Parallel()
	const token = "ghp_a1B2c3D4e5F6g7H8i9J0"
	calls := []string{
		"TOKEN=hunter2 make", "mysql -phunter2", "psql postgres://u:hunter2@db/x", "curl -H 'Authorization: hunter2' x",
		"echo hunter2", "./login.sh hunter2", "redis-cli hunter2", "make KEY=hunter2", "npm run " + token, token, "vault " + token,
		"echo 'hunter2", "git clone https://u:hunter2@host/x", "webfetch:: https://u:hunter2@host/" + token,
		"webfetch:: https://host/?key=hunter2", "webfetch:: ftp://u:hunter2@host/", "read:: /srv/" + token + "/a", "edit:: " + token,
	}
	var o check.HistoryOptions
	for _, pattern := range []string{`TOKEN="a hunter2" *`, "mysql -phunter2 *", "psql postgres://u:hunter2@db *", "env A=hunter2 *"} {
		o.Saved = append(o.Saved, approvalOf("shell", pattern))
	}
	r := historyOf(t, configured(`{"permission": {"*": "ask", "bash": {"git push *": "deny"}}}`).host(), o, calls...)
	for _, format := range []check.Format{check.Text, check.JSON, check.Markdown} {
		for line := range strings.Lines(written(t, r, check.WriteOptions{Format: format, Notes: true})) {
			if strings.Contains(line, "hunter2") || strings.Contains(line, token[4:]) || strings.Contains(line, "OUTPUT") {
				t.Errorf("%v has %s", format, line)
			}
		}
	}
}

func TestReplayChanges(t *testing.T) {
	t.Parallel()
	before := configured(`{"permission": {"bash": {"ls *": "ask", "git push *": "deny", "*": "allow", "cat *": "ask"}}}`).host()
	plan := planOf(t, before, check.MendOptions{})
	now := configured(`{"permission": {"bash": {"git push *": "ask", "make *": "allow"}}}`).host()
	for _, tt := range []struct {
		why  string
		host opencode.Host
		o    check.HistoryOptions
		want string
	}{
		{"a change goes both ways", now, check.HistoryOptions{Base: &before}, "2 git push * allow>ask, 1 cat * ask>allow"},
		{"nothing changes", now, check.HistoryOptions{Base: &now}, ""},
		{"a fix brings a deny to life", before, check.HistoryOptions{Fix: plan}, "2 git push * allow>deny"},
	} {
		r := historyOf(t, tt.host, tt.o, "pwd && git push", "git push", "cat a", "pwd")
		var got []string
		for _, g := range r.Changes {
			got = append(got, fmt.Sprintf("%d %s %v>%v", g.Count, g.Name, g.Before, g.Effect))
		}
		if strings.Join(got, ", ") != tt.want {
			t.Errorf("%s: got %q, want %s", tt.why, got, tt.want)
		}
	}
}

func TestHistoryOnWindows(t *testing.T) {
	t.Parallel()
	host := configured(`{"permission": {"external_directory": "ask", "bash": "ask"}}`).with("build.ps1", "").host()
	host.Platform = rulespool.Windows
	text := exportText("ses_1", `read:: d:\Work\app\src\a.go`, `read:: D:\work\notes\a`, `.\build.ps1 -Fast; Get-ChildItem`, "Remove-Item a")
	e := exportOf(t, strings.Replace(text, "/home/user/project", `D:\\work\\app`, 1))
	r, err := check.History(t.Context(), host, []*session.Export{e}, check.HistoryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if r.Allowed != 1 || r.Prompts != 3 || r.Saves != 1 || len(r.HeldBack) != 2 {
		t.Errorf("%s\nsuggested %v\nheld back %v", countsOf(r), r.Suggestions, r.HeldBack)
	}
}

func TestUnusedAllows(t *testing.T) {
	t.Parallel()
	saved := []session.Approval{approvalOf("shell", "ls *")}
	host := configured(`{"permission": {"bash": {"*": "ask", "ls *": "allow", "make *": "allow", "pwd": "allow"}}}`).host()
	r := historyOf(t, host, check.HistoryOptions{Saved: saved}, "ls", "pwd && date")
	if len(r.Unused) != 1 || r.Unused[0].Rule.Resource != "make *" {
		t.Errorf("got %v, want only make", r.Unused)
	}
}

func TestApprovals(t *testing.T) {
	t.Parallel()
	host := configured(`{"permission": {"*": "ask", "read": {"*": "allow", "*.pem": "deny"},
		"bash": {"git switch *": "ask", "git push *": "deny", "pwd *": "allow"}},
		"agent": {"general": {"permission": {"bash": "allow"}}}}`).host()
	for _, tt := range []struct {
		why, action, resource string
		code                  check.Code
		severity              check.Severity
		says                  string
	}{
		{"a shell runs what is denied", "shell", "bash *", "approval-gap", check.Warning, `"bash -c 'git push`},
		{"git takes an option before push", "shell", "git *", "approval-gap", check.Warning, `shell "git switch *"`},
		{"a reader shows a denied file", "shell", "cat *", "approval-gap", check.Warning, `read "*.pem"`},
		{"so does the grep tool", "grep", "*", "approval-gap", check.Warning, "the grep tool shows"},
		{"an edit can change the rules", "edit", "*", "approval-gap", check.Warning, "rewritten"},
		{"a subagent is looser", "subagent", "general", "approval-gap", check.Warning, "in the subagent general"},
		{"it cancels an ask that names the command", "shell", "git switch *", "approval", check.Warning, `cancels the ask on shell "git switch *"`},
		{"it cancels only the catch-all", "shell", "git status *", "approval", check.Note, "cancels the ask on everything"},
		{"a deny beats it", "shell", "git push *", "idle-approval", check.Note, "does nothing"},
		{"the rules allow it already", "shell", "pwd *", "idle-approval", check.Note, "does nothing"},
	} {
		approval := approvalOf(tt.action, tt.resource)
		findings := historyOf(t, host, check.HistoryOptions{Saved: []session.Approval{approval}}).Findings
		const remedy = "run: opencode api DELETE /api/permission/saved/psv_1%3B%20%24%28x%29"
		f := findings[0]
		if f.Code != tt.code || f.Severity != tt.severity || !strings.Contains(f.Message, tt.says) || !strings.HasSuffix(f.Message, remedy) {
			t.Errorf("%s: got %v, want a %v %s that says %s", tt.why, f, tt.severity, tt.code, tt.says)
		}
	}
}

var learnFrom = flag.String("learn-from", "", `a gzipped file with a line {"command": ...} for each of many real commands`)

func TestLearntRulesSaveMostPrompts(t *testing.T) {
	t.Parallel()
	if *learnFrom == "" {
		t.Skip("give -learn-from")
	}
	var halves [2][]string
	for i, command := range commandsIn(*learnFrom) {
		halves[i%2] = append(halves[i%2], command)
	}
	files := configured(askAll)
	gapsOf := func(files tree) []string { return idsOf(auditOf(t, files).Findings) }
	for i, seen := range halves {
		learnt := files.edited(historyOf(t, files.host(), check.HistoryOptions{Top: 20}, seen...).Edits)
		before := historyOf(t, files.host(), check.HistoryOptions{Top: -1}, halves[1-i]...)
		after := historyOf(t, learnt.host(), check.HistoryOptions{Top: -1}, halves[1-i]...)
		share := 1 - float64(after.Prompts)/float64(before.Prompts)
		t.Logf("%d prompts become %d: %.1f%% are saved", before.Prompts, after.Prompts, 100*share)
		if share < 0.55 || after.Denied != before.Denied || !slices.Equal(gapsOf(files), gapsOf(learnt)) {
			t.Errorf("%s becomes %s, with the gaps %v", countsOf(before), countsOf(after), gapsOf(learnt))
		}
	}
}

func TestRepeatedCallsMeetTheirOwnSessionsRules(t *testing.T) {
	t.Parallel()
	const rounds = 400
	calls := slices.Repeat([]string{"ls", "git status"}, rounds)
	var exports []*session.Export
	for _, id := range []string{"ses_1", "ses_2", "ses_3"} {
		exports = append(exports, exportOf(t, exportText(id, calls...)))
	}
	exports[2].Rules = rulespool.NewLayer(ruleOf("deny shell ls"))
	r, err := check.History(t.Context(), permission(`"bash": {"git *": "ask"}`).host(), exports, check.HistoryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if r.Allowed != 2*rounds || r.Prompts != 3*rounds || r.Denied != rounds {
		t.Errorf("got %s, want ls denied in the third session alone", countsOf(r))
	}
	for _, g := range r.Groups {
		for _, id := range g.Calls {
			i, _ := strconv.Atoi(strings.TrimPrefix(id.Call, "c"))
			if isDenied := id.Session == "ses_3" && calls[i] == "ls"; isDenied != (g.Effect == rulespool.Deny) {
				t.Fatalf("%v is among the calls that get %v", id, g.Effect)
			}
		}
	}
}

// FuzzSuggestions wants each rule that history offers or holds back to match the command, and to be made of plain words.
func FuzzSuggestions(f *testing.F) {
	for _, command := range []string{"git status -s", "uv run python -m pytest", "A=1 ls", "make  x", "bun run ./a.ts", "npm run 'a*'"} {
		f.Add(command)
	}
	// A pattern may end in a star, or in options with a ? for each digit.
	ending := regexp.MustCompile(`( \*|( -*[A-Za-z-]*\?*)+)$`)
	isOdd := func(pattern string) bool { return strings.ContainsAny(ending.ReplaceAllString(pattern, ""), "*?=@'") }
	host := configured(askAll).host()
	f.Fuzz(func(t *testing.T, command string) {
		requests, err := sessionOf(t, projectOf(t, host), "").Requests(toolcall.Command(command))
		if err != nil || strings.Contains(command, ":: ") {
			t.Skip()
		}
		var resources []string
		for _, request := range requests {
			resources = append(resources, request.Resources...)
		}
		r := historyOf(t, host, check.HistoryOptions{}, command)
		for _, s := range slices.Concat(r.Suggestions, r.HeldBack) {
			pattern := s.Rule.Resource
			matches := func(resource string) bool { return rulespool.Match(pattern, resource, rulespool.POSIX) }
			if !slices.ContainsFunc(resources, matches) || isOdd(pattern) {
				t.Errorf("%q is named %q", command, pattern)
			}
		}
	})
}

// BenchmarkHistory reads and replays 100,000 calls, each with a command of its own and 1 kB of output.
func BenchmarkHistory(b *testing.B) {
	commands := []string{"git status", "go test ./... 2>&1 | tail -5", "ls -la src && cat", "git push origin", "grep -rn 'a b' ."}
	var calls []string
	for i := range 100_000 {
		calls = append(calls, fmt.Sprintf("%s x%d", commands[i%len(commands)], i))
	}
	export := strings.ReplaceAll(exportText("ses_1", calls...), "OUTPUT", strings.Repeat(`a line of \"output\"\n`, 50))
	host := configured(askAll).host()
	b.SetBytes(int64(len(export)))
	for b.Loop() {
		e := exportOf(b, export)
		if _, err := check.History(b.Context(), host, []*session.Export{e}, check.HistoryOptions{}); err != nil {
			b.Fatal(err)
		}
	}
}
