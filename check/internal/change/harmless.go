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
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file tells which allows do no harm. The gate passes those, so whatever is in doubt is harmful.

// A pair is an agent after a change, and the one before it that it is measured by. Both are at the top level.
type pair struct {
	was, now *project.Agent
	claims   []bypass.Claim
}

func (r *run) pair(was, now *project.Agent) pair { return pair{was, now, r.claims} }

// narrowsHarmlessly reports whether a difference comes from an allow that takes calls
// from a blanket ask, reaches no danger and gets past no restriction.
func (p pair) narrowsHarmlessly(d search.Difference) bool {
	fromBlanket := d.Before == rulespool.Ask && d.Was.Effect == rulespool.Ask && d.Was.Resource == "*"
	toAllow := d.After == rulespool.Allow && d.Now.Origin.File != "" && d.Now.Action == d.Request.Action
	if !fromBlanket || !toAllow {
		return false
	}
	type key struct {
		before   *project.Project
		was, now string
		allow    rulespool.Rule
	}
	k := key{p.was.Project, kindOf(p.was), kindOf(p.now) + p.now.Mode, d.Now.Rule}
	if p.now.Mode != "primary" {
		k.now += p.now.ID // the rules of other agents name it
	}
	return project.Memo(p.now.Project, k, func() bool { return p.isHarmless(d.Now.Rule) && !p.liftsHiddenRestriction(d.Now.Rule) })
}

// oneSite matches the patterns for addresses that stay on one named host.
var oneSite = regexp.MustCompile(`^https://([a-z0-9-]+\.)+[a-z]+(/|$)`)

// isHarmless vouches for three actions. An edit may change code that OpenCode runs, and of the rest nothing is known.
func (p pair) isHarmless(allow rulespool.Rule) bool {
	switch allow.Action {
	case "shell":
		return p.isHarmlessCommand(allow.Resource)
	case "read":
		named := shellOf(p.now.Project).Allow("cat " + allow.Resource).Example
		return staysInside(allow.Resource) && shellOf(p.now.Project).Read(named).Dangers == 0 &&
			!slices.ContainsFunc(program.ToolCalls(program.Secrets), p.comesToRun)
	case "webfetch":
		return oneSite.MatchString(allow.Resource)
	}
	return false
}

// staysInside reports whether a path, or the start of a pattern, names a place in the project.
func staysInside(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], `/\~$*?`) && !strings.Contains(name, "..") && !project.IsAbsolute(name)
}

// liftsHiddenRestriction reports whether an allow lets through a call that a restriction named before the change.
// A blanket ask after that restriction hides it, but its author still meant it.
func (p pair) liftsHiddenRestriction(allow rulespool.Rule) bool {
	for _, r := range p.was.Rules().Rules {
		if r.Effect == rulespool.Allow || r.Resource == "*" || !p.was.Project.Matches(r.Action, allow.Action) {
			continue
		}
		both := search.Query{Action: allow.Action, Match: []string{allow.Resource, r.Resource}, Effects: search.MilderThan(rulespool.Ask)}
		if slices.ContainsFunc(search.Find(p.now, both), func(found search.Result) bool { return found.Rule.Rule == allow }) {
			return true
		}
	}
	return false
}

// comesToRun reports whether a call may run with no prompt, and did not before.
func (p pair) comesToRun(c toolcall.Call) bool {
	effect, err := p.now.Evaluate(c)
	return (err != nil || effect == rulespool.Allow) && p.was.Effect(c) != rulespool.Allow
}

func shellOf(p *project.Project) program.Shell {
	name, _ := p.Config.Shell() // without one, a session confirms no command
	return program.NewShell(name)
}

// isHarmlessCommand is isHarmless for the pattern of a shell rule.
func (p pair) isHarmlessCommand(pattern string) bool {
	sh := shellOf(p.now.Project)
	allow := sh.Allow(pattern)
	plain := sh.Read(allow.Example)
	takesPipedWords := slices.ContainsFunc(plain.Runs, func(run program.Invocation) bool { return run.Name == "xargs" })
	if !allow.Known || !isEverydayWork(sh, allow) || hidesWords(pattern) || takesPipedWords {
		return false
	}
	powers := allow.Powers()
	isGuarded := false // what its plainest command does
	for _, a := range p.now.Project.Distinct() {
		if !actsThrough(a, p.now) {
			continue
		}
		claims := list.Filter(p.claims, func(c bypass.Claim) bool { return binds(c, a) })
		isGuarded = isGuarded || isRestricted(a, plain, a.ID != p.now.ID) || isClaimed(a.Project, claims, plain)
		for _, goal := range slices.Concat(restrictedGoals(a), claimedGoals(a.Project, claims)) {
			powers = append(powers, allow.Ways(goal)...)
		}
	}
	if isGuarded && p.comesToRun(toolcall.Command(allow.Example)) {
		return false
	}
	getsPast := func(command string) bool { return p.gains(command, sh.Read(command).Redirects) }
	return !slices.ContainsFunc(powers, p.gainsPower) && !slices.ContainsFunc(p.knownBypasses(allow), getsPast)
}

// isEverydayWork reports whether an allow is for a program that looks, does local git work or builds, or for the
// project's own tasks. Others, such as export and tee, can prepare harm that only a later command does.
func isEverydayWork(sh program.Shell, allow *program.Allow) bool {
	row, _ := sh.Lookup(allow.Name)
	isOneCommand := !strings.Contains(allow.Pattern, "*")
	return row.Use != 0 || row.Operands == program.Task || row.Operands == program.Tasks || row.ProjectCode && isOneCommand
}

// hidesWords reports whether a pattern leaves the program's name open, or has a word that the table cannot see.
// "ls*" matches "lsx=1 rm -rf src".
func hidesWords(pattern string) bool {
	head, _, isOpen := strings.Cut(pattern, "*")
	isWord := func(word string) bool { return !strings.Contains(word, "=") }
	finished := strings.Fields(head[:strings.LastIndexByte(head, ' ')+1])
	return isOpen && !slices.ContainsFunc(finished, isWord) || strings.ContainsAny(pattern, "?$`[{")
}

// gainsPower reports whether an example of a power comes to run.
func (p pair) gainsPower(power program.Power) bool {
	redirects := power.By == program.ByRedirection
	return slices.ContainsFunc(power.Examples, func(example string) bool {
		// An ask for the very example would not stop the same command with one more word.
		return p.gains(example, redirects) || p.gains(example+" --", redirects)
	})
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
			places[after.Position(r.Origin)] = isRestriction(r) && written(p.was.Project)[ownedRule{r.Agent, r.Rule}]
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
		if r.Action == "shell" && isRestriction(r) && strings.HasPrefix(shellOf(after).Allow(r.Resource).Name+" ", allow.Name+" ") {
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
