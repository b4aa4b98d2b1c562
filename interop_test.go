package rulespool_test

import (
	"bytes"
	"encoding/gob"
	"encoding/xml"
	"errors"
	"fmt"
	"testing"

	"github.com/rulespool/rulespool"
)

func TestOtherEncodersKeepLayers(t *testing.T) {
	want := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "a <b> *", Effect: rulespool.Deny}),
		Session: rulespool.EmptyLayer(),
	}
	var fromGob, fromXML rulespool.Snapshot
	var stream bytes.Buffer
	data, err := xml.Marshal(want)
	err = errors.Join(err, xml.Unmarshal(data, &fromXML), gob.NewEncoder(&stream).Encode(want), gob.NewDecoder(&stream).Decode(&fromGob))
	if err != nil {
		t.Fatal(err)
	}
	for _, got := range []rulespool.Snapshot{fromGob, fromXML} {
		if !got.Agent.Equal(want.Agent) || got.Session.State() != rulespool.Empty || got.Saved.State() != rulespool.Unknown {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func ExampleDecision_Allowed() {
	agent := rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "ls *", Effect: rulespool.Allow})
	ls := rulespool.Request{Action: "shell", Resources: []string{"ls"}}
	unread, _ := rulespool.Evaluate(rulespool.Snapshot{Agent: agent}, ls)
	read, _ := rulespool.Evaluate(rulespool.Snapshot{Agent: agent, Session: rulespool.EmptyLayer()}, ls)
	fmt.Println(unread.Effect, unread.Allowed()) // a session rule could deny it
	fmt.Println(read.Effect, read.Allowed())
	// Output:
	// allow false
	// allow true
}

func ExampleLayer_Append() {
	approval := rulespool.Rule{Action: "shell", Resource: "make *", Effect: rulespool.Allow}
	saved := rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "ls *", Effect: rulespool.Allow}).
		WithOrigins(func(int) string { return "export" })
	saved, _ = saved.Append(approval)
	fmt.Println(rulespool.Snapshot{Saved: saved}.Refs(rulespool.Saved))
	_, err := rulespool.UnknownLayer().Append(approval)
	fmt.Println(err)
	// Output:
	// [saved[0] shell "ls *" allow (export) saved[1] shell "make *" allow]
	// rulespool: cannot append to an unknown layer: read it, or start from EmptyLayer
}

func ExampleSnapshot_LastFor() {
	s := rulespool.Snapshot{Agent: rulespool.NewLayer(
		rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Deny},
		rulespool.Rule{Action: "read", Resource: "*.go", Effect: rulespool.Allow},
	)}
	fmt.Println(s.LastFor("shell")) // so the model is not given that tool
	fmt.Println(s.LastFor("read"))
	// Output:
	// agent[0] * "*" deny
	// agent[1] read "*.go" allow
}
