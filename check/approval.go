package check

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// What a saved approval can amount to, the worst first.
const (
	codeApprovalGap  Code = "approval-gap"
	codeApproval     Code = "approval"
	codeIdleApproval Code = "idle-approval"
)

// A reviewer is a scout that asks what one more allow would do.
type reviewer struct {
	*scout
	agents []search.Actor   // of those with no rules of their own, only the first
	aims   map[string][]aim // by agent
}

func (t *target) reviewer(ctx context.Context) *reviewer {
	s := &reviewer{scout: t.scout(ctx), aims: map[string][]aim{}}
	for _, agent := range t.DistinctAgents() {
		a, err := t.Actor(agent)
		if err == nil && s.err == nil {
			s.agents, s.aims[agent] = append(s.agents, a), s.denied(a)
		}
	}
	return s
}

// reviewApprovals returns one finding for each approval, the worst first.
func (t *target) reviewApprovals(ctx context.Context, approvals []session.Approval) ([]Finding, error) {
	if len(approvals) == 0 {
		return nil, nil
	}
	if err := (rulespool.Snapshot{Saved: layerOf(approvals)}).Validate(); err != nil {
		return nil, err
	}
	s := t.reviewer(ctx)
	findings := make([]Finding, len(approvals))
	for i := range approvals {
		findings[i] = s.review(approvals, i)
		if s.err != nil {
			return nil, s.err
		}
	}
	order := []Code{codeApprovalGap, codeApproval, codeIdleApproval}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		if a.Severity != b.Severity {
			return int(b.Severity) - int(a.Severity)
		}
		return slices.Index(order, a.Code) - slices.Index(order, b.Code)
	})
	return findings, nil
}

// review judges one approval as if it were the only one.
func (s *reviewer) review(approvals []session.Approval, i int) Finding {
	approval := approvals[i]
	f := Finding{Code: codeApproval, Severity: Note}
	var asks, denies []opencode.Rule
	var first leak
	for _, a := range s.agents {
		cancelled := s.cancelled(a, approval.Rule)
		if len(cancelled) == 0 {
			continue
		}
		f.Agents, asks = append(f.Agents, a.Agent), appendNew(asks, cancelled...)
		for _, l := range s.opened(a, approval.Rule) {
			if denies == nil {
				first = l
			}
			denies = appendNew(denies, l.aim.deny)
		}
	}

	var askNames, denyNames []string
	for _, deny := range denies {
		denyNames = appendNew(denyNames, denyName(deny))
		f.Related = appendNew(f.Related, s.relatedRule(deny, "is gone around"))
	}
	for _, ask := range asks {
		askNames = appendNew(askNames, denyName(ask))
		f.Related = appendNew(f.Related, s.relatedRule(ask, "would ask"))
		if !search.IsCatchAll(ask.Resource) || ask.Action == approval.Rule.Action && search.IsCatchAll(approval.Rule.Resource) {
			f.Severity = Warning
		}
	}
	does := "cancels the ask on " + text.Few(askNames)
	wider, shown := s.widerApproval(approvals, i), masked(approval.Rule.Resource)
	switch {
	case len(asks) == 0:
		f.Code, does = codeIdleApproval, "does nothing, as all that it covers is allowed or denied already"
	case len(denies) > 0:
		f.Code, f.Severity = codeApprovalGap, Warning
		does += ", and opens a way around the deny on " + text.Few(denyNames)
		if shown == approval.Rule.Resource { // or else the example holds the secret too
			does += ": " + first.how()
		}
	case approval.Rule.Action == "shell" && s.runsAnything(approval.Rule.Resource):
		f.Severity, does = Warning, does+", and runs any command"
	case wider != nil:
		does += fmt.Sprintf(", as does the approval of %s", text.Brief(masked(wider.Rule.Resource)))
	}

	name, remedy := "the saved approval", ""
	if approval.ID != "" {
		name, remedy = name+" "+text.Word(approval.ID), "; to remove it, run: "+removal(approval.ID)
	}
	f.ID = f.Code.id(approval.ID, approval.Rule.Action, approval.Rule.Resource)
	f.Message = fmt.Sprintf("%s of %s %s %s%s", name, text.Word(approval.Rule.Action), text.Brief(shown), does, remedy)
	return f
}

// removal returns the command that removes an approval. Its escapes leave nothing that any shell reads.
func removal(id string) string {
	return "opencode api DELETE /api/permission/saved/" + strings.ReplaceAll(url.QueryEscape(id), "+", "%20")
}

func appendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// widerApproval returns another approval that covers all that one does, or nil.
func (s *reviewer) widerApproval(approvals []session.Approval, i int) *session.Approval {
	s.spend(stepsPerGlance * len(approvals))
	own := approvals[i].Rule
	for j, other := range approvals {
		pattern := other.Rule.Resource
		if j != i && other.Rule.Action == own.Action && !strings.Contains(pattern, "?") && s.Matches(pattern, own.Resource) {
			return &approvals[j]
		}
	}
	return nil
}

// cancelled returns the asks that decide some request within an approval.
func (s *reviewer) cancelled(a search.Actor, approval rulespool.Rule) []opencode.Rule {
	if s.err != nil {
		return nil
	}
	var prover *analysis.Prover
	if prover, s.err = s.Prover(s.ctx, a); s.err != nil {
		return nil
	}
	within := analysis.Scope{Action: approval.Action, Within: []string{approval.Resource}}
	var seen []analysis.Sighting
	seen, s.err = prover.FindAll(s.ctx, within, rulespool.NewEffectSet(rulespool.Ask))
	var asks []opencode.Rule
	for _, sighting := range seen {
		if !sighting.Rule.IsZero() {
			asks = append(asks, a.Session.Rule(sighting.Rule))
		}
	}
	return asks
}

// opened returns, for the first few denies, a call that goes around each. It asks today, and would not with one more allow.
func (s *reviewer) opened(a search.Actor, allow rulespool.Rule) []leak {
	granted := a.Session.WithSaved(rulespool.NewLayer(allow))
	isOpened := func(c toolcall.Call) bool {
		if !s.spend(search.StepsPerCall) {
			return false
		}
		with, _ := granted.Evaluate(c) // an error allows nothing
		if with.Effect != rulespool.Allow {
			return false
		}
		without, _ := a.Session.Evaluate(c)
		return without.Effect == rulespool.Ask
	}

	var found []leak
	for _, want := range s.aims[a.Agent] {
		if len(found) > maxDenies || s.err != nil {
			break
		}
		for l := range s.waysAround(a, allow, want) {
			entry := l.witness.Call
			if len(l.actor.Via) > 0 {
				entry = search.PlainCall("subagent", l.actor.Via[0])
			}
			if isOpened(entry) {
				l.witness.Effect = rulespool.Allow
				found = append(found, l)
				break
			}
		}
	}
	return found
}
