package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// finding puts a cause into words.
func (u *upgrade) finding(c *cause) Finding {
	f := Finding{Code: codeUpgradeStricter, Severity: Note, Position: u.after.position(c.Now.Origin)}
	if c.Looser() {
		f.Code, f.Severity = codeUpgradeLooser, Error
		if c.Request.Action == "question" || c.isNewPlanFolder() {
			f.Severity = Warning
		}
	}
	k := c.key
	f.ID = f.Code.id(k.action, k.old.String(), k.now.String())
	f.Message = fmt.Sprintf("%s goes from %v to %v: %s", callText(c.Difference), c.Before, c.After, u.reason(c))
	if len(c.folded) > 0 {
		f.Message += "; it overrides " + text.Count(len(c.folded), "other rule") + " too"
	}
	for _, p := range c.pairs {
		f.Agents = append(f.Agents, p.now.ID)
	}
	slices.Sort(f.Agents)
	if c.Unproven {
		f.Message += " (no call that shows it was found)"
	} else {
		f.Witness = u.after.witness(c.Witness)
	}
	if kept, ok := u.kept(c); ok && kept.Origin.File != "" && kept.Origin != c.Now.Origin {
		f.Related = []Related{{u.after.position(kept.Origin), "this rule decided in version 1"}}
	}
	return f
}

func (c *cause) isNewPlanFolder() bool {
	return c.Now.Origin.BuiltIn && c.Now.Action == "edit" && c.Now.Effect == rulespool.Allow
}

// kept returns the rule of 2.2.5 that is written as the one that decided in version 1.
func (u *upgrade) kept(c *cause) (opencode.Rule, bool) {
	want := c.old
	want.Action = action.FromV1(want.Action)
	rules, _ := u.after.Project.Rules(c.Witness.Agent) // the agent exists
	for _, r := range slices.Backward(rules) {
		if r.Rule == want {
			return r, true
		}
	}
	return opencode.Rule{}, false
}

// reason says why the two versions disagree.
func (u *upgrade) reason(c *cause) string {
	old, now := c.old.String(), c.Now.String()
	if c.old.Effect == 0 {
		old = "no rule"
	}
	isFile := c.Request.Action == "read" || c.Request.Action == "edit"
	isWritten := c.Now.Origin.File != ""
	home := u.after.Host.Home + "/"
	kept, isKept := u.kept(c)
	switch {
	case c.Now.Effect == 0:
		return "2.2.5 has it switched off"
	case c.wakes != "":
		return c.wakes
	case isFile && isKept && !u.after.Matches(c.old.Resource, c.Request.Resources[0]):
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
