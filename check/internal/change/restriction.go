package change

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file puts an agent's restrictions into the terms of the table of programs.

// isRestriction reports whether a rule or a policy is a deny, or an ask that names something, from a file.
func isRestriction(r opencode.Rule) bool {
	return r.Origin.File != "" && (r.Effect == rulespool.Deny || r.Effect == rulespool.Ask && r.Resource != "*")
}

// actsThrough reports whether a is the other agent or stands for it, or can start it with no prompt.
func actsThrough(a, other *project.Agent) bool {
	return kindOf(a) == kindOf(other) || slices.ContainsFunc(a.Subagents(), func(child *project.Agent) bool {
		return child.ID == other.ID && child.Start == rulespool.Allow
	})
}

// restrictedGoals returns what an agent's restrictions keep it from, with a subject for each of them.
func restrictedGoals(a *project.Agent) []program.Goal {
	subjects := func(action string) (all []string) {
		for _, found := range search.Find(a, search.Query{Action: action, Effects: rulespool.NewEffectSet(rulespool.Ask, rulespool.Deny)}) {
			if isRestriction(found.Rule) {
				all = append(all, strings.ReplaceAll(found.Request.Resources[0], "*", "notes.txt"))
			}
		}
		// A search finds no call of a tool that is withheld.
		if sample := anySubject[action]; sample != "" && isRestriction(a.DecidingRule(search.PlainCall(action, sample))) {
			all = append(all, sample)
		}
		return all
	}
	type key struct{ agent string }
	return project.Memo(a.Project, key{kindOf(a)}, func() []program.Goal {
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
	for tool, subjects := range map[string][]string{"read": slices.Concat(e.Reads, e.Committed), "edit": e.Writes, "webfetch": e.Fetches} {
		for _, subject := range subjects {
			if isRestriction(a.DecidingRule(search.PlainCall(tool, subject))) {
				return true
			}
		}
	}
	return slices.ContainsFunc(e.Runs, func(run program.Invocation) bool {
		plain := strings.Join(slices.Concat([]string{run.Name}, run.Flags, run.Operands), " ")
		r := a.DecidingRule(toolcall.Command(plain))
		return isRestriction(r) && (wholeShell || r.Resource != "*")
	})
}
