package fix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/hostfs"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// Simplify removes the rules that change no verdict, with one finding for each file.
// Given some IDs, it does so only for those findings.
func Simplify(d *Draft, only []string) (Outcome, error) {
	all := needlessIn(d)
	if err := checkIDs(d, all, only); err != nil {
		return Outcome{}, err
	}
	wanted, waived := d.choose(all, only)
	var ready []Edits
	for i, f := range wanted {
		if f.Proposals != nil {
			ready = append(ready, Edits{Folder: f.folder, Amendments: f.Proposals[0], mends: &wanted[i]})
		}
	}
	after, err := remove(d, ready...)
	if err != nil { // then find the files that are at fault
		ready = slices.DeleteFunc(ready, func(e Edits) bool {
			_, err := remove(d, e)
			if err != nil {
				Leave(&e.mends.Finding, err.Error())
			}
			return err != nil
		})
		if after, err = remove(d, ready...); err != nil {
			return Outcome{}, cmp.Or(d.Project().Err(), fmt.Errorf("check: the needless rules cannot all be removed: %w", err))
		}
	}
	edits := after.EditsSince(d)
	for _, e := range ready {
		own := list.Filter(edits, func(edit report.Edit) bool { return edit.File == e.mends.Position.File })
		e.mends.Fix = &report.Fix{Message: "remove " + text.Count(len(e.Amendments), "rule"), Edits: own}
	}
	o := Outcome{Draft: after, Findings: findingsOf(wanted), Waived: waived}
	o.Left = list.Filter(o.Findings, func(f report.Finding) bool { return f.Fix == nil })
	return o, d.Project().Err()
}

// remove returns the draft after some removals, if no call changes.
func remove(d *Draft, edits ...Edits) (*Draft, error) {
	if len(edits) == 0 {
		return d, nil
	}
	after, _, err := Verify(d, func(difference search.Difference) bool { return difference.Unproven && !difference.Looser() }, edits...)
	if _, refused := errors.AsType[*RefusedError](err); refused {
		err = errors.New("without them a verdict would change all the same, as when a repeated key gives up its position")
	}
	return after, err
}

// needlessIn returns a finding for each file that has needless rules.
func needlessIn(d *Draft) []found {
	var all []found
	seen := map[string]bool{}
	for i, p := range d.Folders {
		rules, policies := rulesByFile(p.Config.Written()), rulesByFile(p.Policies)
		x := simplifier{Project: p, later: map[string][]opencode.Rule{}}
		for _, file := range slices.Backward(p.Config.Sources()) {
			if seen[p.FileName(file)] {
				continue
			}
			seen[p.FileName(file)] = true
			if f := x.findIn(file, rules[file], policies[file]); f.ID != "" {
				all = append(all, found{Finding: f, folder: i})
			}
		}
		p.Release()
	}
	return all
}

func rulesByFile(rules []opencode.Rule) map[string][]opencode.Rule {
	files := map[string][]opencode.Rule{}
	for _, r := range rules {
		files[r.Origin.File] = append(files[r.Origin.File], r)
	}
	return files
}

// A simplifier goes through a project's files from the last to the first.
type simplifier struct {
	*project.Project
	// later holds, by agent, the rules that stay in the files so far. They may make an earlier one needless.
	later map[string][]opencode.Rule
}

// findIn returns the finding about one file, which is zero if the file needs all its rules.
func (x simplifier) findIn(file string, rules, policies []opencode.Rule) report.Finding {
	all := slices.Concat(rules, policies)
	obstacle := x.Config.Editable(file)
	var fixed map[opencode.Origin]error
	if obstacle == nil {
		fixed = x.unamendable(all)
	}
	later := x.later
	if name := x.FileName(file); obstacle != nil || hostfs.SyntaxOf(name).IsAbs(name) {
		later = map[string][]opencode.Rule{} // the file serves other projects too, and is not there for all who use this one
	}
	removals := append(x.needless(runsOf(rules, fixed), later), x.needless(runsOf(policies, fixed), map[string][]opencode.Rule{})...)
	if len(removals) == 0 {
		return report.Finding{}
	}
	slices.SortFunc(removals, func(a, b opencode.Origin) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	removals = slices.Compact(removals)

	f := report.Finding{ID: project.ID(report.NeedlessRules, x.FileKey(file)), Code: report.NeedlessRules, Severity: report.Note}
	f.Position.File = x.FileName(file)
	const form = "no verdict depends on %d of its %s, whatever comes before them"
	f.Message = fmt.Sprintf(form, len(removals), text.Count(len(all), "rule"))
	if obstacle != nil {
		Leave(&f, obstacle.Error())
		return f
	}
	if i := slices.IndexFunc(all, func(r opencode.Rule) bool { return fixed[r.Origin] != nil }); i >= 0 {
		first := Renamed(x.Project, fixed[all[i].Origin])
		f.Related = []report.Related{{Message: fmt.Sprintf("%s left alone; the first is at %s", text.Count(len(fixed), "rule"), first)}}
	}
	f.Proposals = make([][]opencode.Amendment, 1)
	for _, at := range removals {
		f.Proposals[0] = append(f.Proposals[0], opencode.Amendment{Op: opencode.Remove, At: at})
	}
	return f
}

// needless returns the rules that can go from some runs, and adds those that stay to later.
func (x simplifier) needless(runs [][]opencode.Rule, later map[string][]opencode.Rule) []opencode.Origin {
	var removals []opencode.Origin
	for _, run := range slices.Backward(runs) {
		// Whatever comes between them, the later rules have the last word where they match.
		agent := run[0].Agent
		gone := x.removable(slices.Concat(run, later[agent]), func(i int) bool { return i < len(run) })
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
	return removals
}

// removable returns the indexes, among those that may go, of the rules that change nothing.
// A rule about "~" is not needless just because of where the home folder lies on this machine.
func (x simplifier) removable(rules []opencode.Rule, mayGo func(int) bool) map[int]bool {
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
		indexes, err := analysis.Needless(x.Context(), list, x.Host.Platform, keep, x.Budget())
		if x.Fail(err) {
			return nil
		}
		gone = map[int]bool{}
		for _, i := range indexes {
			gone[i] = true
		}
	}
	return gone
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

// unamendable returns the reason for each of some rules that Amend would leave alone.
func (x simplifier) unamendable(rules []opencode.Rule) map[opencode.Origin]error {
	reasons := map[opencode.Origin]error{}
	for _, r := range rules {
		if err := Unamendable(x.Project, r.Origin); err != nil {
			reasons[r.Origin] = err
		}
	}
	return reasons
}
