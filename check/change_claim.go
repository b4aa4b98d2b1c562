package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

// This file says which claims bind a change, and which of their failures its base had too.

// readBaseExpectations reads the base's file. One that is broken has bound nothing, so a change may mend it.
func (r *run) readBaseExpectations() {
	var err error
	r.baseExpected, err = readExpectations(*r.Base)
	if err != nil {
		r.baseExpected = expectations{}
		r.findings = append(r.findings, Finding{
			ID: codeUnreadable.id("expectations"), Code: codeUnreadable, Severity: Warning,
			Message: fmt.Sprintf("the base's claims cannot be read (%v); see that the change keeps them", err),
		})
	}
}

// failedClaims returns the findings of every claim that binds after, and marks those that are old.
func (r *run) failedClaims(ctx context.Context, before, after *target, top bool) ([]Finding, error) {
	if before != nil && top {
		var err error
		r.inherited, err = uncovered(ctx, r.baseExpected.claims, r.expected.claims, after)
		if err != nil {
			return nil, err
		}
		r.findings = slices.Concat(r.findings, droppedClaims(r.inherited), after.droppedCases(r.baseExpected.cases, r.expected.cases))
	}
	claims := slices.Concat(r.expected.claims, r.Claims)
	if !top {
		claims = thatApply(after, claims)
	}
	claims = append(claims, thatApply(after, r.inherited)...)
	if len(claims) == 0 {
		return nil, nil
	}
	found, assumed, err := after.failedClaims(ctx, claims)
	r.assume(assumed...)
	if err != nil || before == nil {
		return found, err
	}
	return found, r.markOldClaims(ctx, before, after, claims, found)
}

// markOldClaims marks the findings of claims that the base made too, and broke no less.
func (r *run) markOldClaims(ctx context.Context, before, after *target, claims []Claim, found []Finding) error {
	brought, err := uncovered(ctx, claims, slices.Concat(r.baseExpected.claims, r.Claims), after)
	if err != nil {
		return err
	}
	isNew := map[string]bool{}
	for _, claim := range brought {
		isNew[claimText(claim)] = true
	}
	claims = slices.DeleteFunc(slices.Clone(claims), func(c Claim) bool { return isNew[claimText(c)] })
	earlier, _, err := before.failedClaims(ctx, thatApply(before, claims))
	if err != nil {
		return inBase(err)
	}
	had := map[string]Severity{}
	for _, f := range earlier {
		had[f.ID] = f.Severity
	}
	for _, f := range found {
		worse := f.Witness != nil && (before.effectOfWitness(*f.Witness) > f.Witness.Effect || r.plainlyBreaks(after, *f.Witness))
		if had[f.ID] >= f.Severity && !worse {
			r.old[f.ID] = true
		} else {
			r.fresh[f.ID] = true
		}
	}
	return nil
}

// plainlyBreaks reports whether a witness is a call that one of the caller's own claims names.
func (r *run) plainlyBreaks(t *target, w Witness) bool {
	a, err := t.Actor(w.Agent)
	if err != nil {
		return false
	}
	requests, _ := a.Session.Requests(w.call())
	for _, claim := range r.Claims {
		names := func(resource string) bool { return t.Matches(claim.Resource, resource) }
		for _, request := range requests {
			if t.Matches(claim.Action, request.Action) && slices.ContainsFunc(request.Resources, names) {
				return true
			}
		}
	}
	return false
}

// thatApply returns claims without the agents that t lacks, and without those that are then about nothing in t.
func thatApply(t *target, claims []Claim) []Claim {
	var kept []Claim
	for _, claim := range claims {
		named := len(claim.Agents) > 0
		claim.Agents = slices.DeleteFunc(slices.Clone(claim.Agents), t.lacksAgent)
		if (!named || len(claim.Agents) > 0) && t.checkNames(claim) == nil {
			kept = append(kept, claim)
		}
	}
	return kept
}

// uncovered returns the claims that say something about t's agents which others do not say.
func uncovered(ctx context.Context, claims, others []Claim, t *target) ([]Claim, error) {
	stated := map[string]bool{}
	for _, other := range others {
		stated[claimText(other)] = true
	}
	var left []Claim
	for _, claim := range claims {
		if stated[claimText(claim)] {
			continue
		}
		agents := []string{""} // all of them
		if len(claim.Agents) > 0 {
			agents = claim.Agents
		}
		for _, agent := range agents {
			covered, err := covers(ctx, others, claim, agent, t)
			if err != nil {
				return nil, err
			}
			if !covered {
				left = append(left, claim)
				break
			}
		}
	}
	return left, nil
}

// covers reports whether claims say together all that one claim says of an agent, or of all agents for "".
func covers(ctx context.Context, claims []Claim, claim Claim, agent string, t *target) (bool, error) {
	rules := []rulespool.Rule{{Action: "*", Resource: "*", Effect: rulespool.Allow}}
	gone := t.lacksAgent(agent) // then the claim may follow it to its new name
	for _, c := range claims {
		if c.AtLeast >= claim.AtLeast && (len(c.Agents) == 0 || gone || slices.Contains(c.Agents, agent)) {
			rules = append(rules, rulespool.Rule{Action: c.Action, Resource: c.Resource, Effect: rulespool.Deny})
		}
	}
	const stepsPerClaim = 100
	if err := t.Budget.Spend(stepsPerClaim * len(claims)); err != nil {
		return false, err
	}
	_, open, err := analysis.Find(ctx, t.SnapshotOf(rules...), claim.Action, claim.Resource, rulespool.Allow)
	return !open, err
}
