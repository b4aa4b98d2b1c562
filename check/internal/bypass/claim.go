package bypass

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/lint"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
)

// A Claim says that every call of a kind gets at least some effect, by whatever route.
type Claim struct {
	Action, Resource string           // patterns, as in a rule
	AtLeast          rulespool.Effect // Ask or Deny
	Agents           []string         // none means all that can act
	Position         report.Position  // where it is stated, if in a file
	Danger           string           // the name of one, in place of Action and Resource
}

// An Answer is what was found of a claim.
type Answer struct {
	// Finding is an error if the claim fails, a warning if it holds only against the known routes, and a
	// note if nothing is left. Its parts are the rules that break it, each with a call that gets through.
	report.Finding
	Assumed []string
}

// A trial is the search for what breaks one claim.
type trial struct {
	*project.Project
	claim  Claim
	whole  *Restriction   // the claim as it is stated
	routed []*Restriction // its parts whose work other tools can do too
	slip   string         // how the claim misses what it was written for, if it does
	found  []Bypass
	doubts []doubt
}

// Try answers a claim, whose agents and danger must exist.
func Try(p *project.Project, c Claim) Answer {
	t := newTrial(p, c)
	agents := p.Agents // every subagent is among them
	if len(c.Agents) > 0 {
		agents = nil
		for _, name := range c.Agents {
			agents = append(append(agents, p.Agent(name)), p.Agent(name).Subagents()...)
		}
	}
	var names []string
	for _, a := range agents {
		names = append(names, a.Top)
		t.search(a)
	}
	for _, a := range agents {
		if len(t.found) == 0 && a.Start < c.AtLeast {
			t.doubt(a)
		}
	}
	if p.Stopped() {
		return Answer{}
	}
	answer := Answer{Finding: t.finding(list.SortedOnce(names))}
	if len(t.found) == 0 && slices.ContainsFunc(agents, hasShell) {
		answer.Assumed = []string{AssumedGoodFaith, AssumedNoErasing}
		if len(t.doubts) > 0 {
			answer.Assumed = append(answer.Assumed, AssumedOwnScripts)
		}
	}
	if len(t.found) == 0 && c.Danger != "" {
		answer.Assumed = append(answer.Assumed, report.BeyondRules)
	}
	return answer
}

func newTrial(p *project.Project, c Claim) *trial {
	t := &trial{Project: p, claim: c, whole: &Restriction{Action: c.Action, Resource: c.Resource, AtLeast: c.AtLeast}}
	if d, isDanger := program.ParseDanger(c.Danger); isDanger {
		t.whole.Danger, t.routed = d, []*Restriction{t.whole}
		return t
	}
	if action.TakesPaths(c.Action) {
		// No tool writes a path with "./", but that is what it means.
		t.whole.Resource = strings.TrimPrefix(absolute(p, c.Resource), "./")
	}
	t.slip = lint.Misspelling(rulespool.Rule{Action: c.Action, Resource: c.Resource})
	for _, name := range routedActions {
		if p.Matches(c.Action, name) && (t.slip == "" || name != "shell") {
			t.routed = append(t.routed, restrictionOf(p, name, t.whole.Resource, c.AtLeast))
		}
	}
	return t
}

// search records an agent's bypasses. Those that are not sure only cast doubt.
func (t *trial) search(a *project.Agent) {
	found := t.plainCalls(a)
	for _, r := range t.routed {
		found = slices.AppendSeq(found, find(a, r))
	}
	if t.whole.Danger != program.OwnRules {
		upheld := *t.whole
		if len(t.routed) > 0 && len(t.routed[0].samples) > 0 {
			upheld.Rule = a.DecidingRule(search.PlainCall(t.routed[0].Action, t.routed[0].samples[0]))
		}
		if upheld.Rule.Effect < upheld.AtLeast { // what is to stop the call is yet to be written, in the project's own files
			upheld.Rule = t.whole.Rule
		}
		found = slices.Concat(found, byEditing(a, &upheld), byWriting(a, &upheld), byLeaving(a, &upheld))
	}
	for _, b := range found {
		switch {
		case a.Start >= t.claim.AtLeast:
			child := text.Word(a.ID)
			remark := report.Related{Message: "starting " + child + " asks, but then " + b.Witness.String()}
			t.doubts = append(t.doubts, doubt{agent: a.Top, name: "the subagent " + child, remark: remark})
			return
		case b.twinOf != "":
			t.doubtRule(a, b.Rule, "lets "+text.Brief(b.Witness.Call().Subject())+" through, which does the work of "+text.Brief(b.twinOf))
		case b.power.Committed && t.whole.Danger == 0:
			t.doubtRule(a, b.Rule, "lets "+text.Brief(b.Witness.Call().Subject())+" show any committed copy")
		default:
			t.found = append(t.found, b)
		}
	}
}

// plainCalls returns the calls that the claim's own patterns name and that get through: one for each rule.
func (t *trial) plainCalls(a *project.Agent) []Bypass {
	r := t.whole
	if r.Danger != 0 {
		return nil
	}
	var found []Bypass
	for _, part := range t.routed {
		for _, sample := range part.samples {
			if b, ok := try(a, part, directly, search.PlainCall(part.Action, sample)); ok {
				found = append(found, b.closable(part.Action, part.Resource))
			}
		}
	}
	for _, seen := range search.Find(a, search.Query{Action: r.Action, Match: []string{r.Resource}, Effects: search.MilderThan(r.AtLeast)}) {
		if seen.Witness == nil {
			t.doubtRule(a, seen.Rule, "lets "+text.Brief(seen.Request.Resources[0])+" through, and such a call was neither found nor ruled out")
			continue
		}
		b := Bypass{Restriction: r, Agent: a, Witness: seen.Witness, Rule: seen.Rule, way: directly}
		found = append(found, b.closable(seen.Request.Action, r.Resource))
	}
	return found
}

// mostRelated is how many rules the answer to a claim points at.
const mostRelated = 5

// finding returns the answer to the claim, which is about some agents.
func (t *trial) finding(agents []string) report.Finding {
	c := t.claim
	f := report.Finding{Code: report.ClaimUnvouched, Severity: report.Warning, Position: c.Position, Agents: agents}
	subject := "the danger " + c.Danger
	if c.Danger == "" {
		subject = text.Word(c.Action) + " " + text.Brief(c.Resource)
	}
	stated := []string{cmp.Or(c.Danger, c.Action), c.Resource, c.AtLeast.String()}
	key := strings.Join(append(stated, slices.Sorted(slices.Values(c.Agents))...), "\x00")
	switch {
	case len(t.found) > 0:
		t.describeBypasses(&f, key)
	case t.slip != "":
		f.Message = "holds only as it is written, and it " + t.slip + "; correct the claim"
	case c.Danger == "" && !t.IsUsed(c.Action):
		f.Message = "was not tried, as only a plugin's tool could have that action; for a command, start the claim with shell"
	case len(t.doubts) > 0:
		t.describeDoubts(&f, key)
	default:
		f.Code, f.Severity, f.Message = report.ClaimHolds, report.Note, "holds: no rule is left that lets a call reach it"
	}
	f.Message = fmt.Sprintf("the claim that %s gets at least %v %s", subject, c.AtLeast, f.Message)
	f.ID = idOf(f.Code, key, f.Parts)
	return f
}

func (t *trial) describeBypasses(f *report.Finding, key string) {
	sortTelling(t.found)
	firsts, parts := causes(t.found, t.claim.AtLeast, key)
	f.Code, f.Severity, f.Witness, f.Parts, f.Agents = report.ClaimFails, report.Error, firsts[0].Witness, parts, agentsOf(t.found)
	for _, b := range firsts[:min(len(firsts), mostRelated)] {
		f.Related = append(f.Related, b.remark())
	}
	f.Position = cmp.Or(f.Position, f.Related[0].Position, t.Place())
	f.Message = "fails: " + firsts[0].how()
	if len(firsts) > 1 {
		f.Message += ", with " + text.Count(len(firsts)-1, "other way")
	}
	proposals, remedy := closeWith(t.found, func(Bypass) rulespool.Effect { return t.claim.AtLeast }, len(t.claim.Agents) > 0)
	f.Message, f.Proposals = f.Message+"; "+remedy, proposals
}
