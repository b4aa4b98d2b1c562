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

	// With one layer of rules, the stages come down to its strictest winner, which is quicker to find.
	effect := s.Agent.strictest(r.Action, r.Resources, s.Platform == Windows)
	return s.decision(s.findings(Agent, effect)), nil
}

// hasOnlyAgentRules reports whether the agent's layer has usable rules, and the others have none.
func (s Snapshot) hasOnlyAgentRules() bool {
	return s.Agent.len() > 0 && s.Agent.list.unusable == 0 && s.Session.len() == 0 && s.Saved.len() == 0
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
		found := s.findings(layer, Effect(winner.Tag()))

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

	// An approval is named as the winner only if OpenCode would have read it.
	for i := range outcomes {
		if all&denies != 0 || !outcomes[i].approved {
			outcomes[i].winner = outcomes[i].configured
		}
	}
	return s.decision(all), nil
}
