package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/check/internal/past"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

// An adviser decides which wishes are safe, and proves them.
type adviser struct {
	*target
	ctx      context.Context
	reviewer *leak.Reviewer // nil if the project is too large for proofs
	mender   *mender
	draft    *draft
	written  map[opencode.Rule]bool
	advice   map[past.Wish]Suggestion
	err      error // the first that is no reason to hold a wish back
}

// maxAdvisedWeight is the weight of about 10,000 rules, past which a proof takes too long.
const maxAdvisedWeight = 30_000

const tooLargeToAdvise = "the project has too many rules to prove another"

func newAdviser(ctx context.Context, t *target) (*adviser, error) {
	a := &adviser{target: t, ctx: ctx, written: map[opencode.Rule]bool{}, advice: map[past.Wish]Suggestion{}}
	if t.weight() > maxAdvisedWeight {
		return a, nil
	}
	for _, rule := range t.Project.Written() {
		a.written[rule] = true
	}
	a.reviewer = leak.NewReviewer(ctx, search.NewTarget(t.Project))
	var err error
	a.mender, a.draft, err = newMender(ctx, newTarget(t.Project), nil)
	return a, err
}

// rule grants a wish that is safe and proven, and keeps what is to be said of it.
func (a *adviser) rule(w past.Wish) past.Ruling {
	if a.reviewer == nil {
		a.hold(w, tooLargeToAdvise)
		return past.Refused
	}
	allows, why := past.Weigh(w.Rule, a.reviewer.Permit, a.Host.Home)
	if why != "" {
		a.hold(w, why)
		return past.Refused
	}
	if past.InstallsAnything(w.Rule) {
		a.hold(w, "it installs any package, and runs its scripts")
		return past.TooWide
	}
	if why := a.wayAround(w); why != "" {
		a.hold(w, why)
		return past.TooWide
	}
	fix, why := a.proveAlone(w)
	if why != "" {
		a.hold(w, why)
		return past.Refused
	}
	a.advice[w] = Suggestion{Rule: w.Rule, After: a.cite(w.After, FromAgent), Agent: w.After.Agent, Note: allows, Fix: fix}
	return past.Granted
}

// proveAlone returns the fix that adds one wish, or else why there is none.
func (a *adviser) proveAlone(w past.Wish) (fix *Fix, why string) {
	if !errors.Is(a.reviewer.Err, rulespool.ErrLimit) {
		a.err = cmp.Or(a.err, a.reviewer.Err)
	}
	if a.err != nil || a.reviewer.Err != nil || !a.mender.canProveAlone() {
		return nil, string(errTooMuch)
	}
	_, fix, why = a.prove(w)
	return fix, why
}

// proveTogether proves as many of the chosen wishes as hold together, the best first.
// It returns the draft with those, and holds the others back.
func (a *adviser) proveTogether(d *past.Demand, chosen []int) (after *draft, proven, unproven []int) {
	for {
		chosen = past.BySaving(chosen, d.Saved(chosen))
		if len(chosen) == 0 || a.err != nil {
			return nil, nil, unproven
		}
		after, _, why := a.prove(d.Pick(chosen)...)
		if why == "" {
			return after, chosen, unproven
		}
		half := len(chosen) / 2
		for _, w := range d.Pick(chosen[half:]) {
			a.hold(w, "it could not be proven together with the others: "+why)
		}
		chosen, unproven = chosen[:half], append(unproven, chosen[half:]...)
	}
}

func (a *adviser) hold(w past.Wish, why string) {
	a.advice[w] = Suggestion{Rule: w.Rule, After: a.cite(w.After, FromAgent), Agent: w.After.Agent, Note: why}
}

// wayAround says which rule a wish would override or open a way around, for any agent that it reaches.
func (a *adviser) wayAround(w past.Wish) string {
	if !a.written[w.After] {
		return "the ask is in the configuration of another folder: run history there"
	}
	for _, actor := range a.reviewer.Agents {
		if w.After.Agent != "" && w.After.Agent != actor.Agent {
			continue
		}
		if earlier, found := a.reviewer.Shadowed(actor, w.Rule, w.After); found {
			return "it would override " + a.cite(earlier, FromAgent).String()
		}
		if leaks := a.reviewer.Opened(actor, w.Rule); len(leaks) > 0 {
			return fmt.Sprintf("%s despite the deny on %s", leaks[0].How(), leak.DenyName(leaks[0].Aim.Deny))
		}
	}
	return ""
}

// amendments puts each wish just after its ask, where every later rule still outranks it.
// If that file is not the project's, the wish goes last in one that is.
func (a *adviser) amendments(wishes []past.Wish) []opencode.Amendment {
	var all []opencode.Amendment
	for _, w := range wishes {
		m := opencode.Amendment{Op: opencode.InsertAfter, At: w.After.Origin}
		if a.Project.Editable(w.After.Origin.File) != nil || search.IsAbsolute(a.FileName(w.After.Origin.File)) {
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

// prove returns the files with some wishes added, or else why they cannot be.
func (a *adviser) prove(wishes ...past.Wish) (after *draft, fix *Fix, why string) {
	p := &proposal{Finding: Finding{intents: [][]opencode.Amendment{a.amendments(wishes)}}}
	after, err := a.mender.prove(a.ctx, a.draft, p)
	if err == nil && p.Fix.uncovered != "" {
		err = refusal("check would then find that " + p.Fix.uncovered)
	}
	if err == nil {
		err = a.onlyLiftsBlanketAsks(after)
	}
	if err != nil && !isRefusal(err) {
		a.err = err
	}
	if err != nil {
		return nil, nil, err.Error()
	}
	return after, p.Fix, ""
}

// onlyLiftsBlanketAsks refuses a draft that overrides a deny or a specific ask, or that is stricter anywhere.
func (a *adviser) onlyLiftsBlanketAsks(after *draft) error {
	for i, now := range after.scenes {
		was := a.draft.scenes[i]
		if now == was {
			continue
		}
		for _, agent := range was.DistinctAgents() {
			x, errBefore := was.Actor(agent)
			y, errAfter := now.Actor(agent)
			if err := errors.Join(errBefore, errAfter); err != nil {
				return asRefusal(err)
			}
			found, err := search.Differences(a.ctx, was.Target, now.Target, x, y, search.AllStricter)
			if err != nil {
				return asRefusal(err)
			}
			for _, d := range found {
				if d.Before != rulespool.Ask || d.After != rulespool.Allow || !search.IsCatchAll(d.Was.Resource) {
					return refusal("wherever it can be written, it would override " + a.cite(d.Was, FromAgent).String())
				}
			}
		}
	}
	return nil
}
