package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The codes of what a change takes out of rulespool.jsonc.
const (
	codeClaimDropped Code = "claim-dropped"
	codeCaseDropped  Code = "case-dropped"
)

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
// If its call is treated less strictly too, that is an error of its own. A case may follow its agent to a new name.
func (t *target) droppedCases(before, after []expectedCall) []Finding {
	type key struct {
		agent, tool, subject string
		anyAgent             bool
	}
	expected := map[key]rulespool.Effect{}
	for _, c := range after {
		tool, subject := c.call.Tool, c.call.Subject()
		for _, k := range []key{{c.agent, tool, subject, false}, {"", tool, subject, true}} {
			expected[k] = max(expected[k], c.expect)
		}
	}
	var findings []Finding
	for _, c := range before {
		k := key{c.agent, c.call.Tool, c.call.Subject(), false}
		if t.lacksAgent(c.agent) {
			k.agent, k.anyAgent = "", true
		}
		if c.expect != rulespool.Allow && expected[k] < c.expect {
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
	findings := append(droppedClaims(dropped), after.droppedCases(was.cases, now.cases)...)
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
