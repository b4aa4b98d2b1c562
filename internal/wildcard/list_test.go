package wildcard

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
)

type query struct{ action, resource string }

func slowAll(l *List, q query, fold bool) (hits []Hit) {
	for i, r := range l.Rules {
		if slowMatch(r.Action, q.action, fold) && slowMatch(r.Resource, q.resource, fold) {
			hits = append(hits, l.hit(i))
		}
	}
	return hits
}

// hot returns a list that indexes from its first call on, within room.
func hot(rules []Rule, room int) *List {
	l, t := &List{Rules: rules}, newIndexTable(room)
	l.indexes.Store(t)
	return l
}

// checkList asks every query from two goroutines, of a new list and of a hot one, often
// enough to be answered by scan and by index. It returns the hot list.
func checkList(t *testing.T, rules []Rule, queries []query, fold bool, room int) *List {
	t.Helper()
	lists := []*List{{Rules: rules}, hot(rules, room)}
	want := make([][]Hit, len(queries))
	for i, q := range queries {
		want[i] = slowAll(lists[0], q, fold)
	}
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			for n := range 40 + 2*len(queries) {
				for _, l := range lists {
					if err := checkQuery(l, queries[n%len(queries)], fold, want[n%len(queries)]); err != nil {
						t.Errorf("call %d with fold %v on %.2000q: %v", n, fold, rules, err)
						return
					}
				}
			}
		})
	}
	wg.Wait()
	for i := 1; i < len(queries); i++ {
		action, first, second := queries[i].action, queries[i-1].resource, queries[i].resource
		unmatched := uint8(1 + i%maxTag)
		tagOf := func(resource string) uint8 {
			return cmp.Or(lists[1].scan(len(rules), action, resource, fold).Tag(), unmatched)
		}
		want := max(tagOf(first), tagOf(second))
		if got := lists[1].GreatestTag(action, []string{first, second}, fold, unmatched); got != want {
			t.Errorf("GreatestTag(%q, %.200q, %.200q, %d) = %d, want %d", action, first, second, unmatched, got, want)
		}
	}
	return lists[1]
}

// rootSieve returns the sieve of the patterns that start with a wildcard, for the action "a".
func rootSieve(l *List, fold bool) *sieve {
	x := l.index("a", 0, fold)
	return cmp.Or(x.floating, x.stops[0].sieve)
}

func checkQuery(l *List, q query, fold bool, all []Hit) error {
	var last Hit
	if len(all) > 0 {
		last = all[len(all)-1]
	}
	if got := l.Last(q.action, q.resource, fold); got != last {
		return fmt.Errorf("Last(%.200q) = rule %d, want %d", q, got.Index(), last.Index())
	}
	if got, want := l.GreatestTag(q.action, []string{q.resource}, fold, 2), cmp.Or(last.Tag(), 2); got != want {
		return fmt.Errorf("GreatestTag(%.200q) = %d, want %d", q, got, want)
	}
	if got, want := l.LastFor(q.action, fold), slices.Max(append(l.rulesFor(q.action, fold), 0)); got != want {
		return fmt.Errorf("LastFor(%.200q) = rule %d, want %d", q.action, got.Index(), want.Index())
	}
	if got := l.AppendAll(nil, q.action, q.resource, fold); !slices.Equal(got, all) {
		return fmt.Errorf("AppendAll(%.200q) = %v, want %v", q, got, all)
	}
	return nil
}

// Some of these share their first and last four bytes, or differ only in length.
var actions = []string{
	"", "a", "read", "Read", "readread", "shell", "shell x", "tool_one_name", "tool_two_name", "aaaa", "aaaaa", `é\😀`,
}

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
	for i := 0; i < 500 && !t.Failed(); i++ {
		rules, queries := g.list()
		checkList(t, rules, queries, i%2 == 0, baseRoom)
	}
}

// A search must see a literal at each place in text of each length, at each stride and however it is spelt.
func TestLiteralsAtEveryPlace(t *testing.T) {
	for _, literal := range []string{"ab", "a/c", "ab/d", "/bcde", "abcde/", "a/cdef.", "abc/efghi", "aé/😀"} {
		rules := []Rule{{"a", "*" + literal + "*", 0}, {"a", "*" + literal, 1}, {"a", "*" + literal + " *", 2}}
		var queries []query
		for before := range 30 {
			for after := range 30 {
				spelt := []string{literal, literal, strings.ToUpper(literal), strings.ReplaceAll(literal, "/", `\`)}
				text := strings.Repeat("-", before) + spelt[(before+after/4)%4] + strings.Repeat(" ", after)
				queries = append(queries, query{"a", text})
			}
		}
		checkList(t, rules, queries, true, baseRoom)
		got := rootSieve(checkList(t, rules, queries, false, baseRoom), false).inner.stride
		if want := min(max(len(literal)-gramLen+1, 1), maxStride); got != want {
			t.Errorf("the stride for %q is %d, want %d", literal, got, want)
		}
	}
}

// The rest of a literal that is too long for the tree must stand right after its prefix.
func TestTailsThatStartWithNoStar(t *testing.T) {
	long := strings.Repeat("p", maxPrefix)
	rules := []Rule{{"a", long + "abcd*", 0}, {"a", long + "efgh", 1}, {"a", long + "i", 2}}
	var queries []query
	for _, rest := range []string{"abcd", "-abcd", "abcd-", "efgh", "-efgh", "i", "-i"} {
		queries = append(queries, query{"a", long + rest})
	}
	checkList(t, rules, queries, false, baseRoom)
}

// Text of two letters is full of the literals of these patterns, and of near misses.
func TestListOnRepetitiveText(t *testing.T) {
	g, matched, asked := newGenerator(10), 0, 0
	for i := 0; i < 24 && !t.Failed(); i++ {
		var rules []Rule
		var queries []query
		other := strings.NewReplacer("b", []string{"b", "é", "😀", `\`, "B"}[i%5])
		for range 70 {
			pattern := []string{"*", "*", "a*", "?"}[g.IntN(4)] + strings.Repeat("aaaa?", i%2)
			for range []int{4, 6, 8, 30}[g.IntN(4)] {
				pattern += g.word(1+g.IntN(2), 2) + []string{"?", "?", "?", "??", "*"}[g.IntN(5)]
			}
			rules = append(rules, Rule{"a", other.Replace(pattern) + []string{"", "*", " *"}[g.IntN(3)], uint8(g.IntN(4))})
		}
		for _, run := range []int{8, 30, 256, 256} {
			text := g.word(g.IntN(60), 2) + strings.Repeat("a", run) + g.word(g.IntN(60), 2) + g.text(2)
			queries = append(queries, query{"a", other.Replace(text)})
		}
		fold := i%4 < 2
		l := checkList(t, rules, queries, fold, baseRoom)
		for _, q := range queries {
			matched, asked = matched+len(l.AppendAll(nil, q.action, q.resource, fold)), asked+len(rules)
		}
	}
	if matched < asked/20 {
		t.Errorf("%d of %d pairs match, which tests little", matched, asked)
	}
}

// The patterns here are stretches of the resources, so that sieves have clues that text follows.
func TestListOfLongLiterals(t *testing.T) {
	g, matched := newGenerator(8), 0
	for i := 0; i < 100 && !t.Failed(); i++ {
		var rules []Rule
		var queries []query
		start := strings.Repeat("p", []int{0, 0, 0, 3, maxPrefix - 2}[i%5])
		for range 12 {
			text := g.text(15) + g.word(g.IntN(40), 3) + g.text(15)
			queries = append(queries, query{"a", start + text}, query{"a", start + strings.ToUpper(text)})
			pattern := []string{"", start}[g.IntN(2)]
			for rest := text; rest != ""; {
				n := min(1+g.IntN(40), len(rest)) // may cut a character in two
				pattern += []string{"*", "*", "*" + rest[:n], rest[:n], "?" + rest[1:n]}[g.IntN(5)]
				rest = rest[n:]
			}
			rules = append(rules, Rule{"a", pattern + []string{"", "*", " *"}[g.IntN(3)], uint8(g.IntN(4))})
		}
		rules = append(rules, rules[g.IntN(len(rules))])
		if checkList(t, rules, queries, i%2 == 0, baseRoom).Last("a", queries[0].resource, false) != 0 {
			matched++
		}
	}
	if matched < 30 {
		t.Errorf("only %d of 100 lists match their first query, which tests little", matched)
	}
}

func (g generator) word(length, letters int) string {
	word := make([]byte, length)
	for i := range word {
		word[i] = byte('a' + g.IntN(letters))
	}
	return string(word)
}

func TestListPastItsMemoryBound(t *testing.T) {
	g, full := newGenerator(6), 0
	for i := 0; i < 400 && !t.Failed(); i++ {
		rules, queries := g.list()
		if checkList(t, rules, queries, i%2 == 0, g.IntN(2*leastIndex)).indexes.Load().room.Load() <= 0 {
			full++
		}
	}
	if full < 200 {
		t.Errorf("only %d of 400 lists met the bound", full)
	}
}

func TestListWithMoreActionsThanItIndexes(t *testing.T) {
	rules := []Rule{{Action: "tool*1", Resource: "*"}, {Action: "tool?7*", Resource: "x*"}}
	var queries []query
	for i := range baseRoom/leastIndex + 100 {
		queries = append(queries, query{fmt.Sprint("tool", i), "xy"})
	}
	if checkList(t, rules, queries, false, baseRoom).index("another", 0, false) != nil {
		t.Error("the list makes more indexes than it has room for")
	}
}

func TestListKeepsToItsMemoryBound(t *testing.T) {
	const room = 2 << 20
	g := newGenerator(7)
	for _, tt := range []struct {
		why            string
		rules, actions int
		pattern        func() string
	}{
		{"many literals", 300, 1000, func() string { return "*" + g.word(3, 6) + "*" + g.word(3, 6) + "*" + g.word(3, 6) }},
		{"many actions", 300, 1000, func() string { return g.word(3, 6) + "*" + g.word(5, 6) + "*" }},
		{"long prefixes", 300, 1000, func() string { return g.word(300, 6) }},
		{"wide forks", 1000, 1000, func() string { return strings.NewReplacer("a", "\x01", "b", "~").Replace(g.word(20, 2)) }},
	} {
		rules := make([]Rule, tt.rules)
		for i := range rules {
			rules[i] = Rule{Action: "*", Resource: tt.pattern()}
		}
		before := heap()
		l := hot(rules, room)
		left := &l.indexes.Load().room
		for n := 0; n < 100_000 && left.Load() > 0; n++ {
			action, resource := fmt.Sprint(g.IntN(tt.actions)), g.word(60, 6)
			if got, want := l.Last(action, resource, false), l.scan(len(rules), action, resource, false); got != want {
				t.Fatalf("%s: Last(%q, %q) = rule %d, want %d", tt.why, action, resource, got.Index(), want.Index())
			}
		}
		if held := heap() - before; left.Load() > 0 || held > room*3/2 {
			t.Errorf("%s: holds %d bytes and has room for %d; want about %d and none", tt.why, held, left.Load(), room)
		}
		runtime.KeepAlive(l)
	}
}

func TestTheMostRulesFitAnIndex(t *testing.T) {
	g, wide := newGenerator(9), strings.NewReplacer("a", "\x01", "b", "~")
	for why, pattern := range map[string]func() string{
		"long prefixes": func() string { return g.word(100, 26) + " *" },
		"wide forks":    func() string { return wide.Replace(g.word(24, 2)) },
		"small sieves":  func() string { return g.word(4, 15) + "*" + g.word(10, 26) + "*" },
	} {
		l := &List{Rules: make([]Rule, 100_000)}
		for i := range l.Rules {
			l.Rules[i] = Rule{Action: "*", Resource: pattern()}
		}
		x := l.index("a", scanBeforeIndex, true)
		if x == nil || len(x.forks) != cap(x.forks) {
			t.Fatalf("%s: there is no index, or its forks were miscounted", why)
		}
		for _, r := range l.Rules[:5] {
			resource := strings.TrimSuffix(r.Resource, " *")
			if got, want := x.last(resource, 0), l.scan(len(l.Rules), "a", resource, true); got != want || got == 0 {
				t.Errorf("%s: last(%q) = rule %d, want %d", why, resource, got.Index(), want.Index())
			}
		}
	}
}

// Each pattern has more units than 16 bits can count, and differs from the next only at its end.
func TestListOfTheLongestPatterns(t *testing.T) {
	const n = 1<<17 - 8
	long := strings.Repeat("a", n)
	l := hot([]Rule{
		{Action: "*", Resource: "*" + long + "b*"},
		{Action: "*", Resource: strings.Repeat("?", n) + "c"},
		{Action: "*", Resource: strings.Repeat("a*", n/2) + "d"},
		{Action: "*", Resource: long + " *"},
		{Action: "*", Resource: long + "c"},
		{Action: long, Resource: strings.Repeat("😀", n/2)},
	}, baseRoom)
	for range 2 {
		for _, tt := range []struct {
			q     query
			rules []int
		}{
			{query{"x", long + long + "bb"}, []int{0}},
			{query{"x", long + "c"}, []int{1, 4}},
			{query{"x", long + " d"}, []int{2, 3}},
			{query{"x", long}, []int{3}},
			{query{"x", long[1:]}, nil},
			{query{long, strings.Repeat("😀", n/2)}, []int{5}},
		} {
			var want []Hit
			for _, i := range tt.rules {
				want = append(want, l.hit(i))
			}
			if err := checkQuery(l, tt.q, false, want); err != nil {
				t.Fatal(err)
			}
		}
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
	f.Add("*,*\nshell,git *\nsh?ll *,*push*", "shell,git\nshell,git push\nread,x", uint16(60000))
	f.Add("*,?*?\nread,*😀\nREAD,a\\*", "read,😀\nread,A/é\n,", uint16(3000))
	f.Add("a,*.env*\na,git * --force *\na,*abc*\na,*a/b.pem\na,x", "a,cat .ENV abc\na,git push --force\na,a\\b.pem", uint16(60000))
	f.Add("a,*a?b*\na,*b?? *\na,*aaaa*c*\na,?a*é\na,*aaa?b*\na,*a?a*", "a,"+strings.Repeat("a", 900)+"bc", uint16(60000))
	f.Fuzz(func(t *testing.T, ruleLines, queryLines string, room uint16) {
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
		checkList(t, rules, queries, false, int(room)<<4)
		checkList(t, rules, queries, true, int(room)<<4)
	})
}
