package search

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Difference is a call whose effect differs between two agents.
type Difference struct {
	Before, After rulespool.Effect // of the whole call; Deny where its tool does not exist
	// Was and Now are the rules or policies that decide Request. One is zero where
	// no rule matches, or the tool does not exist. For a call that raises no
	// request, they are the last rules for its action.
	Was, Now opencode.Rule
	Request  rulespool.Request
	Witness  *report.Witness // the second agent's; nil if no call shows it
	// Unproven means that the request differs as text, and that a call which raises it was neither found nor ruled out.
	Unproven bool
}

// Stricter says how many of the calls that become stricter a caller needs. One new deny can take
// requests from hundreds of allows, and those are then most of the work. It may get more than it needs.
type Stricter int

// The amounts, for each question to the prover.
const (
	NoStricter   Stricter = 0
	SomeStricter Stricter = 50
	AllStricter  Stricter = math.MaxInt
)

// Differences returns calls that a tool can really make and that get one effect from
// the agent a and another from b, which may be of another project: one for each action and pair
// of deciding rules, the loosened ones first. If there are none, no call differs in a wanted way.
//
// It leaves out the subagents, skills and MCP servers that only one project
// defines, and the effect of starting the agents.
func Differences(a, b *project.Agent, stricter Stricter) []Difference {
	type key struct {
		family   *family
		was, now sideKey
		stricter Stricter
	}
	earlier := families(a)
	var all []Difference
	for _, f := range families(b) {
		i := slices.IndexFunc(earlier, func(old *family) bool { return old.action == f.action && old.inExecute == f.inExecute })
		if i < 0 || earlier[i].absent && f.absent {
			continue
		}
		was, now := newSide(a, earlier[i]), newSide(b, f)
		k := key{f, was.sideKey, now.sideKey, stricter}
		for _, e := range project.Memo(b.Project, k, func() []example { return differingCalls(was, now, stricter) }) {
			all = append(all, Difference{
				Before: e.effects[0], After: e.effects[1], Was: was.rule(e, e.absent[0]), Now: now.rule(e, e.absent[1]),
				Request: e.request, Witness: now.witness(e, e.effects[1]), Unproven: e.unproven,
			})
		}
	}
	slices.SortStableFunc(all, func(x, y Difference) int {
		return cmp.Compare(cmp.Compare(x.After, x.Before), cmp.Compare(y.After, y.Before))
	})
	return all
}

// differingCalls is Differences for one family.
func differingCalls(was, now side, stricter Stricter) []example {
	p := now.agent.Project
	same := was.absent == now.absent && was.own.Equal(now.own) && was.agent.Project.Config.Policies().Equal(p.Config.Policies())
	listed := differingListed(was, now, same)
	if same {
		return listed
	}
	from, to := was.own.Prover(), now.own.Prover()
	if p.Stopped() {
		return nil
	}
	diff := func(in analysis.Scope, among []region) ([]analysis.Change, error) {
		switch {
		case among != nil:
			var earlier []analysis.Change
			for _, r := range among {
				earlier = append(earlier, *r.change)
			}
			return from.DiffAmong(p.Context(), to, in, earlier)
		case stricter == NoStricter:
			return from.Loosenings(p.Context(), to, in)
		}
		return from.Diff(p.Context(), to, in)
	}
	q := question{sides: []side{was, now}, family: now.family}
	if now.absent {
		q.family = was.family
	}
	q.wanted = func(r region, effects [2]rulespool.Effect) bool {
		mild := r.mildest(2)
		return effects[mild] < effects[1-mild]
	}
	q.regions = func(in analysis.Scope, _ bool, among []region) []region {
		changes, err := diff(in, among)
		p.Fail(err)
		loosened := slices.IndexFunc(changes, func(c analysis.Change) bool { return !c.Loosened() })
		if loosened >= 0 && len(changes)-loosened > int(stricter) {
			changes = changes[:loosened+int(stricter)]
		}
		regions := make([]region, len(changes))
		for i, c := range changes {
			regions[i] = region{[2]decider{{c.BeforeRule.Rule, c.BeforeByPolicy}, {c.AfterRule.Rule, c.AfterByPolicy}}, c.Witness, &changes[i]}
		}
		return regions
	}
	examples := q.answer([]string{q.family.action})
	if now.family.action != "shell" {
		return append(examples, listed...)
	}
	// The shell may be withheld on one side although no request is treated more strictly there.
	const command = "cd src"
	cd := listedCall{call: toolcall.Command(command), resource: command, silent: true}
	e, _ := compareListed(was, now, cd, cd)
	direction := func(e example) int { return cmp.Compare(e.effects[0], e.effects[1]) }
	if direction(e) != 0 && !slices.ContainsFunc(examples, func(other example) bool { return direction(other) == direction(e) }) {
		examples = append(examples, e)
	}
	return examples
}

// differingListed compares the calls that both sides list. If the rules are the same, only absence can differ.
func differingListed(was, now side, sameRules bool) []example {
	old := map[string]listedCall{}
	for _, l := range was.family.listed {
		old[l.resource] = l
	}
	var examples []example
	seen := map[[2]decider]bool{}
	for _, l := range now.family.listed {
		earlier, shared := old[l.resource]
		if !shared || sameRules && earlier.absent == l.absent {
			continue
		}
		e, deciders := compareListed(was, now, earlier, l)
		if e.effects[0] != e.effects[1] && (!seen[deciders] || earlier.absent != l.absent) {
			seen[deciders] = true
			examples = append(examples, e)
		}
	}
	return examples
}

func compareListed(was, now side, earlier, later listedCall) (example, [2]decider) {
	before, wasBy, wasProven := was.judge(earlier)
	after, nowBy, nowProven := now.judge(later)
	return example{
		call: later.call, request: now.request(later), silent: later.silent, unproven: !wasProven || !nowProven,
		effects: [2]rulespool.Effect{before, after},
		absent:  [2]bool{was.absent || earlier.absent, now.absent || later.absent},
	}, [2]decider{wasBy, nowBy}
}

// Step is negative for a call that becomes looser, and largest in size between allow and deny.
func (d Difference) Step() int { return int(d.After) - int(d.Before) }

// Looser reports whether the call is treated less strictly afterwards.
func (d Difference) Looser() bool { return d.After < d.Before }

// Call names the call for people.
func (d Difference) Call() string {
	if d.Witness == nil {
		return d.Request.String()
	}
	return d.Witness.Call().String()
}

// String says what happens to the call, as a clause.
func (d Difference) String() string {
	s := fmt.Sprintf("%s goes from %v to %v", d.Call(), d.Before, d.After)
	if d.Unproven {
		s += ", if a tool can ask for it"
	}
	return s
}
