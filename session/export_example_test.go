package session_test

import (
	"fmt"
	"log"
	"strings"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// The session ran in /home/ann/app, and its file is gone. The edit is still judged.
func ExampleSession_Replay() {
	export, err := session.ReadExport(strings.NewReader(`{
		"info": {"id": "ses_1", "location": {"directory": "/home/ann/app"}},
		"messages": [{"type": "assistant", "agent": "build", "content": [{"type": "tool", "id": "call_1", "name": "edit", "state": {
			"status": "completed", "input": {"path": "/home/ann/app/db/old.sql", "oldString": "a", "newString": "b"}}}]}]}`))
	if err != nil {
		log.Fatal(err)
	}
	files := fstest.MapFS{"opencode.json": {Data: []byte(`{"permission": {"edit": {"db/*": "ask"}}}`)}}
	project, err := opencode.Load(opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true})
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(project, "")
	if err != nil {
		log.Fatal(err)
	}
	for past := range s.WithSaved(rulespool.EmptyLayer()).Replay(export) {
		decision, err := past.Evaluate()
		fmt.Println(past.Call.ID, decision, err)
	}
	// Output: call_1 ask <nil>
}
