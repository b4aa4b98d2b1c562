package check

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/change"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file compares the rulespool.jsonc of a change with that of its base.

func claimText(c Claim) string {
	s := fmt.Sprintf("the claim that %s is at least %v", c.subject(), c.AtLeast)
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
			ID: project.ID(report.ClaimDropped, claimText(claim)), Code: report.ClaimDropped, Severity: Error,
			Message:  claimText(claim) + " is dropped or weakened; put it back, or accept this with -accept REASON",
			Position: Position{File: claim.Position.File}, Related: []Related{{Position: claim.Position, Message: "before, it stood here"}},
		})
	}
	return findings
}

// droppedCases returns a warning for each case that expected an ask or a deny, and is gone or expects less.
// If its call is treated less strictly too, that is an error of its own. A case may follow its agent to a new name.
func droppedCases(p *project.Project, before, after expectations) []Finding {
	type key struct {
		agent, tool, subject string
		anyAgent             bool
	}
	expected := map[key]rulespool.Effect{}
	for _, c := range after.cases {
		tool, subject := c.call.Tool, c.call.Subject()
		for _, k := range []key{{c.agent, tool, subject, false}, {"", tool, subject, true}} {
			expected[k] = max(expected[k], c.expect)
		}
	}
	var findings []Finding
	for _, c := range before.cases {
		k := key{c.agent, c.call.Tool, c.call.Subject(), false}
		if lacksAgent(p, c.agent) {
			k.agent, k.anyAgent = "", true
		}
		if c.expect != rulespool.Allow && expected[k] < c.expect {
			findings = append(findings, Finding{
				ID: project.ID(report.CaseDropped, caseText(c)), Code: report.CaseDropped, Severity: Warning,
				Message:  caseText(c) + " is dropped or weakened; keep it unless that is meant",
				Position: Position{File: c.position.File}, Related: []Related{{Position: c.position, Message: "before, it stood here"}},
			})
		}
	}
	return findings
}

// diffExpectations returns how the two sides' rulespool.jsonc differ.
func diffExpectations(p *project.Project, was, now expectations) []Finding {
	findings := append(droppedClaims(uncovered(p, was.claims, now.claims)), droppedCases(p, was, now)...)
	note := func(code Code, at Position, message string) {
		findings = append(findings, change.Note(code, at, message))
	}
	for _, claim := range uncovered(p, now.claims, was.claims) {
		note(report.Tightened, claim.Position, claimText(claim)+" is new")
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
			note(report.Changed, c.position, caseText(c)+" is new")
		}
	}
	for _, w := range now.waivers {
		if !had[w.id] {
			note(report.Changed, w.position, "the waiver of "+text.Word(w.id)+" is new")
		}
	}
	for _, code := range now.ignored {
		if !slices.Contains(was.ignored, code) {
			note(report.Changed, Position{File: ExpectationsFile}, "the code "+string(code)+" is now ignored")
		}
	}
	return findings
}

// readBaseExpectations reads the base's file. One that is broken has bound nothing, so a change may mend it.
func (r *run) readBaseExpectations() {
	var err error
	r.baseExpected, err = readExpectations(*r.Before)
	if err != nil {
		r.add(Finding{
			ID: project.ID(report.Unreadable, "expectations"), Code: report.Unreadable, Severity: Warning,
			Message: fmt.Sprintf("the base's claims cannot be read (%v); see that the change keeps them", err),
		}, false)
	}
}

// uncovered returns the claims that say something about the agents of p which others do not say.
func uncovered(p *project.Project, claims, others []Claim) []Claim {
	stated := map[string]bool{}
	for _, other := range others {
		stated[claimText(other)] = true
	}
	p.Spend(len(others))
	return list.Filter(claims, func(claim Claim) bool {
		agents := claim.Agents
		if len(agents) == 0 {
			agents = []string{""} // all of them
		}
		return !stated[claimText(claim)] && slices.ContainsFunc(agents, func(agent string) bool { return !covers(p, others, claim, agent) })
	})
}

// covers reports whether claims say together all that one claim says of an agent, or of all agents for "".
func covers(p *project.Project, claims []Claim, claim Claim, agent string) bool {
	rules := []opencode.Rule{{Rule: rulespool.Rule{Action: "*", Resource: "*", Effect: rulespool.Allow}}}
	gone := lacksAgent(p, agent) // then the claim may follow it to its new name
	for _, c := range claims {
		if c.AtLeast >= claim.AtLeast && (len(c.Agents) == 0 || gone || slices.Contains(c.Agents, agent)) && c.Danger == claim.Danger {
			if c.Danger != "" {
				return true
			}
			rules = append(rules, opencode.Rule{Rule: rulespool.Rule{Action: c.Action, Resource: c.Resource, Effect: rulespool.Deny}})
		}
	}
	if p.Stopped() || claim.Danger != "" {
		return false
	}
	_, open, err := analysis.Find(p.Context(), p.NewList(rules).Snapshot, claim.Action, claim.Resource, rulespool.Allow)
	return !p.Fail(err) && !open
}
