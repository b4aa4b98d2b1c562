package check

import (
	"strings"
	"testing"

	"github.com/rulespool/rulespool/toolcall"
)

func v1Rules(rules string, files ...string) map[string]string {
	all := map[string]string{"opencode.json": `{"permission": {` + rules + `}}`}
	for _, name := range files {
		all[name] = "x"
	}
	return all
}

func TestSlipsAreFoundAndMended(t *testing.T) {
	for _, tt := range []struct {
		files map[string]string
		code  Code   // of the first finding; "" if there must be none
		after string // an effect, a tool and a subject, once the files are mended
	}{
		{v1Rules(`"bash": {"git  push *": "deny"}`), "invisible-character", "deny shell git push origin"},
		{v1Rules(`"bash": {"echo 'a  b'": "deny"}`), "", ""},
		{v1Rules(`"bash": {"scp host:*": "deny"}`), "", ""},
		{v1Rules(`"read": {"id_[rd]sa": "deny"}`), "glob-syntax", ""},
		{v1Rules(`"read": {"app/[id]/*": "deny"}`), "", ""},
		{v1Rules(`"webfetch": {"https://example.com": "deny"}`), "bare-host", "deny webfetch https://example.com/a"},
		{v1Rules(`"task": {"genral": "deny"}`), "unknown-subagent", "deny subagent general"},
		{v1Rules(`"task": {"releaser": "deny"}`), "", ""},
		{v1Rules(`"edit": {"/Users/a/code/app/vendor/*": "deny"}`, "vendor/a.go"), "absolute-path", ""},
		{v1Rules(`"edit": {"~/.config/app/vendor/*": "deny", "/usr/lib/vendor/*": "deny"}`, "vendor/a.go"), "", ""},
		{v1Rules(`"read": {"src/*": "allow"}`, "src/api/.env"), "env-prompt", "ask read src/api/.env"},
		{v1Rules(`"read": {"src/*": "allow"}`, "src/.env.example", "api/.env"), "", ""},
		{v1Rules(`"read": {"src/.env": "allow"}`, "src/.env"), "", ""},
		{v1Rules(`"edit": "Ask"`), "dropped", "ask write a.txt"},
		{v1Rules(`"edit": {"**/go.mod": "ask"}`), "undone-deny", "ask write go.mod"},
		{v1Rules(`"webfetch": {"example.com": "ask"}, "skill": {"a\u00a0b": "ask"}`), "bare-host", "ask webfetch https://example.com/a"},
	} {
		var code Code
		if found := mistakesIn(t, tt.files); len(found) > 0 {
			code = found[0].Code
		}
		if code != tt.code {
			t.Errorf("%v: got the finding %q, want %q", tt.files, code, tt.code)
		}
		if tt.after == "" {
			continue
		}
		want := strings.SplitN(tt.after, " ", 3)
		call, _ := toolcall.NewCall(want[1], want[2])
		d, err := mustActor(t, mended(t, tt.files, MendOptions{})).Session.Evaluate(call)
		if err != nil || d.Effect.String() != want[0] {
			t.Errorf("%v: once mended, %v gets %v and %v, want %s", tt.files, call, d.Effect, err, want[0])
		}
	}
}

func TestMendingASlipPassesAsAChange(t *testing.T) {
	for _, tt := range []struct {
		before, after string
		fails         bool
	}{
		{`"read": {"*.{pem,key}": "deny"}`, `"read": {"*.pem": "deny", "*.key": "deny"}`, false},
		{`"read": {"*.{pem,key}": "deny"}`, `"read": {"*.pem": "deny"}`, true},
		{`"bash": {"git push:*": "deny"}`, `"bash": {"git push *": "deny"}`, false},
		{`"bash": {"git push:*": "deny"}`, `"bash": {"git push *": "ask"}`, true},
		{`"bash": {"^git push.*": "deny"}`, `"bash": {"git push*": "deny"}`, false},
		{`"bash": {"scp host:*": "deny"}`, `"bash": {"scp host *": "deny"}`, true},
	} {
		report, err := Run(t.Context(), routeHost(v1Rules(tt.after)), Options{Base: new(routeHost(v1Rules(tt.before)))})
		if err != nil || report.Failed() != tt.fails {
			t.Errorf("from %s to %s: got %v and %v, want it to fail: %v", tt.before, tt.after, report, err, tt.fails)
		}
	}
}
