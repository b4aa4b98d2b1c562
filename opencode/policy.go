package opencode

import (
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// Policies returns the tool.use policies as one list in which the last match
// wins: an allow for everything, then the sources from weakest to strongest.
// Each has the action "tool.use", and a pattern for text such as "shell:git push".
// The layer is labelled with origins.
func (p *Project) Policies() rulespool.Layer { return p.policies }

// Decide is [rulespool.Evaluate] followed by the project's policies. If a policy
// denies any resource the result is a certain Deny, whatever the layers hold.
// A policy never lifts an ask or a deny.
func (p *Project) Decide(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
	d, err := rulespool.Evaluate(s, r)
	if err != nil {
		return d, err
	}
	policy, err := rulespool.Evaluate(p.policyQuestion(s, r))
	if err != nil || policy.Effect == rulespool.Deny {
		return policy, err
	}
	return d, nil
}

// policyQuestion returns what the policies are asked about r.
func (p *Project) policyQuestion(s rulespool.Snapshot, r rulespool.Request) (rulespool.Snapshot, rulespool.Request) {
	uses := make([]string, len(r.Resources))
	for i, resource := range r.Resources {
		uses[i] = r.Action + ":" + resource
	}
	return rulespool.Snapshot{Platform: s.Platform, Agent: p.policies, Session: rulespool.EmptyLayer(), Saved: rulespool.EmptyLayer()},
		rulespool.Request{Action: toolUse, Resources: uses}
}

// An Explanation is a decision after policies, with its reasons. Its JSON form is stable.
type Explanation struct {
	Decision rulespool.Decision    `json:"decision"`          // always what [Project.Decide] returns
	Denials  []Denial              `json:"denials,omitempty"` // in the request's order
	Trace    rulespool.Explanation `json:"trace"`             // of the rules alone, before policies
}

// A Denial is the policy that denies one resource.
type Denial struct {
	Resource string         `json:"resource"`
	Policy   rulespool.Rule `json:"policy"`
	Origin   Origin         `json:"origin"`
}

// Explain decides as [Project.Decide] does, with the same errors, and says why.
func (p *Project) Explain(s rulespool.Snapshot, r rulespool.Request) (x Explanation, err error) {
	if x.Decision, err = p.Decide(s, r); err != nil {
		return Explanation{}, err
	}
	x.Trace, _ = rulespool.Trace(s, r) // neither can fail where Decide did not
	winners, _ := rulespool.Winners(p.policyQuestion(s, r))
	for i, ref := range winners {
		if ref.Rule.Effect == rulespool.Deny {
			origin, _ := p.Origin(ref)
			x.Denials = append(x.Denials, Denial{r.Resources[i], ref.Rule, origin})
		}
	}
	return x, nil
}

// String returns the explanation as lines for a terminal, with no final newline.
// Its first line and its last both give the final result.
func (x Explanation) String() string {
	if len(x.Denials) == 0 {
		return fmt.Sprintf("%v\nNo policy that was read denies it. Final result: %v", x.Trace, x.Decision)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Result: %v (by policy)\n", x.Decision)
	for _, d := range x.Denials {
		fmt.Fprintf(&b, "\n%s %q: deny\n  POLICY      %v (%v)\n", text.Word(x.Trace.Action), d.Resource, d.Policy, d.Origin)
	}
	b.WriteString("\nThe rules alone, which a policy overrides:\n")
	for line := range strings.SplitSeq(x.Trace.String(), "\n") {
		b.WriteString(strings.TrimRight("  | "+line, " ") + "\n")
	}
	fmt.Fprintf(&b, "\nFinal result: %v", x.Decision)
	return b.String()
}
