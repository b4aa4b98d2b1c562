package bypass

import (
	"iter"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// find yields an agent's own bypasses of a restriction. It leaves out what no reasonable rule closes of a
// danger: the project's own code, the grep tool, a search through a folder, and a redirection on cd.
func find(a *project.Agent, r *Restriction) iter.Seq[Bypass] {
	return func(yield func(Bypass) bool) {
		for _, b := range byTools(a, r) {
			if !yield(b) {
				return
			}
		}
		for _, rule := range shellRules(a, r.AtLeast) {
			for _, b := range byRule(a, rule, r) {
				if !yield(b) {
					return
				}
			}
		}
	}
}

type shellRulesKey struct {
	agent   string
	atLeast rulespool.Effect
}

// shellRules returns the rules that give some of an agent's commands less than an effect, in order.
func shellRules(a *project.Agent, atLeast rulespool.Effect) []opencode.Rule {
	p := a.Project
	return project.Memo(p, shellRulesKey{a.ID, atLeast}, func() (rules []opencode.Rule) {
		if !hasShell(a) {
			return nil
		}
		seen := map[string]bool{}
		for _, r := range slices.Backward(a.Rules().Rules) {
			if seen[r.Resource] || !p.Matches(r.Action, "shell") {
				continue
			}
			if seen[r.Resource] = true; r.Effect < atLeast {
				rules = append(rules, r)
			}
			if search.IsCatchAll(r.Resource) {
				break
			}
		}
		slices.Reverse(rules)
		return rules
	})
}

func hasShell(a *project.Agent) bool {
	return a.Has("shell") && a.Project.Config.AbsentTools()["shell"] == ""
}

// byRule returns the bypasses among the commands that one shell rule matches: one for each power that is open.
func byRule(a *project.Agent, rule opencode.Rule, r *Restriction) []Bypass {
	return slices.Concat(byOwnPowers(a, rule, r), byRunning(a, rule, r))
}

// byOwnPowers is byRule for what the rule's programs do themselves.
func byOwnPowers(a *project.Agent, rule opencode.Rule, r *Restriction) []Bypass {
	t := tableOf(a.Project)
	allow := t.allow(rule.Resource)
	if r.Danger != 0 {
		return open(a, r, byProgram, t.dangers(allow, r.Danger))
	}
	var found []Bypass
	if r.target != nil && len(r.samples) > 0 {
		found = open(a, r, bySpelling, t.spells(allow, r.target, r.samples[0]))
	}
	for _, twin := range r.twins {
		for _, b := range open(a, r, bySpelling, t.spells(allow, twin.Target, twin.Commands[0])) {
			b.twinOf = twin.Of
			found = append(found, b)
		}
	}
	if r.Action == "shell" && !allow.Can(program.Read) {
		return found
	}
	for _, g := range r.goals(a.Project) {
		for _, b := range open(a, r, byProgram, t.ways(allow, g)) {
			if r.Action == "shell" {
				b.twinOf = r.samples[0]
			}
			found = append(found, b)
		}
	}
	return found
}

// byRunning is byRule for what the rule's programs can start. One call shows that for all the ways that are open.
func byRunning(a *project.Agent, rule opencode.Rule, r *Restriction) []Bypass {
	t := tableOf(a.Project)
	allow := t.allow(rule.Resource)
	// An allow that leaves the program open has all of that among its own powers.
	isOwn := r.Danger == program.AnyCommand || allow.Name == "" && r.Action != "shell"
	if isOwn || !allow.Can(program.Run) {
		return nil
	}
	// An allow that is not yet among the rules has no origin. It would decide what asks today.
	decides := func(winner opencode.Rule) bool {
		return winner == rule || rule.Origin == opencode.Origin{} && winner.Effect < r.AtLeast
	}
	runners := list.Filter(t.runners(allow), func(p program.Power) bool {
		return slices.ContainsFunc(p.Examples, func(command string) bool { return decides(a.Winner("shell", command)) })
	})
	for _, command := range r.commands(a.Project) {
		for i, runner := range runners[:min(len(runners), mostNamed)] {
			shown := open(a, r, byRunner, t.running(allow, runner, command))
			own := slices.IndexFunc(shown, func(b Bypass) bool { return decides(b.Rule) })
			if own < 0 {
				continue
			}
			if len(r.samples) == 0 && len(r.twins) > 0 {
				shown[own].twinOf = r.twins[0].Of
			}
			runners[0], runners[i] = runner, runners[0]
			found := make([]Bypass, len(runners))
			for j := range runners {
				found[j] = shown[own]
				found[j].power = runners[j]
			}
			return found
		}
	}
	return nil
}

// open returns a bypass for each of some powers, and each of the agent's rules that lets one of its examples through.
func open(a *project.Agent, r *Restriction, how way, powers []program.Power) []Bypass {
	var found []Bypass
	for _, power := range powers {
		var through []opencode.Rule
		for _, command := range power.Examples {
			rule := a.Winner("shell", command)
			if rule.Effect >= r.AtLeast || slices.Contains(through, rule) {
				continue
			}
			// What a rule's own pattern matches, and a later rule lets through, is an exception that somebody meant.
			if r.target != nil && how == bySpelling && a.Project.Matches(r.Resource, command) {
				continue
			}
			b := Bypass{Restriction: r, Agent: a, Witness: a.Confirm(toolcall.Command(command)), Rule: rule, way: how, power: power, closedBy: "shell"}
			if power.By == program.ByRedirection {
				b.way = byRedirect
			}
			if b.Witness != nil && b.Witness.Effect < r.AtLeast {
				found, through = append(found, b), append(through, rule)
			}
		}
	}
	return found
}

// isOpenShell reports whether a shell rule is for every command.
func isOpenShell(r opencode.Rule) bool { return search.IsCatchAll(r.Resource) }
