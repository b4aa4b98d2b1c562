// Rulespool tells you what OpenCode's permission rules will do, and why.
//
// Run "rulespool help" for its commands. It only reads flags and prints: what it
// can do, a Go program can do with packages session and check.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check"
	"github.com/rulespool/rulespool/internal/text"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() {
		stop()                      // a second signal ends the program at once
		time.Sleep(5 * time.Second) // a write may finish, but a wait for input never would
		os.Exit(statusNoAnswer)
	})
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// The exit statuses.
const (
	statusAnswer   = 0
	statusFindings = 1
	statusNoAnswer = 2
)

// errFindings ends a command whose answer, which it has printed, is a failure.
var errFindings = errors.New("there are findings")

// A command is one thing that the program can do.
type command struct {
	name, arguments, summary string
	run                      func(context.Context, *invocation) error
}

var commands = []command{
	{"explain", "COMMAND|PATH", "what happens to this call, and why", runExplain},
	{"check", "[DIR]", "mistakes, cases and claims; with -base, only what a change brings", runCheck},
	{"diff", "BEFORE AFTER", "everything that differs; with -v1 EXPORT DIR, since OpenCode 1", runDiff},
	{"audit", "[DIR]", "what each agent can do, and the ways around its denies", runAudit},
	{"harden", "[DIR]", "edits after which each danger asks, and everyday work still runs", runHarden},
	{"fix", "[DIR]", "proven edits, shown as a patch; -write applies them", runFix},
	{"history", "EXPORT...", "past sessions on today's rules; rules that would save prompts", runHistory},
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	err := dispatch(ctx, args, stdout, stderr)
	switch {
	case err == nil || errors.Is(err, flag.ErrHelp):
		return statusAnswer
	case errors.Is(err, errFindings):
		return statusFindings
	}
	prefix := "rulespool: "
	for line := range strings.SplitSeq(strings.TrimPrefix(err.Error(), prefix), "\n") {
		fmt.Fprintln(stderr, prefix+text.Line(line))
		prefix = "  "
	}
	return statusNoAnswer
}

func dispatch(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	if len(args) == 0 {
		printHelp(stderr)
		return errors.New(`give a command; to start, run "rulespool audit" in your project`)
	}
	switch args[0] {
	case "help", "-h", "-help", "--help":
		if len(args) > 1 && check.Code(args[1]).Page() != "" {
			_, err := io.WriteString(stdout, check.Code(args[1]).Page())
			return err
		}
		if len(args) > 1 && strings.Contains(args[1], "-") && args[1][0] != '-' {
			return fmt.Errorf("there is no code %s: a finding gives its own in brackets", text.Quote(args[1]))
		}
		if len(args) > 1 && args[1] != "help" && args[1] != "version" {
			return dispatch(ctx, []string{args[1], "-h"}, stdout, stderr)
		}
		printHelp(stdout)
		return nil
	case "version", "-version", "--version":
		_, err := fmt.Fprintf(stdout, "rulespool %s, for OpenCode %s\n", version(), rulespool.OpenCodeVersion)
		return err
	}
	for _, c := range commands {
		if c.name == args[0] {
			return c.run(ctx, newInvocation(c, args[1:], stdout, stderr))
		}
	}
	return fmt.Errorf(`there is no command %s: see "rulespool help"`, text.Quote(args[0]))
}

func printHelp(w io.Writer) {
	fmt.Fprint(w, "RuleSpool tells you what OpenCode's permission rules will do, and why.\n\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  rulespool %-8s[flags] %-14s%s\n", c.name, c.arguments, c.summary)
	}
	fmt.Fprint(w, `  rulespool help COMMAND                  the flags of a command
  rulespool help CODE                     what a finding such as dead-deny means
  rulespool version

Start with "rulespool audit", which says what the agent can do with no prompt. "rulespool harden" then makes it safe.
The exit status is 0 for an answer, 1 if it has an error among its findings, and 2 for no answer.
`)
}
