package check

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/toolcall"
)

// taskRunners take names such as "test:unit", so a final ":*" is no slip after them.
var taskRunners = regexp.MustCompile(`(?:^| )(?:run|run-script|pnpm|yarn|bun|rake|rails|artisan|console|task|mise|composer|nx|turbo|mvnw?|just|make|(?:\./)?gradlew?) [^ ]+$`)

// colonStar finds the ending by which other agents' settings mean "with any arguments".
func (*inspection) colonStar(r rulespool.Rule) (miss, bool) {
	command, found := strings.CutSuffix(r.Resource, ":*")
	if r.Action != "shell" || !found || !plainCommand.MatchString(command) || taskRunners.MatchString(command) {
		return miss{}, false
	}
	return miss{cause: `needs a colon in the command: ":*" does not stand for arguments`, mended: withResources(r, command+" *")}, true
}

var plainCommand = regexp.MustCompile(`^[A-Za-z][\w.+-]*(?: -{0,2}[A-Za-z][\w-]*)*$`)

var (
	shells = strings.Fields("sh bash zsh dash ksh fish pwsh powershell")
	// meantBare are programs that do something else without arguments, which a rule may well
	// be about: they run what is piped in, wait for input, or print the environment.
	meantBare = slices.Concat(shells, strings.Fields("python python3 node perl ruby irb php env set export declare printenv history"))
)

// bareProgram finds a deny or an ask that covers a command only if it has no arguments, or only if it has some.
func (in *inspection) bareProgram(r rulespool.Rule) (miss, bool) {
	if r.Action != "shell" {
		return miss{}, false
	}
	if command, found := strings.CutSuffix(r.Resource, " **"); found && plainCommand.MatchString(command) {
		how := miss{cause: "misses the command alone: only an ending of one space and one star is optional"}
		how.mended, how.probes = withResources(r, command+" *"), []probe{probeOf(withResources(r, command)[0])}
		return how, true
	}
	program, _, _ := strings.Cut(r.Resource, " ")
	if r.Effect == rulespool.Allow || !plainCommand.MatchString(r.Resource) || slices.Contains(meantBare, program) && !strings.Contains(r.Resource, " -c") {
		return miss{}, false
	}
	if in.namesArguments[r.Resource] { // its author tells the two apart
		return miss{}, false
	}
	return miss{cause: "covers the command only when it has no further arguments", mended: withResources(r, r.Resource+" *")}, true
}

// splitCommand finds a pattern for text that the shell tool takes apart, or passes over, before any rule sees it.
func (in *inspection) splitCommand(r rulespool.Rule) (miss, bool) {
	program, _, _ := strings.Cut(strings.TrimRight(r.Resource, "*"), " ")
	silent := slices.Contains(cdWords, program) || slices.Contains(declarations, program)
	if r.Action != "shell" || !silent && !strings.ContainsAny(r.Resource, "|&;") || len(in.sets) == 0 {
		return miss{}, false
	}
	p, ok := in.commandProbe(sampleOf(r))
	if !ok || slices.ContainsFunc(p.resources, func(resource string) bool { return in.matches(r.Resource, resource) }) {
		return miss{}, false
	}
	how := miss{probes: []probe{p}}
	if !strings.ContainsAny(r.Resource, "|&;") {
		how.cause = "misses the plain command, which raises no request"
		how.remedy = "no shell rule can decide it, short of a final deny for all"
		return how, r.Effect != rulespool.Allow
	}
	how.cause = "never sees a pipe or a chain, since each of its commands is decided alone"
	how.remedy = "write a rule for each command"
	if last := len(p.resources) - 1; last > 0 && r.Effect != rulespool.Allow && slices.Contains(shells, p.resources[last]) {
		how.mended, how.adds = withResources(r, p.resources[last]), true
		how.remedy = "add " + quoted(p.resources[last]) + ", which matches the shell at the end of a pipe"
	}
	return how, true
}

// commandProbe returns a command with the resources that it raises, if it can run.
func (in *inspection) commandProbe(command string) (probe, bool) {
	if in.anyone == nil {
		a, _ := in.actor(in.sets[0].agents[0]) // the agent exists
		in.anyone = &a
	}
	p := probe{call: toolcall.Command(command), action: "shell"}
	requests, err := in.anyone.session.Requests(p.call)
	for _, request := range requests {
		if request.Action == "shell" {
			p.resources = append(p.resources, request.Resources...)
		}
	}
	return p, err == nil
}
