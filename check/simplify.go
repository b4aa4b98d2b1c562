package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

const codeNeedless Code = "needless-rules"

// simplify returns the Plan that removes the rules which change no verdict.
func (m *mender) simplify(ctx context.Context, d *draft) (*Plan, error) {
	found, err := needlessIn(ctx, d)
	if err != nil {
		return nil, err
	}
	if err := m.checkOnly(found); err != nil {
		return nil, err
	}
	plan := &Plan{before: d, after: d}
	plan.Assumed = assumedOf(d.scenes[0].target)
	if len(m.only) > 0 {
		found = m.wanted(d, found)
	}
	var ready []*proposal
	for i := range found {
		if p := &found[i]; len(p.amendments) > 0 && !m.isWaived(p.ID) {
			ready = append(ready, p)
		}
	}
	plan.after, err = m.removeAll(ctx, d, ready)
	if err != nil {
		return nil, err
	}
	for _, p := range found {
		plan.Findings = append(plan.Findings, p.Finding)
		if p.Fix == nil {
			plan.left = append(plan.left, p.Finding)
		}
	}
	m.finish(plan)
	return plan, nil
}

// removeAll returns the draft without the rules of as many proposals as can be
// shown to change nothing. It gives those their Fix, and the others the reason.
func (m *mender) removeAll(ctx context.Context, d *draft, ready []*proposal) (*draft, error) {
	if len(ready) == 0 {
		return d, nil
	}
	after, err := m.remove(ctx, d, ready)
	if isRefusal(err) {
		var sound []*proposal
		for _, p := range ready {
			if _, err := m.remove(ctx, d, []*proposal{p}); err != nil {
				p.leave(err.Error())
			} else {
				sound = append(sound, p)
			}
		}
		if len(sound) < len(ready) {
			return m.removeAll(ctx, d, sound)
		}
	}
	if err != nil {
		return nil, err
	}
	edits := after.editsSince(d)
	for _, p := range ready {
		p.Fix = &Fix{Message: "remove " + text.Count(len(p.amendments), "rule")}
		for _, e := range edits {
			if e.File == p.Position.File {
				p.Fix.Edits = append(p.Fix.Edits, e)
			}
		}
	}
	return after, nil
}

// remove returns the draft without the rules of some proposals, if no call changes.
func (m *mender) remove(ctx context.Context, d *draft, ready []*proposal) (*draft, error) {
	after, _, err := m.apply(d, values(ready))
	if err != nil {
		return nil, err
	}
	fix, err := fixBetween(ctx, d, after)
	if err != nil {
		return nil, asRefusal(err)
	}
	if fix.Loosens || len(fix.Changes) > 0 {
		return nil, refusal("without them a verdict would change all the same, as when a repeated key gives up its position")
	}
	return after, nil
}

// needlessIn returns a finding for each file that has needless rules.
func needlessIn(ctx context.Context, d *draft) ([]proposal, error) {
	var found []proposal
	seen := map[string]bool{}
	for i, s := range d.scenes {
		rules, policies := rulesByFile(s.Project.Written()), rulesByFile(s.Project.PolicyRules())
		x := sieve{target: s.target, later: map[string][]opencode.Rule{}}
		for _, file := range slices.Backward(s.Project.Sources()) {
			name := s.FileName(file)
			if seen[name] {
				continue
			}
			seen[name] = true
			f, err := x.sift(ctx, file, rules[file], policies[file])
			if err != nil {
				return nil, err
			}
			if f.ID != "" {
				f.scene = i
				found = append(found, f)
			}
		}
	}
	return found, nil
}

func rulesByFile(rules []opencode.Rule) map[string][]opencode.Rule {
	files := map[string][]opencode.Rule{}
	for _, r := range rules {
		files[r.Origin.File] = append(files[r.Origin.File], r)
	}
	return files
}

// A sieve goes through a project's files from the last to the first.
type sieve struct {
	*target
	// later holds, by agent, the rules that stay in the files so far. They may make an earlier one needless.
	later map[string][]opencode.Rule
}

// sift returns the finding about one file, which is zero if the file needs all its rules.
func (x sieve) sift(ctx context.Context, file string, rules, policies []opencode.Rule) (proposal, error) {
	all := slices.Concat(rules, policies)
	obstacle := x.Project.Editable(file)
	var fixed map[opencode.Origin]error
	if obstacle == nil {
		fixed = x.Project.Unamendable(all)
	}
	later := x.later
	if name := x.FileName(file); obstacle != nil || hostfs.SyntaxOf(name).IsAbs(name) {
		later = map[string][]opencode.Rule{} // the file serves other projects too, and is not there for all who use this one
	}
	removals, err := x.needless(ctx, runsOf(rules, fixed), later)
	if err != nil {
		return proposal{}, err
	}
	more, err := x.needless(ctx, runsOf(policies, fixed), map[string][]opencode.Rule{})
	if err != nil {
		return proposal{}, err
	}
	leftovers, err := x.leftovers(ctx, file, fixed)
	removals = slices.Concat(removals, more, leftovers)
	if err != nil || len(removals) == 0 {
		return proposal{}, err
	}
	slices.SortFunc(removals, func(a, b opencode.Origin) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	removals = slices.Compact(removals)

	p := proposal{Finding: Finding{
		ID: codeNeedless.id(x.FileName(file)), Code: codeNeedless, Severity: Note, Position: Position{File: x.FileName(file)},
	}}
	const form = "no verdict depends on %d of its %s, whatever comes before them"
	p.Message = fmt.Sprintf(form, len(removals), text.Count(len(all), "rule"))
	if obstacle != nil {
		p.leave(obstacle.Error())
		return p, nil
	}
	if i := slices.IndexFunc(all, func(r opencode.Rule) bool { return fixed[r.Origin] != nil }); i >= 0 {
		first := x.refusal(fixed[all[i].Origin])
		p.Related = []Related{{Message: fmt.Sprintf("%s left alone; the first is at %s", text.Count(len(fixed), "rule"), first)}}
	}
	for _, at := range removals {
		p.amendments = append(p.amendments, opencode.Amendment{Op: opencode.Remove, At: at})
	}
	return p, nil
}

// needless returns the rules that can go from some runs, and adds those that stay to later.
func (x sieve) needless(
	ctx context.Context, runs [][]opencode.Rule, later map[string][]opencode.Rule,
) ([]opencode.Origin, error) {
	var removals []opencode.Origin
	for _, run := range slices.Backward(runs) {
		// Whatever comes between them, the later rules have the last word where they match.
		agent := run[0].Agent
		gone, err := x.removable(ctx, slices.Concat(run, later[agent]), func(i int) bool { return i < len(run) })
		if err != nil {
			return nil, err
		}
		var kept []opencode.Rule
		for i, r := range run {
			if gone[i] {
				removals = append(removals, r.Origin)
			} else {
				kept = append(kept, r)
			}
		}
		later[agent] = append(kept, later[agent]...)
	}
	return removals, nil
}

// removable returns the indexes, among those that may go, of the rules that change nothing.
// A rule about "~" is not needless just because of where the home folder lies on this machine.
func (x sieve) removable(ctx context.Context, rules []opencode.Rule, mayGo func(int) bool) (map[int]bool, error) {
	const elsewhere = "/\uE000" // a folder that no rule names
	here, away := make([]rulespool.Rule, len(rules)), make([]rulespool.Rule, len(rules))
	for i, r := range rules {
		here[i], away[i] = r.Rule, r.Rule
		if rest, atHome := strings.CutPrefix(r.Resource, x.Host.Home); atHome && action.TakesPaths(r.Action) {
			away[i].Resource = elsewhere + rest
		}
	}
	var gone map[int]bool
	for _, list := range slices.CompactFunc([][]rulespool.Rule{away, here}, slices.Equal) {
		keep := func(i int) bool { return !mayGo(i) || gone != nil && !gone[i] }
		indexes, err := analysis.Needless(ctx, list, x.Host.Platform, keep, x.Budget)
		if err != nil {
			return nil, err
		}
		gone = map[int]bool{}
		for _, i := range indexes {
			gone[i] = true
		}
	}
	return gone, nil
}

// leftovers returns the rules of a file with which an agent repeats the top level, for an action that no tool has any more.
// Other such repeats must stay, since a global rule for that agent would come between the two.
func (x sieve) leftovers(ctx context.Context, file string, fixed map[opencode.Origin]error) ([]opencode.Origin, error) {
	if x.Project.HasPlugins() { // one of them may use such an action
		return nil, nil
	}
	retired := map[string]map[opencode.Origin]bool{} // by agent
	for _, d := range x.Project.Diagnostics() {
		if d.Code == "retired-action" && d.Agent != "" && d.Origin.File == file && fixed[d.Origin] == nil {
			if retired[d.Agent] == nil {
				retired[d.Agent] = map[opencode.Origin]bool{}
			}
			retired[d.Agent][d.Origin] = true
		}
	}
	var removals []opencode.Origin
	for agent, origins := range retired {
		rules, _ := x.Project.Rules(agent) // a disabled agent has none
		rules = slices.DeleteFunc(rules, func(r opencode.Rule) bool {
			return r.Origin.BuiltIn || action.IsKnown(r.Action) || r.Agent == "" && r.Origin.File != file
		})
		gone, err := x.removable(ctx, rules, func(i int) bool { return origins[rules[i].Origin] })
		if err != nil {
			return nil, err
		}
		for i := range gone {
			removals = append(removals, rules[i].Origin)
		}
	}
	return removals, nil
}

// runsOf splits a file's rules into those that nothing can come between: the top level's, and each
// agent's. A rule that cannot be changed may differ elsewhere, so it ends a run and is in none.
func runsOf(rules []opencode.Rule, fixed map[opencode.Origin]error) [][]opencode.Rule {
	var runs [][]opencode.Rule
	open := false
	for i, r := range rules {
		switch {
		case fixed[r.Origin] != nil:
		case open && r.Agent == rules[i-1].Agent:
			runs[len(runs)-1] = append(runs[len(runs)-1], r)
		default:
			runs = append(runs, []opencode.Rule{r})
		}
		open = fixed[r.Origin] == nil
	}
	return runs
}
