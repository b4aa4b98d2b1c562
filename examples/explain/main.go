// Explain says what OpenCode does with a command or a path, and why.
//
//	go run ./examples/explain
//	go run ./examples/explain -dir ~/project 'git status && git push'
//	go run ./examples/explain -dir ~/project -agent plan -action edit src/main.go
//
// Without -dir the rules are a built-in sample. It exits with 0 when it has an
// answer, whatever the effect. "rulespool explain" is the same with more flags.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

var sample = rulespool.Snapshot{
	Agent: rulespool.NewLayer(
		rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Ask},
		rulespool.Rule{Action: "shell", Resource: "git push *", Effect: rulespool.Deny},
	),
	Session: rulespool.EmptyLayer(),
	Saved:   rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Allow}),
}

func main() {
	var dir *string
	flag.Func("dir", "the `folder` that OpenCode works in", func(s string) error { dir = &s; return nil })
	agent := flag.String("agent", "", "the agent's `id`, if not the default one")
	action := flag.String("action", "shell", "the `tool`: shell, read, edit, webfetch, ...")
	flag.Parse()

	answer, err := explain(dir, *agent, *action, flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "explain:", err)
		os.Exit(1)
	}
	fmt.Println(answer)
}

func explain(dir *string, agent, action string, args []string) (string, error) {
	switch {
	case dir == nil && agent != "" || dir != nil && *dir == "":
		return "", errors.New("give a folder with -dir")
	case dir == nil && len(args) == 0 && action == "shell":
		args = []string{"git status --short"}
	case len(args) != 1:
		return "", errors.New("give a command or a path after the flags, and quote a command whole")
	}
	call, err := toolcall.NewCall(action, args[0])
	if err != nil {
		return "", err
	}
	if dir == nil {
		w := toolcall.Workspace{FS: os.DirFS("/"), Home: "/home/user", Directory: "/home/user/project"}
		v, err := toolcall.Trace(sample, w, call.Tool, call.Input)
		rules := fmt.Sprintf("Sample rules (for your own, see -h)\n  agent  %v\n  saved  %v", sample.Agent, sample.Saved)
		return rules + "\n\n" + v.String(), err
	}

	project, err := opencode.LoadDirectory(*dir)
	if err != nil {
		return "", err
	}
	s, err := session.New(project, agent)
	if err != nil {
		return "", err
	}
	v, err := s.Trace(call)
	return v.String(), err
}
