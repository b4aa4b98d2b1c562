package toolcall_test

import (
	"errors"
	"fmt"
	"log"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

func ExampleShell() {
	requests, err := toolcall.Shell(toolcall.Workspace{}, `cd src && CI=1 npm run build -- "$(git describe)" | tail -5`)
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range requests {
		for i, resource := range r.Resources {
			fmt.Printf("%-40s saves %s\n", resource, r.Save[i])
		}
	}
	// Output:
	// CI=1 npm run build -- "$(git describe)"  saves npm run build *
	// git describe                             saves git describe *
	// tail -5                                  saves tail *
}

func ExampleRequests() {
	w := toolcall.Workspace{
		FS:        fstest.MapFS{"home/user/other/.git/HEAD": {}}, // or os.DirFS("/")
		Home:      "/home/user",
		Root:      "/home/user/project",
		Directory: "/home/user/project",
	}
	requests, err := toolcall.Requests(w, "read", []byte(`{"path": "~/other/lib/x.go"}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, r := range requests {
		fmt.Println(r, "saves", r.Save)
	}
	// Output:
	// external_directory "/home/user/other/lib/*" saves [/home/user/other/*]
	// read "/home/user/other/lib/x.go" saves [*]
}

func ExampleTraceShell() {
	s := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "shell", Resource: "git status *", Effect: rulespool.Allow},
			rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
			rulespool.Rule{Action: "shell", Resource: "export *", Effect: rulespool.Deny},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	for _, command := range []string{"git status && git push origin main", "export CI=1"} {
		v, err := toolcall.TraceShell(s, toolcall.Workspace{}, command)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v\n\n", v)
	}
	// Output:
	// Result: deny
	//
	// shell "git status": allow
	//   WINS        agent[0] shell "git status *" allow
	//
	// shell "git push origin main": deny
	//   WINS        agent[1] shell "git push *" deny
	//
	// Configured rules: deny (the last match wins)
	// Saved approvals:  skipped (a deny stops before them)
	// Layers:           agent supplied, session empty, saved empty
	// This is the pre-hook result: plugin hooks and policies can still change it.
	//
	// Call of shell: allow
	// It raises no request, so it runs.
}

// Answering "always" for one file opens every file.
func ExampleTrace() {
	s := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "read", Resource: "*.env", Effect: rulespool.Ask}),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	v, err := toolcall.Trace(s, toolcall.Workspace{}, "read", []byte(`{"path": "./test.env"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v.Decision, v.Approvals)

	s.Saved = v.Always // analysis.Diff can compare this snapshot with the first
	fmt.Println(rulespool.Evaluate(s, rulespool.Request{Action: "read", Resources: []string{"production.env"}}))
	// Output:
	// ask [read "*" allow]
	// allow <nil>
}

// A call is as strict as the strictest of its commands.
func ExampleEvaluate() {
	s := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow}),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	for _, command := range []string{"git log", "git log | head"} {
		c := toolcall.Command(command)
		d, err := toolcall.Evaluate(s, toolcall.Workspace{}, c.Tool, c.Input)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%v: %v\n", c, d)
	}
	// Output:
	// shell "git log": allow
	// shell "git log | head": ask
}

// An edit is asked about as a write, which needs no file.
func ExampleNewCall() {
	c, err := toolcall.NewCall("edit", "main.go")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(c.Tool, string(c.Input))
	// Output: write {"content":"","path":"main.go"}
}

func ExampleError() {
	_, err := toolcall.Shell(toolcall.Workspace{}, "ls\nalias ll='ls -l'")
	fmt.Println(err)
	fmt.Println(errors.Is(err, toolcall.ErrRefused))
	// Output:
	// toolcall: shell: line 2, column 7: OpenCode fails the call: it takes no alias definition
	// true
}
