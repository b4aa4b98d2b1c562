//go:build native

package bench

import (
	"regexp"
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/bench/internal/native"
)

var engines = []native.Engine{native.Hyperscan, native.RE2}

// A plan is a workload as an engine takes it. Making it is never timed, so the
// engines are not charged for translating patterns, choosing a set or turning slashes.
type plan struct {
	expressions [][]string // by set
	rules       [][]int    // by set: the rule that wins if no expression matches (or -1), then each expression's
	batch       native.Batch
}

// A layout is one way to put a rule list to an engine. Each action gets a set of
// its rules' resource patterns. Pruning does a part of RuleSpool's work for the
// engine: the action's last "*" and the rules that it buries stay out of the set,
// and if nothing is left the engine is not called.
type layout struct {
	name  string
	prune bool
}

var layouts = []layout{{"plain", false}, {"pruned", true}}

func (l layout) plan(e native.Engine, w workload) *plan {
	p, sets := &plan{}, map[string]int{}
	for _, request := range w.requests {
		set, known := sets[request.Action]
		if !known {
			set = len(sets)
			sets[request.Action] = set
			p.addSet(e, w.rules, request.Action, l.prune)
		}
		for _, resource := range request.Resources {
			p.batch.Add(set, slashed(resource))
		}
	}
	return p
}

func (p *plan) addSet(e native.Engine, rules []rulespool.Rule, action string, prune bool) {
	expressions, indexes := []string{}, []int{-1}
	for i, r := range rules {
		switch {
		case !tidwallMatch(r.Action, action):
		case prune && r.Resource == "*":
			expressions, indexes = nil, []int{i}
		default:
			expressions, indexes = append(expressions, expression(e, r.Resource)), append(indexes, i)
		}
	}
	p.expressions, p.rules = append(p.expressions, expressions), append(p.rules, indexes)
}

// byteWildcards lets "?" take one character of UTF-8, which is one unit short of an emoji.
var byteWildcards = strings.NewReplacer(`\*`, ".*", `\?`, `[^\x80-\xbf\xf0-\xff][\x80-\xbf]*`)

// expression translates a pattern. A star at either end is left open, which is fastest.
func expression(e native.Engine, pattern string) string {
	body, start, end := slashed(pattern), "^", `\z`
	switch {
	case strings.HasSuffix(body, " *"):
		body, end = strings.TrimSuffix(body, " *"), `(?: |\z)`
	case strings.HasSuffix(body, "*"):
		body, end = strings.TrimRight(body, "*"), ""
	}
	if e == native.RE2 {
		start = ""
	} else if strings.HasPrefix(body, "*") {
		body, start = strings.TrimLeft(body, "*"), ""
	}
	return start + byteWildcards.Replace(regexp.QuoteMeta(body)) + end
}

func (p *plan) compile(tb testing.TB, e native.Engine) native.Sets {
	sets, err := e.Compile(p.expressions)
	if err != nil {
		tb.Fatal(err)
	}
	return sets
}

// warm returns a pass of an engine over a workload, once it has named RuleSpool's winner for each resource.
func (l layout) warm(tb testing.TB, e native.Engine, w workload) pass {
	p := l.plan(e, w)
	sets := p.compile(tb, e)
	tb.Cleanup(sets.Close)
	p.batch.Run(sets)
	s, query := agentOnly(w.rules), 0
	for _, request := range w.requests {
		winners, err := rulespool.Winners(s, request)
		if err != nil {
			tb.Fatal(err)
		}
		for i, winner := range winners {
			if winner.IsZero() {
				winner.Index = -1
			}
			set, last := p.batch.Answer(query)
			if got := p.rules[set][last+1]; got != winner.Index {
				tb.Fatalf("%s %q is won by rule %d, but %s says %d", request.Action, request.Resources[i], winner.Index, e, got)
			}
			query++
		}
	}
	return pass{len(w.requests), func() { p.batch.Run(sets) }}
}

func TestEnginesAgree(t *testing.T) {
	for _, band := range bands(t) {
		for _, l := range layouts {
			for _, e := range engines {
				l.warm(t, e, band.workloads[0]) // BenchmarkEngines checks the others, which take long to compile
			}
		}
	}
}

func BenchmarkEngines(b *testing.B) {
	for _, band := range bands(b) {
		for _, l := range layouts {
			b.Run(band.name+"/"+l.name, func(b *testing.B) {
				var all []contender
				for _, e := range engines {
					all = append(all, band.entry(string(e), func(w workload) pass { return l.warm(b, e, w) }))
				}
				b.ReportMetric(1/race(b, append(all, band.on("rulespool", rulespool.POSIX))...), "x-faster")
			})
		}
	}
}

// BenchmarkFirstRequests times setting a list up and deciding 3,000 requests.
// Hyperscan is left out, since it takes far longer to compile than RE2::Set does to finish.
func BenchmarkFirstRequests(b *testing.B) {
	for _, band := range bands(b) {
		for i, w := range band.workloads {
			band.workloads[i].requests = w.requests[:min(3000, len(w.requests))]
		}
		for _, l := range layouts {
			b.Run(band.name+"/"+l.name, func(b *testing.B) {
				theirs := band.entry(string(native.RE2), func(w workload) pass {
					p := l.plan(native.RE2, w)
					return pass{len(w.requests), func() {
						sets := p.compile(b, native.RE2)
						defer sets.Close()
						p.batch.Run(sets)
					}}
				})
				ours := band.entry("rulespool", func(w workload) pass {
					return pass{len(w.requests), func() { evaluating(agentOnly(w.rules), w.requests).run() }}
				})
				b.ReportMetric(1/race(b, theirs, ours), "x-faster")
			})
		}
	}
}
