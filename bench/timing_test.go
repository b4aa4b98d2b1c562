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

// A contender has a pass for each workload.
type contender struct {
	name   string
	passes []pass
}

func entry(name string, passes ...pass) contender { return contender{name, passes} }

// race reports each contender's processor time for one operation: the mean over the
// workloads of its median pass. The contenders take turns on each workload, so
// that a busy machine slows them alike, and each turn starts with an untimed pass.
//
// It returns the last contender's time as a multiple of the fastest other's.
func race(b *testing.B, contenders ...contender) float64 { return raceBy(b, cpuTime, contenders...) }

var began = time.Now()

func wallTime() time.Duration { return time.Since(began) }

// raceBy is race on a given clock.
func raceBy(b *testing.B, clock func() time.Duration, contenders ...contender) float64 {
	const runs = 3
	times := map[*pass][]time.Duration{}
	for b.Loop() {
		for i := range contenders[0].passes {
			for _, c := range contenders {
				p := &c.passes[i]
				p.run()
				for range runs {
					start := clock()
					p.run()
					times[p] = append(times[p], clock()-start)
				}
			}
		}
	}
	ns := make([]float64, len(contenders))
	for k, c := range contenders {
		for i, p := range c.passes {
			ns[k] += float64(median(times[&c.passes[i]])) / float64(p.n*len(c.passes))
		}
		b.ReportMetric(ns[k], "ns/"+c.name)
	}
	b.ReportMetric(0, "ns/op") // hides the time of a whole round
	return ns[len(ns)-1] / slices.Min(ns[:len(ns)-1])
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}
