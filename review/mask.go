package review

import "github.com/rulespool/rulespool"

// maskedBy returns the session rules and saved approvals that keep the edit from
// oldAgent to after.Agent from changing the effect of r.
//
// It tries both agent layers with the rest of after, then with the saved layer,
// the session layer or both taken away. The first to let the edit show is the cause.
func maskedBy(oldAgent rulespool.Layer, after rulespool.Snapshot, r rulespool.Request) []rulespool.RuleRef {
	if after.Session.State() != rulespool.Supplied && after.Saved.State() != rulespool.Supplied {
		return nil
	}
	var none rulespool.Layer
	with := func(agent, session, saved rulespool.Layer) rulespool.Snapshot {
		return rulespool.Snapshot{Platform: after.Platform, Agent: agent, Session: session, Saved: saved}
	}
	shows := func(session, saved rulespool.Layer) bool {
		return checked(rulespool.Evaluate(with(oldAgent, session, saved), r)).Effect !=
			checked(rulespool.Evaluate(with(after.Agent, session, saved), r)).Effect
	}
	// masks returns the named layer's winners in s: those for the resources that
	// the edit touches, or else those that are strict enough to hide them.
	masks := func(name rulespool.LayerName, s rulespool.Snapshot) []rulespool.RuleRef {
		was := checked(rulespool.Winners(with(oldAgent, none, none), r))
		is := checked(rulespool.Winners(with(after.Agent, none, none), r))
		winners, d := checked(rulespool.Winners(s, r)), checked(rulespool.Evaluate(s, r))
		touched := distinct(winners, func(i int) bool { return winners[i].Layer == name && was[i].Result() != is[i].Result() })
		if touched != nil {
			return touched
		}
		return distinct(winners, func(i int) bool { return winners[i].Layer == name && decides(winners[i], d) })
	}

	configured := with(after.Agent, after.Session, none)
	switch {
	case shows(after.Session, after.Saved):
		return nil
	case shows(after.Session, none):
		return masks(rulespool.Saved, after)
	case shows(none, after.Saved):
		return masks(rulespool.Session, configured)
	case shows(none, none):
		return append(masks(rulespool.Session, configured), masks(rulespool.Saved, after)...)
	}
	return nil
}
