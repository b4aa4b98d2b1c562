package project

import (
	"hash/maphash"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
)

// A List is rules in which the last match wins: an agent's, or some of them.
type List struct {
	Rules []opencode.Rule
	// Snapshot has the Rules as its agent layer, and any approvals of the project's sessions.
	Snapshot rulespool.Snapshot

	project *Project
	shared  *List
	prover  *analysis.Prover
}

// NewList returns the list of some rules, with no approvals.
func (p *Project) NewList(rules []opencode.Rule) *List {
	if !p.Spend(stepsPerRule * len(rules)) {
		rules = nil
	}
	return &List{Rules: rules, Snapshot: p.SnapshotOf(Bare(rules)...), project: p}
}

// PolicyList returns the project's policies as a list, after an allow for everything.
func (p *Project) PolicyList() *List {
	everything := opencode.Rule{Rule: rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}}
	return p.NewList(append([]opencode.Rule{everything}, p.Policies...))
}

// SnapshotOf returns some rules as an agent's, with no session rules and no saved approvals.
func (p *Project) SnapshotOf(rules ...rulespool.Rule) rulespool.Snapshot {
	none := rulespool.EmptyLayer()
	return rulespool.Snapshot{Platform: p.Host.Platform, Agent: rulespool.NewLayer(rules...), Session: none, Saved: none}
}

// Bare returns rules without their origins.
func Bare(rules []opencode.Rule) []rulespool.Rule {
	plain := make([]rulespool.Rule, len(rules))
	for i, r := range rules {
		plain[i] = r.Rule
	}
	return plain
}

// With returns the list of some other rules, and the same approvals.
func (l *List) With(rules []opencode.Rule) *List {
	part := l.project.NewList(rules)
	part.Snapshot.Saved = l.Snapshot.Saved
	return part
}

// Winner returns the rule or approval that decides a resource, policies aside. It is zero if none does.
func (l *List) Winner(action, resource string) opencode.Rule {
	if !l.project.Spend(stepsPerRequest + len(resource)/8) {
		return opencode.Rule{}
	}
	winners, err := rulespool.Winners(l.Snapshot, rulespool.Request{Action: action, Resources: []string{resource}})
	if err != nil {
		return opencode.Rule{}
	}
	return l.Rule(winners[0])
}

// Rule returns the rule that an answer about the list refers to. An approval has no origin.
func (l *List) Rule(ref rulespool.RuleRef) opencode.Rule {
	if ref.Layer != rulespool.Agent {
		return opencode.Rule{Rule: ref.Rule}
	}
	return l.Rules[ref.Index]
}

var listSeed = maphash.MakeSeed()

// Shared returns the project's first list that has the same rules, wherever they are
// written. Most agents differ in few rules, so answers are kept under this one.
func (l *List) Shared() *List {
	if l.shared != nil {
		return l.shared
	}
	var sum uint64
	for _, r := range l.Rules {
		sum = sum*31 + maphash.Comparable(listSeed, r.Rule)
	}
	for _, other := range l.project.lists[sum] {
		if other.Equal(l) {
			l.shared = other
			return other
		}
	}
	l.shared, l.project.lists[sum] = l, append(l.project.lists[sum], l)
	return l
}

// Equal reports whether two lists have the same rules and approvals, wherever they are written.
func (l *List) Equal(other *List) bool {
	return l.Snapshot.Agent.Equal(other.Snapshot.Agent) && l.Snapshot.Saved.Equal(other.Snapshot.Saved)
}

// Prover returns the prover of the list, followed by the project's tool.use policies.
// It speaks of text, and not of calls. After an error of the run it is nil.
func (l *List) Prover() *analysis.Prover {
	shared, p := l.Shared(), l.project
	if shared.prover == nil && !p.Stopped() {
		var err error
		shared.prover, err = analysis.NewProver(shared.Snapshot, p.Config.Policies(), p.Budget())
		p.Fail(err)
	}
	if p.Stopped() {
		return nil
	}
	return shared.prover
}

// FindAll returns a request for each rule or policy that gives one of some effects within a scope.
func (l *List) FindAll(in analysis.Scope, effects rulespool.EffectSet) []analysis.Sighting {
	prover := l.Prover()
	if prover == nil {
		return nil
	}
	found, err := prover.FindAll(l.project.Context(), in, effects)
	l.project.Fail(err)
	return found
}

// Example returns a resource within a scope that gets one of some effects, if there is any.
func (l *List) Example(in analysis.Scope, effects ...rulespool.Effect) (resource string, found bool) {
	prover := l.Prover()
	if prover == nil {
		return "", false
	}
	seen, found, err := prover.Find(l.project.Context(), in, rulespool.NewEffectSet(effects...))
	if l.project.Fail(err) || !found {
		return "", false
	}
	return seen.Witness.Resources[0], true
}
