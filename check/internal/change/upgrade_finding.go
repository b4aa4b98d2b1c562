package change

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// finding puts a cause into words.
func (u *Upgrade) finding(c *cause) report.Finding {
	f := report.Finding{Code: report.UpgradeStricter, Severity: report.Note, Position: u.After.Position(c.Now.Origin)}
	if c.Looser() {
		f.Code, f.Severity = report.UpgradeLooser, report.Error
		if c.Request.Action == "question" || c.isNewPlanFolder() {
			f.Severity = report.Warning
		}
	}
	k := c.key
	f.ID = project.ID(f.Code, k.action, k.old.String(), k.now.String())
	f.Message = fmt.Sprintf("%s goes from %v to %v: %s", c.Call(), c.Before, c.After, u.reason(c))
	if len(c.folded) > 0 {
		f.Message += "; it overrides " + text.Count(len(c.folded), "other rule") + " too"
	}
	for _, p := range c.pairs {
		f.Agents = append(f.Agents, p.now.ID)
	}
	slices.Sort(f.Agents)
	if c.Unproven {
		f.Message += " (no call that shows it was found)"
	}
	f.Witness, f.Proposals = c.Witness, u.proposals(c)
	if kept, ok := u.kept(c); ok && kept.Origin.File != "" && kept.Origin != c.Now.Origin {
		f.Related = []report.Related{{Position: u.After.Position(kept.Origin), Message: "this rule decided in version 1"}}
	}
	return f
}

func (c *cause) isNewPlanFolder() bool {
	return c.Now.Origin.BuiltIn && c.Now.Action == "edit" && c.Now.Effect == rulespool.Allow
}

// kept returns the rule of 2.2.5 that is written as the one that decided in version 1.
func (u *Upgrade) kept(c *cause) (opencode.Rule, bool) {
	want := c.old
	want.Action = action.FromV1(want.Action)
	for _, r := range slices.Backward(u.After.Agent(c.agent).Rules().Rules) {
		if r.Rule == want {
			return r, true
		}
	}
	return opencode.Rule{}, false
}

// reason says why the two versions disagree.
func (u *Upgrade) reason(c *cause) string {
	old, now := c.old.String(), c.Now.String()
	if c.old.Effect == 0 {
		old = "no rule"
	}
	isFile := c.Request.Action == "read" || c.Request.Action == "edit"
	isWritten := c.Now.Origin.File != ""
	home := u.After.Host.Home + "/"
	kept, isKept := u.kept(c)
	switch {
	case c.Now.Effect == 0:
		return "2.2.5 has it switched off"
	case c.ignored != "":
		return c.ignored
	case isFile && isKept && !u.After.Matches(c.old.Resource, c.Request.Resources[0]):
		return fmt.Sprintf("2.2.5 does not name this file relative to the git root, so %s no longer matches it", old)
	case !action.TakesPaths(c.Request.Action) && !isKept && strings.HasPrefix(c.old.Resource, home):
		return homeIsExpanded
	case c.isNewPlanFolder():
		return "2.2.5 keeps plans in that folder"
	case !isKept && c.old.Effect != 0 && !isWritten:
		return fmt.Sprintf("version 1 had %s, which 2.2.5 does not have", old)
	case !isWritten:
		return fmt.Sprintf("2.2.5 has the built-in rule %s, where version 1 went by %s", now, old)
	case kept.Origin.File != "" && kept.Origin.File != c.Now.Origin.File:
		return fmt.Sprintf("version 1 merged the files so that %s won, and 2.2.5 puts %s after it", old, now)
	}
	return fmt.Sprintf("version 1 went by %s, and 2.2.5 goes by %s", old, now)
}
