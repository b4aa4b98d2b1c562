package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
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
		switch {
		case err != nil && !t.isSwitchedOff(c.call):
			return nil, &ExpectationError{c.position, err}
		case err != nil && c.expect != rulespool.Deny:
			f := failedCase(a, c, rulespool.Deny)
			f.Related = []Related{{Message: "a setting or a policy takes away what it calls"}}
			findings = append(findings, f)
		case err == nil && w.Effect != c.expect:
			f := failedCase(a, c, w.Effect)
			f.Witness = &w
			if r, ok := t.decidingRule(a, c.call); ok {
				f.Related = []Related{t.relatedRule(r, "decides it")}
			}
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func failedCase(a actor, c expectedCall, got rulespool.Effect) Finding {
	return Finding{
		ID:   codeCaseFails.id(c.agent, c.call.Tool, string(c.call.Input), c.expect.String(), got.String()),
		Code: codeCaseFails, Severity: Error, Position: c.position, Agents: []string{a.agent},
		Message: fmt.Sprintf("%v gets %v, but the case expects %v; change the rules or the case", c.call, got, c.expect),
	}
}

// isSwitchedOff reports whether a setting or a policy takes away the tool, the MCP server or the
// skill of a call. A case counts that as a deny. A name that nothing has is more likely a typo.
func (t *target) isSwitchedOff(c toolcall.Call) bool {
	if c.Tool == "skill" {
		skills, _ := t.project.Skills() // without them, the session's own error stands
		if slices.ContainsFunc(skills, func(s opencode.Skill) bool { return s.ID == c.Subject() && s.Absent != "" }) {
			return true
		}
	}
	return t.project.AbsentTools()[c.Tool] != "" || slices.ContainsFunc(t.project.Servers(), func(s opencode.Server) bool {
		return s.Absent != "" && strings.HasPrefix(c.Tool, action.Sanitize(s.Name)+"_")
	})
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
