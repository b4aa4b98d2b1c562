package opencode

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
)

// A policySet is a project's policies, in each form that they are wanted in.
type policySet struct {
	all     []Rule // of every kind, from weakest to strongest
	toolUse []Rule // the rules of layer, with their origins
	layer   rulespool.Layer
}

func newPolicySet(all []Rule) policySet {
	rules := policiesFor(toolUse, all)
	return policySet{all: all, toolUse: rules, layer: labelled(rules)}
}

// Policies returns the tool.use policies as one list in which the last match
// wins: an allow for everything, then the sources from weakest to strongest.
// Each has the action "tool.use", and a pattern for text such as "shell:git push".
// The layer is labelled with origins.
func (p *Project) Policies() rulespool.Layer { return p.policies.layer }

// Policy returns the policy at ref's index in [Project.Policies], with its origin.
// It is the zero Rule if there is none.
func (p *Project) Policy(ref rulespool.RuleRef) Rule {
	if ref.Index < 0 || ref.Index >= len(p.policies.toolUse) {
		return Rule{}
	}
	return p.policies.toolUse[ref.Index]
}

// PolicyRules returns the policies of every kind, from weakest to strongest. One
// written as integration.use on "mcp:x", "skill:x" or "plugin:x" is given in its
// other form, as mcp.use, skill.use or plugin.use on "x".
func (p *Project) PolicyRules() []Rule { return slices.Clone(p.policies.all) }

// Decide is [rulespool.Evaluate] followed by the project's policies. If a policy
// denies any resource the result is a certain Deny, whatever the layers hold.
// A policy never lifts an ask or a deny.
func (p *Project) Decide(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, error) {
	d, _, err := p.decide(s, r)
	return d, err
}

func (p *Project) decide(s rulespool.Snapshot, r rulespool.Request) (rulespool.Decision, []policy.Denial, error) {
	if p.cache == nil { // its policies are not known
		return rulespool.Decision{}, nil, errZeroProject
	}
	d, err := rulespool.Evaluate(s, r)
	if err != nil {
		return d, nil, err
	}
	return policy.Apply(p.policies.layer, s.Platform, r, d)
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

// Explain decides as [Project.Decide] does, and says why. Its errors are those of [rulespool.Trace].
func (p *Project) Explain(s rulespool.Snapshot, r rulespool.Request) (Explanation, error) {
	d, denials, err := p.decide(s, r)
	if err != nil {
		return Explanation{}, err
	}
	trace, err := rulespool.Trace(s, r)
	if err != nil {
		return Explanation{}, err
	}
	x := Explanation{Decision: d, Trace: trace}
	for _, denial := range denials {
		by := p.Policy(denial.Policy)
		x.Denials = append(x.Denials, Denial{denial.Resource, by.Rule, by.Origin})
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
		fmt.Fprintf(&b, "\n%s %s: deny\n", text.Word(x.Trace.Action), text.Quote(d.Resource))
		fmt.Fprintf(&b, "  POLICY      %v (%v)\n", d.Policy, d.Origin)
	}
	b.WriteString("\nThe rules alone, which a policy overrides:\n")
	for line := range strings.SplitSeq(x.Trace.String(), "\n") {
		b.WriteString(strings.TrimRight("  | "+line, " ") + "\n")
	}
	fmt.Fprintf(&b, "\nFinal result: %v", x.Decision)
	return b.String()
}
