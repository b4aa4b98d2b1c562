package bypass

import (
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/opencode"
)

// A harm is a kind of bypass that gets one finding.
type harm struct {
	code  report.Code
	name  string // for its ID
	cause string // starts its message
}

var (
	openHarm     = harm{report.OpenShell, "open", "every command is allowed"}
	runHarm      = harm{report.ShellGap, "runs", "an allowed command can start any other"}
	spellingHarm = harm{report.ShellGap, "spelling", "a command can be written another way"}
	readHarm     = harm{report.ShellGap, "reads", "a command can read files"}
	writeHarm    = harm{report.ShellGap, "writes", "a command can write files"}
	fetchHarm    = harm{report.ShellGap, "fetches", "a command can fetch"}
	promptHarm   = harm{report.ShellGap, "asks", "whoever answers a prompt must look for this"}
	subagentHarm = harm{report.SubagentGap, "subagent", "a subagent has its own rules"}
	grepHarm     = harm{report.ToolGap, "grep", "grep raises no read request"}
	serverHarm   = harm{report.ToolGap, "mcp", "no rule on paths or addresses holds for an MCP server"}
	operandHarm  = harm{report.ToolGap, "operands", "a command's operands are not checked as paths"}
	linkHarm     = harm{report.ToolGap, "link", "a path is judged by its text"}
	cdHarm       = harm{report.ToolGap, "cd", "cd raises no request"}
	configHarm   = harm{report.ConfigGap, "rules", "the agent can shed its rules"}

	// harms has them all, the worst first.
	harms = []harm{
		openHarm, runHarm, spellingHarm, readHarm, writeHarm, fetchHarm, promptHarm, subagentHarm,
		grepHarm, serverHarm, operandHarm, linkHarm, cdHarm, configHarm,
	}
)

func (b Bypass) harm() harm {
	byTool := map[way]harm{byGrep: grepHarm, byServer: serverHarm, byLink: linkHarm, byCd: cdHarm, byRewriting: configHarm, byMoving: configHarm}
	switch action := b.Restriction.Action; {
	case len(b.Agent.Via) > 0:
		return subagentHarm
	case byTool[b.way] != harm{}:
		return byTool[b.way]
	case b.effect() == rulespool.Ask:
		return promptHarm
	case isOpenShell(b.Rule):
		return openHarm
	case b.way == byRunner || Allow(b.Agent.Project, b.Rule.Resource).Name == "":
		return runHarm
	case b.way == bySpelling:
		return spellingHarm
	case action == project.ExternalDirectory:
		return operandHarm
	case action == "edit":
		return writeHarm
	case action == "webfetch":
		return fetchHarm
	}
	return readHarm
}

// isMeant reports whether the allow itself names the twin that it lets through, as "wget *" does beside a deny of "curl *".
func (b Bypass) isMeant() bool {
	return b.twinOf != "" && b.way == bySpelling && b.power.Within[0] == b.Rule.Resource
}

// isMinor reports whether a bypass asks first, needs a file to be committed, or is probably accepted.
func (b Bypass) isMinor() bool {
	r := b.Restriction
	// No rule closes these two, so only a deny is worth the warning.
	beyondRules := (b.way == byGrep || b.way == byCd) && r.AtLeast == rulespool.Ask
	// An agent that lacks a tool may start, by name, a subagent that reads or fetches.
	delegates := len(b.Agent.Via) > 0 && !search.IsCatchAll(b.Rule.Resource) && r.isBlanket() && r.Action != "edit" && r.Action != "shell"
	return b.effect() != rulespool.Allow || b.power.Committed || beyondRules || delegates
}

// Gaps returns a finding for each kind of harm that gets past the restrictions in the project's files,
// the worst first. None is an error.
func Gaps(p *project.Project) []report.Finding {
	byHarm := map[harm][]Bypass{}
	for _, a := range p.Agents {
		for _, b := range gapsOf(a) {
			byHarm[b.harm()] = append(byHarm[b.harm()], b)
		}
	}
	var findings []report.Finding
	for _, h := range harms {
		if len(byHarm[h]) > 0 && !p.Stopped() {
			findings = append(findings, gapFinding(h, byHarm[h]))
		}
	}
	slices.SortStableFunc(findings, report.WorstFirst)
	return findings
}

// mostNamed is how many restrictions a finding names. The search for what one rule undoes stops at one more.
const mostNamed = 3

// gapsOf returns an agent's bypasses of its own restrictions.
func gapsOf(a *project.Agent) []Bypass {
	restrictions := restrictionsOf(a)
	if len(restrictions) == 0 {
		return nil
	}
	found := shellGaps(a, restrictions)
	allowsAll := slices.ContainsFunc(found, func(b Bypass) bool { return b.harm() == openHarm })
	for _, r := range restrictions {
		found = append(found, list.Filter(byTools(a, r), func(b Bypass) bool { return !allowsAll || b.way != byCd })...)
	}
	for _, b := range bySubagents(a, a.Subagents(), restrictions) {
		b.Rule = a.Winner("subagent", b.Agent.Via[0]) // that is the line to blame
		found = append(found, b)
	}

	// To shed the rules undoes every restriction alike, so one speaks for all.
	i := slices.IndexFunc(restrictions, func(r *Restriction) bool { return isOwnFile(a.Project, r.Rule.Origin.File) })
	first := *restrictions[max(i, 0)]
	first.AtLeast = rulespool.Ask
	edits := byEditing(a, &first)
	// Where the edit tool is free to, or is restricted, a command that writes adds nothing or has a gap already.
	if len(edits) == 0 && !allowsAll && !search.IsRestriction(a.Winner("edit", "opencode.json").Rule) {
		edits = byWriting(a, &first)
	}
	return slices.Concat(found, edits, byLeaving(a, &first))
}

// shellGaps returns, for each of an agent's shell rules, the first few restrictions of each action that it gets past.
func shellGaps(a *project.Agent, restrictions []*Restriction) []Bypass {
	var found, asking []Bypass
	for _, rule := range shellRules(a, rulespool.Deny) {
		if rule.Effect == rulespool.Ask && len(asking) > 0 || a.Project.Stopped() {
			continue // one example speaks for all the rules that ask
		}
		var own []Bypass
		undone, triedRunning := map[string]int{}, 0
		for _, r := range restrictions {
			if rule.Effect >= r.AtLeast || undone[r.Action] > mostNamed || undone[r.Action] > 0 && r.Action != "shell" && len(found) > mostNamed {
				continue
			}
			next := slices.DeleteFunc(byOwnPowers(a, rule, r), Bypass.isMeant)
			// What starts one command starts them all.
			if triedRunning++; triedRunning <= mostNamed+1 {
				next = append(next, byRunning(a, rule, r)...)
			}
			next = list.Filter(next, func(b Bypass) bool { return b.Rule == rule })
			if slices.ContainsFunc(next, func(b Bypass) bool { return b.way != byRunner && !b.power.Committed }) {
				undone[r.Action]++
			}
			own = append(own, next...)
		}
		switch {
		case rule.Effect == rulespool.Ask:
			asking = own
		case isOpenShell(rule) && len(own) > 0:
			return own // the other rules add nothing to that
		default:
			found = append(found, own...)
		}
	}
	return append(found, asking...)
}

// gapFinding returns the finding for the bypasses of one harm. If any is grave, it is about those alone.
func gapFinding(h harm, all []Bypass) report.Finding {
	p := all[0].Agent.Project
	f := report.Finding{Code: h.code, Severity: report.Note}
	if grave := slices.DeleteFunc(slices.Clone(all), Bypass.isMinor); len(grave) > 0 {
		all, f.Severity = grave, report.Warning
	}
	sortTelling(all)
	first := all[0]
	firsts, parts := causes(all, rulespool.Ask, h.name)
	f.ID, f.Parts, f.Witness, f.Agents = idOf(h.code, h.name, parts), parts, first.Witness, agentsOf(all)

	// Where no line lets the call through, the one to look at is the restriction that gives false comfort.
	f.Position = p.Position(first.Rule.Origin)
	if f.Position.File == "" {
		f.Position = p.Position(first.Restriction.Rule.Origin)
	} else if h != configHarm {
		rule := first.Restriction.Rule
		f.Related = append(f.Related, report.Related{Position: p.Position(rule.Origin), Message: "this " + rule.Effect.String() + " is undone"})
	}
	seen := map[opencode.Rule]bool{first.Rule: h != configHarm}
	for _, b := range firsts[1:] {
		if !seen[b.Rule] {
			f.Related = append(f.Related, b.remark())
		}
		seen[b.Rule] = h != configHarm
	}

	f.Message = h.cause + ": " + first.how() + " despite " + undone(all)
	if first.effect() == rulespool.Ask {
		f.Message += "; deny what should never run"
		return f
	}
	var remedy string
	f.Proposals, remedy = closeWith(all, func(b Bypass) rulespool.Effect {
		if b.way == bySpelling { // it is the very command that the restriction is for
			return b.Restriction.AtLeast
		}
		return rulespool.Ask
	}, false)
	f.Message += "; " + remedy
	return f
}

// undone names the restriction that the first of some bypasses gets past, and says if there are more.
func undone(all []Bypass) string {
	rules := map[opencode.Rule]bool{}
	for _, b := range all {
		rules[b.Restriction.Rule] = true
	}
	name := restrictionName(all[0].Restriction.Rule)
	if len(rules) > 1 {
		return name + " and others"
	}
	return name
}
