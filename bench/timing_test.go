package bench

import (
	"slices"
	"testing"
	"time"
)

// A pass does the same n operations each time that it is called.
type pass struct {
	n   int
	run func()
}

// measure reports and returns the time of one operation, in nanoseconds: the
// mean over the passes of each one's median. Each pass has one untimed run first.
func measure(b *testing.B, passes ...pass) float64 {
	const runs = 5
	times := make([][]time.Duration, len(passes))
	for b.Loop() {
		for i, p := range passes {
			p.run()
			for range runs {
				start := time.Now()
				p.run()
				times[i] = append(times[i], time.Since(start))
			}
		}
	}
	var ns float64
	for i, p := range passes {
		slices.Sort(times[i])
		ns += float64(times[i][len(times[i])/2]) / float64(p.n*len(passes))
	}
	b.ReportMetric(ns, "ns/op")
	return ns
}

// A race compares a last contender with the fastest of those before it.
type race struct {
	b       *testing.B
	fastest float64
}

func (r *race) rival(name string, passes ...pass) {
	r.b.Run(name, func(b *testing.B) {
		if ns := measure(b, passes...); r.fastest == 0 || ns < r.fastest {
			r.fastest = ns
		}
	})
}

func (r *race) faster(name string, passes ...pass) {
	r.b.Run(name, func(b *testing.B) { b.ReportMetric(r.fastest/measure(b, passes...), "x-faster") })
}

func (r *race) slower(name string, passes ...pass) {
	r.b.Run(name, func(b *testing.B) { b.ReportMetric(measure(b, passes...)/r.fastest, "x-slower") })
}
