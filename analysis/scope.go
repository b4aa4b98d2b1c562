package analysis

import (
	"errors"
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/wildcard"
	"github.com/rulespool/rulespool/internal/witness"
)

// A Scope is a set of requests, given by patterns as for [rulespool.Match].
type Scope struct {
	Action  string   // a pattern for the action, or "*" for any; it is an error to leave it out
	Within  []string // patterns that the resource must all match; at most six
	Outside []string // patterns of which it must match none
	Syntax  Syntax   // the form that the resource must have; nil for any text
}

// maxWithin bounds the ways in which one character can be taken, which triple with each pattern.
const maxWithin = 6

// A Syntax describes the resources that have some form, such as clean paths,
// where patterns cannot. It is one state of a reader that takes a resource from
// its start, one UTF-16 unit at a time. States must be comparable, and few.
type Syntax interface {
	// Next returns the state after r, or nil if no resource goes on in this way.
	// A '*' also stands for all the characters that no pattern names.
	Next(r rune) Syntax
	// Complete reports whether a resource may end here.
	Complete() bool
	// Marks returns the ASCII characters that a resource may need here and for
	// which a '*' will not do, such as a closing quote, the most natural first.
	// A witness holds only these, filler and the literals of patterns.
	Marks() string
}

func (in Scope) validate() error {
	if in.Action == "" {
		return errors.New(`scope has no Action, so it holds no tool's requests: use "*" for every action`)
	}
	if len(in.Within) > maxWithin {
		return fmt.Errorf("scope is within %d patterns, %w of %d", len(in.Within), rulespool.ErrLimit, maxWithin)
	}
	return nil
}

// enter narrows space to the scope, and returns the query for all of it.
func (in Scope) enter(space *witness.Space, hasPolicies bool) witness.Query {
	var narrow witness.Scope
	for _, resource := range in.Outside {
		narrow.Outside = append(narrow.Outside, [2]string{"*", resource})
	}
	if hasPolicies { // see splitPolicy
		narrow.Outside = append(narrow.Outside, [2]string{"*:*", "*"})
	}
	if in.Syntax != nil {
		narrow.Syntax = newReader(in.Syntax, space.Folds())
	}
	space.Narrow(narrow)

	if len(in.Within) == 0 {
		return matching(space.Pattern(in.Action, "*"))
	}
	q := matching()
	for _, resource := range in.Within {
		q = and(q, space.Pattern(in.Action, resource))
	}
	return q
}

// A reader numbers the states of a Syntax as a search meets them, and remembers their steps.
type reader struct {
	fold    bool
	states  []Syntax
	marks   [][]witness.Mark
	numbers map[Syntax]int32
	steps   map[[2]int32]int32
}

func newReader(start Syntax, fold bool) *reader {
	r := &reader{fold: fold, numbers: map[Syntax]int32{}, steps: map[[2]int32]int32{}}
	r.number(start)
	return r
}

func (r *reader) number(s Syntax) int32 {
	if s == nil {
		return witness.Rejected
	}
	if n, known := r.numbers[s]; known {
		return n
	}
	var marks []witness.Mark
	for _, mark := range s.Marks() {
		marks = append(marks, witness.Mark{Unit: wildcard.Units(string(mark), r.fold)[0], Spelling: uint16(mark)})
	}
	n := int32(len(r.states))
	r.numbers[s] = n
	r.states, r.marks = append(r.states, s), append(r.marks, marks)
	return n
}

func (r *reader) Next(state int32, unit uint16) int32 {
	step := [2]int32{state, int32(unit)}
	next, known := r.steps[step]
	if !known {
		next = r.number(r.states[state].Next(rune(unit)))
		r.steps[step] = next
	}
	return next
}

func (r *reader) Complete(state int32) bool        { return r.states[state].Complete() }
func (r *reader) Marks(state int32) []witness.Mark { return r.marks[state] }
