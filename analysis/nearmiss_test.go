package analysis_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

var nearMissTests = []struct {
	rule, action, resource string
	reason                 analysis.Reason // "" for none
	suggestion             string
}{
	{"deny Grep *", "grep", "TODO", analysis.LetterCase, ""},
	{"deny read *.env", "read", "prod.ENV", analysis.LetterCase, ""},
	{"deny shell Curl -F*", "shell", "curl -F x", analysis.LetterCase, ""},
	{"deny bash rm *", "shell", "rm x", analysis.ActionName, "shell"},
	{"deny agent *", "subagent", "general", analysis.ActionName, "subagent"},
	{"allow shell git status **", "shell", "git status", analysis.DoubleStar, "git status *"},
	{"deny shell git push", "shell", "git push origin", analysis.Arguments, "git push *"},
	{"ask shell helm *", "shell", "DEBUG=1 helm upgrade", analysis.Assignment, "DEBUG=1 helm *"},
	{"ask shell make", "shell", `A="b c" D='e f' G=$(id -u) H= make`, analysis.Assignment, `A="b c" D='e f' G=$(id -u) H= make`},
	{"allow shell ls ~/work/*", "shell", "ls /home/user/work/app", analysis.HomeSpelling, "ls /home/user/work/*"},
	{"deny shell *~/.ssh*", "shell", "cat $HOME/.ssh/id", analysis.HomeSpelling, "*$HOME/.ssh*"},
	{"deny shell cat /Users/me/*", "shell", "cat ~/a", analysis.HomeSpelling, "cat ~/*"},
	{"deny read ~/keys/*", "read", "/root/keys/a", analysis.HomeSpelling, "/root/keys/*"},
	{"deny read **/.env", "read", ".env", analysis.RootFile, ".env"},
	{`deny read **\*.pem`, "read", "a.pem", analysis.RootFile, "*.pem"},
	{"deny edit src/**/*.go", "edit", "src/a.go", analysis.RootFile, "src/*.go"},
	{"deny read .env", "read", "api/.env", analysis.BareName, "*/.env"},
	{"deny read .env*", "read", "../.env.local", analysis.BareName, "*/.env*"},
	{"deny edit secrets", "edit", "secrets/key", analysis.Directory, "secrets/*"},
	{"deny edit secrets/", "edit", `secrets\key`, analysis.Directory, "secrets/*"},
	{"deny edit **/secrets", "edit", "secrets/key", analysis.Directory, "secrets/*"},
	{"allow external_directory /tmp", "external_directory", "/tmp/*", analysis.Directory, "/tmp/*"},
	{"deny edit /srv/app/secrets/*", "edit", "secrets/key", analysis.RelativePath, "secrets/*"},
	{"deny read ~/app/.env", "read", ".env", analysis.RelativePath, ".env"},
	{`deny read C:\app\.env`, "read", ".env", analysis.RelativePath, ".env"},
	{"deny edit ./src/*", "edit", "src/a.go", analysis.RelativePath, "src/*"},
	{"deny edit ./**", "edit", "src/a.go", analysis.WholeProject, "*"},
	{"allow edit ./**/*", "edit", "a.go", analysis.WholeProject, "a.go"},
	{"deny read *.{pem,key}", "read", "tls/a.key", analysis.Braces, "*.key"},
	{"deny shell git {push, re{set,base}} *", "shell", "git rebase x", analysis.Braces, "git rebase *"},
	{"deny shell git\u00a0push *", "shell", "git push", analysis.NoBreakSpace, "git push *"},
	{"deny mcp__hub__close_* *", "hub_close_issue", "*", analysis.MCPName, "hub_close_*"},
	{"deny mcp__hub *", "hub_close_issue", "*", analysis.MCPName, "hub_*"},
	{"allow shell cd * && make", "shell", "make", analysis.Operator, "make"},
	{"deny shell git push:*", "shell", "git push origin", analysis.ColonStar, "git push *"},
	{"allow shell npm run test:*", "shell", "npm run test", analysis.ColonStar, "npm run test *"},
	{"deny webfetch example.com", "webfetch", "http://example.com/a", analysis.BareHost, "http://example.com/*"},
	{"allow webfetch *.go.dev", "webfetch", "https://pkg.go.dev/a", analysis.BareHost, "https://pkg.go.dev/a"},
	{"deny shell ^git (push|reset).*", "shell", "git reset x", analysis.PatternSyntax, "git reset*"},
	{"deny read *.[ch]", "read", "a.h", analysis.PatternSyntax, "*.h"},
	{"deny subagent genral", "subagent", "general", analysis.SubagentName, "general"},
	{"deny shell git  push *", "shell", "git push", analysis.InvisibleCharacter, "git push *"},
	{"deny web_fetch *", "webfetch", "https://example.com", analysis.ActionName, "webfetch"},
	{"deny apply_patch *", "edit", "a", analysis.ActionName, "edit"},
	{"deny my.hub_* *", "my_hub_close", "*", analysis.MCPName, "my_hub_*"},
	{"deny * git push", "shell", "git push origin", analysis.Arguments, "git push *"},
	{"deny read */.env", "read", ".env", analysis.RootFile, ".env"},

	{"deny mcp__* *", "hub_close", "*", "", ""},
	{"deny shell curl * | sh", "shell", "curl x", "", ""},
	{"deny read *.{pem,key}", "read", "a.go", "", ""},
	{"deny edit ./**", "edit", "/etc/hosts", "", ""},
	{"deny shell git *", "shell", "git push", "", ""},
	{"deny shell git push *", "shell", "git pull", "", ""},
	{"deny shell curl *-F*", "shell", "curl -f x", "", ""},
	{"deny shell git", "shell", "gitk", "", ""},
	{"deny shell rm *", "shell", "echo A=1 rm x", "", ""},
	{"deny shell ls", "shell", "bin/ls", "", ""},
	{"deny bash rm *", "shell", "ls", "", ""},
	{"deny edit .env", "read", "api/.env", "", ""},
	{"ask read *.env", "read", ".env/bin/python", "", ""},
	{"deny read */*", "read", "README.md", "", ""},
	{"deny read src", "read", "src2/a", "", ""},
	{"allow edit /home/user/.opencode/plan/*", "edit", "src/a.go", "", ""},
	{"deny read /home/ann/*", "read", "/home/bob/a", "", ""},
	{"deny read /etc/passwd", "read", "/srv/etc/passwd", "", ""},
	{"deny read ", "read", "a/", "", ""},
	{"deny read *.[ch]", "read", "a.o", "", ""},
	{"deny shell git push:*", "shell", "git pull", "", ""},
	{"deny webfetch example.com", "webfetch", "https://example.com.test/", "", ""},
	{"deny x *", "", "", "", ""},
}

func TestNearMisses(t *testing.T) {
	for _, tt := range nearMissTests {
		s := rulespool.Snapshot{Session: rulespool.NewLayer(parse(tt.rule)...)} // the others are Unknown
		got, err := analysis.NearMisses(s, ask(tt.action, tt.resource, tt.resource))
		want := analysis.NearMiss{RuleRef: s.Refs(rulespool.Session)[0], Resource: tt.resource, Reason: tt.reason, Suggestion: tt.suggestion}
		if err != nil || tt.reason == "" && got != nil || tt.reason != "" && (len(got) != 1 || got[0] != want) {
			t.Errorf("NearMisses(%q, %s %q) = %v, %v, want %q %q", tt.rule, tt.action, tt.resource, got, err, tt.reason, tt.suggestion)
		}
	}
}

func TestNearMissesThatAnotherRuleCovers(t *testing.T) {
	for _, tt := range []struct {
		rules   []string
		request rulespool.Request
		want    int
	}{
		{[]string{"deny read .env", "deny read **/.env"}, ask("read", ".env"), 0},
		{[]string{"allow grep *", "deny Grep *"}, ask("grep", "x"), 1},
		{[]string{"ask read *", "ask read **/.env"}, ask("read", "a", ".env"), 1},
	} {
		if got, err := analysis.NearMisses(snapshot(parse(tt.rules...)...), tt.request); err != nil || len(got) != tt.want {
			t.Errorf("NearMisses(%q, %v) = %v, %v, want %d", tt.rules, tt.request, got, err, tt.want)
		}
	}
}

func TestSuggestionsOpenNoMore(t *testing.T) {
	npm := []string{"ask shell *", "allow shell npm run *", "deny shell npm run deploy*"}
	for _, tt := range []struct {
		rules   []string
		request rulespool.Request
		want    []string // for each near miss
	}{
		{npm[:2], ask("shell", "CI=1 npm run test"), []string{"CI=1 npm run *"}},
		{npm, ask("shell", "CI=1 npm run test"), []string{"CI=1 npm run test"}},
		{npm, ask("shell", "CI=1 npm run deploy"), []string{"", "CI=1 npm run deploy*"}},
		{npm, ask("shell", "CI=1 npm run te*"), []string{""}},
		{npm[:2], ask("shell", "ONLY=* npm run test"), []string{""}},
		{[]string{"ask shell npm *", "deny shell npm publish*"}, ask("shell", "CI=1 npm ci"), []string{"CI=1 npm ci"}},
		{[]string{"deny shell git *", "allow shell git log"}, ask("shell", "git log -p"), []string{"git log *"}},
		{[]string{"deny shell *--force*", "allow shell git push"}, ask("shell", "git push origin"), []string{"git push origin"}},
		{[]string{"deny shell *--force*", "allow shell git push"}, ask("shell", "git push --force"), []string{""}},
		{[]string{"allow shell git push", "deny shell *--force*"}, ask("shell", "git push origin"), []string{"git push *"}},
		{[]string{"deny shell git push*", "allow shell git push"}, ask("shell", "git push origin"), []string{""}},
		{[]string{"allow shell cat ~/*", "deny shell cat ~/.ssh/*"}, ask("shell", "cat /root/a"), []string{"cat /root/a"}},
		{[]string{"allow bash git *", "deny bash git push *"}, ask("shell", "git log"), []string{""}},
		{[]string{"deny edit *", "allow edit /abs/project/*.md"}, ask("edit", "a.md"), []string{"a.md"}},
		{[]string{"deny edit *", "allow edit /abs/project/docs/*"}, ask("edit", "docs/a"), []string{"docs/*"}},
		{[]string{"deny edit *.pem", "allow edit keys"}, ask("edit", "keys/README"), []string{"keys/README"}},
		{[]string{"allow * *", "deny shell curl * | sh"}, ask("shell", "curl x", "sh"), []string{"sh"}},
		{[]string{"allow * *", "deny shell *|*"}, ask("shell", "ls", "wc"), []string{""}},
		{[]string{"allow shell ls * | *"}, ask("shell", "ls a", "wc"), []string{"ls a", "wc"}},
	} {
		misses, err := analysis.NearMisses(snapshot(parse(tt.rules...)...), tt.request)
		var got []string
		for _, m := range misses {
			got = append(got, m.Suggestion)
		}
		if err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("NearMisses(%q, %v) suggests %q, %v, want %q", tt.rules, tt.request, got, err, tt.want)
		}
	}

	p := setup{snapshot(parse(npm[:2]...)...), rulespool.NewLayer(parse("deny tool.use shell:npm run deploy*")...)}.prover(t)
	for command, want := range map[string]string{"CI=1 npm run test": "CI=1 npm run test", "CI=1 npm run deploy": ""} {
		if got, err := p.NearMisses(t.Context(), ask("shell", command)); err != nil || len(got) != 1 || got[0].Suggestion != want {
			t.Errorf("with a policy, NearMisses(%q) = %v, %v, want %q", command, got, err, want)
		}
	}
}

func TestNearMissErrorsAndJSON(t *testing.T) {
	if _, err := analysis.NearMisses(snapshot(), ask("read")); !errors.Is(err, rulespool.ErrNoResources) {
		t.Errorf("NearMisses with no resources: %v", err)
	}
	misses, _ := analysis.NearMisses(snapshot(parse("deny read a")...), ask("read", "a/b"))
	roundTrip(t, misses, `[{"layer":"agent","index":0,"rule":{"action":"read","resource":"a","effect":"deny"},`+
		`"resource":"a/b","reason":"directory","suggestion":"a/*"}]`)
}

// FuzzNearMisses checks that a near miss does miss, and that its remedy works.
func FuzzNearMisses(f *testing.F) {
	for i, tt := range nearMissTests {
		rule := parse(tt.rule)[0]
		f.Add(rule.Action, rule.Resource, tt.action, tt.resource, i%2 == 0)
	}
	f.Fuzz(func(t *testing.T, actionPattern, pattern, action, resource string, windows bool) {
		rule, r := rulespool.Rule{Action: actionPattern, Resource: pattern, Effect: rulespool.Deny}, ask(action, resource)
		s := snapshot(rule)
		if windows {
			s.Platform = rulespool.Windows
		}
		misses, _ := analysis.NearMisses(s, r)
		for _, m := range misses {
			mended, platform := rule, s.Platform
			switch m.Reason {
			case analysis.LetterCase:
				platform = rulespool.Windows
			case analysis.ActionName, analysis.MCPName:
				mended.Action = m.Suggestion
			default:
				mended.Resource = m.Suggestion
			}
			works := matches(mended, r, platform) || m.Reason == analysis.Operator && m.Suggestion == ""
			if matches(rule, r, s.Platform) || !works || strings.ContainsAny(m.String(), "\n\x1b") {
				t.Errorf("on %v, for %v: %q", s.Platform, r, m)
			}
		}
	})
}
