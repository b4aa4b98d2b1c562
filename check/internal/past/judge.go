package past

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/session"
)

// This file judges past calls in bulk: on several cores, and a repeated command once.

// A judgement is what was made of a call. Its repeats share it.
type judgement struct {
	call    session.Replayed
	outcome Outcome
}

// Each call is within the limits of a trace, but their times add up. So the rules in all the verdicts
// of a replay are limited too. A real call has a handful, and a few hundred saved approvals if it prompts.
const baseWork, workPerCall = 10_000_000, 50

// Long calls among very many wildcards count too: so many bytes of a call times bytes of patterns can cost as much as one rule.
const freelySearched, matchedPerRule = 4 << 10, 2000

var errWork = fmt.Errorf("check: the work of matching rules and saved approvals, over all calls, is %w of %d plus %d for each call",
	rulespool.ErrLimit, baseWork, workPerCall)

// Judge judges the calls of one replay, and visits them in order. Repeats of a command share one outcome.
// Searched is the size of the project's patterns that have a wildcard before their end.
func Judge(ctx context.Context, replay iter.Seq[session.Replayed], searched int, visit func(session.Replayed, Outcome)) error {
	const batchSize = 512
	const mostRemembered = 2 << 20 // bytes of input
	var calls []session.Replayed
	var answers, open []*judgement // one for each of calls, and those with no outcome yet
	var workLeft atomic.Int64
	workLeft.Store(baseWork)
	flush := func() error {
		workLeft.Add(int64(workPerCall * len(calls)))
		inParallel(ctx, len(open), func(i int) {
			if workLeft.Load() >= 0 {
				open[i].outcome = outcomeOf(open[i].call)
				matching := int64(len(open[i].call.Call.Input)) * int64(max(0, searched-freelySearched)) / matchedPerRule
				workLeft.Add(-matching - int64(open[i].outcome.work))
			}
		})
		if err := ctx.Err(); err != nil {
			return err
		}
		if workLeft.Load() < 0 {
			return errWork
		}
		for i, call := range calls {
			visit(call, answers[i].outcome)
		}
		calls, answers, open = calls[:0], answers[:0], open[:0]
		return nil
	}

	byInput, remembered := map[string]*judgement{}, 0
	for call := range replay {
		j := byInput[string(call.Call.Input)]
		if j == nil || !isRepeat(j.call, call) {
			j = &judgement{call: call}
			open = append(open, j)
			if call.Call.Tool == "shell" && remembered < mostRemembered {
				byInput[string(call.Call.Input)] = j
				remembered += len(call.Call.Input)
			}
		}
		calls, answers = append(calls, call), append(answers, j)
		if len(calls) < batchSize {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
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
