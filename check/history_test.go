package check

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/packed"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const askAll = `{"permission": {"bash": {"*": "ask", "git push *": "deny", "rm -rf *": "deny"}}}`

func historyHost(config string) opencode.Host {
	return opencode.Host{FS: fstest.MapFS{"opencode.json": {Data: []byte(config)}}, Home: "/home/user", Directory: ".", Checkout: true}
}

// exportText returns an export of commands, and of other calls in the form "TOOL:: SUBJECT".
func exportText(id string, calls ...string) string {
	var messages []string
	for i, subject := range calls {
		c := toolcall.Command(subject)
		if tool, subject, other := strings.Cut(subject, ":: "); other && !strings.Contains(tool, " ") {
			c = search.PlainCall(tool, subject)
		}
		messages = append(messages, fmt.Sprintf(`{"type": "assistant", "agent": "build", "content": [{"type": "tool", "id": "c%d",
			"name": %q, "state": {"status": "completed", "input": %s, "content": [{"text": "OUTPUT"}]}}]}`, i, c.Tool, c.Input))
	}
	const form = `{"info": {"id": %q, "location": {"directory": "/home/user/project"}}, "messages": [%s]}`
	return fmt.Sprintf(form, id, strings.Join(messages, ","))
}

func replayOf(t *testing.T, host opencode.Host, o HistoryOptions, calls ...string) *HistoryReport {
	t.Helper()
	e, err := session.ReadExport(strings.NewReader(exportText("ses_1", calls...)))
	if err != nil {
		t.Fatal(err)
	}
	r, err := History(t.Context(), host, []*session.Export{e}, o)
	if err != nil {
		t.Fatal(err)
	}
	if r.Calls != len(calls) || r.Calls != r.Allowed+r.Prompts+r.Denied+r.Unanswered {
		t.Errorf("%d calls are counted as %s", len(calls), r.headline())
	}
	return r
}

// withSuggestions returns the host once its opencode.json has the suggested rules.
func withSuggestions(host opencode.Host, r *HistoryReport) opencode.Host {
	if r.plan != nil {
		host.FS = historyHost(r.plan.after.texts["opencode.json"]).FS
	}
	return host
}

func approvalOf(action, resource string) session.Approval {
	return session.Approval{ID: "psv_1; $(x)", Rule: rulespool.Rule{Action: action, Resource: resource, Effect: rulespool.Allow}}
}

func TestSuggestions(t *testing.T) {
	bash := func(more string) string { return `{"permission": {"bash": {"*": "ask"` + more + `}}}` }
	const everything = `{"permission": "ask", "mcp": {"hub": {"type": "remote", "url": "http://localhost/"}}}`
	for _, tt := range []struct {
		config, call string
		suggested    string // the patterns
		heldBack     string // part of the reason
	}{
		{askAll, "git log -3 | head -1", "git log *, head *", ""},
		{askAll, "npm run build -- -w", "npm run build *", ""},
		{askAll, "uv run pytest -q", "uv run pytest *", ""},
		{askAll, "python3 -m pytest -q", "python3 -m pytest *", ""},
		{askAll, "./scripts/test.sh all", "./scripts/test.sh *", ""},
		{askAll, "make", "make", ""},
		{askAll, "ls && rm a", "", "deletes"}, // ls alone saves nothing
		{askAll, "CI=1 ls", "", ""},
		{askAll, "git -C . status", "", "publishes"},
		{askAll, "timeout 5 ls", "", "runs any command"},
		{askAll, "uv run bash -c ls", "", "runs any command"},
		{askAll, "python3 -c 'print(1)'", "", "runs any command"},
		{askAll, "find . -name x", "", "runs any command"},
		{askAll, "sed -n 1p a", "", "runs any command"},
		{askAll, "sh /tmp/x.sh", "", "outside the project"},
		{askAll, "make -j4", "", "does not say what runs"},
		{askAll, "npm publish", "", "publishes"},
		{askAll, "npm run deploy", "", "its name says"},
		{askAll, "git checkout main", "", "discards"},
		{askAll, "frobnicate now", "", "nothing is known"},
		{bash(`, "git commit *": "ask"`), "git commit -m x", "", ""},
		{bash(`, "git log -p *": "ask", "git log --all *": "deny"`), "git log", "git log *", ""},
		{bash(`, "git add -f *": "deny"`), "git add .", "", "despite the deny"},
		{`{"permission": {"bash": {"ls -R *": "deny", "*": "ask"}}}`, "ls a", "", "would override"},
		{`{"permission": {"bash": "ask", "read": {"*.pem": "deny"}}}`, "cat a", "", "despite the deny on read"},
		{`{"permission": {"bash": "ask", "read": {"*.pem": "deny"}}}`, "ls | head -20 | tail -n 5", "ls *, head -??, tail -n ?", ""},
		{`{"permission": {"bash": "ask", "read": {"*.pem": "deny"}}}`, "head -20 a", "", "despite the deny on read"},
		{askAll, "rm -r", "", "deletes"},
		{`{"permission": {"bash": "ask", "edit": {"*.lock": "deny"}}}`, "echo a", "", "despite the deny on edit"},
		{`{"permission": {"bash": "ask", "edit": {"*.lock": "deny"}}}`, "cat a", "", "despite the deny on edit"},
		{askAll, "npm install left-pad", "", "installs any package"},
		{askAll, "npm install", "npm install", ""},
		{askAll, "git apply x.diff", "", "can replace any file"},
		{askAll, "git stash pop", "git stash pop *", ""},
		{`{"permission": {"edit": "ask"}}`, "edit:: src/a.go", "", "after the built-in denies"},
		{`{"agent": {"build": {"permission": {"bash": "ask"}}}}`, "ls", "ls *", ""},
		{`{"permission": {"*": "ask", "bash": {"git push *": "deny"}}}`, "git status", "git status *", ""},
		{everything, "read:: src/a.go", "src/*", ""},
		{everything, "read:: src/.env", "", "hidden"},
		{everything, "edit:: opencode.json", "", "rewrite its rules"},
		{everything, "webfetch:: https://go.dev/doc?k=1", "https://go.dev/*", ""},
		{everything, "hub_get_issue:: *", "*", ""},
		{everything, "hub_create_issue:: *", "", "only reads"},
		{`{"permission": {"grep": "ask"}}`, "grep:: x", "", ""},
		{`{"permission": {"external_directory": "ask"}}`, "read:: /home/user/notes/a", "/home/user/notes/*", ""},
		{`{"permission": {"external_directory": "ask"}}`, "read:: /home/user/a", "", "whole home"},
		{`{"permission": {"external_directory": "ask"}}`, "read:: /home/user/.ssh/id", "", "hidden"},
	} {
		host := historyHost(tt.config)
		r := replayOf(t, host, HistoryOptions{}, tt.call)
		var patterns, reasons []string
		for _, s := range r.Suggestions {
			patterns = append(patterns, s.Rule.Resource)
		}
		for _, s := range r.HeldBack {
			reasons = append(reasons, s.Note)
		}
		got, why := strings.Join(patterns, ", "), strings.Join(reasons, "; ")
		if r.Prompts != 1 || got != tt.suggested || !strings.Contains(why, tt.heldBack) {
			t.Errorf("%s under %s: %d prompts; suggested %q and held back for %q, want %q and %q",
				tt.call, tt.config, r.Prompts, got, why, tt.suggested, tt.heldBack)
		}
		after := replayOf(t, withSuggestions(host, r), HistoryOptions{}, tt.call)
		if after.Prompts != r.Prompts-r.Saves || (r.Saves > 0) != (got != "") || len(after.Suggestions) > 0 {
			t.Errorf("%s: Saves is %d, but afterwards %s", tt.call, r.Saves, after.headline())
		}
	}
}

func TestHistorySaysHowToSaveMore(t *testing.T) {
	for top, want := range map[int]string{
		2: "A higher -top may save more.",
		3: "A call that needs several of these counts for each.",
	} {
		r := replayOf(t, historyHost(askAll), HistoryOptions{Top: top}, "ls | wc", "ls | wc -l", "pwd")
		if got := r.advice(); got != want {
			t.Errorf("with %d rules, got %q, want %q", top, got, want)
		}
	}
}

func TestSuggestionsKeepWhatIsSpecific(t *testing.T) {
	host := historyHost(`{"permission": {"*": "ask", "bash": {"git log -p *": "ask", "git log --all *": "deny"}}}`)
	r := replayOf(t, host, HistoryOptions{}, "git log", "read:: src/a.go")
	for call, want := range map[string]string{
		"git log": "1 allowed", "git log -p": "1 would prompt", "git log --all": "1 denied",
		"read:: src/b.go": "1 allowed", "read:: src/.env": "1 would prompt",
	} {
		if got := replayOf(t, withSuggestions(host, r), HistoryOptions{}, call).headline(); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", call, got, want)
		}
	}
}

func TestSuggestionsUnderAGlobalAsk(t *testing.T) {
	host := historyHost("{}")
	host.Global = opencode.Folder{Path: "/global", FS: fstest.MapFS{
		"global/opencode.json": {Data: []byte(`{"permission": {"bash": {"*": "ask", "ls -R *": "ask"}}}`)},
	}}
	r := replayOf(t, host, HistoryOptions{}, "ls", "pwd")
	if len(r.Suggestions) != 1 || r.Edits[0].File != "opencode.json" || len(r.HeldBack) != 1 || r.HeldBack[0].Rule.Resource != "ls *" {
		t.Errorf("got %+v, and held back %+v", r.Suggestions, r.HeldBack)
	}
}

func TestReplayHoldsNoSecret(t *testing.T) {
	const token = "ghp_a1B2c3D4e5F6g7H8i9J0"
	calls := []string{
		"TOKEN=hunter2 make", "mysql -phunter2", "psql postgres://u:hunter2@db/x", "curl -H 'Authorization: hunter2' x",
		"echo hunter2", "./login.sh hunter2", "redis-cli hunter2", "make KEY=hunter2", "npm run " + token, token, "vault " + token,
		"echo 'hunter2", "git clone https://u:hunter2@host/x", "webfetch:: https://u:hunter2@host/" + token,
		"webfetch:: https://host/?key=hunter2", "webfetch:: ftp://u:hunter2@host/", "read:: /srv/" + token + "/a", "edit:: " + token,
	}
	var o HistoryOptions
	for _, pattern := range []string{`TOKEN="a hunter2" *`, "mysql -phunter2 *", "psql postgres://u:hunter2@db *", "env A=hunter2 *"} {
		o.Saved = append(o.Saved, approvalOf("shell", pattern))
	}
	r := replayOf(t, historyHost(`{"permission": {"*": "ask", "bash": {"git push *": "deny"}}}`), o, calls...)
	for _, format := range []Format{Text, JSON, Markdown} {
		var out strings.Builder
		if err := r.Write(&out, WriteOptions{Format: format, Notes: true}); err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(out.String()) {
			if strings.Contains(line, "hunter2") || strings.Contains(line, token[4:]) || strings.Contains(line, "OUTPUT") {
				t.Errorf("%v has %s", format, line)
			}
		}
	}
}

func TestReplayChanges(t *testing.T) {
	before := historyHost(`{"permission": {"bash": {"ls *": "ask", "git push *": "deny", "*": "allow", "cat *": "ask"}}}`)
	plan, err := Mend(t.Context(), before, MendOptions{})
	if err != nil {
		t.Fatal(err)
	}
	now := historyHost(`{"permission": {"bash": {"git push *": "ask", "make *": "allow"}}}`)
	for _, tt := range []struct {
		host opencode.Host
		o    HistoryOptions
		want string
	}{
		{now, HistoryOptions{Base: &before}, "2 git push * allow>ask, 1 cat * ask>allow"},
		{now, HistoryOptions{Base: &now}, ""},
		{before, HistoryOptions{Fix: plan}, "2 git push * allow>deny"},
	} {
		r := replayOf(t, tt.host, tt.o, "pwd && git push", "git push", "cat a", "pwd")
		var got []string
		for _, g := range r.Changes {
			got = append(got, fmt.Sprintf("%d %s %v>%v", g.Count, g.Name, g.Before, g.Effect))
		}
		if strings.Join(got, ", ") != tt.want {
			t.Errorf("got %q, want %s", got, tt.want)
		}
	}
}

func TestHistoryOnWindows(t *testing.T) {
	host := historyHost(`{"permission": {"external_directory": "ask", "bash": "ask"}}`)
	host.Platform = rulespool.Windows
	text := exportText("ses_1", `read:: d:\Work\app\src\a.go`, `read:: D:\work\notes\a`, `.\build.ps1 -Fast; Get-ChildItem`, "Remove-Item a")
	e, err := session.ReadExport(strings.NewReader(strings.Replace(text, "/home/user/project", `D:\\work\\app`, 1)))
	if err != nil {
		t.Fatal(err)
	}
	r, err := History(t.Context(), host, []*session.Export{e}, HistoryOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if r.Allowed != 1 || r.Prompts != 3 || r.Saves != 2 || len(r.HeldBack) != 1 {
		t.Errorf("%s\nsuggested %v\nheld back %v", r.headline(), r.Suggestions, r.HeldBack)
	}
}

func TestUnusedAllows(t *testing.T) {
	saved := []session.Approval{approvalOf("shell", "ls *")}
	host := historyHost(`{"permission": {"bash": {"*": "ask", "ls *": "allow", "make *": "allow", "pwd": "allow"}}}`)
	r := replayOf(t, host, HistoryOptions{Saved: saved}, "ls", "pwd && date")
	if len(r.Unused) != 1 || r.Unused[0].Rule.Resource != "make *" {
		t.Errorf("got %v, want only make", r.Unused)
	}
}

func TestApprovals(t *testing.T) {
	host := historyHost(`{"permission": {"*": "ask", "read": {"*": "allow", "*.pem": "deny"},
		"bash": {"git commit *": "ask", "git push *": "deny", "pwd *": "allow"}},
		"agent": {"general": {"permission": {"bash": "allow"}}}}`)
	for _, tt := range []struct {
		action, resource string
		code             Code
		severity         Severity
		says             string
	}{
		{"shell", "bash *", codeApprovalGap, Warning, `"bash -c 'git push`},
		{"shell", "git *", codeApprovalGap, Warning, `shell "git commit *"`},
		{"shell", "cat *", codeApprovalGap, Warning, `read "*.pem"`},
		{"grep", "*", codeApprovalGap, Warning, "the grep tool shows"},
		{"edit", "*", codeApprovalGap, Warning, "rewritten"},
		{"subagent", "general", codeApprovalGap, Warning, "in the subagent general"},
		{"shell", "git commit *", codeApproval, Warning, `cancels the ask on shell "git commit *"`},
		{"shell", "git status *", codeApproval, Note, "cancels the ask on everything"},
		{"shell", "git push *", codeIdleApproval, Note, "does nothing"},
		{"shell", "pwd *", codeIdleApproval, Note, "does nothing"},
	} {
		approval := approvalOf(tt.action, tt.resource)
		findings := replayOf(t, host, HistoryOptions{Saved: []session.Approval{approval}}).Findings
		const remedy = "run: opencode api DELETE /api/permission/saved/psv_1%3B%20%24%28x%29"
		f := findings[0]
		if f.Code != tt.code || f.Severity != tt.severity || !strings.Contains(f.Message, tt.says) || !strings.HasSuffix(f.Message, remedy) {
			t.Errorf("%v: got %v, want a %v %s that says %s", approval.Rule, f, tt.severity, tt.code, tt.says)
		}
	}
}

var learnFrom = flag.String("learn-from", "", `a gzipped file with a line {"command": ...} for each of many real commands`)

func TestLearntRulesSaveMostPrompts(t *testing.T) {
	if *learnFrom == "" {
		t.Skip("give -learn-from")
	}
	var halves [2][]string
	for i, line := range packed.Records[struct{ Command string }](*learnFrom) {
		halves[i%2] = append(halves[i%2], line.Command)
	}
	host := historyHost(askAll)
	gapsOf := func(host opencode.Host) (ids []string) {
		report, err := Audit(t.Context(), host, AuditOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for _, f := range report.Findings {
			ids = append(ids, f.ID)
		}
		return ids
	}
	for i, seen := range halves {
		learnt := withSuggestions(host, replayOf(t, host, HistoryOptions{Top: 20}, seen...))
		before := replayOf(t, host, HistoryOptions{Top: -1}, halves[1-i]...)
		after := replayOf(t, learnt, HistoryOptions{Top: -1}, halves[1-i]...)
		share := 1 - float64(after.Prompts)/float64(before.Prompts)
		t.Logf("%d prompts become %d: %.1f%% are saved", before.Prompts, after.Prompts, 100*share)
		if share < 0.55 || after.Denied != before.Denied || !slices.Equal(gapsOf(host), gapsOf(learnt)) {
			t.Errorf("%s becomes %s, with the gaps %v", before.headline(), after.headline(), gapsOf(learnt))
		}
	}
}
