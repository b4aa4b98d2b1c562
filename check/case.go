package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// failedCases returns an error finding for each case that gets another effect.
// A case or a claim that names what the project lacks is an [*ExpectationError].
func (e expectations) failedCases(p *project.Project) ([]Finding, error) {
	for _, c := range e.claims {
		if err := c.validate(p); err != nil {
			return nil, &ExpectationError{c.Position, err}
		}
	}
	var findings []Finding
	for _, c := range e.cases {
		if _, err := p.Config.Agent(c.agent); err != nil {
			return nil, &ExpectationError{c.position, err}
		}
		a := p.Agent(c.agent)
		effect, err := a.Evaluate(c.call)
		switch {
		case err != nil && !isSwitchedOff(p, c.call):
			return nil, &ExpectationError{c.position, err}
		case err != nil && c.expect != rulespool.Deny:
			f := failedCase(a, c, rulespool.Deny)
			f.Related = []Related{{Message: "a setting or a policy takes away what it calls"}}
			findings = append(findings, f)
		case err == nil && effect != c.expect:
			f := failedCase(a, c, effect)
			f.Witness = a.Witness(c.call, effect)
			if r := a.DecidingRule(c.call); r.Effect != 0 {
				f.Related = []Related{p.About(r, "decides it")}
			}
			findings = append(findings, f)
		}
	}
	return findings, nil
}

func failedCase(a *project.Agent, c expectedCall, got rulespool.Effect) Finding {
	return Finding{
		ID:   project.ID(report.CaseFails, c.agent, c.call.Tool, string(c.call.Input), c.expect.String(), got.String()),
		Code: report.CaseFails, Severity: Error, Position: c.position, Agents: []string{a.ID},
		Message: fmt.Sprintf("%v gets %v, but the case expects %v; change the rules or the case", c.call, got, c.expect),
	}
}

// isSwitchedOff reports whether a setting or a policy takes away the tool, the MCP server or the
// skill of a call. A case counts that as a deny. A name that nothing has is more likely a typo.
func isSwitchedOff(p *project.Project, c toolcall.Call) bool {
	if c.Tool == "skill" {
		skills, _ := p.Config.Skills() // without them, the session's own error stands
		if slices.ContainsFunc(skills, func(s opencode.Skill) bool { return s.ID == c.Subject() && s.Absent != "" }) {
			return true
		}
	}
	return p.Config.AbsentTools()[c.Tool] != "" || slices.ContainsFunc(p.Config.Servers(), func(s opencode.MCPServer) bool {
		return s.Absent != "" && strings.HasPrefix(c.Tool, action.ServerPrefix(s.Name))
	})
}
