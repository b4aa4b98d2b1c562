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
	return &adviser{p, h, bypass.ShellOf(p), draft, list.Set(p.Config.Written()), prompts, map[candidate]report.Suggestion{}}
}

// suggest fills in the suggestions, and returns the files that they change. An error is left in the meter.
func (a *adviser) suggest(o Options, r *report.History) []patch.File {
	d := newBacklog()
	for _, obstacles := range a.prompts {
		if obstacles != nil && !slices.ContainsFunc(obstacles, a.staysAsked) {
			d.add(obstacles)
		}
	}
	var chosen, refused []candidate
	if len(o.Only) > 0 {
		chosen = a.named(d.candidates, o.Only)
	} else {
		chosen, refused, r.MoreToSave = d.choose(o.Top, a.grant)
	}

	for !a.Stopped() {
		after, _, err := a.verify(chosen...)
		if err != nil {
			why, half := "it could not be verified together with the others: "+err.Error(), len(chosen)/2
			if len(o.Only) > 0 {
				a.Fail(heldBackError(chosen[half], why))
			}
			for _, w := range chosen[half:] {
				a.advice[w] = report.Suggestion{Note: why}
			}
			chosen, refused, r.MoreToSave = chosen[:half], append(refused, chosen[half:]...), false
			continue
		}
		total, each := a.count(after.Project(), chosen)
		if verified := len(chosen); len(o.Only) == 0 {
			if chosen = bySaving(chosen, each); len(chosen) < verified {
				continue
			}
		}
		r.Suggestions, r.Saves, r.HeldBack = a.describe(chosen, each), total, a.describe(bySaving(refused, each), each)
		r.Asks, r.Edits = asksIn(a.amendments(chosen)), after.EditsSince(a.draft)
		return after.FilesSince(a.draft)
	}
	return nil
}

// bySaving returns the candidates that save something, the best first.
func bySaving(all []candidate, saves map[candidate]int) []candidate {
	all = list.Filter(all, func(w candidate) bool { return saves[w] > 0 })
	slices.SortStableFunc(all, func(a, b candidate) int { return saves[b] - saves[a] })
	return all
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
		safe := list.Filter(found, a.grant)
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

// grant reports whether a candidate is safe and verified, and keeps what is to be said of it.
func (a *adviser) grant(w candidate) bool {
	weighed := a.weigh(w.Rule)
	why := weighed.refusal
	switch {
	case why != "":
	case !a.written[w.After]:
		why = "the ask is in the configuration of another folder: run history there"
	case a.HasSpent(0.5):
		why = "there was too much else to verify"
	default:
		why = bypass.Opened(a.Project, w.Rule, w.After, weighed.within...)
	}
	if why == "" {
		_, verified, err := a.verify(w)
		if err == nil {
			a.advice[w] = report.Suggestion{Note: weighed.note, Asks: asksIn(a.amendments([]candidate{w})), Fix: verified}
			return true
		}
		why = err.Error()
	}
	a.advice[w] = report.Suggestion{Note: why}
	return false
}

func (a *adviser) describe(candidates []candidate, saves map[candidate]int) (all []report.Suggestion) {
	for _, w := range candidates {
		s := a.advice[w]
		s.Rule, s.After, s.Agent, s.Saves = w.Rule, a.Cite(w.After, rulespool.Agent), w.After.Agent, saves[w]
		all = append(all, s)
	}
	return all
}

// count returns how many of today's prompts are gone in an edited project. It also counts
// those that each chosen candidate helps to save, and those that still need any other.
func (a *adviser) count(edited *project.Project, chosen []candidate) (saved int, each map[candidate]int) {
	isChosen, each, i := list.Set(chosen), map[candidate]int{}, 0
	for call := range a.anySession(edited).Replay(a.exports...) {
		obstacles := a.prompts[i]
		i++
		left := list.Filter(obstacles, func(o obstacle) bool {
			d, _ := rulespool.Evaluate(call.Session.Snapshot(), rulespool.Request{Action: o.Action, Resources: []string{o.Resource}})
			return d.Effect != rulespool.Allow // an error allows nothing
		})
		needs := map[candidate]bool{}
		for _, o := range left {
			if wide, _ := o.candidates(); !isChosen[wide] {
				needs[wide] = true
			}
		}
		if obstacles != nil && left == nil {
			saved++
			for _, o := range obstacles {
				wide, narrower := o.candidates()
				if isChosen[wide] {
					needs[wide] = true
				} else if isChosen[narrower] {
					needs[narrower] = true
				}
			}
		}
		for w := range needs {
			each[w]++
		}
	}
	return saved, each
}
