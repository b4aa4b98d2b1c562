package analysis_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

var anyEffect = rulespool.NewEffectSet(rulespool.Allow, rulespool.Ask, rulespool.Deny)

// A setup is a snapshot with its policies.
type setup struct {
	rulespool.Snapshot
	policies rulespool.Layer
}

// A ruling is what decides a request.
type ruling struct {
	rule     rulespool.RuleRef
	byPolicy bool
}

func (s setup) decide(t *testing.T, r rulespool.Request) ruling {
	use := ask("tool.use", r.Action+":"+r.Resources[0])
	for _, ref := range slices.Backward((rulespool.Snapshot{Agent: s.policies}).Refs(rulespool.Agent)) {
		if matches(ref.Rule, use, s.Platform) {
			if ref.Rule.Effect == rulespool.Deny {
				return ruling{ref, true}
			}
			break
		}
	}
	_, winner := decide(t, s.Snapshot, r)
	return ruling{rule: winner}
}

func (s setup) prover(tb testing.TB) *analysis.Prover {
	p, err := analysis.NewProver(s.Snapshot, s.policies, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return p
}

// policies returns base with up to n policies taken out or put in.
func (w world) policies(pick chooser, base rulespool.Layer, n int) rulespool.Layer {
	rules := base.Rules()
	for range pick(n + 1) {
		if len(rules) > 0 && pick(3) == 0 {
			i := pick(len(rules))
			rules = slices.Delete(rules, i, i+1)
			continue
		}
		r := w.rule(pick)
		r.Resource = r.Action + []string{":", ":", "", "?", "*"}[pick(5)] + r.Resource
		r.Action = []string{"tool.use", "tool.use", "tool.*", "skill.use"}[pick(4)]
		r.Effect = []rulespool.Effect{rulespool.Allow, rulespool.Deny, rulespool.Deny}[pick(3)]
		rules = slices.Insert(rules, pick(len(rules)+1), r)
	}
	return rulespool.NewLayer(rules...)
}

// paired is the syntax of text with an even number of '#', and no space at its end.
type paired struct{ open, space bool }

func (p paired) Next(r rune) analysis.Syntax { return paired{p.open != (r == '#'), r == ' '} }
func (p paired) Complete() bool              { return p == paired{} }
func (p paired) Marks() string               { return "#" }

func (w world) scope(pick chooser) analysis.Scope {
	in := analysis.Scope{Action: cmp.Or(w.rule(pick).Action, "*")}
	for range pick(3) {
		in.Within = append(in.Within, w.rule(pick).Resource+[]string{"*", "*", "#*", ""}[pick(4)])
	}
	for range pick(3) {
		in.Outside = append(in.Outside, w.rule(pick).Resource)
	}
	if pick(2) == 0 {
		in.Syntax = paired{}
	}
	return in
}

func inScope(in analysis.Scope, r rulespool.Request, platform rulespool.Platform) bool {
	resource := r.Resources[0]
	hit := func(pattern string) bool { return rulespool.Match(pattern, resource, platform) }
	missed := func(pattern string) bool { return !hit(pattern) }
	wellFormed := in.Syntax == nil || strings.Count(resource, "#")%2 == 0 && !strings.HasSuffix(resource, " ")
	return wellFormed && rulespool.Match(in.Action, r.Action, platform) &&
		!slices.ContainsFunc(in.Within, missed) && !slices.ContainsFunc(in.Outside, hit)
}

// checkProver holds one Prover to brute force in several scopes, one after another.
func (w world) checkProver(t *testing.T, pick chooser) {
	t.Helper()
	before := setup{w.edit(pick, rulespool.Snapshot{}, 8), w.policies(pick, rulespool.EmptyLayer(), 4)}
	after := setup{w.edit(pick, before.Snapshot, pick(2)*4), w.policies(pick, before.policies, 2)}
	was, now := before.prover(t), after.prover(t)
	for range 3 {
		in := w.scope(pick)
		all := slices.DeleteFunc(w.requests(), func(r rulespool.Request) bool { return !inScope(in, r, w.platform) })
		effects := rulespool.NewEffectSet(rulespool.Effect(1+pick(3)), rulespool.Effect(1+pick(3)))
		checkFindAll(t, now, after, in, effects, all)
		changes, err := was.Diff(t.Context(), now, in)
		if err != nil {
			t.Errorf("Diff: %v", err)
		}
		checkChanges(t, changes, before, after, in, all)
		sameRules := func(a, b analysis.Change) bool { return a.BeforeRule == b.BeforeRule && a.AfterRule == b.AfterRule }
		half := changes[len(changes)/2:]
		if again, err := was.DiffAmong(t.Context(), now, in, half); err != nil || !slices.EqualFunc(again, half, sameRules) {
			t.Errorf("DiffAmong = %v, %v, want %v", again, err, half)
		}
		loosenings, err := was.Loosenings(t.Context(), now, in)
		want := slices.DeleteFunc(changes, func(c analysis.Change) bool { return !c.Loosened() })
		if err != nil || !slices.EqualFunc(loosenings, want, sameRules) {
			t.Errorf("Loosenings = %v, %v, want %v", loosenings, err, want)
		}
		if t.Failed() {
			t.Fatalf("in %+v, for %v\nbefore: %v, %v\nafter: %v, %v", in, effects, before.Snapshot, before.policies, after.Snapshot, after.policies)
		}
	}
}

func checkFindAll(t *testing.T, p *analysis.Prover, s setup, in analysis.Scope, effects rulespool.EffectSet, all []rulespool.Request) {
	t.Helper()
	sightings, err := p.FindAll(t.Context(), in, effects)
	first, found, firstErr := p.Find(t.Context(), in, effects)
	if err != nil || firstErr != nil || found != (len(sightings) > 0) {
		t.Errorf("FindAll = %v, %v, and Find = %v, %v", sightings, err, found, firstErr)
	}
	reported := map[ruling]bool{}
	for _, seen := range sightings {
		reported[ruling{seen.Rule, seen.ByPolicy}] = true
	}
	if len(reported) != len(sightings) {
		t.Errorf("a rule is repeated in %v", sightings)
	}
	if found {
		sightings = append(sightings, first)
	}
	for _, seen := range sightings {
		checkText(t, seen.Witness)
		by := s.decide(t, seen.Witness)
		isTrue := by == ruling{seen.Rule, seen.ByPolicy} && by.rule.Result() == seen.Effect
		if !isTrue || !effects.Has(seen.Effect) || !inScope(in, seen.Witness, s.Platform) {
			t.Errorf("false sighting: %v", seen)
		}
	}
	for _, r := range all {
		if by := s.decide(t, r); effects.Has(by.rule.Result()) && !reported[by] {
			t.Errorf("missed %v, by %v", r, by)
			return
		}
	}
}

func checkChanges(t *testing.T, changes []analysis.Change, before, after setup, in analysis.Scope, all []rulespool.Request) {
	t.Helper()
	reported := map[[2]ruling]bool{}
	for _, c := range changes {
		pair := [2]ruling{before.decide(t, c.Witness), after.decide(t, c.Witness)}
		stated := [2]ruling{{c.BeforeRule, c.BeforeByPolicy}, {c.AfterRule, c.AfterByPolicy}}
		if pair != stated || c.Before == c.After || reported[pair] || !inScope(in, c.Witness, after.Platform) {
			t.Errorf("false or repeated change: %v", c)
		}
		reported[pair] = true
	}
	for _, r := range all {
		was, now := before.decide(t, r), after.decide(t, r)
		if was.rule.Result() != now.rule.Result() && !reported[[2]ruling{was, now}] {
			t.Errorf("missed change: %v, was %v, now %v", r, was, now)
			return
		}
	}
}

func TestProverAgainstBruteForce(t *testing.T) {
	for i, w := range worlds {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(5, uint64(i)))
			for range *rounds {
				w.checkProver(t, r.IntN)
			}
		})
	}
}

func TestPoliciesAndRulesCoverEachOther(t *testing.T) {
	open, closed := snapshot(parse("allow * *")...), snapshot(parse("allow * *", "deny shell git push *")...)
	none, policy := rulespool.EmptyLayer(), rulespool.NewLayer(parse("allow * *", "deny tool.use shell:git push *")...)
	for _, tt := range []struct {
		why           string
		before, after setup
		want          string
	}{
		{"the policy still covers a removed deny", setup{closed, policy}, setup{open, policy}, "[]"},
		{"the deny still covers a removed policy", setup{closed, policy}, setup{closed, none}, "[]"},
		{"nothing covers a removed policy", setup{open, policy}, setup{open, none},
			`[shell "git push x": deny -> allow, was the policy tool.use "shell:git push *" deny, now agent[0] * "*" allow]`},
	} {
		got, err := tt.before.prover(t).Diff(t.Context(), tt.after.prover(t), analysis.Scope{Action: "*"})
		if err != nil || fmt.Sprint(got) != tt.want {
			t.Errorf("%s: Diff = %v, %v, want %s", tt.why, got, err, tt.want)
		}
	}
}

func TestProverErrors(t *testing.T) {
	if _, err := analysis.NewProver(snapshot(), rulespool.UnknownLayer(), nil); !errors.Is(err, analysis.ErrUnknownLayer) {
		t.Errorf("NewProver with Unknown policies: %v", err)
	}
	p := setup{explosive(), rulespool.EmptyLayer()}.prover(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tt := range []struct {
		ctx  context.Context
		in   analysis.Scope
		want error
	}{
		{ended, analysis.Scope{Action: "read"}, context.Canceled},
		{t.Context(), analysis.Scope{Action: "shell", Outside: []string{"a"}}, analysis.ErrBudget},
		{ended, analysis.Scope{Action: "read", Outside: []string{"a"}}, context.Canceled},
		{t.Context(), analysis.Scope{Action: "read", Within: make([]string, 7)}, rulespool.ErrLimit},
		{t.Context(), analysis.Scope{Action: "read"}, nil},
	} {
		if got, err := p.FindAll(tt.ctx, tt.in, anyEffect); !errors.Is(err, tt.want) || (err == nil) != (len(got) > 0) {
			t.Errorf("FindAll(%+v) = %v, %v, want %v", tt.in, got, err, tt.want)
		}
	}
}

func TestSharedBudget(t *testing.T) {
	budget, s := analysis.NewBudget(1_000_000), snapshot(generate(100, 0)...)
	for answered := range 1000 {
		p, _ := analysis.NewProver(s, rulespool.EmptyLayer(), budget)
		if _, err := p.FindAll(t.Context(), analysis.Scope{Action: "*"}, anyEffect); err != nil {
			if answered == 0 || !errors.Is(err, analysis.ErrBudget) || budget.Spend(0) == nil {
				t.Errorf("after %d answers: %v", answered, err)
			}
			return
		}
	}
	t.Error("the budget never ran out")
}

// A question that is asked by mistake must not come back as an empty proof.
func TestEmptyQuestionsAreErrors(t *testing.T) {
	strict := setup{snapshot(parse("deny * *")...), rulespool.EmptyLayer()}.prover(t)
	loose := setup{snapshot(parse("allow shell *")...), rulespool.EmptyLayer()}.prover(t)
	ctx, noAction, shell := t.Context(), analysis.Scope{Within: []string{"git push *"}}, analysis.Scope{Action: "shell"}
	find := func(in analysis.Scope, effects rulespool.EffectSet) error {
		_, _, err := loose.Find(ctx, in, effects)
		return err
	}
	for _, tt := range []struct {
		why  string
		err  error
		want string
	}{
		{"Find with no action", find(noAction, anyEffect), "no Action"},
		{"FindAll with no action", errorOf(loose.FindAll(ctx, noAction, anyEffect)), "no Action"},
		{"Diff with no action", errorOf(strict.Diff(ctx, loose, noAction)), "no Action"},
		{"Diff of equal rules with no action", errorOf(loose.Diff(ctx, loose, noAction)), "no Action"},
		{"Loosenings with the zero Scope", errorOf(strict.Loosenings(ctx, loose, analysis.Scope{})), "no Action"},
		{"Find with no effects", find(shell, 0), "no effects"},
		{"FindAll with only an invalid effect", errorOf(loose.FindAll(ctx, shell, rulespool.NewEffectSet(0))), "no effects"},
		{"an effect taken for a set", find(shell, rulespool.EffectSet(rulespool.Allow)), "no effects"},
	} {
		if tt.err == nil || !strings.Contains(tt.err.Error(), tt.want) {
			t.Errorf("%s: got the error %v, want %q", tt.why, tt.err, tt.want)
		}
	}
}

func errorOf[T any](_ T, err error) error { return err }
