// Gate is a CI check for changes to OpenCode's permissions. It uses only
// RuleSpool's public packages, so copy it and make it your own. To use it as it
// is, run "rulespool check -base BEFORE AFTER" instead.
//
// Usage:
//
//	gate [-markdown] [-dir FOLDER] [-never CLAIM]... BEFORE AFTER
//
// BEFORE and AFTER are two checkouts. A claim is an action pattern, a space and
// a resource pattern that no agent may be allowed, as in -never 'shell git push *'.
// An action alone stands for all its resources. With no checkouts, gate runs on
// a built-in sample, which fails.
//
// The exit status is 0 for a pass, 1 for findings, and 2 if the check could not
// be completed: bad usage, no configuration in AFTER, or a search that ran out.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

const (
	exitPass = iota
	exitFindings
	exitError
)

//go:embed sample
var sample embed.FS

func main() {
	os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var claims []check.Claim
	flags := flag.NewFlagSet("gate", flag.ContinueOnError)
	flags.SetOutput(stderr)
	markdown := flags.Bool("markdown", false, "write Markdown instead of text")
	dir := flags.String("dir", ".", "the `folder` in each checkout where OpenCode works")
	flags.Func("never", "a `claim` such as 'shell git push *', which no agent may be allowed; repeatable", func(s string) error {
		claim, err := check.ParseClaim(s)
		claims = append(claims, claim)
		return err
	})
	if flags.Parse(args) != nil {
		return exitError
	}

	open, checkouts := opencode.CheckoutHost, flags.Args()
	if len(checkouts) == 0 && claims == nil {
		fmt.Fprintln(stderr, "gate: no checkouts given, so this is the built-in sample")
		open, checkouts = sampleHost, []string{"sample/before", "sample/after"}
		claims = []check.Claim{{Action: "shell", Resource: "git push *", AtLeast: rulespool.Ask}}
	}
	if len(checkouts) != 2 || slices.Contains(checkouts, "") {
		fmt.Fprintln(stderr, "usage: gate [-markdown] [-dir FOLDER] [-never CLAIM]... BEFORE AFTER")
		return exitError
	}
	before, errBefore := open(checkouts[0])
	after, errAfter := open(checkouts[1])
	before.Directory, after.Directory = *dir, *dir

	var report *check.Report
	err := errors.Join(errBefore, errAfter)
	if err == nil {
		report, err = judge(ctx, before, after, claims)
	}
	if err == nil {
		format := check.Text
		if *markdown {
			format = check.Markdown
		}
		err = report.Write(stdout, check.WriteOptions{Format: format})
	}
	switch {
	case err != nil:
		fmt.Fprintln(stderr, "gate:", err)
		return exitError
	case report.Failed():
		return exitFindings
	}
	return exitPass
}

func judge(ctx context.Context, before, after opencode.Host, claims []check.Claim) (*check.Report, error) {
	project, err := opencode.Load(after)
	if err != nil {
		return nil, err
	}
	if len(project.Sources()) == 0 {
		return nil, errors.New("found no OpenCode configuration in the second checkout")
	}
	return check.Run(ctx, after, check.Options{Base: &before, Claims: claims})
}

func sampleHost(name string) (opencode.Host, error) {
	files, err := fs.Sub(sample, name)
	return opencode.Host{FS: files, Home: "/home/user", Checkout: true}, err
}
