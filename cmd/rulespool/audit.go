package main

import (
	"context"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

func runAudit(ctx context.Context, in *invocation) error {
	options := in.reportFlags(check.SARIF, check.GitHub)
	directory, err := in.parseDirectory()
	if err != nil {
		return err
	}
	host, err := in.host(opencode.LocalHost, directory)
	if err != nil {
		return err
	}
	report, err := check.Audit(ctx, host, check.AuditOptions{Fixes: options.Format == check.SARIF})
	if err != nil {
		return err
	}
	return in.print(report, options)
}
