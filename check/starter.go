package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/strictjson"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

const schemaAddress = "https://raw.githubusercontent.com/rulespool/rulespool/main/check/rulespool.schema.json"

const starterTemplate = `{
  "$schema": "` + schemaAddress + `",

  // One call each, and the effect that it must get. No agent means the default one.
  "cases": [
%s    // {"agent": "plan", "tool": "shell", "input": "git status && git push", "expect": "deny"},
  ],

  // Every call of a kind, by whatever route. No agents means all that can act.
  "claims": [
    // {"action": "shell", "resource": "git push *", "atLeast": "ask", "agents": ["build"]},
  ],

  // Findings that the team accepts. "rulespool check -accept REASON" writes them, and a report shows them to the reviewer.
  "waivers": [],

  // Codes whose warnings and notes are left out.
  "ignore": []
}
`

// Starter returns a first [ExpectationsFile] for a project, and writes nothing.
// It has a case, which passes today, for each of the first few denies that work.
// Its errors are those of [opencode.Load].
func Starter(host opencode.Host) ([]byte, error) {
	const mostCases, mostTries = 10, 100
	p, err := project.Load(project.NewMeter(context.Background()), host)
	if err != nil {
		return nil, err
	}
	var cases []string
	tries := 0
	for _, r := range p.Config.Written() {
		if r.Effect != rulespool.Deny || len(cases) == mostCases || tries == mostTries {
			continue
		}
		tries++
		if line, ok := starterCase(p, r); ok {
			cases = append(cases, line)
		}
	}
	return fmt.Appendf(nil, starterTemplate, strings.Join(cases, "")), p.Err()
}

// starterCase returns the line of a case that a deny decides.
func starterCase(p *project.Project, r opencode.Rule) (string, bool) {
	tool, _ := action.Named(r.Action)
	a := p.Agent(r.Agent)
	if a == nil || tool.Subject == "" {
		return "", false
	}
	subject := search.SampleOf(r.Rule)
	call, _ := toolcall.NewCall(tool.Name, subject) // the tool has a subject
	if a.DecidingRule(call) != r {
		return "", false
	}
	field := func(key, value string) string {
		data, _ := strictjson.Marshal(value, "") // a string always can be
		return fmt.Sprintf("%q: %s, ", key, strings.TrimSpace(string(data)))
	}
	line := field("tool", tool.Name) + field("input", subject)
	if r.Agent != "" {
		line = field("agent", r.Agent) + line
	}
	return "    {" + line + `"expect": "deny"},` + "\n", true
}
