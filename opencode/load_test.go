package opencode_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

const agentFile = ".opencode/agents/a.md"

func config(text string) files    { return files{"opencode.json": text} }
func markdown(front string) files { return files{agentFile: "---\n" + front + "\n---\nDo it.\n"} }

// machine returns a whole disk on which OpenCode works at the top.
func machine(f files) opencode.Host {
	return opencode.Host{FS: f.disk(), Home: "/home/user", Directory: "/"}
}

// configured returns an agent's rules that are not built in, with their origins.
func configured(p *opencode.Project, agent string) (rules []string) {
	for _, ref := range must(p.Snapshot(agent)).Refs(rulespool.Agent) {
		if origin, ok := p.Origin(ref); !ok || !origin.BuiltIn {
			rules = append(rules, fmt.Sprint(ref.Rule, " ", origin))
		}
	}
	return rules
}

func TestOrigins(t *testing.T) {
	for _, tt := range []struct {
		why   string
		files files
		want  []string
	}{
		{"each syntax", config("{\"tools\": {\"bash\": false},\n \"permission\": {\"edit\": \"ask\", \"read\": {\n  \"x\": \"deny\"}},\n \"agents\": {\"a\": {\"permissions\": [\n   {\"action\": \"a\", \"resource\": \"b\", \"effect\": \"ask\"}]}}}"),
			[]string{`shell "*" deny /opencode.json:1:12`, `edit "*" ask /opencode.json:2:17`, `read "x" deny /opencode.json:3:3`, `a "b" ask /opencode.json:5:4`}},
		{"BOM, CRLF and wide characters", config("\uFEFF{\"agents\": {\"a\": {}},\r\n/*é😀*/\"permission\": \"ask\"}"), []string{`* "*" ask /opencode.json:2:7`}},
		{"places are those before substitution", files{"n": "one\ntwo", "opencode.json": `{"agents": {"a": {}}, "x": "{env:HOME}{file:n}{env:NO}", "permission": {"{file:n}": "ask", "b": "ask"}}`},
			[]string{`"one\ntwo" "*" ask /opencode.json:1:73`, `b "*" ask /opencode.json:1:92`}},
		{"YAML", markdown("permissions:\n  - action: a\n    resource: b\n    effect: ask"), []string{`a "b" ask /` + agentFile + ":3:5"}},
		{"repaired YAML", markdown("description: Use when: x\nname: a: b\npermission:\n  edit: deny"), []string{`edit "*" deny /` + agentFile + ":5:3"}},
		{"mended YAML", markdown("permission:\n  bash: {\n\"a\": ask,\n\tb: \"deny\"# c\n}"), []string{`shell "a" ask /` + agentFile + ":4:1", `shell "b" deny /` + agentFile + ":5:2"}},
		{"colons before brackets", markdown("permission: {a:{b: ask}, c:{d: ask}}"), []string{`a "b" ask /` + agentFile + ":2:17", `c "d" ask /` + agentFile + ":2:29"}},
		{"wrapped quotes", markdown("description: \"a \n  b\"\npermissions: [{action: \"a\", effect: ask, resource: \"b\n  c\"}] "), []string{`a "b c" ask /` + agentFile + ":4:15"}},
		{"an alias", markdown("x: &x {b: ask}\npermission:\n  read: *x"), []string{`read "b" ask /` + agentFile + ":2:8"}},
		{"JSON frontmatter", files{agentFile: "---json\n{\"tools\": {\"x\": true}}\n---"}, []string{`x "*" allow /` + agentFile + ":2:12"}},
		{"a name with a colon and an escape", files{".opencode/agents/a.md": "x", ".opencode/modes/a.md": "-> ../../b:1\x1b", "b:1\x1b": "---\npermission: ask"}, []string{`* "*" ask /.opencode/modes/a.md:2:1`}},
	} {
		if diff := cmp.Diff(tt.want, configured(must(opencode.Load(machine(tt.files))), "a")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.why, diff)
		}
	}
}

func TestDiagnostics(t *testing.T) {
	v2 := func(action, resource string) files {
		return config(fmt.Sprintf(`{"permissions": [{"action": %q, "resource": %q, "effect": "deny"}]}`, action, resource))
	}
	policy := func(action, resource, effect string) files {
		return config(fmt.Sprintf(`{"policies": [{"action": %q, "resource": %q, "effect": %q}]}`, action, resource, effect))
	}
	for _, tt := range []struct {
		files files
		want  string // pieces, between "…", of the only diagnostic
	}{
		{config(`{"permission": {"bash": "Deny"}}`), `:1:25: dropped: the effect is "Deny", so OpenCode drops this rule; write "deny"`},
		{config(`{"agent": {"a": {"permission": {"bash": "Deny", "edit": "deny"}}}}`), `dropped…entry for agent "a", with all its rules`},
		{config("{\n  \"a\": 1\n  \"b\": 2}"), ":3:3: dropped…want a comma…the whole file"},
		{config(`{"a": "C:\dir"}`), ":1:7: dropped…backslash"},
		{config(`{“a”: 1}`), ":1:2: dropped…curly quote"},
		{config(`{"a": 1`), "dropped…ends before"},
		{config(`{} /* a`), ":1:4: dropped…never closed"},
		{config(`// a`), "dropped…no JSON"},
		{config(`[]`), "dropped: the file is a list"},
		{config("\xff\xfe{\x00}\x00"), "dropped: the file is UTF-16…save it as UTF-8"},
		{config(`{"permissions": {"bash": "deny"}}`), `dropped…goes under "permission"`},
		{config(`{"Permission": "deny"}`), `dropped…write "permission"`},
		{config(`{"bash": "deny"}`), `dropped…move it under "permission"`},
		{config(`{"permissions": [{"action": "a", "effect": "deny"}]}`), "dropped: the rule has no resource"},
		{config("{\"permission\": {\"bash\": \"deny\",\n\"bash\": {\"a\": \"ask\"}}}"), ":1:17: dropped: the key is repeated on line 2"},
		{config(`{"agents": {"a": {"permission": "deny"}}}`), `dropped: "permission" has no meaning in a V2 agent`},
		{config(`{"agent": {"a": {"permission": "deny"}}, "agents": {"a": {}}}`), `:1:12: dropped: agent "a" is also under "agents"`},
		{config(`{"agents": {"a": {"model": "{env:M}"}}}`), "dropped: model holds an {env:}"},
		{config(`{"plugins": ["-opencode.config.agent"]}`), "dropped…every configured rule"},
		{files{"opencode.json": "-> gone"}, "dropped: this link leads nowhere"},
		{policy("tool.use", "shell:*", "ask"), "dropped: a policy cannot ask"},
		{policy("shell", "*", "deny"), "dropped: no policy has this action"},
		{markdown("permission:\n  bash:\n    *: deny"), "a.md:4:…dropped…starts with * needs quotes…the whole file"},
		{markdown("tools:\n  bash: no"), "a.md:3:9: dropped…true or false"},
		{markdown("color: #ff0000\npermission: deny"), "dropped: color is null…in quotes"},
		{markdown("disabled: false\npermission: deny"), `a.md:3:1: dropped: "permission" has no meaning`},
		{markdown("permission:\n  edit: deny\n\tmcp_x: deny"), "a.md:4:1: dropped: a tab does not indent"},
		{files{agentFile: "\n---\npermission: deny\n---\n"}, "dropped: the first line"},
		{files{agentFile: "---\rpermission: deny\r---\r"}, "dropped: the lines end in CR alone"},
		{files{agentFile: "\xff\xfe-\x00"}, "dropped: the file is UTF-16"},

		{v2("bash", "*"), `:1:18: ineffective: no tool uses the action "bash"…write "shell"`},
		{v2("write", "*"), `ineffective…write "edit"`},
		{v2("agent", "*"), `ineffective…write "subagent"`},
		{v2("Grep", "*"), `ineffective…write "grep"`},
		{v2("git push *", "*"), "ineffective…put the pattern under"},
		{v2("shell", "ls ~/work/*"), "surprising: ~ means home only"},
		{config(`{"permission": {"bash": {"ls": "ask", "ls": "ask"}}}`), ":1:26: ineffective: the key is repeated…same value"},
		{config(`{"permission": {"browser": "allow"}}`), "ineffective: a built-in deny"},
		{config(`{"default_agent": "explore"}`), "ineffective: default_agent"},
		{policy("tool.use", "bash:rm *", "deny"), `ineffective…write "shell"`},
		{policy("tool.use", "terraform apply*", "deny"), `ineffective…"action:resource"`},
		{policy("tool.use", "curl https://*", "deny"), `ineffective…"action:resource"`},
		{config(`{"permision": {"bash": "deny"}}`), `dropped: there is no field "permision"…write "permission"`},
		{markdown("premissions: []"), `dropped: there is no field "premissions"…write "permissions"`},
		{config(`{"permissions": [{"action": "a", "resources": "b", "effect": "deny"}]}`), `:1:18: dropped…write "resource" for "resources"`},
		{config(`{"permissions": [{"action": "a", "resources": ["b"], "effect": "deny"}]}`), "dropped: the rule has no resource…give it"},
		{config(`{"experimental": {"policies": [{}]}, "experimental": {}}`), ":1:2: dropped: the key is repeated"},
		{config(`{"experimental": {"todo": true}, "experimental": {}}`), ""},
		{config(`{"policy": []}`), `dropped: there is no field "policy"…write "policies"`},
		{policy("tool.use", "git push *", "deny"), `ineffective…"action:resource"`},
		{policy("tool.use", "read:~/.ssh/*", "deny"), "ineffective: ~"},

		{v2("read", "{env:NO}/*"), ":1:50: surprising: this {env:} is not set"},
		{v2("read", "{file:no}"), "surprising: this {file:} names no file"},
		{files{"opencode.json": `{"agents": {"plan": {"disabled": true}}}`, ".opencode/agents/plan.md": "x"}, `plan.md: surprising: this revives`},

		{config(`{"plugin": ["some-plugin"]}`), ":1:13: unseen: a plugin"},
		{files{".opencode/plugins/a.ts": "", ".opencode/plugins/notes.txt": ""}, "a.ts: unseen: a plugin"},

		{v2("github_create_issue", "*"), ""},
		{v2("myTool", "*"), ""},
		{v2("shell *", "ls"), ""},
		{v2("shell", "git reset HEAD~/2"), ""},
		{config(`{"permission": {"bash": "allow", "write": "ask", "read": {"~/x": "deny"}}}`), ""},
		{config(`{"permission": {"edit": "allow"}, "agent": {"plan": {"permission": {"edit": "deny"}}, "explore": {"disable": true}}}`), ""},
		{config("{\"provider\": {\"key\": \"{env:NO}{file:no}\"}, \"permission\": {// {env:NO}\n}}"), ""},
		{files{agentFile: "# Notes\n\n---\n"}, ""},
	} {
		got := must(opencode.Load(machine(tt.files))).Diagnostics()
		ok := len(got) == min(len(tt.want), 1)
		for piece := range strings.SplitSeq(tt.want, "…") {
			ok = ok && (piece == "" || strings.Contains(got[0].String(), piece))
		}
		if !ok {
			t.Errorf("%q:\ngot  %v\nwant %s", tt.files, got, tt.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	laughs, fan := "a0: &a0 [x, x]\n", files{".opencode/agents": "-> ../d0", "d30/keep": ""}
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d, *a%[2]d]\n", i+1, i)
		fan[fmt.Sprintf("d%d/a", i)], fan[fmt.Sprintf("d%d/b", i)] = fmt.Sprint("-> ../d", i+1), fmt.Sprint("-> ../d", i+1)
	}
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	many := func(n int) string {
		var b strings.Builder
		for i := range n {
			fmt.Fprintf(&b, `"k%d":"ask",`, i)
		}
		return `{"permission": {` + b.String() + "}}"
	}
	for _, tt := range []struct {
		why   string
		files files
		is    error
		want  string
	}{
		{"JavaScript", files{agentFile: "---js\n{a: 1}\n---"}, opencode.ErrUnknowable, "a.md:1:1: the frontmatter is JavaScript"},
		{"JavaScript by another name", files{agentFile: "--- JavaScript\r\n{a: 1}"}, opencode.ErrUnknowable, "AgentLayer"},
		{"a prototype", config(`{"a": {"__proto__": {}}}`), opencode.ErrUnknowable, "opencode.json:1:8"},
		{"an escaped prototype", config(`{"\u005f_proto__": {}}`), opencode.ErrUnknowable, "__proto__"},
		{"a padded pattern", markdown("permissions: [{action: é, effect: deny, resource: 'a''\n  b  \n  c'}]"), opencode.ErrUnknowable, "a.md:2:51"},
		{"a padded key", markdown("x: &k \"a\\\" \n  b\"\npermission:\n  bash:\n    *k : deny"), opencode.ErrUnknowable, "space before a line break"},
		{"irregular YAML", markdown(`a: "b" c: d`), opencode.ErrUnknowable, "a.md:2:"},
		{"half a character", config(`{"permission": {"\ud83d*": "deny"}}`), nil, "surrogate"},
		{"a folder for a file", files{"opencode.json/x": ""}, nil, "not a regular file"},
		{"a large file", config("{}" + strings.Repeat(" ", 2<<20)), rulespool.ErrLimit, "2 MiB"},
		{"a large result", files{"x": strings.Repeat("x", 1<<20), "opencode.json": strings.Repeat("{file:x}", 1000)}, rulespool.ErrLimit, "2 MiB"},
		{"much reading", files{"x": strings.Repeat(" ", 1<<20), "opencode.json": strings.Repeat("{file:x}", 1000)}, rulespool.ErrLimit, "64 MiB"},
		{"deep JSON", config(`{"a":` + nested(200) + "}"), rulespool.ErrLimit, "200"},
		{"deep JSON by substitution", files{"x": strings.Repeat("[", 1<<20), "opencode.json": "{file:x}"}, rulespool.ErrLimit, "200"},
		{"deep YAML", markdown("a: " + nested(200)), rulespool.ErrLimit, "200"},
		{"very deep YAML", markdown(strings.Repeat("- ", 1<<18)), rulespool.ErrLimit, "200"},
		{"deep aliases", markdown("a: &a " + nested(150) + "\nb: " + strings.Replace(nested(150), "[]", "[*a]", 1)), rulespool.ErrLimit, "200"},
		{"multiplying aliases", markdown(laughs), rulespool.ErrLimit, "aliases"},
		{"an alias cycle", markdown("a: &a [*a]"), rulespool.ErrLimit, "holds itself"},
		{"a link to itself", files{"opencode.json": "-> opencode.json"}, rulespool.ErrLimit, "loop"},
		{"a link to its folder", files{".opencode/agent/a": "-> .", ".opencode/agent/b": "-> .."}, rulespool.ErrLimit, "loop"},
		{"multiplying links", fan, rulespool.ErrLimit, "64 MiB"},
		{"a long pattern", config(`{"permission": {"` + strings.Repeat("x", 131073) + `": "ask"}}`), rulespool.ErrLimit, "opencode.json:1:17"},
		{"many rules", files{"opencode.json": many(50_000), "opencode.jsonc": many(50_000)}, rulespool.ErrLimit, "100000"},
	} {
		_, err := opencode.Load(machine(tt.files))
		if _, ok := errors.AsType[*opencode.LoadError](err); !ok || tt.is != nil && !errors.Is(err, tt.is) || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s: got %v, want %v and %q", tt.why, err, tt.is, tt.want)
		}
	}
	for _, f := range []files{config(`{"a":` + nested(199) + "}"), markdown("a: " + nested(199)), config("{}" + strings.Repeat(" ", 2<<20-2)), config(`{"a": "\ud83d", "permission": {"\uFFFD": "ask"}}`)} {
		if p, err := opencode.Load(machine(f)); err != nil || p.Diagnostics() != nil {
			t.Errorf("%.60q is within the limits, but gave %v", f, err)
		}
	}
}

// lockedFS refuses to open one name.
type lockedFS struct {
	fs.ReadLinkFS
	locked string
}

func (l lockedFS) Open(name string) (fs.File, error) {
	if name == l.locked {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	return l.ReadLinkFS.Open(name)
}

func TestUnreadableIsNotAbsent(t *testing.T) {
	f := files{"opencode.json": `{"key": "{file:key}", "permission": "{file:effect}"}`, "key": "", "effect": "ask", agentFile: "x"}
	for _, name := range []string{"opencode.json", "effect", agentFile, ".opencode/agents", "key"} {
		host := machine(f)
		host.FS = lockedFS{f.disk(), name}
		if _, err := opencode.Load(host); errors.Is(err, fs.ErrPermission) != (name != "key") {
			t.Errorf("with %s locked, Load gave %v", name, err)
		}
	}
}

// report returns all that a load tells.
func report(host opencode.Host) string {
	p, err := opencode.Load(host)
	if err != nil {
		return err.Error()
	}
	told := fmt.Sprint(p.Diagnostics(), p.Sources(), p.Policies())
	for _, a := range p.Agents() {
		told += fmt.Sprint(a, configured(p, a.ID))
	}
	return told
}

// Whatever one slip does to a file, the keys in it stay out of what is told.
func TestSecretsStayOut(t *testing.T) {
	const secret = "QQQQQQQQ"
	for name, clean := range map[string]string{
		"opencode.json": `{"permission": {"bash": "ask"}, "provider": {"apiKey": "$"}, "plugin": ["https://u:$@x"], "default_agent": "$", "x": "{file:$}{env:$}", "agents": {"a": {"model": "$", "mode": "$"}}}`,
		agentFile:       "---\npermission:\n  bash: ask\napiKey: $\noptions:\n  key: \"$\"\ncolor: $\n---\n$",
	} {
		clean = strings.ReplaceAll(clean, "$", secret)
		for i := range len(clean) {
			for _, slip := range []string{"", `"`, `\`, "*", "!", "!!", "&", "%", "\t", "\n", "  ", "{", "}", "["} {
				text := clean[:i] + slip + clean[i+1:]
				if told := report(machine(files{name: text})); strings.Contains(told, "QQ") {
					t.Fatalf("%q gave %s", text, told)
				}
			}
		}
	}
}

func TestProject(t *testing.T) {
	p := must(opencode.Load(machine(config(`{"agents": {"plan": {"disabled": true}}, "policies": [{"action": "tool.use", "resource": "shell:rm *", "effect": "deny"}]}`))))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if must(p.Snapshot("")) != must(p.Snapshot("build")) {
				t.Error("Snapshot built its layer twice")
			}
		})
	}
	group.Wait()
	if _, err := p.Snapshot("plan"); !errors.Is(err, opencode.ErrUnknownAgent) || !strings.Contains(err.Error(), "build, general") {
		t.Errorf("a disabled agent gave %v", err)
	}
	for _, label := range []string{"", ":", "other.json:1:1", "/opencode.json:x:1"} {
		if o, ok := p.Origin(rulespool.RuleRef{Origin: label}); ok {
			t.Errorf("Origin(%q) = %v", label, o)
		}
	}

	rm := rulespool.Request{Action: "shell", Resources: []string{"ls", "rm x"}}
	if d := must(p.Decide(rulespool.Snapshot{}, rm)); d.Effect != rulespool.Deny || !d.Certain() {
		t.Errorf("with every layer unknown, a policy gave %v", d)
	}
	if d, err := p.Decide(rulespool.Snapshot{}, rulespool.Request{}); !errors.Is(err, rulespool.ErrNoResources) || d.Effect != 0 {
		t.Errorf("no resources gave %v, %v", d, err)
	}
	x := must(p.Explain(must(p.Snapshot("")), rm))
	var back opencode.Explanation
	if err := json.Unmarshal(must(json.Marshal(x)), &back); err != nil || !cmp.Equal(x, back) {
		t.Errorf("an explanation came back from JSON as %v, %v", back, err)
	}
}

// checkLaws loads f, and checks what holds of any project.
func checkLaws(t *testing.T, f files) {
	p, err := opencode.Load(checkout(f))
	if err != nil {
		if _, ok := errors.AsType[*opencode.LoadError](err); !ok {
			t.Fatalf("%q gave %v", f, err)
		}
		return
	}
	inFile := func(o opencode.Origin) bool {
		return o.Line >= 0 && o.Column >= min(o.Line, 1) && o.Line <= 2+strings.Count(f[o.File], "\n")+strings.Count(f[o.File], "\r")
	}
	for _, d := range p.Diagnostics() {
		if !inFile(d.Origin) || slices.Contains([]string{d.Cause, d.Lost, d.Remedy}, "") || strings.ContainsFunc(d.String(), func(r rune) bool { return r < ' ' }) {
			t.Fatalf("%q gave %+v", f[d.Origin.File], d)
		}
	}
	for _, a := range p.Agents() {
		s := must(p.Snapshot(a.ID))
		if err := s.Validate(); err != nil {
			t.Fatalf("%q gave %v", f, err)
		}
		for _, ref := range s.Refs(rulespool.Agent) {
			if o, ok := p.Origin(ref); !ok || !inFile(o) || o.BuiltIn == (o.Line > 0) {
				t.Fatalf("%q gave %v", f[o.File], ref)
			}
		}
	}
}

func TestGeneratedProjects(t *testing.T) {
	for seed := range uint64(2000) {
		g := newGenerator(seed)
		checkLaws(t, files{"opencode.json": g.json(), agentFile: g.markdown()})
	}
}

func FuzzJSON(f *testing.F) {
	for seed := range uint64(30) {
		f.Add(newGenerator(seed).json())
	}
	f.Fuzz(func(t *testing.T, text string) { checkLaws(t, files{"opencode.json": text, "note.txt": "1"}) })
}

func FuzzMarkdown(f *testing.F) {
	for seed := range uint64(30) {
		f.Add(newGenerator(seed).markdown())
	}
	f.Fuzz(func(t *testing.T, text string) { checkLaws(t, files{agentFile: text}) })
}

// The trace inside an explanation has a result of its own, which must not be taken for the final one.
func TestExplanationText(t *testing.T) {
	p := shop()
	s := must(p.Snapshot(""))
	s.Session, s.Saved = rulespool.EmptyLayer(), rulespool.EmptyLayer()
	for command, want := range map[string][3]string{
		"make":   {"Result: ask\n", "(opencode.jsonc:5:7)", "Final result: ask"},
		"curl x": {"Result: deny (by policy)\n", `tool.use "shell:curl *" deny (opencode.jsonc:11:5)`, "Final result: deny"},
	} {
		got := must(p.Explain(s, rulespool.Request{Action: "shell", Resources: []string{command}})).String()
		if !strings.HasPrefix(got, want[0]) || !strings.Contains(got, want[1]) || !strings.HasSuffix(got, want[2]) || strings.Contains(got, "\nResult:") {
			t.Errorf("want %q, got:\n%s", want, got)
		}
	}
}

func TestAbsolutePatternInsideTheProject(t *testing.T) {
	host := machine(files{"home/user/app/opencode.json": `{"permission": {"edit": {"~/app/**": "deny", "~/app-old/*": "deny", "~/*": "ask"}}}`})
	host.Directory = "/home/user/app"
	got := must(opencode.Load(host)).Diagnostics()
	if len(got) != 1 || got[0].Severity != opencode.Ineffective || got[0].Remedy != `write "**"` {
		t.Errorf("got %v, want one that offers the relative pattern", got)
	}
}

// A project is shared between goroutines, so loading another from it must leave it as it was.
func TestInLeavesTheProjectAlone(t *testing.T) {
	p := must(opencode.Load(checkout(files{"api/opencode.json": askFor("a")})))
	if got := must(p.In("api")).Written(); len(got) != 1 {
		t.Errorf("In(api) has the rules %v, want one", got)
	}
	if _, read := p.Text("api/opencode.json"); read {
		t.Error("after In(api), the first project has the text of a file that it never read")
	}
}
