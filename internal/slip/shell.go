package slip

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// This file has the slips in patterns for commands.

var plainCommand = regexp.MustCompile(`^(?:\.?/)?[A-Za-z][\w./+-]*(?: -{0,2}[A-Za-z][\w-]*)*$`)

// takesColon matches the commands that end in a task, such as "test" of "test:unit", or in a host, as of "host:file".
var takesColon = regexp.MustCompile(`(?:^| )(?:run|run-script|pnpm|yarn|bun|rake|rails|artisan|console|task|` +
	`mise|composer|nx|turbo|mvnw?|just|make|(?:\./)?gradlew?) [^ ]+$|^(?:scp|rsync|sftp|rclone) `)

// colonStar finds the ending by which other agents' settings mean "with any arguments".
func colonStar(r rulespool.Rule, _ *Facts) *Miss {
	command, found := strings.CutSuffix(r.Resource, ":*")
	if r.Action != "shell" || !found {
		return nil
	}
	return &Miss{
		Cause:  `needs a colon in the command: ":*" does not stand for arguments`,
		Meant:  With(r, command+" *"),
		Unsure: !plainCommand.MatchString(command) || takesColon.MatchString(command),
	}
}

// doubleStar finds a pattern that covers a command only if it has arguments.
func doubleStar(r rulespool.Rule, _ *Facts) *Miss {
	command, found := strings.CutSuffix(strings.TrimRight(r.Resource, "*"), " ")
	if !found || !strings.HasSuffix(r.Resource, "**") {
		return nil
	}
	return &Miss{
		Cause:  "misses the command alone: only an ending of one space and one star is optional",
		Meant:  With(r, command+" *"),
		Probes: probe(r, command),
		Unsure: r.Action != "shell" || !plainCommand.MatchString(command),
	}
}

// bareProgram finds a pattern that covers a command only if it has no further arguments. An allow is often meant so.
func bareProgram(r rulespool.Rule, f *Facts) *Miss {
	if r.Action != "shell" || r.Resource == "" || strings.Contains(r.Resource, "*") {
		return nil
	}
	m := &Miss{Cause: "covers the command only when it has no further arguments", Meant: With(r, r.Resource+" *")}
	m.Probes = []Probe{{Like: m.Meant[0], DecidedBy: []string{r.Resource + " *", r.Resource + "*"}}}
	program, _, _ := strings.Cut(r.Resource, " ")
	isMeantBare := f.Program(program).ActsBare && !strings.Contains(r.Resource, " -c")
	m.Unsure = r.Effect == rulespool.Allow || isMeantBare || !plainCommand.MatchString(r.Resource)
	return m
}

// silentCommand finds a deny or an ask for a command such as "cd" or "export", which raises no request.
func silentCommand(r rulespool.Rule, f *Facts) *Miss {
	if r.Action != "shell" || r.Effect == rulespool.Allow {
		return nil
	}
	name, _, _ := strings.Cut(strings.TrimRight(r.Resource, "*"), " ")
	program := f.Program(name)
	if !program.IsSilent {
		return nil
	}
	remedy := "do not count on it: only a final deny of the whole shell stops that command"
	if program.IsCd {
		remedy = "decide outside folders with external_directory"
	}
	return unseenCommand(r, f, "misses the plain command, which raises no request", remedy)
}

// splitCommand finds a pattern for text that the shell tool takes apart before any rule sees it.
func splitCommand(r rulespool.Rule, f *Facts) *Miss {
	if r.Action != "shell" || !strings.ContainsAny(r.Resource, "|&;") {
		return nil
	}
	m := unseenCommand(r, f, "never sees a pipe or a chain, since each of its commands is decided alone", "write a rule for each command")
	if m == nil || r.Effect == rulespool.Allow {
		return m
	}
	commands := m.Probes[0].Resources
	if last := len(commands) - 1; last > 0 && f.Program(commands[last]).IsShell {
		m.Meant, m.Mend = With(r, commands[last]), AddAfter
		m.Remedy = "add " + text.Brief(commands[last]) + ", which matches the shell at the end of a pipe"
	}
	return m
}

// unseenCommand returns a miss if the plainest command of a rule runs with no request that the rule matches.
func unseenCommand(r rulespool.Rule, f *Facts, cause, remedy string) *Miss {
	resources, known := f.Split(f.Sample(r))
	if !known || slices.ContainsFunc(resources, func(resource string) bool { return f.Matches(r.Resource, resource) }) {
		return nil
	}
	return &Miss{Cause: cause, Remedy: remedy, Probes: []Probe{{Like: r, Resources: append([]string{}, resources...)}}}
}
