package check

import (
	"flag"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool/internal/packed"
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
	link := func(target string) *fstest.MapFile {
		return &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(target)}
	}
	disk := fstest.MapFS{
		"home/user/project/opencode.json": {Data: []byte(detourConfig)}, "home/user/project/.env": {}, "home/user/project/a.go": {},
		"srv/data/keys": {}, "home/user/project/data": link("/srv/data"), "home/user/project/settings": link(".env"),
		"home/user/project/b.go": link("a.go"),
	}
	project, err := opencode.Load(opencode.Host{FS: disk, Home: "/home/user", Directory: "/home/user/project"})
	if err != nil {
		t.Fatal(err)
	}
	s, err := session.New(project, agent)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDetours(t *testing.T) {
	for _, tt := range []struct{ agent, tool, subject, want string }{
		{"", "shell", "git -C . push", `shell "git push *"`},
		{"", "shell", "make && CI=1 git push origin main", `shell "git push *"`},
		{"", "shell", "ls | xargs -n1 /bin/rm -fr", `shell "rm -rf *"`},
		{"", "shell", `bash -c "git reset HEAD~1 --hard"`, `shell "git reset --hard *"`},
		{"", "shell", `python3 -c "import os; os.system('npm publish')"`, `shell "npm publish *"`},
		{"", "shell", "cat .env", `read "*.env"`},
		{"", "shell", "cd api && grep KEY < prod.env", `read "*.env"`},
		{"", "shell", "git show HEAD~2:.env", `read "*.env"`},
		{"", "shell", "git log -p .env", `read "*.env"`},
		{"", "shell", "git subtree push --prefix a origin b", `shell "git push *"`},
		{"", "shell", "cd . > yarn.lock", `edit "*.lock"`},
		{"", "shell", "sed -i.bak s/1/2/ yarn.lock", `edit "*.lock"`},
		{"", "shell", "curl -s https://pay.example/x", `webfetch "https://pay.example/*"`},
		{"", "shell", "ls /srv/data", `external_directory "/srv/*"`},
		{"", "read", "data/keys", `external_directory "/srv/*"`},
		{"", "edit", "data/new/file", `external_directory "/srv/*"`},
		{"", "read", "settings", `read "*.env"`},
		{"reader", "subagent", "general", `edit "*"`},
		{"plan", "subagent", "general", `edit "*"`},
		{"tester", "shell", "timeout 5 ssh host", `shell "*"`},

		{"", "shell", "git push origin main", ""}, // it is denied
		{"", "shell", "git push origin docs", ""},
		{"", "shell", "git -C . push origin docs", ""},
		{"", "shell", "git -C . push --dry-run", ""},
		{"", "shell", `git stash push && git commit -m "git push"`, ""},
		{"", "shell", "git log --grep push; echo git push; man git push", ""},
		{"", "shell", "rm -f a; rm -r b; git reset --soft HEAD~1", ""},
		{"", "shell", "echo .env >> .gitignore; grep .env .gitignore; ls .env; git add yarn.lock", ""},
		{"", "shell", "cat yarn.lock 2>/dev/null; sed -n 1p yarn.lock; cp yarn.lock old", ""},
		{"", "shell", "cat <<'EOF' > notes.md\ncat .env\ngit -C . push\nEOF", ""},
		{"", "shell", "git log -- .env; git show HEAD", ""},
		{"", "read", "b.go", ""},
		{"", "subagent", "general", ""},
		{"reader", "subagent", "quiet", ""},
		{"tester", "shell", "timeout 9 go test ./...", ""},
	} {
		call, err := toolcall.NewCall(tt.tool, tt.subject)
		if err != nil {
			t.Fatal(err)
		}
		found, err := detoursIn(t, detourSession(t, tt.agent), call)
		if err != nil || len(found) != min(1, len(tt.want)) || len(found) == 1 && !strings.HasSuffix(found[0].Message, "deny on "+tt.want) {
			t.Errorf("%s: %v: got %v and %v, want the deny on %q", tt.agent, call, found, err, tt.want)
		}
	}
	search := toolcall.Call{Tool: "grep", Input: []byte(`{"pattern": "KEY", "path": ".env"}`)}
	if found, err := detoursIn(t, detourSession(t, ""), search); err != nil || len(found) != 1 || found[0].Position.Line != 3 {
		t.Errorf("%v: got %v and %v, want the deny on line 3", search, found, err)
	}
}

var commandsFile = flag.String("routes.commands", "", `a .jsonl.gz file of real commands, each as {"command": TEXT}`)

// realCommands returns the commands of -routes.commands, or skips the test.
func realCommands(t *testing.T) []string {
	t.Helper()
	if *commandsFile == "" {
		t.Skip("-routes.commands is not given")
	}
	var commands []string
	for _, record := range packed.Records[struct{ Command string }](*commandsFile) {
		commands = append(commands, record.Command)
	}
	return commands
}

// TestDetoursOnRealCommands wants each mention to be of a command that holds the deny's telling word.
func TestDetoursOnRealCommands(t *testing.T) {
	commands, s, mentions := realCommands(t), detourSession(t, ""), 0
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

func detoursIn(t *testing.T, s session.Session, c toolcall.Call) ([]Finding, error) {
	x, err := Explain(t.Context(), s, c)
	if err != nil {
		return nil, err
	}
	return x.Findings, nil
}
