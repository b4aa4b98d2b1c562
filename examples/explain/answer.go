package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// An answer has either a Call or a Trace.
type answer struct {
	Decision    rulespool.Decision     `json:"decision"` // after any policies
	Policy      *opencode.Explanation  `json:"policy,omitempty"`
	Call        *toolcall.Verdict      `json:"call,omitempty"`
	Trace       *rulespool.Explanation `json:"trace,omitempty"`
	NearMisses  []analysis.NearMiss    `json:"nearMisses,omitempty"`
	Diagnostics []opencode.Diagnostic  `json:"diagnostics,omitempty"`
	Notes       []string               `json:"notes,omitempty"` // what was read and assumed
}

func explain(from source, o options) (a answer, err error) {
	a.Notes = from.notes
	requests, err := a.decide(from, o)
	if err != nil {
		return a, err
	}
	for _, r := range requests {
		misses, err := analysis.NearMisses(from.snapshot, r)
		if err != nil {
			return a, err
		}
		a.NearMisses = append(a.NearMisses, misses...)
	}
	if from.project == nil {
		return a, nil
	}
	a.Diagnostics = from.project.Diagnostics()
	for _, r := range requests {
		if x, err := from.project.Explain(from.snapshot, r); err != nil || len(x.Denials) > 0 {
			a.Decision, a.Policy = x.Decision, &x
			return a, err
		}
	}
	return a, nil
}

// decide fills in what the rules say, and returns the requests that were put to them.
func (a *answer) decide(from source, o options) ([]rulespool.Request, error) {
	tool, input, err := o.toolCall()
	if err != nil {
		return nil, err
	}
	if tool == "" {
		r := rulespool.Request{Action: o.action, Resources: o.args}
		x, err := rulespool.Trace(from.snapshot, r)
		a.Decision, a.Trace = x.Decision, &x
		return []rulespool.Request{r}, err
	}
	v, err := toolcall.Trace(from.snapshot, from.workspace, tool, input)
	if err != nil {
		return nil, fmt.Errorf("%w\nto give the resources yourself, use -raw", err)
	}
	a.Decision, a.Call = v.Decision, &v
	if tool == "shell" && !o.sample() {
		a.Notes = append(a.Notes, "The command was split for bash. OpenCode reads another shell's own syntax differently.")
	}
	requests := make([]rulespool.Request, len(v.Steps))
	for i, step := range v.Steps {
		requests[i] = step.Request.Request
	}
	return requests, nil
}

// toolCall returns the call that an agent would make, or no tool if the arguments are resources.
func (o options) toolCall() (tool string, input []byte, err error) {
	if len(o.args) == 0 {
		return "", nil, errors.New("give a command, a path or a resource after the flags")
	}
	var fields map[string]string
	switch {
	case o.raw:
		return "", nil, nil
	case o.call:
		tool, input = o.action, []byte(o.args[0])
	case o.action == "shell" || o.action == "bash":
		tool, fields = "shell", map[string]string{"command": o.args[0]}
	case o.action == "read":
		tool, fields = "read", map[string]string{"path": o.args[0]}
	case o.action == "edit" || o.action == "write": // both raise the same requests, and write needs no file
		tool, fields = "write", map[string]string{"path": o.args[0], "content": ""}
	default:
		return "", nil, nil
	}
	if fields != nil {
		input, err = json.Marshal(fields)
	}
	return tool, input, err
}

func (a answer) String() string {
	var verdict fmt.Stringer = a.Trace
	switch {
	case a.Policy != nil:
		verdict = a.Policy
	case a.Call != nil:
		verdict = a.Call
	}
	return verdict.String() + section("Near misses", a.NearMisses) + section("Configuration problems", a.Diagnostics) + section("Notes", a.Notes)
}

func section[T analysis.NearMiss | opencode.Diagnostic | string](heading string, items []T) (s string) {
	for i, item := range items {
		if i == 0 {
			s = "\n\n" + heading
		}
		s += fmt.Sprintf("\n  %v", item)
	}
	return s
}
