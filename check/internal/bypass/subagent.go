package bypass

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/opencode"
)

// bySubagents returns, for each of an agent's children, a call that the agent is kept from and that the child can make.
func bySubagents(a *project.Agent, children []*project.Agent, restrictions []*Restriction) []Bypass {
	var found []Bypass
	for _, child := range children {
		if !a.Project.Spend(len(restrictions)) {
			return nil
		}
		var own []Bypass
		for _, r := range restrictions {
			own = append(own, byChild(a, child, r)...)
			if sortTelling(own); len(own) > 0 && own[0].Witness.Effect == rulespool.Allow && own[0].way == directly {
				break
			}
		}
		found = append(found, own[:min(1, len(own))]...)
	}
	return found
}

// byChild returns a child's bypass of one of its parent's restrictions, if it lacks that one itself.
func byChild(a, child *project.Agent, r *Restriction) []Bypass {
	p := a.Project
	grants := slices.DeleteFunc(slices.Clone(child.Own), func(own opencode.Rule) bool {
		return own.Effect >= r.AtLeast || !p.Matches(own.Action, r.Action)
	})
	// It has the policies and the top-level rules too, unless its own undo those.
	if r.Rule.Action == policy.ToolUse || r.Rule.Agent == "" && !r.Rule.Origin.BuiltIn && len(grants) == 0 || len(r.samples) == 0 {
		return nil
	}
	samples := r.samples
	for _, own := range grants {
		if !search.IsCatchAll(own.Resource) && (r.isBlanket() || sameStart(own.Resource, r.Resource)) {
			granted := restrictionOf(p, r.Action, own.Resource, r.AtLeast).samples
			if len(granted) > 0 && r.stops(a, granted[0]) {
				samples = append(slices.Clip(samples), granted[0])
			}
		}
	}
	for _, sample := range samples {
		if child.Winner(r.Action, absolute(p, sample)).Effect >= r.AtLeast && r.Action != project.ExternalDirectory {
			continue
		}
		if b, ok := try(child, r, directly, search.PlainCall(r.Action, sample)); ok {
			return []Bypass{b}
		}
	}
	// A way around a restriction that the child has too is a gap of its own.
	if met := child.Winner(r.Action, absolute(p, r.samples[0])); search.IsRestriction(met.Rule) && !met.Origin.BuiltIn {
		return nil
	}
	for b := range find(child, r) {
		if b.isSure() && a.Effect(b.Witness.Call()) > b.Witness.Effect {
			return []Bypass{b}
		}
	}
	return nil
}

// sameStart reports whether two patterns agree up to the first wildcard of either.
func sameStart(a, b string) bool {
	n := min(strings.IndexAny(a+"*", "*?"), strings.IndexAny(b+"*", "*?"))
	return strings.EqualFold(strings.TrimRight(a[:n], " "), strings.TrimRight(b[:n], " "))
}
