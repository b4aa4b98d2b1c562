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

// each returns a pass for each workload of the band.
func (b band) each(f func(workload) pass) (passes []pass) {
	for _, w := range b.workloads {
		passes = append(passes, f(w))
	}
	return passes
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
			r := race{b: b}
			for _, p := range peers {
				r.rival(p.name, band.each(func(w workload) pass {
					list := p.list(w.rules)
					return pass{len(w.requests), func() {
						for _, request := range w.requests {
							list.decide(request)
						}
					}}
				})...)
			}
			r.faster("rulespool", band.each(func(w workload) pass { return evaluating(agentOnly(w.rules), w.requests) })...)
		})
	}
}

// BenchmarkFirstDecision times setting a list up and deciding one request. The
// peer that decides fastest is not the one that sets up fastest, so it gives both ratios.
func BenchmarkFirstDecision(b *testing.B) {
	const n = 64
	for _, band := range bands(b) {
		for _, p := range peers[:2] {
			b.Run(band.name+"/against-"+p.name, func(b *testing.B) {
				r := race{b: b}
				r.rival(p.name, band.each(func(w workload) pass {
					return pass{n, func() {
						for _, request := range w.requests[:n] {
							p.list(w.rules).decide(request)
						}
					}}
				})...)
				r.faster("rulespool", band.each(func(w workload) pass {
					return pass{n, func() {
						for i := range n {
							evaluating(agentOnly(w.rules), w.requests[i:i+1]).run()
						}
					}}
				})...)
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
	matching := func(match func(pattern, value string) bool) []pass {
		return all.each(func(w workload) pass {
			pairs := w.pairs()
			return pass{len(pairs), func() {
				for _, pair := range pairs {
					match(pair[0], pair[1])
				}
			}}
		})
	}
	r := race{b: b}
	r.rival("tidwall", matching(tidwallMatch)...)
	r.faster("rulespool", matching(func(pattern, value string) bool { return rulespool.Match(pattern, value, rulespool.POSIX) })...)
}

func BenchmarkTenTimesTheRules(b *testing.B) {
	g, r := newGenerator(), race{b: b}
	small, large := g.workload(g.rules(1000)), g.workload(g.rules(10_000))
	r.rival("1000", evaluating(agentOnly(small.rules), small.requests))
	r.slower("10000", evaluating(agentOnly(large.rules), large.requests))
}

func BenchmarkWindows(b *testing.B) {
	for _, band := range bands(b) {
		on := func(platform rulespool.Platform) []pass {
			return band.each(func(w workload) pass {
				s := agentOnly(w.rules)
				s.Platform = platform
				return evaluating(s, w.requests)
			})
		}
		b.Run(band.name, func(b *testing.B) {
			r := race{b: b}
			r.rival("posix", on(rulespool.POSIX)...)
			r.slower("windows", on(rulespool.Windows)...)
		})
	}
}

func BenchmarkGoroutines(b *testing.B) {
	const laps = 100
	g, r := newGenerator(), race{b: b}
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
	r.rival("one", shared(1))
	r.faster("two", shared(2))
}

func BenchmarkHurtfulPattern(b *testing.B) {
	for _, letter := range []struct{ name, a string }{{"ascii", "a"}, {"cyrillic", "я"}} {
		pattern, value := "*"+strings.Repeat(letter.a+"?", 1998)+letter.a+"b*", strings.Repeat(letter.a, 250_000)
		b.Run(letter.name+"/Match", func(b *testing.B) {
			measure(b, pass{1, func() { rulespool.Match(pattern, value, rulespool.Windows) }})
		})
		b.Run(letter.name+"/Evaluate", func(b *testing.B) {
			s := agentOnly([]rulespool.Rule{{Action: "shell", Resource: pattern, Effect: rulespool.Deny}})
			measure(b, evaluating(s, []rulespool.Request{{Action: "shell", Resources: []string{value}}}))
		})
	}
}

// BenchmarkNeverRepeating puts new text to rules that have too many states for
// any automaton, from the layer's first use on.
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
		rules[i] = rulespool.Rule{Action: "*", Resource: "*" + word(3) + "*" + word(3) + "*" + word(3), Effect: rulespool.Effect(1 + i%3)}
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
