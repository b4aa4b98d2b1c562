package check_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/opencode"
)

// checkoutWith stands in for opencode.CheckoutHost(".").
func checkoutWith(config string) opencode.Host {
	files := fstest.MapFS{"opencode.json": {Data: []byte(config)}}
	return opencode.Host{FS: files, Home: "/home/user", Directory: ".", Checkout: true}
}

// This is all that a Go test of a project's permissions needs, with t.Fatal and t.Error.
func ExampleRun() {
	host := checkoutWith(`{"permission": {"bash": {"git push *": "deny", "git *": "allow"}}}`)
	report, err := check.Run(context.Background(), host, check.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if report.Failed() {
		fmt.Println(report.Findings[0].Position, report.Findings[0].Code)
	}
	// Output: opencode.json:1:26 dead-deny
}

// No rule changes here, but agents without a shell can now start one that has it.
func ExampleRun_change() {
	const config = `{"permission": {"bash": "deny"}, "agent": {"ops": {"mode": %q, "permission": {"bash": "allow"}}}}`
	before, after := checkoutWith(fmt.Sprintf(config, "primary")), checkoutWith(fmt.Sprintf(config, "all"))
	report, err := check.Run(context.Background(), after, check.Options{Base: &before})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		fmt.Println(f.Code, f.Agents, f.Witness)
	}
	// Output: wider-reach [build plan] shell "ls" by build via ops gets allow
}

func ExampleDiff() {
	before := checkoutWith(`{"permission": {"bash": {"git push *": "deny"}}}`)
	after := checkoutWith(`{"permission": {"bash": {"npm publish *": "ask"}}}`)
	report, err := check.Diff(context.Background(), before, after)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		fmt.Println(f.Code, f.Witness)
	}
	// Output:
	// loosened shell "git push x" by build gets allow
	// tightened shell "npm publish x" by build gets ask
}

func ExampleOpenRevision() {
	ctx := context.Background()
	host, err := opencode.CheckoutHost(".")
	if err != nil {
		log.Fatal(err)
	}
	commit, err := check.MergeBase(ctx, ".", "origin/main")
	if err != nil {
		log.Fatal(err)
	}
	revision, err := check.OpenRevision(ctx, ".", commit)
	if err != nil {
		log.Fatal(err)
	}
	defer revision.Close()
	base := host
	base.FS = revision

	report, err := check.Run(ctx, host, check.Options{Base: &base})
	if err == nil {
		err = report.Write(os.Stdout, check.WriteOptions{Format: check.Markdown})
	}
	if err != nil {
		log.Print(err)
	}
}

// This is "rulespool check -accept REASON".
func ExampleAccept() {
	dir, err := os.MkdirTemp("", "checkout")
	if err != nil {
		log.Fatal(err)
	}
	host := checkoutWith(`{"permission": {"bash": {"git push *": "deny", "git *": "allow"}}}`)
	acceptance, err := check.Accept(context.Background(), host, check.Options{}, "the release job pushes")
	if err == nil {
		err = acceptance.Apply(dir) // writes rulespool.jsonc
	}
	fmt.Println(acceptance.Added, err, os.RemoveAll(dir))
	// Output: [dead-deny-e0ac3b1dde25] <nil> <nil>
}
