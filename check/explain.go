package check

import (
	"context"
	"errors"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

// Explain is [session.Session.Trace] for people, and has its errors.
func Explain(ctx context.Context, s session.Session, c toolcall.Call) (*Explanation, error) {
	v, err := s.Trace(c)
	if err != nil {
		return nil, err
	}
	x, err := explain(ctx, s, c, v)
	if err != nil {
		return nil, err
	}
	x.Subject = c.String()
	return x, nil
}

// ExplainVerdict explains a verdict that s has given, such as that on a pending request.
// The denies that it goes around are found only for a shell request, from its resources.
func ExplainVerdict(ctx context.Context, s session.Session, v toolcall.Verdict) (*Explanation, error) {
	var c toolcall.Call
	for _, step := range v.Steps {
		if step.Request.Action == "shell" {
			c = toolcall.Command(strings.Join(step.Request.Resources, "\n"))
		}
	}
	return explain(ctx, s, c, v)
}

// explain explains the verdict v on the call c, which is zero if it is not known.
func explain(ctx context.Context, s session.Session, c toolcall.Call, v toolcall.Verdict) (*Explanation, error) {
	if s.Project() == nil || v.Outcome == 0 {
		return nil, errors.New("check: there is no verdict to explain")
	}
	x := &Explanation{Decision: v.Decision, Agent: s.Agent(), Verdict: v, Subject: text.Word(v.Tool)}
	agent := project.OfSession(project.NewMeter(ctx), s)
	e := explainer{agent.Project, agent, s, x}
	if len(v.Steps) == 1 {
		e.Subject = v.Steps[0].Request.String()
	}
	e.findReasons()
	if err := e.findNearMisses(ctx); err != nil {
		return nil, err
	}
	e.sortDiagnostics()
	e.noteApprovals()
	e.noteSurprises()
	e.noteSilentCommand(c)
	if err := e.findBypasses(c); err != nil {
		return nil, err
	}
	secret.Hide(x, e.project.Filled)
	return x, nil
}

// An explainer fills in one Explanation.
type explainer struct {
	project *project.Project
	agent   *project.Agent
	session session.Session
	*Explanation
}

func (e explainer) cite(ref rulespool.RuleRef) Cited {
	return e.project.Cite(e.session.Rule(ref), ref.Layer)
}

// maxOver bounds the losing rules that one reason lists. The verdict has them all.
const maxOver = 20

func (e explainer) findReasons() {
	if by := e.Verdict.WithheldBy; !by.IsZero() {
		e.Reasons = []Reason{{Action: e.Verdict.Tool, Resource: "*", Effect: rulespool.Deny, By: new(e.cite(by))}}
		return
	}
	for _, step := range e.Verdict.Steps {
		policies := map[string]rulespool.RuleRef{}
		for _, d := range step.Denials {
			policies[d.Resource] = d.Policy
		}
		seen := map[string]bool{}
		for _, t := range step.Trace.Resources {
			if !seen[t.Resource] {
				seen[t.Resource] = true
				e.Reasons = append(e.Reasons, e.reason(step.Request.Action, t, policies[t.Resource]))
			}
		}
	}
}

func (e explainer) reason(action string, t rulespool.ResourceTrace, policy rulespool.RuleRef) Reason {
	r := Reason{Action: action, Resource: t.Resource, Effect: t.Effect}
	if !t.Winner.IsZero() {
		r.By = new(e.cite(t.Winner))
	}
	if !policy.IsZero() {
		if r.By != nil {
			r.Over = append(r.Over, *r.By)
		}
		r.Effect, r.By = rulespool.Deny, new(e.project.Cite(e.project.Config.Policy(policy), 0))
	}
	for _, refs := range [][]rulespool.RuleRef{t.Skipped, t.Overridden} {
		for i := len(refs) - 1; i >= 0 && len(r.Over) < maxOver; i-- {
			r.Over = append(r.Over, e.cite(refs[i]))
		}
	}
	return r
}

// findNearMisses leaves out built-in rules and approvals, which the user did not write.
func (e explainer) findNearMisses(ctx context.Context) error {
	if e.Verdict.DeniedByPolicy() {
		return nil
	}
	s := e.session.Snapshot()
	for _, layer := range []*rulespool.Layer{&s.Session, &s.Saved} {
		if layer.State() == rulespool.Unknown {
			*layer = rulespool.EmptyLayer()
		}
	}
	prover, err := analysis.NewProver(s, e.project.Config.Policies(), nil)
	if err != nil {
		return err
	}
	const mostSteps = 20 // a patch has one for each outside folder, and nobody reads that far
	for _, step := range e.Verdict.Steps[:min(len(e.Verdict.Steps), mostSteps)] {
		misses, err := prover.NearMisses(ctx, step.Request.Request)
		if err != nil {
			return err
		}
		for _, m := range misses {
			if cited := e.cite(m.RuleRef); cited.Source != FromBuiltIn && m.Layer != rulespool.Saved {
				if cited.Position.File != "" {
					m.Origin = cited.Position.String()
				}
				e.NearMisses = append(e.NearMisses, m)
			}
		}
	}
	return nil
}

func (e explainer) findBypasses(c toolcall.Call) error {
	if c.Tool == "" || e.Decision.Effect == rulespool.Deny {
		return nil
	}
	if _, unknown := e.project.Config.Shell(); unknown != nil && c.Tool == "shell" {
		e.note("The shell is not known, so it was not checked whether this call goes around a deny.")
		return nil //nolint:nilerr // the verdict holds without it
	}
	e.Findings = bypass.Detours(e.agent, c, e.Verdict)
	if errors.Is(e.project.Err(), rulespool.ErrLimit) {
		e.Findings = nil
		e.note("The rules are too many to tell whether this call goes around a deny.")
		return nil
	}
	return e.project.Err()
}
