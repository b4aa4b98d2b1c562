package conformance

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// DefaultTimeout is how long [Test] waits for one answer, and a good timeout for [TestProgram].
const DefaultTimeout = 10 * time.Second

// An Implementation is the functions to check, one for each operation. It needs
// only those of the cases that it is tested on.
type Implementation struct {
	Match    func(pattern, value string, platform rulespool.Platform) bool
	Evaluate func(rulespool.Snapshot, rulespool.Request) (rulespool.Decision, error)
	// Requests returns the requests of a tool call, or an error if OpenCode fails it first.
	Requests func(Question) ([]Request, error)
	// Load returns every agent of a project, the default one first.
	Load func(Question) ([]Agent, error)
	// Call returns the final effect of a tool call, or an error if no rule could let it through.
	Call func(Question) (rulespool.Effect, error)
}

// Test is [Suite.Test] on the cases of match and evaluate.
func Test(impl Implementation) error {
	if impl.Match == nil || impl.Evaluate == nil {
		return errors.New("conformance: an Implementation needs both Match and Evaluate")
	}
	return Suite(Cases()).Test(impl)
}

// Test runs every case against impl, one at a time, and returns an error that
// lists by name the cases that fail. A panic fails its case. A call that does
// not return within [DefaultTimeout] ends the test, and is left running.
//
// Invalid input reaches Evaluate wherever Go's types can hold it: a misspelt
// effect arrives as the zero Effect, and an unknown platform as an invalid
// Platform. The rest, such as a missing field, is refused on impl's behalf.
func (s Suite) Test(impl Implementation) error {
	has := map[string]bool{
		"match": impl.Match != nil, "evaluate": impl.Evaluate != nil,
		"requests": impl.Requests != nil, "load": impl.Load != nil, "call": impl.Call != nil,
	}
	return s.check(func(op string, input []byte) (answer, error) {
		if !has[op] {
			return answer{}, fmt.Errorf("the Implementation has no function for the operation %q", op)
		}
		done := make(chan answer, 1)
		go func() {
			a := answer{fault: "a call of runtime.Goexit"}
			defer func() {
				if cause := recover(); cause != nil {
					a.fault = "panic: " + excerpt(fmt.Append(nil, cause))
				}
				done <- a
			}()
			if op == "match" || op == "evaluate" {
				a = impl.answerOnRules(input)
			} else {
				a = impl.answerOnMachine(input)
			}
		}()
		select {
		case a := <-done:
			return a, nil
		case <-time.After(DefaultTimeout):
			return answer{}, fmt.Errorf("no answer within %v", DefaultTimeout)
		}
	})
}

func (impl Implementation) answerOnMachine(input []byte) (a answer) {
	var q Question
	err := json.Unmarshal(input, &q)
	if err != nil {
		return answer{fault: "an input that cannot be read: " + excerpt([]byte(err.Error()))}
	}
	switch q.Op {
	case "requests":
		a.requests = new([]Request)
		*a.requests, err = impl.Requests(q)
	case "load":
		a.agents = new([]Agent)
		*a.agents, err = impl.Load(q)
	case "call":
		a.Effect = new(rulespool.Effect)
		*a.Effect, err = impl.Call(q)
	}
	return a.with(err)
}

// with returns a if there is no error. An error leaves of it only an allow, which is a fault.
func (a answer) with(err error) answer {
	switch {
	case err == nil:
		return a
	case a.Effect != nil && *a.Effect == rulespool.Allow:
		return answer{Effect: a.Effect, Error: new(err.Error())}
	}
	return answer{Error: new(err.Error())}
}

func (impl Implementation) answerOnRules(input []byte) answer {
	var q rulesQuestion
	if err := strictjson.Unmarshal(input, &q); err != nil {
		return answer{Error: new(err.Error())}
	}
	if q.Op == "match" {
		return answer{Match: new(impl.Match(q.Pattern, q.Value, q.platform()))}
	}
	d, err := impl.Evaluate(q.snapshot(), rulespool.Request(q.Request))
	return answer{Effect: &d.Effect, Possible: &d.Possible}.with(err)
}

// A rulesQuestion is the input of match or evaluate. It avoids the root package's types, whose
// decoding would refuse invalid values before the implementation could.
type rulesQuestion struct {
	Op       string  `json:"op"`
	Platform string  `json:"platform"`
	Pattern  string  `json:"pattern,omitempty"`
	Value    string  `json:"value,omitempty"`
	Agent    *[]rule `json:"agent,omitempty"`
	Session  *[]rule `json:"session,omitempty"`
	Saved    *[]rule `json:"saved,omitempty"`
	Request  struct {
		Action    string   `json:"action"`
		Resources []string `json:"resources"`
	} `json:"request,omitzero"`
}

type rule struct {
	Action   string `json:"action"`
	Resource string `json:"resource"`
	Effect   string `json:"effect"`
}

func (q rulesQuestion) platform() rulespool.Platform {
	var p rulespool.Platform
	if p.UnmarshalText([]byte(q.Platform)) != nil {
		return rulespool.Windows + 1
	}
	return p
}

func (q rulesQuestion) snapshot() rulespool.Snapshot {
	return rulespool.Snapshot{Platform: q.platform(), Agent: layer(q.Agent), Session: layer(q.Session), Saved: layer(q.Saved)}
}

func layer(list *[]rule) rulespool.Layer {
	if list == nil {
		return rulespool.UnknownLayer()
	}
	rules := make([]rulespool.Rule, len(*list))
	for i, r := range *list {
		rules[i] = rulespool.Rule{Action: r.Action, Resource: r.Resource}
		_ = rules[i].Effect.UnmarshalText([]byte(r.Effect)) // a misspelt effect stays zero
	}
	return rulespool.NewLayer(rules...)
}
