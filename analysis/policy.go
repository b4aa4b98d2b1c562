package analysis

import (
	"iter"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/witness"
)

// A policyList is the tool.use policies, restated as patterns over requests.
// One policy may need several, which share its index. So its list has no patterns by index.
type policyList struct {
	list
	space    *witness.Space
	platform rulespool.Platform
	layer    rulespool.Layer
	denies   bool // if not, nothing was added to the space
}

func newPolicyList(space *witness.Space, id int, platform rulespool.Platform, layer rulespool.Layer) *policyList {
	l := &policyList{list: list{id: id, refs: []rulespool.RuleRef{{}}}, space: space, platform: platform, layer: layer}
	for _, ref := range (rulespool.Snapshot{Agent: layer}).Refs(rulespool.Agent) {
		isDeny := ref.Rule.Effect == rulespool.Deny
		if rulespool.Match(ref.Rule.Action, policy.ToolUse, platform) && (isDeny || l.denies) { // an allow needs a deny to cancel
			l.refs, l.denies = append(l.refs, ref), true
		}
	}
	if !l.denies {
		return l
	}
	space.Add(id, 0, "*", "*")
	for i, ref := range l.refs[1:] {
		for action, resource := range splitPolicy(ref.Rule.Resource) {
			space.Add(id, i+1, action, resource)
			if space.Err() != nil {
				return l
			}
		}
	}
	return l
}

// splitPolicy yields pairs of an action pattern and a resource pattern that
// together match what pattern matches as "action:resource". There is a pair for
// each unit that can take the colon. No tool's action holds a colon of its own,
// so none after the pattern's first colon can.
func splitPolicy(pattern string) iter.Seq2[string, string] {
	return func(yield func(action, resource string) bool) {
		for i := range len(pattern) {
			var action, resource string
			switch pattern[i] {
			case '*':
				action, resource = pattern[:i+1], pattern[i:]
			case '?', ':':
				action, resource = pattern[:i], pattern[i+1:]
			default:
				continue
			}
			if strings.HasSuffix(action, " *") {
				action += "*" // this is not the pattern's ending, so it is not optional
			}
			if !yield(action, resource) || pattern[i] == ':' {
				return
			}
		}
	}
}

// passing yields queries that together describe the requests of q that no policy denies.
func (l *policyList) passing(q witness.Query) iter.Seq[witness.Query] {
	return func(yield func(witness.Query) bool) {
		if !l.denies {
			yield(q)
			return
		}
		for _, p := range l.inOrder(l.space.Overlapping(l.all(), q.Match...)) {
			if l.ref(p).Rule.Effect != rulespool.Deny && !yield(l.winning(q, p)) {
				return
			}
		}
	}
}

// denying yields queries that together describe the other requests of q, each with its policy.
func (l *policyList) denying(q witness.Query) iter.Seq2[witness.Query, decider] {
	return func(yield func(witness.Query, decider) bool) {
		if !l.denies {
			return
		}
		for _, p := range l.inOrder(l.space.Overlapping(l.rules(), q.Match...)) {
			by := decider{ref: l.decider(p).ref, byPolicy: true}
			if by.ref.Rule.Effect == rulespool.Deny && !yield(l.winning(q, p), by) {
				return
			}
		}
	}
}

// denial returns the policy that denies the one resource of r, or the zero RuleRef.
func (l *policyList) denial(r rulespool.Request) rulespool.RuleRef {
	if !l.denies {
		return rulespool.RuleRef{}
	}
	_, denials, _ := policy.Apply(l.layer, l.platform, r, rulespool.Decision{}) // NewProver has checked the layer
	if len(denials) == 0 {
		return rulespool.RuleRef{}
	}
	return denials[0].Policy
}
