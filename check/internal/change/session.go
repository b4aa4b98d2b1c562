package change

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// CompareSessions is [Compare] for the agents of two sessions, and for the subagents that they can start.
func CompareSessions(was, now *project.Agent) []report.Finding {
	c := newRun(sessions).newComparison(was.Project, now.Project)
	could := map[string]*project.Agent{}
	for _, a := range was.Reach()[1:] {
		could[a.ID] = a
	}
	c.compareInSession(was, now)
	for _, child := range now.Reach()[1:] {
		if old := could[child.ID]; old != nil {
			c.compareInSession(old, child)
		} else if g, found := c.gainBy(was.Reach(), child, nil); found && !startLoosened(was, now, child.Via[0]) {
			g.parents = []string{now.ID}
			c.reportGain(child, &g)
		}
	}
	c.comparePolicies()
	c.finish()
	return c.Findings
}

// compareInSession records what one agent does otherwise. For a subagent, the prompt for its start is a
// difference of its parent's, and no matter here.
func (c *comparison) compareInSession(was, now *project.Agent) {
	for _, d := range c.differences(was, now) {
		if !d.Unproven || d.Request.Action != "subagent" { // a session that is too deep starts none
			c.record(d, c.pair(was, now))
		}
	}
}

// sessionEdit says what makes a difference between two sessions. Their agents may differ, so no rule need be new.
func (c *comparison) sessionEdit(d search.Difference) *edit {
	e := &edit{key: fmt.Sprint("session ", d.Now.Rule), position: c.after.Position(d.Now.Origin)}
	switch approvals := c.after.Approvals.Rules(); {
	case d.Now.Effect == 0:
		e.cause = "no rule decides"
	case d.Now.Origin == (opencode.Origin{}) && slices.Contains(approvals, d.Now.Rule):
		e.cause = "the saved approval " + d.Now.String() + " decides"
	case slices.Contains(c.after.SessionRules, d.Now):
		e.cause = "the session rule " + d.Now.String() + " decides"
	default:
		e.cause = ruleText(d.Now) + " decides"
	}
	return e
}
