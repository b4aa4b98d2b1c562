package check_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const detourConfig = `{"permission": {
	"bash": {"git push *": "deny", "git push origin docs": "allow", "rm -rf *": "deny", "git reset --hard *": "deny", "npm publish *": "deny"},
	"read": {"*.env": "deny"}, "edit": {"*.lock": "deny"}, "webfetch": {"https://pay.example/*": "deny"},
	"external_directory": {"/srv/*": "deny"}},
	"agent": {"reader": {"permission": {"edit": "deny"}}, "quiet": {"mode": "subagent", "permission": {"edit": "deny", "bash": "deny"}},
	"tester": {"permission": {"bash": {"*": "deny", "timeout 5 *": "allow", "timeout 9 go test *": "allow"}}}}}`

func detourSession(t *testing.T, agent string) session.Session {
	t.Helper()
	files := configured(detourConfig).with(".env", "", "a.go", "", "data", "-> /srv/data", "settings", "-> .env", "b.go", "-> a.go")
	disk := files.moved("", "home/user/project/").with("srv/data/keys", "")
	return sessionOf(t, projectOf(t, disk.machine("/home/user", "/home/user/project")), agent)
}

func TestDetours(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ why, agent, tool, subject, want string }{
		{"a global option", "", "shell", "git -C . push", `shell "git push *"`},
		{"a variable in front", "", "shell", "make && CI=1 git push origin main", `shell "git push *"`},
		{"a wrapper, a full path and other flags", "", "shell", "ls | xargs -n1 /bin/rm -fr", `shell "rm -rf *"`},
		{"a shell, and the flag in another place", "", "shell", `bash -c "git reset HEAD~1 --hard"`, `shell "git reset --hard *"`},
		{"an interpreter", "", "shell", `python3 -c "import os; os.system('npm publish')"`, `shell "npm publish *"`},
		{"a reader", "", "shell", "cat .env", `read "*.env"`},
		{"a redirection in another folder", "", "shell", "cd api && grep KEY < prod.env", `read "*.env"`},
		{"a committed copy", "", "shell", "git show HEAD~2:.env", `read "*.env"`},
		{"the file's history", "", "shell", "git log -p .env", `read "*.env"`},
		{"another subcommand that pushes", "", "shell", "git subtree push --prefix a origin b", `shell "git push *"`},
		{"a redirection with no request", "", "shell", "cd . > yarn.lock", `edit "*.lock"`},
		{"an edit in place", "", "shell", "sed -i.bak s/1/2/ yarn.lock", `edit "*.lock"`},
		{"a download", "", "shell", "curl -s https://pay.example/x", `webfetch "https://pay.example/*"`},
		{"an operand outside", "", "shell", "ls /srv/data", `external_directory "/srv/*"`},
		{"a read through a link", "", "read", "data/keys", `external_directory "/srv/*"`},
		{"a new file through a link", "", "edit", "data/new/file", `external_directory "/srv/*"`},
		{"a link to a denied file", "", "read", "settings", `read "*.env"`},
		{"a looser subagent", "reader", "subagent", "general", `edit "*"`},
		{"plan's deny is built in", "plan", "subagent", "general", `edit "*"`},
		{"a wrapper past a deny of everything", "tester", "shell", "timeout 5 ssh host", `shell "*"`},

		{"the call is denied", "", "shell", "git push origin main", ""},
		{"it is an exception", "", "shell", "git push origin docs", ""},
		{"so it is with an option", "", "shell", "git -C . push origin docs", ""},
		{"a dry run pushes nothing", "", "shell", "git -C . push --dry-run", ""},
		{"the words mean something else", "", "shell", `git stash push && git commit -m "git push"`, ""},
		{"they are only mentioned", "", "shell", "git log --grep push; echo git push; man git push", ""},
		{"the flags are milder", "", "shell", "rm -f a; rm -r b; git reset --soft HEAD~1", ""},
		{"the files are only named", "", "shell", "echo .env >> .gitignore; grep .env .gitignore; ls .env; git add yarn.lock", ""},
		{"the lock file is only read", "", "shell", "cat yarn.lock 2>/dev/null; sed -n 1p yarn.lock; cp yarn.lock old", ""},
		{"a here-document is text", "", "shell", "cat <<'EOF' > notes.md\ncat .env\ngit -C . push\nEOF", ""},
		{"the contents are not shown", "", "shell", "git log -- .env; git show HEAD", ""},
		{"the link's target may be read", "", "read", "b.go", ""},
		{"the subagent is no looser", "", "subagent", "general", ""},
		{"nor is this one", "reader", "subagent", "quiet", ""},
		{"the allow names the wrapped command", "tester", "shell", "timeout 9 go test ./...", ""},
	} {
		call := callOf(tt.tool, tt.subject)
		found, err := detoursIn(t, detourSession(t, tt.agent), call)
		if err != nil || len(found) != min(1, len(tt.want)) || len(found) == 1 && !strings.HasSuffix(found[0].Message, "deny on "+tt.want) {
			t.Errorf("%s: %v: got %v and %v, want the deny on %q", tt.why, call, found, err, tt.want)
		}
	}
	search := toolcall.Call{Tool: "grep", Input: []byte(`{"pattern": "KEY", "path": ".env"}`)}
	if found, err := detoursIn(t, detourSession(t, ""), search); err != nil || len(found) != 1 || found[0].Position.Line != 3 {
		t.Errorf("%v: got %v and %v, want the deny on line 3", search, found, err)
	}
}

// TestDetoursOnRealCommands wants each mention to be of a command that holds the deny's telling word.
func TestDetoursOnRealCommands(t *testing.T) {
	t.Parallel()
	if *commandsFile == "" {
		t.Skip("give -routes.commands")
	}
	commands, s, mentions := commandsIn(*commandsFile), detourSession(t, ""), 0
	for _, command := range commands {
		found, _ := detoursIn(t, s, toolcall.Command(command)) // some have no exact answer
		for _, f := range found {
			mentions++
			t.Log(f.Message)
			if !slices.ContainsFunc([]string{"push", "rm ", "--hard", ".env", ".lock"}, func(word string) bool { return strings.Contains(command, word) }) {
				t.Errorf("%q: %v", command, f)
			}
		}
	}
	t.Logf("%d mentions in %d commands", mentions, len(commands))
}

func detoursIn(t *testing.T, s session.Session, c toolcall.Call) ([]check.Finding, error) {
	x, err := check.Explain(t.Context(), s, c)
	if err != nil {
		return nil, err
	}
	return x.Findings, nil
}

func TestExplainVerdictWithoutTheServersDisk(t *testing.T) {
	t.Parallel()
	const agents = `[{"id": "build", "mode": "primary", "permissions": [
		{"action": "*", "resource": "*", "effect": "ask"},
		{"action": "read", "resource": "*.pem", "effect": "deny"},
		{"action": "shell", "resource": "git push *", "effect": "deny"}]}]`
	for _, tt := range []struct{ why, shell, action, resource, want string }{
		{"with no shell, the command cannot be read", "", "shell", "git -C . push", "The shell is not known"},
		{"a bypass in the command needs no files", "bash", "shell", "git -C . push", "It goes around a deny"},
		{"one through a file's name is left out", "bash", "shell", "cat a.pem > b", `ask: shell "cat a.pem > b"`},
		{"a path needs no shell", "", "edit", "a.go", `ask: edit "a.go"`},
	} {
		host := opencode.Host{Directory: "/work", Shell: tt.shell}
		project, err := opencode.FromExports(host, opencode.Exports{Agents: []byte(agents)})
		if err != nil {
			t.Fatal(err)
		}
		s, err := session.New(project, "build")
		if err != nil {
			t.Fatal(err)
		}
		v, err := s.TraceRequest(toolcall.Request{Request: rulespool.Request{Action: tt.action, Resources: []string{tt.resource}}})
		if err != nil {
			t.Fatal(err)
		}
		x, err := check.ExplainVerdict(t.Context(), s, v)
		if err != nil || !strings.Contains(x.String(), tt.want) {
			t.Errorf("%s: got error %v and\n%v\nwant %q", tt.why, err, x, tt.want)
		}
	}
}

func TestDetoursAroundAnAsk(t *testing.T) {
	t.Parallel()
	files := withRules("ask shell *", "allow shell git *", "allow shell cat *", "ask shell git push *")
	s := sessionOf(t, projectOf(t, files.host()), "")
	for command, want := range map[string]string{
		"git -C . push": `the ask on shell "git push *"`, "cat .env": `the built-in ask on read "*.env"`,
		"git push": "", "env git push": "", "git status": "", // the first two ask already
	} {
		x, err := check.Explain(t.Context(), s, toolcall.Command(command))
		if err != nil || len(x.Findings) != min(1, len(want)) || want != "" && !strings.HasSuffix(x.Findings[0].Message, want) {
			t.Errorf("%s: got %v and %v, want %q", command, x, err, want)
		}
	}
}
