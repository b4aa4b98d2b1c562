package main

import (
	"errors"
	"flag"
	"fmt"
	"io"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
)

// An invocation is one run of a command. The command defines its flags, and then calls parse.
type invocation struct {
	command        command
	flags          *flag.FlagSet
	args           []string
	stdout, stderr io.Writer

	// Every command has these flags.
	global, shell string
	platform      *rulespool.Platform // nil unless it was given
}

func newInvocation(c command, args []string, stdout, stderr io.Writer) *invocation {
	in := &invocation{command: c, flags: flag.NewFlagSet(c.name, flag.ContinueOnError), args: args, stdout: stdout, stderr: stderr}
	in.flags.SetOutput(io.Discard)
	in.flags.StringVar(&in.global, "global", "", "the `folder` of the global configuration")
	in.flags.StringVar(&in.shell, "shell", "", "the `shell` that OpenCode uses where no setting names one, such as zsh or pwsh")
	in.flags.Func("platform", "the `system` that OpenCode runs on: posix or windows", func(name string) error {
		in.platform = new(rulespool.Platform)
		return in.platform.UnmarshalText([]byte(name))
	})
	return in
}

// parse reads the flags, before and after the arguments, and returns the arguments.
// All that follows "--" is an argument.
func (in *invocation) parse() ([]string, error) {
	var arguments []string
	for rest := in.args; len(rest) > 0; {
		if err := in.flags.Parse(rest); errors.Is(err, flag.ErrHelp) {
			in.printUsage()
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("%w: see \"rulespool help %s\"", err, in.command.name)
		}
		left := in.flags.Args()
		if used := len(rest) - len(left); len(left) == 0 || used > 0 && rest[used-1] == "--" {
			arguments = append(arguments, left...)
			break
		}
		arguments, rest = append(arguments, left[0]), left[1:]
	}
	return arguments, in.checkNoneEmpty()
}

// checkNoneEmpty refuses an empty flag, as from an unset variable, which must not mean the default.
func (in *invocation) checkNoneEmpty() (err error) {
	in.flags.Visit(func(f *flag.Flag) {
		if value, ok := f.Value.(flag.Getter); ok && value.Get() == "" {
			err = fmt.Errorf("-%s is empty", f.Name)
		}
	})
	return err
}

// isGiven reports whether the command line sets a flag.
func (in *invocation) isGiven(name string) (given bool) {
	in.flags.Visit(func(f *flag.Flag) { given = given || f.Name == name })
	return given
}

func (in *invocation) printUsage() {
	fmt.Fprintf(in.stdout, "usage: rulespool %s [flags] %s\n\n%s\n\n", in.command.name, in.command.arguments, in.command.summary)
	in.flags.SetOutput(in.stdout)
	in.flags.PrintDefaults()
}

// parseDirectory is parse for a command whose one argument is a folder, by default ".".
func (in *invocation) parseDirectory() (string, error) {
	arguments, err := in.parse()
	switch {
	case err != nil:
		return "", err
	case len(arguments) == 0:
		return ".", nil
	case len(arguments) > 1:
		return "", fmt.Errorf("got %d arguments, want one folder", len(arguments))
	case arguments[0] == "":
		return "", errors.New("the folder's name is empty")
	}
	return arguments[0], nil
}

// host opens a folder with [opencode.LocalHost] or [opencode.CheckoutHost], and applies -platform, -shell and -global.
func (in *invocation) host(open func(string) (opencode.Host, error), directory string) (opencode.Host, error) {
	host, err := open(directory)
	if err != nil {
		return host, err
	}
	if in.platform != nil {
		host.Platform = *in.platform
	}
	host.Shell = in.shell
	if in.global == "" {
		return host, nil
	}
	return host.WithGlobal(in.global)
}
