package history

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// An adviser decides which candidates are safe, and verifies them.
type adviser struct {
	*project.Project
	draft   *fix.Draft
	written map[opencode.Rule]bool
	advice  map[candidate]report.Suggestion
}

// rule grants a candidate that is safe and verified, and keeps what is to be said of it.
func (a *adviser) rule(w candidate) judgement {
	permit := func(pattern string) *program.Allow { return bypass.Allow(a.Project, pattern) }
	allows, why := weigh(w.Rule, permit, a.Host.Home)
	switch {
	case why != "":
		return a.hold(w, heldBack, why)
	case installsAnything(w.Rule):
		return a.hold(w, tooWide, "it installs any package, and runs its scripts")
	case !a.written[w.After]:
		return a.hold(w, tooWide, "the ask is in the configuration of another folder: run history there")
	case a.HasSpent(0.5):
		return a.hold(w, heldBack, "there was too much else to verify")
	}
	if why := bypass.Opened(a.Project, w.Rule, w.After); why != "" {
		return a.hold(w, tooWide, why)
	}
	_, verified, err := a.verify(w)
	if err != nil {
		return a.hold(w, heldBack, err.Error())
	}
	a.advice[w] = a.suggestion(w, allows, verified)
	return granted
}

func (a *adviser) suggestion(w candidate, note string, verified *report.Fix) report.Suggestion {
	return report.Suggestion{Rule: w.Rule, After: a.Cite(w.After, rulespool.Agent), Agent: w.After.Agent, Note: note, Fix: verified}
}

func (a *adviser) hold(w candidate, j judgement, why string) judgement {
	a.advice[w] = a.suggestion(w, why, nil)
	return j
}

// proveTogether verifies as many of the chosen candidates as hold together, the best first.
// It returns the draft with those, and holds the others back.
func (a *adviser) proveTogether(d *backlog, chosen []int) (after *fix.Draft, proven, unproven []int) {
	for {
		chosen = bySaving(chosen, d.Saved(chosen))
		if len(chosen) == 0 {
			return nil, nil, unproven
		}
		after, _, err := a.verify(d.Pick(chosen)...)
		if err == nil {
			return after, chosen, unproven
		}
		half := len(chosen) / 2
		for _, w := range d.Pick(chosen[half:]) {
			a.hold(w, heldBack, "it could not be verified together with the others: "+err.Error())
		}
		chosen, unproven = chosen[:half], append(unproven, chosen[half:]...)
	}
}

// verify returns the files with some candidates added, if nothing changes but calls that an ask of everything decided.
func (a *adviser) verify(candidates ...candidate) (*fix.Draft, *report.Fix, error) {
	liftsBlanketAsk := func(d search.Difference) bool {
		return d.Before == rulespool.Ask && d.After == rulespool.Allow && search.IsCatchAll(d.Was.Resource)
	}
	after, verified, err := fix.Verify(a.draft, liftsBlanketAsk, fix.Edits{Amendments: a.amendments(candidates), Exact: true})
	if refused, ok := errors.AsType[*fix.RefusedError](err); ok {
		err = fmt.Errorf("wherever it can be written, it would override %v", a.Cite(refused.Was, rulespool.Agent))
	}
	return after, verified, err
}

// amendments puts each candidate just after its ask, where every later rule still outranks it.
// If that file is not the project's, the candidate goes last in one that is.
func (a *adviser) amendments(candidates []candidate) []opencode.Amendment {
	var all []opencode.Amendment
	for _, w := range candidates {
		m := opencode.Amendment{Op: opencode.InsertAfter, At: w.After.Origin}
		if a.Config.Editable(w.After.Origin.File) != nil || project.IsAbsolute(a.FileName(w.After.Origin.File)) {
			m = opencode.Amendment{Op: opencode.Append, Agent: w.After.Agent}
		}
		i := slices.IndexFunc(all, func(o opencode.Amendment) bool { return o.Op == m.Op && o.At == m.At && o.Agent == m.Agent })
		if i < 0 {
			i, all = len(all), append(all, m)
		}
		all[i].Rules = append(all[i].Rules, w.Rule)
		if folder, wide := strings.CutSuffix(w.Rule.Resource, "/*"); wide && w.Rule.Action == "read" {
			for _, secrets := range []string{"/*.env", "/*.env.*"} { // as OpenCode's own rules do
				ask := rulespool.Rule{Action: "read", Resource: folder + secrets, Effect: rulespool.Ask}
				all[i].Rules = append(all[i].Rules, ask)
			}
		}
	}
	return all
}
