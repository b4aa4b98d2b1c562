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

// Write writes the report in one format, as [Report.Write] does. SARIF and GitHub have only its findings.
// Unless o.Notes is set, the forms for people show only the largest groups, as many as HistoryOptions.Top or [DefaultTop].
func (r *HistoryReport) Write(w io.Writer, o WriteOptions) error { return write(w, r, &r.Report, o) }

func (r *HistoryReport) asJSON() (string, error) {
	whole := struct {
		HistoryReport
		Patch string `json:"patch"`
	}{*r, r.Patch()}
	whole.Groups, whole.Unused = orEmpty(r.Groups), orEmpty(r.Unused)
	whole.Suggestions, whole.HeldBack = orEmpty(r.Suggestions), orEmpty(r.HeldBack)
	whole.Edits, whole.Findings = orEmpty(r.Edits), orEmpty(r.Findings)
	return indented(whole)
}

func (r *HistoryReport) headline() string {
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

func (r *HistoryReport) chapters(o WriteOptions) []chapter {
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
		row := []string{strconv.Itoa(g.Count), g.label(), effectName(g.Before), effectName(g.Effect), g.By.String()}
		changes = append(changes, row)
	}
	title := fmt.Sprintf("Changed %s, %s:", r.compared, text.Count(r.Changed, "call"))
	add(title, changes, "calls", "request", "before", "after", "rule")
	if r.compared != "" && r.Changed == 0 {
		all = append(all, chapter{title: "No past call changes " + r.compared + "."})
	}
	for _, rule := range r.Unused {
		unused = append(unused, []string{rule.Rule.String(), rule.Position.String()})
	}
	add("Allows that no call used:", unused, "rule", "place")
	add(r.outcome(), suggestionRows(r.Suggestions), "saves", "rule", "it also")
	if advice := r.advice(); advice != "" {
		all = append(all, chapter{title: advice})
	}
	add("Held back:", suggestionRows(r.HeldBack), "calls", "rule", "why")
	if len(r.Suggestions) == 0 && r.Prompts > 0 {
		all = append(all, chapter{title: "No rule is suggested."})
	}
	return all
}

func (r *HistoryReport) outcome() string {
	files := someOf(slices.Sorted(maps.Keys(editsByFile(r.Edits))))
	rules, prompts := text.Count(len(r.Suggestions), "rule"), text.Count(r.Prompts, "prompt")
	if r.Written {
		return fmt.Sprintf("Added to %s, %s to save %d of %s:", files, rules, r.Saves, prompts)
	}
	return fmt.Sprintf("%s would save %d of %s (-write edits %s):", rules, r.Saves, prompts, files)
}

// advice says how to read the table of suggestions, and how to get more. It may be "".
func (r *HistoryReport) advice() string {
	var sentences []string
	sum := 0
	for _, s := range r.Suggestions {
		sum += s.Saves
	}
	if sum > r.Saves {
		sentences = append(sentences, "A call that needs several of these counts for each.")
	}
	if r.couldSaveMore {
		sentences = append(sentences, "A higher -top may save more.")
	}
	return strings.Join(sentences, " ")
}

func (g Group) label() string {
	if g.By.Source == "" && (g.Effect == 0 || g.Before == 0 && g.Effect != rulespool.Ask) {
		return text.Word(g.Action) + ": " + g.Name
	}
	return text.Word(g.Action) + " " + text.Brief(g.Name)
}

func (g Group) someCalls() string {
	ids := make([]string, len(g.Calls))
	for i, c := range g.Calls {
		ids[i] = text.Word(c.Call) + " in " + text.Word(c.Session)
	}
	return text.First(3, ids)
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
	const form = "%s (the first %d of %d; -notes shows all):"
	return fmt.Sprintf(form, strings.TrimSuffix(c.title, ":"), len(c.rows), len(c.rows)+c.more)
}

func (r *HistoryReport) asText(o WriteOptions) string {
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

func (r *HistoryReport) asMarkdown(o WriteOptions) string {
	parts := []string{"### RuleSpool: " + strings.TrimSuffix(r.headline(), ".") + "\n\n"}
	for _, c := range r.chapters(o) {
		parts = append(parts, prose(c.heading())+"\n\n")
		parts = append(parts, markdownRows(c.table())...)
		parts = append(parts, "\n")
	}
	for _, f := range r.Findings {
		parts = append(parts, markdownItem(f))
	}
	return fitted(parts, "\n"+prose(r.assumedLine())+"\n")
}
