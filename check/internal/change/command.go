package change

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
)

// compareCommands warns of each command that now runs in an agent which can do more.
// One that names no agent runs in the session's, for which the default one stands in.
func (c *comparison) compareCommands() {
	before, errBefore := c.before.Config.Commands()
	after, errAfter := c.after.Config.Commands()
	if c.after.Fail(cmp.Or(project.InBase(errBefore), errAfter)) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, existed := before[name]
		if !existed || old.Agent == after[name].Agent {
			continue
		}
		was, now := acting(c.before, old.Agent), acting(c.after, after[name].Agent)
		if was == nil || now == nil || c.baselines[now] == (baseline{was, true}) {
			continue
		}
		more := c.gains(was, now)
		if len(more) == 0 {
			continue
		}
		f := c.differenceFinding(report.LooserCommand, more)
		f.ID, f.Severity = project.ID(f.Code, name, was.ID, now.ID), report.Warning
		f.Position, f.Agents, f.Related = c.after.Position(after[name].Origin), []string{now.ID}, nil
		f.Message = fmt.Sprintf("the command %s now runs in %s and not in %s, so %s; see that this is meant",
			text.Word(name), text.Word(now.ID), text.Word(was.ID), f.Message)
		c.report(f, "")
	}
}
