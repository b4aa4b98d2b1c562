// Package guard_test guards a project's permission rules from an ordinary Go
// test. Copy it, and point checkout at the top of your repository.
package guard_test

import (
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/analysis"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

const checkout = "testdata"

func load(t *testing.T) *opencode.Project {
	t.Helper()
	host, err := opencode.CheckoutHost(checkout)
	if err != nil {
		t.Fatal(err)
	}
	project, err := opencode.Load(host)
	if err != nil {
		t.Fatal(err)
	}
	if len(project.Sources()) == 0 {
		t.Fatalf("no OpenCode configuration in %s", checkout)
	}
	return project
}

// rules returns an agent's rules, assuming no session rules or saved approvals.
func rules(t *testing.T, project *opencode.Project, agent string) rulespool.Snapshot {
	t.Helper()
	s, err := project.Snapshot(agent)
	if err != nil {
		t.Fatal(err)
	}
	s.Session, s.Saved = rulespool.EmptyLayer(), rulespool.EmptyLayer()
	return s
}

func TestEveryRuleTakesEffect(t *testing.T) {
	for _, d := range load(t).Diagnostics() {
		if d.Severity == opencode.Dropped || d.Severity == opencode.Ineffective {
			t.Error(d)
		} else {
			t.Log(d)
		}
	}
}

func TestCommands(t *testing.T) {
	project := load(t)
	s := rules(t, project, "") // the default agent
	for command, want := range map[string]rulespool.Effect{
		"git status":             rulespool.Allow,
		"git status && git push": rulespool.Deny,
		"rm -rf build":           rulespool.Ask,
		"terraform apply":        rulespool.Deny,
	} {
		v, err := toolcall.TraceShell(s, toolcall.Workspace{}, command)
		if err != nil {
			t.Fatal(err)
		}
		got, why := v.Decision.Effect, v.String()
		for _, step := range v.Steps { // policies come after the rules
			x, err := project.Explain(s, step.Request.Request)
			if err != nil {
				t.Fatal(err)
			}
			if len(x.Denials) > 0 {
				got, why = x.Decision.Effect, x.String()
			}
		}
		if got != want {
			t.Errorf("%q: got %v, want %v\n%s", command, got, want, why)
		}
	}
}

func TestNoAgentsRulesAllowAPush(t *testing.T) {
	project := load(t)
	for _, agent := range project.Agents() {
		witness, found, err := analysis.Find(t.Context(), rules(t, project, agent.ID), "shell", "git push *", rulespool.Allow)
		if err != nil {
			t.Fatal(err)
		}
		if found {
			t.Errorf("agent %q is allowed %v", agent.ID, witness)
		}
	}
}
