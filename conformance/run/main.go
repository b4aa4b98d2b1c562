// Run checks a program in any language against RuleSpool's conformance suite.
//
// Usage:
//
//	go run github.com/rulespool/rulespool/conformance/run [-timeout 10s] [-- COMMAND [ARGUMENT...]]
//
// With no command it checks RuleSpool itself. It exits with status 0 if every
// case passes, 1 if not, and 2 for a mistake in its own arguments.
// See [conformance.TestProgram] for what the program must do.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/text"
)

const usage = `usage: run [-timeout DURATION] [-- COMMAND [ARGUMENT...]]

Checks COMMAND, or with none RuleSpool itself, against the conformance suite.
COMMAND reads a line of JSON for each case and prints a line of JSON in answer:
conformance/README.md gives the format.

`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	flags := flag.NewFlagSet("run", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	timeout := flags.Duration("timeout", conformance.DefaultTimeout,
		"how long COMMAND may take over one answer, its start included")
	err := flags.Parse(args)
	subject := "RuleSpool"
	switch {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	case *timeout <= 0:
		fmt.Fprintln(stderr, "run: -timeout must be more than 0")
		return 2
	case flags.NArg() > 0:
		subject = text.Word(flags.Arg(0))
		err = conformance.TestProgram(ctx, *timeout, flags.Arg(0), flags.Args()[1:]...)
	case len(args) > 0 && args[len(args)-1] == "--": // as from an unset $COMMAND, which must not pass
		fmt.Fprintln(stderr, "run: no command after --")
		return 2
	default:
		err = conformance.Test(conformance.Implementation{Match: rulespool.Match, Evaluate: rulespool.Evaluate})
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	fmt.Fprintf(stdout, "ok: %s passes all %d cases for OpenCode %s\n",
		subject, len(conformance.Cases()), rulespool.OpenCodeVersion)
	return 0
}
