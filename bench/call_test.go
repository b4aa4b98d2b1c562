package bench

import (
	"strings"
	"testing"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
	"mvdan.cc/sh/v3/syntax"
)

// BenchmarkShellCall times a session's answer to a whole shell call, against merely parsing its command.
func BenchmarkShellCall(b *testing.B) {
	host, err := opencode.CheckoutHost(b.TempDir())
	if err != nil {
		b.Fatal(err)
	}
	project, err := opencode.Load(host)
	if err != nil {
		b.Fatal(err)
	}
	base, err := session.New(project, "")
	if err != nil {
		b.Fatal(err)
	}
	var lists band // a few of each size, as a pass takes long
	for _, band := range bands(b) {
		lists.workloads = append(lists.workloads, band.workloads[:min(len(band.workloads), 3)]...)
	}
	for _, shape := range []struct{ name, prefix string }{
		{"asGiven", ""},
		{"cdInside", "cd src/app && "},
		{"cdOutside", "cd /workspace/app && "},
	} {
		commands := commands(b)
		calls := make([]toolcall.Call, len(commands))
		for i := range commands {
			commands[i] = shape.prefix + commands[i]
			calls[i] = toolcall.Command(commands[i])
		}
		for _, method := range methods {
			b.Run(shape.name+"/"+method.name, func(b *testing.B) {
				ours := lists.entry("rulespool", func(w workload) pass {
					s := base.WithRules(rulespool.NewLayer(w.rules...)).WithSaved(rulespool.EmptyLayer())
					return pass{len(calls), func() {
						for _, call := range calls {
							method.call(s, call)
						}
					}}
				})
				b.ReportMetric(race(b, lists.entry("parse", func(workload) pass { return parsing(commands) }), ours), "x-parse")
			})
		}
	}
}

var methods = []struct {
	name string
	call func(session.Session, toolcall.Call)
}{
	{"Evaluate", func(s session.Session, c toolcall.Call) { _, _ = s.Evaluate(c) }},
	{"Trace", func(s session.Session, c toolcall.Call) { _, _ = s.Trace(c) }},
}

func parsing(commands []string) pass {
	parser := syntax.NewParser()
	return pass{len(commands), func() {
		for _, command := range commands {
			_, _ = parser.Parse(strings.NewReader(command), "") // refusals are timed too
		}
	}}
}

// commands returns those of the -commands flag, or else generated ones.
func commands(tb testing.TB) []string {
	if *commandsFile != "" {
		return readCommands(tb, *commandsFile)
	}
	g, all := newGenerator(), make([]string, 1000)
	simple := func() string { return g.pick(programs) + " " + g.pick(verbs) + " " + g.pick(options) + " " + g.path() }
	for i := range all {
		all[i] = simple()
		for g.IntN(5) < 2 {
			all[i] += g.pick([]string{" && ", " | ", " 2>&1 | ", "; "}) + simple()
		}
	}
	return all
}
