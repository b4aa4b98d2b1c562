package review_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

// layer reads shell rules written as "resource:effect" with spaces between. "?" is Unknown.
func layer(spec string) rulespool.Layer {
	if spec == "?" {
		return rulespool.UnknownLayer()
	}
	var rules []rulespool.Rule
	for word := range strings.FieldsSeq(spec) {
		resource, effect, _ := strings.Cut(word, ":")
		r := rulespool.Rule{Action: "shell", Resource: resource, Effect: rulespool.Ask}
		if effect != "" {
			if err := r.Effect.UnmarshalText([]byte(effect)); err != nil {
				panic(err)
			}
		}
		rules = append(rules, r)
	}
	return rulespool.NewLayer(rules...)
}

// snapshot reads "agent|session|saved". Layers that are left out are Empty.
func snapshot(spec string) rulespool.Snapshot {
	layers := strings.Split(spec+"||", "|")
	return rulespool.Snapshot{Agent: layer(layers[0]), Session: layer(layers[1]), Saved: layer(layers[2])}
}

func shellCase(resources string, expect rulespool.Effect) review.Case {
	return review.Case{Name: resources, Request: rulespool.Request{Action: "shell", Resources: strings.Fields(resources)}, Expect: expect}
}

func compare(tb testing.TB, before, after rulespool.Snapshot, cases ...review.Case) review.Report {
	tb.Helper()
	if cases == nil {
		cases = append(cases, shellCase("a", 0))
	}
	r, err := review.Compare(before, after, cases)
	if err != nil {
		tb.Fatal(err)
	}
	return r
}

func TestOutcomeAndMask(t *testing.T) {
	for _, tt := range []struct {
		why, before, after, resources string
		outcome                       review.Outcome
		maskedBy                      string
	}{
		{"reordered", "a:allow *", "* a:allow", "a", review.EffectChanged, ""},
		{"the winner only moved", "a:allow *", "* a:allow", "b", review.Unchanged, ""},
		{"the winner was pushed along", "a:allow", "b a:allow", "a", review.Unchanged, ""},
		{"a new winner at the same index", "a:allow", "*:allow", "a", review.RuleChanged, ""},
		{"the same rule in another layer", "a:allow", "a:allow|a:allow", "a", review.RuleChanged, ""},
		{"a rule in place of the default", "", "a", "a", review.RuleChanged, ""},
		{"another resource still denies", "a:deny", "a:deny b:allow", "a b", review.Unchanged, ""},
		{"a second resource denies too", "a:deny", "a:deny b:deny", "a b", review.RuleChanged, ""},

		{"a session rule decides", "a:allow *|x *", "* a:allow|x *", "a", review.Unchanged, "session[1]"},
		{"an approval decides", "a:allow *||a:allow", "* a:allow||a:allow", "a", review.Unchanged, "saved[0]"},
		{"an approval hides a new ask", "a:allow||*:allow", "a||*:allow", "a", review.Unchanged, "saved[0]"},
		{"an approval cannot hide a deny", "a||*:allow", "a:deny||*:allow", "a", review.EffectChanged, ""},
		{"the session hides a deny", "a|a|*:allow", "a:deny|a|*:allow", "a", review.Unchanged, "session[0]"},
		{"either would hide it", "a|a|*:allow", "a:allow|a|*:allow", "a", review.Unchanged, "session[0]saved[0]"},
		{"the session denies another resource", "b:allow|b:deny", "*:allow|b:deny", "a b", review.Unchanged, "session[0]"},
		{"only the touched resource's mask", "b:allow|a:allow b:allow", "*:allow|a:allow b:allow", "a b", review.Unchanged, "session[0]"},
		{"the edit would do nothing anyway", "a:allow|*", "b a:allow|*", "a", review.Unchanged, ""},
		{"the agent itself hides it", "b:deny|a", "b:deny a:allow|a", "a b", review.Unchanged, ""},
	} {
		c := compare(t, snapshot(tt.before), snapshot(tt.after), shellCase(tt.resources, 0)).Cases[0]
		var masks string
		for _, ref := range c.MaskedBy {
			masks += fmt.Sprintf("%v[%d]", ref.Layer, ref.Index)
		}
		if c.Outcome != tt.outcome || masks != tt.maskedBy {
			t.Errorf("%s: got %v masked by %q, want %v masked by %q", tt.why, c.Outcome, masks, tt.outcome, tt.maskedBy)
		}
	}
}

func TestExpectation(t *testing.T) {
	for _, tt := range []struct {
		after  string
		expect rulespool.Effect
		want   string
	}{
		{"a:deny", 0, "none []"},
		{"a:deny||?", rulespool.Deny, "met []"},
		{"a:deny|?|?", rulespool.Deny, "met-so-far [session]"},
		{"a|?|?", rulespool.Ask, "met-so-far [session saved]"},
		{"a||?", rulespool.Allow, "failed [saved]"},
	} {
		r := compare(t, snapshot("a:allow"), snapshot(tt.after), shellCase("a", tt.expect))
		if got := fmt.Sprintf("%v %v", r.Cases[0].Expectation, r.Cases[0].CouldChange); got != tt.want || (r.Err() != nil) != strings.HasPrefix(got, "failed") {
			t.Errorf("%s, expecting %v: got %s and error %v, want %s", tt.after, tt.expect, got, r.Err(), tt.want)
		}
	}
}

func TestCoverageAndPlatform(t *testing.T) {
	after := snapshot("a||?")
	after.Platform = rulespool.Windows
	r := compare(t, snapshot("a|?|"), after)
	want := []review.CoverageChange{
		{Layer: rulespool.Session, Before: rulespool.Unknown, After: rulespool.Empty},
		{Layer: rulespool.Saved, Before: rulespool.Empty, After: rulespool.Unknown},
	}
	if diff := cmp.Diff(want, r.Coverage); diff != "" || !r.PlatformChanged || r.Edits != nil {
		t.Errorf("platform changed: %v; edits: %v; coverage (-want +got):\n%s", r.PlatformChanged, r.Edits, diff)
	}
}

func TestCompareRefuses(t *testing.T) {
	ok, bad, a := snapshot("a"), snapshot("||a:deny"), shellCase("a", 0)
	for _, tt := range []struct {
		before, after rulespool.Snapshot
		cases         []review.Case
		want          string
		cause         error
	}{
		{ok, ok, nil, "review: no cases", nil},
		{ok, ok, []review.Case{a, shellCase("b", 0), a}, `review: cases 0 and 2 are both named "a"`, nil},
		{ok, ok, []review.Case{a, {Name: "x"}}, `review: case 1, "x": `, rulespool.ErrNoResources},
		{ok, ok, []review.Case{shellCase("a", 9)}, `review: case 0, "a": `, rulespool.ErrInvalidEffect},
		{bad, ok, []review.Case{a}, "review: before: rulespool: saved rule 0", rulespool.ErrSavedNotAllow},
		{ok, bad, []review.Case{a}, "review: after: rulespool: saved rule 0", rulespool.ErrSavedNotAllow},
	} {
		_, err := review.Compare(tt.before, tt.after, tt.cases)
		if err == nil || !strings.HasPrefix(err.Error(), tt.want) || tt.cause != nil && !errors.Is(err, tt.cause) {
			t.Errorf("got error %v, want %s", err, tt.want)
		}
	}
}

func TestMisspeltExpectationIsNotDropped(t *testing.T) {
	var cases []review.Case
	if json.Unmarshal([]byte(`[{"name":"a","request":{"action":"a","resources":["b"]},"expected":"deny"}]`), &cases) == nil {
		t.Errorf("read %v", cases)
	}
}

func randomReport(tb testing.TB, rng *rand.Rand) review.Report {
	side := func() rulespool.Snapshot {
		pick := func(specs ...string) string { return specs[rng.IntN(len(specs))] }
		rules := func() string { return pick("?", "", "*:allow a", "a:deny B:allow", `a\*:allow &&<😀`) }
		s := snapshot(rules() + "|" + rules() + "|" + pick("?", "", "a:allow"))
		s.Platform = rulespool.Platform(rng.IntN(2))
		return s
	}
	return compare(tb, side(), side(), shellCase("a", rulespool.Effect(rng.IntN(4))), shellCase("b a/\x1b", 0))
}

func TestReportRoundTripsThroughJSON(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		var got review.Report
		want := randomReport(t, rng)
		data, err := json.Marshal(want)
		if err == nil {
			err = json.Unmarshal(data, &got)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v (-want +got):\n%s", err, diff)
		}
	}
}
