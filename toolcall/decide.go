package toolcall

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/reasons"
	"github.com/rulespool/rulespool/toolcall/internal/cause"
)

// Evaluate returns the decision of [Trace], with no reasons. Where it fails, so does
// Trace. But it can answer where Trace cannot: it does not search the disk for what
// "always" would save, and it lists no rules, so there is no limit on how many match.
func Evaluate(s rulespool.Snapshot, w Workspace, tool string, input []byte) (rulespool.Decision, error) {
	p, err := planCall(w.on(s.Platform), tool, input, decisionOnly)
	if err != nil {
		return rulespool.Decision{}, err
	}
	v, err := p.decide(s)
	return v.Decision, err
}

// Trace decides a whole tool call on a snapshot, and says why. Its errors are
// those of [Requests] and [rulespool.Trace].
func Trace(s rulespool.Snapshot, w Workspace, tool string, input []byte) (Verdict, error) {
	p, err := planCall(w.on(s.Platform), tool, input, withReasons)
	if err != nil {
		return Verdict{}, err
	}
	return p.decide(s)
}

// TraceShell is [Trace] for a call of the shell tool that has only a command.
func TraceShell(s rulespool.Snapshot, w Workspace, command string) (Verdict, error) {
	p, err := planCommand(w.on(s.Platform), command, withReasons)
	if err != nil {
		return Verdict{}, err
	}
	return p.decide(s)
}

// TraceRequest is [Trace] for a request that has already been raised, such as one
// that a server holds pending. No tool is withheld from it.
func TraceRequest(s rulespool.Snapshot, w Workspace, r Request) (Verdict, error) {
	p := newPlan(w.on(s.Platform), r.Action, withReasons)
	p.requests = []Request{r}
	const traceBytes = 128 // that a resource takes besides its text
	var size int64
	for _, resource := range r.Resources {
		size += int64(traceBytes + len(r.Action) + len(resource)) // policies see the action before each
	}
	if err := checkSize("the request", size); err != nil {
		return Verdict{}, p.failure(err)
	}
	return p.decide(s)
}

// decide is the one walk behind a decision and its trace. If the plan is for the
// decision only, no other field of the verdict is complete.
func (p *plan) decide(s rulespool.Snapshot) (Verdict, error) {
	s.Platform = p.Platform
	if err := s.Validate(); err != nil {
		return Verdict{}, err
	}
	if p.fails != "" && len(p.requests) == 0 {
		return Verdict{}, p.failure(cause.Refused("%s", p.fails))
	}
	v := Verdict{
		Tool: p.tool, Decision: certain(rulespool.Allow), PoliciesApplied: p.Catalog != nil, Fails: p.fails, Always: s.Saved,
	}
	explains := p.detail == withReasons
	var listed reasons.Count
	for _, r := range p.requests {
		step, d, err := p.decideRequest(s, r)
		if err != nil {
			return Verdict{}, err
		}
		v.Decision = both(v.Decision, d)
		if explains {
			listed.AddTrace(&step.Trace)
			for _, denial := range step.Denials {
				listed.Add(denial.Policy)
			}
			if err := listed.Err(); err != nil {
				return Verdict{}, p.failure(err)
			}
			v.Steps = append(v.Steps, step)
		}
	}

	// The rule that withholds a tool also denies each of its requests. So the search
	// for that rule can be spared if one of them was not denied, or no reason is wanted.
	for _, action := range p.needs {
		asked := slices.ContainsFunc(p.requests, func(r Request) bool { return r.Action == action })
		if asked && (!explains || v.Decision.Effect != rulespool.Deny) {
			continue
		}
		by, d := withholding(s, action)
		v.Decision = both(v.Decision, d)
		if v.WithheldBy.IsZero() {
			v.WithheldBy = by
		}
	}

	switch {
	case !v.WithheldBy.IsZero():
		v.Outcome = Withheld
	case len(p.requests) == 0:
		v.Outcome = NoRequest
	default:
		v.Outcome = Decided
	}
	if explains && v.Outcome == Decided && !v.DeniedByPolicy() {
		v.Approvals = approvals(s, v.Steps)
		v.Always, _ = s.Saved.Append(v.Approvals...) // an Unknown layer stays as it is
	}
	return v, nil
}

// decideRequest puts one request to the rules, and then to the policies.
func (p *plan) decideRequest(s rulespool.Snapshot, r Request) (Step, rulespool.Decision, error) {
	step := Step{Request: r}
	var err error
	if p.detail == withReasons {
		step.Trace, err = rulespool.Trace(s, r.Request)
	} else {
		step.Trace.Decision, err = rulespool.Evaluate(s, r.Request)
	}
	if err != nil {
		return Step{}, rulespool.Decision{}, err
	}
	d, denials, err := policy.Apply(p.catalog().Policies, s.Platform, r.Request, step.Trace.Decision)
	for _, denial := range denials {
		step.Denials = append(step.Denials, Denial(denial))
	}
	return step, d, err
}

// withholding returns the rule that withholds the tools of an action, and the decision on whether they are offered.
func withholding(s rulespool.Snapshot, action string) (rulespool.RuleRef, rulespool.Decision) {
	last := s.LastFor(action)
	by, d := rulespool.RuleRef{}, certain(rulespool.Allow)
	if policy.Withholds(last.Rule) {
		by, d = last, certain(rulespool.Deny)
	}
	agentCounts := last.Layer != rulespool.Session
	if s.Session.State() == rulespool.Unknown || agentCounts && s.Agent.State() == rulespool.Unknown {
		d.Possible = rulespool.NewEffectSet(rulespool.Allow, rulespool.Deny)
	}
	return by, d
}

func certain(e rulespool.Effect) rulespool.Decision {
	return rulespool.Decision{Effect: e, Possible: rulespool.NewEffectSet(e)}
}

// both returns the decision on a call that needs a and b. Any pair of their
// possible effects can be counted: an Unknown layer that gives the stricter one
// to its request can give the other request the mildest that it may have.
func both(a, b rulespool.Decision) rulespool.Decision {
	d := rulespool.Decision{Effect: max(a.Effect, b.Effect)}
	for x := rulespool.Allow; x <= rulespool.Deny; x++ {
		for y := rulespool.Allow; y <= rulespool.Deny; y++ {
			if a.Possible.Has(x) && b.Possible.Has(y) {
				d.Possible |= rulespool.NewEffectSet(max(x, y))
			}
		}
	}
	return d
}
