package review_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

// To guard rules from an ordinary Go test, put them on both sides and fail on [review.Report.Err].
func Example_guard() {
	rules := rulespool.Snapshot{
		Agent: rulespool.NewLayer( // or a real project's, from package opencode
			rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
			rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow},
		),
	}
	report, err := review.Compare(rules, rules, []review.Case{
		{Name: "status", Request: rulespool.Request{Action: "shell", Resources: []string{"git status"}}, Expect: rulespool.Allow},
		{Name: "no pushing", Request: rulespool.Request{Action: "shell", Resources: []string{"git push origin"}}, Expect: rulespool.Deny},
	})
	if err != nil {
		log.Fatal(err) // in a test: t.Fatal(err)
	}
	if err := report.Err(); err != nil {
		fmt.Println(err) // in a test: t.Error(err)
	}
	// Output: review: case "no pushing": expected deny, got allow, by agent[1] shell "git *" allow
}

// The reordering is right, but does nothing while a session rule decides.
func ExampleCompare() {
	before := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "skill", Resource: "qa-signup", Effect: rulespool.Allow},
			rulespool.Rule{Action: "skill", Resource: "*", Effect: rulespool.Ask},
		),
		Session: rulespool.NewLayer(rulespool.Rule{Action: "skill", Resource: "qa-*", Effect: rulespool.Ask}),
		Saved:   rulespool.EmptyLayer(),
	}
	after := before
	var err error
	if after.Agent, err = before.Agent.Move(0, 1); err != nil {
		log.Fatal(err)
	}
	report, err := review.Compare(before, after, []review.Case{
		{Name: "signup", Request: rulespool.Request{Action: "skill", Resources: []string{"qa-signup"}}, Expect: rulespool.Allow},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report)
	// Output:
	// 1 case: 0 changed effect, 0 changed rule only, 1 unchanged.
	// 1 expectation: 1 failed, 0 met, 0 met on the supplied layers only.
	//
	// Edits
	//   moved agent[0] skill "qa-signup" allow to agent[1]
	//
	// Unchanged
	//   signup: skill "qa-signup"
	//     still ask, by session[0] skill "qa-*" ask
	//     the agent edit would change this case, but is masked by session[0] skill "qa-*" ask
	//     expected allow: FAILED
	//
	// These are pre-hook results: plugin hooks and policies can still change them.
}

func ExampleWriteReplay() {
	after := rulespool.Snapshot{Session: rulespool.NewLayer(rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Deny})}
	report, err := review.Compare(rulespool.Snapshot{}, after, []review.Case{
		{Name: "module file", Request: rulespool.Request{Action: "edit", Resources: []string{"go.mod"}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	if err := review.WriteReplay(&file, report); err != nil {
		log.Fatal(err)
	}
	again, err := review.ReadReplay(&file)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(again.Cases[0].Before, "->", again.Cases[0].After)
	// Output: ask (could be allow or deny) -> deny
}

// A replay is checked, not trusted. This one claims an allow that its rules do not give.
func ExampleReadReplay() {
	_, err := review.ReadReplay(strings.NewReader(`{
		"format": "rulespool-replay", "version": 1, "opencode": "2.2.5",
		"before": {"platform": "posix", "agent": [], "session": [], "saved": []},
		"after":  {"platform": "posix", "agent": [], "session": [], "saved": []},
		"cases": [{
			"name": "listing", "request": {"action": "shell", "resources": ["ls"]},
			"before": {"effect": "ask", "possible": ["ask"], "winners": ["none"]},
			"after":  {"effect": "allow", "possible": ["allow"], "winners": ["none"]}
		}]
	}`))
	fmt.Println(err)
	// Output: review: case "listing", after: recorded result differs: the file says allow (possible: allow; winners: ["none"]), but its rules give ask (possible: ask; winners: ["none"])
}

func ExampleReport_MarshalJSON() {
	var s rulespool.Snapshot
	request := rulespool.Request{Action: "shell", Resources: []string{"echo ##[error]"}}
	report, err := review.Compare(s, s, []review.Case{{Name: "echo", Request: request}})
	if err != nil {
		log.Fatal(err)
	}
	data, err := json.Marshal(report)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(bytes.Contains(data, []byte(`"echo ##\u005berror]"`))) // the same text, but no CI runner obeys it
	// Output: true
}
