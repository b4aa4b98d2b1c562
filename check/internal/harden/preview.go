package harden

import (
	"slices"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/check/internal/bypass"
	"github.com/rulespool/rulespool/check/internal/fix"
	"github.com/rulespool/rulespool/check/internal/list"
	"github.com/rulespool/rulespool/check/internal/program"
	"github.com/rulespool/rulespool/check/internal/project"
	"github.com/rulespool/rulespool/check/report"
	"github.com/rulespool/rulespool/internal/text"
	"github.com/rulespool/rulespool/toolcall"
)

// A Result is a draft with the edits, and what they do.
type Result struct {
	Draft   *fix.Draft
	Dangers []report.Danger  // after the edits
	Left    []report.Finding // the dangers that were to ask, and do not
	Changes []report.Change  // of everyday commands
	Preview []report.Section // all this, for people
}

// usual are commands that agents often run, and that a short list of allows leaves out.
var usual = []string{
	"git push", "git checkout main", "git rebase main", "npm install", "rm -r build", "mv a b", "mkdir build",
	"sed -i s/a/b/ notes.txt", "python3 script.py", "curl https://example.com/", "cat .env",
}

// result says what the edits that lead to a draft do, by asking the same search as an audit does.
func (h *hardener) result(before, after *fix.Draft) Result {
	was, now := before.Project(), after.Project()
	r := Result{Draft: after, Dangers: bypass.Dangers(now)}
	rows := [][]string{{"danger", "now", "after", "for example"}}
	for i, old := range bypass.Dangers(was) {
		d := r.Dangers[i]
		row := []string{d.Name, report.Verb(old.Effect), report.Verb(d.Effect), old.Example()}
		if d.Effect == rulespool.Allow {
			row[3] = d.Example()
		}
		if !h.closes(d) {
			row[2] += " (kept)"
		}
		rows = append(rows, row)
	}
	for _, p := range after.Folders {
		if p == now {
			r.Left = append(r.Left, h.left(p, r.Dangers)...)
		} else if p.Nested && len(h.unedited) > 0 {
			r.Left = append(r.Left, h.left(p, bypass.Dangers(p))...)
			p.Release()
		}
	}

	var runs, stopped []string
	for _, command := range commandsOf(was, h.guides[0]) {
		change, ran := changeOf(was, now, toolcall.Command(command))
		switch {
		case !ran:
		case change.Witness.Effect == rulespool.Allow:
			isShorter := func(shown string) bool { return strings.HasPrefix(command, shown+" ") }
			if !slices.ContainsFunc(runs, isShorter) {
				runs = append(runs, command)
			}
		case slices.ContainsFunc(runs, func(shown string) bool { return strings.HasPrefix(shown, command+" ") }):
			stopped = append(stopped, command+" ...")
		default:
			r.Changes, stopped = append(r.Changes, change), append(stopped, command)
		}
	}
	r.Preview = []report.Section{{Rows: rows}}
	r.say("Runs as before: ", runs)
	r.say("No longer runs unasked: ", stopped)
	r.say("Still allowed, though RuleSpool does not know what it can do: ", unknownAllows(now))
	r.Preview = append(r.Preview, report.Section{Text: "Rules are a guard rail, and no sandbox. Still possible with no prompt: whatever " +
		`the project's own tests and scripts do, the grep tool, a search through a folder, and "cd . > FILE".`})
	return r
}

func (r *Result) say(lead string, items []string) {
	const most = 40
	for i, item := range items {
		items[i] = text.Word(item)
	}
	if len(items) > 0 {
		r.Preview = append(r.Preview, report.Section{Text: lead + text.First(most, items) + "."})
	}
}

func (h *hardener) closes(d report.Danger) bool {
	danger, _ := program.ParseDanger(d.Name)
	return h.dangers&danger != 0
}

// left returns a finding for each danger that was to ask, and still runs.
func (h *hardener) left(p *project.Project, dangers []report.Danger) (findings []report.Finding) {
	for _, d := range dangers {
		// Whatever runs any command reaches the rest.
		if d.Effect != rulespool.Allow || !h.closes(d) || h.dangers&program.AnyCommand == 0 && dangers[0].Effect == rulespool.Allow {
			continue
		}
		f := report.Finding{
			ID: project.ID(report.Unhardened, d.Name), Code: report.Unhardened, Severity: report.Error,
			Position: d.Position, Agents: d.Agents, Witness: d.Witness,
			Message: "the danger " + d.Name + " still runs with no prompt; change this rule by hand, or give -keep " + d.Name,
		}
		for _, reason := range h.unedited {
			fix.Leave(&f, reason.Error())
		}
		findings = append(findings, f)
	}
	return p.Portable(findings)
}

// commandsOf returns everyday commands, and one for each shell allow that a project has.
func commandsOf(p *project.Project, g *guide) []string {
	var commands []string
	for _, l := range g.everyday() {
		commands = append(commands, strings.TrimRight(l.pattern, " *"))
	}
	commands = append(commands, usual...)
	for _, r := range p.Config.Written() {
		if command := strings.TrimRight(r.Resource, " *"); r.Action == "shell" && r.Effect == rulespool.Allow && command != "" && !isWild(command) {
			commands = append(commands, command)
		}
	}
	return list.AppendNew(nil, commands...)
}

// changeOf returns what becomes of a call for the first agent that ran it with no prompt, if any did.
func changeOf(was, now *project.Project, c toolcall.Call) (report.Change, bool) {
	i := slices.IndexFunc(was.Agents, func(a *project.Agent) bool { return a.Effect(c) == rulespool.Allow })
	if i < 0 {
		return report.Change{}, false
	}
	a := now.Agent(was.Agents[i].ID)
	return report.Change{Before: rulespool.Allow, Witness: *a.Witness(c, a.Effect(c))}, true
}

// unknownAllows returns the shell allows for programs that have no row in the table.
func unknownAllows(p *project.Project) (patterns []string) {
	for _, r := range p.Config.Written() {
		if r.Action == "shell" && r.Effect == rulespool.Allow && !bypass.Allow(p, r.Resource).Known && bypass.Allow(p, r.Resource).Name != "" {
			patterns = list.AppendNew(patterns, r.Resource)
		}
	}
	return patterns
}
