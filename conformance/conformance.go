// Package conformance checks that an implementation of OpenCode's permission
// rules gives the answers of the release named by [rulespool.OpenCodeVersion].
//
// [Test] checks Go functions, and [TestProgram] a program in any language. The
// cases are JSON files embedded in this package. The README beside them gives
// their format, the protocol for programs and the source of each answer.
package conformance

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

//go:embed cases/*.json
var files embed.FS

// A Case is one question and its right answer.
type Case struct {
	Name   string          `json:"name"`   // unique, as in "wildcard/star-spans-spaces"
	Source string          `json:"source"` // where Want comes from: "server", "classes" or "rulespool"
	About  string          `json:"about"`  // one sentence that says what the case pins
	Input  json.RawMessage `json:"input"`  // all that an implementation is told
	Want   json.RawMessage `json:"want"`
	// Winners gives the reason for a decision: for each resource, the rule that
	// decides it, such as "agent[1]", or "none". It is not part of the answer.
	Winners []string `json:"winners,omitempty"`
}

// Cases returns a new copy of the suite, in the order that it runs.
func Cases() []Case {
	var all []Case
	for _, name := range must(fs.Glob(files, "cases/*")) {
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

// An answer is what a case wants, or what an implementation gave.
type answer struct {
	Match    *bool                `json:"match,omitempty"`
	Effect   *rulespool.Effect    `json:"effect,omitempty"`
	Possible *rulespool.EffectSet `json:"possible,omitempty"`
	Error    *string              `json:"error,omitempty"`

	fault string // why no answer could be had, if none could
}

func parseAnswer(data []byte) answer {
	var a answer
	if err := strictjson.UnmarshalKnown(data, &a); err != nil {
		return answer{fault: fmt.Sprintf("%s (%v)", excerpt(data), err)}
	}
	if a == (answer{}) {
		return answer{fault: excerpt(data) + ` (no "match", "effect" or "error")`}
	}
	return a
}

// excerpt returns the start of an implementation's text, safe to print.
func excerpt(data []byte) string {
	const most = 200
	if len(data) > most {
		return text.Line(string(data[:most])) + "..."
	}
	return text.Line(string(data))
}

func (a answer) String() string {
	if a.fault != "" {
		return a.fault
	}
	var parts []string
	if a.Match != nil {
		parts = append(parts, fmt.Sprint("match ", *a.Match))
	}
	if a.Effect != nil {
		parts = append(parts, fmt.Sprint("effect ", *a.Effect))
	}
	if a.Possible != nil {
		parts = append(parts, fmt.Sprint("possible ", *a.Possible))
	}
	if a.Error != nil {
		parts = append(parts, "an error ("+excerpt([]byte(*a.Error))+")")
	}
	return strings.Join(parts, ", ")
}

// accepts reports whether got is as good as a. An error may have any
// wording, but it may not come with an allow.
func (a answer) accepts(got answer) bool {
	if a.Error != nil {
		return got.Error != nil && (got.Effect == nil || *got.Effect != rulespool.Allow)
	}
	return a.String() == got.String()
}

// check asks for the answer to each case and lists the wrong ones. It gives up
// when ask returns an error.
func check(ask func(input []byte) (answer, error)) error {
	cases := Cases()
	var failures []error
	var stopped error
	for i, c := range cases {
		got, err := ask(c.Input)
		if err != nil {
			stopped = fmt.Errorf("conformance: stopped at case %d of %d, %s: %w", i+1, len(cases), c.Name, err)
			break
		}
		want := parseAnswer(c.Want)
		if !want.accepts(got) {
			failures = append(failures, fmt.Errorf("FAIL %s: %s\n  input %s\n  got   %v\n  want  %v",
				c.Name, c.About, oneLine(c.Input), got, want))
		}
	}
	if stopped == nil && len(failures) > 0 {
		stopped = fmt.Errorf("conformance: %d of %d cases failed", len(failures), len(cases))
	}
	return errors.Join(append(failures, stopped)...)
}
