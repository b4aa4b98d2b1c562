package bypass

import (
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
)

// Abilities returns a row for each agent that can act.
func Abilities(p *project.Project) []report.Abilities {
	s := scoutOf(p)
	var rows []report.Abilities
	for _, a := range s.Agents {
		children := a.Subagents()
		ability := func(action string) report.Ability {
			cell := report.Ability{Own: extent(s, a, action)}
			if cell.Own < report.Most {
				cell.Through, cell.Subagent = s.Beyond(a, children, action)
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

func extent(s *Scout, a *project.Agent, action string) report.Extent {
	gets := func(effects ...rulespool.Effect) bool {
		_, found := a.Rules().Example(analysis.Scope{Action: action}, effects...)
		return found
	}
	absent := s.Config.AbsentTools()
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
