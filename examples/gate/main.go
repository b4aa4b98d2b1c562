// Gate is a CI check for changes to OpenCode's permissions. It uses only
// RuleSpool's public packages, so copy it and make it your own.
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
	"cmp"
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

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
	var claims []claim
	flags := flag.NewFlagSet("gate", flag.ContinueOnError)
	markdown := flags.Bool("markdown", false, "write Markdown instead of text")
	dir := flags.String("dir", ".", "the `folder` in each checkout where OpenCode works")
	flags.Func("never", "a `claim` such as 'shell git push *', which no agent may be allowed; repeatable", func(s string) error {
		c, err := parseClaim(s)
		claims = append(claims, c)
		return err
	})
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprintln(stderr, "usage: gate [-markdown] [-dir FOLDER] [-never CLAIM]... BEFORE AFTER")
		flags.PrintDefaults()
	}
	if flags.Parse(args) != nil {
		return exitError
	}

	open, checkouts := opencode.CheckoutHost, flags.Args()
	if len(checkouts) == 0 && claims == nil {
		fmt.Fprintln(stderr, "gate: no checkouts given, so this is the built-in sample")
		open, checkouts, claims = sampleHost, []string{"sample/before", "sample/after"}, []claim{{"shell", "git push *"}}
	}
	if len(checkouts) != 2 || slices.Contains(checkouts, "") {
		flags.Usage()
		return exitError
	}

	var r *report
	before, errBefore := load(open, checkouts[0], *dir)
	after, errAfter := load(open, checkouts[1], *dir)
	err := cmp.Or(errBefore, errAfter)
	if err == nil {
		r, err = check(ctx, before, after, claims)
	}
	if err == nil {
		_, err = io.WriteString(stdout, r.render(*markdown))
	}
	switch {
	case err != nil:
		fmt.Fprintln(stderr, "gate:", err)
		return exitError
	case r.failures() > 0:
		return exitFindings
	}
	return exitPass
}

func load(open func(string) (opencode.Host, error), checkout, dir string) (project *opencode.Project, err error) {
	host, err := open(checkout)
	if err == nil {
		host.Directory = dir
		project, err = opencode.Load(host)
	}
	if err != nil {
		return nil, fmt.Errorf("checkout %q: %w", checkout, err)
	}
	return project, nil
}

func sampleHost(name string) (opencode.Host, error) {
	files, err := fs.Sub(sample, name)
	return opencode.Host{FS: files, Home: "/home/user", Checkout: true}, err
}

// A claim says that no request within two patterns is allowed.
type claim struct{ action, resource string }

var toolActions = []string{"shell", "read", "edit", "external_directory", "glob", "grep", "webfetch", "websearch", "skill", "subagent", "question", "browser"}

func parseClaim(s string) (claim, error) {
	action, resource, _ := strings.Cut(strings.TrimSpace(s), " ")
	resource = strings.TrimSpace(resource)
	if action == "" || strings.Contains(action, ":") || strings.HasPrefix(resource, `"`) && strings.HasSuffix(resource, `"`) {
		return claim{}, errors.New("want an action, a space and a resource without quotes of its own, as in 'shell git push *'")
	}
	// A claim about an action that nothing uses would always hold. MCP tools are named server_tool.
	if !slices.Contains(toolActions, action) && (!strings.ContainsAny(action, "*?_-") || action == "apply_patch") {
		return claim{}, fmt.Errorf("no tool asks under the action %q: want one of %s, or for a plugin's tool a pattern such as 'deploy*'",
			action, strings.Join(toolActions, ", "))
	}
	if resource == "" {
		resource = "*"
	}
	return claim{action, resource}, nil
}
