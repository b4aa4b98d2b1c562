// Review walks through the mending of a misplaced exception, or checks a replay file.
//
//	go run ./examples/review
//	go run ./examples/review -write signup.json
//	go run ./examples/review -check signup.json -format markdown
//
// It exits with 1 if an expectation fails, or a replay cannot be read or differs.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/review"
)

func main() {
	write := flag.String("write", "", "write the replay to this `file`")
	check := flag.String("check", "", "check this replay `file` instead of the built-in example")
	format := flag.String("format", "text", "print the report as text, markdown or json")
	flag.Parse()
	flag.Visit(func(f *flag.Flag) {
		if f.Value.String() == "" { // as from an unset variable, which must not pass as the example
			fmt.Fprintf(os.Stderr, "-%s is empty\n", f.Name)
			os.Exit(2)
		}
	})
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q: name a replay with -check\n", flag.Arg(0))
		os.Exit(2)
	}
	if err := run(os.Stdout, *write, *check, *format); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(out io.Writer, write, check, format string) error {
	report, err := load(check)
	if err != nil {
		return err
	}
	if err := show(out, report, format); err != nil {
		return err
	}
	if write != "" {
		var replay bytes.Buffer
		if err := review.WriteReplay(&replay, report); err != nil {
			return err
		}
		if err := os.WriteFile(write, replay.Bytes(), 0o666); err != nil {
			return err
		}
	}
	return report.Err()
}

func load(replay string) (review.Report, error) {
	if replay == "" {
		return misplacedException()
	}
	f, err := os.Open(replay)
	if err != nil {
		return review.Report{}, err
	}
	defer f.Close()
	return review.ReadReplay(f)
}

// misplacedException moves an allow from before the rule that buries it to after.
func misplacedException() (review.Report, error) {
	shipped := rulespool.Snapshot{
		Agent: rulespool.NewLayer(
			rulespool.Rule{Action: "skill", Resource: "qa-signup", Effect: rulespool.Allow},
			rulespool.Rule{Action: "skill", Resource: "*", Effect: rulespool.Ask},
		),
		Session: rulespool.EmptyLayer(),
		Saved:   rulespool.EmptyLayer(),
	}
	moved, err := shipped.Agent.Move(0, 1)
	if err != nil {
		return review.Report{}, err
	}
	draft := shipped
	draft.Agent = moved
	return review.Compare(shipped, draft, []review.Case{
		{Name: "signup", Request: request("skill", "qa-signup"), Expect: rulespool.Allow},
		{Name: "another skill", Request: request("skill", "deploy"), Expect: rulespool.Ask},
		{Name: "source read", Request: request("read", "src/main.go"), Expect: rulespool.Ask},
	})
}

func request(action, resource string) rulespool.Request {
	return rulespool.Request{Action: action, Resources: []string{resource}}
}

func show(out io.Writer, report review.Report, format string) (err error) {
	switch format {
	case "text":
		_, err = fmt.Fprintln(out, report)
	case "markdown":
		_, err = fmt.Fprintln(out, report.Markdown())
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false) // leave "&&" readable: a Report escapes what a terminal would act on
		encoder.SetIndent("", "  ")
		err = encoder.Encode(report)
	default:
		err = errors.New("-format must be text, markdown or json")
	}
	return err
}
