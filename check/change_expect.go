package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The codes of what a change takes out of rulespool.jsonc.
const (
	codeClaimDropped Code = "claim-dropped"
	codeCaseDropped  Code = "case-dropped"
)

// readBaseExpectations reads the base's file. One that is broken has bound nothing, so a change may mend it.
func (r *run) readBaseExpectations() {
	var err error
	if r.wanted, err = readExpectations(*r.Base); err != nil {
		r.wanted = expectations{}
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
		if r.inherited, err = uncovered(ctx, r.wanted.claims, r.want.claims, after); err != nil {
			return nil, err
		}
		r.findings = slices.Concat(r.findings, droppedClaims(r.inherited), droppedCases(r.wanted.cases, r.want.cases))
	}
	claims := slices.Concat(r.want.claims, r.Claims)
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
	brought, err := uncovered(ctx, claims, slices.Concat(r.wanted.claims, r.Claims), after)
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
		claim.Agents = slices.DeleteFunc(slices.Clone(claim.Agents), func(id string) bool {
			_, err := t.Project.Agent(id)
			return err != nil
		})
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
	_, err := t.Project.Agent(agent)
	gone := agent != "" && err != nil // then the claim may follow it to its new name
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

func claimText(c Claim) string {
	s := fmt.Sprintf("the claim that %s %s is at least %v", text.Word(c.Action), text.Quote(c.Resource), c.AtLeast)
	agents := make([]string, len(c.Agents))
	for i, agent := range slices.Sorted(slices.Values(c.Agents)) {
		agents[i] = text.Word(agent)
	}
	if len(agents) > 0 {
		s += " for " + text.List(agents, "and")
	}
	return s
}

func caseText(c expectedCall) string {
	s := fmt.Sprintf("the case that %s %s is %v", text.Word(c.call.Tool), text.Quote(c.call.Subject()), c.expect)
	if c.agent != "" {
		s += " for " + text.Word(c.agent)
	}
	return s
}

func droppedClaims(claims []Claim) []Finding {
	var findings []Finding
	for _, claim := range claims {
		findings = append(findings, Finding{
			ID: codeClaimDropped.id(claimText(claim)), Code: codeClaimDropped, Severity: Error,
			Message:  claimText(claim) + " is dropped or weakened; put it back, or accept this with a waiver",
			Position: Position{File: claim.Position.File}, Related: []Related{{claim.Position, "before, it stood here"}},
		})
	}
	return findings
}

// droppedCases returns a warning for each case that expected an ask or a deny, and is gone or expects less.
// If its call is treated less strictly too, that is an error of its own.
func droppedCases(before, after []expectedCall) []Finding {
	call := func(c expectedCall) string { return fmt.Sprintf("%q %q %q", c.agent, c.call.Tool, c.call.Subject()) }
	expected := map[string]rulespool.Effect{}
	for _, c := range after {
		expected[call(c)] = max(expected[call(c)], c.expect)
	}
	var findings []Finding
	for _, c := range before {
		if c.expect != rulespool.Allow && expected[call(c)] < c.expect {
			findings = append(findings, Finding{
				ID: codeCaseDropped.id(caseText(c)), Code: codeCaseDropped, Severity: Warning,
				Message:  caseText(c) + " is dropped or weakened; keep it unless that is meant",
				Position: Position{File: c.position.File}, Related: []Related{{c.position, "before, it stood here"}},
			})
		}
	}
	return findings
}

// diffExpectations returns how the two sides' rulespool.jsonc differ.
func diffExpectations(ctx context.Context, before opencode.Host, after *target) ([]Finding, error) {
	was, err := readExpectations(before)
	if err != nil {
		return nil, inBase(err)
	}
	now, err := readExpectations(after.Host)
	if err != nil {
		return nil, err
	}
	dropped, err := uncovered(ctx, was.claims, now.claims, after)
	if err != nil {
		return nil, err
	}
	added, err := uncovered(ctx, now.claims, was.claims, after)
	if err != nil {
		return nil, err
	}
	findings := append(droppedClaims(dropped), droppedCases(was.cases, now.cases)...)
	note := func(code Code, at Position, message string) { findings = append(findings, newNote(code, at, message)) }
	for _, claim := range added {
		note(codeTightened, claim.Position, claimText(claim)+" is new")
	}
	had := map[string]bool{}
	for _, c := range was.cases {
		had[caseText(c)] = true
	}
	for _, w := range was.waivers {
		had[w.id] = true
	}
	for _, c := range now.cases {
		if !had[caseText(c)] {
			note(codeChanged, c.position, caseText(c)+" is new")
		}
	}
	for _, w := range now.waivers {
		if !had[w.id] {
			note(codeChanged, w.position, "the waiver of "+text.Word(w.id)+" is new")
		}
	}
	return findings, nil
}
