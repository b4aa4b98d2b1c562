package bypass

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// A Detour is a deny that a call goes around: the call is not denied, but does what the deny forbids.
type Detour struct {
	Deny    opencode.Rule
	Deed    string          // what the call does, as a clause
	Witness *report.Witness // of what a subagent can then do, if the call starts one
}

// Detours returns a finding for each deny that a call goes around. Its verdict v is not a deny.
func Detours(a *project.Agent, c toolcall.Call, v toolcall.Verdict) []report.Finding {
	d := &tracker{Scout: scoutOf(a.Project), actor: a}
	switch c.Tool {
	case "shell", "bash":
		d.command(c, v)
	case "grep":
		if file := argument(c, "path"); file != "" {
			d.through(search.PlainCall("read", file), "the grep tool shows "+text.Brief(file))
		}
	case "read", "edit", "write":
		if file, isLink := d.realPath(c.Subject()); isLink {
			d.through(search.PlainCall(c.Tool, file), fmt.Sprintf("%s is a link to %s", text.Brief(c.Subject()), text.Brief(file)))
		}
	case "subagent":
		d.subagent(c.Subject())
	}
	var findings []report.Finding
	for _, found := range d.found {
		kind := "deny"
		if found.Deny.Origin.BuiltIn {
			kind = "built-in deny"
		}
		findings = append(findings, report.Finding{
			ID:   project.ID(report.Detour, found.Deny.Agent, found.Deny.Action, found.Deny.Resource),
			Code: report.Detour, Severity: report.Warning,
			Message:  fmt.Sprintf("%s, which goes around the %s on %s", found.Deed, kind, DenyName(found.Deny)),
			Position: d.Position(found.Deny.Origin), Agents: []string{a.ID}, Witness: found.Witness,
		})
	}
	return findings
}

// A tracker collects the denies that one call goes around.
type tracker struct {
	*Scout
	actor *project.Agent
	found []Detour
}

// add keeps a detour, unless one around the same deny is known.
func (d *tracker) add(next Detour) {
	isSame := func(known Detour) bool {
		return known.Deny.Agent == next.Deny.Agent && known.Deny.Rule == next.Deny.Rule
	}
	if !slices.ContainsFunc(d.found, isSame) {
		d.found = append(d.found, next)
	}
}

// denier returns the rule or policy that denies a call, if one does.
func (d *tracker) denier(c toolcall.Call) (opencode.Rule, bool) {
	if effect, _ := d.actor.Evaluate(c); effect != rulespool.Deny {
		return opencode.Rule{}, false
	}
	deny := d.actor.DecidingRule(c)
	return deny, deny.Effect != 0
}

// through reports the deny that the plain call for the same work would meet.
func (d *tracker) through(plain toolcall.Call, deed string) {
	if deny, denied := d.denier(plain); denied {
		d.add(Detour{Deny: deny, Deed: deed})
	}
}

func (d *tracker) command(c toolcall.Call, v toolcall.Verdict) {
	command := c.Subject()
	commands := []string{command}
	var written []string // the simple commands, as the rules see them
	for _, step := range v.Steps {
		if step.Request.Action == "shell" {
			written = step.Request.Resources
		}
	}
	if d.shell.PowerShell {
		commands = written
	}
	aims := sync.OnceValue(func() []Aim { return d.denied(d.actor) })
	for _, command := range commands {
		for _, act := range d.shell.Acts(command, argument(c, "workdir")) {
			d.act(act, aims, written)
		}
	}
}

func (d *tracker) act(act route.Act, aims func() []Aim, written []string) {
	subject := text.Brief(act.Subject)
	switch act.Power {
	case route.Reads:
		d.through(search.PlainCall("read", act.Subject), "this reads "+subject)
		d.twin(act, aims(), written, "this reads "+subject)
	case route.Queries:
		d.twin(act, aims(), written, "this gives "+subject+" to a database")
	case route.Writes:
		d.through(search.PlainCall("edit", act.Subject), "this writes "+subject)
	case route.Fetches:
		d.through(search.PlainCall("webfetch", act.Subject), "this fetches "+subject)
	case route.Lists:
		if deny, denied := d.denier(search.PlainCall("read", act.Subject)); denied && deny.Action == project.ExternalDirectory {
			d.add(Detour{Deny: deny, Deed: "this looks at " + subject})
		}
	case route.Runs:
		if d.Spend(stepsPerGlance * len(aims())) {
			d.run(act, aims(), written)
		}
	}
}

// twin reports the deny on a command whose work an act does, as reading .env does that of "cat .env".
func (d *tracker) twin(act route.Act, aims []Aim, written []string, deed string) {
	if !d.Spend(stepsPerGlance * len(aims)) {
		return
	}
	for _, want := range aims {
		isExcepted := func(command string) bool { return d.isException(d.actor, want, route.Route{Command: command}) }
		if want.isTwin() && want.goal.Reached(act) && !slices.ContainsFunc(written, isExcepted) {
			d.add(Detour{Deny: want.Deny, Deed: deed})
			return
		}
	}
}

// run reports the deny that a program's start would meet if it were written plainly.
func (d *tracker) run(act route.Act, aims []Aim, written []string) {
	deed := "this runs " + text.Brief(act.Subject)
	isWritten := slices.Contains(written, act.Subject)
	var plain opencode.Rule
	if !isWritten || act.Wrapped { // otherwise the rules have seen it as it is
		plain = d.actor.Winner("shell", act.Subject)
	}
	if plain.Effect == rulespool.Deny && !search.IsCatchAll(plain.Resource) && !isWritten {
		d.add(Detour{Deny: plain, Deed: deed})
		return
	}
	for _, want := range aims {
		if want.action != "shell" || want.goal.IsAll() || !want.goal.Reached(act) {
			continue
		}
		r := route.Route{Command: act.Subject, Plain: want.goal.Plainly(act)}
		if want.Deny.Action == policy.ToolUse && !isWritten {
			r.Command = "" // that a policy matches it makes no exception
		}
		if !d.isException(d.actor, want, r) {
			d.add(Detour{Deny: want.Deny, Deed: deed})
			return
		}
	}
	// A deny of all else is only gone around by a wrapper whose rule does not name the command.
	program, _, _ := strings.Cut(act.Subject, " ")
	isNamed := func(resource string) bool {
		return strings.Contains(d.actor.Winner("shell", resource).Resource, program)
	}
	deniesAllElse := plain.Effect == rulespool.Deny && search.IsCatchAll(plain.Resource)
	if act.Wrapped && deniesAllElse && !slices.ContainsFunc(written, isNamed) {
		d.add(Detour{Deny: plain, Deed: deed})
	}
}

// subagent reports the denies that a subagent, or one that it starts, does not have.
func (d *tracker) subagent(id string) {
	top := d.actor
	aims := d.denied(top)
	if builtIn := top.Winner("edit", "notes.txt"); builtIn.Effect == rulespool.Deny && builtIn.Origin.BuiltIn {
		aims = append(aims, Aim{action: "edit", resource: "*", goal: d.goal("edit", "*"), atLeast: rulespool.Deny, Deny: builtIn})
	}
	child := top.Child(id)
	if child == nil {
		return
	}
	children := []*project.Agent{child}
	if d.Config.SubagentDepth() > 1 {
		for _, a := range top.Subagents() {
			if len(a.Via) > 1 && a.Via[0] == id {
				children = append(children, a)
			}
		}
	}
	for _, want := range aims {
		for _, child := range children {
			l, ok := d.subagentLeak(top, child, []Aim{want})
			if ok && len(d.found) < maxDenies {
				d.add(Detour{want.Deny, text.Word(id) + " has its own rules, so " + l.How(), l.Witness})
			}
		}
	}
}
