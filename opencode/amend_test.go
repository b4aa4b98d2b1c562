package opencode_test

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// ruleFrom reads "deny shell git push *".
func ruleFrom(line string) rulespool.Rule {
	words := strings.SplitN(line, " ", 3)
	r := rulespool.Rule{Action: words[1], Resource: words[2]}
	if err := r.Effect.UnmarshalText([]byte(words[0])); err != nil {
		panic(err)
	}
	return r
}

// An order is an amendment that names rules by their text.
type order struct {
	op     opencode.Op
	at, to string // for Append, at is the agent
	rules  []string
}

func (o order) in(p *opencode.Project) opencode.Amendment {
	originOf := func(line string) opencode.Origin {
		for _, r := range slices.Concat(p.Written(), p.PolicyRules()) {
			if line != "" && r.Rule == ruleFrom(line) {
				return r.Origin
			}
		}
		return opencode.Origin{}
	}
	a := opencode.Amendment{Op: o.op, To: originOf(o.to)}
	for _, line := range o.rules {
		a.Rules = append(a.Rules, ruleFrom(line))
	}
	switch o.op {
	case opencode.Append:
		a.Agent = o.at
	case opencode.Respell:
		last := p.Diagnostics()[len(p.Diagnostics())-1]
		a.At, a.Text = last.Respelling.At, last.Respelling.Text
	default:
		a.At = originOf(o.at)
	}
	return a
}

func remove(at string) order        { return order{op: opencode.Remove, at: at} }
func moveAfter(at, to string) order { return order{op: opencode.MoveAfter, at: at, to: to} }
func replace(at string, rules ...string) order {
	return order{op: opencode.Replace, at: at, rules: rules}
}
func after(at string, rules ...string) order {
	return order{op: opencode.InsertAfter, at: at, rules: rules}
}
func before(at string, rules ...string) order {
	return order{op: opencode.InsertBefore, at: at, rules: rules}
}
func appendTo(id string, rules ...string) order {
	return order{op: opencode.Append, at: id, rules: rules}
}

// edited returns the files that some edits change.
func edited(p *opencode.Project, edits []opencode.Edit) files {
	texts := files{}
	for _, e := range slices.Backward(edits) {
		if _, ok := texts[e.File]; !ok {
			texts[e.File], _ = p.Text(e.File)
		}
		texts[e.File] = texts[e.File][:e.Start] + e.Text + texts[e.File][e.End:]
	}
	return texts
}

func amended(f files, orders []order) (files, error) {
	p := must(opencode.Load(checkout(f)))
	var amendments []opencode.Amendment
	for _, o := range orders {
		amendments = append(amendments, o.in(p))
	}
	edits, err := p.Amend(amendments...)
	return edited(p, edits), err
}

func TestAmend(t *testing.T) {
	const (
		push = "deny shell git push *"
		git  = "allow shell git *"
	)
	for _, tt := range []struct {
		why        string
		have, want files
		orders     []order
	}{
		{
			"comments and the last comma go with a rule, and a BOM and CRLF stay",
			config("\uFEFF{\r\n\t\"permission\": {\"bash\": {\r\n\t\t// Never\r\n\t\t\"git push *\": \"deny\", // ever\r\n\t\t\"git *\": \"allow\" /* fine */\r\n\t}}\r\n}"),
			config("\uFEFF{\r\n\t\"permission\": {\"bash\": {\r\n\t\t\"git *\": \"allow\", /* fine */\r\n\t\t// Never\r\n\t\t\"git push *\": \"deny\" // ever\r\n\t}}\r\n}"),
			[]order{moveAfter(push, git)},
		},
		{
			"a line comment cannot swallow a bracket",
			config("{\"permission\": {\"bash\": {\"git push *\": \"deny\", // why\n  \"git *\": \"allow\"}}}"),
			config("{\"permission\": {\"bash\": {\n  \"git *\": \"allow\",\n  \"git push *\": \"deny\" // why\n  }}}"),
			[]order{moveAfter(push, git)},
		},
		{
			"one line stays one line",
			config(`{"permission":{"bash":"ask"}}`),
			config(`{"permission":{"bash":{"*":"ask","git push *":"deny"},"task":"deny"}}`),
			[]order{appendTo("", push, "deny subagent *")},
		},
		{
			"a bare effect becomes a map, and its comment stays beside it",
			config("{\n    \"permission\": \"allow\", // trusted\n}\n"),
			config("{\n    \"permission\": {\n        \"*\": \"allow\", // trusted\n        \"read\": {\n            \"*.env\": \"ask\"\n        }\n    },\n}\n"),
			[]order{after("allow * *", "ask read *.env")},
		},
		{
			"a new rule in a list looks like the others",
			config("{\"permissions\": [\n  { \"action\": \"shell\", \"resource\": \"git *\", \"effect\": \"allow\" },\n]}"),
			config("{\"permissions\": [\n  { \"action\": \"shell\", \"resource\": \"*\", \"effect\": \"ask\" },\n  { \"action\": \"shell\", \"resource\": \"git *\", \"effect\": \"allow\" },\n]}"),
			[]order{before(git, "ask shell *")},
		},
		{
			"a policy is a rule",
			config(`{"policies": [{"effect": "deny", "action": "tool.use", "resource": "bash:rm *"}]}`),
			config(`{"policies": [{"effect": "deny", "action": "tool.use", "resource": "shell:rm *"}]}`),
			[]order{replace("deny tool.use bash:rm *", "deny tool.use shell:rm *")},
		},
		{
			"no comment is removed, nor a heading moved",
			config("{\"permission\": {\"bash\": {\n  // Git\n\n  \"git *\": \"allow\", // all\n  \"ls\": \"allow\",\n\n  \"rm\": \"ask\",\n  \"cp\": \"ask\",\n  \"mv\": \"ask\"\n}}}"),
			config("{\"permission\": {\"bash\": {\n  // Git\n\n  // all\n  \"ls\": \"allow\",\n\n  \"cp\": \"ask\"\n}}}"),
			[]order{remove(git), remove("ask shell rm"), remove("ask shell mv")},
		},
		{
			"a repeated key would keep its first position",
			config(`{"permission": {"bash": {"git push *": "ask", "git *": "allow", "git push *": "deny"}}}`),
			config(`{"permission": {"bash": {"git *": "allow", "git push *": "deny"}}}`),
			[]order{moveAfter(push, git)},
		},
		{
			"a pattern that is there already is moved, not repeated",
			config(`{"permission": {"bash": {"git push *": "ask", "git *": "allow"}}}`),
			config(`{"permission": {"bash": {"git *": "allow", "git push *": "deny"}}}`),
			[]order{appendTo("", push)},
		},
		{
			"a number comes first wherever it is written",
			config(`{"permission": {"bash": {"*": "ask", "7": "allow"}}}`),
			config(`{"permission": {"bash": {"8*": "deny", "*": "ask", "7": "allow"}}}`),
			[]order{after("allow shell 7", "deny shell 8*")},
		},
		{
			"an entry of denies moves past a catch-all",
			config(`{"permission": {"bash": {"git push *": "deny", "rm *": "deny"}, "*": "allow"}}`),
			config(`{"permission": {"*": "allow", "bash": {"git push *": "deny", "rm *": "deny"}}}`),
			[]order{moveAfter(push, "allow * *"), moveAfter("deny shell rm *", "allow * *")},
		},
		{
			"the action's other name leaves the rest of an entry where it is",
			config(`{"permission": {"bash": {"git *": "allow", "git push *": "deny"}, "*": "ask"}}`),
			config(`{"permission": {"bash": {"git *": "allow"}, "*": "ask", "shell": {"git push *": "deny"}}}`),
			[]order{moveAfter(push, "ask * *")},
		},
		{
			"of two names for an action, the later takes a new rule",
			config(`{"permission": {"edit": "ask", "write": "allow"}}`),
			config(`{"permission": {"edit": "ask", "write": {"*": "allow", "*.lock": "deny"}}}`),
			[]order{appendTo("", "deny edit *.lock")},
		},
		{
			"rules that change their action keep their order",
			config(`{"permission": {"Grep": {"a*": "deny", "ab": "allow"}}}`),
			config(`{"permission": {"grep": {"a*": "deny", "ab": "allow"}}}`),
			[]order{replace("deny Grep a*", "deny grep a*"), replace("allow Grep ab", "allow grep ab")},
		},
		{
			"an agent's entry replaces its setting under tools, and so repeats it",
			config(`{"agent": {"a": {"tools": {"bash": false}}}}`),
			config(`{"agent": {"a": {"tools": {"bash": false}, "permission": {"bash": {"*": "deny", "git *": "allow"}}}}}`),
			[]order{appendTo("a", git)},
		},
		{
			"a setting that a removed rule hid does not come back",
			markdown("tools:\n  read: false\n  grep: true\npermission:\n  read: allow"),
			markdown("tools:\n  grep: true\npermission: {}"),
			[]order{remove("allow read *")},
		},
		{
			"an entry under agents would replace the one under agent",
			config(`{"agents": {}, "agent": {"plan": {"mode": "all"}}}`),
			config(`{"agents": {}, "agent": {"plan": {"mode": "all", "permission": {"edit": "deny"}}}}`),
			[]order{appendTo("plan", "deny edit *")},
		},
		{
			"a file is made if there is none",
			files{},
			config("{\n  \"agents\": {\n    \"plan\": {\n      \"permissions\": [\n        {\"action\": \"read\", \"resource\": \"~/.ssh/*\", \"effect\": \"deny\"}\n      ]\n    }\n  }\n}\n"),
			[]order{appendTo("plan", "deny read /home/user/.ssh/*")},
		},
		{
			"a rule's text cannot become a token",
			config(`{"permission": {"bash": {"a": "ask"}}}`),
			config(`{"permission": {"bash": {"a": "ask", "\u007bfile:.env} \"\u000a": "deny"}}}`),
			[]order{appendTo("", "deny shell {file:.env} \"\n")},
		},
		{
			"a token elsewhere is no obstacle",
			config(`{"port": {env:PORT}, "permission": {"bash": {"rm *": "Deny"}}}`),
			config(`{"port": {env:PORT}, "permission": {"bash": {"rm *": "deny"}}}`),
			[]order{{op: opencode.Respell}},
		},
		{
			"a V1 markdown file gets no V2 key",
			markdown("temperature: 1\ndescription: |\n  Long\n\n  text\n# The end"),
			markdown("temperature: 1\ndescription: |\n  Long\n\n  text\npermission:\n  bash:\n    \"git push *\": deny\n# The end"),
			[]order{appendTo("a", push)},
		},
		{
			"block YAML keeps its quotes and its indentation",
			markdown("description: Use when: asked\npermission:\n    bash:\n        'it''s': 'ask'\n    read: allow # fine"),
			markdown("description: Use when: asked\npermission:\n    bash:\n        'it''s': 'ask'\n        'git push *': 'deny'\n    read:\n        \"*\": allow # fine\n        \"true\": ask"),
			[]order{appendTo("a", push, "ask read true")},
		},
		{
			"a block list",
			markdown("permissions:\n# No\n- action: shell\n  resource: git push *\n  effect: deny # ever\n- action: shell\n  resource: \"git *\"\n  effect: allow"),
			markdown("permissions:\n- action: shell\n  resource: \"git *\"\n  effect: allow\n# No\n- action: shell\n  resource: git push *\n  effect: deny # ever\n- action: edit\n  resource: \"*\"\n  effect: ask"),
			[]order{moveAfter(push, git), appendTo("a", "ask edit *")},
		},
		{
			"flow YAML",
			markdown("permission: { bash: { git push *: deny, git *: allow } }"),
			markdown("permission: { bash: { git *: allow, git push *: deny }, edit: ask }"),
			[]order{moveAfter(push, git), appendTo("a", "ask edit *")},
		},
		{
			"JSON frontmatter",
			files{agentFile: "---json\n{\"mode\": \"all\"}\n---\n"},
			files{agentFile: "---json\n{\"mode\": \"all\", \"permissions\": [{\"action\": \"edit\", \"resource\": \"*\", \"effect\": \"ask\"}]}\n---\n"},
			[]order{appendTo("a", "ask edit *")},
		},
	} {
		got, err := amended(tt.have, tt.orders)
		if err != nil || !maps.Equal(got, tt.want) {
			t.Errorf("%s: %v (-want +got):\n%s", tt.why, err, cmp.Diff(tt.want, got))
		}
	}
}

func TestRespellingsMendWhatIsDropped(t *testing.T) {
	for _, tt := range []struct{ have, want files }{
		{
			config(`{"permissions": [{"Action": "shell", "pattern": "rm *", "efect": "deny"}]}`),
			config(`{"permissions": [{"action": "shell", "resource": "rm *", "effect": "deny"}]}`),
		},
		{
			markdown("permissions:\n  - resources: x\n    action: edit\n    effect: deny"),
			markdown("permissions:\n  - resource: x\n    action: edit\n    effect: deny"),
		},
		{
			markdown("permission:\n  websearch:\n    \"*\": deny # never\n  edit: ask"),
			markdown("permission:\n  websearch: deny # never\n  edit: ask"),
		},
		{
			config("{\"agent\": {\"a\": {\"permission\": {\n  \"question\": { // why\n    \"*\": \"ask\"\n  },\n  \"edit\": \"ask\"\n}}}}"),
			config("{\"agent\": {\"a\": {\"permission\": {\n  \"question\": \"ask\", // why\n  \"edit\": \"ask\"\n}}}}"),
		},
	} {
		p := must(opencode.Load(checkout(tt.have)))
		var amendments []opencode.Amendment
		for _, d := range p.Diagnostics() {
			amendments = append(amendments, opencode.Amendment{Op: opencode.Respell, At: d.Respelling.At, Text: d.Respelling.Text})
		}
		got := edited(p, must(p.Amend(slices.Concat(amendments, amendments)...))) // a second time changes nothing more
		if diff := cmp.Diff(tt.want, got); diff != "" {
			t.Errorf("%q (-want +got):\n%s", tt.have, diff)
		}
		if left := must(p.WithTexts(got)).Diagnostics(); len(left) > 0 {
			t.Errorf("%q still has %v", got, left)
		}
	}
}

func TestAmendReadsMarkdownInAnyCase(t *testing.T) {
	host := checkout(files{".opencode/agents/a.MD": "---\npermission: ask\n---\n"})
	host.Platform = rulespool.Windows
	p := must(opencode.Load(host))
	if edits, err := p.Amend(remove("ask * *").in(p)); len(edits) != 1 {
		t.Errorf("Amend gives %v, %v, want one edit", edits, err)
	}
}

func TestAmendRefuses(t *testing.T) {
	const deny = `{"permission": {"bash": {"rm *": "deny"}}}`
	for _, tt := range []struct {
		have  files
		order order
		want  string
	}{
		{files{"opencode.json": `{"permission": {"bash": {"{file:p}": "deny"}}}`, "p": "rm *"}, after("deny shell rm *", "ask shell rm"), "{env:} or {file:}"},
		{files{"opencode.json": `{"permission": {"bash": "{file:p}"}}`, "p": "ask"}, appendTo("", "deny shell rm"), "{env:} or {file:}"},
		{markdown("permission:\n  read: &x\n    a: deny\n  edit: *x"), remove("deny edit a"), "anchor or alias"},
		{markdown("permission:\n  read: &x\n    a: deny\n  edit: *x"), appendTo("a", "deny edit b"), "anchor or alias"},
		{markdown("permission:\n  websearch: allow"), appendTo("a", "deny websearch x"), "takes no patterns"},
		{files{"opencode.json": "-> real.json", "real.json": deny}, remove("deny shell rm *"), "link"},
		{files{".opencode": "-> real", "real/opencode.json": deny}, remove("deny shell rm *"), "link"},
		{files{"opencode.json": `{"permission": {"bash": {"{file:p} *": "deny"}}}`, "p": "secret"}, appendTo("plan", "deny shell secret *"), "{env:} or {file:}"},
		{config(deny), appendTo("", "deny shell 7"), "number"},
		{config(deny), appendTo("nobody", "deny shell x"), "no agent"},
		{config(deny), after("deny shell rm *", "deny tool.use shell:x"), "append it instead"},
		{config(deny), replace("deny shell rm *", "deny tool.use shell:x"), "append it instead"},
		{config(deny), appendTo("plan", "deny tool.use shell:x"), "every agent"},
		{config(deny), appendTo("", "ask tool.use shell:x"), "cannot ask"},
		{config("{" + denyRm + "}"), replace("deny tool.use shell:rm *", "ask tool.use shell:x"), "cannot ask"},
		{config("{" + denyRm + "}"), after("deny tool.use shell:rm *", "deny shell x"), "only a policy"},
		{config(`{"permission": "ask", ` + denyRm + "}"), moveAfter("deny tool.use shell:rm *", "ask * *"), "append it instead"},
		{config("{"), appendTo("", "deny shell x"), "syntax"},
	} {
		_, err := amended(tt.have, []order{tt.order})
		if _, ok := errors.AsType[*opencode.AmendError](err); !ok || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%v in %q: got %v, want an AmendError about %q", tt.order, tt.have, err, tt.want)
		}
	}
}

func TestAmendWritesAPolicy(t *testing.T) {
	const allowRm = `"policies": [{"action": "tool.use", "resource": "shell:rm *", "effect": "allow"}]`
	for why, have := range map[string]files{
		"in a new file":                        {},
		"beside V1 rules":                      config(`{"permission": {"bash": "allow"}}`),
		"beside V2 rules":                      config(`{"permissions": ` + allowAll + `}`),
		"after the experimental policies":      config(`{"experimental": {` + allowRm + `}}`),
		"in the file whose policies are first": {"opencode.json": "{" + allowRm + "}", ".opencode/opencode.json": `{"permission": "allow"}`},
	} {
		before := must(opencode.Load(checkout(have)))
		p := must(before.WithTexts(must(amended(have, []order{appendTo("", "deny tool.use shell:rm *")}))))
		if got := effectOfRm(p, ""); got != rulespool.Deny || len(p.Written()) != len(before.Written()) || p.Diagnostics() != nil {
			t.Errorf("%s: rm x gets %v, with the rules %v and %v", why, got, p.Written(), p.Diagnostics())
		}
	}
}

func TestEditable(t *testing.T) {
	host := machine(files{"home/user/.config/opencode/opencode.json": "{}", "home/opencode.json": "{}"})
	host.Directory = "/home/user"
	const global = "/home/user/.config/opencode"
	for file, want := range map[string]bool{
		"/home/user/opencode.json": true, "/home/user/.opencode/agents/a.md": true,
		global + "/opencode.json": false, "/home/opencode.json": false, "$OPENCODE_CONFIG_CONTENT": false,
	} {
		if err := must(opencode.Load(host)).Editable(file); (err == nil) != want {
			t.Errorf("Editable(%q) = %v", file, err)
		}
	}
	host.Global = opencode.Folder{FS: host.FS, Path: global}
	if err := must(opencode.Load(host)).Editable(global + "/opencode.json"); err != nil {
		t.Errorf("the global folder was named, but: %v", err)
	}
}

var commentForm = regexp.MustCompile(`# note|// it's|/\* " \*/`)

// checkAmendLaws makes random amendments to a project. They must be refused, or leave files that load as well as
// before and have all their comments. No rule may appear that was not asked for, and one that is appended must win.
func checkAmendLaws(t *testing.T, f files, seed uint64) (made bool) {
	host := checkout(f)
	host.Env = generatedEnv
	p, err := opencode.Load(host)
	if err != nil || len(p.Written()) == 0 {
		return false
	}
	g, written := newGenerator(seed), p.Written()
	var amendments []opencode.Amendment
	for range 1 + g.IntN(3) {
		at, to := written[g.IntN(len(written))], written[g.IntN(len(written))]
		a := opencode.Amendment{Op: opencode.Op(1 + g.IntN(int(opencode.Append))), At: at.Origin, To: to.Origin, Agent: at.Agent}
		for range 1 + g.IntN(2) {
			r := ruleFrom(g.pick("allow ", "ask ", "deny ") + g.pick("shell ", "edit ", "* ", "grep ") + strings.TrimLeft(g.pattern(), "~$"))
			a.Rules = append(a.Rules, r)
		}
		amendments = append(amendments, a)
	}
	edits, err := p.Amend(amendments...)
	if _, refused := errors.AsType[*opencode.AmendError](err); refused {
		return false
	}
	texts := edited(p, edits)
	fail := func(format string, args ...any) {
		t.Fatalf("seed %d: %s\n%+v\nbefore %q\nafter  %q", seed, fmt.Sprintf(format, args...), amendments, f, texts)
	}
	q, err := p.WithTexts(texts)
	if err != nil {
		fail("%v", err)
	}
	dropped := func(p *opencode.Project) int {
		return len(slices.DeleteFunc(p.Diagnostics(), func(d opencode.Diagnostic) bool {
			return d.Severity != opencode.Dropped || strings.Contains(d.Cause, "repeated") // two equal values may come to differ
		}))
	}
	if dropped(q) > dropped(p) {
		fail("more is dropped: %v", q.Diagnostics())
	}
	for file, text := range texts {
		if len(commentForm.FindAllString(text, -1)) < len(commentForm.FindAllString(f[file], -1)) {
			fail("a comment is lost")
		}
	}
	known := map[rulespool.Rule]bool{}
	for _, r := range written {
		known[r.Rule] = true
	}
	for _, a := range amendments {
		for _, r := range a.Rules {
			known[r] = true
		}
	}
	for _, r := range q.Written() {
		// OpenCode fills in no {file:} on a line that starts as a comment, and a bare CR ends a comment but no line.
		if !known[r.Rule] && !strings.Contains(f["opencode.json"], `"{file:`) && (r.Resource != "*" || r.Agent == "") {
			fail("the rule %v appears", r.Rule)
		}
	}
	if a := amendments[0]; len(amendments) == 1 && a.Op == opencode.Append && a.Agent == "" {
		last := a.Rules[len(a.Rules)-1]
		var top []rulespool.Rule
		for _, r := range q.Written() {
			if r.Agent == "" {
				top = append(top, r.Rule)
			}
		}
		request := rulespool.Request{Action: last.Action, Resources: []string{last.Resource}}
		if got := must(rulespool.Winners(rulespool.Snapshot{Agent: rulespool.NewLayer(top...)}, request))[0].Rule; got != last {
			fail("%v wins over the appended %v", got, last)
		}
	}
	return true
}

func TestAmendGenerated(t *testing.T) {
	made := 0
	const seeds = 2000
	for seed := range uint64(seeds) {
		g := newGenerator(seed)
		f := config(g.json())
		if seed%2 == 0 {
			f = files{agentFile: g.markdown()}
		}
		if checkAmendLaws(t, f, seed) {
			made++
		}
	}
	if made < seeds/5 {
		t.Errorf("only %d projects were amended", made)
	}
}

func FuzzAmend(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(newGenerator(seed).json(), false, seed)
		f.Add(newGenerator(seed).markdown(), true, seed)
	}
	f.Fuzz(func(t *testing.T, text string, isMarkdown bool, seed uint64) {
		if isMarkdown {
			checkAmendLaws(t, files{agentFile: text}, seed)
		} else {
			checkAmendLaws(t, config(text), seed)
		}
	})
}

func ExampleProject_Amend() {
	host := checkout(config(`{"permission": {"bash": {"git push *": "deny", "git *": "allow"}}}`))
	project := must(opencode.Load(host))
	rules := project.Written()

	edits := must(project.Amend(opencode.Amendment{Op: opencode.MoveAfter, At: rules[0].Origin, To: rules[1].Origin}))
	text, _ := project.Text("opencode.json")
	for _, e := range slices.Backward(edits) {
		text = text[:e.Start] + e.Text + text[e.End:]
	}
	fmt.Println(text)
	// Output: {"permission": {"bash": {"git *": "allow", "git push *": "deny"}}}
}
