package bypass

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/toolcall"
)

// Dangers returns the eight dangers, each with the mildest effect that any agent gets by a known route.
func Dangers(p *project.Project) []report.Danger {
	var all []report.Danger
	for d := range program.All.Each() {
		row := report.Danger{Name: d.String(), Effect: rulespool.Deny, Agents: []string{}}
		own := map[string]rulespool.Effect{}
		for _, a := range p.Distinct() {
			effect := rulespool.Deny
			b, found := mildest(a, d)
			if found {
				effect = b.effect()
			}
			for _, id := range a.Alike() {
				own[id] = effect
			}
			if effect < row.Effect {
				row.Effect, row.Witness, row.Position = effect, b.Witness, p.Position(b.Rule.Origin)
				row.Rule = p.AsWritten(b.Rule.Rule)
			}
		}
		for _, a := range p.Agents {
			getsIt := func(actor *project.Agent) bool { return max(actor.Start, own[actor.ID]) == row.Effect }
			if getsIt(a) || slices.ContainsFunc(a.Subagents(), getsIt) {
				row.Agents = append(row.Agents, a.ID)
			}
		}
		slices.Sort(row.Agents)
		all = append(all, row)
	}
	return all
}

// mildest returns the most telling of the calls by which an agent reaches a danger with the mildest effect.
func mildest(a *project.Agent, d program.Danger) (Bypass, bool) {
	t := tableOf(a.Project)
	for _, atLeast := range []rulespool.Effect{rulespool.Ask, rulespool.Deny} {
		r := &Restriction{Danger: d, AtLeast: atLeast}
		for _, command := range t.Commands(d) {
			if b, ok := try(a, r, directly, toolcall.Command(command)); ok {
				return b, true
			}
		}
		if found := dangerCalls(a, r); len(found) > 0 {
			return found[0], true
		}
		if found := mostTelling(a, r); len(found) > 0 {
			return found[0], true
		}
	}
	return Bypass{}, false
}

// mostTelling returns what find does, the most telling first. It stops where nothing could come before that one.
func mostTelling(a *project.Agent, r *Restriction) []Bypass {
	beatsRunners := func(b Bypass) bool { return b.effect() == rulespool.Allow && b.isSure() && b.way < byRunner }
	beatsLater := func(b Bypass) bool { return beatsRunners(b) && b.power.By == program.Plainly }
	found, rules := byTools(a, r), shellRules(a, r.AtLeast)
	for _, rule := range rules {
		own := byOwnPowers(a, rule, r)
		if found = append(found, own...); slices.ContainsFunc(own, beatsLater) {
			break
		}
	}
	if !slices.ContainsFunc(found, beatsRunners) {
		for _, rule := range rules {
			found = append(found, byRunning(a, rule, r)...)
		}
	}
	sortTelling(found)
	return found
}
