package search

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/toolcall"
)

// An example is a call that answers a question, for any actor with the same rules.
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
	rulings [2]ruling
	witness rulespool.Request
}

// mildest returns the side on which the region is treated least strictly.
func (r region) mildest(sides int) int {
	if sides == 2 && r.rulings[1].effect() < r.rulings[0].effect() {
		return 1
	}
	return 0
}

// A hunt turns the regions that a prover finds in one family into calls.
//
// A region's witness is put to the sessions as a call. If they refute it, the
// prover is asked for another. A region that runs out of witnesses holds no real
// call. One that outlasts a few rounds gives an unproven example.
type hunt struct {
	sides  []side
	family *family
	within analysis.Scope // the question's own patterns
	// regions asks the prover. With gated set, another request may make the call stricter.
	regions func(ctx context.Context, in analysis.Scope, gated bool) ([]region, error)
	// wanted reports whether a call with these effects shows r.
	wanted func(r region, effects [2]rulespool.Effect) bool

	examples []example
	shown    map[[2]ruling]bool
	doubts   []region
}

const huntRounds = 4

// run returns an example for each region that has a request of one of the actions.
func (h *hunt) run(ctx context.Context, actions []string) ([]example, error) {
	h.shown = map[[2]ruling]bool{}
	for _, name := range actions {
		h.within.Action = name
		for _, in := range h.family.scopes {
			if err := h.pursue(ctx, h.scope(in), false, func(region) bool { return true }); err != nil {
				return nil, err
			}
		}
		if err := h.pursueOutside(ctx); err != nil {
			return nil, err
		}
	}
	for _, r := range h.doubts {
		if effects := h.effects(r); !h.shown[r.rulings] && h.wanted(r, effects) {
			h.add(r, example{request: r.witness, effects: effects, unproven: true})
		}
	}
	return h.examples, h.sides[len(h.sides)-1].Budget.Spend(0)
}

func (h *hunt) scope(in analysis.Scope) analysis.Scope {
	in.Action = h.within.Action
	return narrow(in, h.within)
}

// effects returns what the rules of a region say.
func (h *hunt) effects(r region) (effects [2]rulespool.Effect) {
	for i := range h.sides {
		effects[i] = r.rulings[i].effect()
	}
	return effects
}

func (h *hunt) add(r region, e example) {
	for i, s := range h.sides {
		e.absent[i] = s.absent
	}
	h.examples = append(h.examples, e)
	h.shown[r.rulings] = true
}

// pursue looks for a call in each region of a scope that is worth it.
func (h *hunt) pursue(ctx context.Context, in analysis.Scope, gated bool, worth func(region) bool) error {
	for round := 1; round <= huntRounds; round++ {
		regions, err := h.regions(ctx, in, gated)
		if err != nil {
			return err
		}
		var refuted []string
		for _, r := range regions {
			if h.shown[r.rulings] || !worth(r) {
				continue
			}
			result, err := h.realise(ctx, r)
			if err != nil {
				return err
			}
			resource := r.witness.Resources[0]
			canExclude := !strings.ContainsAny(resource, "*?")
			if canExclude && (result == failed || result == undecided) {
				refuted = append(refuted, resource)
			}
			if result == undecided || result == failed && (!canExclude || round == huntRounds) {
				h.doubts = append(h.doubts, r)
			}
		}
		if len(refuted) == 0 {
			break
		}
		in = narrow(in, analysis.Scope{Outside: refuted})
	}
	return nil
}

// pursueOutside looks among the paths outside the project. Where the first
// witness will not do, it tries the folders of each rule of external_directory.
func (h *hunt) pursueOutside(ctx context.Context) error {
	if h.family.outside == nil {
		return nil
	}
	in := h.scope(*h.family.outside)
	regions, err := h.regions(ctx, in, true)
	if err != nil {
		return err
	}
	for i, s := range h.sides {
		for _, g := range gates(s.other.rules, s.Project.Policies().Rules()) {
			worth := func(r region) bool {
				effects := h.effects(r)
				effects[i] = max(effects[i], g.rule.Effect)
				return !h.shown[r.rulings] && r.mildest(len(h.sides)) == i && h.wanted(r, effects)
			}
			if !slices.ContainsFunc(regions, worth) {
				continue
			}
			if err := h.pursue(ctx, narrow(in, g.paths), true, worth); err != nil {
				return err
			}
		}
	}
	return nil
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
func (h *hunt) realise(ctx context.Context, r region) (attempt, error) {
	result := impossible
	for _, request := range h.family.spellings(r.witness) {
		// A character that no tool's name can hold is there only because a pattern asks for it.
		if !h.holds(r, request) || action.Sanitize(request.Action) != request.Action {
			continue
		}
		calls, err := h.calls(ctx, r, request)
		if err != nil {
			return 0, err
		}
		for _, call := range calls {
			result = h.try(r, call)
			if result == confirmed {
				return confirmed, nil
			}
		}
	}
	return result, nil
}

// holds reports whether a request is in a region, and within the question.
func (h *hunt) holds(r region, request rulespool.Request) bool {
	for i, s := range h.sides {
		if !inScope(h.within, request, s.Host.Platform) || s.ruling(request) != r.rulings[i] {
			return false
		}
	}
	return true
}

// inScope reports whether a request with one resource meets the patterns of a scope.
func inScope(in analysis.Scope, r rulespool.Request, platform rulespool.Platform) bool {
	hits := func(pattern string) bool { return rulespool.Match(pattern, r.Resources[0], platform) }
	misses := func(pattern string) bool { return !hits(pattern) }
	return rulespool.Match(in.Action, r.Action, platform) &&
		!slices.ContainsFunc(in.Within, misses) && !slices.ContainsFunc(in.Outside, hits)
}

// try puts a call to the sessions, and keeps it if it shows r.
func (h *hunt) try(r region, call toolcall.Call) attempt {
	e := example{call: call}
	mild := h.sides[r.mildest(len(h.sides))]
	requests, err := mild.actor.Session.Requests(call)
	neverRuns := errors.Is(err, toolcall.ErrRefused) || errors.Is(err, toolcall.ErrSyntax)
	if neverRuns && call.Tool != "edit" { // an edit is refused until someone makes the file
		return failed
	}
	if err != nil {
		return undecided
	}
	for i, s := range h.sides {
		e.effects[i], err = s.evaluate(call)
		if errors.Is(err, toolcall.ErrRefused) { // the stricter side lacks the tool
			e.effects[i], err = rulespool.Deny, nil
		}
		if err != nil {
			return undecided
		}
	}
	if !h.wanted(r, e.effects) {
		return failed
	}
	for _, raised := range requests {
		for _, resource := range raised.Resources {
			e.request = rulespool.Request{Action: raised.Action, Resources: []string{resource}}
			if h.holds(r, e.request) {
				h.add(r, e)
				return confirmed
			}
		}
	}
	return failed
}

// calls returns the calls that could raise a request of a region.
func (h *hunt) calls(ctx context.Context, r region, request rulespool.Request) ([]toolcall.Call, error) {
	if h.family.action != ExternalDirectory {
		return []toolcall.Call{h.sides[r.mildest(len(h.sides))].family.callFor(request)}, nil
	}
	var calls []toolcall.Call
	for _, effect := range []rulespool.Effect{rulespool.Allow, rulespool.Ask, rulespool.Deny} {
		i, effects := r.mildest(len(h.sides)), h.effects(r)
		effects[i] = max(effects[i], effect)
		if len(calls) > 0 || !h.wanted(r, effects) {
			continue
		}
		for _, name := range []string{"read", "edit", "glob", "grep", "shell"} {
			more, err := h.carriers(ctx, r, strings.TrimSuffix(request.Resources[0], "*"), name, effect)
			if err != nil {
				return nil, err
			}
			calls = append(calls, more...)
		}
	}
	return calls, nil
}

// carriers returns calls of the named family that go to an outside folder of a
// region, such as the given one, and whose own request gets effect.
func (h *hunt) carriers(ctx context.Context, r region, folder, name string, effect rulespool.Effect) ([]toolcall.Call, error) {
	mild := h.sides[r.mildest(len(h.sides))]
	s, err := mild.side(mild.actor, mild.Target.family(name))
	if err != nil || s.absent {
		return nil, err
	}
	gets := func(resource string) bool {
		return s.ruling(rulespool.Request{Action: name, Resources: []string{resource}}).effect() == effect
	}
	in := s.family.scopes[0]
	switch {
	case name == "shell":
		if effect != rulespool.Allow || !toolcall.Withholder(s.own.snapshot, name).IsZero() {
			return nil, nil
		}
		return []toolcall.Call{toolcall.Command("cd '" + folder + "'")}, nil
	case s.family.outside != nil && gets(folder+"notes.txt"):
		return []toolcall.Call{s.family.callFor(rulespool.Request{Resources: []string{folder + "notes.txt"}})}, nil
	case s.family.outside != nil:
		in = narrow(*s.family.outside, h.paths(r)...)
	}
	in.Action = name
	seen, found, err := s.own.prover.Find(ctx, in, rulespool.NewEffectSet(effect))
	switch {
	case !found:
		return nil, err
	case s.family.outside != nil:
		return []toolcall.Call{s.family.callFor(seen.Witness)}, nil
	}
	return []toolcall.Call{CallWith(name, map[string]string{"pattern": seen.Witness.Resources[0], "path": folder})}, nil
}

// paths returns scopes that all hold the files in the folders of a region of external_directory.
func (h *hunt) paths(r region) []analysis.Scope {
	var question analysis.Scope
	for _, folders := range h.within.Within {
		question.Within = append(question.Within, pathsIn(folders)...)
	}
	for _, folders := range h.within.Outside {
		question.Outside = append(question.Outside, pathsIn(folders)...)
	}
	scopes := []analysis.Scope{question}
	for i, s := range h.sides {
		for _, g := range gates(s.own.rules, nil) {
			if g.rule == r.rulings[i].rule || g.rule.Action == "" && r.rulings[i] == (ruling{}) {
				scopes = append(scopes, g.paths)
				break
			}
		}
	}
	return scopes
}
