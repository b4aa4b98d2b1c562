package history

import (
	"context"
	"iter"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/session"
)

// This file judges past calls in bulk: on several cores, and a repeated command once.

// An answer is what was made of a call. Its repeats share it.
type answer struct {
	call    session.Replayed
	outcome outcome
}

// judgeAll judges the calls of one replay, and visits them in order. Repeats of a command share one outcome.
func judgeAll(p *project.Project, replay iter.Seq[session.Replayed], visit func(session.Replayed, outcome)) {
	const batchSize = 512
	const mostRemembered = 2 << 20 // bytes of input
	sh := bypass.ShellOf(p)
	var calls []session.Replayed
	var answers, open []*answer // one for each of calls, and those with no outcome yet
	flush := func() bool {
		inParallel(p.Context(), len(open), func(i int) { open[i].outcome = outcomeOf(sh, open[i].call) })
		for _, j := range open {
			p.Spend(j.outcome.work)
		}
		if p.Stopped() {
			return false
		}
		for i, call := range calls {
			visit(call, answers[i].outcome)
		}
		calls, answers, open = calls[:0], answers[:0], open[:0]
		return true
	}

	byInput, remembered := map[string]*answer{}, 0
	for call := range replay {
		j := byInput[string(call.Call.Input)]
		if j == nil || !isRepeat(j.call, call) {
			j = &answer{call: call}
			open = append(open, j)
			if call.Call.Tool == "shell" && remembered < mostRemembered {
				byInput[string(call.Call.Input)] = j
				remembered += len(call.Call.Input)
			}
		}
		calls, answers = append(calls, call), append(answers, j)
		if len(calls) == batchSize && !flush() {
			return
		}
	}
	flush()
}

// isRepeat reports whether two calls of the shell, in one replay, must get the same verdict.
func isRepeat(a, b session.Replayed) bool {
	first, second := *a.Call, *b.Call
	first.ID, second.ID = "", ""
	return a.Session.Project() != nil && a.Session.Project() == b.Session.Project() &&
		a.Export.Rules.Equal(b.Export.Rules) && reflect.DeepEqual(first, second)
}

// inParallel calls do for each number below n, unless ctx ends first.
func inParallel(ctx context.Context, n int, do func(i int)) {
	const mostWorkers = 4 // each may hold a large trace
	var taken atomic.Int64
	var workers sync.WaitGroup
	for range min(n, runtime.GOMAXPROCS(0), mostWorkers) {
		workers.Go(func() {
			for ctx.Err() == nil {
				i := int(taken.Add(1)) - 1
				if i >= n {
					return
				}
				do(i)
			}
		})
	}
	workers.Wait()
}
