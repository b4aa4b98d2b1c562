package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/rulespool/rulespool/check"
)

func runDiff(ctx context.Context, in *invocation) error {
	dir := in.flags.String("dir", ".", "the `folder` in each checkout where OpenCode works")
	output := in.reportFlags()
	arguments, err := in.parse()
	switch {
	case err != nil:
		return err
	case len(arguments) != 2:
		return fmt.Errorf("got %d arguments, want the folders before and after a change", len(arguments))
	case slices.Contains(arguments, ""):
		return errors.New("a folder's name is empty")
	}
	before, err := in.checkout(arguments[0], *dir)
	if err != nil {
		return err
	}
	after, err := in.checkout(arguments[1], *dir)
	if err != nil {
		return err
	}
	report, err := check.Diff(ctx, before, after)
	if err != nil {
		return err
	}
	output.Notes = true // what is stricter is half of the answer
	if err := in.print(report, output); err != nil || len(report.Findings) == 0 {
		return err
	}
	return errFindings
}
