package session_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

var restrictProjects = flag.Int("restrict.projects", 300, "the number of generated projects to restrict")

// rulesOf reads rules such as "shell git push * deny".
func rulesOf(lines ...string) rulespool.Layer {
	effects := map[string]rulespool.Effect{"allow": rulespool.Allow, "ask": rulespool.Ask, "deny": rulespool.Deny}
	var rules []rulespool.Rule
	for _, line := range lines {
		first, last := strings.Index(line, " "), strings.LastIndex(line, " ")
		rules = append(rules, rulespool.Rule{Action: line[:first], Resource: line[first+1 : last], Effect: effects[line[last+1:]]})
	}
	return rulespool.NewLayer(rules...)
}

// configured returns a session of the default agent in a project with one file.
func configured(t testing.TB, platform rulespool.Platform, config string) session.Session {
	t.Helper()
	disk := fstest.MapFS{"p/opencode.json": {Data: []byte(config)}, "p/src/a.go": {}}
	p, err := opencode.Load(opencode.Host{FS: disk, Home: "/home/user", Directory: "/p", Shell: "bash", Platform: platform})
	must(t, err)
	s, err := session.New(p, "")
	must(t, err)
	return s.WithSaved(rulespool.EmptyLayer())
}

func TestRestrictWritesShortLists(t *testing.T) {
	const browser = `browser "*" deny`
	for _, tt := range []struct {
		why, config string
		task        []string
		want        string
	}{
		{"an allow limits nothing", `{}`, []string{"edit src/* allow"}, "empty"},
		{"nor does a rule that never wins", `{}`, []string{"shell rm * deny", "shell * allow"}, "empty"},
		{"nor one that every agent has", `{"permission": {"bash": "ask"}}`, []string{"shell * ask"}, "empty"},
		{"a deny stands alone", `{}`, []string{"shell * allow", "shell git push * deny"}, `[shell "git push *" deny]`},
		{
			"an ask keeps the agent's denies", `{"permission": {"bash": {"* --force": "deny"}}}`, []string{"shell git * ask"},
			`[shell "git *" ask, shell "git * --force" deny, shell "git --force" deny]`,
		},
		{
			"an ending loses its option", `{"permission": {"bash": {"??*": "deny"}}}`, []string{"shell a * ask"},
			`[shell "a *" ask, shell "a **" deny]`,
		},
		{
			"an exception reaches no further than its limit", `{}`, []string{"shell *.sh deny", "shell ls* allow"},
			`[shell "*.sh" deny, shell "ls*.sh" allow]`,
		},
		{"a withheld tool stays so", `{"permission": {"bash": "deny"}}`, []string{"shell rm * deny"}, "empty"},
		{
			"explore would get its withheld tools back", `{}`, []string{"* *.pem deny"},
			`[* "*.pem" deny, ` + browser + `, subagent "explore" deny]`,
		},
		{"an edit tool that is always denied is no gain", `{}`, []string{"edit *.lock deny"}, `[edit "*.lock" deny]`},
		{
			"explore would write", `{}`, []string{"edit * deny", "edit src/* allow"},
			`[edit "*" deny, edit "src/*" allow, subagent "explore" deny]`,
		},
		{
			"unless a policy stops it", `{"policies": [{"action": "tool.use", "resource": "edit:*", "effect": "deny"}]}`,
			[]string{"edit * deny", "edit src/* allow"}, `[edit "*" deny, edit "src/*" allow]`,
		},
		{
			"no tool is called list, and subagents start none", `{}`, []string{"* * deny", "list * allow", "subagent * allow"},
			`[* "*" deny, list "*" allow, subagent "*" allow]`,
		},
		{
			"but a plugin's tool may be", `{"plugins": ["x"]}`, []string{"* * deny", "list * allow", "subagent * allow"},
			`[* "*" deny, list "*" allow, subagent "*" allow, subagent "explore" deny]`,
		},
		{
			"and at a greater depth they would", `{"experimental": {"subagent_depth": 2}}`, []string{"subagent * ask"},
			`[subagent "*" ask, subagent "general" deny, subagent "explore" deny]`,
		},
	} {
		s, err := configured(t, rulespool.POSIX, tt.config).Restrict(t.Context(), rulesOf(tt.task...))
		if got := s.Snapshot().Session.String(); err != nil || got != tt.want {
			t.Errorf("%s: %q gives %s, %v, want %s", tt.why, tt.task, got, err, tt.want)
		}
	}
}

func TestRestrictAnswersWhereTheListCannotBeShortened(t *testing.T) {
	config := `{"permission": {"bash": {` + numbered(`"*a#*": "deny", "*b#*": "allow"`, 100) + `}}}`
	before, err := configured(t, rulespool.POSIX, config).WithAgent("explore")
	must(t, err)
	task := rulesOf("shell *--force* deny", "shell * -rf * ask", "* *prod* ask")
	after, err := before.Restrict(t.Context(), task)
	must(t, err)
	for command, want := range map[string]rulespool.Effect{
		"ls": rulespool.Allow, "ls prod": rulespool.Ask, "rm -rf a7": rulespool.Deny, "git push --force": rulespool.Deny,
	} {
		if d, err := after.Evaluate(toolcall.Command(command)); err != nil || d.Effect != want {
			t.Errorf("%q gets %v, %v, want %v", command, d, err, want)
		}
	}
}

func TestRestrictErrors(t *testing.T) {
	stars := func(letter string) string { return strings.Repeat("*"+letter, 30) + "*" }
	s := configured(t, rulespool.POSIX, `{"permission": {"bash": {"`+stars("a")+`": "deny"}}}`)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tt := range []struct {
		why  string
		ctx  context.Context
		s    session.Session
		task rulespool.Layer
		want error
	}{
		{"nobody has read the task", t.Context(), s, rulespool.UnknownLayer(), analysis.ErrUnknownLayer},
		{"or the session's rules", t.Context(), s.WithRules(rulespool.UnknownLayer()), rulesOf(), analysis.ErrUnknownLayer},
		{"a rule has no effect", t.Context(), s, rulesOf("shell * block"), rulespool.ErrInvalidEffect},
		{"the stars line up in too many ways", t.Context(), s, rulesOf("shell " + stars("b") + " ask"), rulespool.ErrLimit},
		{"the context has ended", cancelled, s, rulesOf("shell * ask"), context.Canceled},
	} {
		if got, err := tt.s.Restrict(tt.ctx, tt.task); !errors.Is(err, tt.want) || got.Project() != nil {
			t.Errorf("%s: got the error %v, want %v and the zero Session", tt.why, err, tt.want)
		}
	}
	if _, err := (session.Session{}).Restrict(t.Context(), rulesOf()); err == nil {
		t.Error("the zero Session can be restricted")
	}
}

// oddRules returns rules whose patterns overlap in many ways, and match the calls of oddCalls.
func oddRules(rng *rand.Rand, most int) []rulespool.Rule {
	rules := []rulespool.Rule{}
	for range rng.IntN(most + 1) {
		r := rulespool.Rule{
			Action: pick(rng, "*", "*", "shell", "shell", "SHELL", "edit", "read", "subagent", "execute", "s*", "*e*", "?ead",
				"hub_*", "hub_get", "opencode_*", "external_directory"),
			Resource: pick(rng, "*", "*", "**", "aide", ""),
			Effect:   pick(rng, rulespool.Allow, rulespool.Ask, rulespool.Deny),
		}
		for r.Resource == "" || r.Resource != "*" && rng.IntN(2) == 0 {
			r.Resource += pick(rng, "a", "b", "A", "*", "*", "?", " *", " ", "/", `\`, "😀")
		}
		rules = append(rules, r)
	}
	return rules
}

func oddConfig(rng *rand.Rand) string {
	rules := func(most int) []byte {
		data, _ := json.Marshal(oddRules(rng, most))
		return data
	}
	return fmt.Sprintf(`{"permissions": %s, "experimental": {"subagent_depth": %d},
		"agents": {"build": {"permissions": %s}, "aide": {"mode": "all", "permissions": %s}},
		"policies": [{"action": "tool.use", "resource": %q, "effect": "deny"}],
		"mcp": {"hub": {"type": "remote", "url": "x", "codemode": false}}}`,
		rules(4), pick(rng, 1, 1, 2, 3), rules(4), rules(3), pick(rng, "none", "shell:a*", "edit:*", "subagent:aide"))
}

func oddCalls(t *testing.T) []toolcall.Call {
	var calls []toolcall.Call
	for tool, subjects := range map[string][]string{
		"shell":    {"a", "b", "a b", "A b", "ab a", "a && b a", "a/b", "a 😀", "cd src"},
		"edit":     {"a", "a/b", "A", "../b"},
		"read":     {"a", "b a", ".env"},
		"subagent": {"aide", "general", "explore"},
		"execute":  {"return 1"}, "opencode_session_move": {"src"}, "hub_get": {""}, "hub_put": {""}, "question": {""},
	} {
		for _, subject := range subjects {
			call, err := toolcall.NewCall(tool, subject)
			must(t, err)
			calls = append(calls, call)
		}
	}
	return calls
}

// taskAlone returns s as it would be if the task's were its only rules, in a project like its own.
func taskAlone(s session.Session, task []rulespool.Rule) session.Session {
	all := rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}
	return s.WithRules(rulespool.NewLayer(append([]rulespool.Rule{all}, task...)...))
}

// stricter returns the effect that Restrict promises for a call, or 0 if the call fails.
func stricter(before session.Session, task []rulespool.Rule, call toolcall.Call) rulespool.Effect {
	was, _ := before.Evaluate(call)
	says, _ := taskAlone(before, task).Evaluate(call)
	return max(was.Effect, says.Effect)
}

func withheld(s rulespool.Snapshot, action string) bool {
	last := s.LastFor(action).Rule
	return last.Resource == "*" && last.Effect == rulespool.Deny
}

// checkRequests proves that each request of the main agent gets the stricter effect, and no other.
func checkRequests(t *testing.T, before, after session.Session, task []rulespool.Rule) {
	t.Helper()
	sides := []rulespool.Snapshot{before.Snapshot(), taskAlone(before, task).Snapshot()}
	for i, side := range sides {
		changes, err := analysis.Diff(t.Context(), side, after.Snapshot())
		must(t, err)
		for _, c := range changes {
			other, err := rulespool.Evaluate(sides[1-i], c.Witness)
			must(t, err)
			if c.After != max(c.Before, other.Effect) {
				t.Errorf("%v gets %v, want the stricter of %v and %v", c.Witness, c.After, c.Before, other.Effect)
			}
		}
	}
	for _, name := range []string{"shell", "edit", "read", "subagent", "execute", "skill", "hub_get", "hub_x", "opencode_e", "x"} {
		if got := withheld(after.Snapshot(), name); got != (withheld(sides[0], name) || withheld(sides[1], name)) {
			t.Errorf("%s is withheld: %t", name, got)
		}
	}
}

// checkSubagents wants no call of a subagent, at any depth, to be milder than promised. It counts those that start.
func checkSubagents(t *testing.T, before, after session.Session, task []rulespool.Rule, calls []toolcall.Call) (started int) {
	t.Helper()
	for _, id := range []string{"aide", "general", "explore"} {
		child, err := after.Child(id)
		if err != nil {
			continue
		}
		was, err := before.Child(id)
		if err != nil {
			t.Fatalf("%s can now start %s, and before: %v", after.Agent(), id, err)
		}
		for _, call := range calls {
			if d, _ := child.Evaluate(call); d.Effect < stricter(was, task, call) {
				t.Errorf("in %s, %v gets %v, want at least %v", id, call, d, stricter(was, task, call))
			}
		}
		started += 1 + checkSubagents(t, was, child, task, calls)
	}
	return started
}

// checkDenied wants a subagent whose start Restrict has denied to be one that the other rules would loosen.
func checkDenied(t *testing.T, before, after session.Session, id string) {
	t.Helper()
	rules := after.Snapshot().Session.Rules()
	at := slices.Index(rules, rulespool.Rule{Action: "subagent", Resource: id, Effect: rulespool.Deny})
	was, err := before.WithSaved(rulespool.EmptyLayer()).Child(id)
	if at < 0 || err != nil {
		t.Fatalf("%s cannot be started, but no rule denies just that: %v", id, err)
	}
	is := was.WithRules(rulespool.NewLayer(rules[:at]...)).Snapshot()
	changes, err := analysis.Diff(t.Context(), was.Snapshot(), is)
	must(t, err)
	comesBack := func(name string) bool { return withheld(was.Snapshot(), name) && !withheld(is, name) }
	silent := []string{"shell", "execute", "browser", "opencode_models", "opencode_session_move", "opencode_worktree_list"}
	if !slices.ContainsFunc(changes, analysis.Change.Loosened) && !slices.ContainsFunc(silent, comesBack) {
		t.Errorf("%s cannot be started, but would gain nothing", id)
	}
}

func TestRestrictGivesTheStricter(t *testing.T) {
	calls := oddCalls(t)
	started, denied := 0, 0
	for seed := range uint64(*restrictProjects) {
		rng := rand.New(rand.NewPCG(seed, 0))
		config, platform, task := oddConfig(rng), pick(rng, rulespool.POSIX, rulespool.Windows), oddRules(rng, 5)
		before := configured(t, platform, config).WithRules(rulespool.NewLayer(oddRules(rng, 1)...)).
			WithSaved(pick(rng, rulesOf(), rulesOf("shell a * allow", "edit * allow")))
		after, err := before.Restrict(t.Context(), rulespool.NewLayer(task...))
		must(t, err)

		var starts []rulespool.Rule // that Restrict has denied, and so may count as the task's
		for _, call := range calls {
			d, _ := after.Evaluate(call)
			want := stricter(before, task, call)
			switch {
			case d.Effect == want:
			case call.Tool == "subagent" && d.Effect == rulespool.Deny:
				checkDenied(t, before, after, call.Subject())
				denied++
			default:
				t.Errorf("%v gets %v, want %v", call, d, want)
			}
		}
		rules := after.Snapshot().Session.Rules()
		for _, r := range slices.Backward(rules) {
			if _, err := before.Project().Agent(r.Resource); err != nil || r.Action != "subagent" || r.Effect != rulespool.Deny {
				break
			}
			if !withheld(after.Snapshot(), "subagent") {
				starts = append(starts, r)
			}
		}
		checkRequests(t, before, after, slices.Concat(task, starts))
		started += checkSubagents(t, before, after, task, calls)
		if t.Failed() {
			t.Fatalf("seed %d on %v: the task %v over %v gives\n%v\n%s", seed, platform, task, before.Snapshot().Session, rules, config)
		}
	}
	if started < *restrictProjects/4 || denied < *restrictProjects/10 {
		t.Errorf("only %d subagents started and %d were denied, so the projects test too little", started, denied)
	}
}

// An ask on one pattern, over a deny on another, must deny just where the two meet.
func FuzzRestrict(f *testing.F) {
	f.Add("git *", "* --force *", "git push --force", false)
	f.Add("a *", "??*", "a", false)
	f.Add("a * *", "*? *", "a ", false)
	f.Add("*É?", `?*\*`, "x/é1", true)
	f.Add("?*😀", "*???", "😀😀", false)
	base := map[bool]session.Session{false: configured(f, rulespool.POSIX, `{}`), true: configured(f, rulespool.Windows, `{}`)}
	f.Fuzz(func(t *testing.T, asked, denied, value string, windows bool) {
		before := base[windows].WithRules(rulesOf("shell " + denied + " deny"))
		task := rulesOf("shell " + asked + " ask")
		after, err := before.Restrict(t.Context(), task)
		if errors.Is(err, rulespool.ErrLimit) {
			return
		}
		must(t, err)
		want := rulespool.Allow
		switch platform := before.Snapshot().Platform; {
		case rulespool.Match(denied, value, platform):
			want = rulespool.Deny
		case rulespool.Match(asked, value, platform):
			want = rulespool.Ask
		}
		d, err := rulespool.Evaluate(after.Snapshot(), rulespool.Request{Action: "shell", Resources: []string{value}})
		if err != nil || d.Effect != want {
			t.Errorf("%q gets %v, %v under %v, want %v", value, d, err, after.Snapshot().Session, want)
		}
	})
}

// numbered joins n copies of format with commas, each with its own number in the place of "#".
func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}
