package rulespool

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

// String returns the effect and, unless it is certain, the others that are
// possible, as in "ask (could be allow)".
func (d Decision) String() string {
	if others := d.Possible &^ only(d.Effect); others != 0 {
		return d.Effect.String() + " (could be " + others.String() + ")"
	}
	return d.Effect.String()
}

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
	return decide(&s, r, nil)
}

// Winners returns the rule that decides each of r's resources, in their order,
// or the zero [RuleRef] for a resource that no rule matches. It gives the winners
// of [Trace] and the errors of [Evaluate], at close to the cost of Evaluate.
func Winners(s Snapshot, r Request) ([]RuleRef, error) {
	outcomes := make([]outcome, len(r.Resources))
	if _, err := decide(&s, r, outcomes); err != nil {
		return nil, err
	}
	winners := make([]RuleRef, len(outcomes))
	for i, o := range outcomes {
		winners[i] = s.ref(o.winner)
	}
	return winners, nil
}

// A hit is a rule that matched. The zero hit means that none did.
type hit struct {
	layer LayerName
	index int
}

// An outcome is one resource's winner before and after the saved stage.
type outcome struct{ configured, winner hit }

// decide is the one statement of the stage order. If outcomes is not nil, it
// receives the outcome for each resource.
func decide(s *Snapshot, r Request, outcomes []outcome) (Decision, error) {
	if err := s.Validate(); err != nil {
		return Decision{}, err
	}
	if err := r.Validate(); err != nil {
		return Decision{}, err
	}
	agent, session, saved := s.Agent.list, s.Session.list, s.Saved.list

	// The strictest effect so far, and its bounds over all that Unknown agent and
	// session layers could hold. ifAsk is what results where they hold only asks.
	effect, least, ifAsk, most := Allow, Allow, Allow, Allow
	for i, resource := range r.Resources {
		e, configured := Ask, hit{}
		if session != nil {
			if at := session.last(r.Action, resource, s.Platform); at >= 0 {
				e, configured = session.rules[at].Effect, hit{Session, at}
			}
		}
		open := session == nil || agent == nil && configured.layer == 0
		if agent != nil && configured.layer == 0 {
			if at := agent.last(r.Action, resource, s.Platform); at >= 0 {
				e, configured = agent.rules[at].Effect, hit{Agent, at}
			}
		}

		asked, winner := Ask, configured // what becomes of an ask on this resource
		if saved != nil && (e == Ask || open || outcomes != nil) {
			if at := saved.last(r.Action, resource, s.Platform); at >= 0 {
				asked, winner = Allow, hit{Saved, at}
			}
		}
		if e == Ask {
			e = asked
		}

		effect = max(effect, e)
		if open {
			ifAsk, most = max(ifAsk, asked), Deny
		} else {
			least, ifAsk, most = max(least, e), max(ifAsk, e), max(most, e)
		}
		if outcomes != nil {
			outcomes[i] = outcome{configured, winner}
		}
	}

	if effect == Deny { // the checkpoint: no resource gets to use a saved approval
		for i := range outcomes {
			outcomes[i].winner = outcomes[i].configured
		}
	}
	possible := only(least) | only(ifAsk) | only(most)
	if saved == nil && least == Ask {
		possible |= only(Allow)
	}
	return Decision{effect, possible}, nil
}
