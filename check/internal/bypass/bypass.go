package bypass

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Bypass is a call that does what a restriction is about, and gets through.
type Bypass struct {
	Restriction *Restriction
	Agent       *project.Agent // that makes the call
	Witness     *report.Witness
	Rule        opencode.Rule // that lets it through; zero if no rule is asked

	way way
	// power has the patterns that close it, for rules of the action closedBy. Without any, no rule does.
	power    program.Power
	closedBy string
	twinOf   string // the command whose work it does, if it is not the restriction's own
}

// A way is a kind of bypass. The plainest comes first.
type way uint8

const (
	directly    way = iota + 1 // a call that the restriction itself names
	bySpelling                 // the same command, written otherwise
	byProgram                  // a command that reads, writes or fetches, or that reaches a danger
	byRunner                   // a command that starts any other
	byGrep                     // the grep tool, which raises no read request
	byServer                   // an MCP server's tool
	byLink                     // a path in the project that leads elsewhere
	byRedirect                 // ">" on an allowed command
	byCd                       // ">" on cd, which raises no request
	byRewriting                // an edit of the configuration
	byMoving                   // opencode_session_move
)

// effect counts the prompt for a subagent's start as one for the call.
func (b Bypass) effect() rulespool.Effect { return max(b.Witness.Effect, b.Agent.Start) }

// isSure reports whether the call does the restricted thing itself, whatever git has recorded.
func (b Bypass) isSure() bool { return b.twinOf == "" && !b.power.Committed }

// sortTelling puts first the bypass that best shows the harm.
func sortTelling(all []Bypass) {
	last := func(is bool) int {
		if is {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(all, func(a, b Bypass) int {
		return cmp.Or(
			last(a.way >= byRewriting)-last(b.way >= byRewriting), // those only make the harm possible
			cmp.Compare(a.effect(), b.effect()),
			last(!a.isSure())-last(!b.isSure()),
			cmp.Compare(a.way, b.way),
			last(a.Restriction.isBlanket())-last(b.Restriction.isBlanket()),
			cmp.Compare(a.power.By, b.power.By),
			last(!a.power.Authors && a.way == byRedirect)-last(!b.power.Authors && b.way == byRedirect),
			cmp.Compare(len(a.Agent.Via), len(b.Agent.Via)),
		)
	})
}

// try returns a call as a bypass, and whether the agent's session gives it less than the restriction wants.
func try(a *project.Agent, r *Restriction, how way, c toolcall.Call) (Bypass, bool) {
	b := Bypass{Restriction: r, Agent: a, Witness: a.Confirm(c), way: how}
	if b.Witness == nil || b.Witness.Effect >= r.AtLeast {
		return b, false
	}
	requests, _ := a.Requests(c) // they were just decided
	if n := len(requests); n > 0 {
		b.Rule = a.Winner(requests[n-1].Action, requests[n-1].Resources[0])
	}
	return b, true
}

// closable returns the bypass with the patterns of an action's rules that close it.
func (b Bypass) closable(action string, patterns ...string) Bypass {
	b.closedBy, b.power.Asks, b.power.Within = action, patterns, patterns
	return b
}

// how says what gets through, as a clause.
func (b Bypass) how() string {
	call := b.Witness.Call()
	subject, outcome := text.Brief(call.Subject()), " with no prompt"
	if b.Witness.Effect == rulespool.Ask {
		outcome = " after a prompt"
	}
	if len(b.Agent.Via) > 0 {
		outcome += " in the subagent " + text.Word(b.Agent.ID)
	}
	switch {
	case b.way == byMoving:
		return moveTool + " leaves these rules behind" + outcome
	case b.way == byRewriting && call.Tool == "shell":
		return subject + " rewrites the rules" + outcome
	case b.way == byRewriting:
		return "the rules can be rewritten in " + subject + outcome
	case b.way == byGrep:
		return "the grep tool shows " + text.Brief(argument(call, "path")) + outcome
	case b.way == byLink:
		return call.String() + " follows a link to another path" + outcome
	case b.way == byServer:
		return "an MCP tool such as " + text.Word(call.Tool) + " runs" + outcome
	case b.power.Committed:
		return subject + " shows any committed copy" + outcome
	case call.Tool == "shell":
		return subject + " runs" + outcome
	}
	return call.String() + " goes through" + outcome
}

// remark points at the rule that lets the call through.
func (b Bypass) remark() report.Related {
	if b.Rule.Action == "" {
		return report.Related{Message: "no rule is asked about " + b.Witness.Call().String()}
	}
	return b.Agent.Project.About(b.Rule, "lets "+b.Witness.Call().String()+" through")
}

// causes returns the first bypass for each rule and way, with a part of a finding for each. Key says which finding.
func causes(all []Bypass, meant rulespool.Effect, key string) (firsts []Bypass, parts []report.Part) {
	type cause struct {
		rule opencode.Rule
		way  way
	}
	index := map[cause]int{}
	for _, b := range all {
		i, seen := index[cause{b.Rule, b.way}]
		if !seen {
			i = len(firsts)
			index[cause{b.Rule, b.way}] = i
			part := partOf(b.Agent.Project, key, b.Rule, wayNames[b.way])
			part.Witness, part.Meant = b.Witness, meant
			firsts, parts = append(firsts, b), append(parts, part)
		}
		parts[i].Stays = parts[i].Stays || b.obstacle() != ""
	}
	return firsts, parts
}

// wayNames are part of IDs.
var wayNames = map[way]string{
	directly: "call", bySpelling: "spelling", byProgram: "program", byRunner: "runner", byGrep: "grep", byServer: "mcp",
	byLink: "link", byRedirect: "redirection", byCd: "cd", byRewriting: "edit", byMoving: "move",
}

func partOf(p *project.Project, key string, r opencode.Rule, how string) report.Part {
	id := project.ID("part", key, r.Agent, p.AsWritten(r.Rule).String(), how)
	return report.Part{ID: id, Content: id}
}

// idOf returns the ID of a finding. It covers the parts, so that a waiver accepts only the rules that were reviewed.
func idOf(code report.Code, key string, parts []report.Part) string {
	var ids []string
	for _, part := range parts {
		ids = append(ids, part.ID)
	}
	slices.Sort(ids)
	return project.ID(code, append([]string{key}, slices.Compact(ids)...)...)
}

func agentsOf(all []Bypass) []string {
	seen := map[string]bool{}
	var ids []string
	for _, b := range all {
		if !seen[b.Agent.Top] {
			seen[b.Agent.Top] = true
			ids = append(ids, b.Agent.Top)
		}
	}
	slices.Sort(ids)
	return ids
}
