package main

import (
	"context"
	"strings"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

func runHarden(ctx context.Context, in *invocation) error {
	var o check.HardenOptions
	in.flags.Func("keep", "leave these `dangers` as they are, as in install,network", func(names string) error {
		for name := range strings.SplitSeq(names, ",") {
			o.Keep = append(o.Keep, strings.TrimSpace(name))
		}
		return nil
	})
	return in.runPlan(func(host opencode.Host) (*check.Plan, error) { return check.Harden(ctx, host, o) })
}
