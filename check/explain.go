package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/leak"
	"github.com/rulespool/rulespool/internal/action"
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
	Call    toolcall.Verdict `json:"call"`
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

// A Cited is a rule, and where it comes from.
type Cited struct {
	Rule rulespool.Rule `json:"rule"`
	// Source is "agent", "built in", "session", "saved" or "policy".
	Source   string   `json:"source"`
	Position Position `json:"position,omitzero"`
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
	x := &Explanation{Decision: v.Decision, Agent: s.Agent(), Call: v, subject: text.Word(v.Tool)}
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

func (e explainer) note(sentence string) { e.Notes = append(e.Notes, sentence) }

func (e explainer) cite(ref rulespool.RuleRef) Cited {
	origin := e.session.Rule(ref).Origin
	if origin.BuiltIn {
		return Cited{Rule: ref.Rule, Source: "built in"}
	}
	return Cited{ref.Rule, ref.Layer.String(), e.target.position(origin)}
}

// maxOver bounds the losing rules that one reason lists. The verdict has them all.
const maxOver = 20

func (e explainer) findReasons() {
	if by := e.Call.WithheldBy; !by.IsZero() {
		e.Reasons = []Reason{{Action: e.Call.Tool, Resource: "*", Effect: rulespool.Deny, By: new(e.cite(by))}}
		return
	}
	for _, step := range e.Call.Steps {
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
		origin := e.target.Project.Policy(policy).Origin
		r.Effect, r.By = rulespool.Deny, &Cited{policy.Rule, "policy", e.target.position(origin)}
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
	if e.Call.DeniedByPolicy() {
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
	for _, step := range e.Call.Steps {
		misses, err := prover.NearMisses(ctx, step.Request.Request)
		if err != nil {
			return err
		}
		for _, m := range misses {
			if cited := e.cite(m.RuleRef); cited.Source != "built in" && m.Layer != rulespool.Saved {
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
	detours, err := leak.Detours(ctx, e.session, c, e.Call)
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

func (e explainer) sortDiagnostics() {
	for _, d := range e.target.Project.Diagnostics() {
		if e.bearsOnCall(d) {
			d.Origin.File = e.target.FileName(d.Origin.File)
			e.Diagnostics = append(e.Diagnostics, d)
		} else {
			e.OtherDiagnostics++
		}
	}
}

func (e explainer) bearsOnCall(d opencode.Diagnostic) bool {
	switch {
	case d.Agent != "" && d.Agent != e.Agent:
		return false
	case d.Meant != (rulespool.Rule{}):
		return e.wouldMeet(d.Meant)
	case d.Code == "plugin": // one note speaks for them all
		return false
	case d.Code == "retired-action": // the rule was meant for a tool that is gone
		return false
	case d.Severity >= opencode.Unseen || d.Agent != "":
		return true // rules are missing, and nobody knows which
	}
	place := Position{File: e.target.FileName(d.Origin.File), Line: d.Origin.Line}
	return slices.ContainsFunc(e.Reasons, func(r Reason) bool {
		return r.By != nil && r.By.Position.File == place.File && r.By.Position.Line == place.Line
	})
}

// wouldMeet reports whether a rule would match a resource of the call, or withhold its tool.
func (e explainer) wouldMeet(rule rulespool.Rule) bool {
	platform := e.target.Host.Platform
	tool, _ := action.Named(e.Call.Tool)
	if rule.Resource == "*" && rulespool.Match(rule.Action, cmp.Or(tool.Action, e.Call.Tool), platform) {
		return true
	}
	return slices.ContainsFunc(e.Reasons, func(r Reason) bool {
		return rulespool.Match(rule.Action, r.Action, platform) && rulespool.Match(rule.Resource, r.Resource, platform)
	})
}

// noteApprovals says what "always" would do, above all where it would not stop the prompt.
func (e explainer) noteApprovals() {
	if e.Decision.Effect != rulespool.Ask || e.Call.Tool != "question" && !slices.ContainsFunc(e.Call.Steps, saves) {
		return // a request that was given by hand does not say what it would save
	}
	snapshot := e.session.Snapshot()
	var saved []string
	for _, r := range e.Call.Approvals {
		saved = append(saved, text.Word(r.Action)+" "+text.Quote(r.Resource))
	}
	if saved != nil {
		e.note(`Answering "always" saves ` + text.List(saved, "and") + ".")
	}
	after := rulespool.Snapshot{Platform: snapshot.Platform, Saved: rulespool.NewLayer(e.Call.Approvals...)}
	for _, r := range e.Reasons {
		d, err := rulespool.Evaluate(after, rulespool.Request{Action: r.Action, Resources: []string{r.Resource}})
		if err == nil && r.Effect == rulespool.Ask && d.Effect == rulespool.Ask {
			e.note(`"Always" would not stop this prompt: nothing that it saves matches ` + shorten(text.Quote(r.Resource)) + ".")
			break
		}
	}
}

func saves(step toolcall.Step) bool { return len(step.Request.Save) > 0 }

// noteSurprises says what people often expect to count, and does not.
func (e explainer) noteSurprises() {
	if e.Call.Fails != "" && e.Decision.Effect != rulespool.Deny {
		e.note("Once granted, the call fails: " + text.Line(e.Call.Fails) + ".")
	}
	if slices.ContainsFunc(e.Reasons, Reason.undoesDeny) {
		e.note("The last rule that matches wins, even over a deny that is more specific.")
	}
	if slices.ContainsFunc(e.Reasons, func(r Reason) bool { return r.Action == "grep" }) && e.Call.Outcome != toolcall.Withheld {
		e.note("A grep rule matches the search pattern, never the path. Read rules do not apply to grep.")
	}
	if e.target.Project.HasPlugins() {
		e.note("The project has plugins, which are code that can change any verdict.")
	}
	for name, value := range e.target.Host.Env {
		if e.target.Host.Platform == rulespool.Windows {
			name = strings.ToUpper(name)
		}
		if name == "OPENCODE_PERMISSION" && value != "" {
			e.note("OPENCODE_PERMISSION is set, but OpenCode " + rulespool.OpenCodeVersion + " ignores it.")
		}
	}
}

// undoesDeny reports whether a broader rule of the agent has won over one of the user's own denies.
func (r Reason) undoesDeny() bool {
	if r.By == nil || r.By.Source != "agent" || r.Effect == rulespool.Deny {
		return false
	}
	return slices.ContainsFunc(r.Over, func(c Cited) bool {
		broader := c.Rule.Resource != r.By.Rule.Resource && rulespool.Match(r.By.Rule.Resource, c.Rule.Resource, rulespool.POSIX)
		return c.Source == "agent" && c.Rule.Effect == rulespool.Deny && broader
	})
}
