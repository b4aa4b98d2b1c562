package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
)

const codeCaseFails Code = "case-fails"

// failedCases returns an error finding for each case that gets another effect.
// A case or a claim that names what the project lacks is an [*ExpectationError].
func (t *target) failedCases(e expectations) ([]Finding, error) {
	for _, c := range e.claims {
		if err := t.checkNames(c); err != nil {
			return nil, &ExpectationError{c.Position, err}
		}
	}
	var findings []Finding
	actors := t.cast()
	for _, c := range e.cases {
		a, err := actors.actor(c.agent)
		if err != nil {
			return nil, &ExpectationError{c.position, err}
		}
		w, err := t.confirm(a, c.call)
		if err != nil {
			return nil, &ExpectationError{c.position, err}
		}
		if w.Effect != c.expect {
			findings = append(findings, t.failedCase(a, c, w))
		}
	}
	return findings, nil
}

func (t *target) failedCase(a actor, c expectedCall, w Witness) Finding {
	f := Finding{
		ID:   codeCaseFails.id(c.agent, c.call.Tool, string(c.call.Input), c.expect.String(), w.Effect.String()),
		Code: codeCaseFails, Severity: Error, Position: c.position, Agents: []string{a.agent}, Witness: &w,
		Message: fmt.Sprintf("%v gets %v, but the case expects %v; change the rules or the case", c.call, w.Effect, c.expect),
	}
	if r, ok := t.decidingRule(a, c.call); ok {
		f.Related = []Related{t.relatedRule(r, "decides it")}
	}
	return f
}

// checkNames refuses a claim about an agent or an action that does not exist, which would hold for nothing.
func (t *target) checkNames(c Claim) error {
	for _, agent := range c.Agents {
		if _, err := t.project.Agent(agent); err != nil {
			return err
		}
	}
	if meant := action.Meant(c.Action); meant != "" {
		return fmt.Errorf("no tool uses the action %s: write %q", quoted(c.Action), meant)
	}
	if t.isUsed(c.Action) || t.project.HasPlugins() {
		return nil
	}
	return fmt.Errorf("no tool of OpenCode or of a configured MCP server uses the action %s", quoted(c.Action))
}

// isUsed reports whether a pattern can match the action of a built-in tool or of an MCP server's.
func (t *target) isUsed(pattern string) bool {
	matches := func(name string) bool { return rulespool.Match(pattern, name, t.host.Platform) }
	isTools := slices.ContainsFunc(action.Tools, func(tool action.Tool) bool { return matches(tool.Action) })
	if isTools || matches(externalDirectory) {
		return true
	}
	fixed := pattern[:strings.IndexAny(pattern+"*", "*?")]
	return slices.ContainsFunc(t.project.Servers(), func(s opencode.Server) bool {
		prefix := action.Sanitize(s.Name) + "_"
		return strings.HasPrefix(fixed, prefix) || fixed != pattern && strings.HasPrefix(prefix, fixed)
	})
}

// relatedRule names a rule, and then says what it does.
func (t *target) relatedRule(r opencode.Rule, does string) Related {
	if r.Origin.BuiltIn {
		return Related{Message: fmt.Sprintf("the built-in rule %v %s", r.Rule, does)}
	}
	return Related{t.position(r.Origin), "this rule " + does}
}
