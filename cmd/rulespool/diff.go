package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

func runDiff(ctx context.Context, in *invocation) error {
	dir := in.flags.String("dir", ".", "the `folder` in each checkout where OpenCode works")
	v1 := in.flags.String("v1", "", "compare the `export` of OpenCode 1 with what 2.2.5 makes of one folder")
	output := in.reportFlags()
	arguments, err := in.parse()
	if err != nil {
		return err
	}
	if slices.Contains(arguments, "") {
		return errors.New("a folder's name is empty")
	}
	var report *check.Report
	if *v1 != "" {
		report, err = diffUpgrade(ctx, in, *v1, arguments, *dir)
	} else {
		report, err = diffFolders(ctx, in, arguments, *dir)
	}
	if err != nil {
		return err
	}
	output.Notes = true // what is stricter is half of the answer
	if err := in.print(report, output); err != nil || len(report.Findings) == 0 {
		return err
	}
	return errFindings
}

func diffFolders(ctx context.Context, in *invocation, folders []string, dir string) (*check.Report, error) {
	if len(folders) != 2 {
		return nil, fmt.Errorf("got %s, want the folders before and after a change", text.Count(len(folders), "argument"))
	}
	before, err := in.checkout(folders[0], dir)
	if err != nil {
		return nil, err
	}
	after, err := in.checkout(folders[1], dir)
	if err != nil {
		return nil, err
	}
	return check.Diff(ctx, before, after)
}

func diffUpgrade(ctx context.Context, in *invocation, name string, folders []string, dir string) (*check.Report, error) {
	if len(folders) != 1 {
		return nil, fmt.Errorf("got %d arguments, want the one folder that the export was made in", len(folders))
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	export, err := opencode.ReadV1(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", text.Word(name), err)
	}
	host, err := in.checkout(folders[0], dir)
	if err != nil {
		return nil, err
	}
	return check.Upgrade(ctx, export, host)
}
