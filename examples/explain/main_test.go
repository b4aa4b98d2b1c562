package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
)

// enter makes a project and some exports in a new home folder, and works there.
func enter(t *testing.T) (home string) {
	home = t.TempDir()
	t.Chdir(home)
	t.Setenv("HOME", home)
	for _, name := range []string{"XDG_CONFIG_HOME", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_CONFIG_CONTENT"} {
		t.Setenv(name, "")
	}
	for name, content := range map[string]string{
		"project/opencode.json": `{
"permission": {"bash": {"git status *": "allow", "git push *": "deny", "rm *": "Deny"}, "read": {"**/id_rsa": "deny"}},
"policies": [{"action": "tool.use", "resource": "shell:curl *", "effect": "deny"}]}`,
		"agents.json":  `[{"action": "shell", "resource": "NPM *", "effect": "ask"}]`,
		"session.json": `[{"action": "edit", "resource": "docs/*", "effect": "deny"}]`,
		"saved.json":   `[{"action": "shell", "resource": "npm test *", "effect": "allow"}]`,
	} {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return home
}

func TestExplain(t *testing.T) {
	if filepath.Separator != '/' {
		t.Skip("tool calls are known only on POSIX")
	}
	home := enter(t)
	for _, tt := range []struct {
		args   string // separated by commas
		effect rulespool.Effect
		says   string
	}{
		{"", rulespool.Allow, `WINS        saved[0] shell "*" allow`},
		{"git push origin main", rulespool.Deny, `skipped     saved[0]`},
		{"-dir,project,git status && git push", rulespool.Deny, "opencode.json:2:"},
		{"-dir,project,-raw,git status && git push", rulespool.Allow, `"git status *" allow`},
		{"-dir,project,rm -rf x", rulespool.Allow, `the effect is "Deny"`},
		{"-dir,project,ls; curl x", rulespool.Deny, `"shell:curl *" deny`},
		{"-dir,project,export CI=1", rulespool.Allow, "raises no request"},
		{"-dir,project,-action,read," + home + "/project/id_rsa", rulespool.Allow, `misses "id_rsa"`},
		{"-dir,project,-agent,plan,-action,edit,main.go", rulespool.Deny, "(built in)"},
		{"-dir,project,-session,session.json,-action,edit,./docs/a.md", rulespool.Deny, "session[0]"},
		{`-dir,project,-action,glob,-call,{"pattern":"*.go"}`, rulespool.Allow, `glob "*.go"`},
		{"-dir,project,-agents,agents.json,curl x", rulespool.Deny, "POLICY"},
		{"-dir,.,ls", rulespool.Allow, "No configuration was found"},
		{"-agents,agents.json,npm test", rulespool.Ask, "session unknown, saved unknown"},
		{"-agents,agents.json,-session,none,-saved,saved.json,npm test", rulespool.Allow, "session empty, saved supplied"},
		{"-agents,agents.json,-platform,windows,-raw,npm ci,dir", rulespool.Ask, `WINS        agent[0] shell "NPM *" ask`},
	} {
		args := strings.FieldsFunc(tt.args, func(r rune) bool { return r == ',' })
		var text, data strings.Builder
		if err := run(args, &text, io.Discard); err != nil || !strings.Contains(text.String(), tt.says) {
			t.Errorf("%q: got error %v and\n%s\nwant %s", args, err, &text, tt.says)
		}
		var got struct{ Decision rulespool.Decision }
		err := run(append([]string{"-json"}, args...), &data, io.Discard)
		if err == nil {
			err = json.Unmarshal([]byte(data.String()), &got)
		}
		if err != nil || got.Decision.Effect != tt.effect {
			t.Errorf("%q: got %v, %v, want %v", args, got.Decision, err, tt.effect)
		}
	}
}

func TestExplainRefuses(t *testing.T) {
	enter(t)
	for args, want := range map[string]string{
		"git push origin":                "quote a command whole",
		"'unclosed":                      "use -raw",
		"-dir project":                   "give a command",
		"-dir project -agent nobody ls":  "build",
		"-agent plan ls":                 "-dir or -agents",
		"-saved session.json ls":         `"session.json"`,
		"-action patch a":                "use -action edit",
		"-action Shell ls":               "use -action shell",
		"-action bash -raw ls":           "use -action shell",
		"-action webfetch x -agent plan": "put flags first",
		"-dir= ls":                       "-dir is empty",
		"-agents \x1b[31m ls":            `"\x1b[31m"`,
		"-platform linux ls":             "posix or windows",
		"-agents project/opencode.json ": "opencode.json",
	} {
		var out strings.Builder
		if err := run(strings.Fields(args), &out, io.Discard); err == nil || !strings.Contains(err.Error(), want) || out.Len() > 0 {
			t.Errorf("%s: got error %v and output %q, want an error with %s", args, err, &out, want)
		}
	}
}

func TestJSONEscapesControlCharacters(t *testing.T) {
	var out strings.Builder
	if err := run([]string{"-json", "-raw", "a && \u009b\u202e"}, &out, io.Discard); err != nil || !strings.Contains(out.String(), `"a && \u009b\u202e"`) {
		t.Errorf("got error %v and %q", err, &out)
	}
}
