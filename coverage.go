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
	var all alone
	if err := eachOutcome(s, r, func(_ int, o outcome) { all.add(s, o) }); err != nil {
		return nil, err
	}
	var names []LayerName
	for name := Agent; name <= Saved; name++ {
		if all.couldChange(s, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s Snapshot) coverage(outcomes []outcome) []Coverage {
	var all alone
	for _, o := range outcomes {
		all.add(s, o)
	}
	coverage := make([]Coverage, 0, Saved)
	for name := Agent; name <= Saved; name++ {
		coverage = append(coverage, Coverage{name, s.Layer(name).State(), all.couldChange(s, name)})
	}
	return coverage
}

// alone holds, for each layer, the findings on a request if that layer alone were Unknown.
type alone [Saved + 1]findings

func (all *alone) add(s Snapshot, o outcome) {
	configured := findingsOf[s.ref(o.configured).Result()]
	for name := Agent; name <= Saved; name++ {
		found := configured
		switch {
		case name == Saved:
			found |= savedUnknown
		case name == Session || o.configured.layer != Session:
			found = found.unsure()
		}
		if o.approved {
			found = found.approved()
		}
		all[name] |= found
	}
}

// couldChange reports whether the named layer is Unknown, and the request
// would be uncertain even if no other layer were.
func (all *alone) couldChange(s Snapshot, name LayerName) bool {
	return s.Layer(name).State() == Unknown && !decisions[all[name]].Certain()
}
