// Package guard_test guards a project's permission rules from an ordinary Go
// test. Copy it, and point checkout at the top of your repository.
package guard_test

import (
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const checkout = "testdata"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCommands(t *testing.T) {
	host, err := opencode.CheckoutHost(checkout)
	must(t, err)
	project, err := opencode.Load(host)
	must(t, err)
	s, err := session.New(project, "") // the default agent
	must(t, err)
	for command, want := range map[string]rulespool.Effect{
		"git status":             rulespool.Allow,
		"git status && git push": rulespool.Deny,
		"rm -rf build":           rulespool.Ask,
		"terraform apply":        rulespool.Deny, // by a policy
	} {
		v, err := s.Trace(toolcall.Command(command))
		must(t, err)
		if v.Decision.Effect != want {
			t.Errorf("%q: want %v, got\n%v", command, want, v)
		}
	}
}

// There is no mistake, and no agent can push without a prompt, by any known route.
func TestNoMistakeAndNoPush(t *testing.T) {
	host, err := opencode.CheckoutHost(checkout)
	must(t, err)
	push := check.Claim{Action: "shell", Resource: "git push *", AtLeast: rulespool.Ask}
	report, err := check.Run(t.Context(), host, check.Options{Claims: []check.Claim{push}})
	must(t, err)
	for _, f := range report.Findings {
		if f.Severity == check.Note {
			t.Log(f)
		} else {
			t.Error(f)
		}
	}
}
