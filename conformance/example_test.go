package conformance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
)

func ExampleTest() {
	// This matcher makes one mistake: it takes an empty pattern for a star.
	match := func(pattern, value string, p rulespool.Platform) bool {
		return pattern == "" || rulespool.Match(pattern, value, p)
	}
	fmt.Println(conformance.Test(conformance.Implementation{Match: match, Evaluate: rulespool.Evaluate}))
	// Output:
	// FAIL wildcard/empty-is-not-a-star: The empty pattern is not shorthand for everything.
	//   input {"op":"match","platform":"posix","pattern":"","value":"ls"}
	//   got   match true
	//   want  match false
	// conformance: 1 of 409 cases failed
}

func ExampleTestProgram() {
	// Here the test binary plays the program. Yours might be "python3", "rules.py".
	err := conformance.TestProgram(context.Background(), conformance.DefaultTimeout, os.Args[0], "program", "right")
	fmt.Println(err)
	// Output: <nil>
}

func ExampleCases() {
	for _, c := range conformance.Cases() {
		if strings.HasPrefix(c.Name, "deny-checkpoint/worked-example") {
			fmt.Println(c.About)
			fmt.Println(string(c.Want), c.Winners)
		}
	}
	// Output:
	// A configured deny stands although a saved approval matches.
	// {"effect": "deny", "possible": ["deny"]} [agent[1]]
}

func ExampleSelect() {
	suite, err := conformance.Select("load", "call")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(suite[0].Name)

	_, err = conformance.Select("parse")
	fmt.Println(err)
	// Output:
	// call/absent/plugin-off
	// conformance: no operation "parse": want one of match, evaluate, requests, load, call
}

func ExampleSuite() {
	// A Suite is a plain slice, so cases of your own can run as the others do.
	suite := conformance.Suite{{
		Name:  "mine/deploy",
		Input: []byte(`{"op": "match", "platform": "posix", "pattern": "make deploy *", "value": "make deploy"}`),
		Want:  []byte(`{"match": true}`),
	}}
	fmt.Println(suite.Test(conformance.Implementation{Match: rulespool.Match}))
	// Output: <nil>
}

func ExampleSuite_Filter() {
	// A port for POSIX alone leaves out the Windows cases, whatever their names.
	suite := conformance.Suite(conformance.Cases())
	for _, c := range suite.Filter(regexp.MustCompile(`platform-case/.*-saved`), regexp.MustCompile(`windows`)) {
		fmt.Println(c.Name)
	}
	// Output: platform-case/posix-saved
}

func ExampleSuite_Test() {
	suite, err := conformance.Select("call")
	if err != nil {
		log.Fatal(err)
	}
	trusting := func(conformance.Question) (rulespool.Effect, error) { return rulespool.Allow, nil }
	err = suite.Filter(regexp.MustCompile(`defaults/read`), nil).Test(conformance.Implementation{Call: trusting})
	for line := range strings.Lines(err.Error()) {
		if !strings.HasPrefix(line, "  input") {
			fmt.Print(line)
		}
	}
	// Output:
	// FAIL call/defaults/read-env: With no configuration, reading .env asks.
	//   got   effect allow
	//   want  effect ask
	// conformance: 1 of 2 cases failed
}

func ExampleSuite_TestProgram() {
	suite, err := conformance.Select("match")
	if err != nil {
		log.Fatal(err)
	}
	// Here the test binary plays the program, which is sent no other operation.
	fmt.Println(suite.TestProgram(context.Background(), conformance.DefaultTimeout, os.Args[0], "program", "right"))
	// Output: <nil>
}

func ExampleQuestion() {
	suite, err := conformance.Select("call")
	if err != nil {
		log.Fatal(err)
	}
	c := suite.Filter(regexp.MustCompile(`plan-writes-through-general`), nil)[0]
	var q conformance.Question
	if err := json.Unmarshal(c.Input, &q); err != nil {
		log.Fatal(err)
	}
	fmt.Println(q.Agent, q.Via, q.Tool, string(c.Want))
	// Output: plan [general] write {"effect": "allow"}
}

func ExampleQuestion_FS() {
	q := conformance.Question{
		Home: "/home/user", Directory: "/home/user/project",
		Repositories: []string{"/home/user/project"},
		Files:        map[string]string{"/home/user/project/opencode.json": "{}"},
	}
	fmt.Println(fs.Glob(q.FS(), "home/user/project/*"))
	// Output: [home/user/project/.git home/user/project/opencode.json] <nil>
}

func ExampleRequest() {
	// This port knows one tool, and one case shows that it does not clean a path.
	requests := func(q conformance.Question) ([]conformance.Request, error) {
		var in struct{ Path string }
		err := json.Unmarshal(q.Input, &in)
		return []conformance.Request{{Action: "read", Resources: []string{in.Path}, Save: []string{"*"}}}, err
	}
	suite, err := conformance.Select("requests")
	if err != nil {
		log.Fatal(err)
	}
	err = suite.Filter(regexp.MustCompile(`requests/paths/(relative|cleaned)`), nil).Test(conformance.Implementation{Requests: requests})
	_, rest, _ := strings.Cut(err.Error(), "  got")
	fmt.Println("  got" + rest)
	// Output:
	//   got   requests [read ["./src/../src/main.go"] saving ["*"]]
	//   want  requests [read ["src/main.go"] saving ["*"]]
	// conformance: 1 of 2 cases failed
}

func ExampleAgent() {
	suite, err := conformance.Select("load")
	if err != nil {
		log.Fatal(err)
	}
	var want struct{ Agents []conformance.Agent }
	if err := json.Unmarshal(suite.Filter(regexp.MustCompile(`built-in/no-config`), nil)[0].Want, &want); err != nil {
		log.Fatal(err)
	}
	fmt.Println(want.Agents[0].ID, want.Agents[0].Rules[:2])
	// Output: build [* "*" allow read "*.env" ask]
}
