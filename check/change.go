package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/check/internal/mistake"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

// The codes of what a change loosens. Each is an error, but for the last two.
const (
	codeLoosened      Code = "loosened"
	codeLooserAgent   Code = "looser-agent"
	codeLooserDefault Code = "looser-default"
	codeWiderReach    Code = "wider-reach"
	codeToolOn        Code = "tool-switched-on"
	codeNewCode       Code = "new-code"
	codeNewOutside    Code = "new-outside"
	codeRemoteServer  Code = "new-remote-server"
	codeLooserCommand Code = "looser-command"
)

// The codes of the other differences, which only [Diff] gives. Each is a note.
const (
	codeTightened Code = "tightened"
	codeChanged   Code = "changed"
)

// A comparison finds what differs between two projects in one directory.
type comparison struct {
	before, after *version
	*ledger
	findings []Finding

	// baselines has, for each agent that can act after the change, the one before it that it is measured by.
	baselines    map[string]baseline
	known        map[[2]profile][]search.Difference // by the profiles that were compared
	looserAgents map[string]bool                    // the new ones that are reported
	codeOrigins  []opencode.Origin                  // of the code that is reported
	renamed      []rename                           // the MCP servers
	edits        []*edit
	editOf       map[string]*edit // by its key
	covered      map[shift]*edit
}

// A baseline is the agent before a change that another is measured by.
type baseline struct {
	agent string
	same  bool // it is that agent, perhaps renamed, and not just the default one
}

// compare returns what is looser in after than in before, and the code that is new.
func compare(ctx context.Context, before, after *target) ([]Finding, error) {
	l := newLedger()
	l.literal = true
	return l.compare(ctx, before, after)
}

func (l *ledger) compare(ctx context.Context, before, after *target) ([]Finding, error) {
	c := &comparison{
		before: newVersion(before), after: newVersion(after), ledger: l,
		baselines: map[string]baseline{}, known: map[[2]profile][]search.Difference{},
		editOf: map[string]*edit{}, covered: map[shift]*edit{}, looserAgents: map[string]bool{},
	}
	if err := c.afford(); err != nil {
		return nil, err
	}
	steps := []func(context.Context) error{
		c.compareCode, // it finds the renamed servers, whose tools the others compare
		c.compareAgents, c.comparePolicies, c.compareNewAgents, c.compareDefaults, c.compareReach,
		c.compareTools, c.compareUnknown, c.compareCommands,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if c.bothWays {
		c.describeAgents()
	}
	for _, e := range c.edits {
		c.findings = append(c.findings, c.editFinding(e))
	}
	for s := range c.covered {
		c.reported[s] = true
	}
	for _, origin := range c.codeOrigins {
		c.reportedCode[origin] = true
	}
	return merge(c.findings), nil
}

// afford refuses at once a comparison that is sure to be too large.
func (c *comparison) afford() error {
	if c.before.shared == c.after.shared {
		return nil
	}
	if max(c.before.sharedRules(), c.after.sharedRules()) > maxSharedRules {
		return errSharedRules
	}
	work := c.work
	for _, agent := range c.after.DistinctAgents() {
		if _, existed := c.before.byID[agent]; existed {
			work += c.before.size(agent) + c.after.size(agent)
		}
	}
	if work > maxWork {
		return errWork
	}
	return nil
}

// differences returns the calls that the agent now treats otherwise than the agent was did.
// Their witnesses are for now, at the top level.
func (c *comparison) differences(ctx context.Context, was, now string) ([]search.Difference, error) {
	key := [2]profile{c.before.profile(was), c.after.profile(now)}
	found, ok := c.known[key]
	if !ok && (len(c.renamed) > 0 || c.before.shared != c.after.shared ||
		c.before.fingerprintOwn(was) != c.after.fingerprintOwn(now)) {
		var err error
		found, err = c.search(ctx, was, now)
		if err != nil {
			return nil, err
		}
	}
	c.known[key] = found
	found = slices.Clone(found)
	for i := range found {
		found[i].Witness.Agent = now
	}
	return found, c.spend(len(found) / 2)
}

func (c *comparison) search(ctx context.Context, was, now string) ([]search.Difference, error) {
	if err := c.spend(c.before.size(was) + c.after.size(now)); err != nil {
		return nil, err
	}
	a, err := c.before.Actor(was)
	if err != nil {
		return nil, err
	}
	b, err := c.after.Actor(now)
	if err != nil {
		return nil, err
	}
	stricter := search.NoStricter
	if c.bothWays {
		stricter = search.AllStricter
	}
	found, err := search.Differences(ctx, c.before.Target, c.after.Target, a, b, stricter)
	if err != nil {
		return nil, err
	}
	// No rule decides for a tool, skill or subagent that is switched off on one side. Other steps deal with those.
	found = slices.DeleteFunc(found, func(d search.Difference) bool { return d.Was.Effect == 0 || d.Now.Effect == 0 })
	if !c.literal {
		found = slices.DeleteFunc(found, func(d search.Difference) bool { return d.Looser() && mistake.IsMended(d.Was.Rule, b) })
	}
	for _, r := range c.renamed {
		more, err := c.searchRenamed(ctx, r, a, b)
		if err != nil {
			return nil, err
		}
		found = append(found, more...)
	}
	more, err := c.searchNewNames(ctx, a, b)
	return append(found, more...), err
}

func inBase(err error) error { return fmt.Errorf("in the base: %w", err) }

// callText names the call of a difference for people.
func callText(d search.Difference) string {
	if d.Witness.Call.Tool == "" {
		return d.Request.String()
	}
	return d.Witness.Call.String()
}

// report adds a finding. Its remedy is for a check, where it has to be acted on.
func (c *comparison) report(f Finding, remedy string) {
	c.findings = append(c.findings, c.withRemedy(f, remedy))
}

func (c *comparison) withRemedy(f Finding, remedy string) Finding {
	if !c.bothWays && f.Severity == Error {
		f.Message += "; " + remedy + ", or accept this with a waiver"
	}
	return f
}

// note adds a difference that is not looser, if those are wanted.
func (c *comparison) note(code Code, at Position, message string, agents ...string) {
	if c.bothWays {
		c.findings = append(c.findings, newNote(code, at, message, agents...))
	}
}

func newNote(code Code, at Position, message string, agents ...string) Finding {
	return Finding{ID: code.id(message), Code: code, Severity: Note, Message: message, Position: at, Agents: agents}
}
