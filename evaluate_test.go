package rulespool_test

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
)

const allow, ask, deny = rulespool.Allow, rulespool.Ask, rulespool.Deny

func shell(resource string, effect rulespool.Effect) rulespool.Rule {
	return rulespool.Rule{Action: "shell", Resource: resource, Effect: effect}
}

func run(commands ...string) rulespool.Request {
	return rulespool.Request{Action: "shell", Resources: commands}
}

// slowDecide follows the stages one by one, taking Unknown layers as Empty. For
// each resource it returns the rules that matched and were read, the winner last.
func slowDecide(s rulespool.Snapshot, r rulespool.Request) (rulespool.Effect, [][]rulespool.RuleRef) {
	matches := make([][]rulespool.RuleRef, len(r.Resources))
	stage := func(refs []rulespool.RuleRef) (strictest rulespool.Effect) {
		for i, resource := range r.Resources {
			for _, ref := range refs {
				if rulespool.Match(ref.Rule.Action, r.Action, s.Platform) && rulespool.Match(ref.Rule.Resource, resource, s.Platform) {
					matches[i] = append(matches[i], ref)
				}
			}
			effect := ask
			if n := len(matches[i]); n > 0 {
				effect = matches[i][n-1].Rule.Effect
			}
			strictest = max(strictest, effect)
		}
		return strictest
	}
	if stage(append(s.Refs(rulespool.Agent), s.Refs(rulespool.Session)...)) == deny {
		return deny, matches
	}
	return stage(s.Refs(rulespool.Saved)), matches
}

var commands = []string{"a", "a b", "A"}

func randomQuestion(rng *rand.Rand) (rulespool.Snapshot, rulespool.Request) {
	layer := func(effects int) rulespool.Layer {
		if rng.IntN(3) == 0 {
			return rulespool.UnknownLayer()
		}
		rules := make([]rulespool.Rule, rng.IntN(4))
		for i := range rules {
			rules[i] = rulespool.Rule{
				Action:   []string{"shell", "*", "read", "SH?LL"}[rng.IntN(4)],
				Resource: []string{"*", "a", "a *", "A", "*b", "?"}[rng.IntN(6)],
				Effect:   rulespool.Effect(1 + rng.IntN(effects)),
			}
		}
		return rulespool.NewLayer(rules...)
	}
	r := run()
	for range 1 + rng.IntN(3) {
		r.Resources = append(r.Resources, commands[rng.IntN(len(commands))])
	}
	return rulespool.Snapshot{Platform: rulespool.Platform(rng.IntN(2)), Agent: layer(3), Session: layer(3), Saved: layer(1)}, r
}

// contents returns l, or if it is Unknown a layer for each way of treating the commands.
func contents(l rulespool.Layer, effects ...rulespool.Effect) (layers []rulespool.Layer) {
	if l.State() != rulespool.Unknown {
		return []rulespool.Layer{l}
	}
	layers = append(layers, rulespool.EmptyLayer())
	for _, command := range commands {
		for _, shorter := range layers {
			for _, effect := range effects {
				layers = append(layers, rulespool.NewLayer(append(shorter.Rules(), shell(command, effect))...))
			}
		}
	}
	return layers
}

func TestLongRequestsAgreeWithTrace(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 1))
	for range 2000 {
		s, r := randomQuestion(rng)
		for range rng.IntN(8) {
			_, more := randomQuestion(rng)
			r.Resources = append(r.Resources, more.Resources...)
		}
		x, err1 := rulespool.Trace(s, r)
		d, err2 := rulespool.Evaluate(s, r)
		winners, err3 := rulespool.Winners(s, r)
		names, err4 := rulespool.CouldChange(s, r)
		if err := errors.Join(err1, err2, err3, err4); err != nil || d != x.Decision {
			t.Fatalf("Evaluate(%v, %v) = %v, %v, but Trace gives %v", s, r, d, err, x.Decision)
		}
		for i, trace := range x.Resources {
			if winners[i] != trace.Winner {
				t.Fatalf("Winners(%v, %v)[%d] = %v, but Trace gives %v", s, r, i, winners[i], trace.Winner)
			}
		}
		for _, c := range x.Coverage {
			if slices.Contains(names, c.Layer) != c.CouldChange {
				t.Fatalf("CouldChange(%v, %v) = %v, but Trace gives %+v", s, r, names, c)
			}
		}
	}
}

func TestPossibleIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 600 {
		s, r := randomQuestion(rng)
		d, err := rulespool.Evaluate(s, r)
		if err != nil {
			t.Fatal(err)
		}
		seen, couldChange := map[rulespool.Effect]bool{}, [3]bool{}
		sessions, approvals := contents(s.Session, allow, ask, deny), contents(s.Saved, allow)
		for i, agent := range contents(s.Agent, allow, ask, deny) {
			for j, session := range sessions {
				for k, saved := range approvals {
					filled, _ := rulespool.Evaluate(rulespool.Snapshot{Platform: s.Platform, Agent: agent, Session: session, Saved: saved}, r)
					seen[filled.Effect] = true
					if alone := slices.Index([]int{i, j, k}, i+j+k); alone >= 0 && filled.Effect != d.Effect {
						couldChange[alone] = true
					}
				}
			}
		}
		for e := allow; e <= deny; e++ {
			if d.Possible.Has(e) != seen[e] || d.Certain() != (len(seen) == 1) {
				t.Fatalf("Evaluate(%v, %v) = %v, but filling the layers gives %v", s, r, d, seen)
			}
		}
		x, _ := rulespool.Trace(s, r)
		for i, c := range x.Coverage {
			if c.CouldChange != couldChange[i] || c.State != s.Layer(c.Layer).State() {
				t.Fatalf("Trace(%v, %v) has coverage %+v, want CouldChange %v", s, r, c, couldChange[i])
			}
		}
	}
}

func TestEntryPointsFollowTheStages(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 3000 {
		s, r := randomQuestion(rng)
		effect, matches := slowDecide(s, r)
		for range 8 { // the later rounds find the layers warm
			d, err1 := rulespool.Evaluate(s, r)
			x, err2 := rulespool.Trace(s, r)
			winners, err3 := rulespool.Winners(s, r)
			if err := errors.Join(err1, err2, err3); err != nil || d.Effect != effect || x.Decision != d {
				t.Fatalf("%v, %v: Evaluate gives %v and Trace %v (%v), want %v", s, r, d, x.Decision, err, effect)
			}
			for i, trace := range x.Resources {
				got := trace.Overridden
				if !trace.Winner.IsZero() {
					got = append(got, trace.Winner)
				}
				if !reflect.DeepEqual(got, matches[i]) || winners[i] != trace.Winner {
					t.Fatalf("%v, %v: resource %d matches %v and is won by %v, want %v", s, r, i, got, winners[i], matches[i])
				}
			}
			if skipped := x.SavedStage == rulespool.SavedSkipped; skipped != (effect == deny) || skipped != (x.Configured == deny) {
				t.Fatalf("%v, %v: saved stage %v after a configured %v", s, r, x.SavedStage, x.Configured)
			}
		}
	}
}

func TestInvalidInput(t *testing.T) {
	open := shell("*", allow)
	layer := rulespool.NewLayer
	for _, tt := range []struct {
		s       rulespool.Snapshot
		r       rulespool.Request
		cause   error
		message string
	}{
		{rulespool.Snapshot{Agent: layer(open)}, run(), rulespool.ErrNoResources, "request has no resources"},
		{rulespool.Snapshot{Platform: 2, Agent: layer(open)}, run("ls"), rulespool.ErrInvalidPlatform, "invalid platform Platform(2): want posix or windows"},
		{
			rulespool.Snapshot{Agent: layer(open, shell("unreached", 0), shell("x", 9), open)}, run("ls"),
			rulespool.ErrInvalidEffect, "agent rule 1: invalid effect Effect(0): want allow, ask or deny",
		},
		{
			rulespool.Snapshot{Session: layer(shell("x", 5))}, run("ls"),
			rulespool.ErrInvalidEffect, "session rule 0: invalid effect Effect(5): want allow, ask or deny",
		},
		{
			rulespool.Snapshot{Agent: layer(shell("*", deny)), Saved: layer(open, open, shell("x", deny), shell("y", ask))}, run("ls"),
			rulespool.ErrSavedNotAllow, "saved rule 2: effect is deny, but a saved approval can only allow",
		},
		{
			rulespool.Snapshot{Agent: layer(shell(strings.Repeat("😀", 65536)+"*", allow))}, run("ls"),
			rulespool.ErrLimit, "agent rule 0: pattern has 131073 UTF-16 units, over the limit of 131072",
		},
		{
			rulespool.Snapshot{Agent: layer(slices.Repeat([]rulespool.Rule{open}, 100_001)...)}, run("ls"),
			rulespool.ErrLimit, "agent rule 100000: layer has 100001 rules, over the limit of 100000",
		},
	} {
		d, err1 := rulespool.Evaluate(tt.s, tt.r)
		x, err2 := rulespool.Trace(tt.s, tt.r)
		_, err3 := rulespool.Winners(tt.s, tt.r)
		for _, err := range []error{err1, err2, err3} {
			if !errors.Is(err, tt.cause) || err.Error() != "rulespool: "+tt.message {
				t.Errorf("got error %v, want %s", err, tt.message)
			}
		}
		if d != (rulespool.Decision{}) || x.Decision != d || d.Certain() {
			t.Errorf("%s: came with %v and %v, want the zero Decision", tt.message, d, x.Decision)
		}
	}
}

func TestAtTheLimits(t *testing.T) {
	long := strings.Repeat("é", 131072)
	rules := slices.Repeat([]rulespool.Rule{shell("other", allow)}, 100_000)
	rules[99_999] = rulespool.Rule{Action: long, Resource: long, Effect: deny}
	s := rulespool.Snapshot{Agent: rulespool.NewLayer(rules...)}
	for range 40 {
		winners, err := rulespool.Winners(s, rulespool.Request{Action: long, Resources: []string{long}})
		if err != nil || winners[0].Index != 99_999 || winners[0].Rule.Effect != deny {
			t.Fatalf("got %.60v, %v, want rule 99999", winners, err)
		}
	}
}

func TestNoAllocations(t *testing.T) {
	s := rulespool.Snapshot{
		Agent:   rulespool.NewLayer(shell("*", ask), shell("git * --force*", deny), shell("*é?", allow)),
		Session: rulespool.NewLayer(shell("rm *", deny)),
		Saved:   rulespool.NewLayer(shell("git *", allow)),
	}
	requests := []rulespool.Request{run("git status", `ls a\b`), run("café😀"), {Action: "x", Resources: []string{""}}}
	all := func() {
		for s.Platform = rulespool.POSIX; s.Platform <= rulespool.Windows; s.Platform++ {
			for _, r := range requests {
				if _, err := rulespool.Evaluate(s, r); err != nil {
					t.Fatal(err)
				}
				rulespool.Match(`*É?\* *`, r.Resources[0], s.Platform)
			}
		}
	}
	for range 100 {
		all()
	}
	if n := testing.AllocsPerRun(1, all); n != 0 {
		t.Errorf("warm calls allocate %v times, want 0", n)
	}
}
