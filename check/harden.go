package check

import (
	"context"
	"fmt"

	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/harden"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/opencode"
)

// HardenOptions say what [Harden] leaves alone. The zero HardenOptions are ready to use.
type HardenOptions struct {
	// Keep names the dangers that are to stay as they are, such as "install".
	Keep []string
}

// Harden finds the edits.
func Harden(ctx context.Context, host opencode.Host, o HardenOptions) (*Plan, error) {
	dangers := program.All
	for _, name := range o.Keep {
		d, _ := program.ParseDanger(name)
		dangers &^= d
	}
	p, expected, err := load(ctx, host)
	if err != nil {
		return nil, err
	}
	draft := fix.Open(p, fix.Checks{})
	after, unedited, err := harden.Run(draft, dangers)
	if err != nil {
		return nil, fmt.Errorf("check: %w", err)
	}
	if len(unedited) > 0 {
		fmt.Println("UNEDITED", unedited)
	}
	return finished(p.Meter, newPlan(draft, fix.Outcome{Draft: after}, expected))
}
