// Package witness finds a request that matches a few given rules and none that
// would override them, or proves that there is none.
//
// A [Space] holds up to six lists in each of which the last match wins. It
// knows nothing of effects or stages. A [Query] names the patterns to match
// and, for each list, the last index that may match.
//
// If any request answers a query, so does one made only of the literals of the
// patterns to match and of a filler that no pattern names: the filler suits
// their wildcards, and can only make other rules miss. A star in a value is
// such a filler, since no pattern can ask for one. So a search steps through
// those few patterns together, and tracks all the others in one trie.
//
// A [Scope] narrows the queries that follow it, by more patterns to miss and by
// a [Syntax], whose marks then join the literals and the filler.
package witness

import (
	"context"
	"math"
)

// Ranks holds one index for each list of a [Space].
type Ranks [7]int32

// outsideList is the list that holds the patterns to miss of a [Scope].
const outsideList = 6

// The two ranks that are not indexes.
const (
	Absent  = -1            // below every rule
	highest = math.MaxInt32 // above every rule
)

// Unlimited returns the ranks that no rule exceeds.
func Unlimited() Ranks { return Ranks{highest, highest, highest, highest, highest, highest, highest} }

// With returns r with the rank for one list replaced.
func (r Ranks) With(list int, rank int32) Ranks {
	r[list] = rank
	return r
}

func (r *Ranks) exceeds(limit *Ranks) bool {
	return r[0] > limit[0] || r[1] > limit[1] || r[2] > limit[2] || r[3] > limit[3] ||
		r[4] > limit[4] || r[5] > limit[5] || r[6] > limit[6]
}

func (r *Ranks) raise(other *Ranks) {
	for i := range r {
		r[i] = max(r[i], other[i])
	}
}

var nowhere = Ranks{Absent, Absent, Absent, Absent, Absent, Absent, Absent}

// A Space holds lists of patterns and the budget for questions about them.
// It is for one goroutine.
//
// Once the budget has run out or the context has ended, every method finds
// nothing. So no answer stands until Err has returned nil.
type Space struct {
	budget
	fold     bool
	patterns []*Pattern
	byText   map[[2]string]*Pattern
	trie     trie
	search   search
	scope    scope
	granted  int // the steps that its rules add to a budget
}

// NewSpace returns a Space with no rules. If fold is set, case is ignored as on Windows.
// If shared is not nil, every step is also taken from it.
func NewSpace(ctx context.Context, fold bool, shared *int) *Space {
	return &Space{budget: newBudget(ctx, stepsPerSpace, shared), fold: fold, byText: map[[2]string]*Pattern{}}
}

// Renew gives a sealed Space a fresh budget and another context.
func (s *Space) Renew(ctx context.Context) {
	s.budget = newBudget(ctx, stepsPerSpace+s.granted, s.shared)
}

// Release lets go of the buffers of a large search, so that an idle Space is small.
func (s *Space) Release() {
	const kept = 1 << 12
	if cap(s.search.states)+cap(s.search.sets) > kept {
		s.search = search{}
	}
}

// Pattern returns the rules' Pattern with this text, or else one that s does not keep.
func (s *Space) Pattern(action, resource string) *Pattern {
	if p := s.byText[[2]string{action, resource}]; p != nil {
		return p
	}
	return s.newPattern(action, resource)
}

func (s *Space) newPattern(action, resource string) *Pattern {
	p := &Pattern{Ranks: nowhere, action: action, resource: resource}
	if s.spend(stepsPerPattern + stepsPerUnit*(len(action)+len(resource))) {
		p.compile(s.fold)
	}
	return p
}

// Add puts a rule in a list, at an index no lower than those added before, and returns its Pattern.
func (s *Space) Add(list, index int, action, resource string) *Pattern {
	p := s.Pattern(action, resource)
	if p.Ranks == nowhere {
		s.byText[[2]string{action, resource}] = p
		s.patterns = append(s.patterns, p)
	}
	if s.err == nil {
		grant := stepsPerRule + stepsPerLiteral*len(p.prefix(1))
		s.left += grant
		s.granted += grant
	}
	p.Ranks[list] = int32(index)
	return p
}

// Seal ends the adding of rules. It must precede every question.
func (s *Space) Seal() {
	var forms []form
	for _, p := range s.patterns {
		if p.Ranks != nowhere && s.spend(1+len(p.units)) {
			forms = p.appendForms(forms)
		}
	}
	s.trie.nodes = make([]node, 0, 1+len(forms)*3/2)
	s.trie.grow(forms, &s.budget)
}

// SetRank moves a rule's pattern within a list of a sealed Space, or out of it.
func (s *Space) SetRank(p *Pattern, list int, rank int32) {
	if s.err != nil {
		return
	}
	p.Ranks[list] = rank
	for _, f := range p.appendForms(nil) {
		s.spend(s.trie.resetCeilings(f))
	}
}

// DropDead makes each rule that is the last match for no request Absent from its
// list, which changes no answer and speeds up those that follow. Unless exact is
// set, it keeps a rule that is hard to judge.
func (s *Space) DropDead(exact bool) {
	for _, p := range s.patterns {
		for list, rank := range p.Ranks {
			if rank == Absent {
				continue
			}
			q := Query{Match: []*Pattern{p}, Limit: Unlimited().With(list, rank)}
			if exact && !s.Exists(q) || !exact && s.run(q, false, stepsPerAttempt) == impossible {
				p.Ranks[list] = Absent
			}
		}
	}
	s.trie.setCeilings(0)
}

// Folds reports whether case is ignored.
func (s *Space) Folds() bool { return s.fold }
