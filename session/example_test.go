package session_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// From a project to a verdict is three calls.
func Example() {
	project, err := opencode.LoadDirectory("testdata/shop")
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(project, "") // the default agent
	if err != nil {
		log.Fatal(err)
	}
	v, err := s.Trace(toolcall.Command("git status && curl example.com"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(v.LogValue())
	// Output: shell: deny, by the policy tool.use "shell:curl *" deny
}

// shop returns a session in the sample project, as a checkout.
func shop(agent string) session.Session {
	host, err := opencode.CheckoutHost("testdata/shop")
	if err != nil {
		log.Fatal(err)
	}
	project, err := opencode.Load(host)
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(project, agent)
	if err != nil {
		log.Fatal(err)
	}
	return s
}

func ExampleSession_Evaluate() {
	s := shop("build")
	for _, command := range []string{"git status", "make", "git push"} {
		d, err := s.Evaluate(toolcall.Command(command))
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(d.Allowed(), d) // nobody has read the saved approvals
	}
	// Output:
	// true allow
	// false ask (could be allow)
	// false deny
}

// Nothing of an agent's rules reaches the subagents that it starts.
func ExampleSession_Child() {
	plan := shop("plan")
	general, err := plan.Child("general")
	if err != nil {
		log.Fatal(err)
	}
	write, err := toolcall.NewCall("edit", "notes.txt")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Evaluate(write))
	fmt.Println(general.Evaluate(write))
	// Output:
	// deny <nil>
	// allow <nil>
}

func ExampleSession_Always() {
	s := shop("build").WithSaved(rulespool.EmptyLayer())
	for _, command := range []string{"npm test", "make build"} {
		var err error
		if s, err = s.Always(toolcall.Command(command)); err != nil {
			log.Fatal(err)
		}
	}
	fmt.Println(s.Snapshot().Saved)
	// Output: [shell "npm test *" allow, shell "make build *" allow]
}

func ExampleServer_Pending() {
	server := session.HTTP(nil, "http://127.0.0.1:4096", os.Getenv("OPENCODE_SERVER_PASSWORD"))
	pending, err := server.Pending(context.Background(), "/home/user/project")
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range pending {
		if p.Err != nil { // as when its session has just been deleted
			slog.Warn("waiting", "id", p.ID, "request", p.Request, "error", p.Err)
			continue
		}
		slog.Info("waiting", "id", p.ID, "agent", p.Session.Agent(), "why", p.Verdict)
	}
}

// The stream GET /api/event?types=permission.asked has such an event after each "data:".
func ExampleServer_Asked() {
	event := `{"type": "permission.asked", "data": {"id": "per_1", "sessionID": "ses_1", "action": "shell",
		"resources": ["make"], "source": {"type": "tool", "messageID": "msg_1", "id": "call_1"}}}`
	server := mockServer(nil) // in place of session.HTTP
	p, err := server.Asked(context.Background(), []byte(event))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(p.CallID, p.Request)
	fmt.Println(p.LogValue())
	// Output:
	// call_1 shell "make"
	// per_1 of ses_1: shell: ask, by agent[0] * "*" ask
}

// Three causes that call for different answers.
func ExampleServer_New() {
	server := mockServer(nil) // in place of session.HTTP
	_, err := server.New(context.Background(), "/new/clone", "")
	switch {
	case errors.Is(err, session.ErrUnauthorized):
		fmt.Println("the password is wrong")
	case errors.Is(err, session.ErrNotFound):
		fmt.Println("there is no such folder")
	case errors.Is(err, session.ErrNotOpen):
		fmt.Println("asking could run the folder's code")
	}
	// Output: asking could run the folder's code
}

// A session's own rules come last, so they can lift the agent's ask.
func ExampleResume() {
	info, err := opencode.ReadSession([]byte(`[{"action": "read", "resource": "*.env", "effect": "allow"}]`))
	if err != nil {
		log.Fatal(err)
	}
	fresh := shop("build").WithSaved(rulespool.EmptyLayer())
	resumed, err := session.Resume(fresh.Project(), info)
	if err != nil {
		log.Fatal(err)
	}
	read, err := toolcall.NewCall("read", ".env")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(fresh.Evaluate(read))
	fmt.Println(resumed.Evaluate(read))
	// Output:
	// ask <nil>
	// allow <nil>
}

// A task's allow grants nothing that the agent lacks, and lends nothing to a subagent.
func ExampleSession_Restrict() {
	task := rulespool.NewLayer(
		rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Deny},
		rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow},
		rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Deny},
		rulespool.Rule{Action: "edit", Resource: "src/*", Effect: rulespool.Allow},
	)
	s, err := shop("build").Restrict(context.Background(), task)
	if err != nil {
		log.Fatal(err)
	}
	for _, rule := range s.Snapshot().Session.Rules() { // the permissions to send
		fmt.Println(rule)
	}
	// Output:
	// shell "*" deny
	// shell "git *" ask
	// shell "git status *" allow
	// shell "git push *" deny
	// edit "*" deny
	// edit "src/*" allow
	// subagent "explore" deny
}
