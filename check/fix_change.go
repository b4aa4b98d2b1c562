package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file says what a fix does to the text, and what that does to calls.

// The most that a Fix lists.
const (
	maxLoosened  = 20
	maxTightened = 4
	maxDeeds     = 6
)

// A loosening is a rule that comes to decide some calls less strictly. It is zero where no rule does that.
type loosening struct {
	agent string
	rule  rulespool.Rule
}

// fixBetween returns a Fix that says how two drafts differ, for every agent in every
// scene. Its Message is "" unless it must say what is looser, because no call shows that.
func fixBetween(ctx context.Context, before, after *draft) (*Fix, error) {
	fix := new(Fix)
	for i, now := range after.scenes {
		if now == before.scenes[i] || now.copied {
			continue
		}
		if err := fix.addChanges(ctx, before.scenes[i].target, now.target); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(fix.Changes, func(a, b Change) int { return cmp.Compare(a.contrivance(), b.contrivance()) })
	var loosened, tightened []Change
	seen := map[string]bool{}
	for _, c := range fix.Changes {
		key := fmt.Sprint(c.Witness.Tool, string(c.Witness.Input), c.Before, c.Witness.Effect)
		switch {
		case seen[key]:
		case c.Witness.Effect < c.Before && len(loosened) < maxLoosened:
			loosened = append(loosened, c)
		case c.Witness.Effect > c.Before && len(tightened) < maxTightened:
			tightened = append(tightened, c)
		}
		seen[key] = true
	}
	fix.Changes = slices.Concat(loosened, tightened)
	return fix, nil
}

// contrivance is higher for a call that was made up to match several rules at once.
func (c Change) contrivance() int {
	const usualWords = 4
	return strings.Count(string(c.Witness.Input), " ") / usualWords
}

// addChanges adds the calls whose effect differs between two projects, and notes whether anything is looser.
func (f *Fix) addChanges(ctx context.Context, before, after *target) error {
	for _, agent := range appendNew(after.DistinctAgents(), before.DistinctAgents()...) {
		a, errBefore := before.Actor(agent)
		b, errAfter := after.Actor(agent)
		switch err := cmp.Or(errBefore, errAfter); {
		case errors.Is(err, opencode.ErrUnknownAgent):
			continue // compare deals with an agent that only one side has
		case err != nil:
			return err
		}
		found, err := search.Differences(ctx, before.Target, after.Target, a, b, search.SomeStricter)
		if err != nil {
			return err
		}
		for _, d := range found {
			if l := (loosening{d.Now.Agent, d.Now.Rule}); d.Looser() && !slices.Contains(f.loosened, l) {
				f.Loosens, f.loosened = true, append(f.loosened, l)
			}
			if !d.Unproven {
				f.Changes = append(f.Changes, Change{d.Before, *after.witness(d.Witness)})
			}
		}
	}
	if f.Loosens || sameSettings(before.Project, after.Project) {
		return nil
	}
	found, err := compare(ctx, before, after)
	if len(found) > 0 && found[0].Severity == Error {
		cause, _, _ := strings.Cut(found[0].Message, "; ")
		f.Loosens, f.loosened, f.Message = true, append(f.loosened, loosening{}), ", and then "+cause
	}
	return err
}

// sameSettings reports whether two projects can differ only in their rules, as nothing that was dropped has come to count.
func sameSettings(a, b *opencode.Project) bool {
	misspelled := func(p *opencode.Project) int {
		return len(slices.DeleteFunc(p.Diagnostics(), func(d opencode.Diagnostic) bool { return d.Respelling.Text == "" }))
	}
	sameAgent := func(x, y opencode.Agent) bool {
		x.Origin, y.Origin = opencode.Origin{}, opencode.Origin{}
		return x == y
	}
	return slices.EqualFunc(a.Agents(), b.Agents(), sameAgent) && fingerprint(a.PolicyRules()) == fingerprint(b.PolicyRules()) &&
		misspelled(a) == misspelled(b)
}

func (t *target) rulesByOrigin() map[opencode.Origin]rulespool.Rule {
	rules := map[opencode.Origin]rulespool.Rule{}
	for _, r := range slices.Concat(t.Project.Written(), t.Project.PolicyRules()) {
		rules[r.Origin] = r.Rule
	}
	return rules
}

// deeds says what each of some amendments does, as a clause.
func (t *target) deeds(amendments []opencode.Amendment) []string {
	rules := t.rulesByOrigin()
	ruleAt := func(at opencode.Origin) string {
		if r, ok := rules[at]; ok {
			return t.AsWritten(r).String()
		}
		return fmt.Sprintf("the rule on line %d", at.Line)
	}
	deeds := make([]string, len(amendments))
	for i, a := range amendments {
		var names []string
		for _, r := range a.Rules {
			names = append(names, t.AsWritten(r).String())
		}
		added := text.Few(names)
		switch a.Op {
		case opencode.Remove:
			deeds[i] = "remove " + ruleAt(a.At)
		case opencode.Replace:
			deeds[i] = "replace " + ruleAt(a.At) + " with " + added
		case opencode.InsertBefore:
			deeds[i] = "add " + added + " before " + ruleAt(a.At)
		case opencode.InsertAfter:
			deeds[i] = "add " + added + " after " + ruleAt(a.At)
		case opencode.MoveBefore:
			deeds[i] = "move " + ruleAt(a.At) + " before " + ruleAt(a.To)
		case opencode.MoveAfter:
			deeds[i] = "move " + ruleAt(a.At) + " after " + ruleAt(a.To)
		case opencode.Respell:
			at := Position{File: t.FileName(a.At.File), Line: a.At.Line, Column: a.At.Column}
			deeds[i] = fmt.Sprintf("write %s at %v", text.Brief(a.Text), at)
		case opencode.Append:
			deeds[i] = "add " + added
			if a.Agent != "" {
				deeds[i] += " to the agent " + text.Word(a.Agent)
			}
		}
	}
	return deeds
}

// summarize joins the first few deeds, and counts the rest.
func summarize(deeds []string) string {
	deeds = slices.Compact(deeds)
	if len(deeds) <= maxDeeds {
		return strings.Join(deeds, "; ")
	}
	const shown = maxDeeds / 2
	return strings.Join(deeds[:shown], "; ") + "; and " + text.Count(len(deeds)-shown, "more edit")
}
