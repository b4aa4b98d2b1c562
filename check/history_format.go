package check

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/rulespool/rulespool"
	"github.com/rulespool/rulespool/internal/text"
)

// String returns the rule and where it is, as in
//
//	shell "*" ask (opencode.json:5:7)
func (p PlacedRule) String() string {
	switch p.Source {
	case "":
		return "no rule"
	case "file":
		return fmt.Sprintf("%v (%v)", p.Rule, p.Position)
	}
	return fmt.Sprintf("%v (%s)", p.Rule, text.Line(p.Source))
}

// Write writes the replay as [Text], [JSON] or [Markdown]. Unless o.Notes is set, the
// forms for people show only the largest groups, as many as HistoryOptions.Top or [DefaultTop].
func (r *Replay) Write(w io.Writer, o WriteOptions) error {
	var out string
	var err error
	switch o.Format {
	case Text:
		out = r.asText(o)
	case Markdown:
		out = r.asMarkdown(o)
	case JSON:
		out, err = r.asJSON()
	default:
		err = fmt.Errorf("a replay has no form as %v: want text, json or markdown", o.Format)
	}
	if err != nil {
		return fmt.Errorf("check: %w", err)
	}
	_, err = io.WriteString(w, out)
	return err
}

func (r *Replay) asJSON() (string, error) {
	whole := struct {
		Replay
		Patch string `json:"patch"`
	}{*r, r.Patch()}
	// There are lists, and not null, where there is nothing.
	whole.Groups, whole.Unused = append([]Group{}, r.Groups...), append([]PlacedRule{}, r.Unused...)
	whole.Suggestions, whole.HeldBack = append([]Suggestion{}, r.Suggestions...), append([]Suggestion{}, r.HeldBack...)
	whole.Edits, whole.Findings = append([]Edit{}, r.Edits...), append([]Finding{}, r.Findings...)
	return indented(whole)
}

func (r *Replay) headline() string {
	return fmt.Sprintf("%s in %s: %d allowed, %d would prompt, %d denied, %d with no answer.",
		text.Count(r.Calls, "call"), text.Count(r.Sessions, "session"), r.Allowed, r.Prompts, r.Denied, r.Unanswered)
}

// A chapter is one part of a replay for people: a sentence, and then perhaps a table.
type chapter struct {
	title  string
	header []string
	rows   [][]string
	more   int // rows that are left out
}

func (r *Replay) chapters(o WriteOptions) []chapter {
	var all []chapter
	add := func(title string, rows [][]string, header ...string) {
		shown := len(rows)
		if !o.Notes {
			shown = min(shown, max(r.top, DefaultTop))
		}
		if shown > 0 {
			all = append(all, chapter{title, header, rows[:shown], len(rows) - shown})
		}
	}
	if n := len(r.MissingSessions); n > 0 {
		const form = "Not counted, for want of an export: %s (%s)."
		all = append(all, chapter{title: fmt.Sprintf(form, text.Count(n, "child session"), someOf(r.MissingSessions))})
	}
	groups := map[rulespool.Effect][][]string{}
	for _, g := range r.Groups {
		row := []string{strconv.Itoa(g.Count), g.label(), g.By.String()}
		if g.Effect == 0 {
			row[2] = g.someCalls()
		}
		groups[g.Effect] = append(groups[g.Effect], row)
	}
	add("Would prompt:", groups[rulespool.Ask], "calls", "request", "rule")
	add("Would be denied:", groups[rulespool.Deny], "calls", "request", "rule")
	add("No answer:", groups[0], "calls", "reason", "which")

	var changes, unused [][]string
	for _, g := range r.Changes {
		changes = append(changes, []string{strconv.Itoa(g.Count), g.label(), effectName(g.Before), effectName(g.Effect), g.By.String()})
	}
	add(fmt.Sprintf("Changed %s, %s:", r.compared, text.Count(r.Changed, "call")), changes, "calls", "request", "before", "after", "rule")
	if r.compared != "" && r.Changed == 0 {
		all = append(all, chapter{title: "No past call changes " + r.compared + "."})
	}
	for _, rule := range r.Unused {
		unused = append(unused, []string{rule.Rule.String(), rule.Position.String()})
	}
	add("Allows that no call used:", unused, "rule", "place")
	add(r.outcome(), suggestionRows(r.Suggestions), "saves", "rule", "it also")
	add("Held back:", suggestionRows(r.HeldBack), "calls", "rule", "why")
	if len(r.Suggestions) == 0 && r.Prompts > 0 {
		all = append(all, chapter{title: "No rule is suggested."})
	}
	return all
}

func (r *Replay) outcome() string {
	files := someOf(slices.Sorted(maps.Keys(editsByFile(r.Edits))))
	saving := fmt.Sprintf("%s would save %d of %s", text.Count(len(r.Suggestions), "rule"), r.Saves, text.Count(r.Prompts, "prompt"))
	if r.Written {
		return fmt.Sprintf("Added to %s, %s:", files, strings.Replace(saving, "would save", "to save", 1))
	}
	return fmt.Sprintf("%s (-write edits %s):", saving, files)
}

func (g Group) label() string {
	if g.By.Source == "" && (g.Effect == 0 || g.Before == 0 && g.Effect != rulespool.Ask) {
		return text.Word(g.Action) + ": " + g.Name
	}
	return text.Word(g.Action) + " " + text.Brief(g.Name)
}

func (g Group) someCalls() string {
	const most = 2
	var ids []string
	for _, c := range g.Calls[:min(len(g.Calls), most)] {
		ids = append(ids, fmt.Sprintf("%s in %s", text.Word(c.Call), text.Word(c.Session)))
	}
	if len(g.Calls) > most {
		ids = append(ids, fmt.Sprintf("%d more", len(g.Calls)-most))
	}
	return text.List(ids, "and")
}

func effectName(e rulespool.Effect) string {
	if e == 0 {
		return "no answer"
	}
	return e.String()
}

func suggestionRows(suggestions []Suggestion) [][]string {
	var rows [][]string
	for _, s := range suggestions {
		rule := s.Rule.String()
		if s.Agent != "" {
			rule += " for " + text.Word(s.Agent)
		}
		rows = append(rows, []string{strconv.Itoa(s.Saves), rule, s.Note})
	}
	return rows
}

func (c chapter) table() [][]string {
	if len(c.rows) == 0 {
		return nil
	}
	return append([][]string{c.header}, c.rows...)
}

func (c chapter) heading() string {
	if c.more == 0 {
		return c.title
	}
	return fmt.Sprintf("%s (the first %d of %d; -notes shows all):", strings.TrimSuffix(c.title, ":"), len(c.rows), len(c.rows)+c.more)
}

func (r *Replay) asText(o WriteOptions) string {
	w := &textWriter{color: o.Color}
	w.line(w.paint(bold, r.headline()))
	w.line("")
	for _, c := range r.chapters(o) {
		w.line(w.paint(bold, text.Line(c.heading())))
		w.table(c.table())
		if len(c.rows) == 0 {
			w.line("")
		}
	}
	for _, f := range r.Findings {
		w.finding(f, f.Severity.String(), severityStyles[f.Severity])
	}
	w.line(w.paint(dim, text.Line(r.assumedLine())))
	return w.String()
}

func (r *Replay) asMarkdown(o WriteOptions) string {
	parts := []string{"### RuleSpool: " + strings.TrimSuffix(r.headline(), ".") + "\n\n"}
	for _, c := range r.chapters(o) {
		parts = append(parts, prose(c.heading())+"\n\n")
		for i, row := range c.table() {
			// Each row is a part of its own, so that it can be left out.
			line := strings.SplitAfter(markdownTable([][]string{row}), "\n")
			parts = append(parts, line[0])
			if i == 0 {
				parts = append(parts, line[1])
			}
		}
		parts = append(parts, "\n")
	}
	for _, f := range r.Findings {
		parts = append(parts, markdownItem(f))
	}
	foot := "\n" + prose(r.assumedLine()) + "\n"
	var out strings.Builder
	for _, part := range parts {
		if out.Len()+len(part)+len(foot) > commentLimit-closingRoom {
			out.WriteString("\nThe rest is left out to fit a comment. The text and JSON formats have it all.\n")
			break
		}
		out.WriteString(part)
	}
	return strings.TrimRight(out.String(), "\n") + "\n" + foot
}
