package wildcard

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
)

type query struct{ action, resource string }

func slowLast(l *List, q query, fold bool) Hit {
	for i := len(l.Rules) - 1; i >= 0; i-- {
		if r := l.Rules[i]; slowMatch(r.Action, q.action, fold) && slowMatch(r.Resource, q.resource, fold) {
			return l.hit(i)
		}
	}
	return 0
}

// checkList asks every query from two goroutines, often enough to be answered by
// scan, automaton and table in turn. A maxBytes of 0 leaves the usual bound.
func checkList(t *testing.T, rules []Rule, queries []query, fold bool, maxBytes int) *index {
	t.Helper()
	l := &List{Rules: rules}
	if maxBytes > 0 {
		l.index(fold).automaton.Store(newAutomaton(l, fold, maxBytes))
	}
	want := make([]Hit, len(queries))
	for i, q := range queries {
		want[i] = slowLast(l, q, fold)
	}
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for n := range 40 + 8*len(queries) {
				q, want := queries[n%len(queries)], want[n%len(queries)]
				if got := l.Last(q.action, q.resource, fold); got != want {
					t.Errorf("call %d: Last(%q, %q, %v) = rule %d, want %d, of %q", n, q.action, q.resource, fold, got.Index(), want.Index(), rules)
					return
				}
			}
		})
	}
	wg.Wait()
	return l.index(fold)
}

// Some of these share their first and last four bytes, or differ only in length.
var actions = []string{"", "a", "read", "Read", "readread", "shell", "shell x", "tool_one_name", "tool_two_name", "aaaa", "aaaaa", `é\😀`}

func (g generator) list() (rules []Rule, queries []query) {
	some := []string{actions[g.IntN(len(actions))], actions[g.IntN(len(actions))], actions[g.IntN(len(actions))]}
	for range 40 {
		queries = append(queries, query{some[g.IntN(len(some))], g.text(7)})
	}
	for _, q := range queries[:1+g.IntN(25)] {
		action := []string{q.action, q.action, "*", g.patternNear(q.action)}[g.IntN(4)]
		rules = append(rules, Rule{action, g.patternNear(q.resource), uint8(g.IntN(4))})
	}
	return rules, queries
}

func TestListRandom(t *testing.T) {
	g := newGenerator(5)
	for i := 0; i < 400 && !t.Failed(); i++ {
		rules, queries := g.list()
		if checkList(t, rules, queries, i%2 == 0, 0).table.Load() == nil {
			t.Fatalf("list %d never made a table", i)
		}
	}
}

func TestListPastItsMemoryBound(t *testing.T) {
	g, full := newGenerator(6), 0
	for i := 0; i < 400 && !t.Failed(); i++ {
		rules, queries := g.list()
		if checkList(t, rules, queries, i%2 == 0, 1+g.IntN(20_000)).automaton.Load().done.Load() {
			full++
		}
	}
	if full < 200 {
		t.Errorf("only %d of 400 lists met the bound", full)
	}
}

func TestListWithMoreNamesThanItsTableHolds(t *testing.T) {
	var rules []Rule
	var queries []query
	for i := range 400 {
		action, character := fmt.Sprint("tool", i), string('一'+rune(i))
		rules = append(rules, Rule{Action: action, Resource: character + "?*"})
		queries = append(queries, query{action, character + "x"}, query{action, string('一'+rune(i+256)) + "x"})
	}
	checkList(t, rules, queries, false, 0)
}

func TestListKeepsToItsMemoryBound(t *testing.T) {
	const maxBytes = 2 << 20
	g := newGenerator(7)
	word := func(n int) (s string) {
		for range n {
			s += string(rune('a' + g.IntN(6)))
		}
		return s
	}
	for _, stars := range []string{"", "*"} {
		l := &List{}
		for range 300 {
			l.Rules = append(l.Rules, Rule{Action: "*", Resource: stars + word(3) + "*" + word(3) + "*" + word(3)})
		}
		before := heap()
		a := newAutomaton(l, false, maxBytes)
		l.index(false).automaton.Store(a)
		for n := 0; n < 100_000 && !a.done.Load(); n++ {
			action, resource := word(8), word(60)
			if got, want := l.Last(action, resource, false), l.Scan(len(l.Rules), action, resource, false); got != want {
				t.Fatalf("Last(%q, %q) = rule %d, want %d", action, resource, got.Index(), want.Index())
			}
		}
		if held := heap() - before; !a.done.Load() || held > maxBytes*5/4 {
			t.Errorf("full: %v, holding %d bytes; want true, and about %d", a.done.Load(), held, maxBytes)
		}
		runtime.KeepAlive(l)
	}
}

func heap() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc)
}

// FuzzList reads rules and queries as lines of "action,resource".
func FuzzList(f *testing.F) {
	f.Add("*,*\nshell,git *\nsh?ll *,*push*", "shell,git\nshell,git push\nread,x", uint16(0))
	f.Add("*,?*?\nread,*😀\nREAD,a\\*", "read,😀\nread,A/é\n,", uint16(3000))
	f.Fuzz(func(t *testing.T, ruleLines, queryLines string, maxBytes uint16) {
		if len(ruleLines)*len(queryLines) > 1<<18 {
			t.Skip("too long for slowMatch")
		}
		var rules []Rule
		var queries []query
		for line := range strings.SplitSeq(ruleLines, "\n") {
			action, resource, _ := strings.Cut(line, ",")
			rules = append(rules, Rule{action, resource, uint8(len(line) % 4)})
		}
		for line := range strings.SplitSeq(queryLines, "\n") {
			action, resource, _ := strings.Cut(line, ",")
			queries = append(queries, query{action, resource})
		}
		checkList(t, rules, queries, false, int(maxBytes))
		checkList(t, rules, queries, true, int(maxBytes))
	})
}
