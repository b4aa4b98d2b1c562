// Package conformance checks that an implementation of OpenCode's permission
// rules gives the answers of the release named by [rulespool.OpenCodeVersion].
//
// [Test] checks Go functions, and [TestProgram] a program in any language, on
// the operations match and evaluate. [Select] also reaches requests, load and
// call, which lead from files and a tool call to the final effect.
//
// The cases are JSON files embedded in this package. The README beside them
// specifies each operation, the protocol for programs and the source of each answer.
package conformance

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

//go:embed cases
var files embed.FS

var operations = []string{"match", "evaluate", "requests", "load", "call"}

// A Case is one question and its right answer.
type Case struct {
	Name   string          `json:"name"`   // unique, as in "wildcard/star-spans-spaces"
	Source string          `json:"source"` // where Want comes from: "server", "classes", "wine" or "rulespool"
	About  string          `json:"about"`  // one sentence that says what the case pins
	Input  json.RawMessage `json:"input"`  // all that an implementation is told
	Want   json.RawMessage `json:"want"`
	// Winners gives the reason for a decision: for each resource, the rule that
	// decides it, such as "agent[1]", or "none". It is not part of the answer.
	Winners []string `json:"winners,omitempty"`
	// Asked and DeniedBy give the reason for a call's effect: the requests that
	// prompted, and "rule", "policy" or "withheld". They are not part of the answer.
	Asked    []Request `json:"asked,omitempty"`
	DeniedBy string    `json:"deniedBy,omitempty"`
}

// kind returns what a case's input says of its operation and platform.
func (c Case) kind() (op, platform string) {
	var in struct{ Op, Platform string }
	_ = json.Unmarshal(c.Input, &in) // some inputs are invalid on purpose
	return in.Op, in.Platform
}

// A Suite is some cases, in the order that they run. An empty one does not pass.
type Suite []Case

// Cases returns a new copy of the cases of match and evaluate, in the order that they run.
func Cases() []Case { return read("cases/*.json") }

// Select returns a new copy of the cases of some operations, out of "match",
// "evaluate", "requests", "load" and "call". Any other name is an error.
func Select(ops ...string) (Suite, error) {
	for _, op := range ops {
		if !slices.Contains(operations, op) {
			return nil, fmt.Errorf("conformance: no operation %s: want one of %s", text.Start(op, 40), strings.Join(operations, ", "))
		}
	}
	return slices.DeleteFunc(append(Cases(), read("cases/*/*.json")...), func(c Case) bool {
		op, _ := c.kind()
		return !slices.Contains(ops, op)
	}), nil
}

// Filter returns the cases that run matches and skip does not. Either may be nil.
// Each is tried on a case's name and on its platform, "posix" or "windows".
func (s Suite) Filter(run, skip *regexp.Regexp) Suite {
	var kept Suite
	for _, c := range s {
		_, platform := c.kind()
		matches := func(re *regexp.Regexp) bool { return re.MatchString(c.Name) || re.MatchString(platform) }
		if (run == nil || matches(run)) && (skip == nil || !matches(skip)) {
			kept = append(kept, c)
		}
	}
	return kept
}

func read(pattern string) []Case {
	var all []Case
	for _, name := range must(fs.Glob(files, pattern)) {
		var topic []Case
		if err := strictjson.Unmarshal(must(files.ReadFile(name)), &topic); err != nil {
			panic(fmt.Errorf("conformance: %s: %w", name, err))
		}
		all = append(all, topic...)
	}
	return all
}

// must is for errors that only a fault in the embedded files can cause.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// check asks for the answer to each case and lists the wrong ones. It gives up
// when ask returns an error.
func (s Suite) check(ask func(op string, input []byte) (answer, error)) error {
	if len(s) == 0 {
		return errors.New("conformance: there is no case to run")
	}
	var failures []error
	var stopped error
	for i, c := range s {
		op, _ := c.kind()
		got, err := ask(op, c.Input)
		if err != nil {
			stopped = fmt.Errorf("conformance: stopped at case %d of %d, %s: %w", i+1, len(s), c.Name, err)
			break
		}
		want := parseAnswer(op, c.Want)
		got.agents, want.agents = firstDifference(got.agents, want.agents)
		if !want.accepts(got) {
			failures = append(failures, fmt.Errorf("FAIL %s: %s\n  input %s\n  got   %v\n  want  %v",
				c.Name, c.About, oneLine(c.Input), got, want))
		}
	}
	if stopped == nil && len(failures) > 0 {
		stopped = fmt.Errorf("conformance: %d of %d cases failed", len(failures), len(s))
	}
	return errors.Join(append(failures, stopped)...)
}
