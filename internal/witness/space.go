// Package witness finds a request that matches a few given rules and none that
// would override them, or proves that there is none.
//
// A [Space] holds up to four lists in each of which the last match wins. It
// knows nothing of effects or stages. A [Query] names the patterns to match
// and, for each list, the last index that may match.
//
// If any request answers a query, so does one made only of the literals of the
// patterns to match and of a filler that no pattern names: the filler suits
// their wildcards, and can only make other rules miss. A star in a value is
// such a filler, since no pattern can ask for one. So a search steps through
// those few patterns together, and tracks all the others in one trie.
package witness

import (
	"context"
	"math"
)

// Ranks holds one index for each list of a [Space].
type Ranks [4]int32

// The two ranks that are not indexes.
const (
	Absent = -1            // below every rule
	Any    = math.MaxInt32 // above every rule
)

// Unlimited returns the ranks that no rule exceeds.
func Unlimited() Ranks { return Ranks{Any, Any, Any, Any} }

// With returns r with the rank for one list replaced.
func (r Ranks) With(list int, rank int32) Ranks {
	r[list] = rank
	return r
}

func (r *Ranks) exceeds(limit *Ranks) bool {
	return r[0] > limit[0] || r[1] > limit[1] || r[2] > limit[2] || r[3] > limit[3]
}

func (r *Ranks) raise(other *Ranks) {
	for i := range r {
		r[i] = max(r[i], other[i])
	}
}

var nowhere = Ranks{Absent, Absent, Absent, Absent}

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
}

// NewSpace returns a Space with no rules. If fold is set, case is ignored as on Windows.
func NewSpace(ctx context.Context, fold bool) *Space {
	return &Space{budget: newBudget(ctx), fold: fold, byText: map[[2]string]*Pattern{}}
}

// Pattern returns the one Pattern with this text.
func (s *Space) Pattern(action, resource string) *Pattern {
	p := s.byText[[2]string{action, resource}]
	if p == nil {
		p = &Pattern{Ranks: nowhere, action: action, resource: resource}
		s.byText[[2]string{action, resource}] = p
		s.patterns = append(s.patterns, p)
		if s.spend(stepsPerUnit * (len(action) + len(resource))) {
			p.compile(s.fold)
		}
	}
	return p
}

// Add puts a rule in a list, at an index above those added before, and returns its Pattern.
func (s *Space) Add(list, index int, action, resource string) *Pattern {
	p := s.Pattern(action, resource)
	if s.err == nil {
		s.left += stepsPerRule + stepsPerLiteral*len(p.prefix(1))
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
	s.trie.build(forms, &s.budget)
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
	s.trie.setCeilings()
}
