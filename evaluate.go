package rulespool

import "github.com/rulespool/rulespool/internal/wildcard"

// A Decision is the pre-hook result for a request. Plugins' hooks and managed
// policies can still change it. The zero Decision allows nothing and is not certain.
type Decision struct {
	// Effect is the result of the layers that were supplied.
	Effect Effect `json:"effect"`
	// Possible holds exactly the effects that some content of the Unknown layers would give.
	Possible EffectSet `json:"possible"`
}

// Certain reports whether Effect stands whatever the Unknown layers hold.
func (d Decision) Certain() bool { return d.Possible == only(d.Effect) && d.Possible.Has(d.Effect) }

// Allowed reports whether the effect is Allow, whatever the Unknown layers hold.
// It is false for the zero Decision, which comes with every error.
func (d Decision) Allowed() bool { return d.Effect == Allow && d.Certain() }

// String returns the effect and, unless it is certain, the others that are
// possible, as in "ask (could be allow)".
func (d Decision) String() string {
	if d.others() == 0 {
		return d.Effect.String()
	}
	return d.Effect.String() + " (could be " + d.others().String() + ")"
}

// others returns the possible effects besides Effect.
func (d Decision) others() EffectSet { return d.Possible &^ only(d.Effect) }

// Evaluate decides a request as OpenCode does:
//
//  1. The agent's rules, then the session's, form one list. For each resource
//     the last rule that matches wins. With no match the result is Ask.
//  2. If the winner for any resource denies, the request is denied, and saved
//     approvals are not read.
//  3. A resource that a saved approval matches is allowed.
//  4. The request asks if any resource still asks. Otherwise it is allowed.
//
// The errors are those of [Snapshot.Validate] and [Request.Validate]. They come
// with the zero Decision, whether or not the request reaches the faulty rule.
//
// Evaluate does not allocate once its layers are warm.
func Evaluate(s Snapshot, r Request) (Decision, error) {
	if !s.hasOnlyAgentRules() || s.Platform > Windows || len(r.Resources) == 0 {
		return decide(s, r.Action, r.Resources, nil)
	}

	// With one layer of rules the stages come down to the effects of its winners, which are quicker to find.
	// One more allow changes no decision, and spares the search for others.
	found := findingsOfAll[s.Agent.list.AddLastTags(1<<Allow, r.Action, r.Resources, s.Platform == Windows)]
	if s.Session.list == nil {
		found = found.unsure()
	}
	if s.Saved.list == nil {
		found |= savedUnknown
	}
	return decisions[found], nil
}

// hasOnlyAgentRules reports whether the agent's layer has usable rules, and the others have none.
func (s Snapshot) hasOnlyAgentRules() bool {
	return s.Agent.len() > 0 && s.Agent.list.unusable == 0 && s.Session.len() == 0 && s.Saved.len() == 0
}

// Winners returns the rule that decides each of r's resources, in their order,
// or the zero [RuleRef] for a resource that no rule matches. It gives the winners
// of [Trace] and the errors of [Evaluate], at close to the cost of Evaluate.
func Winners(s Snapshot, r Request) ([]RuleRef, error) {
	winners := make([]RuleRef, len(r.Resources))
	err := eachOutcome(s, r, func(i int, o outcome) { winners[i] = s.ref(o.winner) })
	if err != nil {
		return nil, err
	}
	return winners, nil
}

// eachOutcome calls f with the outcome for each resource of r. It takes a few at a time, so
// that a request of millions needs no room for them all.
func eachOutcome(s Snapshot, r Request, f func(int, outcome)) error {
	var room [4]outcome
	denied := false
	if len(r.Resources) == 0 || len(r.Resources) > len(room) {
		d, err := Evaluate(s, r)
		if err != nil {
			return err
		}
		denied = d.Effect == Deny
	}
	for start := 0; start < len(r.Resources); start += len(room) {
		outcomes := room[:min(len(room), len(r.Resources)-start)]
		if _, err := decide(s, r.Action, r.Resources[start:][:len(outcomes)], outcomes); err != nil {
			return err
		}
		for i, o := range outcomes {
			if denied { // by another resource, so no approval is read
				o.winner = o.configured
			}
			f(start+i, o)
		}
	}
	return nil
}

// A place is where a rule stands in a snapshot. The zero place is no rule's.
type place struct {
	layer LayerName
	index int
}

func placeOf(layer LayerName, h wildcard.Hit) place {
	if h == 0 {
		return place{}
	}
	return place{layer, h.Index()}
}

// An outcome is how one resource was decided.
type outcome struct {
	configured, winner place // before and after the saved stage
	approved           bool  // an approval matches, whether or not it was read
}

// newOutcomes returns room for n outcomes. For most requests it is on the caller's stack.
func newOutcomes(n int) []outcome {
	var few [4]outcome
	if n <= len(few) {
		return few[:n]
	}
	return make([]outcome, n)
}

// decide takes a request through the stages. If outcomes is not nil, it receives
// the outcome for each resource. The request comes in two parts because copying
// it whole costs a fifth of a decision.
func decide(s Snapshot, action string, resources []string, outcomes []outcome) (Decision, error) {
	if s.Platform > Windows || !s.Agent.usableAs(Agent) || !s.Session.usableAs(Session) || !s.Saved.usableAs(Saved) {
		return Decision{}, s.Validate()
	}
	if len(resources) == 0 {
		return Decision{}, ErrNoResources
	}
	fold := s.Platform == Windows
	var all findings
	for i, resource := range resources {
		// The configured stage: the session's rules come last, so they are tried first.
		layer, winner := Session, s.Session.last(action, resource, fold)
		if winner == 0 {
			layer, winner = Agent, s.Agent.last(action, resource, fold)
		}
		found := findingsOf[winner.Tag()]
		if s.Session.list == nil || s.Agent.list == nil && layer == Agent {
			found = found.unsure()
		}

		// The saved stage lifts asks, and never a deny. So it can run before the
		// deny checkpoint, which findings.decision applies to the whole request.
		var approval wildcard.Hit
		if found&mayAsk != 0 || outcomes != nil {
			approval = s.Saved.last(action, resource, fold)
		}
		if approval != 0 {
			found = found.approved()
		}
		all |= found
		if outcomes != nil {
			outcomes[i] = outcome{configured: placeOf(layer, winner), winner: placeOf(Saved, approval), approved: approval != 0}
		}
	}
	if s.Saved.list == nil {
		all |= savedUnknown
	}

	// An approval is named as the winner only if OpenCode would have read it.
	for i := range outcomes {
		if all&denies != 0 || !outcomes[i].approved {
			outcomes[i].winner = outcomes[i].configured
		}
	}
	return decisions[all], nil
}

// findings are facts that each hold for at least one resource of a request.
// Gathering them as bits keeps branches that no processor could predict out of decide.
type findings uint8

const (
	asks         findings = 1 << iota // on the layers that were supplied
	denies                            // likewise
	mustAsk                           // whatever Unknown agent and session layers hold
	mustDeny                          // likewise
	mayAsk                            // for something that they could hold
	mayDeny                           // likewise
	savedUnknown                      // nobody has read the approvals
)

// findingsOf holds what a configured winner's effect, or the lack of a winner, establishes.
var findingsOf = [...]findings{
	0:     asks | mustAsk | mayAsk,
	Allow: 0,
	Ask:   asks | mustAsk | mayAsk,
	Deny:  denies | mustDeny | mayDeny,
}

// findingsOfAll holds the same for several winners, by a set with bit 1<<effect for each.
var findingsOfAll = func() (all [1 << len(findingsOf)]findings) {
	for set := range all {
		for effect, found := range findingsOf {
			if set&(1<<effect) != 0 {
				all[set] |= found
			}
		}
	}
	return all
}()

// unsure returns what is left of f if an Unknown layer could supply the winner.
func (f findings) unsure() findings { return f&^(mustAsk|mustDeny) | mayAsk | mayDeny }

// approved returns what is left of f if a saved approval matches.
func (f findings) approved() findings { return f &^ (asks | mustAsk | mayAsk) }

// decision returns the decision on a request with these findings. It is the deny
// checkpoint: a deny for one resource outweighs whatever the others found.
func (f findings) decision() Decision {
	d := Decision{Effect: Allow}
	switch {
	case f&denies != 0:
		d.Effect = Deny
	case f&asks != 0:
		d.Effect = Ask
	}
	if f&mayDeny != 0 {
		d.Possible |= only(Deny)
	}
	if f&mustDeny == 0 && f&mayAsk != 0 {
		d.Possible |= only(Ask)
	}
	if f&mustDeny == 0 && (f&mustAsk == 0 || f&savedUnknown != 0) {
		d.Possible |= only(Allow)
	}
	return d
}

// decisions holds the decision for each set of findings.
var decisions = func() (all [1 << 8]Decision) {
	for f := range all {
		all[f] = findings(f).decision()
	}
	return all
}()
