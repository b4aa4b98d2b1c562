package harden

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/opencode"
)

// Run finds the edits after which some dangers ask. It has verified that no agent then treats any call less strictly, in any folder.
func Run(d *fix.Draft, dangers program.Danger) (Result, error) {
	h := &hardener{dangers: dangers, guides: map[int]*guide{0: newGuide(d.Project(), dangers)}}
	after, err := h.run(d)
	if err != nil && !d.Project().Stopped() {
		// What would rein in one user's own allow may lift a rule for the rest of the team, who lack that allow.
		h.teamOnly, h.unedited = true, []error{errPersonal}
		after, err = h.run(d)
		if h.teamOnly = false; err == nil { // with the team's rules in place, it may not
			if whole, err := h.run(after); err == nil {
				after = whole
			}
		}
	}
	if err != nil {
		return Result{}, fmt.Errorf("check: no safe edit was found: %w", err)
	}
	return h.result(d, after), nil
}

var errPersonal = errors.New("an allow from outside the project must be changed where it stands; for a global one, name its folder with -global")

// run edits in rounds, each of which sees what the last has written. A folder needs one for its top level and one for its agents.
func (h *hardener) run(d *fix.Draft) (after *fix.Draft, err error) {
	const mostRounds = 20
	after = d
	for range mostRounds {
		edits := h.next(after)
		if len(edits) == 0 {
			return after, fix.VerifyStricter(d, after)
		}
		if after, err = after.Apply(edits...); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("these files cannot hold the rules in the order that they need")
}

// A hardener is one call of Run.
type hardener struct {
	dangers  program.Danger
	teamOnly bool           // allows from outside the project are left alone
	guides   map[int]*guide // by folder
	unedited []error        // why some rules could not be edited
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
	byAction := holder{p, "", slices.Concat(builtIn(p), p.Top), h.teamOnly}.changes(g)
	for _, action := range actions {
		if len(byAction[action]) == 0 || action == moveTool { // a deny lifts nothing
			changes = append(changes, byAction[action]...)
			continue
		}
		// Where the built-in denies cannot be kept, for the rest of the team too, each agent gets the asks instead.
		kept, agents, ok := keepBuiltInDenies(p, action)
		if ok && bare != nil {
			_, teams, _ := keepBuiltInDenies(bare, action)
			ok = !slices.ContainsFunc(teams, func(id string) bool { return !slices.Contains(agents, id) })
		}
		if ok {
			changes = slices.Concat(changes, byAction[action], kept)
		}
	}
	if changes = h.ifWritable(p, changes); len(changes) > 0 {
		return changes
	}
	for _, a := range p.Agents {
		if h.teamOnly && bare != nil && bare.Agent(a.ID) == nil {
			continue
		}
		var own []opencode.Amendment
		byAction := holder{p, a.ID, a.Rules().Rules, h.teamOnly}.changes(g)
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
	if !slices.ContainsFunc(h.unedited, func(known error) bool { return known.Error() == err.Error() }) {
		h.unedited = append(h.unedited, err)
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

func isWild(pattern string) bool { return strings.ContainsAny(pattern, "*?") }
