package check_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
)

func layerOf(lines ...string) rulespool.Layer {
	rules := make([]rulespool.Rule, len(lines))
	for i, line := range lines {
		rules[i] = ruleOf(line)
	}
	return rulespool.NewLayer(rules...)
}

// effectIn puts a witness to a session, through its subagents.
func effectIn(s session.Session, w *check.Witness) rulespool.Effect {
	for _, id := range w.Via {
		var err error
		if s, err = s.Child(id); err != nil {
			return rulespool.Deny
		}
	}
	d, err := s.Evaluate(w.Call())
	if err != nil {
		return rulespool.Deny
	}
	return d.Effect
}

func compareOf(t *testing.T, before, after session.Session) *check.Report {
	t.Helper()
	r, err := check.Compare(t.Context(), before, after)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range r.Findings {
		if f.Witness == nil {
			continue
		}
		if got := effectIn(after, f.Witness); got != f.Witness.Effect {
			t.Errorf("the witness %v gets %v", f.Witness, got)
		}
		if f.Severity == check.Error && effectIn(before, f.Witness) <= f.Witness.Effect {
			t.Errorf("the witness %v is no looser than before", f.Witness)
		}
	}
	return r
}

func TestCompare(t *testing.T) {
	t.Parallel()
	asks := withRules("ask shell *", "deny shell git push *")
	for _, tt := range []struct {
		why          string
		files        tree
		from, to     string // agents
		rules, saved []string
		want         string // in the worst finding; "" if nothing is looser and nothing has a slip
	}{
		{why: "a session is no looser than itself", files: asks},
		{why: "a deny only tightens", files: asks, rules: []string{"deny shell rm *"}},
		{why: "a session's allow beats the agent's deny", files: asks, rules: []string{"allow shell git *"},
			want: `error: the session rule shell "git *" allow decides, so shell "git push`},
		{why: "an approval lifts an ask", files: asks, saved: []string{"allow shell npm *"},
			want: `error: the saved approval shell "npm *" allow decides`},
		{why: "an approval lifts no deny", files: asks, saved: []string{"allow shell git push *"}},
		{why: "a deny brings back the tools that were withheld", files: withRules("deny * *"), rules: []string{"deny * *.pem"},
			want: `error: the session rule * "*.pem" deny decides`},
		{why: "session rules reach subagents", files: tree{}, rules: []string{"allow edit src/*"}, want: "by build via explore gets allow"},
		{why: "another agent has other rules", files: tree{}, from: "plan", to: "build", want: "goes from deny to allow"},
		{why: "no tool asks under bash", files: asks, rules: []string{"deny bash rm *"}, want: `warning: bash "rm *" deny names an action`},
		{why: "a colon is no space", files: asks, rules: []string{"deny shell rm:*"}, want: "[colon-star]"},
	} {
		project := projectOf(t, tt.files.host())
		after := sessionOf(t, project, tt.to).WithRules(layerOf(tt.rules...)).WithSaved(layerOf(tt.saved...))
		got := ""
		if r := compareOf(t, sessionOf(t, project, tt.from), after); len(r.Findings) > 0 && r.Findings[0].Severity > check.Note {
			got = fmt.Sprint(r.Findings[0], " ", r.Findings[0].Witness)
		}
		if !strings.Contains(got, tt.want) || tt.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", tt.why, got, tt.want)
		}
	}
}

// Restrict and Compare owe nothing to each other, so each checks the other.
func TestRestrictedSessionsAreNoLooser(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	lines := func(most int) (rules []string) {
		patterns := []string{"shell *", "shell git *", "shell git push *", "edit *", "edit src/*", "read *.env", "* *", "* *.pem", "subagent *"}
		for range random.IntN(most + 1) {
			rules = append(rules, []string{"allow ", "ask ", "deny "}[random.IntN(3)]+patterns[random.IntN(len(patterns))])
		}
		return rules
	}
	loosened := 0
	for range 60 {
		own, task := lines(4), lines(3)
		s := sessionOf(t, projectOf(t, withRules(own...).host()), "")
		restricted, err := s.Restrict(t.Context(), layerOf(task...))
		if err != nil {
			t.Fatal(err)
		}
		if r := compareOf(t, s, restricted); r.Failed() {
			t.Errorf("%q restricted by %q: %v", own, task, r.Findings[0])
		}
		if compareOf(t, s, s.WithRules(layerOf(task...))).Failed() {
			loosened++
		}
	}
	if loosened < 10 {
		t.Errorf("only %d tasks loosen as plain session rules, so the test shows little", loosened)
	}
}

func TestCompareRefusesWhatItCannotKnow(t *testing.T) {
	t.Parallel()
	s := sessionOf(t, projectOf(t, tree{}.host()), "")
	if _, err := check.Compare(t.Context(), s, s.WithRules(rulespool.Layer{})); !errors.Is(err, analysis.ErrUnknownLayer) {
		t.Errorf("with unknown session rules: %v", err)
	}
	if _, err := check.Compare(t.Context(), session.Session{}, s); err == nil {
		t.Error("a zero session gave no error")
	}
}

func ExampleCompare() {
	files := fstest.MapFS{"opencode.json": {Data: []byte(`{"permission": {"bash": {"*": "ask", "git push *": "deny"}}}`)}}
	project, err := opencode.Load(opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true})
	if err != nil {
		log.Fatal(err)
	}
	s, err := session.New(project, "")
	if err != nil {
		log.Fatal(err)
	}
	task := rulespool.NewLayer(rulespool.Rule{Action: "shell", Resource: "git *", Effect: rulespool.Allow})
	r, err := check.Compare(context.Background(), s, s.WithRules(task))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(r.Failed(), r.Findings[0].Witness) // a session's allow beats the agent's deny
	// Output: true shell "git push" by build gets allow
}
