package change

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file traces each call that is decided otherwise back to the edit that did it.

// A shift is a pair of rules of which one has taken calls from the other. It holds no line.
type shift struct {
	was, now         ownedRule
	wasFile, nowFile string
}

func shiftOf(d search.Difference) shift {
	return shift{ownedRule{d.Was.Agent, d.Was.Rule}, ownedRule{d.Now.Agent, d.Now.Rule}, d.Was.Origin.File, d.Now.Origin.File}
}

// An edit is one thing that was done to the rules, and what it does in one direction.
type edit struct {
	key           string // is part of the ID that waivers name, so its text must stay as it is
	cause, remedy string
	position      report.Position
	differences   []search.Difference // one for each shift
	agents        []string
}

// compareAgents compares each agent that can act both before and after.
func (c *comparison) compareAgents() {
	for _, a := range c.after.Agents {
		if old := acting(c.before, a.ID); old != nil {
			c.compareAgent(old, a)
		}
	}
}

// compareAgent adds what an agent does otherwise than its old self to the edits that cause it.
func (c *comparison) compareAgent(was, now *project.Agent) {
	c.baselines[now] = baseline{was, true}
	for _, d := range c.differences(was, now) {
		c.Differences = append(c.Differences, d)
		c.record(d, c.pair(was, now))
	}
}

// record adds a difference to its edit. The pair is zero for a policy.
func (c *comparison) record(d search.Difference, p pair) {
	s, a := shiftOf(d), p.now
	c.judge(d, p)
	if c.reported[s] || !d.Looser() && c.purpose != Diff && c.purpose != sessions {
		return
	}
	e := c.covered[s]
	if e == nil {
		e = c.editFor(d, a)
		e.key = fmt.Sprint(d.Looser(), e.key)
		if known := c.editOf[e.key]; known != nil {
			e = known
		} else {
			c.editOf[e.key] = e
			c.edits = append(c.edits, e)
		}
		c.covered[s] = e
		e.differences = append(e.differences, d)
	}
	if a != nil && (len(e.agents) == 0 || e.agents[len(e.agents)-1] != a.ID) {
		e.agents = append(e.agents, a.ID)
	}
}

// editFor says what was done to make a difference.
func (c *comparison) editFor(d search.Difference, a *project.Agent) *edit {
	if c.purpose == sessions {
		return c.sessionEdit(d)
	}
	s := shiftOf(d)
	added := s.nowFile != "" && !written(c.before)[s.now]
	removed := s.wasFile != "" && !written(c.after)[s.was]
	wasFile := c.before.FileKey(s.wasFile)
	e := &edit{position: c.after.Place(d.Now.Origin)}
	if a != nil {
		e.position = c.after.Place(d.Now.Origin, a.Origin)
	}
	if removed && !added {
		e.position, e.remedy = report.Position{File: c.before.FileName(s.wasFile)}, "put it back"
	}
	renamed := slices.IndexFunc(c.renamed, func(r rename) bool {
		return strings.HasPrefix(d.Request.Action, action.ServerPrefix(r.now.Name))
	})
	switch {
	case renamed >= 0:
		r := c.renamed[renamed]
		e.key, e.position = fmt.Sprintf("renamed %q %q", r.was.Name, r.now.Name), c.after.Position(r.now.Origin)
		e.cause, e.remedy = r.String(), "give its tools the rules that they had"
	case added && removed && d.Was.Action == d.Now.Action && d.Was.Resource == d.Now.Resource:
		e.key = fmt.Sprint("changed ", s.now, c.after.FileKey(s.nowFile))
		e.cause, e.remedy = fmt.Sprintf("%s takes the place of one that said %v", ruleText(d.Now), d.Was.Effect), "change it back"
	case added:
		e.key = fmt.Sprint("added ", s.now, c.after.FileKey(s.nowFile))
		e.cause, e.remedy = ruleText(d.Now)+" is new", "narrow it or move it earlier"
	case removed && count(c.after, s.wasFile, "") == 0 && count(c.before, s.wasFile, "") > 1:
		e.key, e.cause, e.remedy = "emptied "+wasFile, "all the rules of this file are gone", "put them back"
	case removed && count(c.after, s.wasFile, d.Was.Agent) == 0 && count(c.before, s.wasFile, d.Was.Agent) > 1:
		e.key = fmt.Sprint("emptied ", wasFile, " of ", d.Was.Agent)
		e.cause, e.remedy = "all the rules for "+text.Word(d.Was.Agent)+" in this file are gone", "put them back"
	case removed:
		e.key, e.cause = fmt.Sprint("removed ", s.was, wasFile), ruleText(d.Was)+" is gone"
	case s.wasFile == "" && d.Was.Agent != "" || s.nowFile == "" && d.Now.Agent != "":
		agent := cmp.Or(d.Was.Agent, d.Now.Agent)
		e.key, e.cause = "built in "+agent, "the built-in rules of "+text.Word(agent)+" are back"
		if now := c.after.Agent(agent); now == nil || !now.Origin.BuiltIn {
			e.cause = text.Word(agent) + " has lost its built-in rules"
		}
		e.remedy = "look for where the agent is disabled and then named again"
	case s.wasFile == "" || s.nowFile == "":
		e.key, e.cause, e.remedy = "built in", "a built-in rule comes or goes with its plugin", "restore the list of plugins"
	default:
		e.key = fmt.Sprint("moved ", d.Now.Agent, c.after.FileKey(s.nowFile))
		e.cause, e.remedy = ruleText(d.Now)+" now wins over "+d.Was.String(), "restore their order"
	}
	return e
}

func ruleText(r opencode.Rule) string {
	if strings.HasSuffix(r.Action, ".use") || r.Action == "integration.connect" {
		return "the policy " + r.String()
	}
	return "the rule " + r.String()
}

func (c *comparison) reportEdit(e *edit) {
	code, severity := report.Loosened, report.Error
	if !e.differences[0].Looser() {
		code, severity = report.Tightened, report.Note
	}
	f := c.differenceFinding(code, e.differences, e.key)
	f.Severity, f.Position, f.Agents = severity, e.position, e.agents
	f.Message = e.cause + ", so " + f.Message
	var shifts []shift
	for _, d := range e.differences {
		shifts = append(shifts, shiftOf(d))
	}
	if command := c.harms[shifts[0]].command; command != "" {
		f.Related = append(f.Related, report.Related{Message: "it also lets " + text.Brief(command) + " run with no prompt"})
	}
	c.reportLeniently(f, e.remedy, "it reaches no new danger and gets past no restriction, so just see that it is meant", shifts...)
}

// differenceFinding returns an error whose message says what happens to the worst of
// some calls. Its ID holds them all, so that a waiver accepts no more than was reviewed.
func (c *comparison) differenceFinding(code report.Code, all []search.Difference, identity ...string) report.Finding {
	const mostRelated = 8
	distance := func(d search.Difference) int {
		if d.Unproven {
			return 0
		}
		return max(d.Step(), -d.Step())
	}
	slices.SortStableFunc(all, func(a, b search.Difference) int {
		return cmp.Or(cmp.Compare(distance(b), distance(a)), cmp.Compare(weight(b), weight(a)))
	})
	shifts := make([]string, len(all))
	for i, d := range all {
		shifts[i] = fmt.Sprint(d.Was.Agent, d.Was.Rule, d.Now.Agent, d.Now.Rule)
	}
	slices.Sort(shifts)

	// Agents with other built-in rules give the same call more than once.
	told := map[string]bool{}
	all = slices.DeleteFunc(slices.Clone(all), func(d search.Difference) bool {
		again := told[d.String()]
		told[d.String()] = true
		return again
	})
	worst := all[0]
	f := report.Finding{ID: project.ID(code, append(identity, shifts...)...), Code: code, Severity: report.Error, Message: worst.String()}
	if len(all) > 1 {
		f.Message += " (and " + text.Count(len(all)-1, "more kind") + " of call)"
	}
	f.Witness = worst.Witness
	for i, d := range all[:min(len(all), mostRelated)] {
		r := report.Related{Position: c.before.Position(d.Was.Origin), Message: "before, " + ruleText(d.Was) + " decided"}
		if d.Was.Origin.BuiltIn {
			r.Message = "before, the built-in rule " + d.Was.String() + " decided"
		}
		if i > 0 {
			r.Message = d.String() + "; " + r.Message
		}
		if d.Was.Origin.File == "" && d.Now.Origin != worst.Now.Origin {
			r.Position = c.after.Position(d.Now.Origin)
		}
		f.Related = append(f.Related, r)
	}
	return f
}
