package main

import (
	"context"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

func runAudit(ctx context.Context, in *invocation) error {
	saved := in.flags.String("saved", "", savedUsage)
	live := in.flags.Bool("live", false, "take the saved approvals from the opencode command")
	options := in.reportFlags(check.SARIF, check.GitHub)
	directory, err := in.parseDirectory()
	if err != nil {
		return err
	}
	host, err := in.host(opencode.LocalHost, directory)
	if err != nil {
		return err
	}
	approvals, err := in.approvals(ctx, *saved, *live, directory)
	if err != nil {
		return err
	}
	options.Notes = options.Notes || len(approvals) > 0 // each approval is to be seen
	report, err := check.Audit(ctx, host, check.AuditOptions{Saved: approvals})
	if err != nil {
		return err
	}
	return in.print(report, options)
}
