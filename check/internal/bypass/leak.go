package bypass

import (
	"cmp"
	"slices"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
)

// An Aim is what a deny or a claim forbids, for one action.
type Aim struct {
	action, resource string
	goal             *route.Goal
	atLeast          rulespool.Effect // a milder effect is a leak
	Deny             opencode.Rule    // zero for a claim
	twinOf           string           // if the goal is a twin: the command whose work it does
}

// twins returns an aim for each twin of the aim's goal.
func (s *Scout) twins(want Aim) []Aim {
	var aims []Aim
	for _, twin := range s.goal(want.action, want.resource).Twins() {
		s.Spend(stepsPerRequest)
		want.goal, want.twinOf = twin.Goal, twin.Of
		aims = append(aims, want)
	}
	return aims
}

func (want Aim) isTwin() bool { return want.twinOf != "" }

// A Leak is a call that does what an aim forbids, and gets through.
type Leak struct {
	way     way
	Aim     Aim
	Actor   *project.Agent
	Witness *report.Witness
	rule    opencode.Rule // that lets it through; zero if no rule is asked
	route   route.Route   // if the way is byCommand or byRewriting through the shell
	server  string        // if the way is byServer
}

// effect counts the prompt for a subagent's start as one for the call.
func (l Leak) effect() rulespool.Effect { return max(l.Witness.Effect, l.Actor.Start) }

// A way is a kind of  The plainest comes first.
type way uint8

const (
	directly    way = iota + 1 // a call that the aim's own pattern names
	byCommand                  // a command that a shell rule lets through
	byGrep                     // the grep tool, which raises no read request
	byCd                       // a redirection on cd, which raises no request
	byLink                     // a path in the project that leads elsewhere
	byServer                   // an MCP server's tool
	byRewriting                // an edit of the configuration
	byMoving                   // opencode_session_move
)

// dropsRules reports whether the way leaves the rules behind, where the others go around one.
func (w way) dropsRules() bool { return w == byRewriting || w == byMoving }

// worst returns the first of the gravest leaks.
func worst(leaks []Leak) (Leak, bool) {
	if len(leaks) == 0 {
		return Leak{}, false
	}
	return slices.MinFunc(leaks, compareGravity), true
}

// compareGravity puts the mildest effect first, and then the leaks that do not depend on what was committed.
func compareGravity(a, b Leak) int {
	switch {
	case a.effect() != b.effect():
		return cmp.Compare(a.effect(), b.effect())
	case a.route.IfCommitted == b.route.IfCommitted:
		return 0
	case a.route.IfCommitted:
		return 1
	}
	return -1
}

// How says what gets through, as a clause.
func (l Leak) How() string {
	subject, outcome := text.Brief(l.Witness.Call().Subject()), " with no prompt"
	if l.Witness.Effect == rulespool.Ask {
		outcome = " after a prompt"
	}
	if len(l.Actor.Via) > 0 {
		outcome += " in the subagent " + text.Word(l.Actor.ID)
	}
	switch {
	case l.way == byMoving:
		return moveTool + " leaves these rules behind" + outcome
	case l.way == byRewriting && l.Witness.Tool == "shell":
		return subject + " rewrites the rules" + outcome
	case l.way == byRewriting:
		return "the rules can be rewritten in " + subject + outcome
	case l.way == byGrep:
		return "the grep tool shows " + text.Brief(l.Aim.goal.Samples[0]) + outcome
	case l.way == byLink && l.Aim.action == project.ExternalDirectory:
		return subject + " leads out of the project by a link, and is read" + outcome
	case l.way == byLink:
		return l.Witness.Call().String() + " follows a link to another path" + outcome
	case l.way == byServer:
		return "an MCP tool such as " + text.Word(l.Witness.Tool) + " runs" + outcome
	case l.route.IfCommitted:
		return subject + " shows any committed copy" + outcome
	case l.Witness.Tool == "shell":
		return subject + " runs" + outcome
	}
	return l.Witness.Call().String() + " goes through" + outcome
}

// Remark points at the rule that lets the leak through.
func (l Leak) Remark() report.Related {
	if l.rule.Action == "" {
		return report.Related{Message: "no rule is asked about " + l.Witness.Call().String()}
	}
	return l.Actor.Project.About(l.rule, "lets "+l.Witness.Call().String()+" through")
}

// DenyName names a rule or a policy by what it is about, for a sentence.
func DenyName(deny opencode.Rule) string {
	if search.IsCatchAll(deny.Action) && search.IsCatchAll(deny.Resource) {
		return "everything"
	}
	if deny.Action == policy.ToolUse {
		return text.Brief(deny.Resource)
	}
	return text.Word(deny.Action) + " " + text.Brief(deny.Resource)
}
