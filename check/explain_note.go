package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/search"
	"github.com/rulespool/rulespool/internal/action"
	"github.com/rulespool/rulespool/internal/policy"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/opencode"
	"github.com/rulespool/rulespool/toolcall"
)

// This file adds to an explanation what people may not expect.

func (e explainer) note(sentence string) { e.Notes = append(e.Notes, sentence) }

func (e explainer) sortDiagnostics() {
	for _, d := range e.project.Config.Diagnostics() {
		if e.bearsOnCall(d) {
			d.Origin.File = e.project.FileName(d.Origin.File)
			e.Diagnostics = append(e.Diagnostics, d)
		} else {
			e.OtherDiagnostics++
			e.Global = cmp.Or(e.Global, e.project.GlobalFolder(d.Origin.File))
		}
	}
}

func (e explainer) bearsOnCall(d opencode.Diagnostic) bool {
	switch {
	case d.Agent != "" && d.Agent != e.Agent:
		return false
	case d.Respelling.Text == policy.ToolUse:
		name, resource, _ := strings.Cut(d.Meant.Resource, ":")
		return e.wouldMeet(rulespool.Rule{Action: name, Resource: resource})
	case d.Meant != (rulespool.Rule{}):
		return e.wouldMeet(d.Meant)
	case d.Code == "plugin": // one note speaks for them all
		return false
	case d.Code == "retired-action": // the rule was meant for a tool that is gone
		return false
	case d.Severity >= opencode.Unseen || d.Agent != "":
		return true // rules are missing, and nobody knows which
	}
	place := Position{File: e.project.FileName(d.Origin.File), Line: d.Origin.Line}
	return slices.ContainsFunc(e.Reasons, func(r Reason) bool {
		return r.By != nil && r.By.Position.File == place.File && r.By.Position.Line == place.Line
	})
}

// wouldMeet reports whether a rule would match a resource of the call, or withhold its tool.
func (e explainer) wouldMeet(rule rulespool.Rule) bool {
	platform := e.project.Host.Platform
	tool, _ := action.Named(e.Verdict.Tool)
	if rule.Resource == "*" && rulespool.Match(rule.Action, cmp.Or(tool.Action, e.Verdict.Tool), platform) {
		return true
	}
	return slices.ContainsFunc(e.Reasons, func(r Reason) bool {
		return rulespool.Match(rule.Action, r.Action, platform) && rulespool.Match(rule.Resource, r.Resource, platform)
	})
}

// noteApprovals says what "always" would do, above all where it would not stop the prompt.
func (e explainer) noteApprovals() {
	if e.Decision.Effect != rulespool.Ask || e.Verdict.Tool != "question" && !slices.ContainsFunc(e.Verdict.Steps, saves) {
		return // a request that was given by hand does not say what it would save
	}
	snapshot := e.session.Snapshot()
	var saved []string
	for _, r := range e.Verdict.Approvals {
		saved = append(saved, text.Word(r.Action)+" "+text.Quote(r.Resource))
	}
	if saved != nil {
		e.note(`Answering "always" saves ` + text.List(saved, "and") + ".")
	}
	after := rulespool.Snapshot{Platform: snapshot.Platform, Saved: rulespool.NewLayer(e.Verdict.Approvals...)}
	for _, r := range e.Reasons {
		d, err := rulespool.Evaluate(after, rulespool.Request{Action: r.Action, Resources: []string{r.Resource}})
		if err == nil && r.Effect == rulespool.Ask && d.Effect == rulespool.Ask {
			e.note(`"Always" would not stop this prompt: nothing that it saves matches ` + text.Brief(r.Resource) + ".")
			break
		}
	}
}

func saves(step toolcall.Step) bool { return len(step.Request.Save) > 0 }

// noteSurprises says what people often expect to count, and does not.
func (e explainer) noteSurprises() {
	if e.Verdict.Fails != "" && e.Decision.Effect != rulespool.Deny {
		e.note("Once granted, the call fails: " + text.Line(e.Verdict.Fails) + ".")
	}
	if slices.ContainsFunc(e.Reasons, undoesDeny) {
		e.note("The last rule that matches wins, even over a deny that is more specific.")
	}
	if slices.ContainsFunc(e.Reasons, func(r Reason) bool { return r.Action == "grep" }) && e.Verdict.Outcome != toolcall.Withheld {
		e.note("A grep rule matches the search pattern, never the path. Read rules do not apply to grep.")
	}
	if slices.ContainsFunc(e.Reasons, func(r Reason) bool { return r.Action == "glob" }) && slices.ContainsFunc(e.agent.Rules().Rules, isGlobPath) {
		e.note("A glob rule matches the search pattern, never the folder that is searched.")
	}
	if found := e.project.AutoAccept(); len(found) > 0 && e.Decision.Effect == rulespool.Ask {
		e.note("Nobody will be asked, and the call runs: " + found[0].Position.String() + " answers every prompt with yes.")
	}
	if e.project.Config.HasPlugins() {
		e.notePlugins()
	}
	e.noteRulesFromAbove()
	e.noteWorktree()
	for name, value := range e.project.Host.Env {
		if e.project.Host.Platform == rulespool.Windows {
			name = strings.ToUpper(name)
		}
		if name == "OPENCODE_PERMISSION" && value != "" {
			e.note("OPENCODE_PERMISSION is set, but OpenCode " + rulespool.OpenCodeVersion + " ignores it.")
		}
	}
}

func isGlobPath(r opencode.Rule) bool { return r.Action == "glob" && strings.Contains(r.Resource, "/") }

func (e explainer) notePlugins() {
	code, _ := e.project.Config.Code() // without their names, the note still holds
	var names []string
	for _, c := range code {
		if c.Kind == opencode.Plugin {
			names = append(names, strings.TrimSpace(text.Line(c.Name)+" ("+e.project.Position(c.Origin).String()+")"))
		}
	}
	if names == nil {
		e.note("The project has plugins, which are code that can change any verdict.")
		return
	}
	e.note("A plugin is code that can change any verdict, and the project has " + text.Few(names) + ".")
}

// noteSilentCommand names the restriction whose pattern matches a command that no rule is asked about.
func (e explainer) noteSilentCommand(c toolcall.Call) {
	if c.Tool != "shell" || e.Verdict.Outcome != toolcall.NoRequest {
		return
	}
	if r := e.agent.Winner("shell", c.Subject()); r.Effect > rulespool.Allow && !search.IsCatchAll(r.Resource) {
		e.note(e.cited(r) + " matches the command's text, but is never asked.")
	}
}

// undoesDeny reports whether a broader rule of the agent has won over one of the user's own denies.
func undoesDeny(r Reason) bool {
	if r.By == nil || r.By.Source != FromAgent || r.Effect == rulespool.Deny {
		return false
	}
	return slices.ContainsFunc(r.Over, func(c Cited) bool {
		broader := c.Rule.Resource != r.By.Rule.Resource && rulespool.Match(r.By.Rule.Resource, c.Rule.Resource, rulespool.POSIX)
		return c.Source == FromAgent && c.Rule.Effect == rulespool.Deny && broader
	})
}
