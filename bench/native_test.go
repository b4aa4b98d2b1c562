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

// A layout is one way to put a rule list to an engine. In each, an action has its own
// set of resource patterns. Translating the patterns is never timed.
type layout struct {
	name string
	// batch keeps all but the engine off the clock: the call through cgo, the choice of a set and the slashes.
	batch bool
	// prune does a part of RuleSpool's work for the engine. An action's last "*" and the rules
	// that it buries stay out of the set, and if nothing is left the engine is not called.
	prune bool
}

var layouts = []layout{{name: "fromGo"}, {name: "bare", batch: true}, {name: "pruned", batch: true, prune: true}}

// A plan is a workload as an engine takes it.
type plan struct {
	workload
	layout
	sets        map[string]int // by action
	expressions [][]string     // by set
	winners     [][]int        // by set: the rule that wins if no expression matches (or -1), then each expression's
	queries     native.Batch
}

func newPlan(l layout, e native.Engine, w workload) *plan {
	p := &plan{workload: w, layout: l, sets: map[string]int{}}
	for _, request := range w.requests {
		if _, known := p.sets[request.Action]; !known {
			p.addSet(e, request.Action)
		}
		for _, resource := range request.Resources {
			p.queries.Add(p.sets[request.Action], slashed(resource))
		}
	}
	return p
}

func (p *plan) addSet(e native.Engine, action string) {
	expressions, indexes := []string{}, []int{-1}
	for i, r := range p.rules {
		switch {
		case !tidwallMatch(r.Action, action):
		case p.prune && r.Resource == "*":
			expressions, indexes = nil, []int{i}
		default:
			expressions, indexes = append(expressions, expression(e, r.Resource)), append(indexes, i)
		}
	}
	p.sets[action] = len(p.expressions)
	p.expressions, p.winners = append(p.expressions, expressions), append(p.winners, indexes)
}

// byteWildcards lets "?" take any character that is one UTF-16 unit, and so never half an emoji.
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

// run puts every resource to the engine.
func (p *plan) run(sets native.Sets) {
	if p.batch {
		p.queries.Run(sets)
		return
	}
	for _, request := range p.requests {
		set := p.sets[request.Action]
		for _, resource := range request.Resources {
			sets.Last(set, slashed(resource))
		}
	}
}

// warm returns a pass of an engine, once it has named RuleSpool's winner for each resource.
func (p *plan) warm(tb testing.TB, e native.Engine) pass {
	sets := p.compile(tb, e)
	tb.Cleanup(sets.Close)
	p.queries.Run(sets)
	s, query := agentOnly(p.rules), 0
	for _, request := range p.requests {
		winners, err := rulespool.Winners(s, request)
		if err != nil {
			tb.Fatal(err)
		}
		set := p.sets[request.Action]
		for i, resource := range request.Resources {
			want := winners[i].Index
			if winners[i].IsZero() {
				want = -1
			}
			for _, last := range []int{p.queries.Last(query), sets.Last(set, slashed(resource))} {
				if got := p.winners[set][last+1]; got != want {
					tb.Fatalf("%s %q is won by rule %d, but %s says %d", request.Action, resource, want, e, got)
				}
			}
			query++
		}
	}
	return pass{len(p.requests), func() { p.run(sets) }}
}

func TestEnginesAgree(t *testing.T) {
	for _, band := range bands(t) {
		for _, l := range layouts {
			for _, e := range engines {
				newPlan(l, e, band.workloads[0]).warm(t, e) // BenchmarkEngines checks every workload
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
					all = append(all, band.entry(string(e), func(w workload) pass { return newPlan(l, e, w).warm(b, e) }))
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
					p := newPlan(l, native.RE2, w)
					return pass{len(w.requests), func() {
						sets := p.compile(b, native.RE2)
						defer sets.Close()
						p.run(sets)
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
