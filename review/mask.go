package review

import "github.com/rulespool/rulespool"

// maskedBy returns the session rules and saved approvals that keep the edit from
// oldAgent to after.Agent from changing the effect of r, whose winners after are given.
//
// It tries both agent layers with the rest of after, then with the saved layer,
// the session layer or both taken away. The first to let the edit show is the cause.
func maskedBy(
	oldAgent rulespool.Layer, after rulespool.Snapshot, r rulespool.Request, winners []rulespool.RuleRef,
) []rulespool.RuleRef {
	if after.Session.State() != rulespool.Supplied && after.Saved.State() != rulespool.Supplied {
		return nil
	}
	var none rulespool.Layer
	shows := func(r rulespool.Request, session, saved rulespool.Layer) bool {
		is := rulespool.Snapshot{Platform: after.Platform, Agent: after.Agent, Session: session, Saved: saved}
		was := is
		was.Agent = oldAgent
		return checked(rulespool.Evaluate(was, r)).Effect != checked(rulespool.Evaluate(is, r)).Effect
	}
	// masks returns the named layer's winners in s: those for the resources that
	// the edit touches, or else those that are strict enough to hide them.
	masks := func(name rulespool.LayerName, s rulespool.Snapshot) []rulespool.RuleRef {
		d := checked(rulespool.Evaluate(s, r))
		var touched, strict refSet
		for i, winner := range winners {
			one := rulespool.Request{Action: r.Action, Resources: r.Resources[i : i+1]}
			if winner.Layer == rulespool.Saved && name == rulespool.Session { // s has no approvals
				winner = checked(rulespool.Winners(s, one))[0]
			}
			switch {
			case winner.Layer != name:
			case shows(one, none, none):
				touched.add(winner)
			case decides(winner, d):
				strict.add(winner)
			}
		}
		if touched.refs != nil {
			return touched.refs
		}
		return strict.refs
	}

	configured := after
	configured.Saved = none
	switch {
	case shows(r, after.Session, after.Saved):
		return nil
	case shows(r, after.Session, none):
		return masks(rulespool.Saved, after)
	case shows(r, none, after.Saved):
		return masks(rulespool.Session, configured)
	case shows(r, none, none):
		return append(masks(rulespool.Session, configured), masks(rulespool.Saved, after)...)
	}
	return nil
}
