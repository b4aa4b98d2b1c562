package conformance

import (
	"errors"
	"fmt"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
)

// DefaultTimeout is how long [Test] waits for one answer, and a good timeout for [TestProgram].
const DefaultTimeout = 10 * time.Second

// An Implementation is the pair of functions to check. Both are required.
type Implementation struct {
	Match    func(pattern, value string, platform rulespool.Platform) bool
	Evaluate func(rulespool.Snapshot, rulespool.Request) (rulespool.Decision, error)
}

// Test runs every case against impl, one at a time, and returns an error that
// lists by name the cases that fail. A panic fails its case. A call that does
// not return within [DefaultTimeout] ends the test, and is left running.
//
// Invalid input reaches Evaluate wherever Go's types can hold it: a misspelt
// effect arrives as the zero Effect, and an unknown platform as an invalid
// Platform. The rest, such as a missing field, is refused on impl's behalf.
func Test(impl Implementation) error {
	if impl.Match == nil || impl.Evaluate == nil {
		return errors.New("conformance: an Implementation needs both Match and Evaluate")
	}
	return check(func(input []byte) (answer, error) {
		done := make(chan answer, 1)
		go func() {
			a := answer{fault: "a call of runtime.Goexit"}
			defer func() {
				if cause := recover(); cause != nil {
					a.fault = "panic: " + excerpt(fmt.Append(nil, cause))
				}
				done <- a
			}()
			a = impl.answer(input)
		}()
		select {
		case a := <-done:
			return a, nil
		case <-time.After(DefaultTimeout):
			return answer{}, fmt.Errorf("no answer within %v", DefaultTimeout)
		}
	})
}

func (impl Implementation) answer(input []byte) answer {
	var q question
	if err := strictjson.Unmarshal(input, &q); err != nil {
		return answer{Error: new(err.Error())}
	}
	if q.Op == "match" {
		return answer{Match: new(impl.Match(q.Pattern, q.Value, q.platform()))}
	}
	d, err := impl.Evaluate(q.snapshot(), rulespool.Request(q.Request))
	switch {
	case err == nil:
		return answer{Effect: &d.Effect, Possible: &d.Possible}
	case d.Effect == rulespool.Allow:
		return answer{Effect: &d.Effect, Error: new(err.Error())}
	}
	return answer{Error: new(err.Error())}
}

// A question is the input of a case. It avoids the root package's types, whose
// decoding would refuse invalid values before the implementation could.
type question struct {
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

func (q question) platform() rulespool.Platform {
	var p rulespool.Platform
	if p.UnmarshalText([]byte(q.Platform)) != nil {
		return rulespool.Windows + 1
	}
	return p
}

func (q question) snapshot() rulespool.Snapshot {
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
