package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/harden"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/internal/secret"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// HardenOptions say what [Harden] leaves alone. The zero HardenOptions are ready to use.
type HardenOptions struct {
	// Keep names the dangers that are to stay as they are, such as "install". See [Danger].
	Keep []string
}

// Harden finds the edits after which each of the eight dangers asks, for every agent, while commands that only
// look, local git work, and the project's own tests, build and lint still run. It writes nothing: see [Plan.Apply].
//
// A new project gets an opencode.jsonc. In any other, the rules are edited where they stand. The edits are verified
// to loosen nothing, in any folder, and a second Harden has nothing to do.
//
// The plan's Dangers are as they will be after the edits. Each that would still run is an [Error], unless
// it is kept. So is each case of rulespool.jsonc that the edits would break. The errors are those of [Run].
func Harden(ctx context.Context, host opencode.Host, o HardenOptions) (*Plan, error) {
	dangers := program.All
	for _, name := range o.Keep {
		d, known := program.ParseDanger(name)
		if !known {
			choices := text.List(strings.Split(program.All.String(), ", "), "or")
			return nil, fmt.Errorf("check: there is no danger %s to keep: want %s", text.Brief(name), choices)
		}
		dangers &^= d
	}
	p, expected, err := load(ctx, host)
	if err != nil {
		return nil, err
	}
	draft := fix.Open(p, fix.Checks{})
	result, err := harden.Run(draft, dangers)
	if p.Fail(err) {
		return nil, p.Err()
	}
	// A case that names an agent which is gone is for Run to report.
	failedBefore, _ := expected.failedCases(p)
	failed, _ := expected.failedCases(result.Draft.Project())
	left := slices.DeleteFunc(slices.Concat(result.Left, failed), func(f Finding) bool {
		return slices.ContainsFunc(failedBefore, func(old Finding) bool { return old.ID == f.ID })
	})
	plan := newPlan(draft, fix.Outcome{Draft: result.Draft, Findings: left, Left: left}, expected)
	plan.Dangers, plan.Changes, plan.preview = result.Dangers, result.Changes, result.Preview
	secret.Hide(&plan.preview, p.Filled)
	return finished(p.Meter, plan)
}
