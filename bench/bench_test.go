package bench

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/rulespool/rulespool"
)

func TestPeersAgree(t *testing.T) {
	for _, band := range bands(t) {
		for _, w := range band.workloads {
			s := agentOnly(w.rules)
			for _, p := range peers {
				agree(t, p, s, w.requests[:512])
			}
			for _, pair := range w.pairs() {
				if got, want := rulespool.Match(pair[0], pair[1], rulespool.POSIX), tidwallMatch(pair[0], pair[1]); got != want {
					t.Fatalf("Match(%q, %q) = %v, but tidwall says %v", pair[0], pair[1], got, want)
				}
			}
		}
	}
}

func agree(tb testing.TB, p peer, s rulespool.Snapshot, requests []rulespool.Request) {
	list := p.list(s.Agent.Rules())
	for _, r := range requests {
		if got, err := rulespool.Evaluate(s, r); err != nil || got.Effect != list.decide(r) {
			tb.Fatalf("Evaluate(%v) = %v, %v, but %s says %v", r, got, err, p.name, list.decide(r))
		}
	}
}

// entry returns a contender with a pass for each workload of the band.
func (b band) entry(name string, f func(workload) pass) contender {
	c := contender{name: name}
	for _, w := range b.workloads {
		c.passes = append(c.passes, f(w))
	}
	return c
}

// on returns RuleSpool as a contender. Its layers are warm.
func (b band) on(name string, platform rulespool.Platform) contender {
	return b.entry(name, func(w workload) pass {
		s := agentOnly(w.rules)
		s.Platform = platform
		p := evaluating(s, w.requests)
		for range 20 {
			p.run()
		}
		return p
	})
}

func evaluating(s rulespool.Snapshot, requests []rulespool.Request) pass {
	return pass{len(requests), func() {
		for _, r := range requests {
			if _, err := rulespool.Evaluate(s, r); err != nil {
				panic(err)
			}
		}
	}}
}

func BenchmarkEvaluate(b *testing.B) {
	for _, band := range bands(b) {
		b.Run(band.name, func(b *testing.B) {
			var all []contender
			for _, p := range peers {
				all = append(all, band.entry(p.name, func(w workload) pass {
					list := p.list(w.rules)
					return pass{len(w.requests), func() {
						for _, request := range w.requests {
							list.decide(request)
						}
					}}
				}))
			}
			b.ReportMetric(1/race(b, append(all, band.on("rulespool", rulespool.POSIX))...), "x-faster")
		})
	}
}

// BenchmarkFirstDecision times setting a list up and deciding one request. The
// peer that decides fastest is not the one that sets up fastest, so it gives both ratios.
func BenchmarkFirstDecision(b *testing.B) {
	firsts := func(w workload, decide func(requests []rulespool.Request)) pass {
		const n = 64
		return pass{n, func() {
			for i := range n {
				decide(w.requests[i : i+1])
			}
		}}
	}
	for _, band := range bands(b) {
		for _, p := range peers[:2] {
			b.Run(band.name+"/"+p.name, func(b *testing.B) {
				theirs := band.entry(p.name, func(w workload) pass {
					return firsts(w, func(one []rulespool.Request) { p.list(w.rules).decide(one[0]) })
				})
				ours := band.entry("rulespool", func(w workload) pass {
					return firsts(w, func(one []rulespool.Request) { evaluating(agentOnly(w.rules), one).run() })
				})
				b.ReportMetric(1/race(b, theirs, ours), "x-faster")
			})
		}
	}
}

// pairs returns patterns and values as a scan meets them.
func (w workload) pairs() [][2]string {
	pairs := make([][2]string, len(w.requests))
	for i, r := range w.requests {
		pairs[i] = [2]string{w.rules[i%len(w.rules)].Resource, r.Resources[0]}
	}
	return pairs
}

func BenchmarkMatch(b *testing.B) {
	var all band
	for _, band := range bands(b) {
		all.workloads = append(all.workloads, band.workloads...)
	}
	matching := func(name string, match func(pattern, value string) bool) contender {
		return all.entry(name, func(w workload) pass {
			pairs := w.pairs()
			return pass{len(pairs), func() {
				for _, pair := range pairs {
					match(pair[0], pair[1])
				}
			}}
		})
	}
	ours := func(pattern, value string) bool { return rulespool.Match(pattern, value, rulespool.POSIX) }
	b.ReportMetric(1/race(b, matching("tidwall", tidwallMatch), matching("rulespool", ours)), "x-faster")
}

func BenchmarkTenTimesTheRules(b *testing.B) {
	g := newGenerator()
	sized := func(n int) contender {
		return band{workloads: []workload{g.workload(g.rules(n))}}.on(fmt.Sprint(n), rulespool.POSIX)
	}
	b.ReportMetric(race(b, sized(1000), sized(10_000)), "x-slower")
}

func BenchmarkWindows(b *testing.B) {
	for _, band := range bands(b) {
		b.Run(band.name, func(b *testing.B) {
			b.ReportMetric(race(b, band.on("posix", rulespool.POSIX), band.on("windows", rulespool.Windows)), "x-slower")
		})
	}
}

func BenchmarkGoroutines(b *testing.B) {
	const laps = 20
	g := newGenerator()
	w := g.workload(g.rules(793))
	one := evaluating(agentOnly(w.rules), w.requests)
	shared := func(goroutines int) pass {
		return pass{goroutines * laps * one.n, func() {
			var wg sync.WaitGroup
			for range goroutines {
				wg.Go(func() {
					for range laps {
						one.run()
					}
				})
			}
			wg.Wait()
		}}
	}
	b.ReportMetric(1/raceBy(b, wallTime, entry("one", shared(1)), entry("two", shared(2))), "x-faster")
}

func BenchmarkHurtfulPattern(b *testing.B) {
	for _, shape := range []struct {
		name, a        string
		units, letters int
	}{{"ascii", "a", 4000, 250_000}, {"cyrillic", "я", 4000, 250_000}} {
		pattern, value := "*"+strings.Repeat(shape.a+"?", shape.units/2-2)+shape.a+"b*", strings.Repeat(shape.a, shape.letters)
		s := agentOnly([]rulespool.Rule{{Action: "shell", Resource: pattern, Effect: rulespool.Deny}})
		b.Run(shape.name, func(b *testing.B) {
			race(b, entry("Match", pass{1, func() { rulespool.Match(pattern, value, rulespool.Windows) }}),
				entry("Evaluate", evaluating(s, []rulespool.Request{{Action: "shell", Resources: []string{value}}})))
		})
	}
}

// BenchmarkNeverRepeating puts new actions and text to rules that it often nearly
// matches, from the layer's first use on.
func BenchmarkNeverRepeating(b *testing.B) {
	g := newGenerator()
	word := func(n int) string {
		w := make([]byte, n)
		for i := range w {
			w[i] = byte('a' + g.IntN(9))
		}
		return string(w)
	}
	rules := make([]rulespool.Rule, 300)
	for i := range rules {
		pattern := "*" + word(3) + "*" + word(3) + "*" + word(3)
		rules[i] = rulespool.Rule{Action: "*", Resource: pattern, Effect: rulespool.Effect(1 + i%3)}
	}
	requests := func(n int) []rulespool.Request {
		fresh := make([]rulespool.Request, n)
		for i := range fresh {
			fresh[i] = rulespool.Request{Action: fmt.Sprint("tool", g.Uint64()), Resources: []string{word(200)}}
		}
		return fresh
	}
	s, before := agentOnly(rules), heap()
	for b.Loop() {
		b.StopTimer()
		p := evaluating(s, requests(1))
		b.StartTimer()
		p.run()
	}
	b.ReportMetric(float64(heap()-before)/(1<<20), "MiB-kept")
	agree(b, peers[0], s, requests(1000))
}

func heap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}
