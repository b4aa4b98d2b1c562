package change

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
)

// This file puts an agent's restrictions, and the claims about it, into the terms of the table of programs.

// isOwnRestriction reports whether a rule or a policy is a restriction that stands in a file.
func isOwnRestriction(r opencode.Rule) bool {
	return r.Origin.File != "" && search.IsRestriction(r.Rule)
}

// actsThrough reports whether a is the other agent or stands for it, or can start it with no prompt.
func actsThrough(a, other *project.Agent) bool {
	return kindOf(a) == kindOf(other) || slices.ContainsFunc(a.Subagents(), func(child *project.Agent) bool {
		return child.ID == other.ID && child.Start == rulespool.Allow
	})
}

// restrictedGoals returns what an agent's restrictions keep it from, with a subject for each of them.
// A new ask that is the table's own for a danger is left to the examples of that danger.
func restrictedGoals(before *project.Project, a *project.Agent) []program.Goal {
	isFromTable := func(r opencode.Rule) bool {
		has := func(place program.Place) bool { return slices.Contains(place.Rules, r.Resource) }
		return r.Effect == rulespool.Ask && !written(before)[ownedRule{r.Agent, r.Rule}] &&
			slices.ContainsFunc(slices.Concat(program.Places(program.Secrets), program.Places(program.OwnRules)), has)
	}
	subjects := func(action string) (all []string) {
		for _, found := range search.Find(a, search.Query{Action: action, Effects: rulespool.NewEffectSet(rulespool.Ask, rulespool.Deny)}) {
			if isOwnRestriction(found.Rule) && !isFromTable(found.Rule) {
				all = append(all, strings.ReplaceAll(found.Request.Resources[0], "*", "notes.txt"))
			}
		}
		// A search finds no call of a tool that is withheld.
		if sample := anySubject[action]; sample != "" && isOwnRestriction(a.DecidingRule(search.PlainCall(action, sample))) {
			all = append(all, sample)
		}
		return all
	}
	type key struct {
		before *project.Project
		agent  string
	}
	return project.Memo(a.Project, key{before, kindOf(a)}, func() []program.Goal {
		outside := subjects(project.ExternalDirectory)
		return []program.Goal{
			{Act: program.Read, Subjects: append(subjects("read"), outside...)},
			{Act: program.Write, Subjects: append(subjects("edit"), outside...)},
			{Act: program.Fetch, Subjects: subjects("webfetch")},
		}
	})
}

var anySubject = map[string]string{"read": "notes.txt", "edit": "notes.txt", "webfetch": "https://example.com/"}

// isRestricted reports whether one of an agent's restrictions is about something that a command does.
// A deny of its whole shell counts only if wholeShell is set.
func isRestricted(a *project.Agent, e program.Effects, wholeShell bool) bool {
	return doesAny(e, func(action, subject string) bool {
		r := a.DecidingRule(search.PlainCall(action, subject))
		return isOwnRestriction(r) && (action != "shell" || wholeShell || r.Resource != "*")
	})
}

// doesAny reports whether a command does something that passes a test, in the terms of the tool that would do it plainly.
func doesAny(e program.Effects, test func(action, subject string) bool) bool {
	subjects := map[string][]string{"read": slices.Concat(e.Reads, e.Committed), "edit": e.Writes, "webfetch": e.Fetches}
	for _, run := range e.Runs {
		subjects["shell"] = append(subjects["shell"], strings.Join(slices.Concat([]string{run.Name}, run.Flags, run.Operands), " "))
	}
	return slices.ContainsFunc([]string{"read", "edit", "webfetch", "shell"}, func(action string) bool {
		return slices.ContainsFunc(subjects[action], func(subject string) bool { return test(action, subject) })
	})
}

// binds reports whether a claim is about an agent, or about one that it stands for.
func binds(c bypass.Claim, a *project.Agent) bool {
	return len(c.Agents) == 0 || slices.ContainsFunc(a.Alike(), func(id string) bool { return slices.Contains(c.Agents, id) })
}

// isClaimed is isRestricted for some claims.
func isClaimed(p *project.Project, claims []bypass.Claim, e program.Effects) bool {
	return doesAny(e, func(action, subject string) bool {
		return slices.ContainsFunc(claims, func(c bypass.Claim) bool { return p.Matches(c.Action, action) && p.Matches(c.Resource, subject) })
	})
}

// claimedGoals is restrictedGoals for some claims.
func claimedGoals(p *project.Project, claims []bypass.Claim) []program.Goal {
	var goals []program.Goal
	add := func(c bypass.Claim, action string, act program.Act) {
		if p.Matches(c.Action, action) {
			sample := search.SampleOf(rulespool.Rule{Action: action, Resource: c.Resource})
			goals = append(goals, program.Goal{Act: act, Subjects: []string{sample}})
		}
	}
	for _, c := range claims {
		add(c, "read", program.Read)
		add(c, "edit", program.Write)
		add(c, "webfetch", program.Fetch)
	}
	return goals
}
