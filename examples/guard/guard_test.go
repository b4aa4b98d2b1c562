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

// load returns the default agent's rules, assuming no session rules or saved approvals.
func load(t *testing.T) rulespool.Snapshot {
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
	for _, d := range project.Diagnostics() {
		t.Error(d)
	}
	s, err := project.Snapshot("")
	if err != nil {
		t.Fatal(err)
	}
	s.Session, s.Saved = rulespool.EmptyLayer(), rulespool.EmptyLayer()
	return s
}

func TestCommands(t *testing.T) {
	s := load(t)
	for command, want := range map[string]rulespool.Effect{
		"git status":             rulespool.Allow,
		"git status && git push": rulespool.Deny,
		"rm -rf build":           rulespool.Ask,
	} {
		v, err := toolcall.TraceShell(s, toolcall.Workspace{}, command)
		if err != nil || v.Decision.Effect != want {
			t.Errorf("%q: want %v, got error %v and\n%v", command, want, err, v)
		}
	}
}

func TestNoPushIsEverAllowed(t *testing.T) {
	witness, found, err := analysis.Find(t.Context(), load(t), "shell", "git push *", rulespool.Allow)
	if err != nil || found {
		t.Errorf("allowed: %v (error %v)", witness, err)
	}
}
