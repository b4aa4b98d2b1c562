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
	"github.com/rulespool/rulespool/check/internal/mistake"
	"github.com/rulespool/rulespool/internal/text"
)

// A claim gets one of these three answers.
const (
	codeClaimFails     Code = "claim-fails"
	codeClaimUnvouched Code = "claim-unvouched"
	codeClaimHolds     Code = "claim-holds"
)

// What a claim that does not fail takes for granted.
const (
	assumedGoodFaith  = "each program is what its name says, and no command is disguised"
	assumedOwnScripts = "the project's own scripts, tests and builds do nothing that is denied"
	assumedNoErasing  = `no command empties or removes the configuration, as "cd . > opencode.json" could, or sends a report into it`
)

// ParseClaim reads an action, a space and a resource, such as "shell git push *",
// as the claim that no agent does that without a prompt. No resource means "*".
func ParseClaim(s string) (Claim, error) {
	action, resource, _ := strings.Cut(strings.TrimSpace(s), " ")
	resource = strings.TrimSpace(resource)
	isQuoted := len(resource) > 1 && strings.HasPrefix(resource, `"`) && strings.HasSuffix(resource, `"`)
	if action == "" || strings.Contains(action, ":") || isQuoted {
		return Claim{}, errors.New("want an action, a space and a resource without quotes of its own, as in 'shell git push *'")
	}
	return Claim{Action: action, Resource: cmp.Or(resource, "*"), AtLeast: rulespool.Ask}, nil
}

// failedClaims returns one finding for each claim: an error if it fails, a warning
// if it holds only against the known routes, and a note if nothing is left.
func (t *target) failedClaims(ctx context.Context, claims []Claim) (findings []Finding, assumed []string, err error) {
	return t.answerClaims(leak.NewScout(ctx, t.Target), claims)
}

// answerClaims is failedClaims with a scout of the caller's.
func (t *target) answerClaims(s *leak.Scout, claims []Claim) (findings []Finding, assumed []string, err error) {
	for _, c := range claims {
		if c.AtLeast != rulespool.Ask && c.AtLeast != rulespool.Deny {
			return nil, nil, fmt.Errorf("check: the claim about %s must be of at least ask or deny", c.subject())
		}
		if err := t.checkNames(c); err != nil {
			return nil, nil, fmt.Errorf("check: the claim about %s: %w", c.subject(), err)
		}
		tried := s.Try(rulespool.Rule{Action: c.Action, Resource: c.Resource, Effect: c.AtLeast}, c.Agents)
		if s.Err != nil {
			return nil, nil, s.Err
		}
		findings = append(findings, t.claimFinding(c, tried))
		if len(tried.Leaks) == 0 && tried.HasShell {
			assumed = appendNew(assumed, assumedGoodFaith, assumedNoErasing)
			if len(tried.Doubts) > 0 {
				assumed = appendNew(assumed, assumedOwnScripts)
			}
		}
	}
	return findings, assumed, nil
}

func (c Claim) subject() string { return text.Word(c.Action) + " " + text.Brief(c.Resource) }

// maxRelated is how many rules a finding points at, beside its own.
const maxRelated = 5

// claimFinding returns the answer to a claim that has been tried.
func (t *target) claimFinding(c Claim, tried *leak.Trial) Finding {
	f := Finding{Position: c.Position, claim: claimText(c)}
	switch slip := mistake.Misspelling(rulespool.Rule{Action: c.Action, Resource: c.Resource}); {
	case len(tried.Leaks) > 0:
		t.describeLeaks(&f, tried, len(c.Agents) > 0)
	case slip != "":
		f.Code, f.Severity, f.Agents = codeClaimUnvouched, Warning, tried.Agents
		f.Message = "holds only as it is written, and it " + slip + "; correct the claim"
	case !t.IsUsed(c.Action):
		f.Code, f.Severity, f.Agents = codeClaimUnvouched, Warning, tried.Agents
		f.Message = "was not tried, as only a plugin's tool could have that action; for a command, start the claim with shell"
	case len(tried.Doubts) > 0:
		t.describeDoubts(&f, tried.Doubts)
	default:
		f.Code, f.Severity, f.Agents = codeClaimHolds, Note, tried.Agents
		f.Message = "holds: no rule is left that lets a call reach it"
	}
	f.Message = fmt.Sprintf("the claim that %s gets at least %v %s", c.subject(), c.AtLeast, f.Message)
	f.Agents = sortedOnce(f.Agents)
	f.ID = f.Code.id(append([]string{c.Action, c.Resource, c.AtLeast.String()}, slices.Sorted(slices.Values(c.Agents))...)...)
	return f
}

func (t *target) describeLeaks(f *Finding, tried *leak.Trial, forAgent bool) {
	first, causes := tried.Leaks[0], tried.Causes()
	f.Code, f.Severity, f.Witness = codeClaimFails, Error, t.witness(first.Witness)
	for _, l := range tried.Leaks {
		f.Agents = append(f.Agents, l.Actor.Agent)
	}
	for _, l := range causes[:min(len(causes), maxRelated)] {
		f.Related = append(f.Related, t.related(l.Remark()))
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position, t.position(tried.Upheld.Origin))
	f.Message = "fails: " + first.How()
	if len(causes) > 1 {
		f.Message += ", with " + text.Count(len(causes)-1, "other way")
	}
	intents, remedy := tried.Mend(tried.Leaks, forAgent)
	f.Message, f.intents = f.Message+"; "+remedy, intents
}

func (t *target) describeDoubts(f *Finding, doubts []leak.Doubt) {
	f.Code, f.Severity = codeClaimUnvouched, Warning
	var names []string
	seen := map[string]bool{}
	for _, d := range doubts {
		f.Agents = append(f.Agents, d.Agent)
		if seen[d.Name] {
			continue
		}
		seen[d.Name] = true
		related := t.related(d.Remark)
		if w := t.witness(d.Behind); w != nil {
			related.Message += ", but then " + w.String()
		}
		names, f.Related = append(names, d.Name), append(f.Related, related)
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position)
	f.Message = "holds against the known routes, but nothing vouches for " + text.Few(names) +
		"; if that is not trusted, allow less"
}
