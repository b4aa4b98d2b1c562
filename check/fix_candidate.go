package check

import (
	"iter"
	"reflect"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// candidates yields the ways to mend a finding: its intents, and then ever more cautious parts of the first.
func (d *draft) candidates(p proposal) iter.Seq[proposal] {
	return func(yield func(proposal) bool) {
		for rank, intent := range p.intents {
			p.amendments, p.rank = intent, rank
			if !yield(p) {
				return
			}
		}
		if len(p.intents) == 0 || appends(p.intents[0]) || p.ID == "" { // with no ID, nothing shows what a part achieves
			return
		}
		s, last := d.scenes[p.scene], p.intents[0]
		if len(p.partIDs()) > 1 {
			last = nil // the same edits may do for some of the places
		}
		writable, rules := s.writable(p.intents[0]), s.rulesByOrigin()
		for mildest := rulespool.Allow; mildest <= rulespool.Deny; mildest++ {
			p.amendments, p.rank, p.partial = cautious(writable, rules, mildest), 0, true
			if len(p.amendments) > 0 && !reflect.DeepEqual(p.amendments, last) && !yield(p) {
				return
			}
			last = p.amendments
		}
	}
}

// appends reports whether some amendments add rules at the end. What those override, a follow-up may restore.
func appends(amendments []opencode.Amendment) bool {
	return slices.ContainsFunc(amendments, func(a opencode.Amendment) bool { return a.Op == opencode.Append })
}

// writable returns the amendments but for those of rules that must be left alone.
func (t *target) writable(amendments []opencode.Amendment) []opencode.Amendment {
	var touched []opencode.Rule
	for _, a := range amendments {
		touched = append(touched, opencode.Rule{Origin: a.At})
	}
	fixed := t.Project.Unamendable(touched)
	return slices.DeleteFunc(slices.Clone(amendments), func(a opencode.Amendment) bool {
		if a.Op == opencode.Respell { // its place is no rule's
			return t.Project.Editable(a.At.File) != nil
		}
		return fixed[a.At] != nil
	})
}

// cautious returns the amendments that add or move no rule milder than an effect.
// They take no rule away: what was to replace one comes after it.
func cautious(
	amendments []opencode.Amendment, rules map[opencode.Origin]rulespool.Rule, mildest rulespool.Effect,
) []opencode.Amendment {
	var kept []opencode.Amendment
	for _, a := range amendments {
		old, keep := rules[a.At], false
		switch a.Op {
		case opencode.Respell:
			var effect rulespool.Effect
			keep = effect.UnmarshalText([]byte(a.Text)) != nil || effect >= mildest
		case opencode.MoveAfter:
			keep = old.Effect >= mildest
		case opencode.Replace, opencode.InsertAfter:
			a.Op = opencode.InsertAfter
			isUnwanted := func(r rulespool.Rule) bool { return r.Effect < mildest || r == old }
			a.Rules = slices.DeleteFunc(slices.Clone(a.Rules), isUnwanted)
			keep = len(a.Rules) > 0
		}
		if keep {
			kept = append(kept, a)
		}
	}
	return kept
}
