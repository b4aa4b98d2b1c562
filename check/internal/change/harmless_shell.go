package change

import (
	"regexp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file asks the table of programs whether an allow for the shell does harm.

func shellOf(p *project.Project) program.Shell {
	name, _ := p.Config.Shell() // without one, a session confirms no command
	return program.NewShell(name)
}

// weighCommand is weigh for the pattern of a shell rule.
func (p pair) weighCommand(pattern string) verdict {
	sh := shellOf(p.now.Project)
	allow := sh.Allow(pattern)
	plain := sh.Read(allow.Example)
	takesPipedWords := slices.ContainsFunc(plain.Runs, func(run program.Invocation) bool { return run.Name == "xargs" })
	if !allow.Known || !isEverydayWork(sh, allow) || hidesWords(pattern) || takesPipedWords {
		return verdict{}
	}
	powers := allow.Powers()
	isGuarded := false // what its plainest command does
	for _, a := range p.now.Project.Distinct() {
		if !actsThrough(a, p.now) {
			continue
		}
		claims := list.Filter(p.claims, func(c bypass.Claim) bool { return binds(c, a) })
		isGuarded = isGuarded || isRestricted(a, plain, a.ID != p.now.ID) || isClaimed(a.Project, claims, plain)
		for _, goal := range slices.Concat(restrictedGoals(p.was.Project, a), claimedGoals(a.Project, claims)) {
			powers = append(powers, allow.Ways(goal)...)
		}
	}
	if isGuarded && p.comesToRun(toolcall.Command(allow.Example)) {
		return verdict{}
	}
	for _, power := range powers {
		if command := p.gainedExample(power); command != "" {
			return verdict{command: command}
		}
	}
	for _, command := range p.knownBypasses(allow) {
		if p.gains(command, sh.Read(command).Redirects) {
			return verdict{command: command}
		}
	}
	return verdict{harmless: true}
}

// isEverydayWork reports whether an allow is for a program that looks, does local git work or builds, or for the
// project's own tasks. Others, such as export and tee, can prepare harm that only a later command does.
func isEverydayWork(sh program.Shell, allow *program.Allow) bool {
	row, _ := sh.Lookup(allow.Name)
	head, _, isOpen := strings.Cut(allow.Pattern, "*")
	saysWhatRuns := !isOpen || !strings.HasSuffix(strings.TrimSpace(head), allow.Name)
	return row.Use != 0 || row.Operands == program.Task || row.Operands == program.Tasks || row.ProjectCode && saysWhatRuns
}

// endsInCount matches the patterns that leave room for a number of lines or commits, and for no option that does harm.
var endsInCount = regexp.MustCompile(`^(head|tail|git log( --[a-z-]+)*) (-|-n )\?{1,3}$`)

// hidesWords reports whether a pattern leaves the program's name open, or has a word that the table cannot see.
// "ls*" matches "lsx=1 rm -rf src".
func hidesWords(pattern string) bool {
	head, _, isOpen := strings.Cut(pattern, "*")
	isWord := func(word string) bool { return !strings.Contains(word, "=") }
	finished := strings.Fields(head[:strings.LastIndexByte(head, ' ')+1])
	return isOpen && !slices.ContainsFunc(finished, isWord) ||
		strings.ContainsAny(pattern, "?$`[{") && !endsInCount.MatchString(pattern)
}

// gainedExample returns an example of a power that comes to run, or "".
func (p pair) gainedExample(power program.Power) string {
	for _, example := range power.Examples {
		// An ask for the very example would not stop the same command with one more word.
		for _, command := range []string{example, example + " --"} {
			if p.gains(command, power.By == program.ByRedirection) {
				return command
			}
		}
	}
	return ""
}

// gains reports whether a command comes to run. One whose harm lies in a redirection does not count if the base allowed that.
func (p pair) gains(command string, byRedirection bool) bool {
	return p.comesToRun(toolcall.Command(command)) && (!byRedirection || !p.couldRedirect(command))
}

// couldRedirect reports whether an allow from before the change admitted the redirection with which a command ends.
func (p pair) couldRedirect(command string) bool {
	_, target, _ := strings.Cut(command, ">")
	type key struct{ agent, target string }
	before := p.was.Project
	return project.Memo(before, key{kindOf(p.was), target}, func() bool {
		return slices.ContainsFunc(p.was.Rules().Rules, func(r opencode.Rule) bool {
			if r.Effect != rulespool.Allow || !before.Matches(r.Action, "shell") || !strings.HasSuffix(r.Resource, "*") {
				return false
			}
			old := toolcall.Command(shellOf(before).Allow(r.Resource).Example + " >" + target)
			return p.was.Effect(old) == rulespool.Allow && p.was.DecidingRule(old) == r
		})
	})
}

// knownBypasses returns the commands within an allow with which an audit gets past a restriction of the base.
// It finds other spellings of a restricted command, such as "git commit -n" for "git commit --no-verify".
func (p pair) knownBypasses(allow *program.Allow) []string {
	after := p.now.Project
	old := project.Memo(after, keptKey{p.was.Project}, func() map[report.Position]bool {
		places := map[report.Position]bool{}
		for _, r := range after.Written() {
			places[after.Position(r.Origin)] = isOwnRestriction(r) && written(p.was.Project)[ownedRule{r.Agent, r.Rule}]
		}
		return places
	})
	var witnesses []*report.Witness
	for _, gap := range gaps(after) {
		if slices.ContainsFunc(gap.Related, func(r report.Related) bool { return old[r.Position] }) || old[gap.Position] {
			witnesses = append(witnesses, gap.Witness)
		}
	}
	for _, r := range p.was.Rules().Rules {
		if r.Action == "shell" && isOwnRestriction(r) && strings.HasPrefix(shellOf(after).Allow(r.Resource).Name+" ", allow.Name+" ") {
			claim := bypass.Claim{Action: r.Action, Resource: r.Resource, AtLeast: rulespool.Ask, Agents: []string{p.now.ID}}
			for _, part := range bypass.Try(after, claim).Parts {
				witnesses = append(witnesses, part.Witness)
			}
		}
	}
	var commands []string
	for _, w := range witnesses {
		if w != nil && w.Tool == "shell" && after.Matches(allow.Pattern, w.Call().Subject()) {
			commands = append(commands, w.Call().Subject())
		}
	}
	return commands
}

type (
	gapsKey struct{}
	keptKey struct{ before *project.Project }
)

func gaps(p *project.Project) []report.Finding {
	return project.Memo(p, gapsKey{}, func() []report.Finding { return report.Merge(bypass.Gaps(p)) })
}
