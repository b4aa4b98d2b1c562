package main

import (
	"context"
	"errors"
	"strings"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

func runFix(ctx context.Context, in *invocation) error {
	var o check.MendOptions
	in.flags.BoolVar(&o.Simplify, "simplify", false, "remove the rules that change no verdict, and do nothing else")
	const onlyUsage = "mend only the findings of check or audit with these `ids`, even if that loosens"
	in.flags.Func("only", onlyUsage, func(ids string) error {
		for id := range strings.SplitSeq(ids, ",") {
			if strings.TrimSpace(id) == "" {
				return errors.New("an id is empty")
			}
			o.Only = append(o.Only, strings.TrimSpace(id))
		}
		return nil
	})
	in.neverFlag(&o.Claims, "a `claim` to make hold, such as publish or 'shell git push *'; repeatable")
	return in.runPlan(func(host opencode.Host) (*check.Plan, error) { return check.Mend(ctx, host, o) })
}

// runPlan runs a command that makes a plan for a folder, and prints it or with -write applies it.
func (in *invocation) runPlan(makePlan func(opencode.Host) (*check.Plan, error)) error {
	write := in.flags.Bool("write", false, "change the files, and print no patch")
	output := in.reportFlags()
	directory, err := in.parseDirectory()
	if err != nil {
		return err
	}
	host, err := in.host(opencode.LocalHost, directory)
	if err != nil {
		return err
	}
	plan, err := makePlan(host)
	if err != nil {
		return err
	}
	if *write {
		if err := plan.Apply(host.Directory); err != nil {
			return err
		}
	}

	out := in.stdout
	if output.Format == check.Text && !*write && len(plan.Edits) == 0 {
		out, output.Color = in.stderr, wantsColor(in.stderr) // standard output is a patch, or nothing
	}
	if err := plan.Write(out, *output); err != nil {
		return err
	}
	if plan.Failed() {
		return errFindings
	}
	return nil
}
