package check

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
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
	found = m.wanted(d, found)
	var ready []*proposal
	for i := range found {
		if p := &found[i]; len(p.intents) > 0 && !m.isWaived(p.ID) {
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
	if _, refused := errors.AsType[refusal](err); refused {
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
		p.Fix = &Fix{Message: "remove " + text.Count(len(p.amendments()), "rule")}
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
	var group []proposal
	for _, p := range ready {
		group = append(group, *p)
	}
	after, _, err := m.apply(d, group)
	if err != nil {
		return nil, err
	}
	fix, err := fixBetween(ctx, d, after)
	if err != nil {
		return nil, asRefusal(err)
	}
	if fix.Loosens || len(fix.Changes) > 0 {
		return nil, refusal("without them the file would mean something else, as a repeated key or a setting under \"tools\" would count")
	}
	return after, nil
}

// needlessIn returns a finding for each file that has needless rules.
func needlessIn(ctx context.Context, d *draft) ([]proposal, error) {
	var found []proposal
	seen := map[string]bool{}
	for i, s := range d.scenes {
		byFile := map[string][]opencode.Rule{}
		for _, r := range slices.Concat(s.project.Written(), s.project.PolicyRules()) {
			byFile[r.Origin.File] = append(byFile[r.Origin.File], r)
		}
		for _, file := range s.project.Sources() {
			if seen[s.fileName(file)] {
				continue
			}
			seen[s.fileName(file)] = true
			f, err := s.needless(ctx, file, byFile[file])
			if err != nil {
				return nil, err
			}
			if f.ID != "" {
				found = append(found, proposal{Finding: f, scene: i})
			}
		}
	}
	return found, nil
}

// needless returns the finding about the rules of one file, which is zero if it needs them all.
func (t *target) needless(ctx context.Context, file string, rules []opencode.Rule) (Finding, error) {
	obstacle := t.project.Editable(file)
	var fixed map[opencode.Origin]error
	if obstacle == nil {
		fixed = t.project.Unamendable(rules)
	}
	var removals []opencode.Amendment
	for _, run := range runsOf(rules, fixed) {
		indexes, err := analysis.Needless(ctx, plainRules(run), t.host.Platform, nil)
		if err != nil {
			return Finding{}, err
		}
		for _, i := range indexes {
			removals = append(removals, opencode.Amendment{Op: opencode.Remove, At: run[i].Origin})
		}
	}
	if len(removals) == 0 {
		return Finding{}, nil
	}
	f := Finding{
		ID: codeNeedless.id(t.fileName(file)), Code: codeNeedless, Severity: Note, Position: Position{File: t.fileName(file)},
		Message: fmt.Sprintf("no verdict depends on %d of its %s, whatever comes before or after them", len(removals), text.Count(len(rules), "rule")),
	}
	if obstacle != nil {
		f.leave(obstacle.Error())
		return f, nil
	}
	if i := slices.IndexFunc(rules, func(r opencode.Rule) bool { return fixed[r.Origin] != nil }); i >= 0 {
		f.Related = []Related{{Message: text.Count(len(fixed), "rule") + " left out, as at " + string(t.refusal(fixed[rules[i].Origin]))}}
	}
	f.intents = [][]opencode.Amendment{removals}
	return f, nil
}

// runsOf splits a file's rules into those that nothing can come between: the top level's, each
// agent's and the policies. A rule that cannot be changed may differ elsewhere, so it ends a run.
func runsOf(rules []opencode.Rule, fixed map[opencode.Origin]error) [][]opencode.Rule {
	var runs [][]opencode.Rule
	start := 0
	for i, r := range rules {
		switch {
		case fixed[r.Origin] != nil:
			runs, start = append(runs, rules[start:i]), i+1
		case r.Agent != rules[start].Agent:
			runs, start = append(runs, rules[start:i]), i
		}
	}
	return append(runs, rules[start:])
}

func plainRules(rules []opencode.Rule) []rulespool.Rule {
	plain := make([]rulespool.Rule, len(rules))
	for i, r := range rules {
		plain[i] = r.Rule
	}
	return plain
}
