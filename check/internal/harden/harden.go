package harden

import (
	"errors"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/opencode"
)

// Run returns a draft with the edits after which some dangers ask, and says why any rules could not be edited.
// It has verified that no agent treats any call less strictly, in any folder.
func Run(d *fix.Draft, dangers program.Danger) (after *fix.Draft, unedited []error, err error) {
	h := &hardener{dangers: dangers, failed: map[string]bool{}, guides: map[int]*guide{}}
	after = d
	// Each round sees what the one before has written. A folder needs one for its top level and one for its agents.
	const mostRounds = 20
	for range mostRounds {
		edits := h.next(after)
		if len(edits) == 0 {
			return after, h.unedited, fix.VerifyStricter(d, after)
		}
		if after, err = after.Apply(edits...); err != nil {
			return nil, nil, err
		}
	}
	return nil, nil, errors.New("the rules cannot be put in the order that they need")
}

// A hardener is one call of Run.
type hardener struct {
	dangers  program.Danger
	guides   map[int]*guide  // by folder
	failed   map[string]bool // the texts of unedited
	unedited []error
}

// next returns the edits for the project itself or, once it needs none, for the folders below it.
func (h *hardener) next(d *fix.Draft) (edits []fix.Edits) {
	for i, p := range d.Folders {
		if i > 0 && !p.Nested || p.Stopped() {
			continue
		}
		if h.guides[i] == nil {
			h.guides[i] = newGuide(p, h.dangers)
		}
		var bare *project.Project
		if i == 0 && len(d.Folders) > 1 && !d.Folders[1].Nested {
			bare = d.Folders[1]
		}
		if changes := h.folder(p, bare, h.guides[i]); len(changes) > 0 {
			edits = append(edits, fix.Edits{Folder: i, Amendments: changes})
		}
		if i == 0 && edits != nil {
			break
		}
	}
	return edits
}

// folder returns the changes to a folder's top level or, once that needs none, to its agents.
func (h *hardener) folder(p, bare *project.Project, g *guide) (changes []opencode.Amendment) {
	byAction := holder{p, "", slices.Concat(builtIn(p), p.Top)}.changes(g)
	for _, action := range actions {
		if len(byAction[action]) == 0 {
			continue
		}
		var kept []opencode.Amendment
		if action != moveTool { // a deny lifts nothing
			kept = keepBuiltInDenies(p, action)
		}
		// Where a user's own configuration hides a deny that the rest of the team has, each agent gets the asks instead.
		if action == moveTool || bare == nil || len(keepBuiltInDenies(bare, action)) <= len(kept) {
			changes = slices.Concat(changes, byAction[action], kept)
		}
	}
	if changes = h.ifWritable(p, changes); len(changes) > 0 {
		return changes
	}
	for _, a := range p.Agents {
		var own []opencode.Amendment
		byAction := holder{p, a.ID, a.Rules().Rules}.changes(g)
		for _, action := range actions {
			own = append(own, byAction[action]...)
		}
		changes = append(changes, h.ifWritable(p, own)...)
	}
	return changes
}

// ifWritable returns some changes, or notes why they cannot be written.
func (h *hardener) ifWritable(p *project.Project, changes []opencode.Amendment) []opencode.Amendment {
	_, err := p.Config.Amend(changes...)
	if err == nil {
		return changes
	}
	err = fix.Renamed(p, err)
	if !h.failed[err.Error()] {
		h.failed[err.Error()], h.unedited = true, append(h.unedited, err)
	}
	return nil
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

// keepBuiltInDenies repeats, in the agents' own rules, the built-in denies of an action that new top-level rules would outrank.
func keepBuiltInDenies(p *project.Project, action string) (changes []opencode.Amendment) {
	for _, a := range p.Agents {
		if !a.Origin.BuiltIn {
			continue
		}
		all := holder{p, a.ID, a.Rules().Rules}.lines(action).live()
		if len(all) == 0 || all[0].effect != rulespool.Deny || !all[0].was.Origin.BuiltIn || slices.ContainsFunc(all[1:], line.isBlanket) {
			continue
		}
		const comment = "As built in: the top-level rules would outrank that."
		var allows lines
		for _, l := range all {
			if l.was.Origin.BuiltIn && l.effect == rulespool.Allow {
				allows = append(allows, line{pattern: l.pattern, effect: l.effect, comment: comment})
			}
		}
		free := all.firstFree()
		again := append(lines{{pattern: "*", effect: rulespool.Deny, comment: comment}}, all[1:free].repeat("", allows)...)
		changes = append(changes, slices.Insert(all, free, again...).amendments(a.ID, action)...)
	}
	return changes
}

// A holder is the top level of a project, or one of its agents.
type holder struct {
	*project.Project
	agent string          // "" for the top level
	rules []opencode.Rule // all that decide for it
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
		all = append(all, l)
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
	if last := len(moves) - 1; g.dangers&program.OwnRules != 0 && last >= 0 && !(moves[last].isBlanket() && moves[last].effect == rulespool.Deny) {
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

func isWild(pattern string) bool { return strings.ContainsAny(pattern, "*?") }
