package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/mistake"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The codes of what a change loosens. Each is an error, but for codeRemoteServer.
const (
	codeLoosened      Code = "loosened"
	codeLooserAgent   Code = "looser-agent"
	codeLooserDefault Code = "looser-default"
	codeWiderReach    Code = "wider-reach"
	codeToolOn        Code = "tool-switched-on"
	codeNewCode       Code = "new-code"
	codeNewOutside    Code = "new-outside"
	codeRemoteServer  Code = "new-remote-server"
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
	edits        []*edit
	editOf       map[string]*edit // by its key
	covered      map[shift]*edit
}

// A ledger is what the comparisons of all the directories of a checkout share.
type ledger struct {
	both         bool                     // what is not looser is wanted too
	literal      bool                     // a call counts even if only a misspelt rule would name it
	reported     map[shift]bool           // in an earlier directory
	reportedCode map[opencode.Origin]bool // likewise
	budget       *analysis.Budget         // of the searches
	work, loads  int
}

func newLedger(both bool) *ledger {
	return &ledger{both: both, reported: map[shift]bool{}, reportedCode: map[opencode.Origin]bool{}}
}

// maxWork bounds the rules in all the lists that one check builds, which is what its time and memory follow.
const maxWork = 400_000

var errWork = fmt.Errorf("check: the number of rules to compare, over all agents and folders, is %w of %d",
	rulespool.ErrLimit, maxWork)

func (t *ledger) spend(rules int) error {
	t.work += rules
	if t.work > maxWork {
		return errWork
	}
	return nil
}

// A baseline is the agent before a change that another is measured by.
type baseline struct {
	agent string
	same  bool // it is that agent, perhaps renamed, and not just the default one
}

// compare returns what is looser in after than in before, and the code that is new.
func compare(ctx context.Context, before, after *target) ([]Finding, error) {
	t := newLedger(false)
	t.literal = true
	return t.compare(ctx, before, after)
}

func (t *ledger) compare(ctx context.Context, before, after *target) ([]Finding, error) {
	c := &comparison{
		before: newVersion(before), after: newVersion(after), ledger: t,
		baselines: map[string]baseline{}, known: map[[2]profile][]search.Difference{},
		editOf: map[string]*edit{}, covered: map[shift]*edit{}, looserAgents: map[string]bool{},
	}
	steps := []func(context.Context) error{
		c.compareAgents, c.comparePolicies, c.compareNewAgents, c.compareDefaults, c.compareReach,
		c.compareTools, c.compareUnknown, c.compareCode,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	if c.both {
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

// A profile is the same for two agents of one project if they have the same rules from the same places.
// It is "" for the agents that have only the shared ones.
type profile string

// A version is a project before or after a change, indexed for comparing.
type version struct {
	*target
	acting   []opencode.Agent
	byID     map[string]opencode.Agent
	own      map[string][]opencode.Rule // what the files give, by agent; "" has the top level
	policies []opencode.Rule
	rules    map[ownedRule]bool
	counts   map[[2]string]int // see count
	shared   string            // all but an agent's own rules that decides a call
}

// An ownedRule is a rule, wherever it is written.
type ownedRule struct {
	agent string
	rule  rulespool.Rule
}

func newVersion(t *target) *version {
	s := &version{
		target: t, byID: map[string]opencode.Agent{}, own: map[string][]opencode.Rule{}, policies: t.Project.PolicyRules(),
		rules: map[ownedRule]bool{}, counts: map[[2]string]int{},
	}
	for _, agent := range t.Project.Agents() {
		if !agent.Internal {
			s.acting, s.byID[agent.ID] = append(s.acting, agent), agent
		}
	}
	written := t.Project.Written()
	for _, r := range written {
		s.own[r.Agent] = append(s.own[r.Agent], r)
	}
	for _, r := range slices.Concat(written, s.policies) {
		s.rules[ownedRule{r.Agent, r.Rule}] = true
		s.counts[[2]string{r.Origin.File, ""}]++
		if r.Agent != "" {
			s.counts[[2]string{r.Origin.File, r.Agent}]++
		}
	}
	s.shared = spell(s.own[""]) + spell(s.policies) + strings.Join(slices.Sorted(maps.Keys(t.Project.AbsentTools())), " ")
	return s
}

// count returns how many rules a file gives to one agent, or in all for "".
func (s *version) count(file, agent string) int { return s.counts[[2]string{file, agent}] }

// spell returns a text that is the same for equal lists of rules.
func spell(rules []opencode.Rule) string {
	var b strings.Builder
	for _, r := range rules {
		fmt.Fprintf(&b, "%d:%s%d:%s%d", len(r.Action), r.Action, len(r.Resource), r.Resource, r.Effect)
	}
	return b.String() + ";"
}

func (s *version) profile(agent string) profile {
	if s.byID[agent].Origin.BuiltIn || len(s.own[agent]) > 0 {
		return profile("agent " + agent)
	}
	return ""
}

// spellOwn returns a text that is the same for agents, on either side, whose own rules are equal.
func (s *version) spellOwn(agent string) string {
	if s.byID[agent].Origin.BuiltIn {
		return "built in " + agent + spell(s.own[agent])
	}
	return spell(s.own[agent])
}

// size is about the length of an agent's list.
func (s *version) size(agent string) int {
	const builtIn = 10
	return builtIn + len(s.own[""]) + len(s.own[agent]) + len(s.policies)
}

// sizes is about the length of all the agents' lists together.
func (s *version) sizes() (sum int) {
	for _, agent := range s.acting {
		sum += s.size(agent.ID)
	}
	return sum
}

// defaultAgent returns the agent of a session that names none, or "" if there is none.
func (s *version) defaultAgent() string {
	if len(s.acting) > 0 && s.acting[0].Default {
		return s.acting[0].ID
	}
	return ""
}

// startsNone reports whether an agent is only ever a subagent, at a depth where it can start no other.
func (s *version) startsNone(agent string) bool {
	return s.byID[agent].Mode == "subagent" && s.Project.SubagentDepth() <= 1
}

// place returns the first of some origins that is in a file, or else the last file that is read.
func (s *version) place(origins ...opencode.Origin) Position {
	for _, origin := range origins {
		if origin.File != "" {
			return s.position(origin)
		}
	}
	for _, file := range slices.Backward(s.Project.Sources()) {
		if !strings.HasSuffix(file, ".md") {
			return s.position(opencode.Origin{File: file})
		}
	}
	return Position{}
}

// differences returns the calls that the agent now treats otherwise than the agent was did.
// Their witnesses are for now, at the top level.
func (c *comparison) differences(ctx context.Context, was, now string) ([]search.Difference, error) {
	key := [2]profile{c.before.profile(was), c.after.profile(now)}
	found, ok := c.known[key]
	if !ok && (c.before.shared != c.after.shared || c.before.spellOwn(was) != c.after.spellOwn(now)) {
		var err error
		if found, err = c.search(ctx, was, now); err != nil {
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
	found, err := search.Differences(ctx, c.before.Target, c.after.Target, a, b)
	if err != nil {
		return nil, err
	}
	// No rule decides for a tool, skill or subagent that is switched off on one side. Other steps deal with those.
	found = slices.DeleteFunc(found, func(d search.Difference) bool { return d.Was.Effect == 0 || d.Now.Effect == 0 })
	if !c.literal {
		found = slices.DeleteFunc(found, func(d search.Difference) bool { return d.Looser() && mistake.IsMended(d.Was.Rule, b) })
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
	subject := d.Witness.Call.Subject()
	if subject == "" {
		return text.Word(d.Witness.Call.Tool)
	}
	return text.Word(d.Witness.Call.Tool) + " " + text.Quote(subject)
}

// report adds a finding. Its remedy is for a check, where it has to be acted on.
func (c *comparison) report(f Finding, remedy string) {
	c.findings = append(c.findings, c.withRemedy(f, remedy))
}

func (c *comparison) withRemedy(f Finding, remedy string) Finding {
	if !c.both && f.Severity == Error {
		f.Message += "; " + remedy + ", or accept this with a waiver"
	}
	return f
}

// note adds a difference that is not looser, if those are wanted.
func (c *comparison) note(code Code, at Position, message string, agents ...string) {
	if c.both {
		c.findings = append(c.findings, newNote(code, at, message, agents...))
	}
}

func newNote(code Code, at Position, message string, agents ...string) Finding {
	return Finding{ID: code.id(message), Code: code, Severity: Note, Message: message, Position: at, Agents: agents}
}
