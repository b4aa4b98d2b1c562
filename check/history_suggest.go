package check

import (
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

// A Suggestion is an allow that would save prompts.
type Suggestion struct {
	Rule rulespool.Rule `json:"rule"`
	// After is the ask that it makes an exception to, and Agent is the agent whose own that is, if any.
	After Cited  `json:"after"`
	Agent string `json:"agent,omitempty"`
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
	*target
	reviewer *leak.Reviewer
	ctx      context.Context
	mender   *mender
	draft    *draft
	written  map[opencode.Rule]bool
	advice   map[past.Wish]Suggestion
}

// suggest fills in up to n suggestions, and the plan that writes them.
func (h history) suggest(ctx context.Context, t *target, today census, n int, r *Replay) error {
	d := today.demand
	if n < 0 || d.IsEmpty() {
		return nil
	}
	m, draft, err := newMender(ctx, newTarget(t.Project), nil)
	if err != nil {
		return err
	}
	a := &adviser{
		target: t, ctx: ctx, reviewer: leak.NewReviewer(ctx, t.Target), mender: m, draft: draft,
		written: map[opencode.Rule]bool{}, advice: map[past.Wish]Suggestion{},
	}
	for _, rule := range t.Project.Written() {
		a.written[rule] = true
	}
	chosen, refused := d.Choose(n, a.accept)
	chosen = past.BySaving(chosen, d.Saved(chosen))
	after := a.draft
	for len(chosen) > 0 && a.reviewer.Err == nil {
		var why string
		after, _, why = a.prove(d.Pick(chosen)...)
		if why == "" {
			break
		}
		kept, dropped := chosen[:len(chosen)/2], chosen[len(chosen)/2:]
		for _, w := range d.Pick(dropped) {
			a.hold(w, "it could not be proven together with the others: "+why)
		}
		refused = append(refused, dropped...)
		chosen = past.BySaving(kept, d.Saved(kept))
	}
	if a.reviewer.Err != nil {
		return a.reviewer.Err
	}

	saved := d.Saved(chosen)
	list := func(ids []int) (all []Suggestion) {
		for _, id := range past.BySaving(ids, saved) {
			s := a.advice[d.Wish(id)]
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
	r.Saves, err = h.saves(ctx, after.scenes[0].target, today)
	return err
}

// saves counts the calls that prompt today, and that would not in a project with more allows.
func (h history) saves(ctx context.Context, t *target, today census) (int, error) {
	calls, err := h.calls(t)
	if err != nil {
		return 0, err
	}
	saves, i := 0, 0
	for call := range calls {
		remains := func(asked rulespool.Request) bool {
			d, _ := rulespool.Evaluate(call.Session.Snapshot(), asked) // an error allows nothing
			return d.Effect != rulespool.Allow
		}
		if today.asks[i] != nil && !slices.ContainsFunc(today.asks[i], remains) {
			saves++
		}
		i++
	}
	return saves, ctx.Err()
}

// accept reports whether a wish is safe and proven, and keeps what is to be said of it.
func (a *adviser) accept(w past.Wish) bool {
	if a.reviewer.Err != nil {
		return false
	}
	allows, why := past.Weigh(w.Rule, a.reviewer.Permit, a.Host.Home)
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
	a.advice[w] = Suggestion{Rule: w.Rule, After: a.cite(w.After, FromAgent), Agent: w.After.Agent, Note: allows, Fix: fix}
	return true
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
	if err == nil && len(after.steps) > 1 {
		err = refusal("check would then find a mistake or a failed claim")
	}
	if err == nil {
		err = a.onlyLiftsBlanketAsks(after)
	}
	if err != nil && !isRefusal(err) {
		a.reviewer.Err = err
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
					return refusal("wherever it can be written, it would override " + a.cite(d.Was, FromAgent).String())
				}
			}
		}
	}
	return nil
}
