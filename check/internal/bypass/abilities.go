package bypass

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
)

// Abilities returns a row for each agent that can act.
func Abilities(p *project.Project) []report.Abilities {
	var rows []report.Abilities
	for _, a := range p.Agents {
		children := a.Subagents()
		ability := func(action string) report.Ability {
			cell := report.Ability{Own: extent(a, action)}
			if cell.Own < report.Most {
				cell.Through, cell.Subagent = beyond(a, children, action)
			}
			return cell
		}
		row := report.Abilities{
			Agent: a.Top, Mode: a.Mode, Subagents: []string{},
			Run: ability("shell"), Read: ability("read"), Edit: ability("edit"),
			Network: ability("webfetch"), Outside: ability(project.ExternalDirectory),
		}
		for _, child := range children {
			row.Subagents = append(row.Subagents, child.ID)
		}
		rows = append(rows, row)
	}
	return rows
}

func extent(a *project.Agent, action string) report.Extent {
	gets := func(effects ...rulespool.Effect) bool {
		_, found := a.Rules().Example(analysis.Scope{Action: action}, effects...)
		return found
	}
	absent := a.Project.Config.AbsentTools()
	// No rule names this text, so it gets what the rules give to anything else.
	const unlisted = "\x01"
	switch {
	case absent[action] != "" && (action != "edit" || absent["write"] != "" && absent["patch"] != ""):
		return report.None
	case !gets(rulespool.Allow, rulespool.Ask):
		return report.None
	case !gets(rulespool.Allow):
		return report.Asks
	case !gets(rulespool.Ask, rulespool.Deny):
		return report.All
	case a.Winner(action, unlisted).Effect == rulespool.Allow:
		return report.Most
	}
	return report.Some
}

// beyond returns the tool by which an agent does an action's work with no prompt, where the action's own tool
// would not. If only one of its children can, it names that subagent too. Both are "" if there is no such way.
func beyond(a *project.Agent, children []*project.Agent, action string) (tool, subagent string) {
	r := restrictionOf(a.Project, action, "*", rulespool.Ask)
	r.samples = slices.DeleteFunc(r.samples, func(sample string) bool { return a.Effect(search.PlainCall(action, sample)) == rulespool.Allow })
	if len(r.samples) == 0 {
		return "", ""
	}
	if tool := toolFor(a, r); tool != "" {
		return tool, ""
	}
	for _, child := range children {
		if child.Start == rulespool.Allow && toolFor(child, r) != "" {
			return toolFor(child, r), child.ID
		}
	}
	return "", ""
}

type toolKey struct{ agent, action, sample string }

// toolFor returns the tool with which an agent does what a restriction is about, or "".
func toolFor(a *project.Agent, r *Restriction) string {
	return project.Memo(a.Project, toolKey{a.ID, r.Action, r.samples[0]}, func() string {
		if b, ok := try(a, r, directly, search.PlainCall(r.Action, r.samples[0])); ok {
			return b.Witness.Tool
		}
		for b := range find(a, r) {
			if b.isSure() {
				return b.Witness.Tool
			}
		}
		return ""
	})
}
