package check_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// Of two commands that prompt, only one is safe to allow.
func ExampleHistory() {
	export, err := session.ReadExport(strings.NewReader(`{
		"info": {"id": "ses_1", "location": {"directory": "/home/ann/app"}},
		"messages": [{"type": "assistant", "agent": "build", "content": [
			{"type": "tool", "id": "1", "name": "shell", "state": {"input": {"command": "git status --short"}}},
			{"type": "tool", "id": "2", "name": "shell", "state": {"input": {"command": "bash -c 'git status'"}}}]}]}`))
	if err != nil {
		log.Fatal(err)
	}
	files := fstest.MapFS{"opencode.json": {Data: []byte(`{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}`)}}
	host := opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true}
	replay, err := check.History(context.Background(), host, []*session.Export{export}, check.HistoryOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(replay.Prompts, "prompts")
	fmt.Println("suggested:", replay.Suggestions[0].Rule)
	fmt.Println("held back:", replay.HeldBack[0].Rule, "-", replay.HeldBack[0].Note)
	// Output:
	// 2 prompts
	// suggested: shell "git status *" allow
	// held back: shell "bash *" allow - it can run a command of its own choosing
}
