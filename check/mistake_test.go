package check

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// mistakesIn returns the errors and warnings of a checkout, and checks each witness.
func mistakesIn(t testing.TB, files map[string]string) []Finding {
	t.Helper()
	project, err := load(routeHost(files))
	if err != nil {
		t.Fatal(err)
	}
	found, err := project.mistakes(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range found {
		if w := f.Witness; w != nil {
			a, _ := project.Actor(w.Agent)
			if d, err := a.Session.Evaluate(w.call()); err != nil || d.Effect != w.Effect {
				t.Errorf("the witness %v gets %v, %v", w, d, err)
			}
		}
	}
	return slices.DeleteFunc(found, func(f Finding) bool { return f.Severity == Note })
}

func namesLine(f Finding, file string, line int) bool {
	at := func(p Position) bool { return p.File == file && p.Line == line }
	return at(f.Position) || slices.ContainsFunc(f.Related, func(r Related) bool { return at(r.Position) })
}

// The samples are model-labelled.
func TestMistakeSamples(t *testing.T) {
	data, err := os.ReadFile("testdata/mistakes.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var sample struct {
			Name   string
			Files  map[string]string
			Expect []struct {
				File    string
				Line    int
				AtLeast Severity
			}
		}
		if err := json.Unmarshal(line, &sample); err != nil {
			t.Fatal(err)
		}
		found := mistakesIn(t, sample.Files)
		if len(found) != min(len(sample.Expect), 1) {
			t.Errorf("%s: got %v, want one finding for one cause", sample.Name, found)
			continue
		}
		for _, want := range sample.Expect {
			if found[0].Severity < want.AtLeast || !namesLine(found[0], want.File, want.Line) {
				t.Errorf("%s: got %v, want %+v", sample.Name, found[0], want)
			}
		}
	}
}

var opNames = map[opencode.Op]string{
	opencode.Replace: "replace", opencode.InsertAfter: "add", opencode.MoveAfter: "move", opencode.Append: "append", opencode.Respell: "respell",
}

// digest gives each finding's code and its best mend.
func digest(findings []Finding) string {
	var all []string
	for _, f := range findings {
		s := string(f.Code)
		for _, mends := range f.intents[:min(len(f.intents), 1)] {
			for _, mend := range mends {
				s += ": " + strings.TrimSpace(opNames[mend.Op]+" "+mend.Agent+mend.Text)
				for _, r := range mend.Rules {
					s += fmt.Sprintf(" [%s %s]", r.Action, r.Resource)
				}
			}
		}
		all = append(all, s)
	}
	return strings.Join(all, "; ")
}

func TestMistakes(t *testing.T) {
	v1 := func(action, rules string) string { return `{"permission": {"` + action + `": {` + rules + `}}}` }
	// own keeps allows from the built-in agents that would gain by them.
	own := func(action, rules string) string { return `{"agent": {"build": ` + v1(action, rules) + `}}` }
	list := func(key string, fields ...string) string {
		var items []string
		for f := range slices.Chunk(fields, 3) {
			items = append(items, fmt.Sprintf(`{"action": %q, "resource": %q, "effect": %q}`, f[0], f[1], f[2]))
		}
		return `{"` + key + `": [` + strings.Join(items, ",") + `]}`
	}
	policy := func(resource string) string { return list("policies", "tool.use", resource, "deny") }
	hub := func(action string) string {
		return `{"mcp": {"my.hub": {"type": "remote", "url": "https://example.com"}}, "permission": {"` + action + `": "deny"}}`
	}
	over := func(top, agent string) string {
		return `{"permission": {` + top + `}, "agent": {"build": {"permission": {` + agent + `}}}}`
	}
	for _, tt := range []struct{ config, want string }{
		{v1("bash", `"a *": "deny", "b *": "deny", "c *": "allow", "*": "ask"`), "dead-deny: move: move"},
		{v1("bash", `"a *": "ask", "*": "allow"`), "dead-rule: move"},
		{v1("bash", `"git push": "deny", "git push ?*": "deny", "git *": "allow"`), "dead-deny: move: move"},
		{v1("bash", `"rm -rf *": "deny", "rm *": "deny", "rm *.tmp": "allow"`), ""},
		{v1("bash", `"rm *": "deny", "rm ?*": "allow"`), ""},
		{over(``, `"write": "deny", "edit": "allow"`), "dead-deny: move"},
		{over(``, `"edit": {"*": "deny", "docs/*": "allow"}, "write": {"*": "deny", "docs/*": "allow"}`), ""},
		{over(``, `"bash": {"rm *": "deny"}, "*": "ask"`), "dead-deny: move"},
		{list("policies", "tool.use", "shell:rm *", "deny", "tool.use", "shell:*", "allow"), "dead-deny: move"},
		{list("policies", "mcp.use", "hub", "deny", "mcp.use", "*", "allow"), "dead-deny: move"},
		{list("policies", "tool.use", "shell:git *", "deny", "tool.use", "shell:git log *", "allow"), ""},
		{`{"agent": {"title": {"permission": {"bash": {"a": "deny", "*": "allow"}, "Read": "deny"}}}}`, ""},

		{over(`"bash": {"git push *": "deny"}`, `"bash": "allow"`), "overridden-deny: add [shell git push *]"},
		{over(`"bash": {"git push *": "deny"}`, `"bash": {"git push*": "allow"}`), ""},
		{over(`"bash": {"git push *": "deny"}`, `"bash": {"*": "allow", "git push *": "deny"}`), ""},
		{over(`"hub_*": "deny"`, `"hub*": "allow"`), ""},
		{over(`"read": {"*.env": "deny"}`, `"read": "allow"`), "overridden-deny: add [read *.env]"},

		{v1("edit", `"*": "ask"`), "undone-deny: append plan [edit *] [edit /home/user/.opencode/plan/*]: append explore [edit *]"},
		{v1("edit", `"docs/*": "allow"`), "undone-deny: append plan [edit *] [edit /home/user/.opencode/plan/*]: append explore [edit *]"},
		{v1("edit", `"*": "deny", "docs/*": "allow"`), ""},
		{`{"agent": {"plan": {"permission": {"edit": "allow"}}}}`, ""},
		{`{"permission": {"task": "allow"}}`, ""},
		{`{"permission": {"task": "allow"}, "experimental": {"subagent_depth": 2}}`, "undone-deny: append explore [subagent *]: append general [subagent *]"},
		{v1("read", `"*": "allow", "*.env": "deny", "*.env.*": "deny"`), ""},
		{v1("read", `"*.env": "allow"`), ""},

		{v1("bash", `"git\u00a0push *": "deny"`), "invisible-character: replace [shell git push *]"},
		{v1("bash", `"git push \u2014force *": "deny"`), "invisible-character: replace [shell git push --force *]"},
		{v1("bash", `"git push ": "deny"`), "invisible-character: replace [shell git push *]"},
		{v1("bash", `"git {push,reset} *": "deny"`), "glob-syntax: replace [shell git push *] [shell git reset *]"},
		{v1("bash", `"awk '{print $1,$2}' *": "deny", ":(){ :|:& };:": "deny", "echo ${a,b} *": "deny"`), ""},
		{v1("bash", `"^git push.*": "deny"`), "glob-syntax"},
		{v1("read", `"*.[ch]": "deny"`), "glob-syntax"},
		{v1("read", `"app/[id]/*": "deny"`), ""},
		{v1("read", `"!src/*": "deny"`), "glob-syntax"},
		{v1("read", `"./**/*.{pem,key}": "deny"`), "glob-syntax: replace [read *.pem] [read *.key]"},
		{v1("bash", `"git push:*": "deny"`), "colon-star: replace [shell git push *]"},
		{v1("bash", `"npm run deploy:*": "deny"`), ""},
		{v1("edit", `"/docs/*": "deny"`), "dot-slash: replace [edit docs/*]"},
		{v1("edit", `"/etc/*": "deny"`), ""},
		{own("edit", `"*": "deny", "./src/*": "allow"`), "dot-slash: replace [edit src/*]"},
		{own("edit", `"*": "deny", "./**": "allow"`), "dot-slash: replace [edit **] [edit /*] [edit ?:/*]"},
		{own("edit", `"*": "ask", "./**": "allow"`), "dot-slash"},
		{own("edit", `"./*.md": "ask"`), "dot-slash: replace [edit *.md]"},
		{v1("edit", `"./docs": "deny"`), "dot-slash: replace [edit docs] [edit docs/*]"},
		{v1("edit", `"build/": "deny"`), "bare-folder: replace [edit build/*]"},
		{v1("read", `"~/.ssh": "deny"`), "bare-folder: add [read /home/user/.ssh/*]"},
		{v1("read", `"docs": "deny", "docs/*": "deny"`), ""},
		{v1("external_directory", `"/srv/data": "deny"`), "bare-folder: replace [external_directory /srv/data/*]"},
		{v1("edit", `"src/**/*.go": "deny"`), "root-file: add [edit src/*.go]"},
		{v1("read", `"**/*.pem": "deny", "**/*.key": "deny"`), "root-file: add [read *.pem]: add [read *.key]"},
		{v1("read", `".npmrc": "deny"`), "bare-name: add [read */.npmrc]"},
		{v1("read", `".netrc": "deny"`), ""},
		{v1("grep", `"*.pem": "deny"`), "grep-path"},
		{v1("grep", `"*password*": "deny"`), ""},
		{own("webfetch", `"*": "deny", "go.dev": "allow"`), "bare-host: replace [webfetch https://go.dev/*] [webfetch https://go.dev]"},
		{own("webfetch", `"*": "deny", "*.go.dev": "allow"`), "bare-host"},
		{v1("webfetch", `"*example.com*": "deny", "https://a.test/*": "deny"`), ""},
		{v1("bash", `"curl * | sh*": "deny", "wget * | sh*": "deny"`), "split-command: add [shell sh]"},
		{v1("bash", `"*&&*": "ask"`), "split-command"},
		{v1("bash", `"* | sh": "deny", "sh": "deny"`), ""},
		{v1("bash", `"grep 'a|b' *": "deny", "* 2>&1": "deny"`), ""},
		{v1("bash", `"cd *": "deny"`), "silent-command"},
		{v1("bash", `"git reset --hard": "ask"`), "bare-program: replace [shell git reset --hard *]"},
		{v1("bash", `"./deploy.sh": "deny"`), "bare-program: replace [shell ./deploy.sh *]"},
		{v1("bash", `"git push **": "deny"`), "bare-program: replace [shell git push *]"},
		{v1("bash", `"rm -rf /": "deny", "git add .": "deny", "env": "deny", "git stash *": "allow", "git stash": "deny"`), ""},
		{over(`"bash": {"git push": "deny"}`, `"bash": {"git push *": "allow"}`), "bare-program: replace [shell git push *]"},
		{v1("*", `"**/.env": "deny"`), "root-file: add [* .env]"},
		{hub("mcp__my.hub__delete"), "mcp-name: replace [my_hub_delete *]"},
		{hub("my.hub_*"), "mcp-name: replace [my_hub_* *]"},
		{hub("my_hub"), "mcp-name: replace [my_hub_* *]"},
		{hub("my_hub__delete"), "mcp-name: replace [my_hub_delete *]"},
		{hub("mcp_*"), "mcp-name: replace [my_hub_* *]"},
		{hub("mcp__other__*"), "mcp-name: replace [other_* *]"},
		{hub("my_hub*"), ""},
		{hub("other_tool"), ""},
		{hub("web_fetch"), "unknown-action: replace [webfetch *]"},
		{hub("edit|bash"), "unknown-action: replace [edit *] [shell *]"},
		{list("permissions", "edit", "*.lock", "deny", "write", "*.lock", "deny"), ""},

		{policy("read:**/.env"), "root-file: add [tool.use read:.env]"},
		{policy("edit:./docs/*"), "dot-slash: replace [tool.use edit:docs/*]"},
		{policy("shell:pnpm"), "bare-program: replace [tool.use shell:pnpm *]"},
		{policy("shell:* | sh"), "split-command: add [tool.use shell:sh]"},
		{policy("bash:rm *"), "unknown-action: replace [tool.use shell:rm *]"},
		{policy("git push *"), "policy-form: replace [tool.use shell:git push *]"},
		{policy("read:~/.ssh/*"), "policy-home: replace [tool.use read:*/.ssh/*]"},
		{policy("mcp__hub__drop:*"), "mcp-name: replace [tool.use hub_drop:*]"},
		{policy("shell:git push *"), ""},

		{v1("bash", `"a *": "Deny", "b *": "Deny"`), "dropped: respell deny: respell deny"},
		{`{"permision": {"bash": "deny"}}`, "dropped: respell permission"},
		{`{"permissions": {"bash": "deny"}}`, "dropped: respell permission"},
		{`{"{file:../repo/k.txt}": "allow"}`, "unseen"},
		{`{"{env:K}": "allow", "": 1}`, "unseen"},
		{`{"agent": {"build": {"per{env:K}": "allow"}}}`, "unseen"},
		{`{"experimental": {"{env:K}": 5}}`, "unseen"},
		{`{"mcp": {"servers": {"a": {"{env:K}": true}}}}`, "unseen"},
		{`{"mcp": {"a": {"type": "remote", "url": "{env:U}", "headers": {"{env:K}": "{env:V}"}}}, "provider": {"{env:K}": {}}}`, ""},
	} {
		found := mistakesIn(t, map[string]string{"opencode.json": tt.config, "docs/a.md": "", "web/.npmrc": ""})
		if got := digest(found); got != tt.want {
			t.Errorf("%s:\ngot  %s\nwant %s\n%v", tt.config, got, tt.want, found)
		}
	}
}

func TestRemedyKeepsTheTilde(t *testing.T) {
	found := mistakesIn(t, map[string]string{"opencode.json": `{"permission": {"read": {"~/.ssh": "deny"}}}`})
	if len(found) != 1 || !strings.HasSuffix(found[0].Message, `add "~/.ssh/*"`) {
		t.Errorf("got %v, want a remedy that suits any home folder", found)
	}
}

func TestNestedFolderSweepsADenyAway(t *testing.T) {
	const top = `{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}`
	for nested, want := range map[string]int{`"git *": "allow"`: 1, `"git push *": "allow"`: 0, `"git log *": "allow"`: 0} {
		files := map[string]string{"opencode.json": top, "api/opencode.json": `{"permission": {"bash": {` + nested + `}}}`}
		report, err := Run(t.Context(), routeHost(files), Options{})
		if err != nil || len(report.Findings) != want || report.Failed() {
			t.Fatalf("with %s, got %v, %v, want %d warnings", nested, report, err, want)
		}
		for _, f := range report.Findings {
			if w := *f.Witness; w.Directory != "api" || effectIn(t, mended(t, files, MendOptions{}), w) != rulespool.Deny {
				t.Errorf("with %s, the fix does not deny %v", nested, w)
			}
		}
	}
}

func TestMendsKeepWhatWasMeant(t *testing.T) {
	const config = `{"permission": {"read": {".env.*": "deny", ".env.example": "allow"},
		"external_directory": {"~/.aws/credentials": "deny"}, "bash": {"^git (push|reset).*": "deny"}}}`
	files := map[string]string{"opencode.json": config, "web/.env.example": "", "web/.env.local": ""}
	after := mended(t, files, MendOptions{})
	for file, want := range map[string]rulespool.Effect{"web/.env.example": rulespool.Allow, "web/.env.local": rulespool.Deny} {
		if got := effectIn(t, after, Witness{Tool: "read", Input: []byte(`{"path": "` + file + `"}`)}); got != want {
			t.Errorf("%s gets %v, want %v, from %s", file, got, want, after["opencode.json"])
		}
	}
	// No edit of these two would work, so they must not seem mended.
	if left := digest(mistakesIn(t, after)); !strings.Contains(left, "bare-folder") || !strings.Contains(left, "glob-syntax") ||
		strings.Contains(left, "replace") {
		t.Errorf("after the fix there is %s, in %s", left, after["opencode.json"])
	}
}

func TestLaterFileMayTighten(t *testing.T) {
	files := map[string]string{
		"opencode.json":             `{"agent": {"build": {"permission": {"bash": {"git log *": "allow", "rm *": "deny"}}}}}`,
		".opencode/agents/build.md": "---\npermission:\n  bash:\n    git *: deny\n    r*: allow\n---\n",
	}
	if got := digest(mistakesIn(t, files)); got != "dead-deny: add [shell rm *]" {
		t.Errorf("got %s, want only the deny, repeated in the later file", got)
	}
}

func TestIDsStayWhileLinesMove(t *testing.T) {
	const rules = `"permission": {"bash": {"a *": "deny", "b": "Deny", "c": "ask", "c": "deny", "*": "ask"}, "read": {"**/.env": "deny"%s}}`
	parts := func(config string) (ids, parts []string) {
		for _, f := range mistakesIn(t, map[string]string{"opencode.json": config}) {
			ids, parts = append(ids, f.ID), append(parts, f.partIDs()...)
		}
		return slices.Sorted(slices.Values(ids)), parts
	}
	ids, old := parts("{" + fmt.Sprintf(rules, "") + "}")
	moved, _ := parts("{\n\n" + strings.ReplaceAll(fmt.Sprintf(rules, ""), ", ", ",\r\n") + "}")
	if len(ids) != 4 || !slices.Equal(ids, moved) {
		t.Errorf("got %v and then %v, want the same four", ids, moved)
	}
	_, more := parts("{" + fmt.Sprintf(rules, `, "**/id_rsa": "deny"`) + "}")
	if added := slices.DeleteFunc(more, func(id string) bool { return slices.Contains(old, id) }); len(added) != 1 {
		t.Errorf("one more slip gave the new parts %v", added)
	}
}

// crowdedConfig returns n agents and n top-level rules, each made from a format and its number.
func crowdedConfig(n int, agent, rule string) map[string]string {
	var agents, rules []string
	for i := range n {
		agents = append(agents, fmt.Sprintf(`"a%d": %s`, i, strings.ReplaceAll(agent, "%d", strconv.Itoa(i))))
		rules = append(rules, fmt.Sprintf(rule, i))
	}
	return map[string]string{
		"opencode.json": `{"permission": {"bash": {` + strings.Join(rules, ",") + `}}, "agent": {` + strings.Join(agents, ",") + `}}`,
	}
}

func TestManyAgentsShareOneFinding(t *testing.T) {
	found := mistakesIn(t, crowdedConfig(2000, "{}", `"c%d": "deny"`))
	if len(found) != 1 || len(found[0].Agents) < 2000 || len(found[0].Related) != 1999 {
		t.Errorf("got %d findings, want one with all the agents and all the places", len(found))
	}
}

func TestTooManyMistakesAreRefused(t *testing.T) {
	_, err := Run(t.Context(), routeHost(crowdedConfig(10_002, "{}", `"c%d": "Deny"`)), Options{})
	if !errors.Is(err, rulespool.ErrLimit) || !strings.Contains(err.Error(), "mistakes") {
		t.Errorf("got %v, want the limit on mistakes", err)
	}
}

func BenchmarkMistakes(b *testing.B) {
	for _, tt := range []struct{ name, agent, rule string }{
		{"clean", "{}", `"c%d *": "deny"`},
		{"slips", "{}", `"c%d": "deny"`},
		{"own rules", `{"permission": {"bash": {"x%d *": "ask"}}}`, `"c%d *": "deny"`},
		{"refused", `{"permission": {"bash": {"*": "ask", "x%d": "allow"}}}`, `"c%d": "deny"`},
		{"dead", "{}", `"c%d *": "deny", "*": "ask", "c*": "allow", "c%[1]d*": "ask"`},
		{"own rules and slips", `{"permission": {"bash": "ask"}}`, `"c%d": "deny"`},
	} {
		b.Run(tt.name, func(b *testing.B) {
			host := routeHost(crowdedConfig(2000, tt.agent, tt.rule))
			for b.Loop() {
				project, err := load(host)
				if err == nil {
					_, err = project.mistakes(b.Context(), nil)
				}
				if err != nil && !errors.Is(err, rulespool.ErrLimit) {
					b.Fatal(err)
				}
			}
		})
	}
}

func FuzzMistakes(f *testing.F) {
	for _, seed := range []string{"./**/*.{a,b}", "* | sh", "git push:*", "\u00a0", "*", "", "!", "(a|b)/[a-z]", "a.b"} {
		f.Add("shell", seed, seed)
		f.Add("read", seed, "*")
	}
	f.Fuzz(func(t *testing.T, action, first, second string) {
		rule := func(action, resource, effect string) map[string]string {
			return map[string]string{"action": action, "resource": resource, "effect": effect}
		}
		config, _ := json.Marshal(map[string][]map[string]string{
			"permissions": {rule(action, first, "deny"), rule(action, second, "allow"), rule(first, second, "ask"), rule("webfetch", first, "deny")},
			"policies":    {rule("tool.use", action+":"+first, "deny"), rule("tool.use", second, "allow")},
		})
		if _, err := load(routeHost(map[string]string{"opencode.json": string(config)})); err != nil || len(config) > 1000 {
			return
		}
		ids := map[string]bool{}
		for _, found := range mistakesIn(t, map[string]string{"opencode.json": string(config)}) {
			if ids[found.ID] || found.Position.File == "" || found.Message == "" {
				t.Errorf("%v is repeated or incomplete", found)
			}
			ids[found.ID] = true
		}
	})
}
