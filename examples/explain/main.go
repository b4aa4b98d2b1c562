// Explain says what OpenCode's rules do with a command or a path, and why.
//
//	go run ./examples/explain
//	go run ./examples/explain -dir ~/project 'git status && git push'
//	go run ./examples/explain -dir ~/project -agent plan -action edit src/main.go
//	go run ./examples/explain -agents agents.json -agent build -session none -saved saved.json 'npm test'
//	go run ./examples/explain -agents agents.json -agent build -platform windows -raw 'dir' 'git push'
//
// It exits with 0 when it has an answer, whatever the effect.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/strictjson"
)

const usage = `usage: explain [flags] [COMMAND | PATH | RESOURCE...]

A shell command is split as OpenCode splits bash, and a path is resolved as its
tools resolve it. With neither -dir nor -agents, the rules are a built-in sample.

`

type options struct {
	dir, agents, agent, session, saved string
	platform                           *rulespool.Platform // nil unless given
	action                             string
	raw, call, json                    bool
	args                               []string
}

func main() {
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "explain:", err)
		os.Exit(1)
	}
}

func parse(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("explain", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.StringVar(&o.dir, "dir", "", "the `folder` that OpenCode works in; its configuration gives the policies and, unless -agents does, the rules")
	flags.StringVar(&o.agents, "agents", "", "an agent export, such as a `file` from \"opencode debug agents\"")
	flags.StringVar(&o.agent, "agent", "", "the agent's `id`, if not the default one")
	flags.StringVar(&o.session, "session", "", "a session export `file`, or \"none\" for no session rules (default unknown)")
	flags.StringVar(&o.saved, "saved", "", "an export `file` of saved approvals, or \"none\" (default unknown)")
	flags.Func("platform", "posix or windows (default this machine's with -dir, else posix)", func(name string) error {
		o.platform = new(rulespool.Platform)
		return o.platform.UnmarshalText([]byte(name))
	})
	flags.StringVar(&o.action, "action", "shell", "the action: shell, read, edit, webfetch, ...")
	flags.BoolVar(&o.raw, "raw", false, "take each argument as one resource of a request, exactly as it is")
	flags.BoolVar(&o.call, "call", false, "take the argument as the JSON input of the tool that -action names")
	flags.BoolVar(&o.json, "json", false, "print JSON")
	err = flags.Parse(args)
	flags.Visit(func(f *flag.Flag) {
		if f.Name != "platform" && f.Value.String() == "" { // as from an unset variable, which must not mean the sample
			err = fmt.Errorf("-%s is empty", f.Name)
		}
	})
	o.args = flags.Args()
	return o, cmp.Or(err, o.check())
}

// check refuses the questions that would get a true but misleading answer.
func (o options) check() error {
	if len(o.args) > 1 && !o.raw {
		return fmt.Errorf("got %d arguments, want one: put flags first and quote a command whole, or use -raw for several resources", len(o.args))
	}
	meant := cmp.Or(action.Meant(o.action), o.action)
	if lower := strings.ToLower(meant); action.IsCommon(lower) {
		meant = lower
	}
	isTool := !o.raw && (o.call || o.action == "bash" || o.action == "write")
	if meant != o.action && !isTool {
		return fmt.Errorf("no tool asks under the action %q: use -action %s", o.action, meant)
	}
	return nil
}

func run(args []string, stdout, stderr io.Writer) error {
	o, err := parse(args, stderr)
	if err != nil {
		return err
	}
	if o.sample() && len(o.args) == 0 && o.action == "shell" {
		o.args = []string{"git status --short"}
	}
	from, err := load(o)
	if err != nil {
		return err
	}
	if o.platform != nil {
		from.snapshot.Platform = *o.platform
	}
	a, err := explain(from, o)
	if err != nil {
		return err
	}
	if o.json {
		data, err := strictjson.Marshal(a, "  ")
		if err == nil {
			_, err = stdout.Write(data)
		}
		return err
	}
	if o.sample() {
		fmt.Fprintf(stdout, "Sample rules (for your own, see -h)\n  agent  %v\n  saved  %v\n\n", from.snapshot.Agent, from.snapshot.Saved)
	}
	_, err = fmt.Fprintln(stdout, a)
	return err
}
