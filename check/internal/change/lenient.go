package change

import (
	"maps"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/toolcall"
)

// This file makes warnings of the gate's errors that do no harm. One finding stands for many agents
// and folders, and harm in any of them keeps it an error. So that is decided last, and no ID depends on it.

// A leniency is the warning that takes the place of an error, unless one of some shifts does harm.
type leniency struct {
	warning report.Finding
	shifts  []shift
}

// judge notes whether a difference does harm for one agent. The pair is zero for a policy.
func (c *comparison) judge(d search.Difference, p pair) {
	s := shiftOf(d)
	if _, known := c.harms[s]; known || c.purpose != Gate {
		return
	}
	var v verdict
	if p.now != nil && !written(c.before)[s.now] {
		v = p.weigh(d)
	}
	if !v.harmless {
		c.harms[s] = v
	}
}

// reportLeniently adds an error that becomes a warning, which ends in other words, unless one of some shifts does harm.
func (c *comparison) reportLeniently(f report.Finding, remedy, instead string, shifts ...shift) {
	if c.purpose != Gate {
		c.report(f, remedy)
		return
	}
	warning := f
	warning.Severity, warning.Message = report.Warning, f.Message+"; "+instead
	c.lenient = append(c.lenient, leniency{c.after.Portable([]report.Finding{warning})[0], shifts})
	c.report(f, remedy)
}

func (r *run) isHarmful(s shift) bool {
	_, found := r.harms[s]
	return found
}

// relent puts the warnings in the place of their errors. An ID that is an error more often than it is excused stays one.
func (r *run) relent() {
	warnings := map[string][]report.Finding{}
	for _, l := range r.lenient {
		if !slices.ContainsFunc(l.shifts, r.isHarmful) {
			warnings[l.warning.ID] = append(warnings[l.warning.ID], l.warning)
		}
	}
	for i, f := range r.Findings {
		if left := warnings[f.ID]; len(left) > 0 {
			r.Findings[i], warnings[f.ID] = left[0], left[1:]
		}
	}
}

// excuses reports whether what a new agent gains over another does no harm.
func (c *comparison) excuses(p pair, d search.Difference) bool {
	return c.purpose == Gate && (p.weigh(d).harmless || c.couldReadAnyway(d))
}

// couldReadAnyway reports whether a difference lifts the built-in prompt for .env files,
// which the base's default agent could read with no prompt, by its shell or a subagent's.
func (c *comparison) couldReadAnyway(d search.Difference) bool {
	isEnvPrompt := d.Was.Origin.BuiltIn && d.Was.Action == "read" && d.Was.Effect == rulespool.Ask && d.Before == rulespool.Ask
	if !isEnvPrompt || d.Request.Action != "read" || len(c.before.Agents) == 0 {
		return false
	}
	// The prompt is for many files, so an allow for one of them is not enough.
	for _, file := range []string{d.Request.Resources[0], strings.ReplaceAll(d.Was.Resource, "*", "prod")} {
		reads := func(a *project.Agent) bool {
			return a.Effect(search.PlainCall("read", file)) == rulespool.Allow ||
				slices.ContainsFunc([]string{"cat ", "head ", "tail ", "grep . ", "Get-Content "}, func(start string) bool {
					return len(shellOf(c.before).Read(start+file).Reads) > 0 && a.Effect(toolcall.Command(start+file)) == rulespool.Allow
				})
		}
		if !slices.ContainsFunc(c.before.Agents[0].Reach(), reads) {
			return false
		}
	}
	return true
}

// reportExcusedAgents reports the new agents whose own gains do no harm. The other steps pass over
// an agent that is reported, so it stays an error if it widens another's reach, or reaches further itself.
func (c *comparison) reportExcusedAgents() {
	if len(c.excused) == 0 {
		return
	}
	for id := range c.excused {
		delete(c.looserAgents, id)
	}
	widens := map[string]bool{}
	for _, a := range c.after.Agents {
		b, ok := c.baselines[a]
		if !ok || startsNone(a) {
			continue
		}
		for subagent, g := range c.gainsByReach(b.agent, a, c.excuses) {
			widens[a.ID], widens[subagent] = widens[a.ID] || g.proven, widens[subagent] || g.proven
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.excused)) {
		a := c.after.Agent(id)
		if widens[id] || a.Default && c.baselines[a].agent != c.before.Agents[0] {
			c.report(c.excused[id], narrowIt)
		} else {
			c.reportLeniently(c.excused[id], narrowIt, "that reaches no danger that the base did not, so just see that it is meant")
		}
	}
}
