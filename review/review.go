// Package review shows what a change to permission rules does to named cases.
//
// [Compare] decides each case before and after, and lists the edits. Its [Report]
// prints as text, Markdown or JSON, and [Report.Err] turns it into a test.
// [WriteReplay] puts the whole question in one file, for a reviewer to reproduce
// with [ReadReplay].
//
// Cases check only what someone thought of. For every possible request, see
// [github.com/rulespool/rulespool/analysis].
package review

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/internal/text"
)

// A Case is a request with a name, and perhaps the effect that it should have.
type Case struct {
	Name    string            `json:"name"`
	Request rulespool.Request `json:"request"`
	Expect  rulespool.Effect  `json:"expect,omitzero"` // after the change; zero asserts nothing
}

// UnmarshalJSON reads {"name", "request", "expect"} strictly, so that a misspelt
// key cannot drop an expectation. See [rulespool.JSONError].
func (c *Case) UnmarshalJSON(data []byte) error { return strictjson.Unmarshal(data, c) }

// A Report is what a change does to some cases. Its JSON form is stable. Its text
// and Markdown forms are for people, and their wording may change.
type Report struct {
	Before          rulespool.Snapshot `json:"before"`
	After           rulespool.Snapshot `json:"after"`
	PlatformChanged bool               `json:"platformChanged"`
	Coverage        []CoverageChange   `json:"coverage,omitempty"` // one for each layer whose state changed
	Edits           []Edit             `json:"edits,omitempty"`    // by layer
	Cases           []Result           `json:"cases"`              // in the order given
}

// quote renders users' text for an error.
func quote(s string) string { return text.Start(s, 200) }

// A CoverageChange is a change in what is known of a layer. It is recorded even
// if no effect changes, since it bears on which decisions are certain.
type CoverageChange struct {
	Layer  rulespool.LayerName  `json:"layer"`
	Before rulespool.LayerState `json:"before"`
	After  rulespool.LayerState `json:"after"`
}

// Compare decides each case on both snapshots.
//
// It is an error to give no cases, two with one name, or input that
// [rulespool.Evaluate] refuses. A failed expectation is not: see [Report.Err].
func Compare(before, after rulespool.Snapshot, cases []Case) (Report, error) {
	r, err := compare(before, after, cases)
	for i := range r.Cases {
		request := &r.Cases[i].Request
		request.Resources = slices.Clone(request.Resources)
	}
	return r, err
}

// compare is Compare, but its report shares the resources of the cases.
func compare(before, after rulespool.Snapshot, cases []Case) (Report, error) {
	if err := validate(before, after, cases); err != nil {
		return Report{}, err
	}
	r := Report{Before: before, After: after, PlatformChanged: before.Platform != after.Platform}
	for name := rulespool.Agent; name <= rulespool.Saved; name++ {
		was, is := before.Layer(name), after.Layer(name)
		if was.State() != is.State() {
			r.Coverage = append(r.Coverage, CoverageChange{name, was.State(), is.State()})
		}
		if !was.Equal(is) {
			r.Edits = append(r.Edits, edits(before.Refs(name), after.Refs(name))...)
		}
	}
	r.Cases = make([]Result, len(cases))
	for i, c := range cases {
		r.Cases[i] = newResult(before, after, c)
	}
	return r, nil
}

func validate(before, after rulespool.Snapshot, cases []Case) error {
	if err := before.Validate(); err != nil {
		return fmt.Errorf("review: before: %w", err)
	}
	if err := after.Validate(); err != nil {
		return fmt.Errorf("review: after: %w", err)
	}
	if len(cases) == 0 {
		return errors.New("review: no cases")
	}
	named := make(map[string]int, len(cases))
	for i, c := range cases {
		if first, ok := named[c.Name]; ok {
			return fmt.Errorf("review: cases %d and %d are both named %s", first, i, quote(c.Name))
		}
		named[c.Name] = i
		err := c.Request.Validate()
		if c.Expect > rulespool.Deny {
			err = fmt.Errorf("expects an %w, %v", rulespool.ErrInvalidEffect, c.Expect)
		}
		if err != nil {
			return fmt.Errorf("review: case %d, %s: %w", i, quote(c.Name), err)
		}
	}
	return nil
}

// Err returns an error with a line for each expectation that fails after the
// change, or nil if none does. One that is [MetSoFar] does not fail.
func (r Report) Err() error {
	var failed []error
	p := newPrinter(plain)
	for _, c := range r.Cases {
		if c.Expectation == Failed {
			failed = append(failed, fmt.Errorf("review: case %s: expected %v, got %v, by %s",
				quote(c.Name), c.Expect, c.After.Effect, p.refs("after", deciders(c.After, c.AfterWinners))))
		}
	}
	return errors.Join(failed...)
}
