package check

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/route"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/session"
	"github.com/rulespool/rulespool/toolcall"
)

const codeDetour Code = "detour"

// Detours returns a warning for each deny that a call goes around: the call is not
// denied, but does what the deny forbids. That is so for "git -C . push" beside a
// deny on "git push *", for "cat .env" beside one on reading that file, for a path
// that is a link to a denied one, and for the start of a looser subagent.
//
// A finding's position is that of the deny. The errors are those of
// [session.Session.Trace], the context's, and [rulespool.ErrLimit].
func Detours(ctx context.Context, s session.Session, c toolcall.Call) ([]Finding, error) {
	v, err := s.Trace(c)
	if err != nil {
		return nil, err
	}
	return detoursOf(ctx, s, c, v)
}

// detoursOf is [Detours] for a call whose verdict is known.
func detoursOf(ctx context.Context, s session.Session, c toolcall.Call, v toolcall.Verdict) ([]Finding, error) {
	if v.Decision.Effect == rulespool.Deny {
		return nil, nil
	}
	d := &detours{scout: newTarget(s.Project()).scout(ctx), actor: search.Actor{Session: s, Agent: s.Agent(), Start: rulespool.Allow}}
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
	if d.err != nil {
		return nil, d.err
	}
	return d.found, ctx.Err()
}

// detours collects the denies that one call goes around.
type detours struct {
	*scout
	actor search.Actor
	found []Finding
}

// add reports a deny once. What says what the call does.
func (d *detours) add(deny opencode.Rule, what string, w *Witness) {
	id := codeDetour.id(deny.Agent, deny.Action, deny.Resource)
	if slices.ContainsFunc(d.found, func(f Finding) bool { return f.ID == id }) {
		return
	}
	kind := "deny"
	if deny.Origin.BuiltIn {
		kind = "built-in deny"
	}
	d.found = append(d.found, Finding{
		ID: id, Code: codeDetour, Severity: Warning, Position: d.position(deny.Origin), Agents: []string{d.actor.Agent}, Witness: w,
		Message: fmt.Sprintf("%s, which goes around the %s on %s", what, kind, denyName(deny)),
	})
}

// denier returns the rule or policy that denies a call, if one does.
func (d *detours) denier(c toolcall.Call) (opencode.Rule, bool) {
	if !d.spend(search.StepsPerCall) {
		return opencode.Rule{}, false
	}
	decision, err := d.actor.Session.Evaluate(c)
	if err != nil || decision.Effect != rulespool.Deny {
		return opencode.Rule{}, false
	}
	return d.actor.DecidingRule(c)
}

// through reports the deny that the plain call for the same work would meet.
func (d *detours) through(plain toolcall.Call, what string) {
	if deny, denied := d.denier(plain); denied {
		d.add(deny, what, nil)
	}
}

func (d *detours) command(c toolcall.Call, v toolcall.Verdict) {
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
	aims := sync.OnceValue(func() []aim { return d.denied(d.actor) })
	for _, command := range commands {
		for _, act := range d.shell.Acts(command, argument(c, "workdir")) {
			d.act(act, aims, written)
		}
	}
}

func (d *detours) act(act route.Act, aims func() []aim, written []string) {
	subject := text.Brief(act.Subject)
	switch act.Power {
	case route.Reads:
		d.through(search.PlainCall("read", act.Subject), "this reads "+subject)
	case route.Writes:
		d.through(search.PlainCall("edit", act.Subject), "this writes "+subject)
	case route.Fetches:
		d.through(search.PlainCall("webfetch", act.Subject), "this fetches "+subject)
	case route.Lists:
		if deny, denied := d.denier(search.PlainCall("read", act.Subject)); denied && deny.Action == search.ExternalDirectory {
			d.add(deny, "this looks at "+subject, nil)
		}
	case route.Runs:
		if d.spend(stepsPerGlance * len(aims())) {
			d.run(act, aims(), written)
		}
	}
}

// run reports the deny that a program's start would meet if it were written plainly.
func (d *detours) run(act route.Act, aims []aim, written []string) {
	what := "this runs " + text.Brief(act.Subject)
	isWritten := slices.Contains(written, act.Subject)
	var plain opencode.Rule
	if !isWritten || act.Wrapped { // otherwise the rules have seen it as it is
		plain = d.winner(d.actor, "shell", act.Subject)
	}
	if plain.Effect == rulespool.Deny && !search.IsCatchAll(plain.Resource) && !isWritten {
		d.add(plain, what, nil)
		return
	}
	for _, want := range aims {
		if want.action != "shell" || want.goal.IsAll() || !want.goal.Reached(act) {
			continue
		}
		r := route.Route{Command: act.Subject, Plain: want.goal.Plainly(act)}
		if want.deny.Action == policy.ToolUse && !isWritten {
			r.Command = "" // that a policy matches it makes no exception
		}
		if !d.isException(d.actor, want, r) {
			d.add(want.deny, what, nil)
			return
		}
	}
	// A deny of all else is only gone around by a wrapper whose rule does not name the command.
	program, _, _ := strings.Cut(act.Subject, " ")
	isNamed := func(resource string) bool {
		return strings.Contains(d.winner(d.actor, "shell", resource).Resource, program)
	}
	if act.Wrapped && plain.Effect == rulespool.Deny && search.IsCatchAll(plain.Resource) && !slices.ContainsFunc(written, isNamed) {
		d.add(plain, what, nil)
	}
}

// subagent reports the denies that a subagent, or one that it starts, does not have.
func (d *detours) subagent(id string) {
	top := d.actor
	top.Session = top.Session.WithSaved(rulespool.EmptyLayer())
	aims := d.denied(top)
	if builtIn := d.winner(top, "edit", "notes.txt"); builtIn.Effect == rulespool.Deny && builtIn.Origin.BuiltIn {
		aims = append(aims, aim{"edit", "*", d.goal("edit", "*"), rulespool.Deny, builtIn})
	}
	child, ok := top.Child(id)
	if !ok {
		return
	}
	children := []search.Actor{child}
	if d.Project.SubagentDepth() > 1 {
		children = append(children, slices.DeleteFunc(d.subagents(top), func(a search.Actor) bool { return len(a.Via) < 2 || a.Via[0] != id })...)
	}
	for _, want := range aims {
		for _, child := range children {
			l, ok := d.subagentLeak(top, child, []aim{want})
			if ok && len(d.found) < maxDenies {
				d.add(want.deny, fmt.Sprintf("%s has its own rules, so %s", text.Word(id), l.how()), d.witness(l.witness))
			}
		}
	}
}
