package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

// A Suggestion is an allow that would save prompts.
type Suggestion struct {
	Rule rulespool.Rule `json:"rule"`
	// After is the ask that it makes an exception to, and Agent is the agent whose own that is, if any.
	After PlacedRule `json:"after"`
	Agent string     `json:"agent,omitempty"`
	// Saves counts the past prompts that need it, and no other rule but those suggested.
	// For one that is held back, it counts all that need it.
	Saves int `json:"saves"`
	// Note says what else it allows or, for one that is held back, why. It may be "".
	Note string `json:"note,omitempty"`
	// Fix adds this rule alone. It is nil for one that is held back.
	Fix *Fix `json:"fix,omitempty"`
}

// An adviser decides which wishes are safe, and proves them.
type adviser struct {
	*reviewer
	mender  *mender
	draft   *draft
	written map[opencode.Rule]bool
	advice  map[wish]Suggestion
}

// suggest fills in up to n suggestions, and the plan that writes them.
func (h history) suggest(ctx context.Context, t *target, today census, n int, r *Replay) error {
	d := today.demand
	if n < 0 || len(d.bundles) == 0 {
		return nil
	}
	a := &adviser{reviewer: t.reviewer(ctx), written: map[opencode.Rule]bool{}, advice: map[wish]Suggestion{}}
	var err error
	if a.mender, a.draft, err = newMender(ctx, newTarget(t.Project), nil); err != nil {
		return err
	}
	for _, rule := range t.Project.Written() {
		a.written[rule] = true
	}
	chosen, refused := d.choose(n, a.accept)
	chosen = bySaving(chosen, d.saved(chosen))
	after := a.draft
	for len(chosen) > 0 && a.err == nil {
		var why string
		if after, _, why = a.prove(d.pick(chosen)...); why == "" {
			break
		}
		for _, w := range d.pick(chosen[len(chosen)/2:]) {
			a.hold(w, "it could not be proven together with the others: "+why)
		}
		refused, chosen = append(refused, chosen[len(chosen)/2:]...), chosen[:len(chosen)/2]
		chosen = bySaving(chosen, d.saved(chosen))
	}
	if a.err != nil {
		return a.err
	}

	saved := d.saved(chosen)
	list := func(ids []int) (all []Suggestion) {
		for _, id := range bySaving(ids, saved) {
			s := a.advice[d.wishes[id]]
			s.Saves = saved[id]
			all = append(all, s)
		}
		return all
	}
	r.Suggestions, r.HeldBack = list(chosen), list(refused)
	if len(chosen) == 0 {
		return nil
	}
	r.Edits = after.editsSince(a.draft)
	r.plan = &Plan{Edits: r.Edits, before: a.draft, after: after}
	return h.each(ctx, after.scenes[0].target, func(i int, call session.Replayed) {
		remains := func(asked rulespool.Request) bool {
			d, _ := rulespool.Evaluate(call.Session.Snapshot(), asked) // an error allows nothing
			return d.Effect != rulespool.Allow
		}
		if asks := today.asks[i]; asks != nil && !slices.ContainsFunc(asks, remains) {
			r.Saves++
		}
	})
}

func (d *demand) pick(ids []int) []wish {
	wishes := make([]wish, len(ids))
	for i, id := range ids {
		wishes[i] = d.wishes[id]
	}
	return wishes
}

// accept reports whether a wish is safe and proven, and keeps what is to be said of it.
func (a *adviser) accept(w wish) bool {
	if a.err != nil {
		return false
	}
	allows, why := a.weigh(w.rule)
	if why == "" {
		why = a.wayAround(w)
	}
	if why == "" && !a.mender.canProveAlone() {
		why = string(errTooMuch)
	}
	var fix *Fix
	if why == "" {
		_, fix, why = a.prove(w)
	}
	if why != "" {
		a.hold(w, why)
		return false
	}
	a.advice[w] = Suggestion{Rule: w.rule, After: a.placed(w.after, false), Agent: w.after.Agent, Note: allows, Fix: fix}
	return true
}

func (a *adviser) hold(w wish, why string) {
	a.advice[w] = Suggestion{Rule: w.rule, After: a.placed(w.after, false), Agent: w.after.Agent, Note: why}
}

// wayAround says which rule a wish would override or open a way around, for any agent that it reaches.
func (a *adviser) wayAround(w wish) string {
	if !a.written[w.after] {
		return "the ask is in the configuration of another folder: run history there"
	}
	for _, actor := range a.agents {
		if w.after.Agent != "" && w.after.Agent != actor.Agent {
			continue
		}
		if earlier, found := a.shadowed(actor, w); found {
			return "it would override " + a.placed(earlier, false).String()
		}
		if leaks := a.opened(actor, w.rule); len(leaks) > 0 {
			return fmt.Sprintf("%s despite the deny on %s", leaks[0].how(), denyName(leaks[0].aim.deny))
		}
	}
	return ""
}

// shadowed returns a deny or a specific ask that the wish overlaps, and that its own ask
// already outranks. That rule decides nothing today, but it shows what somebody meant.
func (a *adviser) shadowed(of search.Actor, w wish) (opencode.Rule, bool) {
	rules := a.sheet(of).rules
	for _, r := range rules[:max(slices.Index(rules, w.after), 0)] {
		isMeant := r.Effect != rulespool.Allow && !r.Origin.BuiltIn && !search.IsCatchAll(r.Resource)
		if !isMeant || !a.Matches(r.Action, w.rule.Action) || !sameStart(r.Resource, w.rule.Resource) {
			continue
		}
		both := analysis.Scope{Action: w.rule.Action, Within: []string{r.Resource, w.rule.Resource}}
		if _, found := a.example(of, both, rulespool.Ask); found {
			return r, true
		}
	}
	return opencode.Rule{}, false
}

// amendments puts each wish just after its ask, where every later rule still outranks it.
// If that file is not the project's, the wish goes last in one that is.
func (a *adviser) amendments(wishes []wish) []opencode.Amendment {
	var all []opencode.Amendment
	for _, w := range wishes {
		m := opencode.Amendment{Op: opencode.InsertAfter, At: w.after.Origin}
		if a.Project.Editable(w.after.Origin.File) != nil || search.IsAbsolute(a.FileName(w.after.Origin.File)) {
			m = opencode.Amendment{Op: opencode.Append, Agent: w.after.Agent}
		}
		i := slices.IndexFunc(all, func(o opencode.Amendment) bool { return o.Op == m.Op && o.At == m.At && o.Agent == m.Agent })
		if i < 0 {
			i, all = len(all), append(all, m)
		}
		all[i].Rules = append(all[i].Rules, w.rule)
		if folder, wide := strings.CutSuffix(w.rule.Resource, "/*"); wide && w.rule.Action == "read" {
			for _, secrets := range []string{"/*.env", "/*.env.*"} { // as OpenCode's own rules do
				all[i].Rules = append(all[i].Rules, rulespool.Rule{Action: "read", Resource: folder + secrets, Effect: rulespool.Ask})
			}
		}
	}
	return all
}

// prove returns the files with some wishes added, or else why they cannot be.
func (a *adviser) prove(wishes ...wish) (after *draft, fix *Fix, why string) {
	p := &proposal{Finding: Finding{intents: [][]opencode.Amendment{a.amendments(wishes)}}}
	after, err := a.mender.prove(a.ctx, a.draft, p)
	if err == nil && len(after.steps) > 1 {
		err = refusal("check would then find a mistake or a failed claim")
	}
	if err == nil {
		err = a.onlyLiftsBlanketAsks(after)
	}
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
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
			found, err := search.Differences(a.ctx, was.Target, now.Target, x, y)
			if err != nil {
				return asRefusal(err)
			}
			for _, d := range found {
				if d.Before != rulespool.Ask || d.After != rulespool.Allow || !search.IsCatchAll(d.Was.Resource) {
					return refusal("wherever it can be written, it would override " + a.placed(d.Was, false).String())
				}
			}
		}
	}
	return nil
}
