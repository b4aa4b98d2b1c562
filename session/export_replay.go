package session

import (
	"fmt"
	"iter"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/export"
	"github.com/rulespool/rulespool/toolcall"
)

// A Replayed is a past call, and the session that would make it today.
type Replayed struct {
	Export *Export
	Call   *PastCall
	// Session has the call's agent and directory, and the export's rules. It is zero if there is no such session today.
	Session Session

	err error
}

// oneEach returns one export for each session, in order: of several, the one with the most calls.
func oneEach(exports []*Export) []*Export {
	var distinct []*Export
	index := map[string]int{}
	for _, e := range exports {
		i, seen := index[e.ID]
		switch {
		case !seen || e.ID == "":
			index[e.ID] = len(distinct)
			distinct = append(distinct, e)
		case len(e.Calls) > len(distinct[i].Calls):
			distinct[i] = e
		}
	}
	return distinct
}

// A callKey is what a fork's copy keeps of a call. An ID alone can come again,
// as some providers number their calls from zero.
type callKey struct {
	made export.Time
	id   string
}

func (c *PastCall) key() callKey { return callKey{c.made, c.ID} }

// repeatedCalls returns the copies in forks that are of calls which the exports already hold.
// A copy whose original is not among them stands for it, the first time.
func repeatedCalls(exports []*Export) map[*PastCall]bool {
	var copies []*PastCall
	held := map[callKey]bool{}
	for _, e := range exports {
		for i := range e.Calls {
			if c := &e.Calls[i]; c.copied {
				copies = append(copies, c)
			} else {
				held[c.key()] = true
			}
		}
	}
	repeated := map[*PastCall]bool{}
	for _, c := range copies {
		repeated[c] = held[c.key()]
		held[c.key()] = true
	}
	return repeated
}

// Replay yields every call of the exports, to be judged on the project and the saved
// approvals of s. Nobody is taken to answer "always". A call comes once, even if its
// session was exported twice, or if forks have copied it.
//
// The project may be a copy of the one in which the calls were made. Their paths then
// mean what they meant there: one that lay in that project lies in this one, and any
// other is outside. A call in a subfolder gets the configuration of that subfolder here.
func (s Session) Replay(exports ...*Export) iter.Seq[Replayed] {
	return func(yield func(Replayed) bool) {
		exports := oneEach(exports)
		stage, repeated := newStage(s, exports), repeatedCalls(exports)
		for _, e := range exports {
			var r Replayed
			home := stage.homeOf(e)
			for i := range e.Calls {
				c := &e.Calls[i]
				if repeated[c] {
					continue
				}
				if r.Call == nil || c.Agent != r.Call.Agent || c.Directory != r.Call.Directory {
					r.Session, r.err = stage.session(e, c, home)
				}
				r.Export, r.Call = e, c
				if !yield(r) {
					return
				}
			}
		}
	}
}

// Trace decides the call on its requests, whatever has become of its files. A call of
// execute has the steps of all the calls that its code made.
//
// Beside the errors of [Session.Trace], there is no answer if the call's agent or
// directory cannot be had today, or if it failed before any rule could bear on it.
func (r Replayed) Trace() (toolcall.Verdict, error) {
	switch {
	case r.Call == nil:
		return toolcall.Verdict{}, errZero
	case r.err != nil:
		return toolcall.Verdict{}, r.err
	case r.Call.flaw != nil:
		return toolcall.Verdict{}, &toolcall.Error{Tool: r.Call.Tool, Err: r.Call.flaw}
	case !r.hasInner():
		return r.Session.Trace(r.Call.Call)
	}
	v, err := r.Session.Trace(toolcall.Call{Tool: "execute", Input: []byte(`{"code": "0"}`)})
	if err != nil || v.Outcome == toolcall.Withheld {
		return v, err
	}
	var reasons reasonCount
	for _, c := range r.Call.inner {
		inner, err := r.traceInner(c)
		if err != nil {
			return toolcall.Verdict{}, err
		}
		if err := reasons.add(inner); err != nil {
			return toolcall.Verdict{}, &toolcall.Error{Tool: "execute", Err: err}
		}
		v.Steps, v.Approvals = append(v.Steps, inner.Steps...), append(v.Approvals, inner.Approvals...)
		if inner.Decision.Effect > v.Decision.Effect {
			v.Decision, v.Outcome, v.WithheldBy = inner.Decision, inner.Outcome, inner.WithheldBy
		}
	}
	if v.Outcome == toolcall.NoRequest && len(v.Steps) > 0 {
		v.Outcome = toolcall.Decided
	}
	v.Always, _ = v.Always.Append(v.Approvals...) // an Unknown layer stays as it is
	return v, nil
}

// Evaluate returns the decision of [Replayed.Trace], with no reasons. Where it fails, so does Trace.
func (r Replayed) Evaluate() (rulespool.Decision, error) {
	if r.Call != nil && r.err == nil && r.Call.flaw == nil && !r.hasInner() {
		return r.Session.Evaluate(r.Call.Call)
	}
	v, err := r.Trace()
	return v.Decision, err
}

func (r Replayed) hasInner() bool { return r.Call.Tool == "execute" && r.Call.inner != nil }

func (r Replayed) traceInner(c toolcall.Call) (toolcall.Verdict, error) {
	if c.Tool != "fetch" {
		return r.Session.Trace(c)
	}
	// Unlike webfetch, fetch is never withheld.
	url := toolcall.Call{Tool: "webfetch", Input: c.Input}.Subject()
	if url == "" {
		err := fmt.Errorf("%w: a fetch has no URL", toolcall.ErrUnsupported)
		return toolcall.Verdict{}, &toolcall.Error{Tool: "execute", Err: err}
	}
	fetch := rulespool.Request{Action: "webfetch", Resources: []string{url}}
	return r.Session.TraceRequest(toolcall.Request{Request: fetch, Save: []string{"*"}})
}
