package history

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/patch"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// An adviser decides which candidates are safe, and verifies them.
type adviser struct {
	*project.Project
	history
	shell   program.Shell
	draft   *fix.Draft
	written map[opencode.Rule]bool
	prompts [][]obstacle // for each past call; nil unless an allow could save it
	advice  map[candidate]report.Suggestion
}

func newAdviser(h history, draft *fix.Draft, prompts [][]obstacle) *adviser {
	p := draft.Project()
	return &adviser{p, h, shellOf(p), draft, list.Set(p.Config.Written()), prompts, map[candidate]report.Suggestion{}}
}

// suggest fills in the suggestions, and returns the files that they change. An error is left in the meter.
func (a *adviser) suggest(o Options, r *report.History) []patch.File {
	d := newBacklog()
	for _, obstacles := range a.prompts {
		if obstacles != nil && !slices.ContainsFunc(obstacles, a.staysAsked) {
			d.Add(obstacles)
		}
	}
	var chosen, refused []candidate
	if len(o.Only) > 0 {
		chosen = a.named(d.candidates, o.Only)
	} else {
		chosen, refused, r.MoreToSave = d.Choose(o.Top, a.rule)
		chosen = bySaving(chosen, d.Saved(chosen))
	}

	var files []patch.File
	for len(chosen) > 0 && !a.Stopped() {
		after, _, err := a.verify(chosen...)
		if err != nil {
			why, half := "it could not be verified together with the others: "+err.Error(), len(chosen)/2
			if len(o.Only) > 0 {
				a.Fail(heldBackError(chosen[half], why))
			}
			for _, w := range chosen[half:] {
				a.hold(w, heldBack, why)
			}
			chosen, refused, r.MoreToSave = chosen[:half], append(refused, chosen[half:]...), false
			continue
		}
		total, each := a.saves(after.Project(), chosen)
		if len(o.Only) == 0 {
			verified := len(chosen)
			if chosen = bySaving(chosen, each); len(chosen) < verified { // the asks of one rule took all that another saved
				continue
			}
		}
		r.Suggestions, r.Saves = a.describe(chosen, each), total
		r.Asks, r.Edits, files = asksIn(a.amendments(chosen)), after.EditsSince(a.draft), after.FilesSince(a.draft)
		break
	}
	needed := d.Saved(chosen)
	r.HeldBack = a.describe(bySaving(refused, needed), needed)
	return files
}

// staysAsked reports whether the allow for an obstacle would come with an ask for it.
func (a *adviser) staysAsked(o obstacle) bool {
	wide, _ := o.candidates()
	return slices.ContainsFunc(a.weigh(wide.Rule).asks, func(ask string) bool { return a.Matches(ask, o.Resource) })
}

// named returns the candidates that have some names. It fails the run unless each name has a granted one.
func (a *adviser) named(all []candidate, names []string) (chosen []candidate) {
	for _, name := range names {
		found := list.Filter(all, func(w candidate) bool { return hasName(w.Rule, name) })
		safe := list.Filter(found, func(w candidate) bool { return a.rule(w) == granted })
		switch {
		case len(found) == 0:
			const form = "check: no suggestion has the pattern %s: write it as history shows it, unless it was added already"
			a.Fail(fmt.Errorf(form, text.Brief(name)))
		case len(safe) == 0:
			a.Fail(heldBackError(found[0], a.advice[found[0]].Note))
		case slices.ContainsFunc(safe, func(w candidate) bool { return w.Rule != safe[0].Rule }):
			const form = "check: several actions have the pattern %s: name one, as in %s"
			a.Fail(fmt.Errorf(form, text.Brief(name), text.Brief(safe[0].Rule.Action+" "+name)))
		}
		chosen = list.AppendNew(chosen, safe...)
	}
	return chosen
}

// hasName reports whether a name is a rule's pattern, its action and pattern, or the whole rule as it is shown.
func hasName(r rulespool.Rule, name string) bool {
	names := []string{r.Resource, r.Action + " " + r.Resource, r.Action + " " + r.Resource + " allow"}
	return slices.Contains(names, strings.ReplaceAll(name, `"`, "")) || name == r.String() || r.Resource == "*" && name == r.Action
}

func heldBackError(w candidate, why string) error {
	return fmt.Errorf("check: %v is held back: %s", w.Rule, why)
}

// rule grants a candidate that is safe and verified, and keeps what is to be said of it.
func (a *adviser) rule(w candidate) judgement {
	weighed := a.weigh(w.Rule)
	switch {
	case weighed.refusal != "":
		return a.hold(w, tooWide, weighed.refusal)
	case !a.written[w.After]:
		return a.hold(w, heldBack, "the ask is in the configuration of another folder: run history there")
	case a.HasSpent(0.5):
		return a.hold(w, heldBack, "there was too much else to verify")
	}
	if why := bypass.Opened(a.Project, w.Rule, w.After, weighed.within...); why != "" {
		return a.hold(w, tooWide, why)
	}
	_, verified, err := a.verify(w)
	if err != nil {
		return a.hold(w, heldBack, err.Error())
	}
	a.advice[w] = report.Suggestion{Note: weighed.note, Asks: asksIn(a.amendments([]candidate{w})), Fix: verified}
	return granted
}

func (a *adviser) hold(w candidate, j judgement, why string) judgement {
	a.advice[w] = report.Suggestion{Note: why}
	return j
}

func (a *adviser) describe(candidates []candidate, saves map[candidate]int) (all []report.Suggestion) {
	for _, w := range candidates {
		s := a.advice[w]
		s.Rule, s.After, s.Agent, s.Saves = w.Rule, a.Cite(w.After, rulespool.Agent), w.After.Agent, saves[w]
		all = append(all, s)
	}
	return all
}

// saves counts the calls that prompt today and would not in an edited project: all, and those that need each candidate.
func (a *adviser) saves(edited *project.Project, chosen []candidate) (total int, each map[candidate]int) {
	isChosen, each, i := list.Set(chosen), map[candidate]int{}, 0
	for call := range a.anySession(edited).Replay(a.exports...) {
		obstacles := a.prompts[i]
		i++
		remains := func(o obstacle) bool {
			d, _ := rulespool.Evaluate(call.Session.Snapshot(), rulespool.Request{Action: o.Action, Resources: []string{o.Resource}})
			return d.Effect != rulespool.Allow // an error allows nothing
		}
		if obstacles == nil || slices.ContainsFunc(obstacles, remains) {
			continue
		}
		var needs []candidate
		for _, o := range obstacles {
			w, narrower := o.candidates()
			if !isChosen[w] {
				w = narrower
			}
			needs = list.AppendNew(needs, w)
		}
		total++
		for _, w := range needs {
			each[w]++
		}
	}
	return total, each
}
