package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
)

// A world is a small alphabet for patterns, with every short request over it.
// The values also hold characters that no pattern names.
type world struct {
	name               string
	platform           rulespool.Platform
	actionPatterns     []string
	pieces             []string // of resource patterns
	actions, resources []string
}

var worlds = []world{
	{"plain", rulespool.POSIX, []string{"*", "*", "a"}, []string{"a", "b", "*", "*", "?"},
		[]string{"a", "b"}, words(5, "a", "b", "#")},
	{"optional ending", rulespool.POSIX, []string{"*"}, []string{"x", " ", " *", " *", "*", "?"},
		[]string{"a"}, words(6, "x", " ", "#")},
	{"wild actions", rulespool.POSIX, []string{"", "*", "?", "a", "a*", "*a", "a *", " *", "?*", "* *", "a **"}, []string{"a", "*", "*"},
		words(3, "a", " ", "#"), words(3, "a", "#")},
	{"windows", rulespool.Windows, []string{"*", "read", "READ"}, []string{"k", "K", "\u212a", `\`, "/", "*", "*", "?"},
		[]string{"Read", "b"}, words(4, "K", "\u212a", `\`, "*")},
	{"beyond U+FFFF", rulespool.POSIX, []string{"*"}, []string{"😀", "😁", "\xff", "\ufffd", "*", "*", "?", "?"},
		[]string{"a"}, words(4, "😀", "😁", "🨀", "\ufffd", "?")},
}

// words returns every string of up to n letters.
func words(n int, letters ...string) []string {
	all := []string{""}
	for from := 0; n > 0; n-- {
		to := len(all)
		for _, word := range all[from:to] {
			for _, letter := range letters {
				all = append(all, word+letter)
			}
		}
		from = to
	}
	return all
}

// A chooser returns a number from 0 up to n.
type chooser func(n int) int

func (w world) rule(pick chooser) rulespool.Rule {
	r := rulespool.Rule{Action: w.actionPatterns[pick(len(w.actionPatterns))], Effect: rulespool.Effect(1 + pick(3))}
	for range pick(5) {
		r.Resource += w.pieces[pick(len(w.pieces))]
	}
	return r
}

// layer returns the rules of base after up to n edits.
func (w world) layer(pick chooser, base rulespool.Layer, n int, saved bool) rulespool.Layer {
	rules := base.Rules()
	for range pick(n + 1) {
		r := w.rule(pick)
		if len(rules) > 0 && pick(3) == 0 {
			i := pick(len(rules))
			if r.Action, r.Resource = rules[i].Action, rules[i].Resource; pick(3) > 0 {
				rules = slices.Delete(rules, i, i+1)
			}
			if pick(3) == 0 {
				continue
			}
		}
		if saved {
			r.Effect = rulespool.Allow
		}
		rules = slices.Insert(rules, pick(len(rules)+1), r)
	}
	return rulespool.NewLayer(rules...)
}

func (w world) edit(pick chooser, s rulespool.Snapshot, n int) rulespool.Snapshot {
	return rulespool.Snapshot{
		Platform: w.platform,
		Agent:    w.layer(pick, s.Agent, n, false),
		Session:  w.layer(pick, s.Session, n/3, false),
		Saved:    w.layer(pick, s.Saved, n/2*pick(2), true),
	}
}

func (w world) requests() []rulespool.Request {
	var all []rulespool.Request
	for _, action := range w.actions {
		for _, resource := range w.resources {
			all = append(all, ask(action, resource))
		}
	}
	return all
}

// check holds Diff, DeadRules and Find to brute force on one generated case.
func (w world) check(t *testing.T, pick chooser) {
	t.Helper()
	all := w.requests()
	before := w.edit(pick, rulespool.Snapshot{}, 8)
	after := w.edit(pick, before, 2+pick(2)*6)
	defer func() {
		if t.Failed() {
			t.Fatalf("before: %+v\nafter: %+v", before, after)
		}
	}()
	checkDiff(t, before, after, all)
	checkDeadRules(t, after, all)
	checkFind(t, after, w.rule(pick), all)
}

func TestAgainstBruteForce(t *testing.T) {
	for i, w := range worlds {
		t.Run(w.name, func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(1, uint64(i)))
			for range *rounds {
				w.check(t, r.IntN)
			}
		})
	}
}

func FuzzAgainstBruteForce(f *testing.F) {
	for i := range worlds {
		f.Add(append([]byte{byte(i)}, "a seed that is long enough to choose several rules for each of the layers"...))
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		pick := func(n int) int {
			if len(choices) == 0 {
				return 0
			}
			choice := int(choices[0]) % n
			choices = choices[1:]
			return choice
		}
		w := worlds[pick(len(worlds))]
		w.check(t, pick)
		w.checkProver(t, pick)
	})
}

// FuzzAnyText takes patterns from outside the small worlds. Whatever is known of
// one request must be covered by the answers about all of them.
func FuzzAnyText(f *testing.F) {
	f.Add("git *\ngit push *\n*--force*", "git push --force", false)
	f.Add("?😀*\n*\\É *\n\xf0\x9f*", "a😀/é", true)
	f.Fuzz(func(t *testing.T, lines, value string, windows bool) {
		if len(lines) > 60 || len(value) > 60 {
			t.Skip()
		}
		var rules []rulespool.Rule
		for i, line := range strings.Split(lines, "\n") {
			rules = append(rules, rulespool.Rule{Action: "shell", Resource: line, Effect: rulespool.Effect(1 + i%3)})
		}
		before := snapshot(rules...)
		slices.Reverse(rules)
		after := snapshot(rules...)
		if windows {
			before.Platform, after.Platform = rulespool.Windows, rulespool.Windows
		}
		all := []rulespool.Request{ask("shell", value)}
		checkDiff(t, before, after, all)
		checkDeadRules(t, after, all)
		checkFind(t, after, rules[0], all)
	})
}

func decide(t *testing.T, s rulespool.Snapshot, r rulespool.Request) (rulespool.Effect, rulespool.RuleRef) {
	d, err := rulespool.Evaluate(s, r)
	if err != nil {
		t.Fatal(err)
	}
	winners, _ := rulespool.Winners(s, r)
	return d.Effect, winners[0]
}

func matches(rule rulespool.Rule, r rulespool.Request, platform rulespool.Platform) bool {
	return rulespool.Match(rule.Action, r.Action, platform) && rulespool.Match(rule.Resource, r.Resources[0], platform)
}

func checkText(t *testing.T, r rulespool.Request) {
	t.Helper()
	if len(r.Resources) != 1 || !utf8.ValidString(r.Action) || !utf8.ValidString(r.Resources[0]) {
		t.Fatalf("witness %v is not one resource of valid text", r)
	}
}

func checkDiff(t *testing.T, before, after rulespool.Snapshot, all []rulespool.Request) {
	t.Helper()
	changes, err := analysis.Diff(t.Context(), before, after)
	if err != nil {
		t.Fatalf("Diff: %v", err)
	}
	reported := map[[2]rulespool.RuleRef]bool{}
	for i, c := range changes {
		checkText(t, c.Witness)
		was, wasRule := decide(t, before, c.Witness)
		now, nowRule := decide(t, after, c.Witness)
		pair := [2]rulespool.RuleRef{wasRule, nowRule}
		if was == now || was != c.Before || now != c.After || wasRule != c.BeforeRule || nowRule != c.AfterRule || reported[pair] {
			t.Errorf("false or repeated change: %v", c)
		}
		if reported[pair] = true; i > 0 && c.Loosened() && !changes[i-1].Loosened() {
			t.Errorf("loosened change comes late: %v", c)
		}
	}
	for _, r := range all {
		was, wasRule := decide(t, before, r)
		if now, nowRule := decide(t, after, r); was != now && !reported[[2]rulespool.RuleRef{wasRule, nowRule}] {
			t.Errorf("missed change: %v, was %v, now %v", r, wasRule, nowRule)
			return
		}
	}
}

func checkFind(t *testing.T, s rulespool.Snapshot, within rulespool.Rule, all []rulespool.Request) {
	t.Helper()
	for effect := rulespool.Allow; effect <= rulespool.Deny; effect++ {
		answers := func(r rulespool.Request) bool {
			got, _ := decide(t, s, r)
			return got == effect && matches(within, r, s.Platform)
		}
		w, found, err := analysis.Find(t.Context(), s, within.Action, within.Resource, effect)
		call := fmt.Sprintf("Find(%q, %q, %v) = %v, %v, %v", within.Action, within.Resource, effect, w, found, err)
		if err != nil || found && !answers(w) {
			t.Error(call)
		} else if found {
			checkText(t, w)
		} else if i := slices.IndexFunc(all, answers); i >= 0 {
			t.Errorf("%s, but there is %v", call, all[i])
		}
	}
}

func checkDeadRules(t *testing.T, s rulespool.Snapshot, all []rulespool.Request) {
	t.Helper()
	dead, err := analysis.DeadRules(t.Context(), s)
	if err != nil {
		t.Fatalf("DeadRules: %v", err)
	}
	s.Saved = rulespool.EmptyLayer()
	for _, r := range all {
		_, winner := decide(t, s, r)
		for _, d := range dead {
			if d.RuleRef == winner || matches(d.Rule, r, s.Platform) && !slices.Contains(d.TakenBy, winner) {
				t.Errorf("%v, but %v wins %v", d, winner, r)
				return
			}
		}
	}
	for _, d := range dead {
		checkText(t, d.Witness)
		if _, winner := decide(t, s, d.Witness); winner != d.Winner || !matches(d.Rule, d.Witness, s.Platform) {
			t.Errorf("false witness: %v", d)
		}
		for _, taker := range d.TakenBy {
			if taker.Rule.Effect < d.Winner.Rule.Effect || !winsWithin(t, s, taker, d.Rule) {
				t.Errorf("%v, which does not fit with %v among its takers", d, taker)
			}
		}
	}
	for _, ref := range slices.Concat(s.Refs(rulespool.Agent), s.Refs(rulespool.Session)) {
		if !slices.ContainsFunc(dead, func(d analysis.DeadRule) bool { return d.RuleRef == ref }) && !winsWithin(t, s, ref, ref.Rule) {
			t.Errorf("missed dead rule %v", ref)
		}
	}
}

// winsWithin reports whether ref is seen to win a request that within matches.
// The request may be longer than brute force reaches, so Find proposes it.
func winsWithin(t *testing.T, s rulespool.Snapshot, ref rulespool.RuleRef, within rulespool.Rule) bool {
	var rules []rulespool.Rule
	for _, other := range slices.Concat(s.Refs(rulespool.Agent), s.Refs(rulespool.Session)) {
		rule := other.Rule
		if rule.Effect = rulespool.Deny; other == ref {
			rule.Effect = rulespool.Allow
		}
		rules = append(rules, rule)
	}
	marked := snapshot(rules...)
	marked.Platform = s.Platform
	w, found, _ := analysis.Find(t.Context(), marked, within.Action, within.Resource, rulespool.Allow)
	if !found {
		return false
	}
	_, winner := decide(t, s, w)
	return winner == ref && matches(within, w, s.Platform)
}
