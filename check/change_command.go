package check

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/rulespool/rulespool/internal/text"
)

// compareCommands warns of each command that now runs in an agent which can do more.
// One that names no agent runs in the session's, for which the default one stands in.
func (c *comparison) compareCommands(ctx context.Context) error {
	before, err := c.before.Project.Commands()
	if err != nil {
		return inBase(err)
	}
	after, err := c.after.Project.Commands()
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		old, existed := before[name]
		was, now := cmp.Or(old.Agent, c.before.defaultAgent()), cmp.Or(after[name].Agent, c.after.defaultAgent())
		_, couldRun := c.before.byID[was]
		_, canRun := c.after.byID[now]
		if !existed || !couldRun || !canRun || old.Agent == after[name].Agent || c.baselines[now] == (baseline{was, true}) {
			continue
		}
		more, err := c.gains(ctx, was, now)
		if err != nil {
			return err
		}
		if len(more) == 0 {
			continue
		}
		f := c.differenceFinding(codeLooserCommand, more)
		f.ID, f.Severity = codeLooserCommand.id(name, was, now), Warning
		f.Position, f.Agents, f.Related = c.after.position(after[name].Origin), []string{now}, nil
		f.Message = fmt.Sprintf("the command %s now runs in %s and not in %s, so %s; see that this is meant",
			text.Word(name), text.Word(now), text.Word(was), f.Message)
		c.report(f, "")
	}
	return nil
}
