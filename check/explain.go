package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const codeDetour Code = "detour"

// An Explanation is the verdict on one call, with what a person needs to act on it.
// Its JSON form is stable.
type Explanation struct {
	Decision rulespool.Decision `json:"decision"` // final, but for plugins' hooks
	Agent    string             `json:"agent"`
	// Reasons holds what decided each resource of the call or, if its tool is withheld, what did that.
	Reasons []Reason         `json:"reasons,omitempty"`
	Verdict toolcall.Verdict `json:"call"`
	// NearMisses holds the user's own rules that were probably meant to match.
	NearMisses []analysis.NearMiss `json:"nearMisses,omitempty"`
	// Findings holds a warning for each deny that the call goes around: the call is not denied, but does
	// what the deny forbids. That is so for "git -C . push" beside a deny on "git push *", for "cat .env" beside
	// one on reading that file, for a path that is a link to a denied one, and for the start of a looser subagent.
	Findings []Finding `json:"findings,omitempty"`
	// Diagnostics holds the problems of the configuration that bear on the call,
	// and OtherDiagnostics counts the rest.
	Diagnostics      []opencode.Diagnostic `json:"diagnostics,omitempty"`
	OtherDiagnostics int                   `json:"otherDiagnostics,omitempty"`
	// Notes are sentences for people, and their wording may change.
	Notes []string `json:"notes,omitempty"`

	subject string // the call, as the first line names it
}

// A Reason says what decided one resource.
type Reason struct {
	Action   string           `json:"action"`
	Resource string           `json:"resource"`
	Effect   rulespool.Effect `json:"effect"`
	// By is the deciding rule, approval or policy. It is nil if none matches, and Effect is then Ask.
	By *Cited `json:"by,omitempty"`
	// Over holds the others that match and lose, the strongest first.
	Over []Cited `json:"over,omitempty"`
}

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
	x.subject = c.String()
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
	x := &Explanation{Decision: v.Decision, Agent: s.Agent(), Verdict: v, subject: text.Word(v.Tool)}
	e := explainer{newTarget(s.Project()), s, x}
	if len(v.Steps) == 1 {
		e.subject = v.Steps[0].Request.String()
	}
	e.findReasons()
	if err := e.findNearMisses(ctx); err != nil {
		return nil, err
	}
	e.sortDiagnostics()
	e.noteApprovals()
	e.noteSurprises()
	if err := e.findDetours(ctx, c); err != nil {
		return nil, err
	}
	return x, nil
}

// An explainer fills in one Explanation.
type explainer struct {
	target  *target
	session session.Session
	*Explanation
}

func (e explainer) cite(ref rulespool.RuleRef) Cited {
	return e.target.cite(e.session.Rule(ref), layerSources[ref.Layer])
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
		r.Effect, r.By = rulespool.Deny, new(e.target.cite(e.target.Project.Policy(policy), FromPolicy))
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
	prover, err := analysis.NewProver(s, e.target.Project.Policies(), nil)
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

func (e explainer) findDetours(ctx context.Context, c toolcall.Call) error {
	if c.Tool == "" || e.Decision.Effect == rulespool.Deny {
		return nil
	}
	if _, unknown := e.target.Project.Shell(); unknown != nil && c.Tool == "shell" {
		e.note("The shell is not known, so it was not checked whether this call goes around a deny.")
		return nil //nolint:nilerr // the verdict holds without it
	}
	detours, err := leak.Detours(ctx, e.session, c, e.Verdict)
	if errors.Is(err, rulespool.ErrLimit) {
		e.note("The rules are too many to tell whether this call goes around a deny.")
		return nil
	}
	for _, d := range detours {
		kind := "deny"
		if d.Deny.Origin.BuiltIn {
			kind = "built-in deny"
		}
		e.Findings = append(e.Findings, Finding{
			ID: codeDetour.id(d.Deny.Agent, d.Deny.Action, d.Deny.Resource), Code: codeDetour, Severity: Warning,
			Message:  fmt.Sprintf("%s, which goes around the %s on %s", d.Deed, kind, leak.DenyName(d.Deny)),
			Position: e.target.position(d.Deny.Origin), Agents: []string{e.Agent}, Witness: e.target.witness(d.Witness),
		})
	}
	return err
}
