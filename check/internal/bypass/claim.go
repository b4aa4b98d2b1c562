package bypass

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/lint"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// A Claim says that every call of a kind gets at least some effect, by whatever route.
type Claim struct {
	Action, Resource string           // patterns, as in a rule
	AtLeast          rulespool.Effect // Ask or Deny
	Agents           []string         // none means all that can act
	Position         report.Position  // where it is stated, if in a file
}

// An Answer is what was found of a claim.
type Answer struct {
	// Finding is an error if the claim fails, a warning if it holds only against the known routes, and a
	// note if nothing is left. Its parts are the rules that break it, each with a call that gets through.
	report.Finding
	Assumed []string
}

// Try answers a claim, whose agents must exist.
func Try(p *project.Project, c Claim) Answer {
	s := scoutOf(p)
	tried := s.Try(rulespool.Rule{Action: c.Action, Resource: c.Resource, Effect: c.AtLeast}, c.Agents)
	if s.Stopped() {
		return Answer{}
	}
	answer := Answer{Finding: s.claimFinding(c, tried)}
	if len(tried.Leaks) == 0 && tried.HasShell {
		answer.Assumed = []string{AssumedGoodFaith, AssumedNoErasing}
		if len(tried.Doubts) > 0 {
			answer.Assumed = append(answer.Assumed, AssumedOwnScripts)
		}
	}
	return answer
}

// part returns the part of a claim's finding that one rule causes.
func (t *Scout) part(claim string, r opencode.Rule, how string) report.Part {
	id := project.ID(report.ClaimFails, claim, r.Agent, t.AsWritten(r.Rule).String(), how)
	return report.Part{ID: id, Content: id}
}

func (c Claim) subject() string { return text.Word(c.Action) + " " + text.Brief(c.Resource) }

// maxRelated is how many rules a finding points at, beside its own.
const maxRelated = 5

// claimFinding returns the answer to a claim that has been tried.
func (t *Scout) claimFinding(c Claim, tried *Trial) report.Finding {
	f := report.Finding{Position: c.Position}
	key := append([]string{c.Action, c.Resource, c.AtLeast.String()}, slices.Sorted(slices.Values(c.Agents))...)
	claim := strings.Join(key, "\x00")
	switch slip := lint.Misspelling(rulespool.Rule{Action: c.Action, Resource: c.Resource}); {
	case len(tried.Leaks) > 0:
		t.describeLeaks(&f, tried, len(c.Agents) > 0)
		for _, l := range tried.Causes() {
			part := t.part(claim, l.rule, strconv.Itoa(int(l.way)))
			part.Witness, part.Meant = l.Witness, c.AtLeast
			f.Parts = append(f.Parts, part)
		}
	case slip != "":
		f.Code, f.Severity, f.Agents = report.ClaimUnvouched, report.Warning, tried.Agents
		f.Message = "holds only as it is written, and it " + slip + "; correct the claim"
	case !t.IsUsed(c.Action):
		f.Code, f.Severity, f.Agents = report.ClaimUnvouched, report.Warning, tried.Agents
		f.Message = "was not tried, as only a plugin's tool could have that action; for a command, start the claim with shell"
	case len(tried.Doubts) > 0:
		t.describeDoubts(&f, tried.Doubts)
		for _, d := range tried.Doubts {
			f.Parts = append(f.Parts, t.part(claim, d.rule, d.Name))
		}
	default:
		f.Code, f.Severity, f.Agents = report.ClaimHolds, report.Note, tried.Agents
		f.Message = "holds: no rule is left that lets a call reach it"
	}
	f.Message = fmt.Sprintf("the claim that %s gets at least %v %s", c.subject(), c.AtLeast, f.Message)
	f.Agents = list.SortedOnce(f.Agents)
	var causes []string // so that a waiver covers only the rules that were reviewed
	for _, part := range f.Parts {
		causes = append(causes, part.ID)
	}
	f.ID = project.ID(f.Code, append(key, list.SortedOnce(causes)...)...)
	return f
}

func (t *Scout) describeLeaks(f *report.Finding, tried *Trial, forAgent bool) {
	first, causes := tried.Leaks[0], tried.Causes()
	f.Code, f.Severity, f.Witness = report.ClaimFails, report.Error, first.Witness
	for _, l := range tried.Leaks {
		f.Agents = append(f.Agents, l.Actor.Top)
	}
	for _, l := range causes[:min(len(causes), maxRelated)] {
		f.Related = append(f.Related, l.Remark())
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position, t.Position(tried.Upheld.Origin))
	f.Message = "fails: " + first.How()
	if len(causes) > 1 {
		f.Message += ", with " + text.Count(len(causes)-1, "other way")
	}
	intents, remedy := tried.Mend(tried.Leaks, forAgent)
	f.Message, f.Proposals = f.Message+"; "+remedy, intents
}

func (t *Scout) describeDoubts(f *report.Finding, doubts []Doubt) {
	f.Code, f.Severity = report.ClaimUnvouched, report.Warning
	var names []string
	seen := map[string]bool{}
	for _, d := range doubts {
		f.Agents = append(f.Agents, d.Agent)
		if seen[d.Name] {
			continue
		}
		seen[d.Name] = true
		related := d.Remark
		if w := d.Behind; w != nil {
			related.Message += ", but then " + w.String()
		}
		names, f.Related = append(names, d.Name), append(f.Related, related)
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position)
	f.Message = "holds against the known routes, but nothing vouches for " + text.Few(names) +
		"; if that is not trusted, allow less"
}
