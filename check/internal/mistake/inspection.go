package mistake

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

// An inspection is one search of a project for mistakes. After its first error it finds no more.
type inspection struct {
	*search.Target
	ctx      context.Context
	top      []opencode.Rule // the rules that are written for all agents
	topSet   *ruleSet        // those alone
	sets     []*ruleSet      // the default agent's first
	classes  []*ruleSet      // likewise, with one for all the sets whose rules read the same
	setOf    map[string]*ruleSet
	policies *ruleSet
	written  []opencode.Rule       // the rules of the agents that can act, and then the policies
	rules    int                   // how many of those are not policies
	rank     map[opencode.Rule]int // a rule's place in written, from 1; 0 for a built-in one

	hiddenFiles func() []string // some of those in subfolders

	found     []mistake
	explained map[opencode.Rule]bool
	strays    map[opencode.Origin]bool // the rules whose action no tool uses
	err       error
}

// A ruleSet is the rules of one agent, or of all those that have none of their own.
// It keeps the parts apart, so that many agents do not multiply the shared rules.
type ruleSet struct {
	agents      []string
	builtIn     *ruleSet // decides what the rest does not; nil for a bare list
	shared, own []opencode.Rule
	snapshot    rulespool.Snapshot // with own as the session's layer, which comes last
	class       *ruleSet           // the one that stands for it among the classes
}

func newInspection(ctx context.Context, t *search.Target) (*inspection, error) {
	in := &inspection{
		Target: t, ctx: ctx, setOf: map[string]*ruleSet{}, rank: map[opencode.Rule]int{},
		explained: map[opencode.Rule]bool{}, strays: map[opencode.Origin]bool{},
	}
	in.hiddenFiles = sync.OnceValue(in.findHiddenFiles)
	own := map[string][]opencode.Rule{}
	for _, r := range t.Project.Written() {
		if r.Agent == "" {
			in.top = append(in.top, r)
		} else {
			own[r.Agent] = append(own[r.Agent], r)
		}
	}
	in.written = slices.Clone(in.top)

	in.topSet = in.newSet(in.top)

	var plain *ruleSet
	for _, agent := range t.Project.Agents() {
		if agent.Internal {
			continue
		}
		s := plain
		if s == nil || agent.Origin.BuiltIn {
			rules, err := t.Project.Rules(agent.ID)
			if err != nil {
				return nil, err
			}
			s = &ruleSet{builtIn: in.newSet(builtInPart(rules)), shared: in.top, snapshot: in.topSet.snapshot}
		}
		if !agent.Origin.BuiltIn {
			plain = s
		}
		in.join(agent.ID, s, own[agent.ID])
	}

	in.classify()

	in.policies = in.newSet(t.PolicyList())
	in.rules = len(in.written)
	in.written = append(in.written, t.Project.PolicyRules()...)
	for i, r := range in.written {
		in.rank[r] = i + 1
	}
	return in, nil
}

func (in *inspection) classify() {
	type key struct {
		builtIn *ruleSet
		own     string
	}
	classes := map[key]*ruleSet{}
	for _, s := range in.sets {
		k := key{s.builtIn, fmt.Sprintf("%q", s.snapshot.Session.Rules())}
		if classes[k] == nil {
			classes[k] = &ruleSet{builtIn: s.builtIn, shared: s.shared, own: s.own, snapshot: s.snapshot}
			in.classes = append(in.classes, classes[k])
		}
		s.class = classes[k]
		s.class.agents = append(s.class.agents, s.agents...)
	}
}

// builtInPart returns the built-in rules that start a list, but for those for the browser, which follow all others.
func builtInPart(rules []opencode.Rule) []opencode.Rule {
	var part []opencode.Rule
	for _, r := range rules {
		if !r.Origin.BuiltIn || r.Action == "browser" {
			break
		}
		part = append(part, r)
	}
	return part
}

func (in *inspection) newSet(shared []opencode.Rule) *ruleSet {
	return &ruleSet{shared: shared, snapshot: in.SnapshotOf(search.Bare(shared)...)}
}

// join gives an agent the set s, or a copy of it with the agent's own rules.
func (in *inspection) join(agent string, s *ruleSet, own []opencode.Rule) {
	if own != nil {
		s = &ruleSet{builtIn: s.builtIn, shared: s.shared, own: own, snapshot: s.snapshot}
		s.snapshot.Session = rulespool.NewLayer(search.Bare(own)...)
		in.written = append(in.written, own...)
	}
	if s.agents == nil {
		in.sets = append(in.sets, s)
	}
	s.agents = append(s.agents, agent)
	in.setOf[agent] = s
}

// setsWith returns the sets of the agents that a rule or a policy reaches.
func (in *inspection) setsWith(r opencode.Rule) []*ruleSet {
	if r.Agent == "" {
		return in.classes
	}
	if s := in.setOf[r.Agent]; s != nil {
		return []*ruleSet{s}
	}
	return nil
}

// isPolicy reports whether r is one of the project's policies.
func (in *inspection) isPolicy(r opencode.Rule) bool {
	return in.rank[r] > in.rules
}

// winner returns the rule of s that decides a resource. It is zero if none does, or after an error.
func (in *inspection) winner(s *ruleSet, action, resource string) opencode.Rule {
	const steps = 40
	if in.spend(steps) != nil {
		return opencode.Rule{}
	}
	winners, err := rulespool.Winners(s.snapshot, rulespool.Request{Action: action, Resources: []string{resource}})
	switch {
	case err == nil && winners[0].IsZero() && s.builtIn != nil:
		return in.winner(s.builtIn, action, resource)
	case err != nil || winners[0].IsZero(): // a sample can be too long to be a request
		return opencode.Rule{}
	case winners[0].Layer == rulespool.Session:
		return s.own[winners[0].Index]
	}
	return s.shared[winners[0].Index]
}

const maxMistakes = 10_000

// spend draws on the run's budget, and returns the inspection's error.
func (in *inspection) spend(steps int) error {
	if in.err == nil && len(in.found) > maxMistakes {
		in.err = fmt.Errorf("check: the number of mistakes is %w of %d", rulespool.ErrLimit, maxMistakes)
	}
	if in.err == nil {
		in.err = cmp.Or(in.ctx.Err(), in.Budget.Spend(steps))
	}
	return in.err
}

// isOutside reports whether a file is not the project's own, as a global one is not.
func (in *inspection) isOutside(at opencode.Origin) bool {
	name := in.FileName(at.File)
	return search.IsAbsolute(name) || name == "" || name[0] == '$'
}
