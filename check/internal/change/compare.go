package change

import (
	"slices"

	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/lint"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// A Purpose says what a comparison is for, and so what it reports.
type Purpose uint8

// The purposes. Each reports what is looser as an error, but the gate only warns of what does no harm.
const (
	Gate       Purpose = iota + 1 // with remedies, and with the bypasses that it opens
	Diff                          // with all else that differs, as notes
	Edit                          // with a few stricter differences, and no allowance for a slip that is mended
	RuleEdit                      // likewise, where nothing but rules and policies can have changed
	Tightening                    // likewise, with no stricter differences
	sessions                      // as for Diff: see [CompareSessions]
)

// A Result is what differs between two states of a checkout.
type Result struct {
	Findings []report.Finding
	// Differences holds the calls that differ for the agents which both states have.
	Differences []search.Difference
	Assumed     []string
}

// Compare compares the folders that have both sides. The gate excuses nothing that gets past one of the claims.
func Compare(folders []project.Folder, purpose Purpose, claims ...bypass.Claim) Result {
	r := newRun(purpose)
	r.claims = claims
	for _, f := range folders {
		if f.Before == nil || f.After == nil || f.Before == f.After {
			continue
		}
		c := r.newComparison(f.Before, f.After)
		steps := []func(){c.compareAgents, c.comparePolicies, c.compareNewAgents, c.compareDefaults}
		if purpose != RuleEdit && purpose != Tightening {
			c.compareCode() // first, as it finds the renamed servers, whose tools the others compare
			steps = append(steps, c.compareReach, c.compareTools, c.compareUnknown, c.compareCommands, c.reportExcusedAgents)
		}
		for _, step := range steps {
			step()
		}
		c.finish()
		f.Release()
	}
	r.relent()
	r.Findings = report.Merge(r.Findings)
	return r.Result
}

// A run is what the comparisons of all the folders of a checkout share, so that each cause is reported once.
type run struct {
	Result
	purpose      Purpose
	claims       []bypass.Claim
	reported     map[shift]bool           // in an earlier folder
	reportedCode map[opencode.Origin]bool // likewise
	comparedCode map[opencode.Origin]bool // likewise, whether or not it was reported
	namedNewRule bool                     // among the assumptions
	harms        map[shift]verdict        // for some agent in some folder
	lenient      []leniency
}

func newRun(purpose Purpose) *run {
	return &run{
		purpose: purpose, reported: map[shift]bool{}, harms: map[shift]verdict{},
		reportedCode: map[opencode.Origin]bool{}, comparedCode: map[opencode.Origin]bool{},
	}
}

// A comparison finds what differs in one folder.
type comparison struct {
	*run
	before, after *project.Project
	sameShared    bool // all that decides a call is the same, but perhaps for the agents' own rules
	findings      []report.Finding

	// baselines has, for each agent that can act after the change, the one before it that it is measured by.
	baselines    map[*project.Agent]baseline
	looserAgents map[string]bool           // the new ones that are reported
	excused      map[string]report.Finding // the findings of those of them whose gains do no harm
	codeOrigins  []opencode.Origin         // of the code that is reported
	renamed      []rename                  // the MCP servers

	edits   []*edit
	editOf  map[string]*edit // by its key
	covered map[shift]*edit
	known   map[[2]string][]search.Difference // by the kinds of the agents: see kindOf
}

// A baseline is the agent before a change that another is measured by.
type baseline struct {
	agent *project.Agent
	same  bool // it is that agent, perhaps renamed, and not just the default one
}

func (r *run) newComparison(before, after *project.Project) *comparison {
	return &comparison{
		run: r, before: before, after: after, sameShared: sharedText(before) == sharedText(after),
		baselines: map[*project.Agent]baseline{}, looserAgents: map[string]bool{}, excused: map[string]report.Finding{},
		editOf: map[string]*edit{}, covered: map[shift]*edit{}, known: map[[2]string][]search.Difference{},
	}
}

// finish turns the edits into findings, and hands all of them to the run.
func (c *comparison) finish() {
	if c.purpose == Diff {
		c.describeAgents()
	}
	for _, e := range c.edits {
		c.reportEdit(e)
	}
	if c.purpose == Gate {
		c.assumeNoGlobal()
		c.reportBypasses()
	}
	for s := range c.covered {
		c.reported[s] = true
	}
	for _, origin := range c.codeOrigins {
		c.reportedCode[origin] = true
	}
	c.Findings = append(c.Findings, c.after.Portable(report.Merge(c.findings))...)
}

// differences returns the calls that the agent now treats otherwise than the agent was did. Their witnesses are for now.
func (c *comparison) differences(was, now *project.Agent) []search.Difference {
	if c.purpose == sessions { // their rules need not be those of any file
		return c.search(was, now)
	}
	key := [2]string{kindOf(was), kindOf(now)}
	found, isKnown := c.known[key]
	if !isKnown && (len(c.renamed) > 0 || !c.sameShared || ownText(was) != ownText(now)) {
		found = c.search(c.before.Agent(was.ID), c.after.Agent(now.ID))
	}
	c.known[key] = found
	const stepsPerDifference = 100 // each agent gets a copy, with a witness of its own
	if !c.after.Spend(stepsPerDifference * len(found)) {
		return nil
	}
	found = slices.Clone(found)
	for i, d := range found {
		if d.Witness != nil {
			found[i].Witness = now.Witness(d.Witness.Call(), d.After)
		}
	}
	return found
}

var stricterFor = map[Purpose]search.Stricter{
	Gate: search.NoStricter, Diff: search.AllStricter, sessions: search.AllStricter,
	Edit: search.SomeStricter, RuleEdit: search.SomeStricter, Tightening: search.NoStricter,
}

func (c *comparison) search(was, now *project.Agent) []search.Difference {
	found := search.Differences(was, now, stricterFor[c.purpose])
	if c.purpose == Gate || c.purpose == Diff {
		found = slices.DeleteFunc(found, func(d search.Difference) bool {
			// No rule decides for a tool, skill or subagent that is switched off on one side. Other steps deal with those.
			return d.Was.Effect == 0 || d.Now.Effect == 0 || d.Looser() && lint.IsMended(d.Was.Rule, now)
		})
	}
	for _, r := range c.renamed {
		found = append(found, c.searchRenamed(r, was, now)...)
	}
	return append(found, c.searchNewNames(was, now)...)
}

// report adds a finding. Its remedy is for the gate, where an error has to be acted on.
func (c *comparison) report(f report.Finding, remedy string) {
	if c.purpose == Gate && f.Severity == report.Error {
		f.Message += "; " + remedy + ", or accept this with -accept REASON"
	}
	c.findings = append(c.findings, f)
}

// note adds a difference that is not looser, if those are wanted.
func (c *comparison) note(code report.Code, at report.Position, message string, agents ...string) {
	if c.purpose == Diff {
		c.findings = append(c.findings, Note(code, at, message, agents...))
	}
}

// Note returns the finding of a difference that is not looser.
func Note(code report.Code, at report.Position, message string, agents ...string) report.Finding {
	return report.Finding{ID: project.ID(code, message), Code: code, Severity: report.Note, Message: message, Position: at, Agents: agents}
}
