// Run checks a program in any language against RuleSpool's conformance suite.
//
// Usage:
//
//	go run github.com/rulespool/rulespool/conformance/run [FLAG...] [-- COMMAND [ARGUMENT...]]
//
// The flags -ops, -run and -skip choose cases, and -timeout limits each answer.
// With no command it checks RuleSpool itself. It exits with status 0 if every
// case passes, 1 if not, and 2 for a mistake in its own arguments.
// See [conformance.Suite.TestProgram] for what the program must do.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/conformance"
	"github.com/rulespool/rulespool/internal/text"
)

const usage = `usage: run [-ops LIST] [-run RE] [-skip RE] [-timeout DURATION] [-- COMMAND [ARGUMENT...]]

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
	ops := flags.String("ops", "match,evaluate", "the operations to check: a `LIST` out of match,evaluate,requests,load,call")
	var only, skip *regexp.Regexp
	flags.Func("run", "run only the cases whose name or platform matches `RE`", compileInto(&only))
	flags.Func("skip", "leave out the cases whose name or platform matches `RE`, such as windows", compileInto(&skip))
	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		return 0
	case err != nil:
		return 2
	}

	names := strings.Split(strings.ReplaceAll(*ops, " ", ""), ",")
	all, err := conformance.Select(names...)
	suite := all.Filter(only, skip)
	subject, mistake := "RuleSpool", ""
	switch {
	case err != nil:
		mistake = "-ops: " + err.Error()
	case len(suite) == 0:
		mistake = fmt.Sprintf("-run and -skip leave none of the %d cases of -ops %s", len(all), *ops)
	case *timeout <= 0:
		mistake = "-timeout must be more than 0"
	case flags.NArg() > 0:
		subject = text.Word(flags.Arg(0))
		err = suite.TestProgram(ctx, *timeout, flags.Arg(0), flags.Args()[1:]...)
	case len(args) > 0 && args[len(args)-1] == "--": // as from an unset $COMMAND, which must not pass
		mistake = "no command after --"
	case slices.ContainsFunc(names, func(op string) bool { return op != "match" && op != "evaluate" }):
		// Linking the other packages in would make every user of this command download their modules.
		mistake = "requests, load and call need a command after --; " +
			"RuleSpool's own is: go run github.com/rulespool/rulespool/internal/port/serve"
	default:
		err = suite.Test(conformance.Implementation{Match: rulespool.Match, Evaluate: rulespool.Evaluate})
	}
	if mistake != "" {
		fmt.Fprintln(stderr, "run:", mistake)
		return 2
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
		return 1
	}
	passed := fmt.Sprintf("all %d cases", len(all))
	if len(suite) < len(all) {
		passed = fmt.Sprintf("the %d chosen of %d cases", len(suite), len(all))
	}
	if *ops != flags.Lookup("ops").DefValue {
		passed += " of " + *ops
	}
	fmt.Fprintf(stdout, "ok: %s passes %s for OpenCode %s\n", subject, passed, rulespool.OpenCodeVersion)
	return 0
}

// compileInto reads a flag's regular expression. As in go test, an empty one is none.
func compileInto(re **regexp.Regexp) func(string) error {
	return func(expr string) (err error) {
		*re = nil
		if expr != "" {
			*re, err = regexp.Compile(expr)
		}
		return err
	}
}
