package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall"
)

// taskRunners take names such as "test:unit", so a final ":*" is no slip after them.
var taskRunners = regexp.MustCompile(`(?:^| )(?:run|run-script|pnpm|yarn|bun|rake|rails|artisan|console|task|` +
	`mise|composer|nx|turbo|mvnw?|just|make|(?:\./)?gradlew?) [^ ]+$`)

// remoteCopiers take operands such as "host:file", so neither is it after them.
var remoteCopiers = regexp.MustCompile(`^(?:scp|rsync|sftp|rclone) `)

// colonStar finds the ending by which other agents' settings mean "with any arguments".
func colonStar(r rulespool.Rule) (miss, bool) {
	command, found := strings.CutSuffix(r.Resource, ":*")
	takesColon := taskRunners.MatchString(command) || remoteCopiers.MatchString(command)
	if r.Action != "shell" || !found || !plainCommand.MatchString(command) || takesColon {
		return miss{}, false
	}
	const cause = `needs a colon in the command: ":*" does not stand for arguments`
	return miss{cause: cause, mended: withResources(r, command+" *")}, true
}

var plainCommand = regexp.MustCompile(`^(?:\.?/)?[A-Za-z][\w./+-]*(?: -{0,2}[A-Za-z][\w-]*)*$`)

var (
	shells = strings.Fields("sh bash zsh dash ksh fish pwsh powershell")
	// meantBare are programs that do something else without arguments, which a rule may well
	// be about: they run what is piped in, wait for input, or print the environment.
	meantBare = slices.Concat(
		shells, strings.Fields("python python3 node perl ruby irb php"), strings.Fields("env set export declare printenv history"),
	)
)

// bareProgram finds a deny or an ask that covers a command only if it has no arguments, or only if it has some.
func bareProgram(r rulespool.Rule) (miss, bool) {
	if r.Action != "shell" {
		return miss{}, false
	}
	if command, found := strings.CutSuffix(r.Resource, " **"); found && plainCommand.MatchString(command) {
		how := miss{cause: "misses the command alone: only an ending of one space and one star is optional"}
		how.mended, how.probes = withResources(r, command+" *"), []probe{probeOf(withResources(r, command)[0])}
		return how, true
	}
	program, _, _ := strings.Cut(r.Resource, " ")
	onPurpose := slices.Contains(meantBare, program) && !strings.Contains(r.Resource, " -c")
	if r.Effect == rulespool.Allow || onPurpose || !plainCommand.MatchString(r.Resource) {
		return miss{}, false
	}
	how := miss{cause: "covers the command only when it has no further arguments", mended: withResources(r, r.Resource+" *")}
	how.probes = []probe{probeOf(how.mended[0])}
	how.probes[0].meantBy = []string{r.Resource + " *", r.Resource + "*"}
	return how, true
}

// silentCommand finds a deny or an ask for a command such as "cd" or "export", which raises no request.
func (p *Pass) silentCommand(r rulespool.Rule) (miss, bool) {
	program, _, _ := strings.Cut(strings.TrimRight(r.Resource, "*"), " ")
	if r.Effect == rulespool.Allow || !search.IsSilent(program) {
		return miss{}, false
	}
	call, unseen := p.unseenCommand(r)
	how := miss{cause: "misses the plain command, which raises no request", probes: []probe{call}}
	how.remedy = "do not count on it: only a final deny of the whole shell stops that command"
	if search.IsCd(program) {
		how.remedy = "decide outside folders with external_directory"
	}
	return how, unseen
}

// splitCommand finds a pattern for text that the shell tool takes apart before any rule sees it.
func (p *Pass) splitCommand(r rulespool.Rule) (miss, bool) {
	if !strings.ContainsAny(r.Resource, "|&;") {
		return miss{}, false
	}
	call, unseen := p.unseenCommand(r)
	if !unseen {
		return miss{}, false
	}
	how := miss{cause: "never sees a pipe or a chain, since each of its commands is decided alone", probes: []probe{call}}
	how.remedy = "write a rule for each command"
	if last := len(call.resources) - 1; last > 0 && r.Effect != rulespool.Allow && slices.Contains(shells, call.resources[last]) {
		how.mended, how.adds = withResources(r, call.resources[last]), true
		how.remedy = "add " + text.Brief(call.resources[last]) + ", which matches the shell at the end of a pipe"
	}
	return how, true
}

// unseenCommand returns the plainest command of a shell rule, and whether it runs with no request that the rule matches.
func (p *Pass) unseenCommand(r rulespool.Rule) (probe, bool) {
	if r.Action != "shell" || len(p.Agents) == 0 {
		return probe{}, false
	}
	call := probe{call: toolcall.Command(search.SampleOf(r)), action: "shell"}
	requests, err := p.Agents[0].Requests(call.call)
	for _, request := range requests {
		if request.Action == "shell" {
			call.resources = append(call.resources, request.Resources...)
		}
	}
	isSeen := func(resource string) bool { return p.Matches(r.Resource, resource) }
	return call, err == nil && !slices.ContainsFunc(call.resources, isSeen)
}
