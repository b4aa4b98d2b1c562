package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// The budget for all the fixes of one upgrade, of which the loosest causes go first, and the
// price of the work that analysis does not count, for each unit of a project's weight.
const (
	stepsToRestore = 10_000_000
	stepsPerEdit   = 150
	stepsPerProof  = 450
)

// withFixes returns the findings of the causes, each with the fix that restores its verdicts if one is found.
func (u *upgrade) withFixes(ctx context.Context, causes []*cause) ([]Finding, error) {
	known := map[agentCause]bool{}
	for _, c := range causes {
		for _, p := range c.pairs {
			known[agentCause{p.now.ID, c.key}] = true
			for _, key := range c.folded {
				known[agentCause{p.now.ID, key}] = true
			}
		}
	}
	m, d, err := newMender(ctx, newTarget(u.after.Project), nil)
	if err != nil {
		return nil, err
	}
	r := &restorer{upgrade: u, mender: m, draft: d, known: known, weight: u.after.weight()}
	r.budget = analysis.NewBudget(stepsToRestore)
	findings := make([]Finding, len(causes))
	for i, c := range causes {
		f := c.finding
		f.Fix, err = r.fix(ctx, c)
		switch {
		case err != nil:
			return nil, err
		case f.Fix != nil:
			f.Related = append(f.Related, byHand(f.Fix)...)
		case r.budget.Spend(0) != nil:
			f.leave(string(errTooMuch) + "; make the other edits, and compare again")
		default:
			f.leave("no edit was found that restores this and changes nothing else")
		}
		findings[i] = f
	}
	return findings, nil
}

// byHand says what to type for a fix, as the command fix knows nothing of version 1.
func byHand(fix *Fix) []Related {
	var steps []Related
	for _, e := range fix.Edits {
		written := text.Brief(e.Text)
		if !strings.HasSuffix(e.File, ".md") { // JSON can go on one line
			written = ""
			for line := range strings.Lines(e.Text) {
				written += strings.TrimSpace(line) + " "
			}
		}
		message := "the fix inserts " + written
		if e.End > e.Start {
			message = fmt.Sprintf("the fix deletes up to %d:%d", e.to.Line, e.to.Column)
		}
		if e.End > e.Start && strings.TrimSpace(e.Text) != "" {
			message += " and inserts " + written
		}
		steps = append(steps, Related{Position{File: e.File, Line: e.from.Line, Column: e.from.Column}, strings.TrimSpace(message)})
	}
	return steps
}

type agentCause struct {
	agent string
	key   causeKey
}

// A restorer looks for the edits that bring back verdicts of version 1.
type restorer struct {
	*upgrade
	mender *mender
	draft  *draft
	known  map[agentCause]bool
	budget *analysis.Budget
	weight int
}

// fix returns the first fix that restores a cause, or nil.
func (r *restorer) fix(ctx context.Context, c *cause) (*Fix, error) {
	if r.budget.Spend(r.weight) != nil {
		return nil, nil
	}
	for _, amendments := range r.candidates(c) {
		if r.budget.Spend(stepsPerEdit*r.weight) != nil {
			break
		}
		fix, err := r.try(ctx, c, amendments)
		if !isRefusal(err) && !errors.Is(err, rulespool.ErrLimit) {
			return fix, err
		}
	}
	return nil, nil
}

// try returns the proven fix that makes some amendments, or a refusal.
func (r *restorer) try(ctx context.Context, c *cause, amendments []opencode.Amendment) (*Fix, error) {
	edited, _, err := r.mender.apply(r.draft, []proposal{proposalOf(c, amendments)})
	if err != nil {
		return nil, asRefusal(err)
	}
	pairs := c.pairs
	if slices.ContainsFunc(amendments, func(a opencode.Amendment) bool { return a.Agent == "" }) {
		pairs = r.pairs
	}
	if err := r.checkRestored(ctx, c, edited, pairs); err != nil {
		return nil, err
	}
	if err := r.budget.Spend(stepsPerProof * r.weight); err != nil {
		return nil, err
	}
	p := proposalOf(c, amendments)
	proven, err := r.mender.prove(ctx, r.draft, &p)
	if err == nil && len(proven.steps) > 1 { // the proof has mended more, which may undo this
		err = r.checkRestored(ctx, c, proven, r.pairs)
	}
	if err != nil {
		return nil, err
	}
	return p.Fix, nil
}

func proposalOf(c *cause, amendments []opencode.Amendment) proposal {
	p := proposal{Finding: c.finding, amendments: amendments}
	p.intents = [][]opencode.Amendment{amendments}
	return p
}

// checkRestored refuses a draft in which one of some agents still has a cause, or has a new one.
func (r *restorer) checkRestored(ctx context.Context, c *cause, edited *draft, pairs []agentPair) error {
	after := newTarget(edited.scenes[0].Project)
	after.Budget, r.before.Budget = r.budget, r.budget
	defer func() { r.before.Budget = r.after.Budget }()

	left, err := r.causes(ctx, after, pairs)
	for _, l := range left {
		isNew := func(p agentPair) bool { return !r.known[agentCause{p.now.ID, l.key}] }
		if l.key == c.key || slices.Contains(c.folded, l.key) || slices.ContainsFunc(l.pairs, isNew) {
			return errUncured
		}
	}
	if err != nil || c.Unproven {
		return err
	}
	a, err := after.Actor(c.Witness.Agent)
	if err != nil || c.stillShown(a) {
		return errUncured
	}
	return nil
}

// stillShown reports whether the witness of a cause is as far as ever from its old effect. It may
// come only part of the way, where another cause bears on the same call.
func (c *cause) stillShown(a search.Actor) bool {
	effect := a.Effect(c.Witness.Call)
	return effect < min(c.Before, c.After) || effect > max(c.Before, c.After) || effect == c.After
}

// candidates returns the amendments that might restore a cause, the smallest first.
func (r *restorer) candidates(c *cause) [][]opencode.Amendment {
	if c.Now.Effect == 0 {
		return nil
	}
	// A change at the top level reaches the agents that a partial export cannot vouch for.
	mayEdit := c.Now.Origin.File != "" && (c.Now.Agent != "" || !r.export.Partial)
	old := rulespool.Rule{Action: c.Request.Action, Resource: c.Was.Resource, Effect: c.Was.Effect}
	if strings.HasPrefix(c.old.Resource, "*") { // it matches alike in both versions
		old.Resource = c.old.Resource
	}
	var narrow []rulespool.Rule
	for _, resource := range c.resources {
		narrow = append(narrow, rulespool.Rule{Action: old.Action, Resource: resource, Effect: old.Effect})
	}

	var all [][]opencode.Amendment
	remove := r.removal(c)
	removeFirst := old.Resource == "*" || c.wakes != ""
	if mayEdit && removeFirst {
		all = append(all, remove)
	}
	lists := [][]rulespool.Rule{{old}}
	if old.Resource == "*" && narrow[0] != old {
		lists = [][]rulespool.Rule{narrow, {old}}
	}
	if later := r.fromRule(c); len(later) > 1 {
		lists = append(lists, later)
	}
	for _, rules := range lists {
		if len(c.pairs) > 1 {
			all = append(all, []opencode.Amendment{{Op: opencode.Append, Rules: rules}})
		}
		var each []opencode.Amendment
		for _, p := range c.pairs {
			each = append(each, opencode.Amendment{Op: opencode.Append, Rules: rules, Agent: p.now.ID})
		}
		all = append(all, each)
		if first, ok := r.firstWritten(c); ok && len(rules) == 1 && old.Resource == "*" && !r.export.Partial {
			all = append(all, []opencode.Amendment{{Op: opencode.InsertBefore, At: first, Rules: rules}})
		}
	}
	if mayEdit && !removeFirst {
		all = append(all, remove)
	}
	return all
}

// removal takes out the rule that now decides, wherever the agents of a cause have it.
func (r *restorer) removal(c *cause) []opencode.Amendment {
	var amendments []opencode.Amendment
	for _, rule := range slices.Concat(r.after.Project.Written(), r.after.Project.PolicyRules()) {
		owns := func(p agentPair) bool { return p.now.ID == rule.Agent }
		if rule.Rule == c.Now.Rule && (rule.Agent == c.Now.Agent || slices.ContainsFunc(c.pairs, owns)) {
			amendments = append(amendments, opencode.Amendment{Op: opencode.Remove, At: rule.Origin, Agent: rule.Agent})
		}
	}
	return amendments
}

// firstWritten returns the first rule at the top level for the action of a cause.
func (r *restorer) firstWritten(c *cause) (opencode.Origin, bool) {
	for _, rule := range r.after.Project.Written() {
		if rule.Agent == "" && rule.Action == c.Request.Action {
			return rule.Origin, true
		}
	}
	return opencode.Origin{}, false
}

// fromRule returns the rule that decided in version 1, and then those for its action that outranked it.
func (r *restorer) fromRule(c *cause) []rulespool.Rule {
	agent := c.pairs[0].old
	var rules []rulespool.Rule
	for _, rule := range agent.Rules {
		applies := r.after.Matches(rule.Action, v1Actions[c.Request.Action]) && !isPlumbing(agent, rule)
		if rule == c.old {
			rules = rules[:0]
		} else if len(rules) == 0 || !applies {
			continue
		}
		rule.Action = c.Request.Action
		rules = append(rules, rule)
	}
	return rules
}
