package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/text"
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
	if len(e.cases) == 0 {
		return nil, nil
	}
	const matchedPerStep = 500 // bytes of a call times bytes of patterns
	var findings []Finding
	stepsPerByte := float64(t.searchedSize()) / matchedPerStep
	for _, c := range e.cases {
		if err := t.Budget.Spend(int(stepsPerByte * float64(len(c.call.Input)))); err != nil {
			return nil, err
		}
		a, err := t.Actor(c.agent)
		if err != nil {
			return nil, &ExpectationError{c.position, err}
		}
		w, err := a.Confirm(c.call)
		switch {
		case err != nil && !t.isSwitchedOff(c.call):
			return nil, &ExpectationError{c.position, err}
		case err != nil && c.expect != rulespool.Deny:
			f := failedCase(a, c, rulespool.Deny)
			f.Related = []Related{{Message: "a setting or a policy takes away what it calls"}}
			findings = append(findings, f)
		case err == nil && w.Effect != c.expect:
			f := failedCase(a, c, w.Effect)
			f.Witness = t.witness(w)
			if r, ok := a.DecidingRule(c.call); ok {
				f.Related = []Related{t.relatedRule(r, "decides it")}
			}
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func failedCase(a search.Actor, c expectedCall, got rulespool.Effect) Finding {
	return Finding{
		ID:   codeCaseFails.id(c.agent, c.call.Tool, string(c.call.Input), c.expect.String(), got.String()),
		Code: codeCaseFails, Severity: Error, Position: c.position, Agents: []string{a.Agent},
		Message: fmt.Sprintf("%v gets %v, but the case expects %v; change the rules or the case", c.call, got, c.expect),
	}
}

// isSwitchedOff reports whether a setting or a policy takes away the tool, the MCP server or the
// skill of a call. A case counts that as a deny. A name that nothing has is more likely a typo.
func (t *target) isSwitchedOff(c toolcall.Call) bool {
	if c.Tool == "skill" {
		skills, _ := t.Project.Skills() // without them, the session's own error stands
		if slices.ContainsFunc(skills, func(s opencode.Skill) bool { return s.ID == c.Subject() && s.Absent != "" }) {
			return true
		}
	}
	return t.Project.AbsentTools()[c.Tool] != "" || slices.ContainsFunc(t.Project.Servers(), func(s opencode.MCPServer) bool {
		return s.Absent != "" && strings.HasPrefix(c.Tool, action.ServerPrefix(s.Name))
	})
}

// checkNames refuses a claim about an agent or an action that does not exist, which would hold for nothing.
func (t *target) checkNames(c Claim) error {
	for _, agent := range c.Agents {
		if _, err := t.Project.Agent(agent); err != nil {
			return err
		}
	}
	if meant := action.Meant(c.Action); meant != "" {
		return fmt.Errorf("no tool uses the action %s: write %q", text.Brief(c.Action), meant)
	}
	if t.IsUsed(c.Action) || t.Project.HasPlugins() {
		return nil
	}
	return fmt.Errorf("no tool of OpenCode or of a configured MCP server uses the action %s", text.Brief(c.Action))
}
