package analysis_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

var rounds = flag.Int("rounds", 150, "cases to check against brute force, for each alphabet")

func ask(action string, resources ...string) rulespool.Request {
	return rulespool.Request{Action: action, Resources: resources}
}

func snapshot(rules ...rulespool.Rule) rulespool.Snapshot {
	return rulespool.Snapshot{Agent: rulespool.NewLayer(rules...), Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer()}
}

// parse reads rules such as "deny shell git push *".
func parse(lines ...string) []rulespool.Rule {
	rules := make([]rulespool.Rule, len(lines))
	for i, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		rules[i] = rulespool.Rule{Action: parts[1], Resource: parts[2]}
		if err := rules[i].Effect.UnmarshalText([]byte(parts[0])); err != nil {
			panic(err)
		}
	}
	return rules
}

func TestWitnessesReadWell(t *testing.T) {
	for _, tt := range []struct {
		within string // the effect and the two patterns for Find
		rules  []string
		want   string
	}{
		{"allow shell git push *", []string{"allow * *"}, `shell "git push x"`},
		{"allow shell git push*", []string{"allow * *"}, `shell "git push"`},
		{"allow shell git push*", []string{"allow * *", "deny shell git push"}, `shell "git push x"`},
		{"allow shell git push*", []string{"allow * *", "deny shell git push *"}, `shell "git pushx"`},
		{"allow shell git push *", []string{"allow * *", "deny shell *x*"}, `shell "git push y"`},
		{"allow shell git push *", []string{"allow * *", "deny shell git push ?*"}, `shell "git push"`},
		{"allow shell git push*", []string{"allow shell *--force*"}, `shell "git push --force"`},
		{"allow shell git * --force", []string{"allow * *"}, `shell "git x --force"`},
		{"allow shell git push *", []string{"allow shell *push*"}, `shell "git push x"`},
		{"allow shell cat*", []string{"allow shell *test*"}, `shell "cat test"`},
		{"allow shell rm*", []string{"allow shell *.env"}, `shell "rm .env"`},
		{"allow shell *abc*def*", []string{"allow * *"}, `shell "abc def"`},
		{"allow shell *~/.ssh*", []string{"allow * *"}, `shell "x ~/.ssh"`},
		{"allow read *.env.*", []string{"allow read *.env.example"}, `read "x.env.example"`},
		{"allow read **/.env", []string{"allow * *"}, `read "x/.env"`},
		{"allow edit src*", []string{"allow * *test*"}, `edit "src/test"`},
		{"allow edit src/**", []string{"allow * *"}, `edit "src/x"`},
		{"allow * *", []string{"allow * *"}, `read "x"`},
		{"allow * git *", []string{"allow * *"}, `shell "git x"`},
		{"allow github_* *", []string{"allow * *"}, `github_x "x"`},
		{"allow shell *", []string{"allow shell ", "allow shell \x1b", "allow shell ls"}, `shell "ls"`},
		{"allow * *", []string{"allow * *", "deny ?* *", "deny * ?*"}, `"" ""`},
		{"allow shell ??", []string{"allow shell *😀"}, `shell "😀"`},
		{"allow shell \xff?", []string{"allow * *"}, "shell \"\ufffdx\""},
		{`allow edit C:\Src\*`, []string{"allow * *"}, `edit "C:\\Src\\x"`},
	} {
		within := parse(tt.within)[0]
		for _, platform := range []rulespool.Platform{rulespool.POSIX, rulespool.Windows} {
			s := snapshot(parse(tt.rules...)...)
			s.Platform = platform
			got, _, err := analysis.Find(t.Context(), s, within.Action, within.Resource, within.Effect)
			if err != nil || got.String() != tt.want {
				t.Errorf("%v: Find(%q) in %q = %v, %v, want %s", platform, tt.within, tt.rules, got, err, tt.want)
			}
		}
	}
}

func TestEveryCharacterIsNamed(t *testing.T) {
	rules := parse("allow shell ?")
	for r := range rune(0x10000) {
		if r != '*' && r != '?' {
			rules = append(rules, rulespool.Rule{Action: "shell", Resource: string(r), Effect: rulespool.Deny})
		}
	}
	got, _, err := analysis.Find(t.Context(), snapshot(rules...), "shell", "*", rulespool.Allow)
	if want := `shell "*"`; err != nil || got.String() != want {
		t.Errorf("Find = %v, %v, want %s", got, err, want)
	}
}

func TestDeadRulesOrder(t *testing.T) {
	s := snapshot(parse(
		"allow shell ls", // a repeat
		"allow shell rm x",
		"ask shell make",
		"deny shell git push *", // repeated, but with a hole
		"deny shell git *", "allow shell git push -n", "allow shell ls", "deny shell rm *",
	)...)
	s.Session = rulespool.NewLayer(parse("deny edit a*", "ask edit a", "allow edit a?*", "allow shell make")...)
	dead, err := analysis.DeadRules(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, d := range dead {
		got = append(got, fmt.Sprint(d.Layer, d.Index, d.Weakened(), len(d.TakenBy)))
	}
	want := []string{"agent 3 true 2", "session 0 true 2", "agent 2 true 1", "agent 1 false 1", "agent 0 false 1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("DeadRules (-want +got):\n%s", diff)
	}
}

func TestJSON(t *testing.T) {
	s := snapshot(parse("deny shell ls", "allow shell *")...)
	changes, _ := analysis.Diff(t.Context(), snapshot(), s)
	dead, _ := analysis.DeadRules(t.Context(), s)
	const winner = `{"layer":"agent","index":1,"rule":{"action":"shell","resource":"*","effect":"allow"}}`
	roundTrip(t, changes, `[{"before":"ask","after":"allow","witness":{"action":"shell","resources":["x"]},"afterRule":`+winner+`}]`)
	roundTrip(t, dead, `[{"layer":"agent","index":0,"rule":{"action":"shell","resource":"ls","effect":"deny"},"takenBy":[`+winner+
		`],"witness":{"action":"shell","resources":["ls"]},"winner":`+winner+`}]`)
}

func roundTrip[T any](t *testing.T, value T, want string) {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil || string(data) != want {
		t.Errorf("Marshal = %s, %v\nwant %s", data, err, want)
	}
	var back T
	if err := json.Unmarshal(data, &back); err != nil || !cmp.Equal(value, back) {
		t.Errorf("Unmarshal = %v, %v, want %v", back, err, value)
	}
}

// askAll puts each question about s, and checks that each fails with want and no answer.
func askAll(ctx context.Context, t *testing.T, s rulespool.Snapshot, want error) {
	t.Helper()
	other := snapshot(parse("deny * *")...)
	for _, pair := range [][2]rulespool.Snapshot{{other, s}, {s, other}} {
		if changes, err := analysis.Diff(ctx, pair[0], pair[1]); changes != nil || !errors.Is(err, want) {
			t.Errorf("Diff = %d changes, %v, want %v", len(changes), err, want)
		}
	}
	if w, found, err := analysis.Find(ctx, s, "shell", "*", rulespool.Allow); found || !errors.Is(err, want) {
		t.Errorf("Find = %v, %v, %v, want %v", w, found, err, want)
	}
	if dead, err := analysis.DeadRules(ctx, s); dead != nil || !errors.Is(err, want) {
		t.Errorf("DeadRules = %d rules, %v, want %v", len(dead), err, want)
	}
}

func TestErrors(t *testing.T) {
	empty, unknown := rulespool.EmptyLayer(), rulespool.UnknownLayer()
	askAll(t.Context(), t, rulespool.Snapshot{Agent: unknown, Session: empty, Saved: empty}, analysis.ErrUnknownLayer)
	askAll(t.Context(), t, rulespool.Snapshot{Agent: empty, Session: unknown, Saved: empty}, analysis.ErrUnknownLayer)
	askAll(t.Context(), t, rulespool.Snapshot{Agent: empty, Session: empty, Saved: unknown}, analysis.ErrUnknownLayer)
	askAll(t.Context(), t, snapshot(rulespool.Rule{}), rulespool.ErrInvalidEffect)
	askAll(t.Context(), t, rulespool.Snapshot{Agent: empty, Session: empty, Saved: rulespool.NewLayer(parse("ask a b")...)}, rulespool.ErrSavedNotAllow)

	windows := snapshot()
	windows.Platform = rulespool.Windows
	if _, err := analysis.Diff(t.Context(), snapshot(), windows); !errors.Is(err, analysis.ErrPlatformMismatch) {
		t.Errorf("Diff across platforms: %v", err)
	}
	if _, _, err := analysis.Find(t.Context(), snapshot(), "*", "*", 0); !errors.Is(err, rulespool.ErrInvalidEffect) {
		t.Errorf("Find with no effect: %v", err)
	}
}

// explosive returns an allow that later denies cover. To see that, a search must
// tell apart every way of placing the last few letters.
func explosive() rulespool.Snapshot {
	letters := strings.Repeat("*a", 48)
	return snapshot(parse(
		"allow shell "+letters+"*",
		"deny shell *a"+strings.Repeat("?", 24)+"b",
		"deny shell *a*a",
		"deny shell "+letters+"*?",
	)...)
}

func TestBudget(t *testing.T) {
	askAll(t.Context(), t, explosive(), analysis.ErrBudget)
	if !errors.Is(analysis.ErrBudget, rulespool.ErrLimit) {
		t.Error("ErrBudget does not wrap ErrLimit")
	}
	if changes, err := analysis.Diff(t.Context(), explosive(), explosive()); changes != nil || err != nil {
		t.Errorf("Diff of equal snapshots = %v, %v", changes, err)
	}
}

// A countdown is a context that ends after its Err has been called so many times.
type countdown struct {
	context.Context
	left int
}

func (c *countdown) Err() error {
	if c.left--; c.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestContext(t *testing.T) {
	ended, cancel := context.WithDeadline(t.Context(), time.Time{})
	defer cancel()
	askAll(ended, t, snapshot(), context.DeadlineExceeded)
	askAll(ended, t, snapshot(parse("deny * *")...), context.DeadlineExceeded)
	askAll(&countdown{t.Context(), 5}, t, explosive(), context.Canceled)

	// Wherever the context ends, the answer is whole or it is an error.
	before, after := snapshot(generate(2000, 1)...), snapshot(shuffled(generate(2000, 1))...)
	whole, _ := analysis.Diff(t.Context(), before, after)
	wholeDead, _ := analysis.DeadRules(t.Context(), after)
	for n := 0; n < 20_000; n = n*3/2 + 1 {
		if got, err := analysis.Diff(&countdown{t.Context(), n}, before, after); !errors.Is(err, context.Canceled) && len(got) != len(whole) {
			t.Errorf("ending at look %d: Diff = %d changes, %v, want %d", n, len(got), err, len(whole))
		}
		if got, err := analysis.DeadRules(&countdown{t.Context(), n}, after); !errors.Is(err, context.Canceled) && len(got) != len(wholeDead) {
			t.Errorf("ending at look %d: DeadRules = %d rules, %v, want %d", n, len(got), err, len(wholeDead))
		}
	}
}

func TestLargeListsStayWithinBudget(t *testing.T) {
	long := strings.Repeat("*a", 2047)
	for name, rules := range map[string][]rulespool.Rule{
		"10,000 ordinary rules": generate(10_000, 0),
		"200 with three stars":  threeStars(200),
		"long patterns":         parse("deny shell "+long+"*b", "allow shell "+long+"*", "ask edit "+strings.Repeat("?", 4096)),
	} {
		s := snapshot(rules...)
		if _, err := analysis.DeadRules(t.Context(), s); err != nil {
			t.Errorf("%s: DeadRules: %v", name, err)
		}
		changes, err := analysis.Diff(t.Context(), snapshot(), s)
		if err != nil || len(changes) < len(rules)/2 {
			t.Errorf("%s: Diff from nothing = %d changes, %v", name, len(changes), err)
		}
		for _, c := range changes {
			if effect, winner := decide(t, s, c.Witness); effect != c.After || winner != c.AfterRule {
				t.Fatalf("%s: false change: %v", name, c)
			}
		}
		first, err := analysis.Diff(t.Context(), s, snapshot(shuffled(rules)...))
		again, _ := analysis.Diff(t.Context(), s, snapshot(shuffled(rules)...))
		if err != nil || fmt.Sprint(first) != fmt.Sprint(again) {
			t.Errorf("%s: Diff = %d changes, %v, and then %d that must be the same", name, len(first), err, len(again))
		}
	}
}
