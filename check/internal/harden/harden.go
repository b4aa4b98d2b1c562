package harden

import (
	"errors"
	"fmt"
	"slices"
	"strings"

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
		p.Release()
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

func isWild(pattern string) bool { return strings.ContainsAny(pattern, "*?") }
