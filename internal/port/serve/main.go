// Serve answers the conformance suite's operations requests, load and call with
// RuleSpool, over the protocol that a port in another language would use.
//
//	go run ./conformance/run -ops requests,load,call -timeout 1m -- go run ./internal/port/serve
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/port"
)

type answer struct {
	Requests []conformance.Request `json:"requests,omitzero"`
	Agents   []conformance.Agent   `json:"agents,omitzero"`
	Effect   rulespool.Effect      `json:"effect,omitzero"`
	Error    string                `json:"error,omitzero"`
}

func main() {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var q conformance.Question
		err := in.Decode(&q)
		if errors.Is(err, io.EOF) {
			return
		}
		if err == nil {
			err = out.Encode(respond(q))
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func respond(q conformance.Question) (a answer) {
	var err error
	switch q.Op {
	case "requests":
		a.Requests, err = port.Requests(q)
	case "load":
		a.Agents, err = port.Load(q)
	case "call":
		a.Effect, err = port.Call(q)
	default:
		err = fmt.Errorf("the operation is %q, want requests, load or call", q.Op)
	}
	if err != nil {
		return answer{Error: err.Error()}
	}
	return a
}
