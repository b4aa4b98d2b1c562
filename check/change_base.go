package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
)

// This file tells what a change brings from what its base already had.

// markOld marks the findings whose parts the base had, at least as seriously.
// One whose file or agent was renamed is known among the earlier ones by its source line.
func (r *run) markOld(earlier []Finding, had map[string]Severity, found []Finding) {
	stays := map[string]bool{}
	for _, f := range found {
		for _, id := range f.partIDs() {
			stays[id] = true
		}
	}
	likeness := func(f Finding) string {
		line := []rune(f.Position.Excerpt)
		if from := f.Position.Caret - 1; from >= 0 && from < len(line) {
			return fmt.Sprint(f.Code, f.Severity, len(f.partIDs()), strings.TrimRight(string(line[from:]), ", "))
		}
		return fmt.Sprint(f.Code, f.Severity, f.Message)
	}
	vanished := map[string]int{}
	for _, f := range earlier {
		if !slices.ContainsFunc(f.partIDs(), func(id string) bool { return stays[id] }) {
			vanished[likeness(f)]++
		}
	}
	for _, f := range found {
		isNew := slices.ContainsFunc(f.partIDs(), func(id string) bool { return had[id] < f.Severity })
		switch key := likeness(f); {
		case !isNew:
			r.old[f.ID] = true
		case vanished[key] > 0:
			vanished[key]--
			r.old[f.ID] = true
		}
	}
}

// addChanges adds to a project's own findings what is looser than in its base, and the routes that this opens.
func (r *run) addChanges(ctx context.Context, before, after *target, found, changes []Finding) ([]Finding, error) {
	newCode := map[Position]bool{}
	for _, f := range changes {
		newCode[f.Position] = newCode[f.Position] || f.Code == codeNewCode || f.Code == codeNewOutside
	}
	for _, f := range found { // that a plugin or a link cannot be seen through is said once
		if newCode[f.Position] && f.Severity < Error {
			r.repeats[f.ID] = true
		}
	}
	r.assumeNoGlobal(before, after)
	if slices.ContainsFunc(changes, func(f Finding) bool { return f.Code == codeLoosened }) {
		opened, err := openedRoutes(ctx, before, after, changes)
		if errors.Is(err, rulespool.ErrLimit) {
			r.assume("the loosening opens no way around another deny (the project is too large to search)")
		} else if err != nil {
			return nil, err
		}
		changes = append(changes, opened...)
	}
	return append(found, changes...), nil
}

// assumeNoGlobal names the new rules that would override a global configuration, which was not read.
func (r *run) assumeNoGlobal(before, after *target) {
	if !after.Host.Checkout || after.Host.Global.Path != "" || r.assumesNoGlobal {
		return
	}
	had := newVersion(before).rules
	var places []string
	for _, rule := range after.Project.Written() {
		if rule.Effect != rulespool.Deny && !had[ownedRule{rule.Agent, rule.Rule}] {
			places = append(places, rule.Origin.String())
		}
	}
	if len(places) == 0 {
		return
	}
	which := "the new rule at " + places[0]
	if len(places) > 1 {
		which += " or " + text.Count(len(places)-1, "other")
	}
	r.assumesNoGlobal = true
	r.assume("no stricter global rule that " + which + " would override (give -global to check)")
}

// openedRoutes returns the ways around a deny that a change has opened.
// They fail nothing: the loosening that opens one does.
func openedRoutes(ctx context.Context, before, after *target, changes []Finding) ([]Finding, error) {
	if newVersion(after).sizes() > maxWork/4 {
		return nil, errWork
	}
	gaps, err := after.gaps(leak.NewScout(ctx, after.Target))
	if err != nil {
		return nil, err
	}
	const most = 3
	var opened []Finding
	for _, f := range merge(gaps) {
		if f.Witness == nil || f.Severity < Warning || len(opened) == most {
			continue
		}
		sameCall := func(c Finding) bool { return c.Witness != nil && slices.Equal(c.Witness.Input, f.Witness.Input) }
		if !slices.ContainsFunc(changes, sameCall) && before.effectOfWitness(*f.Witness) > f.Witness.Effect {
			f.Severity = Warning
			opened = append(opened, f)
		}
	}
	return opened, nil
}

// openedLinks returns the ways around a deny that a new link opens. They are warnings, as all gaps are.
func (r *run) openedLinks(ctx context.Context, before, after *target) ([]Finding, error) {
	s := leak.NewScout(ctx, search.NewTarget(after.Project))
	found, err := after.gapFindings(s, s.NewLinkGaps(leak.NewScout(ctx, before.Target)))
	if errors.Is(err, rulespool.ErrLimit) {
		r.assume("no new link leads around a deny (the project is too large to search)")
		return nil, nil
	}
	return found, err
}

// effectOfWitness returns what t does with a witness from another project. The
// default agent stands in for one that t lacks, and a subagent that it lacks is passed over.
func (t *target) effectOfWitness(w Witness) rulespool.Effect {
	a, err := t.Actor(w.Agent)
	if err != nil {
		a, err = t.Actor("")
	}
	if err != nil {
		return rulespool.Deny
	}
	for _, subagent := range w.Via {
		if t.lacksAgent(subagent) {
			return t.mildestEffect(a, w)
		}
		child, ok := a.Child(subagent)
		if !ok {
			return rulespool.Deny
		}
		a = child
	}
	return a.Effect(w.call())
}

// mildestEffect returns the least strict effect that a call has for a, or for a subagent within its reach.
func (t *target) mildestEffect(a search.Actor, w Witness) rulespool.Effect {
	top, _ := t.Actor(a.Agent) // it exists
	effect := rulespool.Deny
	for _, other := range t.Reach(top) {
		effect = min(effect, other.Effect(w.call()))
	}
	return effect
}
