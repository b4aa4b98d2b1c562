// Package guard_test guards a project's permission rules from an ordinary Go
// test. Copy it, and point checkout at the top of your repository.
package guard_test

import (
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const checkout = "testdata"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestCommands(t *testing.T) {
	project := must(opencode.Load(must(opencode.CheckoutHost(checkout))))
	s := must(session.New(project, "")) // the default agent
	for command, want := range map[string]rulespool.Effect{
		"git status":             rulespool.Allow,
		"git status && git push": rulespool.Deny,
		"rm -rf build":           rulespool.Ask,
		"terraform apply":        rulespool.Deny, // by a policy
	} {
		if v := must(s.Trace(toolcall.Command(command))); v.Decision.Effect != want {
			t.Errorf("%q: want %v, got\n%v", command, want, v)
		}
	}
}
