// Live is a short orchestrator. It gives a running OpenCode one task, under rules that can
// only tighten the agent's own. It explains each prompt, and passes on your answer.
//
//	OPENCODE_SERVER_PASSWORD=... go run ./examples/live http://127.0.0.1:4096 /path/to/project 'Mend the tests'
//
// It makes the server open the project, which runs the plugins and MCP servers there.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/session"
)

// task lets the agent edit only in src, and run only git and go unasked. Its own denies and asks still hold.
var task = rulespool.NewLayer(
	rulespool.Rule{Action: "edit", Resource: "*", Effect: rulespool.Deny},
	rulespool.Rule{Action: "edit", Resource: "src/*", Effect: rulespool.Allow},
	rulespool.Rule{Action: "shell", Resource: "*", Effect: rulespool.Ask},
	rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow},
	rulespool.Rule{Action: "shell", Resource: "go *", Effect: rulespool.Allow},
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: live ADDRESS DIRECTORY PROMPT")
	}
	c := client{strings.TrimSuffix(os.Args[1], "/"), os.Getenv("OPENCODE_SERVER_PASSWORD")}
	if err := run(context.Background(), c, os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, c client, directory, prompt string) error {
	server := session.HTTP(nil, c.address, c.password)

	// The library is never the first to open a folder that has code. We are about to work there anyway.
	if _, err := server.Get(ctx, "/api/location?location[directory]="+url.QueryEscape(directory)); err != nil {
		return err
	}
	s, err := server.New(ctx, directory, "")
	if err != nil {
		return err
	}
	s, err = s.Restrict(ctx, task)
	if err != nil {
		return err
	}

	events, err := c.do(ctx, http.MethodGet, "/api/event", nil) // before the session starts, so as to miss none
	if err != nil {
		return err
	}
	defer events.Close()
	id, err := post(ctx, c, "/api/session", struct {
		Agent       string            `json:"agent"`
		Location    map[string]string `json:"location"`
		Permissions rulespool.Layer   `json:"permissions"`
	}{s.Agent(), map[string]string{"directory": directory}, s.Snapshot().Session})
	if err != nil {
		return err
	}
	if _, err := post(ctx, c, "/api/session/"+id+"/prompt", map[string]string{"text": prompt}); err != nil {
		return err
	}
	return follow(ctx, c, server, id, bufio.NewReader(events))
}

// follow answers the prompts of one session and of its subagents, until its turn ends.
func follow(ctx context.Context, c client, server session.Server, id string, events *bufio.Reader) error {
	ours := map[string]bool{id: true}
	for {
		line, err := events.ReadBytes('\n')
		if err != nil {
			return fmt.Errorf("the events end: %w", err)
		}
		var e struct {
			Type string
			Data struct{ SessionID, ParentID string }
		}
		event, isEvent := bytes.CutPrefix(line, []byte("data:"))
		if !isEvent || json.Unmarshal(event, &e) != nil {
			continue
		}
		switch {
		case e.Type == "session.created" && ours[e.Data.ParentID]:
			ours[e.Data.SessionID] = true
		case e.Type == "permission.asked" && ours[e.Data.SessionID]:
			if err := answer(ctx, c, server, event); err != nil {
				return err
			}
		case e.Data.SessionID != id:
		case e.Type == "session.execution.succeeded":
			return nil
		case e.Type == "session.execution.failed" || e.Type == "session.execution.interrupted":
			return errors.New(e.Type)
		}
	}
}

var answers = bufio.NewScanner(os.Stdin)

func answer(ctx context.Context, c client, server session.Server, event []byte) error {
	p, err := server.Asked(ctx, event)
	if p.ID == "" { // any other request can be answered, even if it cannot be explained
		return err
	}
	fmt.Printf("%v\n  %v\nAllow it once? [y/N] ", p.Request, p.LogValue())
	reply := map[string]string{"decision": "reject", "message": "The user said no."} // with no message, the turn would end
	if answers.Scan() && strings.TrimSpace(answers.Text()) == "y" {
		reply = map[string]string{"decision": "once"}
	}
	_, err = post(ctx, c, "/api/session/"+p.SessionID+"/permission/"+p.ID+"/reply", reply)
	if errors.Is(err, session.ErrNotFound) { // an earlier answer has settled it
		return nil
	}
	return err
}
