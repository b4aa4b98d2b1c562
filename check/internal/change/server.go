package change

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file compares the tools of an MCP server under its old name and its new one.

// A rename is one MCP server under two names.
type rename struct{ was, now opencode.Code }

func (r rename) String() string { return codeText(r.was) + " is now called " + text.Word(r.now.Name) }

// findRenames notes the servers that have only another name, and returns the code that is still gone or fresh.
func (c *comparison) findRenames(gone, fresh []opencode.Code) (stillGone, stillFresh []opencode.Code) {
	for _, code := range fresh {
		i := slices.IndexFunc(gone, func(old opencode.Code) bool { return code.Server != "" && old.Server == code.Server })
		if i < 0 {
			stillFresh = append(stillFresh, code)
			continue
		}
		r := rename{gone[i], code}
		c.renamed, gone = append(c.renamed, r), slices.Delete(gone, i, i+1)
		c.note(report.Changed, c.after.Position(code.Origin), r.String())
	}
	return gone, stillFresh
}

// followsRename reports whether a policy for the tools of a renamed server now stands under its new name.
func (c *comparison) followsRename(policy rulespool.Rule) bool {
	return slices.ContainsFunc(c.renamed, func(r rename) bool {
		rest, isOld := strings.CutPrefix(policy.Resource, action.ServerPrefix(r.was.Name))
		moved := rulespool.Rule{Action: policy.Action, Resource: action.ServerPrefix(r.now.Name) + rest, Effect: policy.Effect}
		return isOld && written(c.after)[ownedRule{rule: moved}]
	})
}

// searchRenamed returns the tools of a server that b treats less strictly than a did under the old name.
func (c *comparison) searchRenamed(r rename, a, b *project.Agent) []search.Difference {
	was, now := c.toolProver(a, r.was), c.toolProver(b, r.now)
	if c.after.Stopped() {
		return nil
	}
	changes, err := was.Loosenings(c.after.Context(), now, analysis.Scope{Action: "?*", Within: []string{"?"}})
	c.after.Fail(err)
	var found []search.Difference
	for _, change := range changes {
		old := search.CallWith(action.ServerPrefix(r.was.Name)+change.Witness.Action, noArguments)
		call := search.CallWith(action.ServerPrefix(r.now.Name)+change.Witness.Action, noArguments)
		d := search.Difference{Before: a.Effect(old), After: b.Effect(call), Was: a.DecidingRule(old), Now: b.DecidingRule(call)}
		d.Witness, d.Request = b.Witness(call, d.After), rulespool.Request{Action: call.Tool, Resources: []string{"*"}}
		if d.Looser() {
			found = append(found, d)
		}
	}
	return found
}

var noArguments = map[string]string{}

// toolProver returns a prover of what an agent's rules and the policies say of a server's tools, by their bare names.
func (c *comparison) toolProver(a *project.Agent, server opencode.Code) *analysis.Prover {
	var rules, policies []rulespool.Rule
	for _, r := range a.Rules().Rules {
		if !a.Project.Matches(r.Resource, "*") { // such a tool asks for no other resource
			continue
		}
		for _, tail := range c.tails(r.Action, action.ServerPrefix(server.Name)) {
			rules = append(rules, rulespool.Rule{Action: tail, Resource: "*", Effect: r.Effect})
		}
	}
	for _, p := range a.Project.Config.Policies().Rules() {
		for _, tail := range c.tails(p.Resource, action.ServerPrefix(server.Name)) {
			policies = append(policies, rulespool.Rule{Action: p.Action, Resource: tail, Effect: p.Effect})
		}
	}
	prover, err := analysis.NewProver(a.Project.SnapshotOf(rules...), rulespool.NewLayer(policies...), a.Project.Budget())
	a.Project.Fail(err)
	return prover
}

// tails returns the patterns for what can follow prefix in a text that matches pattern.
func (c *comparison) tails(pattern, prefix string) []string {
	for strings.Contains(pattern, "**") {
		pattern = strings.ReplaceAll(pattern, "**", "*")
	}
	var tails []string
	for i := 1; i <= len(pattern) && i <= 2*len(prefix)+1; i++ { // a longer head has more letters than the prefix
		head, tail := pattern[:i], pattern[i:]
		if strings.HasSuffix(head, "*") {
			tail = "*" + tail
		}
		if tail != "" && c.after.Matches(head, prefix) {
			tails = append(tails, tail)
		}
	}
	return slices.Compact(tails)
}
