package rulespool_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/rulespool/rulespool"
)

func Example() {
	snapshot := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
			rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	why, err := rulespool.Trace(snapshot, rulespool.Request{Action: "shell", Resources: []string{"git push origin"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(why)
	// Output:
	// Result: allow
	//
	// shell "git push origin": allow
	//   overridden  agent[0] shell "git push *" deny
	//   WINS        agent[1] shell "git *" allow
	//
	// Configured rules: allow (the last match wins)
	// Saved approvals:  empty (there are none)
	// Layers:           agent supplied, session empty, saved empty
	// This is the pre-hook result: plugin hooks and policies can still change it.
}

// A star takes anything, slashes and spaces included, but the pattern must cover the whole value.
func ExampleMatch() {
	fmt.Println(rulespool.Match("src/*", "src/deep/down/main.go", rulespool.POSIX))
	fmt.Println(rulespool.Match("git *", "sudo git push", rulespool.POSIX))
	// Output:
	// true
	// false
}

// A final " *" may be left out: once, and only if it is exactly one star.
func ExampleMatch_optionalEnding() {
	fmt.Println(rulespool.Match("git status *", "git status", rulespool.POSIX))
	fmt.Println(rulespool.Match("git status **", "git status", rulespool.POSIX))
	fmt.Println(rulespool.Match("git * *", "git", rulespool.POSIX))
	// Output:
	// true
	// false
	// false
}

// "**" is only two stars, so the slash after it is still required.
func ExampleMatch_doubleStar() {
	fmt.Println(rulespool.Match("**/.env", "app/.env", rulespool.POSIX))
	fmt.Println(rulespool.Match("**/.env", ".env", rulespool.POSIX))
	// Output:
	// true
	// false
}

// A backslash is a slash on every platform. It escapes nothing.
func ExampleMatch_backslash() {
	fmt.Println(rulespool.Match("docs/*", `docs\guide.md`, rulespool.POSIX))
	fmt.Println(rulespool.Match(`rm \*`, "rm *", rulespool.POSIX))
	fmt.Println(rulespool.Match(`rm \*`, "rm /etc", rulespool.POSIX))
	// Output:
	// true
	// false
	// true
}

// Brackets and braces are plain text, and accents are not normalised.
func ExampleMatch_literal() {
	fmt.Println(rulespool.Match("*.{js,ts}", "app.ts", rulespool.POSIX))
	fmt.Println(rulespool.Match("[id].ts", "[id].ts", rulespool.POSIX))
	fmt.Println(rulespool.Match("caf\u00e9", "cafe\u0301", rulespool.POSIX))
	// Output:
	// false
	// true
	// false
}

// "?" takes one UTF-16 unit. An emoji is two, and an invalid byte is one.
func ExampleMatch_utf16() {
	fmt.Println(rulespool.Match("?", "😀", rulespool.POSIX))
	fmt.Println(rulespool.Match("??", "😀", rulespool.POSIX))
	fmt.Println(rulespool.Match("?", "\xff", rulespool.POSIX))
	// Output:
	// false
	// true
	// true
}

// Only Windows ignores case, and not quite as [strings.EqualFold] does.
func ExampleMatch_windows() {
	const kelvinSign = "\u212a"
	fmt.Println(rulespool.Match("*.env", "PROD.ENV", rulespool.POSIX))
	fmt.Println(rulespool.Match("*.env", "PROD.ENV", rulespool.Windows))
	fmt.Println(rulespool.Match("k", kelvinSign, rulespool.Windows))
	// Output:
	// false
	// true
	// false
}

// With no rule that matches, the result is ask.
func ExampleEvaluate() {
	snapshot := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "read", Resource: "docs/*", Effect: rulespool.Allow}),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	for _, path := range []string{"docs/guide.md", "main.go"} {
		d, err := rulespool.Evaluate(snapshot, rulespool.Request{Action: "read", Resources: []string{path}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(path, d.Effect)
	}
	// Output:
	// docs/guide.md allow
	// main.go ask
}

// Only winners reach the deny checkpoint, so a session rule can undo an agent's deny.
func ExampleEvaluate_sessionOverridesDeny() {
	snapshot := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Deny}),
		Session: rulespool.NewLayer(rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}),
	}
	fmt.Println(rulespool.Evaluate(snapshot, rulespool.Request{Action: "edit", Resources: []string{"go.mod"}}))
	// Output: allow <nil>
}

// OpenCode allows a request with no resources even under "* * deny". RuleSpool refuses it.
func ExampleEvaluate_noResources() {
	_, err := rulespool.Evaluate(rulespool.Snapshot{}, rulespool.Request{Action: "shell"})
	fmt.Println(errors.Is(err, rulespool.ErrNoResources))
	// Output: true
}

// A deny for one resource keeps saved approvals from being read for any.
func ExampleTrace() {
	snapshot := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Ask},
			rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Allow}),
	}
	why, err := rulespool.Trace(snapshot, rulespool.Request{Action: "shell", Resources: []string{"git status", "git push origin main"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(why)
	// Output:
	// Result: deny
	//
	// shell "git status": ask
	//   WINS        agent[0] shell "*" ask
	//   skipped     saved[0] shell "*" allow
	//
	// shell "git push origin main": deny
	//   overridden  agent[0] shell "*" ask
	//   WINS        agent[1] shell "git push *" deny
	//   skipped     saved[0] shell "*" allow
	//
	// Configured rules: deny (the last match wins)
	// Saved approvals:  skipped (a deny stops before them)
	// Layers:           agent supplied, session empty, saved supplied
	// This is the pre-hook result: plugin hooks and policies can still change it.
}

// A saved approval lifts an ask, and is the winner even where a rule already allowed.
func ExampleWinners() {
	snapshot := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Ask},
			rulespool.Rule{Action: "shell", Resource: "git log *", Effect: rulespool.Allow},
		),
		Saved: rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow}),
	}
	winners, err := rulespool.Winners(snapshot, rulespool.Request{Action: "shell", Resources: []string{"git pull", "git log", "ls"}})
	if err != nil {
		log.Fatal(err)
	}
	for _, winner := range winners {
		fmt.Println(winner)
	}
	// Output:
	// saved[0] shell "git *" allow
	// saved[0] shell "git *" allow
	// no rule
}

// A draft is a copy of a snapshot: replacing a layer in it leaves the original alone.
func ExampleNewLayer() {
	shipped := rulespool.Snapshot{Session: rulespool.EmptyLayer()}
	draft := shipped
	draft.Session = rulespool.NewLayer(append(draft.Session.Rules(), rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Ask})...)
	fmt.Println(shipped.Session.State(), draft.Session.State(), draft.Session)

	draft.Session = rulespool.UnknownLayer() // clear it: the rules go, and nothing is known
	fmt.Println(draft.Session.State())
	draft.Session = rulespool.NewLayer(draft.Session.Rules()...) // mark it as supplied
	fmt.Println(draft.Session.State())
	// Output:
	// empty supplied [edit "*" ask]
	// unknown
	// empty
}

// While the session is Unknown, not even a deny is certain.
func ExampleUnknownLayer() {
	snapshot := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Deny}),
		Session: rulespool.UnknownLayer(),
	}
	d, err := rulespool.Evaluate(snapshot, rulespool.Request{Action: "edit", Resources: []string{"go.mod"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(d.Effect, d.Certain(), d.Possible.Has(rulespool.Allow))
	// Output: deny false true
}

// With the session known to be Empty, a deny is certain. An ask may still have a saved approval.
func ExampleEmptyLayer() {
	snapshot := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "edit", Resource: "go.*", Effect: rulespool.Deny}),
		Session: rulespool.EmptyLayer(),
	}
	fmt.Println(rulespool.Evaluate(snapshot, rulespool.Request{Action: "edit", Resources: []string{"go.mod"}}))
	fmt.Println(rulespool.Evaluate(snapshot, rulespool.Request{Action: "edit", Resources: []string{"main.go"}}))
	// Output:
	// deny <nil>
	// ask (could be allow) <nil>
}

// An ask depends on both Unknown layers. Saved approvals cannot touch a deny.
func ExampleCouldChange() {
	snapshot := rulespool.Snapshot{Agent: rulespool.NewLayer(rulespool.Rule{Action: "edit", Resource: "go.*", Effect: rulespool.Deny})}
	fmt.Println(rulespool.CouldChange(snapshot, rulespool.Request{Action: "edit", Resources: []string{"main.go"}}))
	fmt.Println(rulespool.CouldChange(snapshot, rulespool.Request{Action: "edit", Resources: []string{"go.mod"}}))
	// Output:
	// [session saved] <nil>
	// [session] <nil>
}

// An exception works only after the rule that it is an exception to.
func ExampleLayer_Move() {
	misplaced := rulespool.NewLayer(
		rulespool.Rule{Action: "skill", Resource: "qa-signup", Effect: rulespool.Allow},
		rulespool.Rule{Action: "skill", Resource: "*", Effect: rulespool.Ask},
	)
	mended, err := misplaced.Move(0, 1)
	if err != nil {
		log.Fatal(err)
	}
	for _, agent := range []rulespool.Layer{misplaced, mended} {
		d, err := rulespool.Evaluate(rulespool.Snapshot{Agent: agent}, rulespool.Request{Action: "skill", Resources: []string{"qa-signup"}})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(agent, d.Effect)
	}
	// Output:
	// [skill "qa-signup" allow, skill "*" ask] ask
	// [skill "*" ask, skill "qa-signup" allow] allow
}

func ExampleLayer_WithOrigins() {
	agent := rulespool.NewLayer(rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Ask}).
		WithOrigins(func(i int) string { return fmt.Sprint("team.rules:", i+1) })
	fmt.Println(rulespool.Snapshot{Agent: agent}.Refs(rulespool.Agent)[0])
	// Output: agent[0] edit "*" ask (team.rules:1)
}

// In JSON, Unknown is null or absent, and Empty is [].
func ExampleSnapshot_UnmarshalJSON() {
	var s rulespool.Snapshot
	if err := json.Unmarshal([]byte(`{"agent": [{"action": "*", "resource": "*", "effect": "ask"}], "session": []}`), &s); err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Agent.State(), s.Session.State(), s.Saved.State())
	fmt.Println(json.Unmarshal([]byte(`{"agent": [{"action": "*", "resource": "*", "effect": "Deny"}]}`), &s))
	// Output:
	// supplied empty unknown
	// agent[0].effect: invalid effect "Deny": want allow, ask or deny
}

func ExampleSnapshot_Validate() {
	s := rulespool.Snapshot{Saved: rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "rm *", Effect: rulespool.Deny})}
	if err, ok := errors.AsType[*rulespool.RuleError](s.Validate()); ok {
		fmt.Println(err.Layer, err.Index)
		fmt.Println(err)
	}
	// Output:
	// saved 0
	// rulespool: saved rule 0: effect is deny, but a saved approval can only allow
}

func ExampleNewEffectSet() {
	possible := rulespool.NewEffectSet(rulespool.Deny, rulespool.Ask)
	fmt.Println(possible, possible.Has(rulespool.Allow))
	// Output: ask or deny false
}
