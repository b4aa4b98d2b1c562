package rulespool

// Coverage says what was known of one layer when a request was decided.
type Coverage struct {
	Layer       LayerName  `json:"layer"`
	State       LayerState `json:"state"`
	CouldChange bool       `json:"couldChange"` // [CouldChange] lists the layer
}

// CouldChange returns the Unknown layers in which some rule, with no help from
// another Unknown layer, would change the effect of r. There are none exactly
// when the decision is certain. The errors are those of [Evaluate].
func CouldChange(s Snapshot, r Request) ([]LayerName, error) {
	outcomes := newOutcomes(len(r.Resources))
	if _, err := decide(s, r.Action, r.Resources, outcomes); err != nil {
		return nil, err
	}
	var names []LayerName
	for name := Agent; name <= Saved; name++ {
		if s.couldChange(name, outcomes) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s Snapshot) coverage(outcomes []outcome) []Coverage {
	coverage := make([]Coverage, 0, Saved)
	for name := Agent; name <= Saved; name++ {
		coverage = append(coverage, Coverage{name, s.Layer(name).State(), s.couldChange(name, outcomes)})
	}
	return coverage
}

// couldChange reports whether the named layer is Unknown, and the request with these
// outcomes would be uncertain even if no other layer were.
func (s Snapshot) couldChange(name LayerName, outcomes []outcome) bool {
	if s.Layer(name).State() != Unknown {
		return false
	}
	var all findings
	for _, o := range outcomes {
		found := findingsOf[s.ref(o.configured).Result()]
		switch {
		case name == Saved:
			found |= savedUnknown
		case name == Session || o.configured.layer != Session:
			found = found.unsure()
		}
		if o.approved {
			found = found.approved()
		}
		all |= found
	}
	return !decisions[all].Certain()
}
