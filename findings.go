package rulespool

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

// findings returns what the winner for a resource establishes, given its layer and
// its effect, or 0 for no winner.
func (s Snapshot) findings(layer LayerName, effect Effect) findings {
	found := findingsOf[effect]
	sessionCouldWin := s.Session.list == nil
	agentCouldWin := s.Agent.list == nil && layer == Agent
	if sessionCouldWin || agentCouldWin {
		return found.unsure()
	}
	return found
}

// decision returns the decision on a request with the findings of all its resources.
func (s Snapshot) decision(all findings) Decision {
	if s.Saved.list == nil {
		all |= savedUnknown
	}
	return decisions[all]
}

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
