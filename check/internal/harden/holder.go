package harden

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/opencode"
)

// A holder is the top level of a project, or one of its agents.
type holder struct {
	*project.Project
	agent    string          // "" for the top level
	rules    []opencode.Rule // all that decide for it
	teamOnly bool            // as for a hardener
}

// lines returns the holder's rules for an action.
func (h holder) lines(action string) (all lines) {
	for _, r := range h.rules {
		if !h.Matches(r.Action, action) {
			continue
		}
		l := line{pattern: r.Resource, effect: r.Effect, was: r}
		l.fixed = r.Origin.BuiltIn || r.Agent != h.agent || fix.Unamendable(h.Project, r.Origin) != nil
		l.personal = l.fixed && !r.Origin.BuiltIn && h.IsOutside(r.Origin) && h.Config.Editable(r.Origin.File) != nil
		if !h.teamOnly || !l.personal || l.effect != rulespool.Allow {
			all = append(all, l)
		}
	}
	if !h.Spend(len(all) * len(all) / 4) { // each is compared with the later ones
		return nil
	}
	return all
}

// moveTool takes a session to another folder, and so from under the project's rules. It never asks, so only a deny stops it.
const moveTool = "opencode_session_move"

// actions are those that harden writes rules for, in that order.
var actions = []string{"shell", project.ExternalDirectory, "read", "edit", moveTool}

// changes returns what the holder's own rules need, by action.
func (h holder) changes(g *guide) map[string][]opencode.Amendment {
	folders := h.lines(project.ExternalDirectory).hardened(g.forFolder)
	leaves := slices.ContainsFunc(folders, func(l line) bool { return g.leadsOutside(l, folders) })
	changes := map[string][]opencode.Amendment{
		"shell":                   h.shellChanges(g),
		project.ExternalDirectory: folders.amendments(h.agent, project.ExternalDirectory),
		"read":                    h.lines("read").hardened(g.forRead(leaves)).amendments(h.agent, "read"),
		"edit":                    h.lines("edit").hardened(g.forEdit(leaves)).amendments(h.agent, "edit"),
	}
	moves := h.lines(moveTool)
	if last := len(moves) - 1; g.dangers&program.OwnRules != 0 && last >= 0 && (!moves[last].isBlanket() || moves[last].effect != rulespool.Deny) {
		deny := line{pattern: "*", effect: rulespool.Deny, comment: "This tool never asks, and takes a session from under these rules."}
		changes[moveTool] = append(moves, deny).amendments(h.agent, moveTool)
	}
	return changes
}

func (h holder) shellChanges(g *guide) []opencode.Amendment {
	all := h.lines("shell")
	// An agent's allow for everything is best removed, if that leaves it just what harden writes at the top level.
	if last := len(all) - 1; h.agent != "" && last >= 0 && last == all.firstFree() && g.isAllWritten(all[:last].live()) {
		if l := all[last]; l.isBlanket() && l.effect == rulespool.Allow && !isWild(l.was.Action) {
			return []opencode.Amendment{{Op: opencode.Remove, At: l.was.Origin}}
		}
	}
	return all.hardened(g.forShell).amendments(h.agent, "shell")
}

// builtIn returns the rules that every agent starts from.
func builtIn(p *project.Project) []opencode.Rule {
	if len(p.Agents) == 0 {
		return nil
	}
	rules := p.Agents[0].Rules().Rules
	end := slices.IndexFunc(rules, func(r opencode.Rule) bool { return !r.Origin.BuiltIn || r.Agent != "" || r.Effect == rulespool.Deny })
	if end < 0 {
		return rules
	}
	return rules[:end]
}

// keepBuiltInDenies repeats, in some agents' own rules, the built-in rules of an action that new top-level rules would outrank.
// That is not possible where an allow among them would then outrank a restriction.
func keepBuiltInDenies(p *project.Project, action string) (changes []opencode.Amendment, agents []string, ok bool) {
	ok = true
	for _, a := range p.Agents {
		if !a.Origin.BuiltIn {
			continue
		}
		all := holder{Project: p, agent: a.ID, rules: a.Rules().Rules}.lines(action).live()
		if len(all) == 0 || all[0].effect != rulespool.Deny || !all[0].was.Origin.BuiltIn || slices.ContainsFunc(all[1:], line.isBlanket) {
			continue
		}
		free := all.firstFree()
		var again lines
		for _, l := range all {
			if l.was.Origin.BuiltIn {
				again = append(again, line{pattern: l.pattern, effect: l.effect, comment: "As built in: the top-level rules would outrank that."})
				ok = ok && (l.effect != rulespool.Allow || all[:free].allowAll(l.pattern, false))
			}
		}
		changes, agents = append(changes, slices.Insert(all, free, again...).amendments(a.ID, action)...), append(agents, a.ID)
	}
	return changes, agents, ok
}
