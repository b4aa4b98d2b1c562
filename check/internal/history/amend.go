package history

import (
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// This file writes candidates and their asks into the files.

// verify returns the files with some candidates added, if nothing changes but calls that an ask of everything decided.
func (a *adviser) verify(candidates ...candidate) (*fix.Draft, *report.Fix, error) {
	if len(candidates) == 0 {
		return a.draft, nil, nil
	}
	liftsBlanketAsk := func(d search.Difference) bool {
		if d.Before == rulespool.Allow && d.After == rulespool.Ask {
			return d.Was.Origin.BuiltIn // in the bare checkout, which lacks a global file's ask
		}
		return d.Before == rulespool.Ask && d.After == rulespool.Allow && search.IsCatchAll(d.Was.Resource)
	}
	after, verified, err := fix.Verify(a.draft, liftsBlanketAsk, fix.Edits{Amendments: a.amendments(candidates), Exact: true})
	if refused, ok := errors.AsType[*fix.RefusedError](err); ok {
		err = fmt.Errorf("wherever it can be written, it would override %v", a.Cite(refused.Was, rulespool.Agent))
	}
	return after, verified, err
}

// amendments adds some candidates, with one amendment for each place.
func (a *adviser) amendments(candidates []candidate) []opencode.Amendment {
	var all []opencode.Amendment
	for len(candidates) > 0 {
		first := candidates[0]
		isAlike := func(w candidate) bool { return w.After == first.After && w.Rule.Action == first.Rule.Action }
		m := a.amendment(list.Filter(candidates, isAlike))
		candidates = slices.DeleteFunc(slices.Clone(candidates), isAlike)

		i := slices.IndexFunc(all, func(o opencode.Amendment) bool { return o.Op == m.Op && o.At == m.At && o.Agent == m.Agent })
		if i < 0 {
			all = append(all, m)
		} else {
			all[i].Rules = append(all[i].Rules, m.Rules...)
		}
	}
	return all
}

// amendment adds the allows of one action that make exceptions to one ask, and then the asks that they need.
//
// They go just after that ask. There their asks can take from nothing but these allows, and every later rule
// outranks them. If that file is not the project's, they go as early as they can in one that is.
func (a *adviser) amendment(candidates []candidate) opencode.Amendment {
	blanket, action := candidates[0].After, candidates[0].Rule.Action
	rules := a.Top
	if blanket.Agent != "" {
		rules, _ = a.Config.Rules(blanket.Agent) // it made a call
	}
	later := list.Filter(rules[slices.Index(rules, blanket)+1:], func(r opencode.Rule) bool { return a.Matches(r.Action, action) })
	own := list.Filter(later, a.isOwn)

	m, outranksOthers := opencode.Amendment{Op: opencode.InsertAfter, At: blanket.Origin}, false
	switch {
	case a.isOwn(blanket):
	case len(own) > 0 && own[0].Agent == blanket.Agent:
		m, outranksOthers = opencode.Amendment{Op: opencode.InsertBefore, At: own[0].Origin}, own[0] != later[0]
	default:
		m, outranksOthers = opencode.Amendment{Op: opencode.Append, Agent: blanket.Agent}, len(later) > 0
	}

	var asks []string
	for _, w := range candidates {
		m.Rules = append(m.Rules, w.Rule)
		if outranksOthers { // a shared ask would lift their denies
			asks = append(asks, a.weigh(w.Rule).within...)
		} else {
			asks = append(asks, a.weigh(w.Rule).asks...)
		}
	}
	for _, ask := range program.Fewest(asks) {
		if !slices.ContainsFunc(own, func(r opencode.Rule) bool { return program.Covers(r.Resource, ask) }) {
			m.Rules = append(m.Rules, rulespool.Rule{Action: action, Resource: ask, Effect: rulespool.Ask})
		}
	}
	return m
}

// isOwn reports whether a rule is in a file of the project that can be edited.
func (a *adviser) isOwn(r opencode.Rule) bool {
	return a.Config.Editable(r.Origin.File) == nil && !project.IsAbsolute(a.FileName(r.Origin.File))
}

func asksIn(amendments []opencode.Amendment) (asks []rulespool.Rule) {
	for _, m := range amendments {
		asks = list.AppendNew(asks, list.Filter(m.Rules, func(r rulespool.Rule) bool { return r.Effect == rulespool.Ask })...)
	}
	return asks
}
