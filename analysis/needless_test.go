package analysis_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

func TestNeedless(t *testing.T) {
	for _, tt := range []struct {
		why   string
		rules []string
		want  []int
	}{
		{"a default may have been changed before", []string{"allow * *"}, nil},
		{"no match is not an ask here", []string{"ask shell rm *"}, nil},
		{"a repeat", []string{"deny shell rm *", "deny shell rm *"}, []int{0}},
		{"a broader rule agrees", []string{"allow shell git *", "allow shell git log", "allow shell git diff *"}, []int{1, 2}},
		{"an exception to an exception", []string{"allow shell git *", "deny shell git push *", "allow shell git push -n"}, nil},
		{"two rules cover one", []string{"allow edit a", "allow edit a?*", "deny edit b", "allow edit a*", "deny edit b"}, []int{0, 1, 2}},
		{"the last deny keeps the tool offered", []string{"deny shell *", "deny shell rm *", "deny shell mv *"}, []int{1}},
		{"the last deny withholds the tool", []string{"deny shell **", "deny shell *"}, []int{0}},
		{"it withholds the tool again", []string{"deny * *", "deny * x", "deny shell *"}, nil},
	} {
		if got, err := analysis.Needless(t.Context(), parse(tt.rules...), rulespool.POSIX, nil, nil); err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("%s: Needless(%q) = %v, %v, want %v", tt.why, tt.rules, got, err, tt.want)
		}
	}
}

func TestNeedlessErrors(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tt := range []struct {
		ctx   context.Context
		rules []rulespool.Rule
		want  error
	}{
		{t.Context(), make([]rulespool.Rule, 1), rulespool.ErrInvalidEffect},
		{t.Context(), explosive().Agent.Rules(), analysis.ErrBudget},
		{ended, parse("deny a b", "deny a b"), context.Canceled},
	} {
		if got, err := analysis.Needless(tt.ctx, tt.rules, rulespool.POSIX, nil, nil); got != nil || !errors.Is(err, tt.want) {
			t.Errorf("Needless = %v, %v, want %v", got, err, tt.want)
		}
	}
}

// A fate is all that other rules can tell of what some rules do with a request.
type fate struct {
	effect   rulespool.Effect // 0 if none matches
	withheld bool
}

func fateOf(rules []rulespool.Rule, r rulespool.Request, platform rulespool.Platform) (f fate) {
	for _, rule := range rules {
		if rulespool.Match(rule.Action, r.Action, platform) {
			f.withheld = rule.Resource == "*" && rule.Effect == rulespool.Deny
		}
		if matches(rule, r, platform) {
			f.effect = rule.Effect
		}
	}
	return f
}

// tellApart returns requests that two lists may treat differently, of any length.
func tellApart(t *testing.T, a, b []rulespool.Rule, platform rulespool.Platform) (requests []rulespool.Request) {
	actionsOnly := func(rules []rulespool.Rule) []rulespool.Rule {
		rules = slices.Clone(rules)
		for i, r := range rules {
			if r.Resource != "*" {
				rules[i].Resource, rules[i].Effect = "*", rulespool.Allow
			}
		}
		return rules
	}
	for _, pair := range [][2][]rulespool.Rule{{a, b}, {actionsOnly(a), actionsOnly(b)}} {
		for _, first := range parse("allow * *", "deny * *") {
			before, after := snapshot(slices.Insert(slices.Clone(pair[0]), 0, first)...), snapshot(slices.Insert(slices.Clone(pair[1]), 0, first)...)
			before.Platform, after.Platform = platform, platform
			changes, err := analysis.Diff(t.Context(), before, after)
			if err != nil {
				t.Fatal(err)
			}
			for _, c := range changes {
				requests = append(requests, c.Witness)
			}
		}
	}
	return requests
}

func TestNeedlessAgainstBruteForce(t *testing.T) {
	for i, w := range worlds {
		r, all := rand.New(rand.NewPCG(6, uint64(i))), w.requests()
		for range *rounds {
			rules := w.layer(r.IntN, rulespool.EmptyLayer(), 12, false).Rules()
			fixed := r.IntN(12)
			needless, err := analysis.Needless(t.Context(), rules, w.platform, func(i int) bool { return i == fixed }, nil)
			if err != nil || slices.Contains(needless, fixed) {
				t.Fatalf("Needless(%v), keeping %d = %v, %v", rules, fixed, needless, err)
			}
			without := func(extra int) (left []rulespool.Rule) {
				for i, rule := range rules {
					if i != extra && !slices.Contains(needless, i) {
						left = append(left, rule)
					}
				}
				return left
			}
			differs := func(left []rulespool.Rule) bool {
				return slices.ContainsFunc(append(tellApart(t, rules, left, w.platform), all...), func(r rulespool.Request) bool {
					return fateOf(rules, r, w.platform) != fateOf(left, r, w.platform)
				})
			}
			if differs(without(-1)) {
				t.Fatalf("%s: removing %v from %v changes something", w.name, needless, rules)
			}
			for i := range rules {
				if i != fixed && !slices.Contains(needless, i) && !differs(without(i)) {
					t.Fatalf("%s: Needless(%v) = %v, but rule %d can go too", w.name, rules, needless, i)
				}
			}
		}
	}
}
