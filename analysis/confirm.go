package analysis

import (
	"fmt"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/witness"
)

func request(w witness.Witness) rulespool.Request {
	return rulespool.Request{Action: w.Action, Resources: []string{w.Resource}}
}

// confirm holds the search to account: it returns an error unless d decides r.
//
// On a huge list Evaluate may have to try every rule. So that many witnesses do
// not make that quadratic, the later ones meet only the rules that can match.
func (m *model) confirm(r rulespool.Request, d decider) error {
	const maxTried = 20_000_000
	winner := *d.ref
	denial := m.policies.denial(r)
	if d.byPolicy && denial == winner {
		return nil
	}
	if d.byPolicy || !denial.IsZero() {
		return fmt.Errorf("internal error: %v is not decided by %v, with the policy %v", r, winner, denial)
	}
	s, want := m.snapshot, winner
	if m.tried <= maxTried {
		m.tried += len(m.configured.refs) + len(m.saved.refs)
	} else {
		s, want = m.near(r, winner)
	}
	if err := stopped(m.space); err != nil {
		return err
	}
	winners, err := rulespool.Winners(s, r)
	if err == nil && winners[0] != want {
		err = fmt.Errorf("internal error: %v is not decided by %v", r, winner)
	}
	return err
}

// near returns the snapshot without the rules that cannot win r, and ref's place in it.
func (m *model) near(r rulespool.Request, ref rulespool.RuleRef) (rulespool.Snapshot, rulespool.RuleRef) {
	var layers [rulespool.Saved + 1][]rulespool.Rule
	moved := ref
	for _, l := range [...]*list{m.configured, m.saved} {
		for _, p := range l.inOrder(m.space.Overlapping(l.rules(), m.space.Pattern(r.Action, r.Resources[0]))) {
			kept := l.ref(p)
			if kept == ref {
				moved.Index, moved.Origin = len(layers[ref.Layer]), ""
			}
			layers[kept.Layer] = append(layers[kept.Layer], kept.Rule)
		}
	}
	return rulespool.Snapshot{
		Platform: m.snapshot.Platform,
		Agent:    rulespool.NewLayer(layers[rulespool.Agent]...),
		Session:  rulespool.NewLayer(layers[rulespool.Session]...),
		Saved:    rulespool.NewLayer(layers[rulespool.Saved]...),
	}, moved
}
