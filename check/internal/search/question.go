package search

import (
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/toolcall"
)

// An example is a call that answers a question, for any agent with the same rules.
// A question has one side or two, and the arrays have an element for each.
type example struct {
	call     toolcall.Call
	request  rulespool.Request // the one of its requests, with one resource, that the question is about
	effects  [2]rulespool.Effect
	absent   [2]bool
	silent   bool // the call raises no such request
	unproven bool // the session has not confirmed it
}

// A region is the requests that the same rules decide, with a witness that is only text.
type region struct {
	deciders [2]decider
	witness  rulespool.Request
	change   *analysis.Change // that it stands for, if the question has two sides
}

// mildest returns the side on which the region is treated least strictly.
func (r region) mildest(sides int) int {
	if sides == 2 && r.deciders[1].effect() < r.deciders[0].effect() {
		return 1
	}
	return 0
}

// A question turns the regions that a prover finds in one family into calls.
//
// A region's witness is put to the sessions as a call. If they refute it, the
// prover is asked for another. A region that runs out of witnesses holds no real
// call. One that outlasts a few rounds gives an unproven example.
type question struct {
	sides  []side
	family *family
	within analysis.Scope // the question's own patterns
	// regions asks the prover. With gated set, another request may make the call stricter.
	// If among is not nil, no other region is needed.
	regions func(in analysis.Scope, gated bool, among []region) []region
	// wanted reports whether a call with these effects shows r.
	wanted func(r region, effects [2]rulespool.Effect) bool

	examples []example
	shown    map[[2]decider]bool
	doubts   []region
}

const rounds = 4

// answer returns an example for each region that has a request of one of the actions.
func (q *question) answer(actions []string) []example {
	q.shown = map[[2]decider]bool{}
	for _, name := range actions {
		q.within.Action = name
		for _, in := range q.family.scopes {
			q.pursue(q.scope(in), false, func(region) bool { return true })
		}
		q.pursueOutside()
	}
	for _, r := range q.doubts {
		if effects := q.effects(r); !q.shown[r.deciders] && q.wanted(r, effects) {
			q.add(r, example{request: r.witness, effects: effects, unproven: true})
		}
	}
	return q.examples
}

func (q *question) scope(in analysis.Scope) analysis.Scope {
	in.Action = q.within.Action
	return narrow(in, q.within)
}

// effects returns what the rules of a region say.
func (q *question) effects(r region) (effects [2]rulespool.Effect) {
	for i := range q.sides {
		effects[i] = r.deciders[i].effect()
	}
	return effects
}

func (q *question) add(r region, e example) {
	for i, s := range q.sides {
		e.absent[i] = s.absent
	}
	q.examples = append(q.examples, e)
	q.shown[r.deciders] = true
}

// pursue looks for a call in each region of a scope that is worth it.
func (q *question) pursue(in analysis.Scope, gated bool, worth func(region) bool) {
	var open []region // those whose witnesses were refuted
	for round := 1; round <= rounds; round++ {
		regions := q.regions(in, gated, open)
		open = nil
		var refuted []string
		for _, r := range regions {
			if q.shown[r.deciders] || !worth(r) {
				continue
			}
			result := q.realise(r)
			resource := r.witness.Resources[0]
			canExclude := !strings.ContainsAny(resource, "*?")
			if canExclude && (result == failed || result == undecided) {
				refuted, open = append(refuted, resource), append(open, r)
			}
			if result == undecided || result == failed && (!canExclude || round == rounds) {
				q.doubts = append(q.doubts, r)
			}
		}
		if len(refuted) == 0 {
			break
		}
		in = narrow(in, analysis.Scope{Outside: refuted})
	}
}

// pursueOutside looks among the paths outside the project. Where the first
// witness will not do, it tries the folders of each rule of external_directory.
func (q *question) pursueOutside() {
	if q.family.outside == nil {
		return
	}
	in := q.scope(*q.family.outside)
	regions := q.regions(in, true, nil)
	for i, s := range q.sides {
		for _, g := range gates(project.Bare(s.other.Rules), s.agent.Project.Config.Policies().Rules()) {
			worth := func(r region) bool {
				effects := q.effects(r)
				effects[i] = max(effects[i], g.rule.Effect)
				return !q.shown[r.deciders] && r.mildest(len(q.sides)) == i && q.wanted(r, effects)
			}
			if slices.ContainsFunc(regions, worth) {
				q.pursue(narrow(in, g.paths), true, worth)
			}
		}
	}
}

// An attempt says how a region's witness fared as a call.
type attempt int

const (
	confirmed  attempt = iota
	impossible         // no call is in the region
	failed             // none has this witness
	undecided          // a session has no answer
)

// realise tries the calls that could stand for a region, and keeps the first that does.
func (q *question) realise(r region) attempt {
	result := impossible
	for _, request := range q.family.spellings(r.witness) {
		// A character that no tool's name can hold is there only because a pattern asks for it.
		if !q.holds(r, request) || action.Sanitize(request.Action) != request.Action {
			continue
		}
		for _, call := range q.calls(r, request) {
			result = q.try(r, call)
			if result == confirmed {
				return confirmed
			}
		}
	}
	return result
}

// holds reports whether a request is in a region, and within the question.
func (q *question) holds(r region, request rulespool.Request) bool {
	for i, s := range q.sides {
		if !s.inScope(q.within, request) || s.decider(request) != r.deciders[i] {
			return false
		}
	}
	return true
}

// inScope reports whether a request with one resource meets the patterns of a scope.
func (s side) inScope(in analysis.Scope, r rulespool.Request) bool {
	p := s.agent.Project
	hits := func(pattern string) bool { return p.Matches(pattern, r.Resources[0]) }
	misses := func(pattern string) bool { return !hits(pattern) }
	return p.Matches(in.Action, r.Action) &&
		!slices.ContainsFunc(in.Within, misses) && !slices.ContainsFunc(in.Outside, hits)
}

// try puts a call to the sessions, and keeps it if it shows r.
func (q *question) try(r region, call toolcall.Call) attempt {
	e := example{call: call}
	mild := q.sides[r.mildest(len(q.sides))]
	requests, err := mild.agent.Requests(call)
	neverRuns := errors.Is(err, toolcall.ErrRefused) || errors.Is(err, toolcall.ErrSyntax)
	if neverRuns && call.Tool != "edit" { // an edit is refused until someone makes the file
		return failed
	}
	if err != nil {
		return undecided
	}
	for i, s := range q.sides {
		e.effects[i], err = s.evaluate(call)
		if errors.Is(err, toolcall.ErrRefused) { // the stricter side lacks the tool
			e.effects[i], err = rulespool.Deny, nil
		}
		if err != nil {
			return undecided
		}
	}
	if !q.wanted(r, e.effects) {
		return failed
	}
	for _, raised := range requests {
		for _, resource := range raised.Resources {
			e.request = rulespool.Request{Action: raised.Action, Resources: []string{resource}}
			if q.holds(r, e.request) {
				q.add(r, e)
				return confirmed
			}
		}
	}
	return failed
}

// calls returns the calls that could raise a request of a region.
func (q *question) calls(r region, request rulespool.Request) []toolcall.Call {
	if q.family.action != project.ExternalDirectory {
		return []toolcall.Call{q.sides[r.mildest(len(q.sides))].family.callFor(request)}
	}
	var calls []toolcall.Call
	for _, effect := range []rulespool.Effect{rulespool.Allow, rulespool.Ask, rulespool.Deny} {
		i, effects := r.mildest(len(q.sides)), q.effects(r)
		effects[i] = max(effects[i], effect)
		if len(calls) > 0 || !q.wanted(r, effects) {
			continue
		}
		for _, name := range []string{"read", "edit", "glob", "grep", "shell"} {
			calls = append(calls, q.carriers(r, strings.TrimSuffix(request.Resources[0], "*"), name, effect)...)
		}
	}
	return calls
}

// carriers returns calls of the named family that go to an outside folder of a
// region, such as the given one, and whose own request gets effect.
func (q *question) carriers(r region, folder, name string, effect rulespool.Effect) []toolcall.Call {
	mild := q.sides[r.mildest(len(q.sides))]
	s := newSide(mild.agent, familyOf(mild.agent, name))
	if s.absent {
		return nil
	}
	gets := func(resource string) bool {
		return s.decider(rulespool.Request{Action: name, Resources: []string{resource}}).effect() == effect
	}
	in := s.family.scopes[0]
	switch {
	case name == "shell":
		if effect != rulespool.Allow || !s.agent.Has(name) {
			return nil
		}
		return []toolcall.Call{toolcall.Command("cd '" + folder + "'")}
	case s.family.outside != nil && gets(folder+"notes.txt"):
		return []toolcall.Call{s.family.callFor(rulespool.Request{Resources: []string{folder + "notes.txt"}})}
	case s.family.outside != nil:
		in = narrow(*s.family.outside, q.paths(r)...)
	}
	in.Action = name
	resource, found := s.own.Example(in, effect)
	switch {
	case !found:
		return nil
	case s.family.outside != nil:
		return []toolcall.Call{s.family.callFor(rulespool.Request{Resources: []string{resource}})}
	}
	return []toolcall.Call{CallWith(name, map[string]string{"pattern": resource, "path": folder})}
}

// paths returns scopes that all hold the files in the folders of a region of external_directory.
func (q *question) paths(r region) []analysis.Scope {
	var question analysis.Scope
	for _, folders := range q.within.Within {
		question.Within = append(question.Within, pathsIn(folders)...)
	}
	for _, folders := range q.within.Outside {
		question.Outside = append(question.Outside, pathsIn(folders)...)
	}
	scopes := []analysis.Scope{question}
	for i, s := range q.sides {
		for _, g := range gates(project.Bare(s.own.Rules), nil) {
			if g.rule == r.deciders[i].rule || g.rule.Action == "" && r.deciders[i] == (decider{}) {
				scopes = append(scopes, g.paths)
				break
			}
		}
	}
	return scopes
}
