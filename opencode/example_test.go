package opencode_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// shop loads the sample project in testdata/shop.
func shop() *opencode.Project {
	host, err := opencode.CheckoutHost("testdata/shop")
	if err != nil {
		log.Fatal(err)
	}
	project, err := opencode.Load(host)
	if err != nil {
		log.Fatal(err)
	}
	return project
}

func ExampleLoad() {
	project, err := opencode.Load(opencode.Host{
		FS: fstest.MapFS{
			"home/user/app/opencode.json": {Data: []byte(`{"permission": {"edit": "allow"}}`)},
		},
		Home:      "/home/user",
		Directory: "/home/user/app",
	})
	if err != nil {
		log.Fatal(err)
	}
	plan, err := project.Snapshot("plan")
	if err != nil {
		log.Fatal(err)
	}
	x, err := rulespool.Trace(plan, rulespool.Request{Action: "edit", Resources: []string{"main.go"}})
	if err != nil {
		log.Fatal(err)
	}
	// A top-level rule comes after plan's own deny, and so undoes it.
	fmt.Println(x.Resources[0].Overridden[1])
	fmt.Println(x.Resources[0].Winner)
	// Output:
	// agent[5] edit "*" deny (built in)
	// agent[7] edit "*" allow (/home/user/app/opencode.json:1:17)
}

func ExampleLocalHost() {
	host, err := opencode.LocalHost(".")
	if err != nil {
		log.Fatal(err)
	}
	here, _ := os.Getwd()
	fmt.Println(host.Directory == here)
	// Output: true
}

func ExampleCheckoutHost() {
	host, err := opencode.CheckoutHost("testdata/shop")
	if err != nil {
		log.Fatal(err)
	}
	host.Directory = "api" // OpenCode works in a subfolder
	project, err := opencode.Load(host)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(project.Sources())
	// Output: [opencode.jsonc api/opencode.json .opencode/agents/reviewer.md]
}

func ExampleLoadError() {
	_, err := opencode.Load(opencode.Host{
		FS:       fstest.MapFS{".opencode/agents/a.md": {Data: []byte("---js\n{mode: pick()}\n---")}},
		Home:     "/home/user",
		Checkout: true,
	})
	if refusal, ok := errors.AsType[*opencode.LoadError](err); ok {
		fmt.Println(refusal.Origin, errors.Is(err, opencode.ErrUnknowable))
	}
	// Output: .opencode/agents/a.md:1:1 true
}

func ExampleProject_Agents() {
	for _, a := range shop().Agents() {
		if !a.Hidden {
			fmt.Println(a.ID, a.Mode, a.Default)
		}
	}
	// Output:
	// build primary true
	// general subagent false
	// explore subagent false
	// plan primary false
	// reviewer subagent false
}

func ExampleProject_Snapshot() {
	_, err := shop().Snapshot("Reviewer")
	fmt.Println(err)
	// Output: opencode: unknown agent "Reviewer": want build, general, explore, compaction, title, summary, plan or reviewer
}

func ExampleProject_Origin() {
	project := shop()
	reviewer, _ := project.Snapshot("reviewer")
	winners, _ := rulespool.Winners(reviewer, rulespool.Request{Action: "edit", Resources: []string{"main.go"}})
	origin, _ := project.Origin(winners[0])
	fmt.Println(origin.File, origin.Line)
	// Output: .opencode/agents/reviewer.md 5
}

func ExampleProject_Diagnostics() {
	for _, d := range shop().Diagnostics() {
		fmt.Println(d)
	}
	// Output: opencode.jsonc:7:15: dropped: the effect is "Deny", so OpenCode drops this rule; write "deny"
}

func ExampleProject_Sources() {
	fmt.Println(shop().Sources())
	// Output: [opencode.jsonc .opencode/agents/reviewer.md]
}

func ExampleProject_NotRead() {
	for _, kind := range shop().NotRead() {
		fmt.Println(kind)
	}
	// Output:
	// the user's global configuration
	// folders above the checkout
	// environment variables
	// the system's configuration
	// configuration from a login or from device management
}

func ExampleProject_Policies() {
	fmt.Println(shop().Policies())
	// Output: [tool.use "*" allow, tool.use "shell:curl *" deny]
}

func ExampleProject_Decide() {
	project := shop()
	build, _ := project.Snapshot("build")
	for _, command := range []string{"make", "curl example.com"} {
		d, _ := project.Decide(build, rulespool.Request{Action: "shell", Resources: []string{command}})
		fmt.Println(d)
	}
	// Output:
	// ask (could be allow or deny)
	// deny
}

func ExampleProject_Explain() {
	project := shop()
	build, _ := project.Snapshot("build")
	x, _ := project.Explain(build, rulespool.Request{Action: "shell", Resources: []string{"curl example.com"}})
	fmt.Println(x.Decision, x.Denials[0].Origin)
	fmt.Println(x.Trace.Decision.Effect, "without the policy")
	// Output:
	// deny opencode.jsonc:11:5
	// ask without the policy
}

func ExampleAgentLayer() {
	export := `[{"id": "build", "permissions": [{"action": "shell", "resource": "*", "effect": "ask"}]}]`
	fmt.Println(opencode.AgentLayer([]byte(export), "build"))
	fmt.Println(opencode.AgentLayer([]byte(export), "biuld"))
	// Output:
	// [shell "*" ask] <nil>
	// unknown opencode: agent export: unknown agent "biuld": want build
}

func ExampleSessionLayer() {
	fmt.Println(opencode.SessionLayer([]byte(`{"info": {"id": "ses_1", "projectID": "p"}, "messages": []}`)))
	// Output: empty <nil>
}

func ExampleSavedLayer() {
	fmt.Println(opencode.SavedLayer([]byte(`{"data": [{"id": "psv_1", "projectID": "p", "action": "shell", "resource": "npm *"}]}`)))
	// Output: [shell "npm *" allow] <nil>
}
