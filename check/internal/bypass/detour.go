package bypass

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// Detours returns a finding for each restriction that a call goes around: it does what that is about, and gets a milder verdict.
func Detours(a *project.Agent, c toolcall.Call, v toolcall.Verdict) []report.Finding {
	d := &detours{agent: a, effect: v.Decision.Effect}
	switch c.Tool {
	case "shell", "bash":
		d.command(c, v)
	case "grep":
		if file := argument(c, "path"); file != "" {
			d.like(search.PlainCall("read", file), "the grep tool shows "+text.Brief(file))
		}
	case "read", "edit", "write":
		if file, isLink := realPath(a.Project, c.Subject()); isLink {
			d.like(search.PlainCall(c.Tool, file), fmt.Sprintf("%s is a link to %s", text.Brief(c.Subject()), text.Brief(file)))
		}
	case "subagent":
		d.subagent(c.Subject())
	}
	return d.findings
}

// detours gathers the findings of one call.
type detours struct {
	agent    *project.Agent
	effect   rulespool.Effect // of the call
	findings []report.Finding
}

// add reports that the call does something which a rule is stricter about, and whether it is.
func (d *detours) add(rule opencode.Rule, does string, w *report.Witness) bool {
	if !search.IsRestriction(rule.Rule) || rule.Effect <= d.effect && w == nil {
		return false
	}
	id := project.ID(report.Detour, rule.Agent, rule.Action, rule.Resource)
	if !slices.ContainsFunc(d.findings, func(f report.Finding) bool { return f.ID == id }) {
		d.findings = append(d.findings, report.Finding{
			ID: id, Code: report.Detour, Severity: report.Warning, Message: does + ", which goes around " + restrictionName(rule),
			Position: d.agent.Project.Position(rule.Origin), Agents: []string{d.agent.ID}, Witness: w,
		})
	}
	return true
}

// like reports the restriction that the plain call for the same work would meet.
func (d *detours) like(plain toolcall.Call, does string) {
	d.add(d.agent.DecidingRule(plain), does, nil)
}

func (d *detours) command(c toolcall.Call, v toolcall.Verdict) {
	var written []string // the simple commands, as the rules see them
	for _, step := range v.Steps {
		if step.Request.Action == "shell" {
			written = step.Request.Resources
		}
	}
	t, commands := tableOf(d.agent.Project), []string{c.Subject()}
	if t.PowerShell {
		commands = written
	}
	located := func(file string) string {
		if file = strings.Replace(file, "$HOME/", "~/", 1); project.IsAbsolute(file) || file[0] == '~' {
			return file
		}
		return path.Join(argument(c, "workdir"), file)
	}
	for _, command := range commands {
		e := t.Read(command)
		for _, in := range e.Runs {
			d.run(in, written)
		}
		for _, file := range slices.Concat(e.Reads, e.Committed) {
			d.like(search.PlainCall("read", located(file)), "this reads "+text.Brief(file))
			d.shows(file, written)
		}
		for _, file := range e.Writes {
			d.like(search.PlainCall("edit", located(file)), "this writes "+text.Brief(file))
		}
		for _, address := range e.Fetches {
			d.like(search.PlainCall("webfetch", address), "this fetches "+text.Brief(address))
		}
		for _, file := range e.Lists {
			if rule := d.agent.DecidingRule(search.PlainCall("read", located(file))); rule.Action == project.ExternalDirectory {
				d.add(rule, "this looks at "+text.Brief(file), nil)
			}
		}
	}
}

// shows reports a restriction such as "cat .env", which is about a file that another program shows.
func (d *detours) shows(file string, written []string) {
	for _, r := range restrictionsOf(d.agent) {
		isExcepted := slices.ContainsFunc(written, func(command string) bool { return d.agent.Project.Matches(r.Resource, command) })
		if r.target != nil && !isExcepted && slices.Contains(r.target.Files(), file) {
			d.add(r.Rule, "this reads "+text.Brief(file), nil)
		}
	}
}

// run reports the restriction that a program's start would meet if it were written plainly.
func (d *detours) run(in program.Invocation, written []string) {
	a, does := d.agent, "this runs "+text.Brief(in.Written)
	plain := a.Winner("shell", in.Text)
	if in.Inert || !search.IsCatchAll(plain.Resource) && d.add(plain, does, nil) {
		return
	}
	for _, r := range restrictionsOf(a) {
		// What its pattern matches, and a later rule decides, is an exception. A policy has none.
		if r.target == nil || a.Project.Matches(r.Resource, in.Text) && r.Rule.Action != policy.ToolUse {
			continue
		}
		isTwin := slices.ContainsFunc(r.twins, func(twin program.Twin) bool { return twin.Covers(in) })
		if (r.target.Covers(in) || isTwin) && d.add(r.Rule, does, nil) {
			return
		}
	}
	// A deny of all else is only gone around by a wrapper whose rule does not name the program.
	word, _, _ := strings.Cut(in.Name, " ")
	isNamed := func(command string) bool { return strings.Contains(a.Winner("shell", command).Resource, word) }
	if in.Wrapped && !slices.ContainsFunc(written, isNamed) {
		d.add(plain, does, nil)
	}
}

// subagent reports the restrictions that a subagent, or one that it starts, does not have.
func (d *detours) subagent(id string) {
	a := d.agent
	restrictions := restrictionsOf(a)
	if builtIn := a.Winner("edit", "notes.txt"); builtIn.Effect == rulespool.Deny && builtIn.Origin.BuiltIn {
		r := restrictionOf(a.Project, "edit", "*", rulespool.Deny)
		r.Rule = builtIn
		restrictions = append(slices.Clip(restrictions), r)
	}
	child := a.Child(id)
	if child == nil {
		return
	}
	children := []*project.Agent{child}
	if a.Project.Config.SubagentDepth() > 1 {
		children = append(children, slices.DeleteFunc(a.Subagents(), func(s *project.Agent) bool { return len(s.Via) == 1 || s.Via[0] != id })...)
	}
	for _, r := range restrictions {
		if found := bySubagents(a, children, []*Restriction{r}); len(found) > 0 && len(d.findings) < mostNamed {
			d.add(r.Rule, text.Word(id)+" has its own rules, so "+found[0].how(), found[0].Witness)
		}
	}
}
