package bypass

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// This file says what a gap does, and how to close it.

// IsMinor reports whether a gap's calls ask first, need a file to be committed, or are probably meant to get through.
func (g *Gap) IsMinor() bool {
	return !isAllowed(g.Leaks[0]) || g.Leaks[0].route.IfCommitted || g.isDelegation()
}

// denies returns the first few denies that a gap undoes, and whether there are more.
func (g *Gap) denies() (denies []opencode.Rule, more bool) {
	for _, l := range g.Leaks {
		switch {
		case slices.Contains(denies, l.Aim.Deny):
		case len(denies) == maxDenies:
			return denies, true
		default:
			denies = append(denies, l.Aim.Deny)
		}
	}
	return denies, false
}

// Places returns where a gap is, and the other places that bear on it. A gap that no file opens is where its first deny is.
func (g *Gap) Places() (at opencode.Origin, related []report.Related) {
	p := g.Leaks[0].Actor.Project
	at = g.rule.Origin
	denies, _ := g.denies()
	if at.File == "" {
		at, denies = denies[0].Origin, denies[1:]
	}
	switch {
	case g.Code == report.ConfigGap: // it undoes them all
		return at, nil
	case g.Code == report.ToolGap && g.Leaks[0].way == byCommand:
		return at, append(undoneRemarks(p, denies), g.otherRules()...)
	}
	return at, undoneRemarks(p, denies)
}

func undoneRemarks(p *project.Project, denies []opencode.Rule) []report.Related {
	remarks := make([]report.Related, len(denies))
	for i, deny := range denies {
		remarks[i] = report.Related{Position: p.Position(deny.Origin), Message: "this deny is undone"}
	}
	return remarks
}

// otherRules points at the first few rules, beside its own, that share a gap.
func (g *Gap) otherRules() []report.Related {
	const most = 5
	var remarks []report.Related
	seen := []opencode.Rule{g.rule}
	for _, l := range g.Leaks {
		if len(remarks) < most && !slices.Contains(seen, l.rule) {
			remarks, seen = append(remarks, l.Remark()), append(seen, l.rule)
		}
	}
	return remarks
}

// undone names the denies that a gap undoes.
func (g *Gap) undone() string {
	denies, more := g.denies()
	var names []string
	for _, deny := range denies {
		if name := DenyName(deny); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if more {
		names = append(names, "others")
	}
	if len(names) == 1 {
		return "the deny on " + names[0]
	}
	return "the denies on " + text.List(names, "and")
}

// isDelegation reports whether a gap is probably meant: an agent that lacks a tool
// may start, by name, a subagent that reads or fetches.
func (g *Gap) isDelegation() bool {
	return g.Code == report.SubagentGap && !search.IsCatchAll(g.rule.Resource) && !slices.ContainsFunc(g.Leaks, func(l Leak) bool {
		return !search.IsCatchAll(l.Aim.Deny.Resource) || l.Aim.action == "edit" || l.Aim.action == "shell"
	})
}

// Explain says in a sentence what a gap lets through and how to close it. It also returns the mends, best first.
func (s *Scout) Explain(g *Gap) (message string, intents [][]opencode.Amendment) {
	first := g.Leaks[0]
	leaks := slices.DeleteFunc(slices.Clone(g.Leaks), func(l Leak) bool { return l.effect() > first.effect() })
	cause, remedy := first.How()+" despite "+g.undone(), ""
	switch g.Code {
	case report.OpenShell:
		if g.rule.Origin.BuiltIn {
			cause = "every command is allowed by default, so " + cause
		} else {
			cause = "this rule allows every command, so " + cause
		}
		remedy = `no deny holds beside that, so make shell "*" ask, and then allow a list of commands`
	case report.ShellGap:
		intents, remedy = s.mendShellGap(g, leaks)
	case report.SubagentGap:
		cause = "a subagent has its own rules, so " + cause
		intents, _ = s.Mend(leaks, true)
		remedy = "unless that is meant, keep " + text.Word(first.Actor.Top) + " from starting " + text.Few(startedBy(leaks))
	case report.ConfigGap:
		cause = first.How() + ", which undoes every deny, such as the one on " + DenyName(first.Aim.Deny)
		intents, remedy = s.Mend(leaks, false)
	default:
		intents, remedy = s.Mend(leaks, false)
	}
	return cause + "; " + remedy, intents
}

// mendShellGap is mend for the mildest leaks of a shell rule, which can also be narrowed or withdrawn.
func (s *Scout) mendShellGap(g *Gap, leaks []Leak) (intents [][]opencode.Amendment, remedy string) {
	if leaks[0].effect() == rulespool.Ask {
		return nil, "whoever answers a prompt must look for that, so deny what should never run"
	}
	if _, more := g.denies(); more {
		return withdrawals(g.rule), "narrow this allow, or make it ask"
	}
	for _, l := range leaks {
		leaks = append(leaks, s.siblings(l.Actor, g.rule, l)...)
	}
	intents, remedy = s.Mend(leaks, false)
	if intents != nil {
		return intents, "narrow this allow, or " + remedy
	}
	// No rule keeps a wrapper from everything, but one can keep it from something.
	particular := slices.DeleteFunc(leaks, func(l Leak) bool { return l.Aim.goal.IsAll() })
	partial, rules := s.Mend(particular, false)
	if len(particular) > 0 && partial != nil {
		remedy = "narrow this allow, or at least " + rules
	}
	return withdrawals(g.rule), remedy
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

// startedBy names the subagents through which the agent of the first leak has some leaks.
func startedBy(leaks []Leak) []string {
	var names []string
	for _, l := range leaks {
		name := text.Word(l.Actor.Via[0])
		if l.Actor.Top == leaks[0].Actor.Top && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
