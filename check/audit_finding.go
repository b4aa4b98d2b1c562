package check

import (
	"fmt"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file turns a gap into a finding.

func (v *survey) finding(g *gap) Finding {
	first := g.leaks[0]
	f := Finding{ID: g.id, Code: g.code, Severity: Warning, Witness: v.witness(first.witness), Position: v.position(g.rule.Origin)}
	if first.effect() == rulespool.Ask || g.isDelegation() {
		f.Severity = Note
	}
	var denies []opencode.Rule
	for _, l := range g.leaks {
		f.Agents = append(f.Agents, l.actor.Agent)
		if len(denies) <= maxDenies && !slices.Contains(denies, l.aim.deny) {
			denies = append(denies, l.aim.deny)
		}
	}
	f.Agents = slices.Compact(slices.Sorted(slices.Values(f.Agents)))

	var names []string
	for i, deny := range denies[:min(len(denies), maxDenies)] {
		if name := denyName(deny); !slices.Contains(names, name) {
			names = append(names, name)
		}
		if i == 0 && f.Position.File == "" {
			f.Position = v.position(deny.Origin)
		} else if g.code != codeConfigGap {
			f.Related = append(f.Related, Related{v.position(deny.Origin), "this deny is undone"})
		}
	}
	if len(denies) > maxDenies {
		names = append(names, "others")
	}
	undone := "the deny on " + names[0]
	if len(names) > 1 {
		undone = "the denies on " + text.List(names, "and")
	}
	if g.code == codeToolGap && first.way == byCommand {
		f.Related = append(f.Related, v.otherRules(g)...)
	}
	f.Message, f.intents = v.explain(g, undone, len(denies) > maxDenies)
	return f
}

// otherRules points at the first few rules, beside its own, that share a gap.
func (v *survey) otherRules(g *gap) []Related {
	var related []Related
	seen := []opencode.Rule{g.rule}
	for _, l := range g.leaks {
		if len(related) < maxRelated && !slices.Contains(seen, l.rule) {
			related, seen = append(related, v.relatedLeak(l)), append(seen, l.rule)
		}
	}
	return related
}

// isDelegation reports whether a gap is probably meant: an agent that lacks a tool
// may start, by name, a subagent that reads or fetches.
func (g *gap) isDelegation() bool {
	return g.code == codeSubagentGap && !search.IsCatchAll(g.rule.Resource) && !slices.ContainsFunc(g.leaks, func(l leak) bool {
		return !search.IsCatchAll(l.aim.deny.Resource) || l.aim.action == "edit" || l.aim.action == "shell"
	})
}

func denyName(deny opencode.Rule) string {
	if search.IsCatchAll(deny.Action) && search.IsCatchAll(deny.Resource) {
		return "everything"
	}
	if deny.Action == policy.ToolUse {
		return text.Brief(deny.Resource)
	}
	return text.Word(deny.Action) + " " + text.Brief(deny.Resource)
}

// explain returns a gap's message and its mends. With many, it undoes more denies than were sought.
func (v *survey) explain(g *gap, undone string, many bool) (string, [][]opencode.Amendment) {
	first := g.leaks[0]
	leaks := slices.DeleteFunc(slices.Clone(g.leaks), func(l leak) bool { return l.effect() > first.effect() })
	switch {
	case g.code == codeOpenShell:
		cause := "this rule allows every command"
		if g.rule.Origin.BuiltIn {
			cause = "every command is allowed by default"
		}
		const remedy = `no deny holds beside that, so make shell "*" ask, and then allow a list of commands`
		return fmt.Sprintf("%s, so %s despite %s; %s", cause, first.how(), undone, remedy), nil
	case g.code == codeSubagentGap:
		return v.explainSubagents(leaks, undone)
	case g.code == codeConfigGap:
		intents, remedy := v.mend(leaks, false)
		return fmt.Sprintf("%s, which undoes every deny, such as the one on %s; %s", first.how(), denyName(first.aim.deny), remedy), intents
	case first.effect() == rulespool.Ask && g.code == codeShellGap:
		const remedy = "whoever answers a prompt must look for that, so deny what should never run"
		return fmt.Sprintf("%s despite %s; %s", first.how(), undone, remedy), nil
	case g.code == codeShellGap && many:
		return fmt.Sprintf("%s despite %s; narrow this allow, or make it ask", first.how(), undone), withdrawals(g.rule)
	case g.code == codeShellGap:
		for _, l := range leaks {
			leaks = append(leaks, v.siblings(l.actor, g.rule, l)...)
		}
	}
	intents, remedy := v.mend(leaks, false)
	if intents == nil && g.code == codeShellGap {
		// No rule keeps a wrapper from everything, but one can keep it from something.
		particular := slices.DeleteFunc(leaks, func(l leak) bool { return l.aim.goal.IsAll() })
		partial, rules := v.mend(particular, false)
		if len(particular) > 0 && partial != nil {
			remedy = "narrow this allow, or at least " + rules
		}
	}
	switch {
	case g.code != codeShellGap:
	case intents != nil:
		remedy = "narrow this allow, or " + remedy
	default:
		intents = withdrawals(g.rule)
	}
	return fmt.Sprintf("%s despite %s; %s", first.how(), undone, remedy), intents
}

// withdrawals returns the mends for an allow that no deny can make safe: to let it ask, or else to remove it.
func withdrawals(allow opencode.Rule) [][]opencode.Amendment {
	asking := allow.Rule
	asking.Effect = rulespool.Ask
	return [][]opencode.Amendment{
		{{Op: opencode.Replace, At: allow.Origin, Rules: []rulespool.Rule{asking}}},
		{{Op: opencode.Remove, At: allow.Origin}},
	}
}

func (v *survey) explainSubagents(leaks []leak, undone string) (string, [][]opencode.Amendment) {
	first := leaks[0]
	var children []string
	for _, l := range leaks {
		if name := text.Word(l.actor.Via[0]); l.actor.Agent == first.actor.Agent && !slices.Contains(children, name) {
			children = append(children, name)
		}
	}
	cause := fmt.Sprintf("a subagent has its own rules, so %s despite %s", first.how(), undone)
	remedy := fmt.Sprintf("unless that is meant, keep %s from starting %s", text.Word(first.actor.Agent), text.Few(children))
	intents, _ := v.mend(leaks, true)
	return cause + "; " + remedy, intents
}
