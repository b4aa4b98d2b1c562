package review_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

func TestEdits(t *testing.T) {
	for _, tt := range []struct{ before, after, want string }{
		{"a b c", "a b c", ""},
		{"a b", "b a", "moved 0>1"},
		{"a b c d", "d a b c", "moved 3>0"},
		{"a b a c", "b a c a", "moved 0>3"},
		{"a b", "x a b", "added >0"},
		{"a b c", "a c", "removed 1>"},
		{"a b c", "a b:deny c", "changed 1>1"},
		{"a b c", "a x c", "changed 1>1"},
		{"a b c", "b c a:deny", "changed 0>2"},
		{"a b c", "a x:deny c", "removed 1>, added >1"},
		{"a b c", "b c x", "removed 0>, added >2"},
		{"a b c d", "x:deny b c:allow d a", "added >0, changed 2>2, moved 0>4"},
		{"?", "a", "added >0"},
	} {
		var got []string
		for _, e := range compare(t, snapshot(tt.before), snapshot(tt.after)).Edits {
			got = append(got, e.Kind.String()+" "+index(e.Before)+">"+index(e.After))
		}
		if strings.Join(got, ", ") != tt.want {
			t.Errorf("%s to %s: got %q, want %s", tt.before, tt.after, got, tt.want)
		}
	}
}

func index(ref rulespool.RuleRef) string {
	if ref.IsZero() {
		return ""
	}
	return fmt.Sprint(ref.Index)
}

func randomLayer(rng *rand.Rand) rulespool.Layer {
	rules, kinds := make([]rulespool.Rule, 1+rng.IntN(60)), 1+rng.IntN(12)
	for i := range rules {
		n := rng.IntN(kinds)
		rules[i] = rulespool.Rule{Action: fmt.Sprint(n % 2), Resource: fmt.Sprint(n % 5), Effect: rulespool.Effect(1 + n%3)}
	}
	return rulespool.NewLayer(rules...)
}

func TestOneMoveReadsAsOneMove(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		before := randomLayer(rng)
		n := len(before.Rules())
		after, err := before.Move(rng.IntN(n), rng.IntN(n))
		if err != nil || after.Equal(before) {
			continue
		}
		edits := compare(t, rulespool.Snapshot{Session: before}, rulespool.Snapshot{Session: after}).Edits
		if len(edits) != 1 || edits[0].Kind != review.Moved {
			t.Fatalf("%v to %v: got %v, want one move", before, after, edits)
		}
		if redone, err := before.Move(edits[0].Before.Index, edits[0].After.Index); err != nil || !redone.Equal(after) {
			t.Fatalf("%v to %v: got %v, which is another move", before, after, edits)
		}
	}
}

func TestEditsRebuildTheLayer(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 1000 {
		before, after := randomLayer(rng), randomLayer(rng)
		edits := compare(t, rulespool.Snapshot{Agent: before}, rulespool.Snapshot{Agent: after}).Edits
		rules := before.Rules()
		for _, e := range edits {
			if e.Kind != review.Added {
				rules[e.Before.Index] = rulespool.Rule{}
			}
		}
		rules = slices.DeleteFunc(rules, func(r rulespool.Rule) bool { return r.Effect == 0 })
		for _, e := range edits {
			if e.Kind != review.Removed {
				rules = slices.Insert(rules, e.After.Index, e.After.Rule)
			}
		}
		if !slices.Equal(rules, after.Rules()) {
			t.Fatalf("%v with edits %v is %v, want %v", before, edits, rules, after)
		}
	}
}
