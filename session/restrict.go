package session

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/policy"
)

// Restrict returns s with session rules under which each call gets exactly the
// stricter of what it gets in s and what the task's rules say. Send the result's
// Snapshot().Session as the permissions of the session. Sending the task's own
// rules would not do: a session's allow beats the agent's deny.
//
// The task is read as any list is: its last matching rule wins, and a final deny
// on "*" withholds a tool. But a request that none of its rules matches is not
// limited. A tool that s withholds stays withheld, and policies hold. A saved
// approval lifts the task's ask as it does any other: use a deny to be sure.
//
// Session rules reach subagents too. Each that can still be started gets at least
// the stricter effect for every call, and may get a stricter one. If the rules
// would let a subagent do more than before, they also deny its start.
//
// The rules hold for the agents and the project that s knows, so restrict anew after
// a switch of agent or a change of configuration. An Unknown layer of session or task
// rules is [analysis.ErrUnknownLayer], and patterns that meet in too many ways are
// [rulespool.ErrLimit]. The other errors are the context's and those of [rulespool.Snapshot.Validate].
func (s Session) Restrict(ctx context.Context, task rulespool.Layer) (Session, error) {
	if s.project == nil {
		return Session{}, errZero
	}
	restricted, err := s.restrict(ctx, task)
	if err != nil {
		return Session{}, fmt.Errorf("session: cannot restrict: %w", err)
	}
	return restricted, nil
}

func (s Session) restrict(ctx context.Context, task rulespool.Layer) (Session, error) {
	switch {
	case task.State() == rulespool.Unknown:
		return Session{}, fmt.Errorf("the task's %w", analysis.ErrUnknownLayer)
	case s.snapshot.Session.State() == rulespool.Unknown:
		return Session{}, fmt.Errorf("the session's %w", analysis.ErrUnknownLayer)
	}
	if bad, ok := errors.AsType[*rulespool.RuleError](rulespool.Snapshot{Agent: task}.Validate()); ok {
		return Session{}, fmt.Errorf("task rule %d: %w", bad.Index, bad.Err)
	}
	if err := errors.Join(ctx.Err(), s.snapshot.Validate()); err != nil {
		return Session{}, err
	}

	own := s.snapshot.Session.Rules()
	o := overlay{
		meeter: meeter{fold: s.snapshot.Platform == rulespool.Windows},
		before: slices.Concat([]rulespool.Rule{everything("*", rulespool.Ask)}, s.snapshot.Agent.Rules(), own),
	}
	var err error
	o.regions, err = s.regions(ctx, &o.meeter, task)
	if err != nil {
		return Session{}, err
	}
	if len(o.regions) == 0 {
		return s, nil
	}
	added := o.build()
	if o.err != nil {
		return Session{}, o.err
	}
	rules, err := s.needed(ctx, append(own, added...))
	if err != nil {
		return Session{}, err
	}
	denials, err := s.WithRules(rulespool.NewLayer(rules...)).denyGainers(ctx, s.snapshot.Session)
	if err != nil {
		return Session{}, err
	}
	s = s.WithRules(rulespool.NewLayer(append(rules, denials...)...))
	return s, s.snapshot.Validate()
}

// regions returns a task as the parts that session rules must speak of, in order. They are as
// small as may be, since there the session's rules take the place of each subagent's own.
func (s Session) regions(ctx context.Context, m *meeter, task rulespool.Layer) ([]rulespool.Rule, error) {
	rules, err := s.needed(ctx, task.Rules())
	if err != nil {
		return nil, err
	}
	reached, err := s.reach()
	if err != nil {
		return nil, err
	}
	var provers []*analysis.Prover
	for _, agent := range reached {
		p, err := agent.prover(rulespool.EmptyLayer())
		if err != nil {
			return nil, err
		}
		provers = append(provers, p)
	}

	var regions, limits []rulespool.Rule
	for _, r := range rules {
		tightens, err := tightensAny(ctx, r, provers)
		if err != nil {
			return nil, err
		}
		if tightens {
			regions, limits = append(regions, r), append(limits, r)
			continue
		}
		for _, limit := range limits { // r matters only as an exception to these
			limit.Effect = r.Effect
			regions = append(regions, m.rules(r, limit)...)
		}
		if m.err != nil {
			return nil, m.err
		}
	}
	return regions, nil
}

// tightensAny reports whether r is stricter than some agent's rules are for some request, or withholds a tool.
func tightensAny(ctx context.Context, r rulespool.Rule, agents []*analysis.Prover) (bool, error) {
	switch {
	case r.Effect == rulespool.Allow:
		return false, nil
	case policy.Withholds(r), r.Action == "": // a Scope needs an action
		return true, nil
	}
	milder := rulespool.NewEffectSet(rulespool.Allow, r.Effect-1)
	for _, p := range agents {
		_, found, err := p.Find(ctx, analysis.Scope{Action: r.Action, Within: []string{r.Resource}}, milder)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// needed returns rules without those that change nothing, whatever agent's rules come before them.
// If that is too much work it returns them all, which mean the same.
func (s Session) needed(ctx context.Context, rules []rulespool.Rule) ([]rulespool.Rule, error) {
	needless, err := analysis.Needless(ctx, rules, s.snapshot.Platform, nil, nil)
	if errors.Is(err, analysis.ErrBudget) {
		return rules, nil
	}
	var kept []rulespool.Rule
	for i, r := range rules {
		if _, drop := slices.BinarySearch(needless, i); !drop {
			kept = append(kept, r)
		}
	}
	return kept, err
}

// prover returns a prover for the rules of s and some policies. It leaves out the approvals, which can be taken back.
func (s Session) prover(policies rulespool.Layer) (*analysis.Prover, error) {
	return analysis.NewProver(s.WithSaved(rulespool.EmptyLayer()).snapshot, policies, nil)
}

// everything returns the rule for all the requests of an action.
func everything(action string, effect rulespool.Effect) rulespool.Rule {
	return rulespool.Rule{Action: action, Resource: "*", Effect: effect}
}
